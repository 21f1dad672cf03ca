package syscat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/stored"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func namespaceRows(p *part, add adder) {
	for _, o := range p.schemas {
		add(row{"oid": o.OID, "nspname": o.Name, "nspowner": o.OwnedBy(), "nspacl": aclCell(p.Catalog, o.Grants)})
	}
}

func (r *relation) rowCount() (count int64) {
	if r.open() == nil {
		return 0
	}
	if _, unopened := r.open().(plan.Scanner); unopened {
		return -1 // as for a table that was never analyzed
	}
	for _, segment := range r.open().Segments() {
		count += int64(segment.Rows())
		if partly, ok := segment.(plan.PartlyDeleted); ok {
			count -= int64(partly.DeletedRows())
		}
	}
	return count
}

// size reads no rows. Unless a table knows its bytes, they are estimated from its types. One that fails has none.
func (r *relation) size(ctx context.Context) (width int64) {
	const usualVariableWidth = 32
	type sized interface {
		StoredBytes(context.Context) (int64, error)
	}
	if table, ok := r.open().(sized); ok {
		bytes, _ := table.StoredBytes(ctx)
		return bytes
	}
	for _, a := range r.attributes() {
		width += int64(either(a.held.Type.Size > 0, a.held.Type.Size, usualVariableWidth))
	}
	return width * max(r.rowCount(), 0)
}

func (r *relation) count(kind catalog.ConstraintKind) (n int) {
	for _, c := range r.Constraints() {
		n += either(c.Kind == kind, 1, 0)
	}
	return n
}

// indexed returns the tables that have an index.
func (p *part) indexed() map[catalog.OID]bool {
	indexed := map[catalog.OID]bool{}
	for _, r := range p.relations {
		if r.table != nil {
			indexed[r.table.OID] = true
		}
	}
	return indexed
}

func ownAndToastOptions(all []string) (own, ofToast []string) {
	for _, option := range all {
		if rest, isOfToast := strings.CutPrefix(option, "toast."); isOfToast {
			ofToast = append(ofToast, rest)
		} else {
			own = append(own, option)
		}
	}
	return own, ofToast
}

func classRows(p *part, add adder) {
	const pageSize = 8192
	indexed := p.indexed()
	for _, r := range p.relations {
		options, ofToast := ownAndToastOptions(r.StorageOptions())
		if ofToast != nil { // this row is all that there is of such a table
			add(row{
				"oid": memberOID(r.Object, 0), "relname": fmt.Sprint("pg_toast_", r.OID),
				"relnamespace": toastNamespace,
				"relowner":     r.OwnedBy(), "relkind": 't', "relpersistence": r.persistence(), "reloptions": ofToast,
			})
		}
		add(row{
			"oid": r.OID, "relname": r.Name, "relnamespace": p.namespace(r.Schema),
			"reltype": when(r.is("rvmc") && !r.isBuiltIn(), r.TypeOID()), "relowner": r.OwnedBy(),
			"relam":       either(r.is("rm") && !r.IsPartitioned(), heapMethod, indexMethods[r.shape.Method]),
			"relfilenode": when(r.is("rmiS") && !r.isPartitioned(), r.OID), "relacl": aclCell(p.Catalog, r.Grants),
			"relpages":    lazy(func() any { return (r.size(p.Context) + pageSize - 1) / pageSize }),
			"reltuples":   lazy(func() any { return int(either(r.open() == nil, -1, r.rowCount())) }),
			"relnatts":    lazy(func() any { return max(r.LastColumn(), len(r.attributes())) }),
			"relhasindex": indexed[r.OID], "relpersistence": r.persistence(),
			"reloptions": when(options != nil, options), "reltoastrelid": when(ofToast != nil, memberOID(r.Object, 0)),
			"relispartition": r.inherits() != 0, "relhassubclass": r.isPartitioned(),
			"relpartbound": when(r.IsPartition(), node{boundNode, r.OID, 0}.String()),
			"relkind":      r.shownKind(), "relchecks": r.count(catalog.Check),
			"relhasrules": r.is("vm"), "relhastriggers": p.linked[r.OID], "relispopulated": !r.IsUnpopulated(),
			"relreplident": replicaIdentity(r), "relrowsecurity": r.RowSecurity().Enabled,
			"relforcerowsecurity": r.RowSecurity().Forced,
		})
	}
}

