package extensions

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// set makes a generator of a body that emits its rows.
func set[R any](s *signature, bind func(*Context) binder[func(row int, emit func(R) error) error]) *Function {
	g := result[R](s)
	s.fn.Set = func(call *expr.Call, env expr.Env) expr.Generator {
		c := &Context{Env: env, call: call}
		bound := bind(c)
		views := make([]*vector.Vector, len(call.Args))
		for i := range views {
			views[i] = &vector.Vector{}
		}
		return func(args []*vector.Vector, row int, next func() (*vector.Vector, int, error)) error {
			if slices.ContainsFunc(s.plain, func(i int) bool { return args[i].IsNull(row) }) {
				return nil
			}
			for i, arg := range args {
				views[i].Slice(arg, row, row+1)
			}
			defer call.Fn.NamePanic()
			c.refused = nil
			body := bound(views, 1)
			if c.refused != nil {
				return c.refused
			}
			return body(0, func(value R) error {
				out, row, err := next()
				if err == nil {
					g.set(out, row, value)
				}
				return err
			})
		}
	}
	return &Function{s.fn}
}

// Set1 makes a set-returning function, with parameters as for [Func1]. The body
// calls emit with each row, and stops with emit's error if it returns one.
func Set1[A, R any](name string, body func(A, func(R) error) error) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	return set(s, func(ctx *Context) binder[func(int, func(R) error) error] {
		readA := paramA(ctx)
		return func(args []*vector.Vector, n int) func(int, func(R) error) error {
			a := readA(args, n)
			return func(row int, emit func(R) error) error { return body(a[row], emit) }
		}
	})
}

// Set2 is [Set1] for 2 parameters.
func Set2[A, B, R any](name string, body func(A, B, func(R) error) error) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	return set(s, func(ctx *Context) binder[func(int, func(R) error) error] {
		readA, readB := paramA(ctx), paramB(ctx)
		return func(args []*vector.Vector, n int) func(int, func(R) error) error {
			a, b := readA(args, n), readB(args, n)
			return func(row int, emit func(R) error) error { return body(a[row], b[row], emit) }
		}
	})
}

// Set3 is [Set1] for 3 parameters.
func Set3[A, B, C, R any](name string, body func(A, B, C, func(R) error) error) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	return set(s, func(ctx *Context) binder[func(int, func(R) error) error] {
		readA, readB, readC := paramA(ctx), paramB(ctx), paramC(ctx)
		return func(args []*vector.Vector, n int) func(int, func(R) error) error {
			a, b, c := readA(args, n), readB(args, n), readC(args, n)
			return func(row int, emit func(R) error) error { return body(a[row], b[row], c[row], emit) }
		}
	})
}

// Set4 is [Set1] for 4 parameters.
func Set4[A, B, C, D, R any](name string, body func(A, B, C, D, func(R) error) error) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	paramD := param[D](s)
	return set(s, func(ctx *Context) binder[func(int, func(R) error) error] {
		readA, readB, readC, readD := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx)
		return func(args []*vector.Vector, n int) func(int, func(R) error) error {
			a, b, c, d := readA(args, n), readB(args, n), readC(args, n), readD(args, n)
			return func(row int, emit func(R) error) error { return body(a[row], b[row], c[row], d[row], emit) }
		}
	})
}

// Set5 is [Set1] for 5 parameters.
func Set5[A, B, C, D, E, R any](name string, body func(A, B, C, D, E, func(R) error) error) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	paramD := param[D](s)
	paramE := param[E](s)
	return set(s, func(ctx *Context) binder[func(int, func(R) error) error] {
		readA, readB, readC, readD, readE := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx), paramE(ctx)
		return func(args []*vector.Vector, n int) func(int, func(R) error) error {
			a, b, c, d, e := readA(args, n), readB(args, n), readC(args, n), readD(args, n), readE(args, n)
			return func(row int, emit func(R) error) error { return body(a[row], b[row], c[row], d[row], e[row], emit) }
		}
	})
}
