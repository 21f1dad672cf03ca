// Package stored works on the SQL that the catalog keeps, other than to run it: it shows a text as it must be written
// today, and brings one up to date after an upgrade or the change of a column's type.
//
// This package is not API: it may change in any release.
package stored

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Deparser writes stored texts for one session: with the names that objects have now, and literals in its styles.
type Deparser struct {
	catalog.Resolver
	// Path is the search path.
	Path []string
	// Settings may be nil, to leave literals as they were written.
	Settings *types.Settings
	// Parenthesizes puts each operation within an expression in parentheses, as PostgreSQL mostly does.
	Parenthesizes bool
}

// deparser is a [Deparser] at work on one text, which may be over the columns of a table.
type deparser struct {
	Deparser
	text  *catalog.Text
	table *catalog.Object
}

// statement returns the tree of a text that was parsed once already.
func (s deparser) statement() *pg.Node {
	statements, _ := query.ParseStored(s.Registry, s.text)
	return append(statements, parser.Statement{})[0].Node
}

func (s deparser) bound(parts []string, classes ...catalog.Class) (*catalog.Object, catalog.Use) {
	for _, use := range s.text.Uses {
		if slices.Contains(classes, use.Class) && use.Name == strings.Join(parts, ".") {
			return s.Catalog.Object(use.OID), use
		}
	}
	return nil, catalog.Use{}
}

// Name returns an object's, after its schema if the search path would not find it.
func (d Deparser) Name(o *catalog.Object) []string {
	if found := d.Catalog.Find(o.Kind.Class(), o.Name, d.Path...); found != nil && found.Schema == o.Schema {
		return []string{o.Name}
	}
	return []string{o.Schema, o.Name}
}

func (d Deparser) quotedName(o *catalog.Object) string {
	quoted, _ := lists.Map(d.Name(o), func(part string) (string, error) { return text.QuoteIdent(part), nil })
	return strings.Join(quoted, ".")
}

func (s deparser) rename(name *[]*pg.Node, classes ...catalog.Class) {
	if o, _ := s.bound(syntax.Names(*name), classes...); o != nil {
		*name = syntax.StringNodes(s.Name(o))
	} else {
		s.renameMember(name)
	}
}

// Expression returns a stored expression over a table, which may be nil. Compound means that an operator is outermost.
func (d Deparser) Expression(stored *catalog.Text, table *catalog.Object) (sql string, compound bool) {
	n, err := query.ParseExpr(stored)
	if err != nil {
		return stored.SQL, false
	}
	sql = deparser{d, stored, table}.expression(n)
	if n.GetSqlvalueFunction() != nil {
		sql = strings.ToUpper(sql)
	}
	return sql, isOperation(n)
}

// View returns the query of a view, or of a materialized one.
func (d Deparser) View(ctx command.Context, view *catalog.Object) string {
	s := deparser{d, view.Text(), nil}
	if s.text.Dialect != "" {
		return s.inDialect(view)
	}
	n := s.statement()
	tree := cmp.Or(n.GetViewStmt().GetQuery(), n.GetCreateTableAsStmt().GetQuery())
	a := query.New(ctx, parser.Statement{})
	a = a.Under(view.Text(), a.Privileges.InView(view).WithoutRunning())
	r, err := a.Subquery(nil, tree)
	if s.update(tree); err == nil &&
		!slices.EqualFunc(r.Fields, view.Columns(), func(f query.Field, c catalog.Column) bool { return f.Name == c.Name }) {
		alias := &pg.Alias{Aliasname: view.Name}
		for _, c := range view.Columns() {
			alias.Colnames = append(alias.Colnames, pg.MakeStrNode(c.Name))
		}
		star := pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, -1), -1)
		tree = syntax.SelectOf([]*pg.Node{star},
			&pg.Node{Node: &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{Subquery: tree, Alias: alias}}})
	}
	return syntax.Deparse(tree)
}

// inDialect returns the query of a view as it was written, within a call that PostgreSQL's dialect can read.
func (s deparser) inDialect(view *catalog.Object) string {
	names := make([]string, len(view.Columns()))
	for i, c := range view.Columns() {
		names[i] = `"` + strings.ReplaceAll(c.Name, `"`, `""`) + `"`
	}
	return fmt.Sprintf("SELECT * FROM pgspark.%s(%s, %s) AS q(%s)", query.DialectFunction,
		text.QuoteLiteral(s.text.Dialect), text.QuoteLiteral(parser.AfterAs(s.text.SQL)), strings.Join(names, ", "))
}

// Body returns a function's RETURN or BEGIN ATOMIC.
func (d Deparser) Body(function *catalog.Object) string {
	s := deparser{d, function.Text(), nil}
	if s.text.Dialect != "" { // which PostgreSQL's parser must not take for its own
		return "IN DIALECT " + s.text.Dialect + " " + text.QuoteLiteral(s.text.SQL)
	}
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
				sql.WriteString(" " + syntax.Deparse(s.update(statement)) + ";\n")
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
	// Clauses has its COLLATE and its operator class, if they were written, each after a space.
	Clauses string
}

