package query

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Scope is the names that one part of a query can see.
type Scope struct {
	parent  *Scope
	level   *level
	Items   []*Item
	ctes    []*cte
	written map[string]expr.Expr // see firstLike
	aliases aliases
}

// level gathers what the clauses of one SELECT ask it to compute.
type level struct {
	clause     Clause
	aggregates []*aggregateCall
	groupings  []*groupingCall
	windows    []*windowCall
	// results are the columns that stand for all those, each with its kind of call.
	results    map[expr.ColumnID]callKind
	windowDefs []*pg.WindowDef
	// filter, while it is set, is added to that of each aggregate.
	filter expr.Expr
	// joined counts the items of FROM.
	joined    int
	lockables []lockable
}

// callKind is a set of the kinds of call that only some clauses allow.
type callKind uint8

const (
	aggregateKind callKind = 1 << iota
	windowKind
	setKind
)

// Clause is the part of a query that is being analyzed.
type Clause struct {
	Name   string
	allows callKind
}

// isKey reports that what stands in the clause may have to be found equal to a part of the select list.
func (c Clause) isKey() bool { return c.allows&(aggregateKind|setKind) != 0 }

// OneRowOfValues is that of an INSERT, which like a select list may call set-returning functions.
var OneRowOfValues = Clause{"VALUES", setKind}

var selectList = Clause{"the select list", aggregateKind | windowKind | setKind}

// NewScope starts that of a query, whose parent may be nil.
func NewScope(parent *Scope) *Scope {
	return &Scope{parent: parent, level: &level{results: map[expr.ColumnID]callKind{}}}
}

// Seeing returns s with other FROM items.
func (s *Scope) Seeing(items []*Item) *Scope {
	return &Scope{parent: s.parent, level: s.level, Items: items, ctes: s.ctes}
}

// firstLike returns the expression of the first syntax in s that was written like n. If that is n, it is value.
func (s *Scope) firstLike(n proto.Message, value expr.Expr) expr.Expr {
	key := string(n.ProtoReflect().Descriptor().Name()) + syntax.Key(n)
	if s.written == nil {
		s.written = map[string]expr.Expr{}
	}
	if s.written[key] == nil {
		s.written[key] = value
	}
	return s.written[key]
}

// In returns s, after noting the clause that comes next.
func (s *Scope) In(c Clause) *Scope {
	s.level.clause = c
	return s
}

// Item is something in FROM. A table inside a join is reached only by its name,
// and a join without an alias only by its columns.
type Item struct {
	Name, Schema string
	Fields       []Field
	onlyByName   bool
	// forbidden marks the left of a RIGHT or FULL join, as a lateral item sees it.
	forbidden bool
	Stored    *catalog.Object // if it is a table or a view
	// Own are a stored relation's fields as it has them now, whatever aliases or a stored text make of them.
	Own        []Field
	hasAliases bool
	// whole is the value of the name alone, if that is not a row of the fields.
	whole expr.Expr
	// present, if an outer join may pad the row, is NULL where it has.
	present *expr.Column
}

// Field is a named value: a column of an item, or of a query's result.
type Field struct {
	Name   string
	Value  expr.Expr
	hidden bool // from *
	// AnyCase is set if the name is a file's, and answers to lower case too.
	AnyCase bool
}

// Relation is an analyzed query. Its fields are the columns of its plan.
type Relation struct {
	Node   plan.Node
	Fields []Field
	// rows is set for a SELECT.
	rows rowSource
}

// Columns returns those that hold the fields.
func (r *Relation) Columns() []*expr.Column {
	columns := make([]*expr.Column, len(r.Fields))
	for i, f := range r.Fields {
		columns[i] = f.Value.(*expr.Column)
	}
	return columns
}

// Values returns those of the fields.
func Values(fields []Field) []expr.Expr {
	list := make([]expr.Expr, len(fields))
	for i, f := range fields {
		list[i] = f.Value
	}
	return list
}

// Visible returns the fields that * stands for.
func Visible(fields []Field) []Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return f.hidden })
}

