package extensions

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// loop runs a body on the rows from row up to end. Each arity has its own, so that a row costs one call.
type loop[R any] func(o *output[R], row, end int)

// output takes a batch's results.
type output[R any] struct {
	*Context
	skip []bool
	// values are the vector's own if it holds Rs. If not, set moves each there at once, or else setAll at the end.
	values []R
	set    func(out *vector.Vector, row int, value R)
}

// enters moves on to the next row that needs a call, if there is one.
func (o *output[R]) enters(row *int, end int) bool {
	for *row < end && *row < len(o.skip) && o.skip[*row] {
		*row++
	}
	o.row = *row
	return *row < end
}

func (o *output[R]) finish(err error) {
	if err != nil {
		o.fail(err)
	} else {
		o.set(o.out, o.row, o.values[o.row])
	}
}

// scalar makes a kernel of a body's loop.
func scalar[R any](s *signature, bind func(*Context) binder[loop[R]]) *Function {
	g := result[R](s)
	s.fn.Scalar = func(call *expr.Call, env expr.Env) expr.Kernel {
		c := &Context{Env: env, call: call}
		bound, o := bind(c), &output[R]{Context: c}
		if g.direct == nil && g.setAll == nil {
			o.set = g.set
		}
		canBeLarge := vector.IsWide(call.T)
		return func(args []*vector.Vector, out *vector.Vector) {
			if !s.fn.Strict {
				s.skipped(args, out.WritableNulls)
			}
			n := out.Len()
			c.out, c.text = out, c.text[:0]
			run := bound(args, n)
			if o.skip = out.Nulls(); g.direct != nil {
				o.values = g.direct(out)
			} else {
				o.values = slices.Grow(o.values[:0], n)[:n]
			}
			if canBeLarge {
				c.charging(args, n, func(start, end int) { run(o, start, end) })
			} else {
				run(o, 0, n)
			}
			if g.setAll != nil {
				g.setAll(out, o.values)
			}
		}
	}
	return &Function{s.fn}
}

