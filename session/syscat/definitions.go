package syscat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/session/settings"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/stored"
)

// node is a value of pg_node_tree. It says where the SQL is kept, since how that is spelled depends on who asks.
type node struct {
	kind   string
	oid    catalog.OID
	number int
}

const (
	defaultNode   = "DEFAULT"
	checkNode     = "CHECK"
	conditionNode = "WHEN"
	policyNode    = "POLICY"
	boundNode     = "BOUND"
	keyNode       = "KEY"
	elementsNode  = "ELEMENTS"
	predicateNode = "PREDICATE"
	queryNode     = "QUERY"
	argumentsNode = "ARGUMENTS"
	bodyNode      = "BODY"

	nodeFormat = "{%s :oid %d :number %d}"
)

func (n node) String() string { return fmt.Sprintf(nodeFormat, n.kind, n.oid, n.number) }

// spell returns the SQL of a node, or nil.
func (s *Snapshot) spell(tree string, pretty bool) any {
	var n node
	if _, err := fmt.Sscanf(tree, nodeFormat, &n.kind, &n.oid, &n.number); err != nil {
		return nil
	}
	o, r, c, f := s.Catalog.Object(n.oid), s.relation(int64(n.oid)), lookUp[constraint](s, "pg_constraint",
		int64(n.oid)), s.routine(int64(n.oid))
	switch {
	case n.kind == defaultNode && o != nil && o.ColumnWith(n.number) >= 0:
		return s.defaultOf(o, o.Columns()[o.ColumnWith(n.number)], pretty)
	case n.kind == policyNode && o != nil && o.Kind == catalog.Policy:
		return s.policyText(o, n.number, pretty)
	case n.kind == boundNode && o != nil && o.IsPartition():
		return s.boundDefinition(o)
	case n.kind == keyNode && o != nil && o.IsPartitioned():
		computed := slices.DeleteFunc(slices.Clone(o.Partitioning().Key), func(part catalog.KeyPart) bool {
			return part.Column != 0
		})
		return join(computed, ", ", func(part catalog.KeyPart) string { return s.expression(part.Text, o, pretty) })
	case n.kind == checkNode && c != nil && c.Check != nil:
		return s.expression(c.Check, c.owner, pretty)
	case n.kind == predicateNode && r != nil && r.table != nil:
		return either(pretty, s.shape(r, true).Predicate, "("+s.shape(r, false).Predicate+")")
	case n.kind == elementsNode && r != nil && r.table != nil:
		computed := slices.DeleteFunc(slices.Clone(s.shape(r, true).Elements), func(e stored.IndexElement) bool {
			return e.Column != 0
		})
		return join(computed, ", ", func(e stored.IndexElement) string { return e.SQL })
	case n.kind == argumentsNode && f != nil:
		return join(slices.DeleteFunc(slices.Clone(f.params), func(p parameter) bool { return p.initial == nil }), ", ",
			s.parameterDefault)
	}
	return nil
}

func (s *Snapshot) deparser() stored.Deparser {
	return stored.Deparser{Resolver: s.Resolver(), Path: s.path(), Settings: s.Env.Settings()}
}

func (s *Snapshot) expression(kept *catalog.Text, table *catalog.Object, pretty bool) string {
	d := s.deparser()
	d.Parenthesizes = !pretty
	sql, compound := d.Expression(kept, table)
	return either(compound && !pretty, "("+sql+")", sql)
}

// typedLiteral gives a lone string the cast that PostgreSQL shows it with.
func typedLiteral(sql, typeName string) string {
	inner, opens := strings.CutPrefix(sql, "'")
	inner, closes := strings.CutSuffix(inner, "'")
	switch isLiteral := opens && closes && !strings.Contains(strings.ReplaceAll(inner, "''", ""), "'"); {
	case isLiteral && typeName == "boolean" && (inner == "true" || inner == "false"):
		return inner
	case isLiteral || sql == "NULL":
		return sql + "::" + either(typeName == "character", "bpchar", typeName)
	}
	return sql
}

