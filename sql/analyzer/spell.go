package analyzer

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/parser"
)

// speller writes a stored text with the names that its objects have now, for a session with a search path.
type speller struct {
	catalog *catalog.Catalog
	text    *catalog.Text
	table   *catalog.Object
	path    []string
}

// statement returns the tree of a text that was parsed once already.
func (s speller) statement() *pg.Node {
	statements, _ := parser.Parse(s.text.SQL)
	return append(statements, parser.Statement{})[0].Node
}

func (s speller) bound(parts []string, classes ...catalog.Class) (*catalog.Object, catalog.Use) {
	for _, use := range s.text.Uses {
		if slices.Contains(classes, use.Class) && use.Name == strings.Join(parts, ".") {
			return s.catalog.Object(use.OID), use
		}
	}
	return nil, catalog.Use{}
}

func (s speller) name(o *catalog.Object) []string {
	if found := s.catalog.Find(o.Kind.Class(), o.Name, s.path...); found != nil && found.Schema == o.Schema {
		return []string{o.Name}
	}
	return []string{o.Schema, o.Name}
}

func (s speller) rename(name *[]*pg.Node, classes ...catalog.Class) {
	if o, _ := s.bound(names(*name), classes...); o != nil {
		*name = stringNodes(s.name(o))
	}
}

// respell changes a tree in place.
func (s speller) respell(root *pg.Node) *pg.Node {
	var edits []func()
	hasStar, withNames := false, map[string]bool{}
	anyNode(root.ProtoReflect(), func(node any) bool {
		switch n := node.(type) {
		case *pg.ColumnRef:
			hasStar = hasStar || isStar(n.Fields)
			s.column(n)
		case *pg.CommonTableExpr:
			withNames[n.Ctename] = true
		case *pg.FuncCall:
			s.rename(&n.Funcname, catalog.Routines)
			s.sequenceArgument(n)
		case *pg.TypeName:
			s.rename(&n.Names, catalog.Types, catalog.Relations)
		case *pg.Node:
			if table := n.GetRangeVar(); table != nil {
				edits = append(edits, func() {
					if table.Schemaname != "" || !withNames[table.Relname] {
						s.relation(n, hasStar)
					}
				})
			}
		}
		return false
	})
	for _, edit := range edits {
		edit()
	}
	return root
}

// sequenceArgument follows the name in nextval('name') and its like.
func (s speller) sequenceArgument(call *pg.FuncCall) {
	if call.Args == nil || !slices.Contains([]string{"nextval", "currval", "setval"}, names(call.Funcname)[len(call.Funcname)-1]) {
		return
	}
	literal := cmp.Or(call.Args[0].GetTypeCast().GetArg(), call.Args[0])
	parts, _ := parser.SplitName(literal.GetAConst().GetSval().GetSval())
	if o, _ := s.bound(parts, catalog.Relations); o != nil {
		quoted, _ := each(s.name(o), func(part string) (string, error) { return text.QuoteIdent(part), nil })
		cast := &pg.TypeCast{Arg: pg.MakeAConstStrNode(strings.Join(quoted, "."), -1), TypeName: &pg.TypeName{Names: stringNodes([]string{"regclass"}), Typemod: -1}}
		call.Args[0] = &pg.Node{Node: &pg.Node_TypeCast{TypeCast: cast}}
	}
}

// ownColumn returns the column of the text's own table that had a name.
func (s speller) ownColumn(name string) (c catalog.Column) {
	for _, use := range s.text.Uses {
		if i := slices.IndexFunc(use.Columns, func(c catalog.UsedColumn) bool { return c.Name == name }); use.Class == ownColumns && i >= 0 && s.table != nil {
			return s.table.Columns[s.table.ColumnWith(use.Columns[i].ID)]
		}
	}
	return c
}

func (s speller) column(ref *pg.ColumnRef) {
	if c := s.ownColumn(names(ref.Fields)[len(ref.Fields)-1]); c.ID != 0 {
		ref.Fields = stringNodes([]string{c.Name})
	} else if len(ref.Fields) > 2 { // its relation may get an alias, which has no schema
		if o, _ := s.bound(names(ref.Fields[:len(ref.Fields)-1]), catalog.Relations); o != nil {
			ref.Fields = ref.Fields[len(ref.Fields)-2:]
		}
	}
}

func selectOf(targets []*pg.Node, from ...*pg.Node) *pg.Node {
	query := &pg.SelectStmt{TargetList: targets, FromClause: from, Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT}
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}
}

// relation gives a FROM item its name of now. If its columns have changed, a subquery gives the text those that it knew.
func (s speller) relation(n *pg.Node, hasStar bool) {
	table := n.GetRangeVar()
	o, use := s.bound(nameParts(table), catalog.Relations)
	if o == nil {
		return
	}
	alias, name := cmp.Or(table.Alias, &pg.Alias{Aliasname: table.Relname}), append([]string{""}, s.name(o)...)
	if table.Relname != o.Name {
		table.Alias = alias
	}
	table.Catalogname, table.Schemaname, table.Relname = "", name[len(name)-2], o.Name
	changed, targets := hasStar && len(use.Columns) > 0 && len(use.Columns) < len(o.Columns), []*pg.Node(nil)
	for _, c := range use.Columns {
		if i := o.ColumnWith(c.ID); i >= 0 {
			changed = changed || o.Columns[i].Name != c.Name
			targets = append(targets, pg.MakeResTargetNodeWithNameAndVal(c.Name, pg.MakeColumnRefNode(stringNodes([]string{o.Columns[i].Name}), -1), -1))
		}
	}
	if changed {
		table.Alias = nil
		n.Node = &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{Subquery: selectOf(targets, &pg.Node{Node: n.Node}), Alias: alias}}
	}
}