func attributeRows(p *part, add adder) {
	for _, r := range p.relations {
		next := 1
		// Clients rely on numbers without gaps, so a dropped column keeps a row.
		addDroppedBefore := func(id int) {
			for ; next < id; next++ {
				add(row{
					"attrelid": r.OID, "attname": fmt.Sprintf("........pg.dropped.%d........", next), "attnum": next,
					"attisdropped": true,
					"attlen":       -1, "attcacheoff": -1, "atttypmod": -1, "attalign": 'i', "attstorage": 'p',
					"attislocal": true,
				})
			}
			next++
		}
		for _, a := range r.attributes() {
			addDroppedBefore(a.ID)
			t, l := a.held.Type, layoutOf(a.held.Type)
			if a.Collation != "" {
				l.collation = p.Catalog.Collation(a.Collation).OID
			}
			if a.Tuning.Storage != "" {
				l.storage = a.Tuning.Storage[0]
			}
			add(row{
				"attrelid": r.OID, "attname": a.Name, "atttypid": a.typeOID, "attlen": t.Size, "attnum": a.ID,
				"attcacheoff": -1,
				"atttypmod":   a.Type.Typmod,
				"attndims":    when(t.Elem != nil && t.Nesting == types.NotNested && r.is("rc"), 1), "attbyval": l.byValue,
				"attalign": l.align, "attstorage": l.storage,
				"attnotnull": a.NotNull || r.is("S"), "atthasdef": a.hasDefault(), "attidentity": a.Identity,
				"attgenerated": when(a.Generated, 's'),
				"attislocal":   !r.IsPartition(), "attinhcount": either(r.IsPartition(), 1, 0),
				"attstattarget":  a.Tuning.Statistics - 1,
				"attcompression": a.Tuning.Compression, "attoptions": when(a.Tuning.Options != nil, a.Tuning.Options),
				"attcollation": l.collation, "attacl": aclCell(p.Catalog, r.ColumnACL(r.ColumnKey(a.Name))),
			})
		}
		addDroppedBefore(r.LastColumn() + 1)
	}
}

func defaultRows(p *part, add adder) {
	for _, r := range p.relations {
		for _, c := range r.Columns() {
			if (attribute{Column: c}).hasDefault() {
				add(row{"oid": memberOID(r.Object, c.ID), "adrelid": r.OID, "adnum": c.ID,
					"adbin": node{defaultNode, r.OID, c.ID}.String()})
			}
		}
	}
}

func indexRows(p *part, add adder) {
	for _, r := range p.relations {
		if r.table == nil {
			continue
		}
		var columns, options []int
		var collations []catalog.OID
		for i, element := range r.shape.Elements {
			if columns = append(columns, element.Column); i < r.shape.Keys {
				options = append(options, either(element.Descending, 1, 0)+either(element.NullsFirst, 2, 0))
				collations = append(collations, layoutOf(r.attributes()[i].held.Type).collation)
			}
		}
		key := cmp.Or(r.key, &catalog.Constraint{})
		add(row{
			"indexrelid": r.OID, "indrelid": r.table.OID, "indnatts": len(columns), "indnkeyatts": r.shape.Keys,
			"indisunique":         r.key != nil,
			"indisreplident":      r.key != nil && r.table.Table() != nil && r.table.Table().ReplicaKey == r.key.OID,
			"indnullsnotdistinct": key.NullsNotDistinct, "indisprimary": key.Kind == catalog.PrimaryKey,
			"indimmediate": !key.Deferrable, "indisvalid": !key.NotValid && (r.Index() == nil || !r.Index().NotValid),
			"indisclustered": r.table.Clustering().ClusteredOn == cmp.Or(key.OID, r.OID),
			"indisready":     true, "indislive": true, "indkey": columns, "indcollation": collations,
			"indclass": slices.Repeat([]int{operatorClassOID(r.shape.Method)}, r.shape.Keys), "indoption": options,
			"indexprs": when(slices.ContainsFunc(r.shape.Elements, func(e stored.IndexElement) bool { return e.Column == 0 }),
				node{elementsNode, r.OID, 0}.String()),
			"indpred": when(r.shape.Predicate != "", node{predicateNode, r.OID, 0}.String()),
		})
	}
}