// newColumn makes a column to hold e, and passes on what is known about e.
func (a *Analyzer) newColumn(name string, e expr.Expr) *expr.Column {
	c := expr.NewColumn(e.Type(), name)
	a.setSource(c, e)
	a.passDomain(c, e)
	setCollation(c, implicit(collationOf(e)))
	if from, ok := e.(*expr.Column); ok && a.spellings[from.ID] == name {
		a.spellings[c.ID] = name
	}
	if from, ok := e.(*expr.Column); ok && a.origins[from.ID].Table != 0 {
		a.origins[c.ID] = a.origins[from.ID]
	}
	if c.T == types.Unknown {
		a.literals[c.ID] = e
	}
	return c
}

// Project computes the fields as new columns.
func (a *Analyzer) Project(input plan.Node, fields []Field) *Relation {
	node := &plan.Project{Input: input, Exprs: Values(fields)}
	result := &Relation{Node: node, Fields: slices.Clone(fields)}
	for i, f := range fields {
		node.Out = append(node.Out, a.newColumn(f.Name, f.Value))
		result.Fields[i].Value = node.Out[i]
		result.Fields[i].AnyCase = a.IsAnyCase(f)
	}
	return result
}

// Describe returns the names and types of fields.
func Describe(fields []Field) []types.Field {
	described := make([]types.Field, len(fields))
	for i, f := range fields {
		described[i] = types.Field{Name: f.Name, Type: f.Value.Type(), Typmod: typmodOf(f.Value)}
		if described[i].Type.Modifier == nil { // a dialect may have one of its own
			described[i].Typmod = types.NoTypmod
		}
	}
	return described
}

// Matching returns the positions of the fields that answer to a name.
func (a *Analyzer) Matching(fields []Field, name string) []int {
	var exact, folded []int
	for i, f := range fields {
		if a.sameName(f.Name, name) {
			exact = append(exact, i)
		} else if len(f.Name) == len(name) && a.IsAnyCase(f) && strings.ToLower(f.Name) == name {
			folded = append(folded, i)
		}
	}
	if exact != nil {
		return exact
	}
	return folded
}

// IsAnyCase reports whether a field answers to its name in lower case too.
func (a *Analyzer) IsAnyCase(f Field) bool {
	c, isColumn := f.Value.(*expr.Column)
	return f.AnyCase || a.Dialect.IgnoresCase || isColumn && f.Name != "" && a.spellings[c.ID] == f.Name
}

