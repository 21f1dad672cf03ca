package extensions

import (
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// scalar makes the batch loop around a body that has been bound to its arguments.
func scalar[R any](s *signature, bind func(*Context) binder[func(row int) (R, error)]) *Function {
	g := result[R](s)
	s.fn.Scalar = func(call *expr.Call, env expr.Env) expr.Kernel {
		c := &Context{Env: env, call: call}
		bound := bind(c)
		canBeLarge := !s.fn.Infallible && (call.T.Kind == types.KindBytes || call.T.Kind == types.KindArray)
		return func(args []*vector.Vector, out *vector.Vector) {
			if !s.fn.Strict {
				s.skipped(args, out.WritableNulls)
			}
			c.out, c.text = out, c.text[:0]
			defer c.releaseBatch()
			body, skip := bound(args, out.Len()), out.Nulls()
			var results []R
			if g.direct != nil {
				results = g.direct(out)
			}
			for row := range out.Len() {
				if skip != nil && skip[row] {
					continue
				}
				c.row = row
				switch value, err := body(row); {
				case err != nil:
					c.fail(err)
				case results != nil:
					results[row] = value
				default:
					g.set(out, row, value)
				}
				if canBeLarge && !c.charge(out, row) {
					return
				}
			}
		}
	}
	return &Function{s.fn}
}

// Func0 makes a scalar function of a body without parameters.
func Func0[R any](name string, body func() (R, error)) *Function {
	s := newSignature(name)
	return scalar(s, func(*Context) binder[func(int) (R, error)] {
		return func([]*vector.Vector, int) func(int) (R, error) {
			return func(int) (R, error) { return body() }
		}
	})
}

// Func1 makes a scalar function of a body that computes one row. The Go types
// give the signature:
//
//   - bool, int16, int32, int64, float32, float64, string, the value types of
//     package types, and any [Typed] stand for their SQL types;
//   - vector.Ref, vector.Array and boxed values stand for what [Function.Signature] says;
//   - [Nullable], [Rest] and *[Context] are described with them;
//   - the other types that [FuncOf] lists are converted by reflection;
//   - a result may also be [Built].
//
// Arguments are borrowed for the call, but the result may be a part of one.
func Func1[A, R any](name string, body func(A) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	return scalar(s, func(ctx *Context) binder[func(int) (R, error)] {
		readA := paramA(ctx)
		return func(args []*vector.Vector, n int) func(int) (R, error) {
			a := readA(args, n)
			return func(row int) (R, error) { return body(a[row]) }
		}
	})
}

// Func2 is [Func1] for 2 parameters.
func Func2[A, B, R any](name string, body func(A, B) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	return scalar(s, func(ctx *Context) binder[func(int) (R, error)] {
		readA, readB := paramA(ctx), paramB(ctx)
		return func(args []*vector.Vector, n int) func(int) (R, error) {
			a, b := readA(args, n), readB(args, n)
			return func(row int) (R, error) { return body(a[row], b[row]) }
		}
	})
}

// Func3 is [Func1] for 3 parameters.
func Func3[A, B, C, R any](name string, body func(A, B, C) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	return scalar(s, func(ctx *Context) binder[func(int) (R, error)] {
		readA, readB, readC := paramA(ctx), paramB(ctx), paramC(ctx)
		return func(args []*vector.Vector, n int) func(int) (R, error) {
			a, b, c := readA(args, n), readB(args, n), readC(args, n)
			return func(row int) (R, error) { return body(a[row], b[row], c[row]) }
		}
	})
}

// Func4 is [Func1] for 4 parameters.
func Func4[A, B, C, D, R any](name string, body func(A, B, C, D) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	paramD := param[D](s)
	return scalar(s, func(ctx *Context) binder[func(int) (R, error)] {
		readA, readB, readC, readD := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx)
		return func(args []*vector.Vector, n int) func(int) (R, error) {
			a, b, c, d := readA(args, n), readB(args, n), readC(args, n), readD(args, n)
			return func(row int) (R, error) { return body(a[row], b[row], c[row], d[row]) }
		}
	})
}

// Func5 is [Func1] for 5 parameters.
func Func5[A, B, C, D, E, R any](name string, body func(A, B, C, D, E) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	paramD := param[D](s)
	paramE := param[E](s)
	return scalar(s, func(ctx *Context) binder[func(int) (R, error)] {
		readA, readB, readC, readD, readE := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx), paramE(ctx)
		return func(args []*vector.Vector, n int) func(int) (R, error) {
			a, b, c, d, e := readA(args, n), readB(args, n), readC(args, n), readD(args, n), readE(args, n)
			return func(row int) (R, error) { return body(a[row], b[row], c[row], d[row], e[row]) }
		}
	})
}

// Func6 is [Func1] for 6 parameters.
func Func6[A, B, C, D, E, F, R any](name string, body func(A, B, C, D, E, F) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	paramD := param[D](s)
	paramE := param[E](s)
	paramF := param[F](s)
	return scalar(s, func(ctx *Context) binder[func(int) (R, error)] {
		readA, readB, readC, readD, readE, readF := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx), paramE(ctx), paramF(ctx)
		return func(args []*vector.Vector, n int) func(int) (R, error) {
			a, b, c, d, e, f := readA(args, n), readB(args, n), readC(args, n), readD(args, n), readE(args, n), readF(args, n)
			return func(row int) (R, error) { return body(a[row], b[row], c[row], d[row], e[row], f[row]) }
		}
	})
}

// Func7 is [Func1] for 7 parameters.
func Func7[A, B, C, D, E, F, G, R any](name string, body func(A, B, C, D, E, F, G) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	paramD := param[D](s)
	paramE := param[E](s)
	paramF := param[F](s)
	paramG := param[G](s)
	return scalar(s, func(ctx *Context) binder[func(int) (R, error)] {
		readA, readB, readC, readD, readE, readF, readG := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx), paramE(ctx), paramF(ctx), paramG(ctx)
		return func(args []*vector.Vector, n int) func(int) (R, error) {
			a, b, c, d, e, f, g := readA(args, n), readB(args, n), readC(args, n), readD(args, n), readE(args, n), readF(args, n), readG(args, n)
			return func(row int) (R, error) { return body(a[row], b[row], c[row], d[row], e[row], f[row], g[row]) }
		}
	})
}

// Func8 is [Func1] for 8 parameters.
func Func8[A, B, C, D, E, F, G, H, R any](name string, body func(A, B, C, D, E, F, G, H) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	paramD := param[D](s)
	paramE := param[E](s)
	paramF := param[F](s)
	paramG := param[G](s)
	paramH := param[H](s)
	return scalar(s, func(ctx *Context) binder[func(int) (R, error)] {
		readA, readB, readC, readD, readE, readF, readG, readH := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx), paramE(ctx), paramF(ctx), paramG(ctx), paramH(ctx)
		return func(args []*vector.Vector, n int) func(int) (R, error) {
			a, b, c, d, e, f, g, h := readA(args, n), readB(args, n), readC(args, n), readD(args, n), readE(args, n), readF(args, n), readG(args, n), readH(args, n)
			return func(row int) (R, error) { return body(a[row], b[row], c[row], d[row], e[row], f[row], g[row], h[row]) }
		}
	})
}
