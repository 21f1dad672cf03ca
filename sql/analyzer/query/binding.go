package query

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/acl"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Recording gathers what the names in a text mean, so that the text can be stored.
type Recording struct {
	// lastChosen is the overload that a name has last been found to mean.
	lastChosen *expr.Function
	Text       *catalog.Text
	// start is the location at which the text begins.
	start int32
	reads []columnsRead
	// ownRow has the values of the columns of a policy's table.
	ownRow []expr.Expr
	// written has the values of the columns of the tables that the text changes.
	written map[expr.Expr]writtenColumn
	// isExpression is false for a query, whose tables may be files that change their types.
	isExpression bool
	// Live has the types of the literals that asked for the time, such as 'now', by location.
	Live map[int32]*types.Type
	// TypesLiterals means that every literal is to keep its type, and not just some their values.
	TypesLiterals bool
}

// revision is a recording that adds to a text which is stored already.
type revision struct {
	of *catalog.Text
	*Recording
}

// Revise puts a copy of a stored text in notes. Whatever this analysis learns of that text is added to the copy.
func (a *Analyzer) Revise(stored *catalog.Text, notes *Recording) {
	notes.Text = new(*stored)
	notes.Text.Uses, notes.Text.Literals = slices.Clone(stored.Uses), slices.Clone(stored.Literals)
	a.revising = revision{stored, notes}
}

// notes returns where the literals, fields and keys of the text that is being analyzed are kept, or nil.
func (a *Analyzer) notes() *Recording {
	if a.bound != nil && a.revising.of == a.bound {
		return a.revising.Recording
	}
	return a.Recording
}

// useOf returns the position of a use, which it adds if need be.
func (r *Recording) useOf(class catalog.Class, name string, o *catalog.Object) int {
	isIt := func(u catalog.Use) bool { return u.Class == class && u.Name == name && u.OID == o.OID }
	i := slices.IndexFunc(r.Text.Uses, isIt)
	if i < 0 {
		i = len(r.Text.Uses)
		r.Text.Uses = append(r.Text.Uses, catalog.Use{Class: class, Name: name, OID: o.OID})
	}
	return i
}

// columnsRead is the columns of one reading of a relation. Those that end up being used are recorded.
type columnsRead struct {
	use    int
	fields []Field
	stored *catalog.Object
}

// RecordStatement analyzes a part of the present statement, whose whole text is to be stored.
func (a *Analyzer) RecordStatement(analyze func(*Analyzer) error) (*catalog.Text, error) {
	return a.Record(a.Statement.Text, func(inner *Analyzer) error {
		inner.Recording.start = a.Statement.Start
		return analyze(inner)
	})
}

// Record analyzes a text that is to be stored. The locations in the tree that is analyzed must count from its start.
func (a *Analyzer) Record(sql string, analyze func(*Analyzer) error) (*catalog.Text, error) {
	r := &Recording{Text: &catalog.Text{SQL: sql, Dialect: a.Dialect.Name, Packs: a.Packs, Bound: true}}
	ctx := a.Context
	ctx.Params = nil
	inner := a.nest(ctx, a.Privileges.WithoutRunning(), sourceText{Statement: a.Statement, Recording: r})
	if err := analyze(inner); err != nil {
		return nil, err
	}
	for _, read := range r.reads {
		a.recordColumns(r.Text, read)
	}
	return r.Text, nil
}

func (a *Analyzer) recordColumns(text *catalog.Text, read columnsRead) {
	use, sql := &text.Uses[read.use], strings.ToLower(text.SQL)
	for i, f := range read.fields {
		used := catalog.UsedColumn{Name: f.Name}
		if !read.stored.IsExternal() {
			if i == len(read.stored.Columns()) { // ctid, which no change of the table takes away
				break
			}
			used.ID = read.stored.Columns()[i].ID
		}
		switch {
		case slices.Contains(use.Columns, used):
		case a.owners[f.Value.(*expr.Column).ID] != nil:
			use.Columns = append(use.Columns, used)
		case use.Class == catalog.Relations && strings.Contains(sql, strings.ToLower(f.Name)):
			use.Namesakes = append(use.Namesakes, f.Name)
		}
	}
	place := func(c catalog.UsedColumn) int {
		return slices.IndexFunc(read.fields, func(f Field) bool { return f.Name == c.Name })
	}
	slices.SortStableFunc(use.Columns, func(x, y catalog.UsedColumn) int { return place(x) - place(y) })
}

// note records that a name means an object, and, for a relation, the columns that it offers.
func (a *Analyzer) note(class catalog.Class, name []string, o *catalog.Object, fields []Field) {
	if r := a.Recording; r != nil {
		r.reads = append(r.reads, columnsRead{r.useOf(class, strings.Join(name, "."), o), fields, o})
	}
}

// noteCall records where a function made with SQL is called, if o is one.
func (a *Analyzer) noteCall(name []string, o *catalog.Object, location int32) {
	if r := a.notes(); r != nil && o != nil {
		use := &r.Text.Uses[r.useOf(catalog.Routines, strings.Join(name, "."), o)]
		use.Calls = append(slices.Clip(use.Calls), location-r.start)
	}
}

// Under returns the analyzer for a stored text, whose names and packs are those of when it was stored.
// With nil, names are looked up afresh.
func (a *Analyzer) Under(text *catalog.Text, privileges acl.Checker) *Analyzer {
	ctx := a.Context
	ctx.Params = nil
	if text != nil {
		ctx.Packs = text.Packs
	} else if !a.isPostgres() {
		ctx.Packs = a.sessionPacks
	}
	return a.nest(ctx, privileges, sourceText{bound: text})
}

