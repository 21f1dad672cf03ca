package command

import (
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Context is what a statement's names are looked up in.
type Context struct {
	Env      expr.Env
	Registry *registry.Registry
	Catalog  *catalog.Catalog
	// Role is the current one. Env is a [RoleEnv].
	Role catalog.OID
	// Audience is the session's current role, which sees the errors even where another stands in for it.
	Audience catalog.OID
	// CheckSetting returns an assignment that is to be stored, as name=value.
	CheckSetting func(Assignment) (string, error)
	// DefaultSettings returns those of the database, which no session can change for itself.
	DefaultSettings func() *types.Settings
	// Packs are those that are on, in order.
	Packs []string
	// Registered are the session's own functions in Go.
	Registered []*expr.Function
	// TempSchema holds the session's temporary relations, once it exists.
	TempSchema string
	// FirstSchema, if it is set, comes before those of the search path.
	FirstSchema string
	// Empty is the storage of a table that has never had rows.
	Empty catalog.Storage
	// NoteRead is told of each table that is opened. NoteMiss is told that a table was
	// not found or not readable, which may be because its provider has not been listed lately.
	NoteRead func(*catalog.Object)
	NoteMiss func()
	// System returns a relation of the server's own, or nil.
	System func(schema, name string) *catalog.Object
	// Provider returns the one that has a name, or nil.
	Provider func(name string) catalog.Provider
	// Files gives the tables of the read_ functions. It may be nil.
	Files    Files
	Routines Routines
	// Changes, if it is set, is what the statement has turned out to change. Until then it is taken to change nothing.
	Changes *Changes
	// IsForOneRow means that the expression is a function's, which evaluates it for one row at a time.
	IsForOneRow bool
	// Params is nil if the statement may have none.
	Params *Params
}

// Resolver returns what makes types of references and opens tables.
func (c Context) Resolver() catalog.Resolver {
	return catalog.Resolver{
		Context: c.Env.Context(), Registry: c.Registry, Catalog: c.Catalog, Empty: c.Empty, Audience: c.Audience,
	}
}

// Params are a statement's $1, $2 and so on. Without Values, the statement is only
// being described: the analyzer infers the Types that are nil or missing.
type Params struct {
	Types  []*types.Type
	Values []types.Value
	// Preparing means that the plan will not run, so that it needs no privileges yet.
	Preparing bool
	// Literals, if it is set, has the settings under which the statement's own literals are read.
	Literals *datetime.Settings

	// The rest is for the statements of functions.

	// IsForCursor means that WHERE CURRENT OF may ask for the rows of the query.
	IsForCursor bool
	// Variables, if it is set, has names for the parameters.
	Variables Variables
	// Tables are relations that only this statement sees: a trigger's transition tables.
	Tables map[string]plan.Table
	// Analyze, if it is set, is given the analyzer and makes the command.
	Analyze func(analyzer any) (Command, error)
	// Key, if it is set, tells the plan from those that other functions make of the same syntax tree.
	Key any
}

// Variables are the names by which a function's SQL knows its parameters.
type Variables interface {
	// Find returns the number of the parameter that a name stands for, or 0. That of $1 may be another than 1.
	Find(name []string, endsInStar bool) (int, error)
	// Conflict says what a name means that is a column's too: error, use_variable or use_column.
	Conflict() string
	// Collation is the key of that which they have, unless it is empty.
	Collation() string
}

// Changes are what a statement does that its VOLATILE functions must see as it happens.
type Changes struct {
	// Tables has the names of those that it writes. Unknown means that its functions may write any.
	Tables  []string
	Unknown bool
	// Role means that it may change the current role, which all its functions must see, and not only VOLATILE ones.
	Role bool
}

// RoleEnv is an [expr.Env] that can stand in for another role.
type RoleEnv interface {
	As(role catalog.OID) expr.Env
}

// Files gives SQL the files that it names.
type Files interface {
	HasFormat(name string) bool
	// IsLakeFormat reports whether CREATE TABLE ... USING can name it.
	IsLakeFormat(name string) bool
	Source(paths []string, options map[string]string) (plan.Source, error)
}

// Routines runs the aggregates made with SQL.
type Routines interface {
	// Aggregate returns a call, without arguments, of an aggregate that folds its rows.
	Aggregate(name string, fold *Fold) *expr.Call
}

// Fold is an aggregate made with SQL, as expressions over Columns: the state, and then the arguments.
type Fold struct {
	Columns     []*expr.Column
	Step, Final expr.Expr
	Strict      bool
	Initial     types.Value
	// Moving, if it is set, serves windows whose frames lose rows. Its Inverse takes one out of the state.
	Moving  *Fold
	Inverse expr.Expr
}

// CursorEnv is an [expr.Env] that knows its session's cursors.
type CursorEnv interface {
	// CurrentRow returns the Identities of the row that one is on.
	CurrentRow(cursor string) ([]int64, error)
}
