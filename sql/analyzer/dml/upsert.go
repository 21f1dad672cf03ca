package dml

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// arbiters returns the keys that ON CONFLICT names, or all if it names none.
func (t *Target) arbiters(n *pg.InferClause) (keys []catalog.Constraint, _ error) {
	row, err := t.Placeholders(t.Table)
	if err != nil {
		return nil, err
	}
	inferred, err := t.inference(n, row)
	if err != nil {
		return nil, err
	}
	for _, c := range t.Table.Constraints() {
		isNamed := n == nil || c.Name == n.Conname && c.Kind != catalog.UniqueIndex && c.Kind != catalog.ComputedKey
		switch {
		case !c.IsKey() && c.Kind != catalog.ComputedKey:
			if n != nil && isNamed {
				return nil, pgerr.New(pgerr.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
			}
		case isNamed || n.Conname == "" && !c.NotValid && t.isInferred(c, inferred, row):
			keys = append(keys, c)
		}
	}
	switch {
	case slices.ContainsFunc(keys, func(c catalog.Constraint) bool { return c.Deferrable }):
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"ON CONFLICT does not support deferrable unique constraints as arbiters")
	case n == nil || len(keys) > 0:
		return keys, nil
	case n.Conname == "" && !t.Privileges.WillRun(): // a dump makes its functions before its keys
		return []catalog.Constraint{{Kind: catalog.Unique}}, nil
	case n.Conname != "":
		return nil, pgerr.New(pgerr.UndefinedObject,
			`constraint "%s" for table "%s" does not exist`, n.Conname, t.Table.Name)
	}
	return nil, pgerr.New(pgerr.InvalidColumnReference,
		"there is no unique or exclusion constraint matching the ON CONFLICT specification")
}

// inference is what ON CONFLICT (...) WHERE ... says of an index.
type inference struct {
	terms, conditions []expr.Expr
	elements          []*pg.IndexElem
}

func (t *Target) inference(n *pg.InferClause, row []expr.Expr) (in inference, _ error) {
	s := query.NewScope(nil).Seeing([]*query.Item{t.named(row)})
	for i, node := range n.GetIndexElems() {
		elem := node.GetIndexElem()
		if methods.IsOrdered(elem) {
			return in, pgerr.New(pgerr.InvalidColumnReference, "an order is not allowed in ON CONFLICT clause")
		}
		name := pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(elem.Name)}, n.Location+int32(i)) // it has no location
		term, err := t.Expr(s.In(query.Clause{Name: "index expressions"}), cmp.Or(elem.Expr, name))
		if err == nil && (elem.Collation != nil || elem.Opclass != nil) {
			err = methods.CheckIndexElement(t.Analyzer, elem, "btree", term.Type())
		}
		if err != nil {
			return in, err
		}
		in.terms, in.elements = append(in.terms, term), append(in.elements, elem)
	}
	if n.GetWhereClause() == nil {
		return in, nil
	}
	where, err := t.Expr(s.In(query.Clause{Name: "index predicates"}), n.WhereClause)
	if err == nil {
		in.conditions = expr.Conjuncts(where)
	}
	return in, err
}

// isInferred reports that a key has just the terms of an inference, whose conditions include those of its own.
func (t *Target) isInferred(key catalog.Constraint, in inference, row []expr.Expr) bool {
	var terms, conditions []expr.Expr
	for _, id := range key.Columns {
		terms = append(terms, row[t.Table.ColumnWith(id)])
	}
	if key.Kind == catalog.ComputedKey {
		var where expr.Expr
		if terms, where, _ = storedTerms(t.Analyzer, t.Catalog.Object(key.OID), row); where != nil {
			conditions = expr.Conjuncts(where)
		}
	}
	covers := func(all, some []expr.Expr) bool {
		return !slices.ContainsFunc(some, func(e expr.Expr) bool {
			return !slices.ContainsFunc(all, func(other expr.Expr) bool { return expr.Equal(e, other) })
		})
	}
	return covers(terms, in.terms) && covers(in.terms, terms) && covers(in.conditions, conditions) &&
		t.hasClausesOf(key, in, row)
}

// hasClausesOf reports that a key has the collations and the operator classes that an inference names.
func (t *Target) hasClausesOf(key catalog.Constraint, in inference, row []expr.Expr) bool {
	if !slices.ContainsFunc(in.elements, func(e *pg.IndexElem) bool { return e.Collation != nil || e.Opclass != nil }) {
		return true
	}
	index := t.Catalog.Object(key.OID)
	terms, _ := t.TermsOf(index, &key, query.Values(t.item(row).Fields))
	classes := make([]string, len(terms))
	if index != nil {
		statements, _ := parser.Parse(index.Text().SQL)
		for i, elem := range statements[0].Node.GetIndexStmt().IndexParams[:len(terms)] {
			classes[i] = methods.FamilyOf(elem.GetIndexElem())
		}
	}
	for i, wanted := range in.elements {
		isFound := false
		for j, term := range terms {
			isFound = isFound || expr.Equal(term, in.terms[i]) && t.hasCollation(term, wanted.Collation) &&
				(wanted.Opclass == nil || methods.FamilyOf(wanted) == classes[j])
		}
		if !isFound {
			return false
		}
	}
	return true
}

