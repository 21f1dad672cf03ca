package kernel

import (
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var errDissimilarRows = pgerr.New(pgerr.DatatypeMismatch, "cannot compare record types with dissimilar columns")

var makeRecord = &expr.Function{Name: "ROW", Infallible: true,
	Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
		for i, arg := range args {
			out.Field(i).Slice(arg, 0, arg.Len())
		}
	})}

// MakeRecord builds a row of the type from its fields.
func MakeRecord(t *types.Type, fields []expr.Expr) expr.Expr {
	return &expr.Call{T: t, Fn: makeRecord, Args: fields}
}

// AsRecord returns the fields of e if MakeRecord built it.
func AsRecord(e expr.Expr) ([]expr.Expr, bool) {
	if call, ok := e.(*expr.Call); ok && call.Fn == makeRecord {
		return call.Args, true
	}
	return nil, false
}

var field = &expr.Function{Name: "field", Strict: true, Infallible: true,
	Scalar: func(call *expr.Call, _ expr.Env) expr.Kernel {
		i := int(call.Args[1].(*expr.Const).Value.(int64))
		return func(args []*vector.Vector, out *vector.Vector) {
			for row := range out.Len() {
				if !out.IsNull(row) {
					out.SetRef(row, args[0].At(row).Field(i))
				}
			}
		}
	}}

// Field builds the selection of a row's field.
func Field(record expr.Expr, i int) expr.Expr {
	return &expr.Call{T: record.Type().Fields[i].Type, Fn: field, Args: []expr.Expr{record, Int4(i)}}
}

// AsField takes apart what Field built.
func AsField(e expr.Expr) (record expr.Expr, i int, ok bool) {
	if call, isCall := e.(*expr.Call); isCall && call.Fn == field {
		return call.Args[0], int(call.Args[1].(*expr.Const).Value.(int64)), true
	}
	return nil, 0, false
}

// Int4 returns an integer constant.
func Int4(n int) *expr.Const { return &expr.Const{T: types.Int4, Value: int64(n)} }

var vet = extensions.Func2("cast", func(c *extensions.Context, row vector.Ref) (types.Value, error) {
	return c.ResultType().Check(row.Value().(types.RecordValue), c.Settings())
}).Definition

// Vetted passes a row that was made of its fields through its type's check, if that has one.
func Vetted(row expr.Expr) expr.Expr {
	if row.Type().Check == nil {
		return row
	}
	return &expr.Call{T: row.Type(), Fn: vet, Args: []expr.Expr{row}}
}
