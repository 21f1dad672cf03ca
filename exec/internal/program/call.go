package program

import (
	"cmp"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func (c *compiler) call(call *expr.Call, b *block) *register {
	registers, variables := make([]*register, len(call.Args)), []int(nil)
	for i, arg := range call.Args {
		if registers[i] = c.compile(arg, b); !registers[i].constant {
			variables = append(variables, i)
		}
	}
	r, kernel, args := c.newRegister(), call.Fn.Scalar(call, c.Env), make([]*vector.Vector, len(registers))
	var memo *dictionaryMemo
	if len(variables) == 1 && call.Fn.Strict && call.Fn.Op != expr.OpRelabel && call.Fn.Volatility != expr.Volatile &&
		call.Args[variables[0]].Type().Kind == types.KindBytes {
		memo = &dictionaryMemo{call: call, kernel: kernel, variable: variables[0], env: c.Env}
	}
	isMetered := vector.IsWide(call.T) && call.Fn.Op != expr.OpRelabel
	if isMetered && c.meter == nil {
		c.meter = memory.NewMeter(c.Env)
	}
	meter := c.meter
	b.steps = append(b.steps, step{result: r, name: named(call.Fn.Name), args: registers, run: func() {
		for i, arg := range registers {
			args[i] = arg.value
		}
		switch {
		case memo != nil && memo.apply(args, &r.own):
		case isMetered:
			applyMetered(meter, kernel, call, args, &r.own, b.n)
		default:
			kernel.Apply(call, args, &r.own, b.n)
		}
	}})
	return r
}

// dictionaryMemo runs a function of one dictionary-coded argument once for each entry.
type dictionaryMemo struct {
	call     *expr.Call
	kernel   expr.Kernel
	variable int
	env      expr.Env

	dictionary *vector.Vector
	rowsSeen   int
	results    *vector.Vector // for the entries, once that has paid
}

func (m *dictionaryMemo) apply(args []*vector.Vector, out *vector.Vector) bool {
	arg := args[m.variable]
	codes, dictionary := arg.Dictionary()
	if dictionary == nil || arg.Marks() != nil {
		return false
	}
	if dictionary != m.dictionary {
		m.dictionary, m.rowsSeen, m.results = dictionary, 0, nil
	}
	if m.rowsSeen += len(codes); m.results == nil && m.rowsSeen >= dictionary.Len() {
		m.results = m.compute(args)
	}
	// An entry that fails may be one that no row uses, so then the rows are computed themselves.
	if m.results == nil || m.results.Marks() != nil {
		return false
	}
	lookUp(out, m.results, codes, arg.Nulls())
	return true
}

// lookUp makes out the results that the codes name, which must never change, but NULL where nulls says so.
func lookUp(out, results *vector.Vector, codes []int32, nulls []bool) {
	if results.Type().Kind == types.KindBytes && results.Nulls() == nil {
		out.Reset(results.Type(), len(codes))
		copy(out.SetDictionary(results), codes)
	} else {
		out.Gather(results, codes)
	}
	if nulls != nil {
		simd.Or(out.WritableNulls(), nulls)
	}
}

func (m *dictionaryMemo) compute(args []*vector.Vector) *vector.Vector {
	n, entries := m.dictionary.Len(), make([]*vector.Vector, len(args))
	for i, arg := range args {
		if entries[i] = (&vector.Vector{}); i == m.variable {
			entries[i].Relabel(m.dictionary, arg.Type())
		} else {
			entries[i].Repeat(arg.At(0), n)
		}
	}
	var results vector.Vector
	if vector.IsWide(m.call.T) {
		meter := memory.NewMeter(m.env)
		defer meter.Release()
		meter.Start(true) // results that are too large come back as marks
		applyMetered(meter, m.kernel, m.call, entries, &results, n)
	} else {
		m.kernel.Apply(m.call, entries, &results, n)
	}
	return results.Clone()
}

func (c *compiler) mapArray(e *expr.Map, b *block) *register {
	array, inner, elements := c.compile(e.Array, b), newBlock(b), c.newRegister()
	inner.known[c.number(&expr.Column{ID: e.ID})] = elements
	body, r := c.compile(e.Body, inner), c.newRegister()
	var flat vector.Flattened
	b.steps = append(b.steps,
		step{result: r, name: named("MAP"), args: []*register{array, body}, blocks: []*block{inner}, run: func() {
			if r.own.Reset(e.T, b.n); !flat.Of(array.value) {
				mapEachRow(array.value, &r.own, &flat, func() *vector.Vector {
					elements.value = flat.Values
					inner.run(len(flat.Owners), flat.Owners)
					return body.value
				})
				return
			}
			owners := flat.Owners
			for row, null := range array.value.Nulls() {
				if null {
					passNull(&r.own, row, array.value, row)
				}
			}
			if len(owners) == 0 {
				return
			}
			elements.value = flat.Values
			inner.run(len(owners), owners)
			r.own.SetElements(array.value, body.value)
			for i, err := range body.value.Marks() {
				if err != nil {
					r.own.Mark(int(owners[i]), err)
				}
			}
		}})
	return r
}

// mapEachRow takes one array at a time, so that only the results have to be held together.
func mapEachRow(arrays, out *vector.Vector, flat *vector.Flattened, run func() *vector.Vector) {
	var one, result vector.Vector
	for row := range arrays.Len() {
		if arrays.IsNull(row) {
			passNull(out, row, arrays, row)
			continue
		}
		one.Slice(arrays, row, row+1)
		if flat.Of(&one); len(flat.Owners) == 0 {
			continue
		}
		for i := range flat.Owners {
			flat.Owners[i] = int32(row)
		}
		values := run()
		result.Reset(out.Type(), 1)
		result.SetElements(&one, values)
		out.Keep(row, result.At(0))
		if err := cmp.Or(values.Marks()...); err != nil {
			out.Mark(row, err)
		}
	}
}

// passNull makes a row NULL, with the error of the row that it comes from, if that has one.
func passNull(out *vector.Vector, row int, from *vector.Vector, fromRow int) {
	if err := from.Err(fromRow); err != nil {
		out.Mark(row, err)
	} else {
		out.SetNull(row)
	}
}