func (t *Target) hasCollation(term expr.Expr, name []*pg.Node) bool {
	if name == nil {
		return true
	}
	own, _ := query.CollationFor(term)
	wanted, _ := t.FindCollation(syntax.Names(name))
	return own == wanted.Key
}

// keyOf returns a row's values in a key, as they are compared, and the condition that another row may not have them.
func (t *Target) keyOf(key catalog.Constraint, row []expr.Expr) (terms []expr.Expr, counts expr.Expr, _ error) {
	if key.Kind == catalog.ComputedKey {
		return keyTerms(t.Analyzer, t.Catalog.Object(key.OID), row)
	}
	for _, id := range key.Columns {
		i := t.Table.ColumnWith(id)
		terms = append(terms, kernel.Collate(row[i], t.Fields[i].ComparedAs))
	}
	return terms, expr.True, nil
}

// conflicting joins proposed rows to those of a scan that have the same key.
func (t *Target) conflicting(
	key catalog.Constraint,
	input, scan plan.Node,
	proposed, stored []expr.Expr,
) (*plan.Join, error) {
	terms, counts, err := t.keyOf(key, proposed)
	others, othersCount, otherErr := t.keyOf(key, stored)
	if err = cmp.Or(err, otherErr); err != nil {
		return nil, err
	}
	join := &plan.Join{Kind: plan.LeftJoin, Left: input, Right: scan, Condition: expr.And(counts, othersCount)}
	for i := range terms {
		term, other := onlyWhere(counts, terms[i]), onlyWhere(othersCount, others[i])
		same := kernel.Compare(expr.OpEqual, term, other)
		if key.NullsNotDistinct {
			same = kernel.NotDistinct(term, other)
		}
		join.Condition = expr.And(join.Condition, same)
	}
	return join, nil
}

func onlyWhere(condition, value expr.Expr) expr.Expr {
	if condition == expr.True {
		return value
	}
	return caseOf([]expr.Expr{condition, value}, expr.Null(value.Type()))
}

// proposed takes the rows of an insert as far as they go before a conflict is looked for.
func (t *Target) proposed(c change) (_ change, err error) {
	if err := t.findLeaves(); err != nil {
		return c, err
	}
	if c, err = t.beforeRow(c, t.Firings(catalog.OnInsert)); err != nil {
		return c, err
	}
	if c, err = t.completed(c); err != nil {
		return c, err
	}
	c, conforms, err := t.conforms(c)
	c.input, c.fired = plan.Where(c.input, conforms), catalog.OnInsert
	return c, err
}

// orNothing leaves out the rows that repeat a key which is partial or on expressions. The write does so for other keys.
func (t *Target) orNothing(c change, keys []catalog.Constraint) (change, error) {
	c, err := t.proposed(c)
	if err != nil {
		return c, err
	}
	number, err := t.Builtin("row_number")
	if err != nil {
		return c, err
	}
	numbered := func(partition []expr.Expr, order []plan.SortKey) *expr.Column {
		keyed, call := plan.Extend(c.input), plan.WindowCall{Out: expr.NewColumn(number.T, "number"), Call: number}
		columns := keyed.Columns(partition)
		c.input = &plan.Window{Input: keyed.Node(), Partition: columns, Order: order, Calls: []plan.WindowCall{call}}
		return call.Out
	}
	order := []plan.SortKey{{Column: numbered(nil, nil)}}
	for _, key := range keys {
		reading := t.reading
		scan, own, _, err := t.Read()
		if err != nil {
			return c, err
		}
		t.reading = cmp.Or(reading, t.reading)
		scan.(*plan.Scan).Table, t.reading.SeesNewRows = t.reading, true
		join, err := t.conflicting(key, c.input, scan, c.row, query.Values(own.Own))
		if err != nil {
			return c, err
		}
		join.Kind, c.input = plan.AntiJoin, join
	}
	for _, key := range keys {
		terms, counts, _ := t.keyOf(key, c.row)
		for i, term := range terms {
			terms[i] = onlyWhere(counts, term)
		}
		isFirst := kernel.Compare(expr.OpEqual, numbered(append(terms, counts), order),
			&expr.Const{T: number.T, Value: int64(1)})
		c.input = plan.Where(c.input, expr.Or(isFirst, kernel.Not(counts)))
	}
	c.input = &plan.Sort{Input: c.input, Keys: order}
	return c, nil
}

func SameSet(a, b []int) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

