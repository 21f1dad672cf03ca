package analyzer

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/kernel"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var fromFunction = clause{"functions in FROM", setKind}

// source is an analyzed part of FROM. Its last item has the columns of the whole.
type source struct {
	node  plan.Node
	items []*item
}

func (s source) fields() []field { return s.items[len(s.items)-1].fields }

func (a *analyzer) from(s *scope, nodes []*pg.Node) (plan.Node, []*item, error) {
	all := source{node: plan.OneRow()}
	for i, n := range nodes {
		next, err := a.fromItem(s.seeing(all.items), n)
		if err == nil {
			err = checkNames(all.items, next.items)
		}
		if err != nil {
			return nil, nil, a.atNode(n, err)
		}
		if i > 0 {
			next.node = newJoin(plan.InnerJoin, all.node, next.node, nil)
		}
		all = source{next.node, slices.Concat(all.items, next.items)}
	}
	return all.node, all.items, nil
}

func checkNames(earlier, later []*item) error {
	for _, a := range earlier {
		for _, b := range later {
			if a.name == b.name && a.name != "" && (a.schema == b.schema || a.schema == "" || b.schema == "") {
				return pgerr.New(pgerr.DuplicateAlias, `table name "%s" specified more than once`, a.name)
			}
		}
	}
	return nil
}

// fromItem analyzes one item. The items of s are those that it sees if it is lateral.
func (a *analyzer) fromItem(s *scope, node *pg.Node) (source, error) {
	s.in(clause{name: "FROM clause of their own query level"})
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		return a.namedItem(s, n.RangeVar)
	case *pg.Node_JoinExpr:
		return a.join(s, n.JoinExpr)
	case *pg.Node_RangeFunction:
		return a.functionItem(s.in(fromFunction), n.RangeFunction)
	case *pg.Node_RangeTableSample:
		return a.sample(s, n.RangeTableSample)
	case *pg.Node_RangeSubselect:
		if !n.RangeSubselect.Lateral {
			s = s.seeing(nil)
		}
		r, err := a.subquery(s, n.RangeSubselect.Subquery)
		if err != nil {
			return source{}, err
		}
		return aliased(r.node, item{fields: r.fields}, n.RangeSubselect.Alias)
	}
	return source{}, unsupported(node)
}

func aliased(node plan.Node, it item, alias *pg.Alias) (_ source, err error) {
	if alias != nil {
		it.name, it.schema = alias.Aliasname, ""
		it.fields, err = renamed(it.fields, names(alias.Colnames), "table", it.name)
	}
	return source{node, []*item{&it}}, err
}

func renamed(fields []field, aliases []string, kind, owner string) ([]field, error) {
	if len(aliases) > len(fields) {
		return nil, pgerr.New(pgerr.InvalidColumnReference, `%s "%s" has %d columns available but %d columns specified`, kind, owner, len(fields), len(aliases))
	}
	fields = slices.Clone(fields)
	for i, alias := range aliases {
		fields[i].name = alias
	}
	return fields, nil
}

func nameParts(n *pg.RangeVar) []string {
	return slices.DeleteFunc([]string{n.Catalogname, n.Schemaname, n.Relname}, func(part string) bool { return part == "" })
}

func (a *analyzer) findRelation(parts []string) (*catalog.Relation, error) {
	schema, name, err := a.splitName(parts)
	if err != nil {
		return nil, err
	}
	schemas := []string{schema}
	if schema == "" {
		schemas = append([]string{a.TempSchema, catalog.SystemSchema}, a.Env.Session().Schemas...)
	}
	if r := a.Catalog.Find(name, schemas...); r != nil {
		return r, nil
	}
	return nil, pgerr.New(pgerr.UndefinedTable, `relation "%s" does not exist`, strings.Join(parts, "."))
}

func (a *analyzer) namedItem(s *scope, n *pg.RangeVar) (source, error) {
	if c := s.findCTE(n.Relname); c != nil && n.Schemaname == "" {
		r, err := a.readCTE(c)
		if err != nil {
			return source{}, err
		}
		return aliased(r.node, item{name: n.Relname, fields: r.fields}, n.Alias)
	}
	stored, r, err := a.useRelation(n)
	if err != nil {
		return source{}, a.at(n.Location, err)
	}
	return aliased(r.node, item{name: n.Relname, schema: cmp.Or(n.Schemaname, stored.Schema), stored: stored, fields: r.fields}, n.Alias)
}

