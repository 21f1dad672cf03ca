package syscat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// isPartitioned is true of such a table's indexes too.
func (r *relation) isPartitioned() bool {
	return r.IsPartitioned() || r.table != nil && r.table.IsPartitioned()
}

func (r *relation) shownKind() byte {
	if r.isPartitioned() {
		return either[byte](r.is("i"), 'I', 'p')
	}
	return r.kind
}

// inherits returns the table or the index that a relation is a partition of, or 0.
func (r *relation) inherits() catalog.OID {
	if r.key == nil || r.key.Inherits == 0 || r.table.Inherits == 0 {
		return r.Inherits
	}
	if r.keyModelIsIndex {
		return r.key.Inherits
	}
	return r.key.Inherits + 1
}

func inheritanceRows(s *Snapshot, add adder) {
	for _, r := range s.relations("ri") {
		if r.inherits() != 0 {
			add(row{"inhrelid": r.OID, "inhparent": r.inherits(), "inhseqno": 1})
		}
	}
}

func partitioningRows(s *Snapshot, add adder) {
	for _, r := range s.relations("r") {
		by := r.Partitioning()
		if by.Strategy == "" {
			continue
		}
		var columns []int
		var collations []catalog.OID
		for _, part := range by.Key {
			f, _ := s.Resolver().Field(part.Type)
			columns, collations = append(
				columns,
				part.Column,
			), append(
				collations,
				layoutOf(cmp.Or(f.Type, types.Unknown)).collation,
			)
		}
		fallback := cmp.Or(s.Catalog.DefaultPartition(r.OID), &catalog.Object{})
		add(row{
			"partrelid":     r.OID,
			"partstrat":     strings.ToLower(string(by.Strategy[:1])),
			"partnatts":     len(by.Key),
			"partdefid":     fallback.OID,
			"partattrs":     columns,
			"partcollation": collations,
			"partclass": slices.Repeat(
				[]int{operatorClassOID(either(by.Strategy == catalog.ByHash, "hash", "btree"))},
				len(by.Key),
			),
			"partexprs": when(slices.Contains(columns, 0), node{keyNode, r.OID, 0}.String()),
		})
	}
}

func injectPartitions(x *ext.Extensions) {
	injectStable(x, "What a table is partitioned by.",
		ofObject[objectID]("pg_get_partkeydef", "pg_class", func(s *Snapshot, r *relation) (string, error) {
			by := r.Partitioning()
			spell := func(part catalog.KeyPart) string { return s.deparser().KeyPart(part, r.Object) }
			return nullUnless(r.IsPartitioned(), fmt.Sprintf("%s (%s)", by.Strategy, join(by.Key, ", ", spell)))
		}))
	injectStable(x, "The condition that a partition's rows meet.",
		ofObject[objectID]("pg_get_partition_constraintdef", "pg_class", func(s *Snapshot, r *relation) (string, error) {
			var conditions []string
			for o := r.Object; o.IsPartition(); o = s.Catalog.Object(o.Inherits) {
				conditions = append(s.boundConditions(o), conditions...)
			}
			return nullUnless(conditions != nil, joined(conditions, " AND "))
		}))
	injectStable(x, "Whether the values of a key belong in a table's hash partition of a modulus and a remainder.",
		ext.Func5("satisfies_hash_partition", satisfiesHashPartition))
	injectStable(x, "The table or the index at the top of a tree of partitions.",
		ext.Func2("pg_partition_root", func(c *ext.Context, id relationID) (relationID, error) {
			line := snapshotOf(c).partitionLine(id)
			if line == nil {
				return 0, ext.ErrNull
			}
			return relationID(line[len(line)-1].OID), nil
		}))
	injectStable(x, "A partition, and those that it is a partition of.",
		ext.Set2("pg_partition_ancestors", func(c *ext.Context, id relationID, emit func(relationID) error) (err error) {
			for _, r := range snapshotOf(c).partitionLine(id) {
				err = cmp.Or(err, emit(relationID(r.OID)))
			}
			return err
		}).Column("relid", types.RegClass))
	injectStable(x, "A table or an index, and its partitions at any depth.",
		ext.Set2("pg_partition_tree", partitionTree).
			Column("relid", types.RegClass).Column("parentrelid", types.RegClass).
			Column("isleaf", types.Bool).Column("level", types.Int4))
}