func deparse(statement *pg.Node) string {
	sql, _ := pg.Deparse(&pg.ParseResult{Stmts: []*pg.RawStmt{{Stmt: statement}}})
	return sql
}

func (s speller) expression(n *pg.Node) string {
	return strings.TrimPrefix(deparse(selectOf([]*pg.Node{pg.MakeResTargetNodeWithVal(s.respell(n), 0)})), "SELECT ")
}

// SpellExpression returns a stored expression over a table, which may be nil. Compound means that an operator is outermost.
func SpellExpression(c *catalog.Catalog, stored *catalog.Text, table *catalog.Object, path []string) (sql string, compound bool) {
	n, err := parseExpr(stored)
	if err != nil {
		return stored.SQL, false
	}
	sql = speller{c, stored, table, path}.expression(n)
	if n.GetSqlvalueFunction() != nil {
		sql = strings.ToUpper(sql)
	}
	return sql, n.GetAExpr() != nil || n.GetBoolExpr() != nil || n.GetNullTest() != nil
}

// SpellView returns the query of a view, or of a materialized one.
func SpellView(ctx Context, view *catalog.Object, path []string) string {
	s := speller{ctx.Catalog, view.Text, nil, path}
	n := s.statement()
	query := cmp.Or(n.GetViewStmt().GetQuery(), n.GetCreateTableAsStmt().GetQuery())
	a := newAnalyzer(ctx, parser.Statement{}).under(view.Text)
	a.unchecked, a.viewOwner = true, view.OwnedBy()
	r, err := a.subquery(nil, query)
	if s.respell(query); err == nil && !slices.EqualFunc(r.fields, view.Columns, func(f field, c catalog.Column) bool { return f.name == c.Name }) {
		alias := &pg.Alias{Aliasname: view.Name}
		for _, c := range view.Columns {
			alias.Colnames = append(alias.Colnames, pg.MakeStrNode(c.Name))
		}
		star := pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, -1), -1)
		query = selectOf([]*pg.Node{star}, &pg.Node{Node: &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{Subquery: query, Alias: alias}}})
	}
	return deparse(query)
}

// SpellBody returns a function's RETURN or BEGIN ATOMIC.
func SpellBody(c *catalog.Catalog, function *catalog.Object, path []string) string {
	s := speller{c, function.Text, nil, path}
	body := s.statement().GetCreateFunctionStmt().GetSqlBody()
	if value := body.GetReturnStmt().GetReturnval(); value != nil {
		return "RETURN " + s.expression(value)
	}
	var sql strings.Builder
	for _, list := range body.GetList().GetItems() {
		for _, statement := range list.GetList().GetItems() {
			if value := statement.GetReturnStmt().GetReturnval(); value != nil {
				sql.WriteString(" RETURN " + s.expression(value) + ";\n")
			} else {
				sql.WriteString(" " + deparse(s.respell(statement)) + ";\n")
			}
		}
	}
	return "BEGIN ATOMIC\n" + sql.String() + "END"
}

// IndexShape is what an index is on. The elements after the first Keys are those of INCLUDE.
type IndexShape struct {
	Method    string
	Elements  []IndexElement
	Keys      int
	Predicate string
}

// IndexElement is a column, by its ID, or else an expression.
type IndexElement struct {
	Column                 int
	SQL                    string
	Descending, NullsFirst bool
}

// ShapeOfKey returns the shape of a constraint's index.
func ShapeOfKey(table *catalog.Object, key catalog.Constraint) IndexShape {
	shape := IndexShape{Method: "btree", Keys: len(key.Columns)}
	for _, id := range key.Columns {
		shape.Elements = append(shape.Elements, IndexElement{Column: id, SQL: text.QuoteIdent(table.Columns[table.ColumnWith(id)].Name)})
	}
	return shape
}

// ShapeOfIndex returns the shape of what CREATE INDEX made.
func ShapeOfIndex(c *catalog.Catalog, index *catalog.Object, path []string) IndexShape {
	s := speller{c, index.Text, c.Object(index.Owner), path}
	n := s.statement().GetIndexStmt()
	shape := IndexShape{Method: n.GetAccessMethod(), Keys: len(n.GetIndexParams())}
	for _, node := range slices.Concat(n.GetIndexParams(), n.GetIndexIncludingParams()) {
		elem := node.GetIndexElem()
		column, descending := s.ownColumn(elem.Name), elem.Ordering == pg.SortByDir_SORTBY_DESC
		e := IndexElement{column.ID, text.QuoteIdent(column.Name), descending,
			elem.NullsOrdering == pg.SortByNulls_SORTBY_NULLS_FIRST || descending && elem.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_LAST}
		if elem.Expr != nil {
			if e.SQL = s.expression(elem.Expr); elem.Expr.GetFuncCall() == nil {
				e.SQL = "(" + e.SQL + ")"
			}
		}
		shape.Elements = append(shape.Elements, e)
	}
	if n.GetWhereClause() != nil {
		shape.Predicate = s.expression(n.WhereClause)
	}
	return shape
}
