package spark

import (
	"slices"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectGenerators(x *ext.Extensions) {
	for _, g := range []struct {
		name, doc, call, result string
		rows                    func(b expr.Binder, list expr.Expr) (expr.Expr, error)
	}{
		{"explode", "A row for each element or entry", "(array(7, 8))", "7\n8", explodedRows},
		{"posexplode", "A row for each element or entry, after its position from 0", "(array(7, 8))", "0\n1", numberedRows},
		{"inline", "A row for each struct", "(array(struct(7, 'a')))", "7", inlinedRows},
	} {
		x.InjectFunction(
			generator(g.name, false, g.rows).Doc(g.doc+".").Example(g.name+g.call, g.result),
			generator(g.name+"_outer", true, g.rows).
				Doc(g.doc+", or one of NULLs if there is none.").Example(g.name+"_outer"+g.call, g.result))
	}
	x.InjectFunction(ofAnyValues("stack", 2, stack).
		Doc("Deals values into that many rows.").Example("stack(2, 'a', 1, 'b', 2)", "a\nb"))
}

var emitRows = ext.Set2("explode", func(rows ext.Nullable[vector.Array], outer bool, emit func(vector.Ref) error) (err error) {
	n := 0
	if rows.Valid {
		n = rows.Value.Len()
	}
	if n == 0 && outer {
		return emit(vector.Ref{})
	}
	for i := 0; i < n && err == nil; i++ {
		err = emit(rows.Value.At(i))
	}
	return err
}).Expands()

// generator makes a set of the structs that rows builds a list of.
func generator(name string, outer bool, rows func(b expr.Binder, list expr.Expr) (expr.Expr, error)) *ext.Function {
	param := map[bool]string{true: "input", false: "collection"}[strings.HasPrefix(name, "inline")]
	return ext.Builder(name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		if args[0].Type().Kind != types.KindArray {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "%s takes an array or a map, not %s", name, args[0].Type())
		}
		list, err := rows(b, args[0])
		if err != nil {
			return nil, err
		}
		return emitRows.Call(list.Type().Elem, list, &expr.Const{T: types.Bool, Value: outer}), nil
	}).Signature(types.AnyRecord, types.Any).Params(param)
}

// explodedColumns returns what an element of a list, or an entry of a map, becomes.
func explodedColumns(list, elem expr.Expr) (names []string, values []expr.Expr) {
	if list.Type().Nesting == types.Map {
		return []string{"key", "value"}, []expr.Expr{kernel.Field(elem, 0), kernel.Field(elem, 1)}
	}
	return []string{"col"}, []expr.Expr{elem}
}

func explodedRows(b expr.Binder, list expr.Expr) (expr.Expr, error) {
	return expr.Transform(list, func(elem expr.Expr) (expr.Expr, error) {
		names, values := explodedColumns(list, elem)
		return makeStruct(b, names, values)
	})
}

func numberedRows(b expr.Binder, list expr.Expr) (expr.Expr, error) {
	return expr.Transform(collections.Numbered(list), func(pair expr.Expr) (expr.Expr, error) {
		names, values := explodedColumns(list, kernel.Field(pair, 0))
		return makeStruct(b, slices.Insert(names, 0, "pos"), slices.Insert(values, 0, kernel.Field(pair, 1)))
	})
}

func inlinedRows(_ expr.Binder, list expr.Expr) (expr.Expr, error) {
	if t := list.Type(); !t.IsArray() || t.Elem.Kind != types.KindRecord {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "inline takes an array of structs, not %s", t)
	}
	return list, nil
}

func stack(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	const mostRows = 10000
	var count int64
	if literal, ok := args[0].(*expr.Const); ok {
		count, _ = literal.Value.(int64)
	}
	if count < 1 || count > mostRows {
		return nil, packkit.Invalid("the number of rows of stack must be a literal from 1 to %d", mostRows)
	}
	values, height := args[1:], int(count)
	columns := make([]expr.Expr, (len(values)+height-1)/height)
	for i := range columns {
		column := slices.Repeat([]expr.Expr{expr.Null(types.Unknown)}, height)
		for position := i; position < len(values); position += len(columns) {
			column[position/len(columns)] = values[position]
		}
		column, err := b.Unify(column...)
		if err != nil {
			return nil, err
		}
		columns[i] = kernel.MakeArray(types.ListOf(column[0].Type()), column)
	}
	rows, err := collections.Zip(columns, func(i int) string { return "col" + strconv.Itoa(i) })
	if err != nil {
		return nil, err
	}
	return emitRows.Call(rows.Type().Elem, rows, expr.False), nil
}
