// Package packkit has the shorthands with which the built-in packs define their functions.
package packkit

import (
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Overloads are the functions of one name, once they have been injected.
type Overloads struct {
	x         *ext.Extensions
	functions []*ext.Function
}

// Define injects the overloads of one name, which share a summary and an example.
func Define(x *ext.Extensions, summary, example, result string, functions ...*ext.Function) Overloads {
	for _, f := range functions {
		f.Doc(summary)
	}
	functions[0].Example(example, result)
	x.InjectFunction(functions...)
	return Overloads{x, functions}
}

// Alias injects the overloads under other names too.
func (o Overloads) Alias(names ...string) {
	for _, name := range names {
		for _, f := range o.functions {
			alias := f.Named(name)
			alias.Definition.Examples = nil
			for _, example := range f.Definition.Examples {
				alias.Example(strings.Replace(example.SQL, f.Definition.Name+"(", name+"(", 1), example.Result)
			}
			o.x.InjectFunction(alias)
		}
	}
}

// Over returns a copy of f for each type that one of its parameters takes. A result without a type gets that type too.
func Over(f *ext.Function, param int, list ...*types.Type) (overloads []*ext.Function) {
	for _, t := range list {
		overload := f.Named(f.Definition.Name)
		fn := overload.Definition
		fn.Params = slices.Clone(fn.Params)
		if fn.Params[param] = t; fn.Result == nil {
			fn.Result = t
		}
		overloads = append(overloads, overload)
	}
	return overloads
}

// Postgres makes a function that means what one of PostgreSQL's does.
func Postgres(name, target string, result *types.Type, params ...*types.Type) *ext.Function {
	return ext.Builder(name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) { return b.Call(target, args...) }).
		Signature(result, params...)
}

// Variadic gives a function that ends in [ext.Rest] its types.
func Variadic(f *ext.Function, result *types.Type, params ...*types.Type) *ext.Function {
	f.Signature(result, params...).Definition.Variadic = true
	return f
}

// Invalid reports an argument that a function does not take.
func Invalid(format string, args ...any) error {
	return pgerr.New(pgerr.InvalidParameterValue, format, args...)
}

// NullOnError makes a failure NULL.
func NullOnError[T any](value T, err error) (T, error) {
	if err != nil {
		return value, ext.ErrNull
	}
	return value, nil
}

// Scratch returns the memory that a call keeps from row to row.
func Scratch[T any](c *ext.Context) *T {
	scratch, _ := ext.Prepare(c, "", func(string) (*T, error) { return new(T), nil }) // which cannot fail
	return scratch
}
