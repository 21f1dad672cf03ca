package expr

import (
	"context"
	"sync"

	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Volatility says when two calls with equal arguments have equal results.
type Volatility uint8

// The volatilities, as in PostgreSQL.
const (
	Immutable Volatility = iota
	Stable               // within one statement
	Volatile             // never: such a call is not folded, shared or moved
)

// Op tells the planner what a function means, where that matters to it.
type Op uint8

// The comparisons are those of [vector.Compare], on two values of one kind.
const (
	OpOther Op = iota
	OpEqual
	OpNotEqual
	OpLess
	OpLessOrEqual
	OpGreater
	OpGreaterOrEqual
	OpNotDistinct
	OpNot
	OpIsNull
	OpIn      // the first argument equals one of the rest, which are constants
	OpRelabel // the same value under another type
	OpTry     // sees its argument's errors, which are not passed on for it
	OpUnnest  // gives each element of its array
	OpTypmod  // fits a value to the modifier in the second argument
	OpAdd     // of integers, which fails if the result does not fit
	OpSubtract
	OpMultiply
	OpSum // the aggregate, of integers or numerics
	OpRowNumber
	OpRank
	OpSeries // gives the integers from a start to a stop, by 1 or by a third argument
	OpCount
	OpMin // the aggregate, in the order of the comparisons
	OpMax
	OpLike // which minds case, with a constant pattern
	OpNotLike
)

// Letters says which characters have a case, or belong to a class such as \w.
type Letters uint8

// A function is defined with NoLetters or AllLetters.
// Where its arguments have the collation C, as a name does, it is called with ASCIILetters.
const (
	NoLetters Letters = iota
	AllLetters
	ASCIILetters
)

// Function is one overload. Exactly one of its bodies is set.
type Function struct {
	Name   string
	Params []*types.Type
	Result *types.Type
	// Variadic means that the last parameter stands for one or more arguments.
	Variadic   bool
	ParamNames []string
	// Defaults are the literals, or nils, of the last parameters.
	Defaults []types.Value
	// Columns name what the function gives in FROM. Several make it return a row.
	Columns []types.Field
	// Expands means that a row which it returns is several columns in a select list too.
	Expands bool
	// ResultOf, if set, gives the result's type from the converted arguments, in place of Result.
	ResultOf func(args []Expr) (*types.Type, error)

	Volatility Volatility
	// HasEffects means that a call changes something. A plan with one runs on one worker.
	HasEffects bool
	// SeesEffects marks a volatile function that is stable in a statement without effects, as current_setting is.
	SeesEffects bool
	// RunsStatements marks a function with effects that enters the session's runner. An operator that calls it passes
	// each row on before it takes the next, so that what happens, happens in PostgreSQL's order.
	RunsStatements bool
	// Strict means that a NULL argument gives NULL, or no rows, or is skipped by an aggregate.
	Strict bool
	// Infallible means that no argument can make the function fail.
	Infallible bool
	Op         Op
	Letters    Letters
	// SuperuserOnly means that only a superuser, or a view that one owns, may call the function.
	SuperuserOnly bool

	// WithinGroup marks an ordered-set aggregate, whose first DirectArgs
	// arguments are direct. If it is variadic, it is hypothetical, and half are.
	WithinGroup bool
	DirectArgs  int
	// AnyOrder marks an ordered-set aggregate that is told the directions, but takes its rows unsorted.
	AnyOrder bool
	// Counted marks an aggregate that takes each distinct row once, with the number of its like as a last argument.
	Counted bool
	// CheckDirect, if set, is a test of the direct arguments that every group must pass, even one without rows.
	CheckDirect *Function
	// OrderSensitive marks an aggregate that must see its rows in order, in one state,
	// or a window function of which one kernel must compute all rows of a partition.
	OrderSensitive bool

	// Spark, if set, is how Apache Spark spells a call with the same meaning.
	Spark string
	// Origin, if set, is the function of which this is a special form with the same meaning, as Simplify may call.
	Origin *Function

	// Remark, if set, is a line of EXPLAIN about how the function runs.
	Remark string

	Summary  string
	Examples []Example

	// Each body but Build is called once for each worker that runs the call.
	Scalar    func(call *Call, env Env) Kernel
	Set       func(call *Call, env Env) Generator
	Aggregate func(call *Call, order []Direction, env Env) Accumulator
	Window    func(call *Call, env Env) WindowKernel
	Build     func(b Binder, args []Expr) (Expr, error)

	// Simplify, if set, may return a cheaper form of a call whose constants have been folded, or nil.
	Simplify func(call *Call) Expr
	// Implies, if set, returns a condition that is TRUE wherever the call is. A join may search by that.
	Implies func(call *Call) Expr
}

// Example is an expression and the text of its value.
type Example struct{ SQL, Result string }

// Direction is how one key is sorted.
type Direction struct{ Descending, NullsFirst bool }

// Kernel computes a batch. Rows that are NULL in out when it starts need no
// value and must not fail. It reports a failure by marking the row.
type Kernel func(args []*vector.Vector, out *vector.Vector)

// Apply runs a call's kernel on n rows, after passing on its arguments' errors and NULLs.
func (k Kernel) Apply(call *Call, args []*vector.Vector, out *vector.Vector, n int) {
	defer call.Fn.NamePanic()
	out.Reset(call.T, n)
	for _, arg := range args {
		if nulls := arg.Nulls(); nulls != nil && call.Fn.Strict {
			simd.Or(out.WritableNulls(), nulls)
		}
		for row, err := range arg.Marks() {
			if err != nil && call.Fn.Op != OpTry {
				out.Mark(row, err)
			}
		}
	}
	k(args, out)
}

// Generator makes the rows of a set-returning function for one row of its
// arguments. For each it calls next, and sets the row that next returns.
type Generator func(args []*vector.Vector, row int, next func() (*vector.Vector, int, error)) error

// Accumulator holds an aggregate's state for each of many groups. If they are
// large, give it the method Size() int64, so that they count against the memory limit.
// With the method Reset(), which drops all states, it is used again instead of a new one.
// The method Release() may be called once it is no longer needed.
type Accumulator interface {
	// Grow adds empty states until there are that many.
	Grow(groups int)
	// Add gives row i of the arguments to the state groups[i].
	Add(groups []int32, args []*vector.Vector) error
	// Merge adds the state from[i] of other to the state into[i].
	Merge(other Accumulator, from, into []int32) error
	// Finish sets row i of out from the state groups[i], which it leaves as it is.
	Finish(groups []int32, out *vector.Vector)
}

// Slider is an [Accumulator] that can move a window's frame along some rows, without starting anew for each.
// With the method NeedsMovingStart(), it is not asked to for frames that start at UNBOUNDED PRECEDING.
type Slider interface {
	// Slide makes state i that of the rows from starts[i] up to ends[i], or returns false if it cannot.
	// Each call has the same arguments, and its frames follow those of the last.
	Slide(args []*vector.Vector, starts, ends []int32) bool
}

// WindowKernel computes a window function for one row of a partition.
type WindowKernel func(w Window, out *vector.Vector, row int) error

// Window is a sorted partition, seen from one of its rows. Positions count from 0.
type Window interface {
	// Partition tells this partition from the others that the kernel is given.
	Partition() int
	Len() int
	Position() int
	// Peers returns the rows that sort equal to this one, and the number of such groups before them.
	Peers() (start, end, group int)
	// InFrame returns the position of the frame's nth row, counted from its end if n is negative.
	InFrame(n int) (position int, ok bool)
	// Vacancy tells at which end EXCLUDE TIES took rows from a frame that does not hold the current row.
	Vacancy() (atStart, atEnd bool)
	Arg(i, position int) vector.Ref
}

// WindowCursor is what the executor's [Window] has for a kernel that computes many rows at once.
type WindowCursor interface {
	Window
	Frame() Frame
	// EndsBatch reports that the results are read after this row. Until then the kernel may leave them unset.
	EndsBatch() bool
}

// Frame is a window's frame as runs of positions, each from a start up to an end. An exclusion divides it.
type Frame [3][2]int

// Nth is [Window.InFrame].
func (f Frame) Nth(n int) (position int, ok bool) {
	if n < 0 {
		for _, run := range f {
			n += run[1] - run[0]
		}
	}
	for _, run := range f {
		if n >= 0 && n < run[1]-run[0] {
			return run[0] + n, true
		}
		n -= run[1] - run[0]
	}
	return 0, false
}

// Binder resolves names for a function that builds an expression.
type Binder interface {
	Call(name string, args ...Expr) (Expr, error)
	Operator(symbol string, args ...Expr) (Expr, error)
	Cast(e Expr, to *types.Type) (Expr, error)
	// Unify converts expressions to their common type, as COALESCE does.
	Unify(list ...Expr) ([]Expr, error)
	// SQL reads an expression in which $1, $2... stand for the arguments, each of which is evaluated once.
	// Its names are those of the builder's own pack, and then PostgreSQL's.
	SQL(expression string, args ...Expr) (Expr, error)
}

// Env is what a running statement can ask of its session. It is safe for concurrent use.
type Env interface {
	// Context ends when the statement is cancelled.
	Context() context.Context
	// Settings has the transaction's start time too, as Now.
	Settings() *types.Settings
	StatementTime() types.TimestampTZValue
	Setting(name string) (string, error)
	// SetSetting gives a setting its default if value is nil.
	SetSetting(name string, value *string, local bool) error
	// Reader returns the function that reads text as a type, which is named as in a cast.
	Reader(typeName string) (func(text string) (types.Value, error), error)
	// TypeOf returns the type that has the OID, or nil.
	TypeOf(oid uint32) *types.Type
	Session() Session
	Sequences() Sequences
}

// Sequences moves sequences, which are named by OID. No rollback takes a move back.
type Sequences interface {
	Next(oid uint32) (int64, error)
	// Current returns what Next last gave this session for the sequence, or for any if the OID is 0.
	Current(oid uint32) (int64, error)
	Set(oid uint32, value int64, called bool) error
}

// Session identifies the session that runs a statement.
type Session struct {
	// User is the current role. SessionUser is the one that SET ROLE NONE returns to.
	User, SessionUser, Database string
	ProcessID                   uint32
	// Schemas are those of the search path that exist.
	Schemas []string
	// State is for what packs keep for as long as the session lasts, under keys of their own types.
	State *sync.Map
}
