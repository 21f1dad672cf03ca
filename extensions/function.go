package extensions

import (
	"fmt"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Function is a function being described. Unless its methods say otherwise it
// is immutable and can fail. A kernel that owns its loop fills in Definition itself.
type Function struct{ Definition *expr.Function }

// Builder makes a function that stands for an expression over its arguments.
// Without a [Function.Signature] it takes one or more arguments of any types.
func Builder(name string, build func(b expr.Binder, args []expr.Expr) (expr.Expr, error)) *Function {
	fn := &expr.Function{Name: foldName(name)}
	fn.Build = func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		defer fn.NamePanic()
		return build(b, args)
	}
	return &Function{fn}
}

// Macro injects a function that stands for an expression in SQL, with $1, $2... for its parameters:
//
//	x.Macro("age", "age(current_date, $1)", types.Date)
//
// The expression may call the pack's own functions, and PostgreSQL's. Its type is that of the result.
func (x *Extensions) Macro(name, expression string, params ...*types.Type) *Function {
	f := Builder(name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) { return b.SQL(expression, args...) })
	x.InjectFunction(f.Signature(types.Any, params...))
	return f
}

// Doc sets the one-line summary.
func (f *Function) Doc(summary string) *Function {
	f.Definition.Summary = summary
	return f
}

// Example adds what could follow SELECT, and the text of its first column, with
// a line for each row and NULL as "NULL". Package packtest runs examples as tests.
func (f *Function) Example(sql, result string) *Function {
	f.Definition.Examples = append(f.Definition.Examples, expr.Example{SQL: sql, Result: result})
	return f
}

// Signature sets the SQL types, where the Go types do not tell them.
func (f *Function) Signature(result *types.Type, params ...*types.Type) *Function {
	if fn := f.Definition; fn.Build == nil && len(params) != len(fn.Params) {
		panic(fmt.Sprintf("extensions: %s takes %d arguments, not %d", fn.Name, len(fn.Params), len(params)))
	}
	f.Definition.Result, f.Definition.Params = result, params
	return f
}

// Named returns a copy of the function under another name.
func (f *Function) Named(name string) *Function {
	fn := *f.Definition
	fn.Name, fn.Examples = foldName(name), slices.Clip(fn.Examples)
	return &Function{&fn}
}

// Params names the parameters, for calls such as f(days => 1).
func (f *Function) Params(names ...string) *Function {
	f.Definition.ParamNames = make([]string, len(names))
	for i, name := range names {
		f.Definition.ParamNames[i] = foldName(name)
	}
	return f
}

// Defaults gives the last parameters default values, as the texts of literals, or nil for NULL.
func (f *Function) Defaults(literals ...types.Value) *Function {
	f.Definition.Defaults = literals
	return f
}

// Column adds a named column to what the function gives in FROM. With several,
// the function returns them as a [types.RecordValue].
func (f *Function) Column(name string, t *types.Type) *Function {
	fn := f.Definition
	fn.Columns = append(slices.Clip(fn.Columns), types.Field{Name: name, Type: t, Typmod: types.NoTypmod})
	if fn.Result = t; len(fn.Columns) > 1 {
		fn.Result = types.RecordOf(fn.Columns...)
	}
	return f
}

// Stable says that the result depends on the session or the statement's time.
func (f *Function) Stable() *Function {
	f.Definition.Volatility = expr.Stable
	return f
}

// Volatile says that the function must run once for each row, where it is written.
func (f *Function) Volatile() *Function {
	f.Definition.Volatility = expr.Volatile
	return f
}

// SuperuserOnly keeps the function from other roles, as one that takes a path must be.
// They can still use a superuser's view of it.
func (f *Function) SuperuserOnly() *Function {
	f.Definition.SuperuserOnly = true
	return f
}

// Infallible promises that the function never returns an error, which lets the planner move it.
func (f *Function) Infallible() *Function {
	f.Definition.Infallible = true
	return f
}

// Collated says that the function asks [Context.ASCIIOnly].
func (f *Function) Collated() *Function {
	f.Definition.Letters = expr.AllLetters
	return f
}

// Loop computes a whole batch, as an [expr.Kernel] does, or returns false before it has made any row NULL.
type Loop func(args []*vector.Vector, out *vector.Vector) (done bool)

// Loop gives a scalar function a quicker way for the usual batch. Where it returns false, the body runs.
func (f *Function) Loop(loop Loop) *Function {
	return f.LoopFor(func(*expr.Call) Loop { return loop })
}

// LoopFor is Loop for one that has buffers or needs the call. Each worker gets its own, which may be nil.
func (f *Function) LoopFor(newLoop func(*expr.Call) Loop) *Function {
	return f.LoopIn(func(call *expr.Call, _ expr.Env) Loop { return newLoop(call) })
}

// LoopIn is LoopFor for one that needs the session, as for its time zone.
func (f *Function) LoopIn(newLoop func(*expr.Call, expr.Env) Loop) *Function {
	general := f.Definition.Scalar
	f.Definition.Scalar = func(call *expr.Call, env expr.Env) expr.Kernel {
		loop := newLoop(call, env)
		var body expr.Kernel
		return func(args []*vector.Vector, out *vector.Vector) {
			if loop != nil && loop(args, out) {
				return
			}
			if body == nil {
				body = general(call, env)
			}
			body(args, out)
		}
	}
	return f
}

// OnSpark lets calls run on a Spark cluster, as this expression of Spark SQL with $1, $2... for the arguments.
// It must give the same result for every argument, NULL too. For an aggregate it is one call of Spark's.
func (f *Function) OnSpark(sql string) *Function {
	f.Definition.Spark = sql
	return f
}

// WithinGroup makes an aggregate an ordered-set one. It gets its rows sorted,
// each with the direct arguments first. With only a [Rest] it is hypothetical:
// the first half of that is direct, and has the types of the second.
func (f *Function) WithinGroup(directArgs int) *Function {
	f.Definition.WithinGroup, f.Definition.DirectArgs = true, directArgs
	return f
}

// Returns gives the result a type that depends on the arguments.
func (f *Function) Returns(result func(args []expr.Expr) (*types.Type, error)) *Function {
	f.Definition.Result, f.Definition.ResultOf = types.Any, result
	return f
}

// Expands makes a row that the function returns several columns in a select list, as it is in FROM.
func (f *Function) Expands() *Function {
	f.Definition.Expands = true
	return f
}
