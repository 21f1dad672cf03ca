// Package dml plans INSERT, UPDATE, DELETE, MERGE and COPY, and the actions of foreign keys.
//
// Each becomes a query under a [plan.Write]. For every row, the query gives its identity in the table if it is to be
// removed, and its new values if it is to be stored. Defaults, casts, NOT NULL and checks are expressions in that query.
//
// This package is not API: it may change in any release.
package dml

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/partition"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Target is a table that a statement changes.
type Target struct {
	*query.Analyzer
	Table *catalog.Object
	// columns are the table's own or, for a provider's, made from its fields.
	columns []catalog.Column
	places  map[string]int
	Fields  []types.Field
	// name is what the statement calls it.
	name string
	// reading is set by Read, for a table that has row locks.
	reading *catalog.Reading
	// assigned has the IDs of the columns that SET names.
	assigned map[int]bool

	// views are those that the statement writes through, outermost first. Owner has the privileges on the table.
	views []*throughView
	owner *query.Analyzer
	// isUnderPolicies is set only for a statement of the user's. ReadsColumns is set once that names a column.
	isUnderPolicies, readsColumns bool
	isMerge                       bool
	// mustSee is what that was at the end of the statement's own clauses. The policies for SELECT then hold too.
	mustSee     bool
	restriction *query.Restriction

	// leaves are those of a partitioned table, and source has the OID of the one that a row was read from.
	leaves []*leaf
	source expr.Expr
	// isOnly means that ONLY has left out the rows of partitions.
	isOnly bool
}

// NewTarget does not check that the table may be written.
func NewTarget(a *query.Analyzer, table *catalog.Object) (*Target, error) {
	fields, err := a.Resolver().Fields(table)
	t := &Target{Analyzer: a, Table: table, columns: table.Columns(), Fields: fields, name: table.Name, owner: a}
	if table.IsExternal() {
		for i, f := range fields {
			t.columns = append(t.columns, catalog.Column{ID: i + 1, Name: f.Name, Type: catalog.RefOf(f)})
		}
	}
	return t, err
}

// FindTarget finds a table that can be written.
func FindTarget(a *query.Analyzer, n *pg.RangeVar) (*Target, error) {
	table, err := a.FindRelation(syntax.NameParts(n))
	if err != nil {
		return nil, a.At(n.Location, err)
	}
	if err := a.CheckWritable(table); err != nil && (table.Kind != catalog.View || catalog.IsSystemSchema(table.Schema)) {
		denial := a.Privileges.Need(table, catalog.Insert|catalog.Update|catalog.Delete|catalog.Truncate)
		return nil, a.At(n.Location, cmp.Or(denial, err))
	}
	if err := a.CheckRival(table); err != nil {
		return nil, a.At(n.Location, err)
	}
	t, err := NewTarget(a, table)
	t.name, t.isOnly = cmp.Or(n.Alias.GetAliasname(), n.Relname), !n.Inh && table.IsPartitioned()
	return t, err
}

// columnNamed returns the position of a column, or -1.
func (t *Target) columnNamed(name string) int {
	const fewest = 32 // for a map to pay
	if t.places == nil && len(t.columns) >= fewest {
		t.places = make(map[string]int, len(t.columns))
		for i, c := range slices.Backward(t.columns) {
			t.places[c.Name] = i
		}
	}
	if i, isSpelled := t.places[name]; isSpelled {
		return i
	}
	return catalog.ColumnNamed(t.columns, name)
}

func (t *Target) item(row []expr.Expr) *query.Item {
	it := &query.Item{Name: t.name, Stored: t.Table, Schema: t.Table.Schema}
	for i, f := range t.Fields {
		c := t.columns[i]
		it.Fields = append(it.Fields, query.Field{Name: f.Name, Value: query.AsColumn(c, row[i]), AnyCase: c.AnyCase})
	}
	it.Own = slices.Clip(it.Fields)
	return it
}

