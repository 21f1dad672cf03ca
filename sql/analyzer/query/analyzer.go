// Package query turns SELECT and all expressions into typed plans, by PostgreSQL's rules for names and types.
//
// Every column gets an ID that no other has, so nothing is ever renumbered. A [Scope] says which names a clause can see.
// A string has the type unknown until what stands beside it gives it one. Views and functions in SQL are written out in
// place: each is a text with an [Analyzer] of its own, whose names mean what they did when it was stored (binding.go).
//
// This package is not API: it may change in any release.
package query

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/sql/acl"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/plan/barrier"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Analyzer works on one text: a statement, or a view, a function or a default that it leads to.
type Analyzer struct {
	command.Context
	Privileges acl.Checker
	sourceText
	*analysis
	*columnGuard
	Rules coerce.Rules
	// Dialect is never nil.
	Dialect    *registry.Dialect
	SearchPath []string
	// standsIn means that the current role is not the session's, as in the body of a SECURITY DEFINER function.
	standsIn bool
	// nestsLists means that ARRAY[...] is read as Presto and Spark read it.
	nestsLists bool
	// expanding lists the views and functions that the analyzer is inside.
	expanding []catalog.OID
	// withoutSubqueries is set inside an aggregate's functions, whose expressions run outside any plan.
	withoutSubqueries bool

	// Modify analyzes a statement in WITH that changes a table, and Locks gathers the tables of FOR UPDATE.
	// Both are nil where that is not allowed, as in any nested text.
	Modify func(parent *Scope, statement *pg.Node) (_ *Relation, returnsRows bool, _ error)
	Locks  *[]command.LockedTable
}

// sourceText is what belongs to the text alone.
type sourceText struct {
	// Statement is empty for a text that the client has not sent, which errors cannot point into.
	Statement parser.Statement
	// bound is the stored text that is being analyzed again, and Recording one that is to be stored.
	bound     *catalog.Text
	Recording *Recording
	// body has the parameters of a function.
	body []expr.Expr
	// variables are the names of those, or of the statement's parameters.
	variables command.Variables
}

// analysis is what all the texts of one statement share.
type analysis struct {
	effort effort
	// sessionPacks are those that are on, without what a dialect puts first.
	sessionPacks []string
	builderCalls int
	macroDepth   int
	revising     revision
	Tables       map[*catalog.Object]plan.Table
	// isForOneRun keeps the plan from being reused: it has a random seed, a sequence's state,
	// or a function with plans of its own.
	isForOneRun bool
	// UsesEveryColumn is set by what takes a relation's columns without naming them, as * does.
	UsesEveryColumn bool
	snapshotUse
	barriers barrier.Statement
	// watched has what to do when the statement names one of some values.
	watched map[expr.Expr]func()

	// RoutineObjects leads from an overload to the object that it stands for.
	RoutineObjects map[*expr.Function]*catalog.Object
	expansions     map[string]expansion
	// Two calls are equal only if they have the same function, so each variant of one is made once.
	asciiForms map[*expr.Function]*expr.Function
	recasings  map[recasingKey]*expr.Function
	standIns   map[standIn]*expr.Function
	failures   map[pgerr.Error]expr.Expr

	origins     map[expr.ColumnID]types.Origin
	spellings   map[expr.ColumnID]string    // of file columns, which answer to lower case too
	literals    map[expr.ColumnID]expr.Expr // behind columns of the type unknown
	owners      map[expr.ColumnID]*level
	primaryKeys map[expr.ColumnID]primaryKey

	literalSites map[expr.Expr]literalSite
	domains      map[expr.Expr]declaredDomain
	// writtenRows has, for the type of each ROW(...), its fields before literals were taken for text.
	writtenRows map[*types.Type][]expr.Expr
	// outputNames has the OUT parameter behind the value of a function that has just one.
	outputNames   map[expr.Expr]string
	subqueryNames map[*pg.SubLink]string
}

func newAnalysis() *analysis {
	return &analysis{
		Tables:         map[*catalog.Object]plan.Table{},
		RoutineObjects: map[*expr.Function]*catalog.Object{},
		expansions:     map[string]expansion{},
		asciiForms:     map[*expr.Function]*expr.Function{},
		recasings:      map[recasingKey]*expr.Function{},
		standIns:       map[standIn]*expr.Function{},
		failures:       map[pgerr.Error]expr.Expr{},
		domains:        map[expr.Expr]declaredDomain{},
		origins:        map[expr.ColumnID]types.Origin{},
		spellings:      map[expr.ColumnID]string{},
		literals:       map[expr.ColumnID]expr.Expr{},
		owners:         map[expr.ColumnID]*level{},
		primaryKeys:    map[expr.ColumnID]primaryKey{},
		literalSites:   map[expr.Expr]literalSite{},
		writtenRows:    map[*types.Type][]expr.Expr{},
		outputNames:    map[expr.Expr]string{},
		subqueryNames:  map[*pg.SubLink]string{},
	}
}

