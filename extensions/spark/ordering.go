package spark

// Within an array or a struct, NULL is the least value in Spark, and the greatest in PostgreSQL.

import (
	"bytes"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func isNested(t *types.Type) bool { return t.IsArray() || t.Kind == types.KindRecord }

// appendSortKey is [vector.Ref.AppendKey] with NULL as the least value, which still comes after the end of an array.
func appendSortKey(dst []byte, value vector.Ref) []byte {
	if value.IsNull() {
		return append(dst, 1)
	}
	dst = append(dst, 2)
	switch t := value.Type(); {
	case t.IsArray():
		for i := range value.Array().Len() {
			dst = appendSortKey(dst, value.Array().At(i))
		}
		return append(dst, 0)
	case t.Kind == types.KindRecord:
		for i := range t.Fields {
			dst = appendSortKey(dst, value.Field(i))
		}
		return dst
	}
	return value.AppendKey(dst)
}

// order is [vector.Compare] by Spark's rule for the parts of values. A whole value that is NULL is still last.
func order(a, b vector.Ref) int {
	if a.IsNull() || b.IsNull() || !isNested(a.Type()) {
		return vector.Compare(a, b)
	}
	return bytes.Compare(appendSortKey(nil, a), appendSortKey(nil, b))
}

var (
	keyOfNested = ext.Func2("sort_key", func(c *ext.Context, value vector.Ref) (string, error) {
		return c.Text(appendSortKey(c.Buffer(), value)), nil
	}).Infallible()
	sortNested = ext.Func2("array_sort", func(c *ext.Context, a vector.Array) (ext.Built, error) {
		values := collections.Elements(c, a)
		slices.SortStableFunc(values, order)
		return collections.Build(c, values)
	})
)

// sortKey is for [ext.Rules].
func sortKey(e expr.Expr) expr.Expr {
	if value := typing.Unpacked(e); isNested(value.Type()) {
		return keyOfNested.Call(types.Bytea, value)
	}
	return e
}

func compare(b ext.Caster, symbol string, left, right expr.Expr) (expr.Expr, error) {
	for _, pair := range [][2]*expr.Expr{{&left, &right}, {&right, &left}} {
		// Only a literal, or another char, is padded to the length of a char.
		if own, other := *pair[0], *pair[1]; own.Type() == types.Bpchar && other.Type() != types.Bpchar &&
			!expr.Is[*expr.Const](b.Folded(other)) {
			*pair[0] = kernel.Relabel(own, types.Text)
		}
	}
	if hasCollation(left.Type()) || hasCollation(right.Type()) {
		keys, err := unify(b, []expr.Expr{left, right}, true)
		if err != nil {
			return nil, err
		}
		left, right = keys[0], keys[1]
	}
	if !isNested(left.Type()) || !slices.Contains([]string{"<", "<=", ">", ">="}, symbol) {
		return engine.Compare(b, symbol, left, right)
	}
	both, err := engine.Unify(b, []expr.Expr{left, right}, false)
	if err != nil {
		return nil, err
	}
	return b.Operator(symbol, sortKey(both[0]), sortKey(both[1]))
}

func orderingCalls() map[string]typing.Builder {
	return map[string]typing.Builder{
		"min, max": typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) {
			if key := sortKey(c.Args[0]); key != c.Args[0] {
				return c.Apply(c.Name+"_by", c.Args[0], key)
			}
			return apply(c)
		}),
		"min_by, max_by": typing.Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
			return c.Apply(c.Name, c.Args[0], sortKey(c.Args[1]))
		}),
		"array_sort": typing.Taking(1, 2, func(c ext.Call) (expr.Expr, error) {
			if t := c.Args[0].Type(); len(c.Args) == 1 && t.IsArray() && isNested(t.Elem) {
				return sortNested.Call(t, c.Args...), nil
			}
			return apply(c)
		}),
		"greatest, least": typing.Taking(2, typing.Many, extreme),
	}
}

func extreme(c ext.Call) (expr.Expr, error) {
	args, err := engine.Unify(c, c.Args, false)
	if err != nil {
		return nil, err
	}
	isText := func(e expr.Expr) bool { return typing.IsText(e.Type()) }
	switch t := args[0].Type(); {
	case slices.ContainsFunc(c.Args, isText) && !isText(args[0]) || t.Nesting == types.Map:
		return nil, typing.Mismatch(c)
	case isNested(t):
		name := map[string]string{"greatest": "array_max", "least": "array_min"}[c.Name]
		return c.Apply(name, kernel.MakeArray(types.ListOf(t), args))
	}
	return kernel.Extreme(map[string]int{"greatest": 1, "least": -1}[c.Name], args), kernel.CheckComparable(args[0].Type())
}
