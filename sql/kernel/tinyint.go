package kernel

import (
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// TinyintModifier is that of a smallint that must fit 8 bits. Only other dialects than PostgreSQL's can write it.
const TinyintModifier int32 = 8

var tinyint = func() *extensions.Function {
	f := extensions.Func2("tinyint", func(n int16, _ int32) (int16, error) {
		if int16(int8(n)) != n {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "tinyint out of range")
		}
		return n, nil
	})
	f.Definition.Op = expr.OpTypmod
	return f
}()

// Tinyint checks that a smallint fits 8 bits.
func Tinyint(e expr.Expr) expr.Expr { return tinyint.Call(types.Int2, e, Int4(int(TinyintModifier))) }