func (t *Target) upsert(
	s *query.Scope, n *pg.InsertStmt, input plan.Node, row []expr.Expr,
) (m *modification, err error) {
	conflict := n.OnConflictClause
	keys, err := t.arbiters(conflict.Infer)
	if err != nil {
		return nil, err
	}
	if conflict.Infer != nil {
		names := ColumnNames(t.Table, keys[0].Columns)
		t.readsColumns = true
		if err := t.owner.Privileges.NeedColumns(t.Table, catalog.Select, names...); err != nil {
			return nil, err
		}
	}
	c := adding(input, row)
	if conflict.Action == pg.OnConflictAction_ONCONFLICT_UPDATE {
		if conflict.Infer == nil {
			return nil, syntax.Error("ON CONFLICT DO UPDATE requires inference specification or constraint name")
		}
		c, err = t.orUpdating(s, c, keys[0], conflict)
	} else if slices.ContainsFunc(keys, isComputedKey) {
		c, err = t.orNothing(c, slices.DeleteFunc(slices.Clone(keys), catalog.Constraint.IsKey))
	}
	if err != nil {
		return nil, err
	}
	if m, err = t.finish("INSERT 0", c, s, n.ReturningList); err != nil {
		return nil, err
	}
	m.target.Arbiters, m.target.AnyKey = keys, conflict.Infer == nil
	if conflict.Action == pg.OnConflictAction_ONCONFLICT_UPDATE {
		m.target.OnceOnly = "ON CONFLICT DO UPDATE"
	}
	return m, nil
}

func (t *Target) orUpdating(s *query.Scope, c change, key catalog.Constraint, n *pg.OnConflictClause) (change, error) {
	isSingle := isOneRow(c.input)
	c, err := t.proposed(c)
	if err != nil {
		return c, err
	}
	proposed := c.row
	scan, own, position, err := t.Read()
	if err != nil {
		return c, err
	}
	t.reading.SeesNewRows = true
	join, err := t.conflicting(key, c.input, scan, proposed, query.Values(own.Own))
	if err != nil {
		return c, err
	}
	t.owner.Guard(t.Table, t.item(proposed).Fields)
	own, excluded := t.withHidden(own), t.named(proposed)
	excluded.Name, excluded.Schema = "excluded", ""
	both, update := s.Seeing([]*query.Item{own, excluded}), action{condition: expr.True, event: catalog.OnUpdate}
	if update.row, err = t.updated(both, query.Values(own.Own), n.TargetList); err == nil && n.WhereClause != nil {
		update.condition, err = t.Condition(both.In(query.Clause{Name: "WHERE"}), n.WhereClause, "WHERE")
	}
	if err == nil { // before WHERE, which must not see a hidden row
		update.condition, err = t.allowed(update.condition, query.Values(own.Own), "update", "select")
	}
	if err != nil {
		return c, err
	}
	var joined plan.Node = join
	locked := []plan.LockedTable{{Table: t.reading, Row: position, Strength: plan.ForNoKeyUpdate}}
	if c.isStepwise && !isSingle { // each row must be stored before the triggers of the next fire
		join.Right = &plan.Lock{Input: plan.Where(scan, join.Condition), Tables: locked}
		join.Lateral, join.Condition = true, nil
	} else if n.WhereClause != nil { // which must be tested on the newest row, even if it would leave the one before alone
		joined = &plan.Lock{Input: join, Tables: locked}
	}
	insert := action{condition: kernel.IsNull(position), row: proposed, event: catalog.OnInsert}
	acted := acting(joined, position, own, []action{insert, update})
	acted.fired, acted.isStepwise = catalog.OnInsert, c.isStepwise
	return acted, nil
}

func isOneRow(n plan.Node) bool {
	values, ok := n.(*plan.Values)
	return ok && len(values.Rows) == 1
}

func isComputedKey(c catalog.Constraint) bool { return c.Kind == catalog.ComputedKey }

// withXmax adds that hidden column if RETURNING names it. Programs ask xmax = 0 to learn that an upsert has inserted.
func (t *Target) withXmax(fields []query.Field, c change, returning []*pg.Node) ([]query.Field, error) {
	isXmax := func(ref *pg.ColumnRef) bool { return slices.Contains(syntax.Names(ref.Fields), "xmax") }
	namesIt := func(n *pg.Node) bool { return slices.ContainsFunc(syntax.NodesOf[*pg.ColumnRef](n), isXmax) }
	if !slices.ContainsFunc(returning, namesIt) {
		return fields, nil
	}
	own, err := t.Builtin("txid_current")
	if err != nil {
		return nil, err
	}
	number := caseOf([]expr.Expr{kernel.IsNull(c.position), &expr.Const{T: types.Int8, Value: int64(0)}}, own)
	return append(slices.Clip(fields), query.HiddenField("xmax", kernel.Relabel(number, t.Registry.Type("xid")))), nil
}
