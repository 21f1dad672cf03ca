package dml

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// rejecting returns a condition that fails with an error about a row.
func (t *Target) rejecting(row []expr.Expr, err *pgerr.Error) expr.Expr {
	return t.failing(row, func([]int64) *pgerr.Error { return err })
}

// failing returns a condition that fails with an error which depends on some integers, and which may show the row.
func (t *Target) failing(row []expr.Expr, failure func([]int64) *pgerr.Error, numbers ...expr.Expr) expr.Expr {
	if !t.MayShowRows(t.Table) {
		row = nil
	}
	count := len(numbers)
	return expr.NewCall(&expr.Function{
		Name: "fail", Result: types.Bool, Volatility: expr.Volatile,
		Scalar: func(_ *expr.Call, env expr.Env) expr.Kernel {
			return func(args []*vector.Vector, out *vector.Vector) {
				given := make([]int64, count)
				for i := range out.Len() {
					if out.IsNull(i) {
						continue
					}
					for j := range given {
						given[j] = args[j].Ints()[i]
					}
					out.Mark(i, withFailingRow(failure(given), args[count:], i, env.Settings()))
				}
			}
		},
	}, slices.Concat(numbers, row)...)
}

func withFailingRow(err *pgerr.Error, columns []*vector.Vector, row int, settings *types.Settings) error {
	const longestShown = 64
	if len(columns) == 0 {
		return err
	}
	values := slices.Repeat([]string{"null"}, len(columns))
	for i, column := range columns {
		if column.IsNull(row) {
			continue
		}
		if values[i] = string(column.At(row).AppendText(nil, settings)); len(values[i]) > longestShown {
			values[i] = strings.ToValidUTF8(values[i][:longestShown], "") + "..."
		}
	}
	return err.WithDetail("Failing row contains (%s).", strings.Join(values, ", "))
}
