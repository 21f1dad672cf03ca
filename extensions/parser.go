package extensions

import (
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Parser is a dialect of SQL, which SET pgspark.dialect chooses by its Name. Its pack then comes first.
type Parser struct {
	Name string
	// Parse reads the statement that begins at the byte start. It ends at a semicolon, at a closing bracket
	// that it did not open, or with the text. An error's position counts in the whole text.
	Parse func(text string, start int) (Parsed, error)
	Rules
}

// Parsed is one statement. Without a Tree or an Instead it is left to PostgreSQL's parser, as SET and BEGIN should be.
type Parsed struct {
	// Tree is a *Node of github.com/pganalyze/pg_query_go/v5, with locations in the whole text.
	// The constants from [QualifyWindow] on tell how to write what PostgreSQL's grammar lacks.
	// A List holds definitions that run in turn, as one statement.
	Tree any
	// Instead is a statement of PostgreSQL's that runs in its place.
	Instead string
	// End is the byte after the statement.
	End int
}

// Besides these, a JoinExpr may be a semi or an anti join, and the Indirection of a ResTarget may list
// the aliases of a function that gives several columns. The functions are in the schema pgspark.
const (
	// QualifyWindow names the window whose one PARTITION BY key is the condition of QUALIFY.
	QualifyWindow = "pgspark_qualify"
	// AllFunction, without arguments, is the one item of GROUP BY ALL or of ORDER BY ALL.
	AllFunction = "all"
	// ExceptFunction follows a star, and takes the columns, or the fields of columns, that the star leaves out.
	// An argument with a name is instead the value that replaces the column of that name.
	ExceptFunction = "except"
	// FilterFunction takes an expression, and a condition that is the FILTER of each aggregate in it.
	FilterFunction = "filter"
	// ColumnFunction is an item of a select list. It takes a position from 1, and gives that column of FROM.
	ColumnFunction = "column"
	// OtherColumns, first among the columns of an INSERT, stands for those of the table that are not listed.
	// NamedColumns stands there for the names of the query's first columns.
	OtherColumns, NamedColumns = "pgspark_others", "pgspark_named"
	// IfNotExists is the one option of a view that gives way to a relation of its name.
	IfNotExists = "pgspark_if_not_exists"
)

// Rules say how a dialect's trees are read. Where one is not set, PostgreSQL's holds.
type Rules struct {
	// IgnoresCase lets names match in any case.
	IgnoresCase bool
	// SortsByOutputs lets an expression of ORDER BY use the names of the select list, before those of FROM.
	SortsByOutputs bool
	// LateralAliases lets the rest of the select list, GROUP BY and HAVING use an alias.
	LateralAliases bool
	// StarArguments lets * in a call's arguments stand for the columns.
	StarArguments bool
	// AliasesElements makes the single alias of UNNEST's column name a whole struct, and not its first field.
	AliasesElements bool
	// MultipliesSets joins the rows of several set-returning calls in a select list each with each, and not in step.
	// Window functions then see those rows.
	MultipliesSets bool
	// KeysFirst puts the columns of USING first in t.* too, and HidesKeys leaves them out of it.
	KeysFirst, HidesKeys bool
	// ReplacesViews lets CREATE OR REPLACE VIEW change the columns of a view that nothing uses.
	ReplacesViews bool
	// DropsTemporary drops the session's temporary views and functions along with what they use.
	DropsTemporary bool
	// ReplacesOverloads lets CREATE OR REPLACE FUNCTION replace any function of that name in its schema.
	ReplacesOverloads bool
	// InfersResults lets a function go without RETURNS. A body that is a List then gives a table.
	InfersResults bool

	// ColumnName names a result without an alias, or gives "". The tree is nil for a column of VALUES.
	ColumnName func(tree any, position int) string
	// Variable returns the tree that stands for a name which no column has. It counts if the tables that it reads exist.
	Variable func(path []string) any
	// Shown converts a column of a statement's result for the client.
	Shown func(b Caster, e expr.Expr) (expr.Expr, error)
	// Call is given each call of a function by a name without a schema. A parser writes as such a call any operator
	// or cast that is not PostgreSQL's. The name "." takes a value that has no fields, and the name of one.
	Call func(Call) (expr.Expr, error)
	// Compare builds a comparison by = <> < <= > >= or "is not distinct from".
	Compare func(b Caster, symbol string, left, right expr.Expr) (expr.Expr, error)
	// SortKey returns what is sorted by in the place of a value, which may be that value.
	SortKey func(expr.Expr) expr.Expr
	// Unify brings values to one type, as for CASE or UNION, or only as far as IN needs to compare them.
	Unify func(b Caster, list []expr.Expr, comparing bool) ([]expr.Expr, error)
	// Coerces is [Dialect.Coerces] for the functions of all packs.
	Coerces func(from, to *types.Type) bool
	// Convert casts an argument that Coerces has allowed, or a value that is to be stored.
	Convert func(b Caster, e expr.Expr, to types.Field) (expr.Expr, error)
	// Modifier works out that of a value, such as a decimal's precision. The column that holds the value keeps it.
	Modifier func(expr.Expr) int32
}

// Caster is the binder that a dialect's rules are given. It follows PostgreSQL's.
type Caster interface {
	expr.Binder
	// Convert casts to a type with a modifier.
	Convert(e expr.Expr, to types.Field) (expr.Expr, error)
	// Folded returns the constant that an expression always is, or else the expression.
	Folded(e expr.Expr) expr.Expr
}

// Call is a call in a dialect, with its arguments analyzed.
type Call struct {
	Caster
	Name string
	Args []expr.Expr
	// Apply calls a function of the packs that are on, with any DISTINCT, FILTER or OVER that was written.
	Apply func(name string, args ...expr.Expr) (expr.Expr, error)
}

// InjectParser adds a dialect.
func (x *Extensions) InjectParser(p Parser) { x.contents.Parsers = append(x.contents.Parsers, p) }