func ambiguousColumn(name string) error {
	return pgerr.New(pgerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
}

func forbiddenItem(it *Item) error {
	return pgerr.New(pgerr.InvalidColumnReference, `invalid reference to FROM-clause entry for table "%s"`, it.Name).
		WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference.")
}

// own notes which SELECT the columns of e belong to, which decides where an aggregate of them is computed.
func (a *Analyzer) own(s *Scope, e expr.Expr) expr.Expr {
	expr.EachColumn(e, func(c *expr.Column) {
		a.owners[c.ID] = s.level
		a.use(c)
	})
	if a.watched != nil {
		expr.Any(e, func(part expr.Expr) bool {
			if onUse := a.watched[part]; onUse != nil {
				onUse()
			}
			return false
		})
	}
	return e
}

// findLocalColumn looks for an unqualified column in s alone. It returns nil if there is none.
func (a *Analyzer) findLocalColumn(s *Scope, name string) (found expr.Expr, err error) {
	for _, it := range s.Items {
		if it.onlyByName {
			continue
		}
		for _, i := range a.Matching(it.Fields, name) {
			switch {
			case found != nil:
				return nil, ambiguousColumn(name)
			case it.forbidden:
				return nil, forbiddenItem(it)
			}
			found = a.own(s, it.Fields[i].Value)
		}
	}
	return found, nil
}

// findItem looks for a FROM item by its name, innermost first. It returns nil if there is none.
func (a *Analyzer) findItem(s *Scope, qualified []string) (*Item, *Scope, error) {
	schema, name, err := a.SplitName(qualified)
	for ; s != nil && err == nil; s = s.parent {
		var found *Item
		for _, it := range s.Items {
			switch {
			case !a.sameName(it.Name, name) || schema != "" && !a.sameName(it.Schema, schema):
			case found != nil:
				return nil, nil, pgerr.New(pgerr.AmbiguousAlias, `table reference "%s" is ambiguous`, name)
			case it.forbidden:
				return nil, nil, forbiddenItem(it)
			default:
				found = it
			}
		}
		if found != nil {
			return found, s, nil
		}
	}
	return nil, nil, err
}

func (a *Analyzer) mustFindItem(s *Scope, qualified []string) (*Item, *Scope, error) {
	it, owner, err := a.findItem(s, qualified)
	if it == nil && err == nil {
		err = pgerr.New(pgerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, qualified[len(qualified)-1])
	}
	return it, owner, err
}

func (a *Analyzer) column(s *Scope, ref *pg.ColumnRef) (expr.Expr, error) {
	parts := syntax.Names(ref.Fields)
	qualifier, name := parts[:len(parts)-1], parts[len(parts)-1]
	if len(qualifier) == 0 {
		return a.bareName(s, name)
	}
	it, owner, err := a.mustFindItem(s, qualifier)
	if err != nil { // it may be a field of a column, as in s.field or t.s.field
		row, rowErr := a.columnRef(s, &pg.ColumnRef{Fields: ref.Fields[:len(qualifier)]})
		if rowErr == nil && (HasFields(row.Type()) || !a.isPostgres()) {
			return a.selectField(s, row, ref.Fields[len(qualifier)], ref.Location)
		}
		return nil, err
	}
	switch found := a.Matching(it.Fields, name); {
	case syntax.IsStar(ref.Fields):
		return a.own(owner, a.wholeRow(it)), nil
	case len(found) == 1:
		return a.own(owner, it.Fields[found[0]].Value), nil
	case len(found) > 1:
		return nil, ambiguousColumn(name)
	}
	if !a.isPostgres() {
		return a.fieldOfNamesake(s, ref)
	}
	function := &pg.FuncCall{Funcname: ref.Fields[len(qualifier):], Location: ref.Location}
	if call, err := a.call(s, function, []expr.Expr{a.own(owner, a.wholeRow(it))}); err == nil {
		return call, nil // t.f means f(t)
	}
	return nil, pgerr.New(pgerr.UndefinedColumn, "column %s.%s does not exist", it.Name, name)
}

// fieldOfNamesake reads t.x where the item t has no such column, but a column is named t too.
func (a *Analyzer) fieldOfNamesake(s *Scope, ref *pg.ColumnRef) (expr.Expr, error) {
	last := len(ref.Fields) - 1
	row, err := a.columnRef(s, &pg.ColumnRef{Fields: ref.Fields[:last]})
	if err != nil {
		name := strings.Join(syntax.Names(ref.Fields), ".")
		return nil, pgerr.New(pgerr.UndefinedColumn, "column %s does not exist", name)
	}
	return a.selectField(s, row, ref.Fields[last], ref.Location)
}

func (a *Analyzer) bareName(s *Scope, name string) (expr.Expr, error) {
	for outer := s; outer != nil; outer = outer.parent {
		if found, err := a.findName(outer, name); found != nil || err != nil {
			return found, err
		}
	}
	it, owner, err := a.findItem(s, []string{name})
	switch {
	case err != nil:
		return nil, err
	case it == nil || name == "" || !a.isPostgres():
		return nil, pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, name)
	}
	return a.own(owner, a.wholeRow(it)), nil
}

// wholeRow returns the value of an item's name. A row of a table has the table's type, and so not the item's aliases.
func (a *Analyzer) wholeRow(it *Item) expr.Expr {
	if it.whole != nil {
		return it.whole
	}
	a.UsesEveryColumn = true
	fields := Visible(it.Fields)
	if it.Stored != nil {
		fields = Visible(it.Own)
	}
	fields = a.fieldsAsJSONB(fields)
	t := types.RecordOf(Describe(fields)...)
	if it.Stored != nil {
		t = it.Stored.RowType(a.DescribeWithDomains(fields))
	}
	row := kernel.MakeRecord(t, Values(fields))
	if it.present == nil {
		return row
	}
	return &expr.Case{Args: []expr.Expr{it.present, row, expr.Null(row.Type())}}
}

