// Package python is the pack that runs CREATE FUNCTION ... LANGUAGE python in
// worker processes. Such a function can do all that the server's user can.
package python

import (
	"context"
	"errors"
	"flag"
	"time"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Pack runs python3, or the interpreter that --python names.
var Pack = With("python3")

// With returns the pack for an interpreter, for a program that has no flags.
func With(interpreter string) ext.Pack {
	workers := &pool{interpreter: interpreter}
	return ext.Pack{
		Name: "python", Description: "Functions in Python, a row or an Arrow batch at a time", RunsUserCode: true,
		Flags: func(flags *flag.FlagSet) {
			flags.StringVar(&workers.interpreter, "python", interpreter, "the `PROGRAM` that runs functions in Python; default "+interpreter)
		},
		Inject: func(x *ext.Extensions) {
			x.InjectLanguage("python", func(s ext.Source) (*ext.Function, error) { return workers.compile(s, false) })
			x.InjectLanguage("python_arrow", func(s ext.Source) (*ext.Function, error) { return workers.compile(s, true) })
		},
	}
}

// function is a source as a worker is told it.
type function struct {
	Name   string  `json:"name"`
	Body   string  `json:"body"`
	Params []shape `json:"params"`
	Result shape   `json:"result"`

	workers *pool
}

func (p *pool) compile(source ext.Source, batched bool) (*ext.Function, error) {
	f := &function{Name: source.Name, Body: source.Body, Params: []shape{}, Result: shapeOf("", source.Result), workers: p}
	fn := &expr.Function{Name: source.Name, Result: source.Result, Strict: source.Strict}
	for _, param := range source.Params {
		f.Params, fn.Params = append(f.Params, shapeOf(param.Name, param.Type)), append(fn.Params, param.Type)
	}
	switch {
	case source.Result == types.AnyRecord:
		return nil, pgerr.Unsupported("a function in Python that returns a record without naming its columns")
	case batched && source.SetOf:
		return nil, pgerr.Unsupported("a set-returning function in python_arrow")
	case batched:
		fn.Scalar = f.kernel(f.runArrow)
	case source.SetOf:
		fn.Set = f.generator
	default:
		fn.Scalar = f.kernel(f.runRows)
	}
	// The check runs none of the body, so only an interpreter that does not start can take long.
	ctx, cancel := context.WithTimeoutCause(context.Background(), 30*time.Second, pgerr.New(pgerr.SystemError, "%s did not answer", p.interpreter))
	defer cancel()
	err := f.call(ctx, request{Action: "check"}, func(reply) error { return nil })
	if e, ok := errors.AsType[*pgerr.Error](err); ok && e.Code == pgerr.ExternalRoutineException {
		e.Code = pgerr.InvalidFunctionDefinition
	}
	return &ext.Function{Definition: fn}, err
}