func (s *Snapshot) defaultOf(table *catalog.Object, c catalog.Column, pretty bool) any {
	switch {
	case !(attribute{Column: c}).hasDefault():
		return nil
	case c.Default == nil:
		return "nextval(" + text.QuoteLiteral(s.relationName(s.Catalog.Object(c.Sequence))) + "::regclass)"
	}
	return typedLiteral(s.expression(c.Default, table, pretty), s.typeName(s.parts()[1].oidOf(c.Type)))
}

func columnNames(table *catalog.Object, ids []int) string {
	return "(" + join(ids, ", ", func(id int) string { return text.QuoteIdent(table.Column(id).Name) }) + ")"
}

var referentialActions = map[string]string{
	"": "NO ACTION", "a": "NO ACTION", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT",
}

func (s *Snapshot) constraintDefinition(c *constraint, pretty bool) string {
	return s.constraintClauses(c, pretty) + either(c.NotValid && !c.IsKey(), " NOT VALID", "")
}

func (s *Snapshot) constraintClauses(c *constraint, pretty bool) string {
	if c.Kind == catalog.Check {
		return "CHECK (" + s.expression(c.Check, c.owner, pretty) + ")" + either(c.NoInherit, " NO INHERIT", "")
	}
	sql := strings.ToUpper(string(c.Kind))
	if c.Kind != catalog.ConstraintTrigger {
		sql += either(c.NullsNotDistinct, " NULLS NOT DISTINCT ", " ") + columnNames(c.owner, c.Columns)
	}
	if len(c.Included) > 0 {
		sql += " INCLUDE " + columnNames(c.owner, c.Included)
	}
	timing := either(c.Deferrable, " DEFERRABLE", "") + either(c.Deferred, " INITIALLY DEFERRED", "")
	if c.Kind != catalog.ForeignKey {
		return sql + timing
	}
	action := func(event, letter string) string {
		return either(cmp.Or(letter, "a") == "a", "", " ON "+event+" "+referentialActions[letter])
	}
	parent := s.Catalog.Object(c.Parent)
	return sql + " REFERENCES " + s.relationName(parent) + columnNames(parent, c.ParentColumns) +
		either(c.MatchFull, " MATCH FULL", "") + action("UPDATE", c.OnUpdate) + action("DELETE", c.OnDelete) +
		either(c.SetOnDelete == nil, "", " "+columnNames(c.owner, c.SetOnDelete)) + timing
}

// shape returns an index's with the names that this session would write.
func (s *Snapshot) shape(index *relation, pretty bool) stored.IndexShape {
	if index.Text() == nil {
		return index.shape
	}
	d := s.deparser()
	d.Parenthesizes = !pretty
	return d.Index(index.Object)
}

// indexDefinition returns CREATE INDEX or, for a column above 0, what that is on.
func (s *Snapshot) indexDefinition(index *relation, column int, pretty bool) string {
	shape := s.shape(index, pretty)
	if column < 0 || column > len(shape.Elements) {
		return ""
	} else if column > 0 {
		return shape.Elements[column-1].SQL
	}
	list := func(elements []stored.IndexElement) string {
		return " (" + join(elements, ", ", func(e stored.IndexElement) string {
			return e.SQL + e.Clauses + either(e.Descending, " DESC", "") +
				either(e.NullsFirst == e.Descending, "", either(e.NullsFirst, " NULLS FIRST", " NULLS LAST"))
		}) + ")"
	}
	return "CREATE " + either(index.key != nil, "UNIQUE ", "") + "INDEX " + text.QuoteIdent(index.Name) +
		either(index.isPartitioned(), " ON ONLY ", " ON ") +
		either(pretty, s.relationName(index.table.Object), qualified(index.Schema, index.table.Name)) + " USING " +
		shape.Method + list(shape.Elements[:shape.Keys]) +
		either(shape.Keys < len(shape.Elements), " INCLUDE"+list(shape.Elements[shape.Keys:]), "") +
		either(index.key != nil && index.key.NullsNotDistinct, " NULLS NOT DISTINCT", "") +
		storageOptions(index.StorageOptions()) +
		either(shape.Predicate == "", "", either(pretty, " WHERE "+shape.Predicate, " WHERE ("+shape.Predicate+")"))
}

