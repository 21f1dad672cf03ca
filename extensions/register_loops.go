package extensions

import (
	"cmp"

	"github.com/pgsparkd/pgsparkd/vector"
)

// typedLoop returns nil unless the body has one of the shapes that are compiled in.
func typedLoop(name string, body any) *Function {
	return cmp.Or(returning[bool](name, body), returning[int32](name, body), returning[int64](name, body),
		returning[int](name, body), returning[float64](name, body), returning[string](name, body))
}

func returning[R any](name string, body any) *Function {
	switch body := body.(type) {
	case func() (R, error):
		return Func0(name, body)
	case func() R:
		return Func0(name, func() (R, error) { return body(), nil })
	}
	return cmp.Or(unary[bool, R](name, body), unary[int, R](name, body), startingWith[int32, R](name, body),
		startingWith[int64, R](name, body), startingWith[float64, R](name, body), startingWith[string, R](name, body))
}

func startingWith[A, R any](name string, body any) *Function {
	return cmp.Or(unary[A, R](name, body), binary[A, int32, R](name, body), binary[A, int64, R](name, body),
		binary[A, float64, R](name, body), binary[A, string, R](name, body))
}

// unary calls a body without an error from the loop itself: wrapping it for Func1 would cost a call for each row.
func unary[A, R any](name string, body any) *Function {
	switch body := body.(type) {
	case func(A) (R, error):
		return Func1(name, body)
	case func(A) R:
		s := newSignature(name)
		paramA := param[A](s)
		return scalar(s, func(ctx *Context) binder[loop[R]] {
			readA := paramA(ctx)
			return func(args []*vector.Vector, n int) loop[R] {
				a := readA(args, n)
				return func(o *output[R], row, end int) {
					for ; o.enters(&row, end); row++ {
						if o.values[row] = body(a[row]); o.set != nil {
							o.finish(nil)
						}
					}
				}
			}
		})
	}
	return nil
}

func binary[A, B, R any](name string, body any) *Function {
	switch body := body.(type) {
	case func(A, B) (R, error):
		return Func2(name, body)
	case func(A, B) R:
		return Func2(name, func(a A, b B) (R, error) { return body(a, b), nil })
	}
	return nil
}
