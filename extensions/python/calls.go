package python

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

type request struct {
	Action   string    `json:"action"`
	Function *function `json:"function"`
	Rows     [][]any   `json:"rows"`
	batch    []byte
}

type reply struct {
	Values []any
	// Failures are those of single rows, and Failure that of the request.
	Failures map[int]*exception
	Failure  *exception
	// More says that another reply follows, and Arrow that a batch does.
	More, Arrow bool
	batch       []byte
}

type exception struct{ Message, Traceback string }

func (f *function) raised(code pgerr.Code, e *exception) error {
	printable := strings.NewReplacer("\x00", `\x00`).Replace
	return pgerr.New(code, "function %s: %s", f.Name, printable(e.Message)).WithDetail("%s", printable(e.Traceback))
}

// call sends a request, and gives each reply to take.
func (f *function) call(ctx context.Context, q request, take func(reply) error) error {
	q.Function = f
	header, err := json.Marshal(q)
	if err != nil {
		return err
	}
	var failure *exception
	err = f.workers.use(ctx, func(w *worker) error {
		err := w.send(header)
		if err == nil && q.batch != nil {
			err = w.send(q.batch)
		}
		for r := (reply{More: true}); r.More && err == nil; {
			if r, err = w.reply(); err == nil && r.Failure == nil {
				err = take(r)
			}
			failure = r.Failure
		}
		return err
	})
	switch {
	case err != nil || failure == nil:
		return err
	case q.batch != nil: // no row is known to be at fault, so try() must not make them all NULL
		return f.raised(pgerr.SystemError, failure)
	}
	return f.raised(pgerr.ExternalRoutineException, failure)
}

func (w *worker) reply() (r reply, err error) {
	frame, err := w.receive()
	if err == nil {
		err = json.Unmarshal(frame, &r)
	}
	if err == nil && r.Arrow {
		r.batch, err = w.receive()
	}
	return r, err
}

// kernel gives run the rows that need a value.
func (f *function) kernel(run func(env expr.Env, args []*vector.Vector, rows []int32, out *vector.Vector) error) func(*expr.Call, expr.Env) expr.Kernel {
	return func(_ *expr.Call, env expr.Env) expr.Kernel {
		return func(args []*vector.Vector, out *vector.Vector) {
			var rows []int32
			for row := range out.Len() {
				if !out.IsNull(row) {
					rows = append(rows, int32(row))
				}
			}
			if rows == nil {
				return
			}
			if err := run(env, args, rows, out); err != nil {
				for _, row := range rows {
					out.Mark(int(row), err)
				}
			}
		}
	}
}

func (f *function) runRows(env expr.Env, args []*vector.Vector, rows []int32, out *vector.Vector) error {
	settings, q := exactSettings(env), request{Action: "rows"}
	for _, row := range rows {
		q.Rows = append(q.Rows, encodeRow(args, int(row), settings))
	}
	return f.call(env.Context(), q, func(r reply) error {
		for i, row := range rows {
			if e := r.Failures[i]; e != nil {
				out.Mark(int(row), f.raised(pgerr.ExternalRoutineException, e))
			} else if value, err := decode(out.Type(), r.Values[i], settings); err != nil {
				out.Mark(int(row), err)
			} else {
				out.Set(int(row), value)
			}
		}
		return nil
	})
}

func (f *function) generator(call *expr.Call, env expr.Env) expr.Generator {
	settings := exactSettings(env)
	return func(args []*vector.Vector, row int, next func() (*vector.Vector, int, error)) error {
		if call.Fn.Strict && slices.ContainsFunc(args, func(arg *vector.Vector) bool { return arg.IsNull(row) }) {
			return nil
		}
		return f.call(env.Context(), request{Action: "set", Rows: [][]any{encodeRow(args, row, settings)}}, func(r reply) error {
			for _, encoded := range r.Values {
				value, err := decode(call.T, encoded, settings)
				if err != nil {
					return err
				}
				out, at, err := next()
				if err != nil {
					return err
				}
				out.Set(at, value)
			}
			return nil
		})
	}
}

func (f *function) runArrow(env expr.Env, args []*vector.Vector, rows []int32, out *vector.Vector) error {
	settings := exactSettings(env)
	batch, err := arrowBatch(args, rows, out.Type(), settings)
	if err == nil {
		err = f.call(env.Context(), request{Action: "arrow", batch: batch}, func(r reply) error {
			stream, err := ipc.NewReader(bytes.NewReader(r.batch))
			if err != nil {
				return err
			}
			defer stream.Release()
			if !stream.Next() {
				return cmp.Or(stream.Err(), errors.New("the reply has no batch"))
			}
			results, err := vector.FromArrow(out.Type(), stream.Record().Column(0), settings)
			for i := 0; i < len(rows) && err == nil; i++ {
				out.SetRef(int(rows[i]), results.At(i))
			}
			return err
		})
	}
	if err != nil && pgerr.From(err).Code < pgerr.DiskFull { // the fault of one row, which all would bear
		return pgerr.New(pgerr.SystemError, "function %s: %v", f.Name, err)
	}
	return err
}

// arrowBatch returns a stream of the arguments, and of a column of NULLs that has the result's type.
func arrowBatch(args []*vector.Vector, rows []int32, result *types.Type, settings *types.Settings) ([]byte, error) {
	fields, columns := make([]arrow.Field, len(args)+1), make([]arrow.Array, len(args)+1)
	for i := range columns {
		var chosen vector.Vector
		if i < len(args) {
			chosen.Gather(args[i], rows)
		} else {
			chosen.Repeat(vector.Of(result, nil).At(0), len(rows))
		}
		var err error
		fields[i] = vector.ArrowField(types.Field{Type: chosen.Type(), Typmod: types.NoTypmod})
		if columns[i], err = chosen.ToArrow(fields[i].Type, settings); err != nil {
			return nil, err
		}
	}
	var data bytes.Buffer
	schema := arrow.NewSchema(fields, nil)
	stream := ipc.NewWriter(&data, ipc.WithSchema(schema))
	err := errors.Join(stream.Write(array.NewRecord(schema, columns, int64(len(rows)))), stream.Close())
	return data.Bytes(), err
}