// Read returns the table's present rows, and their positions. Those of a view's rows are NULL.
func (t *Target) Read() (plan.Node, *query.Item, *expr.Column, error) {
	r, err := t.ReadRelation(t.Table)
	if err != nil {
		return nil, nil, nil, err
	}
	own := t.item(query.Values(r.Fields))
	own.Fields = append(own.Fields, r.Fields[len(own.Fields):]...) // the hidden ones
	t.owner.Guard(t.Table, own.Fields)
	if t.Table.Kind == catalog.View {
		rows := plan.Extend(r.Node)
		position := rows.Column(expr.Null(types.Int8))
		return rows.Node(), own, position, nil
	}
	if t.Table.IsPartitioned() {
		t.source = query.WithHidden(r.Node, catalog.TableOIDField)
	}
	t.reading = query.ForLocking(r.Node, t.Table)
	return r.Node, own, query.WithPosition(r.Node), nil
}

// column returns the position of the column that INSERT or SET names.
func (t *Target) column(n *pg.ResTarget) (int, error) {
	name, relation := n.Name, t.namedRelation()
	if i := slices.Index(t.WrittenNames(relation), name); i >= 0 {
		name = relation.Columns()[i].Name
	}
	if t.Recording != nil {
		t.NoteWritten(relation, relation.ColumnNamed(name), n.Location)
	}
	if t.views != nil {
		i, err := t.viewColumn(name)
		return i, t.At(n.Location, err)
	}
	if i := t.columnNamed(name); i >= 0 {
		return i, nil
	}
	return 0, t.At(n.Location, query.NoSuchColumn(t.Table, n.Name))
}

// Assign converts a value for a column. Nil stands for DEFAULT.
func (t *Target) Assign(e expr.Expr, i int) (_ expr.Expr, err error) {
	if e == nil {
		if e, err = defaultOf(t.Analyzer, t.defaulted(i)); err != nil || t.columns[i].Generated {
			return expr.Null(t.Fields[i].Type), err
		}
	}
	return t.AssignTo(e, t.Fields[i])
}

func defaultOf(a *query.Analyzer, c catalog.Column) (expr.Expr, error) {
	switch domain := a.Catalog.Object(catalog.OID(c.Type.OID - 1)); {
	case c.Generated:
	case c.Sequence != 0:
		if c.Identity != "" { // which, unlike a serial column, needs no privilege on its sequence
			a = a.As(catalog.FirstRole)
		}
		return a.Builtin("nextval", &expr.Const{T: types.RegClass, Value: int64(c.Sequence)})
	case c.Default != nil:
		return a.StoredExpr(c.Default, nil, nil)
	case domain != nil && domain.Kind == catalog.Domain && !c.Type.Array:
		return defaultOf(a, domain.Columns()[0])
	}
	return expr.Null(types.Unknown), nil
}

func generatedAlways(c catalog.Column) error {
	return pgerr.New(pgerr.GeneratedAlways, `column "%s" can only be given DEFAULT`, c.Name).
		WithDetail("It is generated always.")
}

// change is what a statement does for each row of an input.
type change struct {
	input plan.Node
	// position is that of the row to remove, or NULL. If keeps is TRUE, row is added.
	position, keeps expr.Expr
	old, row        []expr.Expr
	// leaf is the OID of the partition that the row goes to, once that is known.
	leaf expr.Expr
	// events are those that its rows may be, and fired those whose BEFORE triggers its input has fired already.
	events, fired catalog.TriggerEvent
	// isStepwise means that its input has effects, and gives one row at a time.
	isStepwise bool
}

func adding(input plan.Node, row []expr.Expr) change {
	return change{input: input, position: expr.Null(types.Int8), keeps: expr.True, row: row, events: catalog.OnInsert}
}

// changing replaces each row with itself, until the caller says otherwise.
func changing(input plan.Node, position *expr.Column, own *query.Item) change {
	return change{
		input:    input,
		position: position,
		keeps:    expr.True,
		old:      query.Values(own.Own),
		row:      query.Values(own.Own),
		events:   catalog.OnUpdate,
	}
}

// modification is an analyzed INSERT, UPDATE, DELETE or MERGE. Its fields are those of RETURNING.
type modification struct {
	query.Relation
	tag    string
	target *catalog.WriteTarget
	// returning describes the fields, and is nil without that clause.
	returning []types.Field
}

var writeCommands = map[string]string{"UPDATE": "Update", "DELETE": "Delete", "MERGE": "Merge"}

