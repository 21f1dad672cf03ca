package syscat

// Numbers of transactions and positions in PostgreSQL's log, which applications keep and compare as values.

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// xid8Type is held with its top bit flipped, so that it sorts as an unsigned number.
var xid8Type = types.New(types.Type{
	OID: 5069, ArrayOID: 271, Name: "xid8", Kind: types.KindInt, Size: 8, Category: types.CategoryUser,
	Codec: &types.Codec[int64]{
		Parse: parseXID8,
		Append: func(dst []byte, n int64, _ *types.Settings) []byte {
			return strconv.AppendUint(dst, uint64(flipped(n)), 10)
		},
		ParseBinary: func(data []byte) (int64, error) {
			n, err := int8Codec.ParseBinary(data)
			return flipped(n), err
		},
		AppendBinary: func(dst []byte, n int64) []byte { return int8Codec.AppendBinary(dst, flipped(n)) },
	},
})

var int8Codec = types.Int8.Codec.(*types.Codec[int64])

func flipped(n int64) int64 { return n ^ math.MinInt64 }

// parseXID8 reads as C does: 0x starts hexadecimal, 0 octal, and a negative number wraps round.
func parseXID8(text string, _ *types.Settings) (int64, error) {
	digits, isNegative := number.CutSign(strings.ToLower(number.TrimSpace(text)))
	n, err := strconv.ParseUint(digits, 0, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax) || strings.ContainsAny(digits, "_o") || strings.HasPrefix(digits, "0b"):
		return 0, number.SyntaxError("xid8", text)
	case err != nil:
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, `value "%s" is out of range for type xid8`, text)
	}
	return flipped(int64(either(isNegative, -n, n))), nil
}

func injectPositions(x *ext.Extensions) {
	x.InjectType(xid8Type)
	kernel.InjectComparisons(x, "xid8", xid8Type, xid8Type)
	kernel.InjectMinMax(x, xid8Type)
	x.InjectCast(ext.Explicit,
		ext.Func1("xid", func(n int64) (int64, error) { return int64(uint32(n)), nil }).Signature(xidType, xid8Type))
	injectStable(x, "The transaction's number, as txid_current gives it.",
		ext.Func1("pg_current_xact_id", func(c *ext.Context) (int64, error) {
			return flipped(snapshotOf(c).Transaction()), nil
		}).Signature(xid8Type))

	const doc = "Arithmetic on positions, in bytes."
	distance := ext.Func2("pg_lsn_mi", func(a, b int64) (types.NumericValue, error) {
		return numeric.FromBig(new(big.Int).Sub(unsigned(a), unsigned(b)), 0), nil
	}).Signature(types.Numeric, lsnType, lsnType).Doc(doc)
	x.InjectOperator("-", distance)
	x.InjectFunction(distance.Named("pg_wal_lsn_diff"),
		ext.Func1("pg_lsn", toPosition).Signature(lsnType, types.Numeric).Doc("The position at so many bytes."))
	for op := expr.OpEqual; op <= expr.OpGreaterOrEqual; op++ { // by their distance, as the top bit is no sign
		compare := ext.Builder("pg_lsn_"+kernel.ComparisonSuffixes[op],
			func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
				return b.SQL("$1 - $2 "+op.Symbol()+" 0", args...)
			})
		x.InjectOperator(op.Symbol(), compare.Signature(types.Bool, lsnType, lsnType).Doc("The operator "+op.Symbol()+"."))
	}
	for symbol, name := range map[string]string{"+": "pg_lsn_pli", "-": "pg_lsn_mii"} {
		x.InjectOperator(symbol, ext.Builder(name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return b.SQL("pg_catalog.pg_lsn(($1 - pg_lsn '0/0') "+symbol+" $2)", args...)
		}).Signature(lsnType, lsnType, types.Numeric).Doc(doc))
	}
}

func unsigned(n int64) *big.Int { return new(big.Int).SetUint64(uint64(n)) }

func toPosition(n types.NumericValue) (int64, error) {
	if !n.IsFinite() {
		return 0, pgerr.Unsupported("converting NaN or an infinity to pg_lsn")
	}
	whole, err := n.Round(0)
	if err != nil {
		return 0, err
	}
	bytes, _ := whole.Big()
	if !bytes.IsUint64() {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "pg_lsn out of range")
	}
	return int64(bytes.Uint64()), nil
}
