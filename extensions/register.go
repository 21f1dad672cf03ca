package extensions

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Register injects [FuncOf] of the body, and returns it to be described further. It panics where FuncOf fails.
func (x *Extensions) Register(name string, body any) *Function {
	f, err := FuncOf(name, body)
	if err != nil {
		panic("extensions: " + err.Error())
	}
	x.InjectFunction(f)
	return f
}

// FuncOf makes a scalar function of any Go function that returns a value, or a
// value and an error. Its Go types give the signature:
//
//   - bool, int16, int32, int64, int, float32, float64, string, []byte, time.Time,
//     the value types of package types, any [Typed] and any type given to
//     [DefineType] stand for their SQL types;
//   - a slice is an array, a map is a map, and a struct is a row of its exported
//     fields, which are named in snake case or by the tag `sql:"name"`;
//   - a pointer or a [Nullable] may be NULL. A NULL for another argument gives NULL
//     without a call, and one inside it is an error;
//   - a variadic parameter takes one or more arguments, and *[Context] takes none.
//
// The name folds to lower case, as one does that SQL gives without quotes.
//
// The body runs on several goroutines at once, and must clone a string to keep it.
// Up to two plain numbers or strings are passed in a typed loop, and the rest by reflection.
func FuncOf(name string, body any) (*Function, error) {
	value := reflect.ValueOf(body)
	if value.Kind() != reflect.Func || value.IsNil() {
		return nil, fmt.Errorf("the body of %s must be a function, not %T", name, body)
	}
	if f := typedLoop(name, body); f != nil {
		return f, nil
	}
	r, err := reflectBody(value)
	if err != nil {
		return nil, fmt.Errorf("function %s: %w", name, err)
	}
	fn := &expr.Function{
		Name: foldName(name), Result: r.result.sql, Variadic: r.rest != nil, Strict: r.rest == nil, Scalar: r.kernel,
	}
	for _, param := range r.params {
		if param != nil {
			fn.Params, fn.Strict = append(fn.Params, param.sql), fn.Strict && !param.nullable
		}
	}
	return &Function{fn}, nil
}

// reflectedBody is a function that is called by reflection.
type reflectedBody struct {
	body reflect.Value
	// params is nil for a *Context. For a variadic one it has the element, and rest the slice.
	params []*mapping
	rest   *mapping
	result *mapping
}

func reflectBody(body reflect.Value) (r *reflectedBody, err error) {
	t := body.Type()
	if n := t.NumOut(); n == 0 || n > 2 || n == 2 && t.Out(1) != reflect.TypeFor[error]() {
		return nil, errors.New("it must return a value, or a value and an error")
	}
	r = &reflectedBody{body: body, params: make([]*mapping, t.NumIn())}
	for i := range r.params {
		switch in := t.In(i); {
		case in == reflect.TypeFor[*Context]():
		case t.IsVariadic() && i == t.NumIn()-1:
			if r.params[i], err = mappingOf(in.Elem(), nil); err == nil {
				r.rest = sliceMapping(in, r.params[i])
			}
		default:
			r.params[i], err = mappingOf(in, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	r.result, err = mappingOf(t.Out(0), nil)
	return r, err
}

func (r *reflectedBody) kernel(call *expr.Call, env expr.Env) expr.Kernel {
	c, in, invoke := &Context{Env: env, call: call}, make([]reflect.Value, len(r.params)), r.body.Call
	if r.rest != nil {
		invoke = r.body.CallSlice
	}
	for i, param := range r.params {
		if in[i] = reflect.New(r.body.Type().In(i)).Elem(); param == nil {
			in[i] = reflect.ValueOf(c)
		}
	}
	compute := func(args []*vector.Vector) error {
		if err := r.readRow(args, c.row, call.Spread, in); err != nil {
			return err
		}
		results := invoke(in)
		if len(results) == 2 && !results[1].IsNil() {
			return results[1].Interface().(error)
		}
		return r.result.write(c.out, c.row, results[0])
	}
	canBeLarge := vector.IsWide(call.T)
	return func(args []*vector.Vector, out *vector.Vector) {
		c.out, c.text = out, c.text[:0]
		run := func(start, end int) {
			for c.row = start; c.row < end; c.row++ {
				if out.IsNull(c.row) {
					continue
				}
				if err := compute(args); err != nil {
					c.fail(err)
				}
			}
		}
		if canBeLarge {
			c.charging(args, out.Len(), run)
		} else {
			run(0, out.Len())
		}
	}
}

// readRow sets the arguments of one call. It returns ErrNull if there is to be none.
func (r *reflectedBody) readRow(args []*vector.Vector, row int, spread bool, in []reflect.Value) (failure error) {
	read := func(m *mapping, arg *vector.Vector, into reflect.Value) {
		if !m.nullable && arg.IsNull(row) {
			failure = ErrNull
		} else if failure == nil {
			failure = m.load(arg.At(row), into)
		}
	}
	for i, param := range r.params {
		switch {
		case param == nil:
		case r.rest == nil || i < len(in)-1:
			read(param, args[0], in[i])
			args = args[1:]
		case spread:
			read(r.rest, args[0], in[i])
		default:
			in[i].Set(reflect.MakeSlice(in[i].Type(), len(args), len(args)))
			for j, arg := range args {
				read(param, arg, in[i].Index(j))
			}
		}
	}
	return failure
}
