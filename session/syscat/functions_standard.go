package syscat

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/stored"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// standardPrefix starts the names of the helpers of information_schema, which drivers call.
const standardPrefix = catalog.InformationSchema + "._pg_"

func injectStandard(x *ext.Extensions) {
	injectStable(x, "What information_schema.columns says of a type with a modifier.",
		measure("char_max_length", "character_maximum_length", types.Int4),
		measure("char_octet_length", "character_octet_length", types.Int4),
		measure("numeric_precision", "numeric_precision", types.Int4),
		measure("numeric_precision_radix", "numeric_precision_radix", types.Int4),
		measure("numeric_scale", "numeric_scale", types.Int4),
		measure("datetime_precision", "datetime_precision", types.Int4))
	x.InjectFunction(ext.Set1(standardPrefix+"expandarray",
		func(a vector.Array, emit func(types.RecordValue) error) (err error) {
			for i := 0; i < a.Len() && err == nil; i++ {
				err = emit(types.RecordValue{a.At(i).Value(), int64(i + 1)})
			}
			return err
		}).Signature(types.Any, types.AnyArray).Returns(func(args []expr.Expr) (*types.Type, error) {
		return types.RecordOf(types.Field{Name: "x", Type: args[0].Type().Elem, Typmod: types.NoTypmod},
			types.Field{Name: "n", Type: types.Int4, Typmod: types.NoTypmod}), nil
	}).Doc("An array's elements, numbered from 1."))
}

// measure makes a function that gives a column of information_schema.columns for a type with a modifier.
func measure(name, column string, result *types.Type) *ext.Function {
	return ext.Func2(standardPrefix+name, func(id objectID, typmod int32) (types.Value, error) {
		return valueOf(measures(catalog.OID(id), typmod)[column], result), nil
	}).Signature(result, types.OID, types.Int4)
}

func injectStandardProperties(x *ext.Extensions) {
	injectStable(x, "A column's place in an index.",
		ofObjectWith[objectID](standardPrefix+"index_position", "pg_class",
			func(_ *Snapshot, r *relation, column int16) (int32, error) {
				i := slices.IndexFunc(r.shape.Elements, func(e stored.IndexElement) bool {
					return int64(e.Column) == int64(column)
				})
				return nullUnless(i >= 0, int32(i+1))
			}))
	injectStable(x, "The fields of an interval type with a modifier.", measure("interval_type", "interval_type", types.Text))
	injectStable(x, "Of rows of pg_attribute and pg_type, what the column has or, for a domain, what that is over.",
		underDomain("truetypid", "atttypid", "typbasetype", types.OID),
		underDomain("truetypmod", "atttypmod", "typtypmod", types.Int4))
}

// underDomain makes a function that reads a row of pg_type if it is a domain's, and otherwise one of pg_attribute.
func underDomain(name, ofAttribute, ofDomain string, result *types.Type) *ext.Function {
	return ext.Func2(standardPrefix+name, func(attribute, typ types.RecordValue) (types.Value, error) {
		kind, err := cellOf(typ, "pg_type", "typtype")
		switch {
		case err != nil:
			return nil, err
		case kind == int64('d'):
			return cellOf(typ, "pg_type", ofDomain)
		}
		return cellOf(attribute, "pg_attribute", ofAttribute)
	}).Signature(result, types.AnyRecord, types.AnyRecord)
}

// cellOf reads an integer in a whole row of a table of pg_catalog.
func cellOf(cells types.RecordValue, table, column string) (types.Value, error) {
	i := slices.IndexFunc(definitionOf(catalog.SystemSchema, table).fields, func(f types.Field) bool {
		return f.Name == column
	})
	if i < len(cells) {
		if n, isInteger := cells[i].(int64); isInteger || cells[i] == nil {
			return when(isInteger, n), nil
		}
	}
	return nil, pgerr.New(pgerr.DatatypeMismatch, "the argument is not a row of %s", table)
}
