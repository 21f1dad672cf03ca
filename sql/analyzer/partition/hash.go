package partition

import (
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// hashBy returns the hash that an operator class made with SQL gives a value, which is NULL for NULL.
func hashBy(a *query.Analyzer, class *catalog.Object, value expr.Expr) (expr.Expr, error) {
	d := class.OperatorClass()
	call, err := query.ParseExpr(d.Text)
	if err != nil {
		return nil, err
	}
	s := query.NewScope(nil).Seeing([]*query.Item{{Fields: []query.Field{{Name: "value", Value: value}}}})
	hash, err := a.Under(d.Text, a.Privileges).WithoutGuard().Expr(s.In(query.Clause{Name: "partition key"}), call)
	if err != nil {
		return nil, err
	}
	return &expr.Case{Args: []expr.Expr{kernel.IsNull(value), expr.Null(types.Int8), hash}}, nil
}

// RowHash returns the hash of the values of a key of a table that is partitioned by hash.
func RowHash(a *query.Analyzer, table *catalog.Object, key []types.Value) (hash uint64, _ error) {
	for i, part := range table.Partitioning().Key {
		f, err := a.Resolver().Field(part.Type)
		if err != nil {
			return 0, err
		}
		value := key[i]
		if class := a.Catalog.HashClass(part); class != nil {
			call, err := hashBy(a, class, &expr.Const{T: f.Type, Value: value})
			if err != nil {
				return 0, err
			}
			if value, err = (&expr.Interpreter{Env: a.Env}).Eval(call); err != nil {
				return 0, err
			}
			f.Type = nil
		}
		hash = catalog.AddToRowHash(hash, value, f.Type)
	}
	return hash, nil
}