// finish plans a change. RETURNING sees the new row, and the items of s.
func (t *Target) finish(tag string, c change, s *query.Scope, returning []*pg.Node) (_ *modification, err error) {
	m := &modification{tag: tag, target: &catalog.WriteTarget{Table: t.Table, Reading: t.reading, OnlyAdds: c.old == nil}}
	write := &plan.Write{Command: cmp.Or(writeCommands[tag], "Insert"), Target: m.target}
	if err := t.checkInsteadOf(c.events); err != nil {
		return nil, err
	}
	namesColumn := func(n *pg.Node) bool { return syntax.NodesOf[*pg.ColumnRef](n) != nil }
	t.mustSee = t.readsColumns || slices.ContainsFunc(returning, namesColumn)
	if t.mustSee && !t.isMerge {
		if err := t.restriction.Add("select"); err != nil {
			return nil, err
		}
	}
	if err := t.findLeaves(); err != nil {
		return nil, err
	}
	for _, l := range t.leaves {
		m.target.Leaves = append(m.target.Leaves, l.Table.OID)
	}
	m.target.Firings, m.target.IsReplica = t.Firings(c.events), IsReplica(t.Analyzer)
	if c, err = t.beforeRow(c, m.target.Firings); err != nil {
		return nil, err
	}
	adds, mayChange := c.keeps, t.changeable(c)
	if c.keeps != expr.False {
		if c, err = t.completed(c); err != nil {
			return nil, err
		}
		var conforms expr.Expr
		if c, conforms, err = t.conforms(c); err != nil {
			return nil, err
		}
		adds = &expr.Case{Args: []expr.Expr{c.keeps, conforms, expr.False}}
	}
	flagged, queued, err := t.queued(c, m.target.Firings)
	if err != nil {
		return nil, err
	}
	input := plan.Extend(flagged)
	write.Queued, write.Stepwise = input.Columns(queued), c.isStepwise
	write.Row = input.Column(c.position)
	write.Adds = input.Column(adds)
	write.Old = t.oldKeys(input, c.old, mayChange)
	if c.keeps != expr.False {
		write.New = input.Columns(c.row)
	}
	if c.leaf != nil {
		write.New = append(write.New, input.Column(c.leaf))
	}
	write.Input, m.Node = input.Node(), write
	if returning == nil {
		return m, nil
	}
	write.Out = write.Input.Columns()
	return m, t.addReturning(m, c, s, returning)
}

// changeable returns the keys whose values a change may take from a row, by the IDs of their columns.
func (t *Target) changeable(c change) (keys [][]int) {
	if c.old == nil {
		return nil
	}
	for _, l := range t.leaves {
		own := change{old: l.own(c.old), row: l.own(c.row), keeps: c.keeps}
		if c.keeps == expr.True && t.mayMove() {
			own.keeps = expr.Null(types.Bool)
		}
		for _, key := range l.changeable(own) {
			keys = append(keys, l.Table.IDsIn(t.Table, key))
		}
	}
	isAssigned := func(id int) bool {
		i := t.Table.ColumnWith(id)
		return c.row[i] != c.old[i] || t.columns[i].Generated
	}
	for _, key := range t.Table.Constraints() {
		if (key.IsKey() || key.Kind == catalog.ForeignKey) && c.keeps != expr.False &&
			slices.ContainsFunc(key.Columns, isAssigned) {
			keys = append(keys, key.Columns)
		}
	}
	for _, key := range t.Catalog.Referrers(t.Table) {
		if c.keeps != expr.True { // it may delete
			keys = append(keys, key.ParentColumns)
		}
	}
	return keys
}

// oldKeys returns the old row's columns that are in some keys, and nil for the others.
func (t *Target) oldKeys(input *plan.Extension, old []expr.Expr, keys [][]int) []*expr.Column {
	if keys == nil {
		return nil
	}
	columns := make([]*expr.Column, len(old))
	for _, id := range slices.Concat(keys...) {
		columns[t.Table.ColumnWith(id)] = input.Column(old[t.Table.ColumnWith(id)])
	}
	return columns
}