// New starts on a statement, which is empty if the client has not sent it.
func New(ctx command.Context, statement parser.Statement) *Analyzer {
	privileges := acl.NewChecker(ctx.Catalog, ctx.Role, ctx.TempSchema)
	if ctx.Params != nil && ctx.Params.Preparing {
		privileges = privileges.WithoutRunning()
	}
	start := Analyzer{analysis: newAnalysis(), columnGuard: newColumnGuard(), SearchPath: ctx.Env.Session().Schemas}
	if ctx.FirstSchema != "" {
		start.SearchPath = append([]string{ctx.FirstSchema}, start.SearchPath...)
	}
	start.sessionPacks = ctx.Packs
	start.standsIn = ctx.Role != ctx.Audience
	text := sourceText{Statement: statement}
	if ctx.Params != nil {
		text.variables = ctx.Params.Variables
	}
	return start.nest(ctx, privileges, text)
}

// nest returns the analyzer for a text within this one. It inherits no privileges but those that it is given.
func (a *Analyzer) nest(ctx command.Context, privileges acl.Checker, text sourceText) *Analyzer {
	inner := &Analyzer{
		Context:           ctx,
		Privileges:        privileges,
		sourceText:        text,
		analysis:          a.analysis,
		columnGuard:       a.columnGuard,
		SearchPath:        a.SearchPath,
		standsIn:          a.standsIn,
		expanding:         a.expanding,
		withoutSubqueries: a.withoutSubqueries,
	}
	dialect := text.Statement.Dialect
	if text.bound != nil {
		dialect, _ = ctx.Registry.Dialect(text.bound.Dialect) // parsing the text reports one that is gone
	}
	inner.speak(dialect)
	return inner
}

// WithoutRunning returns the analyzer for the same text, for a plan that will not run and so needs no privileges.
func (a *Analyzer) WithoutRunning() *Analyzer {
	return a.nest(a.Context, a.Privileges.WithoutRunning(), a.sourceText)
}

// At points an error at a location, unless it points somewhere already.
func (a *Analyzer) At(location int32, err error) error {
	if err == nil || pgerr.From(err).Position != 0 || a.Statement.Node == nil {
		return err
	}
	return pgerr.From(err).At(a.Statement.Position(location))
}

// AtNode is [Analyzer.At] for the location of any node.
func (a *Analyzer) AtNode(n *pg.Node, err error) error {
	if err == nil {
		return nil
	}
	if location := syntax.LocationOf(n); location != syntax.Anywhere && n.GetAIndirection() == nil {
		return a.At(location, err)
	}
	return err
}

// SplitName takes a name apart into its schema, which may be empty, and its last part.
func (a *Analyzer) SplitName(parts []string) (schema, name string, err error) {
	n := len(parts)
	switch {
	case n > 3:
		return "", "", syntax.Error("improper qualified name (too many dotted names): %s", strings.Join(parts, "."))
	case n == 3 && parts[0] != a.Env.Session().Database:
		return "", "", pgerr.New(pgerr.FeatureNotSupported,
			"cross-database references are not implemented: %s", strings.Join(parts, "."))
	case n > 1:
		schema = parts[n-2]
	}
	if schema == "pg_temp" {
		schema = a.TempSchema
	}
	return schema, parts[n-1], nil
}

// BuiltinName returns the last part of a name, and whether it may mean something built in.
// It may if it has no schema, or has pg_catalog.
func (a *Analyzer) BuiltinName(parts []string) (name string, builtin bool, err error) {
	schema, name, err := a.SplitName(parts)
	if err == nil && schema != "" && !a.Catalog.HasSchema(schema) {
		err = catalog.NoSuchSchema(schema)
	}
	return name, schema == "" || schema == catalog.SystemSchema, err
}

// nestsLists reports whether a pack whose dialect has nested lists comes before postgres.
func nestsLists(loaded *registry.Registry, on []string) bool {
	for _, pack := range loaded.On(on) {
		if pack.Name == registry.PostgresPack || pack.Dialect.NestedLists {
			return pack.Dialect.NestedLists
		}
	}
	return false
}