// LookUp returns the objects that a name may mean: those that it was bound to, or those on the search path.
func (a *Analyzer) LookUp(class catalog.Class, parts []string) (found []*catalog.Object, err error) {
	if a.bound != nil {
		for _, use := range a.boundUses(class, parts) {
			if o := a.Catalog.Object(use.OID); o != nil {
				found = append(found, o)
			}
		}
		return found, nil
	}
	schema, name, err := a.SplitName(parts)
	schemas := []string{schema}
	if schema == "" {
		schemas = a.SearchPath
		if class == catalog.Relations || class == catalog.Types || !a.isPostgres() {
			schemas = append([]string{a.TempSchema}, schemas...)
		}
	} else if err := a.Privileges.NeedSchema(schema, catalog.Usage); err != nil {
		return nil, err
	}
	found = a.Catalog.Overloads(class, name, schemas...)
	if found == nil && class == catalog.Relations && a.Dialect.IgnoresCase {
		found = a.inAnyCase(name, schemas)
	}
	return found, err
}

func (a *Analyzer) boundUses(class catalog.Class, parts []string) []catalog.Use {
	name := strings.Join(parts, ".")
	isOther := func(u catalog.Use) bool { return u.Class != class || u.Name != name }
	return slices.DeleteFunc(slices.Clone(a.bound.Uses), isOther)
}

// asBound gives a stored text the columns that it uses, under the names that they had.
func asBound(stored *catalog.Object, fields []Field, use catalog.Use) ([]Field, error) {
	if stored.Kind == catalog.Sequence { // its columns never change
		return fields, nil
	}
	bound, err := lists.Map(use.Columns, func(c catalog.UsedColumn) (Field, error) {
		i := stored.ColumnWith(c.ID)
		if stored.IsExternal() {
			i = slices.IndexFunc(fields, func(f Field) bool { return f.Name == c.Name })
		}
		if i < 0 {
			return Field{}, pgerr.New(pgerr.UndefinedColumn,
				`the column "%s" is needed, which the files of table "%s" no longer have`, c.Name, stored.Name)
		}
		return Field{Name: c.Name, Value: fields[i].Value, hidden: fields[i].hidden, AnyCase: fields[i].AnyCase}, nil
	})
	if stored.HoldsRows() && !stored.IsExternal() {
		bound = append(bound, fields[len(stored.Columns()):]...)
	}
	return bound, err
}

// RecordExpr analyzes an expression that is to be stored: first as it was written, where errors
// can point at it, and then as it will be read back.
func (a *Analyzer) RecordExpr(n *pg.Node, analyze func(*Analyzer, *pg.Node) error) (*catalog.Text, error) {
	sql := syntax.DeparseExpr(n)
	text, err := a.Record(sql, func(a *Analyzer) error { return analyze(a, n) })
	if err != nil {
		return nil, err
	}
	again, err := ParseExpr(text)
	if err != nil || syntax.Key(n) != syntax.Key(again) {
		return nil, pgerr.Unsupported("storing an expression that is written in this way")
	}
	return a.Record(sql, func(a *Analyzer) error { return analyze(a, again) })
}

// ParseExpr returns the tree of a stored expression.
func ParseExpr(text *catalog.Text) (*pg.Node, error) {
	statements, err := parser.Parse(syntax.ExpressionPrefix + text.SQL)
	if err != nil || text.SQL == "" {
		return nil, syntax.Error("a stored expression cannot be read: %s", text.SQL)
	}
	return statements[0].Node.GetSelectStmt().TargetList[0].GetResTarget().Val, nil
}

// OverColumns analyzes an expression that has no query around it, and may hold
// none. If table is set, it may use the table's columns, which have these values.
func (a *Analyzer) OverColumns(n *pg.Node, construct string, table *catalog.Object, row []expr.Expr) (expr.Expr, error) {
	s := NewScope(nil)
	if table != nil {
		it := &Item{Name: table.Name}
		for i, c := range table.Columns() {
			it.Fields = append(it.Fields, Field{Name: c.Name, Value: AsColumn(c, row[i]), AnyCase: c.AnyCase})
		}
		a.note(catalog.OwnColumns, []string{table.Name}, table, it.Fields)
		for i := 0; a.bound != nil && i < len(a.bound.Uses); i++ {
			if use := a.bound.Uses[i]; use.Class == catalog.OwnColumns {
				it.Name = use.Name
				it.Fields, _ = asBound(table, it.Fields, use)
			}
		}
		s.Items = []*Item{it}
	}
	written := len(a.subqueryNames)
	if a.Recording != nil {
		a.Recording.isExpression = true
	}
	e, err := a.Expr(s.In(Clause{Name: construct}), n)
	if err == nil && len(a.subqueryNames) > written {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "cannot use subquery in %s", construct)
	}
	return e, err
}

// StoredExpr analyzes an expression of the catalog.
func (a *Analyzer) StoredExpr(text *catalog.Text, table *catalog.Object, row []expr.Expr) (expr.Expr, error) {
	n, err := ParseExpr(text)
	if err != nil {
		return nil, err
	}
	inner := a.Under(text, a.Privileges).WithoutGuard()
	e, err := inner.OverColumns(n, "stored expressions", table, row)
	if err != nil {
		return nil, err
	}
	return inner.withBoundType(e, text)
}

// Placeholders returns a new column for each of an object's.
func (a *Analyzer) Placeholders(o *catalog.Object) ([]expr.Expr, error) {
	fields, err := a.Resolver().Fields(o)
	row := make([]expr.Expr, len(fields))
	for i, f := range fields {
		row[i] = expr.NewColumn(f.Type, f.Name)
	}
	return row, err
}