// withAliases gives the fields of a row the aliases of the item that it is the whole of, as (t).x and (t).* see them.
func (a *Analyzer) withAliases(s *Scope, n *pg.Node, row expr.Expr) expr.Expr {
	path := n.GetColumnRef().GetFields()
	if syntax.IsStar(path) {
		path = path[:len(path)-1]
	}
	if len(path) == 0 || expr.Is[*expr.Column](row) {
		return row
	}
	it, _, _ := a.findItem(s, syntax.Names(path))
	if it == nil || !it.hasAliases || row.Type().OID != it.Stored.TypeOID() {
		return row
	}
	aliased := *it
	aliased.Stored = nil
	return a.wholeRow(&aliased)
}

// expandStar returns the fields that *, t.* or (row).* stand for, and nil for any other node.
func (a *Analyzer) expandStar(s *Scope, n *pg.Node) (fields []Field, err error) {
	add := func(owner *Scope, it *Item) {
		a.UsesEveryColumn = true
		for _, f := range Visible(it.Fields) {
			fields = append(fields, Field{Name: f.Name, Value: a.own(owner, f.Value), AnyCase: f.AnyCase})
		}
	}
	if row, err := a.starredVariable(s, n.GetColumnRef()); row != nil || err != nil {
		return row, err
	}
	switch ref, path := n.GetColumnRef().GetFields(), n.GetAIndirection().GetIndirection(); {
	case syntax.IsStar(ref) && len(ref) == 1:
		if len(s.Items) == 0 && a.isPostgres() {
			return nil, syntax.Error("SELECT * with no tables specified is not valid")
		}
		for _, it := range s.Items {
			if !it.onlyByName {
				add(s, it)
			}
		}
	case syntax.IsStar(ref):
		it, owner, err := a.mustFindItem(s, syntax.Names(ref[:len(ref)-1]))
		if err != nil && !a.isPostgres() { // the fields of a column
			column := pg.MakeColumnRefNode(ref[:len(ref)-1], syntax.LocationOf(n))
			fields := &pg.A_Indirection{Arg: column, Indirection: ref[len(ref)-1:]}
			return a.expandStar(s, &pg.Node{Node: &pg.Node_AIndirection{AIndirection: fields}})
		}
		if err != nil {
			return nil, err
		}
		add(owner, it)
	case syntax.IsStar(path):
		row, err := a.indirection(s, &pg.A_Indirection{Arg: n.GetAIndirection().Arg, Indirection: path[:len(path)-1]})
		if err != nil {
			return nil, err
		}
		if !HasFields(row.Type()) {
			return nil, pgerr.New(pgerr.WrongObjectType, "type %s is not composite", row.Type())
		}
		fields = a.allFields(row.Type(), syntax.LocationOf(n), a.FieldsOf(row))
	default:
		return nil, nil
	}
	return append([]Field{}, fields...), nil
}

// FieldsOf returns those of a row, a struct or a document.
func (a *Analyzer) FieldsOf(row expr.Expr) []Field {
	row = asNested(row)
	if row.Type().Shape != nil {
		return membersOf(row)
	}
	fields := make([]Field, len(row.Type().Fields))
	parts, built := kernel.AsRecord(row)
	for i, f := range row.Type().Fields {
		fields[i].Name, fields[i].AnyCase = f.Name, isNested(row.Type())
		if built {
			fields[i].Value = parts[i]
		} else {
			fields[i].Value = a.fieldOf(row, i)
		}
	}
	return fields
}

// HiddenField returns one that only its name selects.
func HiddenField(name string, value expr.Expr) Field {
	return Field{Name: name, Value: value, hidden: true}
}