// useRelation reads the relation that a name means, or meant when the view that is being expanded was created.
func (a *analyzer) useRelation(n *pg.RangeVar) (stored *catalog.Relation, r *relation, err error) {
	if len(a.viewPath) > 0 {
		use := a.replay[0]
		stored, a.replay = a.Catalog.Relation(use.Relation), a.replay[1:]
		if r, err = a.readRelation(stored); err == nil {
			r.fields, err = a.asBound(stored, r.fields, use.Columns)
		}
		return stored, r, err
	}
	if stored, err = a.findRelation(nameParts(n)); err != nil {
		return nil, nil, err
	}
	if r, err = a.readRelation(stored); err != nil {
		return nil, nil, err
	}
	use := catalog.Use{Relation: stored.OID}
	for _, f := range r.fields {
		use.Columns = append(use.Columns, f.name)
	}
	a.uses = append(a.uses, use)
	return stored, r, nil
}

// asBound gives a view the columns that it was created over. Those made with SQL
// keep their places through renames, and those of files keep their names.
func (a *analyzer) asBound(stored *catalog.Relation, fields []field, bound []string) ([]field, error) {
	if stored.Columns != nil {
		return renamed(fields[:len(bound)], bound, "", "")
	}
	return each(bound, func(name string) (field, error) {
		if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
			return fields[i], nil
		}
		return field{}, pgerr.New(pgerr.UndefinedColumn, `a view needs the column "%s", which the files of table "%s" no longer have`, name, stored.Name)
	})
}

func (a *analyzer) readRelation(stored *catalog.Relation) (_ *relation, err error) {
	if stored.View != nil {
		return a.expandView(stored)
	}
	table := a.tables[stored.OID]
	if table == nil {
		if table, err = stored.Source.Open(a.Env.Context()); err != nil {
			return nil, err
		}
		a.tables[stored.OID] = table
	}
	scan := plan.ScanOf(stored.Name, table)
	r := &relation{node: scan}
	for i, f := range table.Fields() {
		if stored.Columns != nil {
			f = stored.Columns[i].Field
		}
		c := scan.Out[i]
		if a.typmods[c.ID] = f.Typmod; stored.Columns == nil && strings.ToLower(f.Name) != f.Name {
			a.spellings[c.ID] = f.Name
		}
		c.Name, r.fields = f.Name, append(r.fields, field{name: f.Name, value: c})
	}
	return r, nil
}

// sample keeps each row by a hash of its position, for either method.
func (a *analyzer) sample(s *scope, n *pg.RangeTableSample) (source, error) {
	table, err := a.fromItem(s, n.Relation)
	if err != nil {
		return table, err
	}
	scan, isTable := table.node.(*plan.Scan)
	switch method := names(n.Method)[len(n.Method)-1]; {
	case !isTable:
		return table, pgerr.New(pgerr.FeatureNotSupported, "TABLESAMPLE clause can only be applied to tables and materialized views")
	case method != "bernoulli" && method != "system":
		return table, pgerr.New(pgerr.UndefinedObject, "tablesample method %s does not exist", method)
	case len(n.Args) != 1:
		return table, pgerr.New(pgerr.InvalidTablesampleArgument, "tablesample method %s requires 1 argument, not %d", method, len(n.Args))
	}
	percent, err := a.typed(s.in(clause{name: "TABLESAMPLE"}), n.Args[0], types.Float4, "TABLESAMPLE")
	seed := kernel.RandomSeed()
	if n.Repeatable != nil && err == nil {
		seed, err = a.typed(s, n.Repeatable, types.Float8, "REPEATABLE")
	}
	position := expr.NewColumn(types.Int8, "position")
	scan.Out, scan.Fields = append(scan.Out, position), append(scan.Fields, plan.RowNumberField)
	table.node = plan.Where(scan, kernel.Sampled(position, percent, seed))
	return table, err
}