// partitionLine returns a relation and its ancestors, or nil if it has nothing to do with partitions.
func (s *Snapshot) partitionLine(id relationID) (line []*relation) {
	for r := s.relation(int64(id)); r != nil && (r.isPartitioned() || r.inherits() != 0); r = s.relation(int64(r.inherits())) {
		line = append(line, r)
	}
	return line
}

func partitionTree(c *ext.Context, id relationID, emit func(types.RecordValue) error) error {
	s := snapshotOf(c)
	heirs := map[catalog.OID][]*relation{}
	for _, r := range s.relations("ri") {
		heirs[r.inherits()] = append(heirs[r.inherits()], r)
	}
	level := s.partitionLine(id)
	for depth, level := int64(0), level[:min(len(level), 1)]; len(level) > 0; depth++ {
		var below []*relation
		for _, r := range level {
			if err := emit(
				types.RecordValue{int64(r.OID), when(r.inherits() != 0, int64(r.inherits())), !r.isPartitioned(), depth},
			); err != nil {
				return err
			}
			below = append(below, heirs[r.OID]...)
		}
		level = below
	}
	return nil
}

// boundLiteral spells a value of a part of a table's key, if asked with the cast that it has in a condition.
func (s *Snapshot) boundLiteral(part catalog.KeyPart, encoded *string, withCast bool) string {
	f, err := s.Resolver().Field(part.Type)
	if encoded == nil || err != nil {
		return "NULL"
	}
	value, _ := query.DecodeLiteral(*encoded, f.Type)
	sql := string(f.Type.Codec.AppendValue(nil, value, s.Env.Settings()))
	isPlain := sql != "" && sql[0] >= '0' && sql[0] <= '9'
	switch {
	case f.Type == types.Bool:
		return fmt.Sprint(value)
	case isPlain && (f.Type == types.Int4 || f.Type == types.Numeric && strings.Contains(sql, ".")):
		return sql
	}
	sql = "'" + strings.ReplaceAll(sql, "'", "''") + "'"
	return either(withCast, sql+"::"+f.Type.Format(f.Typmod), sql)
}

func (s *Snapshot) boundDefinition(partition *catalog.Object) string {
	by, b := s.Catalog.Object(partition.Inherits).Partitioning(), partition.Table().Bound
	limits := func(list []catalog.Limit) string {
		words := make([]string, len(list))
		for i, l := range list {
			if words[i] = []string{"MINVALUE", "", "MAXVALUE"}[l.Infinite+1]; l.Infinite == 0 {
				words[i] = s.boundLiteral(by.Key[i], &l.Value, false)
			}
		}
		return strings.Join(words, ", ")
	}
	switch {
	case b.IsDefault:
		return "DEFAULT"
	case by.Strategy == catalog.ByList:
		return "FOR VALUES IN (" + join(
			b.In,
			", ",
			func(value *string) string { return s.boundLiteral(by.Key[0], value, false) },
		) + ")"
	case by.Strategy == catalog.ByRange:
		return "FOR VALUES FROM (" + limits(b.From) + ") TO (" + limits(b.To) + ")"
	}
	return fmt.Sprintf("FOR VALUES WITH (modulus %d, remainder %d)", b.Modulus, b.Remainder)
}

func joined(conditions []string, word string) string {
	return either(len(conditions) == 1, "", "(") + strings.Join(conditions, word) + either(len(conditions) == 1, "", ")")
}