func (t *Target) addReturning(m *modification, c change, s *query.Scope, list []*pg.Node) error {
	t.owner.Guard(t.Table, t.item(c.row).Fields)
	stored := t.named(c.row)
	if t.views == nil && t.Table.Kind == catalog.Table && t.columnNamed("tableoid") < 0 {
		oid := query.HiddenField("tableoid", cmp.Or(c.leaf, t.source, partition.OIDOf(t.Table.OID)))
		stored.Fields = append(slices.Clip(stored.Fields), oid)
	}
	if t.views == nil && t.Table.Kind == catalog.Table && m.tag == "INSERT 0" && t.columnNamed("xmax") < 0 {
		var err error
		if stored.Fields, err = t.withXmax(stored.Fields, c, list); err != nil {
			return err
		}
	}
	scope := s.Seeing(append([]*query.Item{stored}, s.Items...)).In(query.Clause{Name: "RETURNING"})
	results, err := t.TargetList(scope, list)
	if err != nil {
		return err
	}
	r, err := t.ResolveUnknowns(t.Project(m.Node, results))
	if err != nil {
		return err
	}
	m.Relation, m.returning = *r, query.Describe(r.Fields)
	for i, f := range results {
		m.returning[i].Origin = t.originOf(f, stored.Fields)
	}
	return nil
}

// originOf finds the column that a result of RETURNING shows, if it is just one.
// Several columns may have one value, so the name must agree too.
func (t *Target) originOf(result query.Field, stored []query.Field) types.Origin {
	for i, f := range stored {
		if f.Name == result.Name && f.Value == result.Value && t.views == nil && i < len(t.columns) {
			return types.Origin{Table: uint32(t.Table.OID), Column: int16(t.columns[i].ID)}
		}
	}
	return types.Origin{}
}

// modifyTable analyzes INSERT, UPDATE, DELETE or MERGE.
func modifyTable(a *query.Analyzer, parent *query.Scope, node *pg.Node) (m *modification, err error) {
	statement, ok := syntax.Unwrap(node).Interface().(interface {
		GetRelation() *pg.RangeVar
		GetWithClause() *pg.WithClause
	})
	if !ok {
		return nil, syntax.Unsupported(node)
	}
	s := query.NewScope(parent)
	finish, err := a.With(s, statement.GetWithClause())
	if err != nil {
		return nil, err
	}
	t, err := FindTarget(a, statement.GetRelation())
	if event := eventOf(node); err == nil && event != 0 {
		t, err = t.throughViews(event)
	}
	if err == nil {
		t.isUnderPolicies, err = t.owner.IsUnderPolicies(t.Table)
	}
	if err != nil {
		return nil, err
	}
	switch n := statement.(type) {
	case *pg.InsertStmt:
		m, err = t.insert(s, n)
	case *pg.UpdateStmt:
		m, err = t.update(s, n)
	case *pg.DeleteStmt:
		m, err = t.delete(s, n)
	case *pg.MergeStmt:
		t.isMerge = true
		m, err = t.merge(s, n)
	}
	if err != nil {
		return nil, err
	}
	m.Node = finish(m.Node)
	return m, a.Denial
}

// eventOf returns 0 for MERGE.
func eventOf(n *pg.Node) catalog.TriggerEvent {
	switch {
	case n.GetInsertStmt() != nil:
		return catalog.OnInsert
	case n.GetUpdateStmt() != nil:
		return catalog.OnUpdate
	case n.GetDeleteStmt() != nil:
		return catalog.OnDelete
	}
	return 0
}

// chosen returns the rows that UPDATE or DELETE applies to, and leaves the table and the other items in s.
func (t *Target) chosen(s *query.Scope, command string, from []*pg.Node, where *pg.Node) (c change, err error) {
	scan, own, position, err := t.readFor(command)
	if err != nil {
		return c, err
	}
	others, items, err := t.From(s, from)
	if err == nil {
		err = query.CheckNames([]*query.Item{own}, items)
	}
	s.Items = append([]*query.Item{own}, items...)
	var condition expr.Expr
	if current := where.GetCurrentOfExpr(); current != nil && err == nil {
		condition, err = t.currentOf(scan, current.CursorName)
	} else if where != nil && err == nil {
		condition, err = t.Condition(s.In(query.Clause{Name: "WHERE"}), where, "WHERE")
	}
	if t.isOnly {
		condition = expr.False
	}
	return changing(plan.Where(&plan.Join{Left: scan, Right: others}, condition), position, own), err
}

func (t *Target) delete(s *query.Scope, n *pg.DeleteStmt) (*modification, error) {
	c, err := t.chosen(s, "delete", n.UsingClause, n.WhereClause)
	if err = cmp.Or(err, t.need(catalog.Delete)); err != nil {
		return nil, err
	}
	c.keeps, c.events = expr.False, catalog.OnDelete
	return t.finish("DELETE", c, s.Seeing(s.Items[1:]), n.ReturningList)
}