func constraintRows(p *part, add adder) {
	for _, c := range p.constraints {
		r := row{
			"oid": c.OID, "conname": c.Name, "connamespace": p.namespace(c.owner.Schema), "contype": string(c.Kind),
			"convalidated": !c.NotValid || c.IsKey(),
			"conparentid":  when(c.Kind != catalog.Check, c.Inherits), "coninhcount": either(c.Inherits != 0, 1, 0),
			"condeferrable": c.Deferrable, "condeferred": c.Deferred,
			"confupdtype": ' ', "confdeltype": ' ', "confmatchtype": ' ', "conislocal": c.Inherits == 0,
			"connoinherit": c.NoInherit ||
				c.Kind != catalog.Check && (c.IsKey() || !c.owner.IsPartitioned()) && c.Inherits == 0,
		}
		if c.owner.Kind == catalog.Domain {
			r["contypid"] = c.owner.TypeOID()
		} else {
			r.with(row{"conrelid": c.owner.OID, "conkey": when(c.Columns != nil, c.Columns)})
		}
		switch c.Kind {
		case catalog.Check:
			r["conbin"] = node{checkNode, c.OID, 0}.String()
		case catalog.ForeignKey:
			r.with(row{
				"conindid": indexOf(c.referencedKey(p.Catalog)), "confrelid": c.Parent, "confkey": c.ParentColumns,
				"confdelsetcols": when(c.SetOnDelete != nil, c.SetOnDelete),
				"confupdtype":    cmp.Or(c.OnUpdate, "a"), "confdeltype": cmp.Or(c.OnDelete, "a"),
				"confmatchtype": either(c.MatchFull, 'f', 's'),
			})
		case catalog.ConstraintTrigger:
		default:
			r["conindid"] = indexOf(c.Constraint)
		}
		add(r)
	}
}

// rewriteRows gives a view's rule the OID of the view.
func ruleOID(view *catalog.Object) catalog.OID { return catalog.OID(memberOID(view, 0)) }

func rewriteRows(p *part, add adder) {
	for _, r := range p.relations {
		if r.is("vm") && !r.isBuiltIn() {
			add(row{"oid": ruleOID(r.Object), "rulename": "_RETURN", "ev_class": r.OID, "ev_type": '1', "ev_enabled": 'O',
				"is_instead": true, "ev_qual": "<>", "ev_action": node{queryNode, r.OID, 0}.String()})
		}
	}
}

func sequenceRows(p *part, add adder) {
	for _, r := range p.relations {
		if r.is("S") {
			c := r.Sequence().Counter.State()
			add(row{"seqrelid": r.OID, "seqtypid": c.Type.OID, "seqstart": c.Start, "seqincrement": c.Increment,
				"seqmax": c.Largest, "seqmin": c.Least, "seqcache": max(c.Cache, 1), "seqcycle": c.Cycle})
		}
	}
}

func sequenceListRows(s *Snapshot, add adder) {
	for _, r := range s.relations("S") {
		c := r.Sequence().Counter.State()
		add(row{
			"schemaname": r.Schema, "sequencename": r.Name, "sequenceowner": s.Catalog.RoleName(r.OwnedBy()),
			"data_type": c.Type.OID, "start_value": c.Start, "min_value": c.Least,
			"max_value": c.Largest, "increment_by": c.Increment, "cycle": c.Cycle, "cache_size": max(c.Cache, 1),
			"last_value": when(c.Called && s.rights().Has(r.Object, catalog.Select|catalog.Usage), c.Last),
		})
	}
}

func tableListRows(p *part, add adder) {
	indexed := p.indexed()
	for _, r := range p.relations {
		if r.is("r") {
			add(row{"schemaname": r.Schema, "tablename": r.Name, "tableowner": p.ownerName(r.Object),
				"hasindexes": indexed[r.OID], "hasrules": false, "hastriggers": p.linked[r.OID],
				"rowsecurity": r.RowSecurity().Enabled})
		}
	}
}

func viewListRows(kind byte) func(*Snapshot, adder) {
	return func(s *Snapshot, add adder) {
		indexed := s.parts()[1].indexed()
		for _, r := range s.relations(string(kind)) {
			add(row{
				"schemaname": r.Schema, "viewname": r.Name, "matviewname": r.Name, "viewowner": s.Catalog.RoleName(r.OwnedBy()),
				"matviewowner": s.Catalog.RoleName(r.OwnedBy()),
				"hasindexes":   indexed[r.OID], "ispopulated": !r.IsUnpopulated(),
				"definition": lazy(func() any { return s.viewDefinition(r) }),
			})
		}
	}
}

func indexListRows(s *Snapshot, add adder) {
	for _, r := range s.relations("i") {
		add(row{"schemaname": r.Schema, "tablename": r.table.Name, "indexname": r.Name,
			"indexdef": lazy(func() any { return s.indexDefinition(r, 0, false) })})
	}
}

// statisticsRows has the number of rows. The server does not count scans and writes, so those are NULL.

func (r *relation) persistence() rune {
	switch {
	case r.IsTemporary():
		return 't'
	case r.IsUnlogged() || r.table != nil && r.table.IsUnlogged():
		return 'u'
	}
	return 'p'
}

func replicaIdentity(r *relation) byte {
	if table := r.Table(); table != nil && table.ReplicaIdentity != "" {
		return table.ReplicaIdentity[0]
	}
	return either[byte](r.is("rm") && !r.isBuiltIn(), 'd', 'n')
}