// boundConditions returns those that together say what a partition's own bound does.
func (s *Snapshot) boundConditions(partition *catalog.Object) (conditions []string) {
	parent, b := s.Catalog.Object(partition.Inherits), partition.Table().Bound
	by := parent.Partitioning()
	key := make([]string, len(by.Key))
	for i, part := range by.Key {
		key[i] = s.expression(part.Text, parent, false)
		conditions = append(conditions, "("+key[i]+" IS NOT NULL)")
	}
	switch {
	case b.IsDefault && by.Strategy == catalog.ByList:
		if taken := s.listedValues(parent); len(taken) > 0 {
			return []string{"(NOT " + joined(s.listConditions(by.Key[0], key[0], taken), " AND ") + ")"}
		}
		return nil
	case b.IsDefault:
		var others []string
		for _, other := range s.Catalog.Heirs(parent.OID) {
			if other.OID != partition.OID {
				others = append(others, joined(s.boundConditions(other), " AND "))
			}
		}
		return either(others == nil, nil, []string{"(NOT " + joined(others, " OR ") + ")"})
	case by.Strategy == catalog.ByHash:
		return []string{
			fmt.Sprintf(
				"satisfies_hash_partition('%d'::oid, %d, %d, %s)",
				parent.OID,
				b.Modulus,
				b.Remainder,
				strings.Join(key, ", "),
			),
		}
	case by.Strategy == catalog.ByRange:
		same := 0 // the first parts, which have one value
		for ; same < len(key)-1 && b.From[same] == b.To[same] && b.From[same].Infinite == 0; same++ {
			value := s.boundLiteral(by.Key[same], &b.From[same].Value, true)
			conditions = append(conditions, "("+key[same]+" = "+value+")")
		}
		return slices.Concat(conditions, s.limitConditions(by.Key[same:], key[same:], b.From[same:], ">"),
			s.limitConditions(by.Key[same:], key[same:], b.To[same:], "<"))
	}
	return s.listConditions(by.Key[0], key[0], b.In)
}

// listedValues returns those of all of a table's partitions, in order.
func (s *Snapshot) listedValues(table *catalog.Object) (values []*string) {
	for _, partition := range s.Catalog.Heirs(table.OID) {
		values = append(values, partition.Table().Bound.In...)
	}
	f, err := s.Resolver().Field(table.Partitioning().Key[0].Type)
	if err != nil {
		return values
	}
	decoded := func(encoded *string) vector.Ref {
		value, _ := query.DecodeLiteral(*encoded, f.Type)
		return vector.Of(f.Type, value).At(0)
	}
	slices.SortFunc(values, func(a, b *string) int {
		if a == nil || b == nil { // there is at most one
			return either(a == nil, -1, 1)
		}
		return vector.Compare(decoded(a), decoded(b))
	})
	return values
}

func (s *Snapshot) listConditions(part catalog.KeyPart, key string, in []*string) []string {
	values := slices.DeleteFunc(slices.Clone(in), func(value *string) bool { return value == nil })
	listed := join(values, ", ", func(value *string) string { return s.boundLiteral(part, value, true) })
	listed = "(" + key + " = " + either(len(values) == 1, listed, "ANY (ARRAY["+listed+"])") + ")"
	if len(values) == len(in) {
		return []string{"(" + key + " IS NOT NULL)", listed}
	}
	return []string{joined([]string{"(" + key + " IS NULL)", listed}[:1+min(len(values), 1)], " OR ")}
}

// limitConditions returns the condition that a key is on the inner side of a limit, if there is need of one.
func (s *Snapshot) limitConditions(parts []catalog.KeyPart, key []string, limits []catalog.Limit, inward string) []string {
	var arms, equal []string
	for i := 0; i < len(limits) && limits[i].Infinite == 0; i++ {
		value, op := s.boundLiteral(parts[i], &limits[i].Value, true), inward
		isLast := i+1 == len(limits)
		if inward == ">" && (isLast || limits[i+1].Infinite < 0) || inward == "<" && !isLast && limits[i+1].Infinite > 0 {
			op += "="
		}
		arms = append(arms, joined(append(slices.Clip(equal), "("+key[i]+" "+op+" "+value+")"), " AND "))
		equal = append(equal, "("+key[i]+" = "+value+")")
	}
	return either(arms == nil, nil, []string{joined(arms, " OR ")})
}