// Func0 makes a scalar function of a body without parameters.
func Func0[R any](name string, body func() (R, error)) *Function {
	s := newSignature(name)
	return scalar(s, func(*Context) binder[loop[R]] {
		return func([]*vector.Vector, int) loop[R] {
			return func(o *output[R], row, end int) {
				var err error
				for ; o.enters(&row, end); row++ {
					if o.values[row], err = body(); err != nil || o.set != nil {
						o.finish(err)
					}
				}
			}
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
	return scalar(s, func(ctx *Context) binder[loop[R]] {
		readA := paramA(ctx)
		return func(args []*vector.Vector, n int) loop[R] {
			a := readA(args, n)
			return func(o *output[R], row, end int) {
				var err error
				for ; o.enters(&row, end); row++ {
					if o.values[row], err = body(a[row]); err != nil || o.set != nil {
						o.finish(err)
					}
				}
			}
		}
	})
}

// Func2 is [Func1] for 2 parameters.
func Func2[A, B, R any](name string, body func(A, B) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	return scalar(s, func(ctx *Context) binder[loop[R]] {
		readA, readB := paramA(ctx), paramB(ctx)
		return func(args []*vector.Vector, n int) loop[R] {
			a, b := readA(args, n), readB(args, n)
			return func(o *output[R], row, end int) {
				var err error
				for ; o.enters(&row, end); row++ {
					if o.values[row], err = body(a[row], b[row]); err != nil || o.set != nil {
						o.finish(err)
					}
				}
			}
		}
	})
}

// Func3 is [Func1] for 3 parameters.
func Func3[A, B, C, R any](name string, body func(A, B, C) (R, error)) *Function {
	s := newSignature(name)
	paramA := param[A](s)
	paramB := param[B](s)
	paramC := param[C](s)
	return scalar(s, func(ctx *Context) binder[loop[R]] {
		readA, readB, readC := paramA(ctx), paramB(ctx), paramC(ctx)
		return func(args []*vector.Vector, n int) loop[R] {
			a, b, c := readA(args, n), readB(args, n), readC(args, n)
			return func(o *output[R], row, end int) {
				var err error
				for ; o.enters(&row, end); row++ {
					if o.values[row], err = body(a[row], b[row], c[row]); err != nil || o.set != nil {
						o.finish(err)
					}
				}
			}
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
	return scalar(s, func(ctx *Context) binder[loop[R]] {
		readA, readB, readC, readD := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx)
		return func(args []*vector.Vector, n int) loop[R] {
			a, b, c, d := readA(args, n), readB(args, n), readC(args, n), readD(args, n)
			return func(o *output[R], row, end int) {
				var err error
				for ; o.enters(&row, end); row++ {
					if o.values[row], err = body(a[row], b[row], c[row], d[row]); err != nil || o.set != nil {
						o.finish(err)
					}
				}
			}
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
	return scalar(s, func(ctx *Context) binder[loop[R]] {
		readA, readB, readC, readD, readE := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx), paramE(ctx)
		return func(args []*vector.Vector, n int) loop[R] {
			a, b, c, d, e := readA(args, n), readB(args, n), readC(args, n), readD(args, n), readE(args, n)
			return func(o *output[R], row, end int) {
				var err error
				for ; o.enters(&row, end); row++ {
					if o.values[row], err = body(a[row], b[row], c[row], d[row], e[row]); err != nil || o.set != nil {
						o.finish(err)
					}
				}
			}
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
	return scalar(s, func(ctx *Context) binder[loop[R]] {
		readA, readB, readC, readD, readE, readF := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx), paramE(ctx), paramF(ctx)
		return func(args []*vector.Vector, n int) loop[R] {
			a, b, c, d, e, f := readA(args, n), readB(args, n), readC(args, n), readD(args, n), readE(args, n), readF(args, n)
			return func(o *output[R], row, end int) {
				var err error
				for ; o.enters(&row, end); row++ {
					if o.values[row], err = body(a[row], b[row], c[row], d[row], e[row], f[row]); err != nil || o.set != nil {
						o.finish(err)
					}
				}
			}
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
	return scalar(s, func(ctx *Context) binder[loop[R]] {
		readA, readB, readC, readD, readE, readF, readG := paramA(ctx), paramB(ctx), paramC(ctx), paramD(ctx), paramE(
			ctx), paramF(ctx), paramG(ctx)
		return func(args []*vector.Vector, n int) loop[R] {
			a, b, c, d, e, f, g := readA(args, n), readB(args, n), readC(args, n), readD(args, n), readE(args,
				n), readF(args, n), readG(args, n)
			return func(o *output[R], row, end int) {
				var err error
				for ; o.enters(&row, end); row++ {
					if o.values[row], err = body(a[row], b[row], c[row], d[row], e[row], f[row], g[row]); err != nil ||
						o.set != nil {
						o.finish(err)
					}
				}
			}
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
	return scalar(s, func(ctx *Context) binder[loop[R]] {
		readA, readB, readC, readD, readE, readF, readG, readH := paramA(ctx), paramB(ctx), paramC(ctx), paramD(
			ctx), paramE(ctx), paramF(ctx), paramG(ctx), paramH(ctx)
		return func(args []*vector.Vector, n int) loop[R] {
			a, b, c, d, e, f, g, h := readA(args, n), readB(args, n), readC(args, n), readD(args, n), readE(args,
				n), readF(args, n), readG(args, n), readH(args, n)
			return func(o *output[R], row, end int) {
				var err error
				for ; o.enters(&row, end); row++ {
					if o.values[row], err = body(a[row], b[row], c[row], d[row], e[row], f[row], g[row], h[row]); err != nil || o.set != nil {
						o.finish(err)
					}
				}
			}
		}
	})
}