// ShapeOfKey returns the shape of a constraint's index.
func ShapeOfKey(table *catalog.Object, key catalog.Constraint) IndexShape {
	shape := IndexShape{Method: "btree", Keys: len(key.Columns)}
	for _, id := range slices.Concat(key.Columns, key.Included) {
		shape.Elements = append(shape.Elements, IndexElement{Column: id, SQL: text.QuoteIdent(table.Column(id).Name)})
	}
	return shape
}

// Index returns the shape of what CREATE INDEX made.
func (d Deparser) Index(index *catalog.Object) IndexShape {
	s := deparser{d, index.Text(), d.Catalog.Object(index.Owner)}
	n := s.statement().GetIndexStmt()
	shape := IndexShape{Method: n.GetAccessMethod(), Keys: len(n.GetIndexParams())}
	for _, node := range slices.Concat(n.GetIndexParams(), n.GetIndexIncludingParams()) {
		elem := node.GetIndexElem()
		column, descending := s.ownColumn(elem.Name), elem.Ordering == pg.SortByDir_SORTBY_DESC
		e := IndexElement{column.ID, text.QuoteIdent(column.Name), descending,
			elem.NullsOrdering == pg.SortByNulls_SORTBY_NULLS_FIRST ||
				descending && elem.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_LAST,
			s.elementClauses(elem, n.AccessMethod)}
		if elem.Expr != nil {
			if e.SQL = s.expression(elem.Expr); s.Parenthesizes && isOperation(elem.Expr) {
				e.SQL = "(" + e.SQL + ")"
			}
			if elem.Expr.GetFuncCall() == nil {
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

func (s deparser) elementClauses(elem *pg.IndexElem, method string) (sql string) {
	if collation := syntax.Names(elem.Collation); len(collation) > 0 {
		sql = " COLLATE " + text.QuoteIdent(collation[len(collation)-1])
		if o, _ := s.bound(collation, catalog.CollationKind.Class()); o != nil {
			sql = " COLLATE " + s.quotedName(o)
		}
	}
	class := syntax.Names(elem.Opclass)
	if len(class) == 0 || methods.IsDefaultClass(method, class[len(class)-1]) && elem.Opclassopts == nil {
		return sql
	}
	class = s.memberName(s.text.FromPacks[strings.Join(class, ".")], class[len(class)-1])
	for i, part := range class {
		class[i] = text.QuoteIdent(part)
	}
	sql += " " + strings.Join(class, ".")
	options, _ := lists.Map(elem.Opclassopts, func(n *pg.Node) (string, error) {
		return n.GetDefElem().Defname + "=" + text.QuoteLiteral(methods.ParameterValue(n.GetDefElem())), nil
	})
	if len(options) > 0 {
		sql += " (" + strings.Join(options, ", ") + ")"
	}
	return sql
}

// KeyPart returns a part of a table's partition key, as PARTITION BY takes it.
func (d Deparser) KeyPart(part catalog.KeyPart, table *catalog.Object) string {
	n, err := query.ParseExpr(part.Text)
	if err != nil {
		return part.Text.SQL
	}
	sql := deparser{d, part.Text, table}.expression(n)
	switch {
	case n.GetAExpr() != nil:
		sql = "((" + sql + "))"
	case part.Column == 0 && n.GetFuncCall() == nil:
		sql = "(" + sql + ")"
	}
	if class := d.Catalog.HashClass(part); class != nil {
		sql += " " + d.quotedName(class)
	}
	return sql
}

// StatisticsShape is what CREATE STATISTICS is on: columns by their IDs, in order, and expressions.
type StatisticsShape struct {
	Columns     []int
	Expressions []string
	// Kinds are those that were listed.
	Kinds []string
}

// Statistics returns the shape of what CREATE STATISTICS made.
func (d Deparser) Statistics(o *catalog.Object) StatisticsShape {
	s := deparser{d, o.Text(), d.Catalog.Object(o.Statistics().Table())}
	n := s.statement().GetCreateStatsStmt()
	shape := StatisticsShape{Kinds: syntax.Names(n.GetStatTypes())}
	for _, node := range n.GetExprs() {
		elem := node.GetStatsElem()
		name := cmp.Or(elem.Name, strings.Join(syntax.Names(elem.Expr.GetColumnRef().GetFields()), "."))
		switch column := s.ownColumn(name); {
		case column.ID != 0:
			shape.Columns = append(shape.Columns, column.ID)
		case elem.Expr.GetFuncCall() != nil:
			shape.Expressions = append(shape.Expressions, s.expression(elem.Expr))
		default:
			shape.Expressions = append(shape.Expressions, "("+s.expression(elem.Expr)+")")
		}
	}
	slices.Sort(shape.Columns)
	return shape
}