func storageOptions(options []string) string {
	if options == nil {
		return ""
	}
	return " WITH (" + join(options, ", ", func(option string) string {
		name, value, _ := strings.Cut(option, "=")
		return name + "=" + either(text.QuoteIdent(value) == value, value, text.QuoteLiteral(value))
	}) + ")"
}

// viewDefinition returns nil for what is not a view made with SQL.
func (s *Snapshot) viewDefinition(r *relation) any {
	if r == nil || !r.is("vm") || r.Text() == nil {
		return nil
	}
	return " " + s.deparser().View(s.Context, r.Object) + ";"
}

func (s *Snapshot) parameterDefault(p parameter) string {
	return typedLiteral(s.expression(p.initial, nil, false), s.typeName(p.typeOID))
}

func (s *Snapshot) parameters(r *routine, ofTable, defaults bool) string {
	listed := slices.DeleteFunc(slices.Clone(r.params), func(p parameter) bool { return p.mode == 't' != ofTable })
	spell := func(p parameter) string {
		sql := map[byte]string{'o': "OUT ", 'b': "INOUT ", 'v': "VARIADIC "}[p.mode] +
			either(p.name == "", "", text.QuoteIdent(p.name)+" ") + s.typeName(p.typeOID)
		if r.kind == 'p' && p.mode == 'i' {
			sql = "IN " + sql
		}
		if defaults && p.initial != nil {
			return sql + " DEFAULT " + s.parameterDefault(p)
		}
		return sql
	}
	if r.kind == 'a' && r.object != nil && r.object.Aggregate().IsOrderedSet && !ofTable {
		direct := r.object.Aggregate().DirectParams
		return strings.TrimSpace(join(listed[:direct], ", ", spell) + " ORDER BY " + join(listed[direct:], ", ", spell))
	}
	return join(listed, ", ", spell)
}

func (s *Snapshot) result(r *routine) string {
	if columns := s.parameters(r, true, false); columns != "" {
		return "TABLE(" + columns + ")"
	}
	return either(r.setOf, "SETOF ", "") + s.typeName(r.result)
}

// sqlBody returns a body that is not a string, or nil.
func (s *Snapshot) sqlBody(r *routine) any {
	if r.object == nil || r.kind == 'a' || r.object.Function().BindsLate {
		return nil
	}
	return s.deparser().Body(r.object)
}

func (s *Snapshot) routineDefinition(r *routine) string {
	word, result := "FUNCTION", " RETURNS "+s.result(r)+"\n"
	if r.kind == 'p' {
		word, result = "PROCEDURE", ""
	}
	body, isParsed := s.sqlBody(r).(string)
	if !isParsed {
		quote := "$" + strings.ToLower(word)
		for strings.Contains(r.source, quote) {
			quote += "x"
		}
		body = "AS " + quote + "$" + r.source + quote + "$"
	}
	return fmt.Sprintf("CREATE OR REPLACE %s %s(%s)\n%s LANGUAGE %s\n%s%s\n", word, qualified(r.schema, r.name),
		s.parameters(r, false, true), result, text.QuoteIdent(r.language), routineOptions(r), body)
}

// routineOptions returns the lines between a definition's language and its body.
func routineOptions(r *routine) string {
	options := map[byte]string{'i': " IMMUTABLE", 's': " STABLE"}[r.volatility] +
		map[string]string{"safe": " PARALLEL SAFE", "restricted": " PARALLEL RESTRICTED"}[r.hints.Parallel] +
		either(r.strict, " STRICT", "") + either(r.isDefiner(), " SECURITY DEFINER", "") +
		either(r.hints.Leakproof, " LEAKPROOF", "")
	if cost := r.hints.Cost; cost != 0 && cost != 100 {
		options += fmt.Sprintf(" COST %g", cost)
	}
	if rows := r.hints.Rows; rows != 0 && rows != 1000 {
		options += fmt.Sprintf(" ROWS %g", rows)
	}
	options += either(options == "", "", "\n")
	for _, setting := range r.settings {
		name, value, _ := strings.Cut(setting, "=")
		options += " SET " + text.QuoteIdent(name) + " TO " + join(settings.Split(name, value), ", ", text.QuoteLiteral) + "\n"
	}
	return options
}