func (t *Target) update(s *query.Scope, n *pg.UpdateStmt) (*modification, error) {
	c, err := t.chosen(s, "update", n.FromClause, n.WhereClause)
	if err == nil {
		c.row, err = t.updated(s, c.row, n.TargetList)
	}
	if err != nil {
		return nil, err
	}
	return t.finish("UPDATE", c, s.Seeing(s.Items[1:]), n.ReturningList)
}

// updated returns a row after the assignments of SET.
func (t *Target) updated(s *query.Scope, old []expr.Expr, assignments []*pg.Node) ([]expr.Expr, error) {
	row, assigned := slices.Clone(old), map[int]bool{}
	for _, node := range assignments {
		n := node.GetResTarget()
		i, err := t.column(n)
		if err == nil {
			err = t.need(catalog.Update, i)
		}
		if err != nil {
			return nil, err
		}
		value, err := assignedValue(t.Analyzer, s.In(query.Clause{Name: "UPDATE"}), n.Val)
		switch c := t.columns[i]; {
		case err != nil:
		case assigned[i] || n.Indirection == nil && row[i] != old[i]:
			err = syntax.Error(`multiple assignments to same column "%s"`, n.Name)
		case value != nil && (c.Generated || c.Identity == "a"):
			err = generatedAlways(c)
		case n.Indirection != nil:
			if value, err = withPart(t.Analyzer, s, row[i], t.Fields[i], n.Indirection, value); err == nil {
				row[i], err = t.Assign(value, i)
			}
		case value == nil:
			row[i], err = t.updateDefault(i)
		default:
			row[i], err = t.Assign(value, i)
		}
		if err != nil {
			return nil, t.At(n.Location, err)
		}
		assigned[i] = n.Indirection == nil
		t.noteAssigned(i)
	}
	return row, nil
}

// assignedValue returns nil for DEFAULT.
func assignedValue(a *query.Analyzer, s *query.Scope, n *pg.Node) (expr.Expr, error) {
	multiple := n.GetMultiAssignRef()
	switch row, link := multiple.GetSource().GetRowExpr(), multiple.GetSource().GetSubLink(); {
	case n.GetSetToDefault() != nil:
		return nil, nil
	case multiple == nil:
		return a.Expr(s, n)
	case row != nil && slices.ContainsFunc(row.Args, isStarred):
		values, err := a.Expanded(s, row.Args)
		if err != nil {
			return nil, err
		}
		if len(values) == int(multiple.Ncolumns) {
			return values[multiple.Colno-1], nil
		}
	case row != nil && len(row.Args) == int(multiple.Ncolumns):
		return assignedValue(a, s, row.Args[multiple.Colno-1])
	case link != nil:
		r, err := a.Subquery(s, link.Subselect)
		if err != nil {
			return nil, err
		}
		if len(r.Fields) == int(multiple.Ncolumns) && !plan.IsVolatile(r.Node) {
			return query.Closed(expr.ScalarSubquery, plan.Select(r.Node, r.Columns()[multiple.Colno-1:][:1])), nil
		} else if len(r.Fields) == int(multiple.Ncolumns) {
			return nil, pgerr.Unsupported("assigning several columns from a volatile subquery")
		}
	case row == nil:
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			"source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	return nil, syntax.Error("number of columns does not match number of values")
}

func isStarred(n *pg.Node) bool {
	return syntax.IsStar(n.GetColumnRef().GetFields()) || syntax.IsStar(n.GetAIndirection().GetIndirection())
}

// Rewrite plans the replacing of a table's rows with those of an input, which are checked as new ones are.
func (t *Target) Rewrite(input plan.Node, row []expr.Expr) (*command.Query, error) {
	c := adding(input, row)
	c.events = 0 // so that no trigger fires
	m, err := t.finish("SELECT", c, query.NewScope(nil), nil)
	if err != nil {
		return nil, err
	}
	m.target.Replace = true
	return writeQuery(t.Analyzer, m), nil
}

// ColumnNames returns those of the columns that have some IDs, in the table's order.
func ColumnNames(o *catalog.Object, ids []int) []string {
	list := make([]string, 0, len(ids))
	for _, c := range o.Columns() {
		if slices.Contains(ids, c.ID) {
			list = append(list, c.Name)
		}
	}
	return list
}
