package partition

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// RowIn returns a row of one table as that of another of its family, which has NULL in a column that it alone has yet.
func RowIn(a *query.Analyzer, other, table *catalog.Object, row []expr.Expr) ([]expr.Expr, error) {
	fields, err := a.Resolver().Fields(other)
	if err != nil || row == nil {
		return nil, err
	}
	arranged := make([]expr.Expr, len(fields))
	for i, place := range other.PlacesIn(table) {
		if arranged[i] = expr.Null(fields[i].Type); place >= 0 {
			arranged[i] = row[place]
		}
	}
	return arranged, nil
}

// boundsOf returns those of a table's partitions, and the key of one of its rows.
func boundsOf(a *query.Analyzer, table *catalog.Object, row []expr.Expr) (_ *bounds, key []expr.Expr, _ error) {
	by := table.Partitioning()
	b := &bounds{strategy: by.Strategy, listed: map[string]*catalog.Object{}, buckets: map[int]map[int]*catalog.Object{}}
	for _, part := range by.Key {
		value, err := a.As(table.OwnedBy()).StoredExpr(part.Text, table, row)
		if err != nil {
			return nil, nil, err
		}
		how, _ := a.ComparisonOf(value)
		compared := kernel.Collate(value, how.Equated)
		if by.Strategy == catalog.ByRange {
			compared = kernel.Collate(value, how.Ordered)
		}
		t := value.Type()
		if class := a.Catalog.HashClass(part); class != nil {
			if compared, err = hashBy(a.As(table.OwnedBy()), class, value); err != nil {
				return nil, nil, err
			}
			t = nil
		}
		key, b.key, b.compared = append(key, compared), append(b.key, t), append(b.compared, compared.Type())
	}
	for _, partition := range a.Catalog.Heirs(table.OID) {
		if err := b.add(partition, partition.Table().Bound); err != nil {
			return nil, nil, err
		}
	}
	return b, key, nil
}

// CheckBound fails unless a table can have one more partition, with a bound.
func CheckBound(a *query.Analyzer, table, partition *catalog.Object, bound *catalog.Bound) error {
	row, err := a.Placeholders(table)
	if err != nil {
		return err
	}
	b, _, err := boundsOf(a, table, row)
	if err != nil {
		return err
	}
	return b.add(partition, bound)
}

// OIDOf returns that of a table, as a constant.
func OIDOf(table catalog.OID) expr.Expr { return &expr.Const{T: types.OID, Value: int64(table)} }

// Is returns the condition that an OID is that of a table.
func Is(oid expr.Expr, table catalog.OID) expr.Expr {
	return kernel.IsTrue(kernel.Compare(expr.OpEqual, oid, OIDOf(table)))
}

// choice returns the OID of the partition that a row of a table belongs in. For none it is 0, or if mustExist an error.
func choice(a *query.Analyzer, table *catalog.Object, row []expr.Expr, mustExist bool) (expr.Expr, error) {
	b, key, err := boundsOf(a, table, row)
	if err != nil {
		return nil, err
	}
	missing := missingPartition(a, table)
	return expr.NewCall(&expr.Function{
		Name: "partition of " + table.Name, Result: types.OID,
		Scalar: func(_ *expr.Call, env expr.Env) expr.Kernel {
			f := &finder{bounds: b}
			return func(key []*vector.Vector, out *vector.Vector) {
				for row := range out.Len() {
					if out.IsNull(row) {
						continue
					}
					switch found := f.find(key, row); {
					case found != nil:
						out.Ints()[row] = int64(found.OID)
					case mustExist:
						out.Mark(row, missing(key, row, env.Settings()))
					default:
						out.Ints()[row] = 0
					}
				}
			}
		},
	}, key...), nil
}

// missingPartition makes the error for a key, which it shows only to a role that may read the table.
func missingPartition(a *query.Analyzer, table *catalog.Object) func([]*vector.Vector, int, *types.Settings) error {
	err := pgerr.New(pgerr.CheckViolation, `no partition of relation "%s" found for row`, table.Name).
		Violating(table.Schema, table.Name, "")
	isHidden := !a.MayShowRows(table)
	var names []string
	for _, part := range table.Partitioning().Key {
		if names = append(names, part.Text.SQL); part.Column != 0 {
			names[len(names)-1] = table.Column(part.Column).Name
		}
		isHidden = isHidden || a.Catalog.HashClass(part) != nil // it is the hash that is passed
	}
	return func(key []*vector.Vector, row int, settings *types.Settings) error {
		if isHidden {
			return err
		}
		values := slices.Repeat([]string{"null"}, len(key))
		for i, part := range key {
			if !part.IsNull(row) {
				values[i] = string(part.At(row).AppendText(nil, settings))
			}
		}
		return err.WithDetail("Partition key of the failing row contains (%s) = (%s).",
			strings.Join(names, ", "), strings.Join(values, ", "))
	}
}

// Route adds to a plan the OID of the leaf that each row of a partitioned table belongs in, where a condition holds.
func Route(
	a *query.Analyzer,
	table *catalog.Object,
	input plan.Node,
	row []expr.Expr,
	where expr.Expr,
) (plan.Node, expr.Expr, error) {
	var leaf expr.Expr = &expr.Case{Args: []expr.Expr{where, OIDOf(table.OID), expr.Null(types.OID)}}
	for level := []*catalog.Object{table}; len(level) > 0; {
		var arms []expr.Expr
		var below []*catalog.Object
		for _, parent := range level {
			own, err := RowIn(a, parent, table, row)
			if err != nil {
				return nil, nil, err
			}
			chosen, err := choice(a, parent, own, true)
			if err != nil {
				return nil, nil, err
			}
			arms, below = append(arms, Is(leaf, parent.OID), chosen), append(below, a.Catalog.Heirs(parent.OID)...)
		}
		stage := plan.Extend(input)
		leaf = stage.Column(&expr.Case{Args: append(arms, leaf)})
		input, level = stage.Node(), slices.DeleteFunc(below, func(o *catalog.Object) bool { return !o.IsPartitioned() })
	}
	return input, leaf, nil
}

// Belongs returns the condition that a row is within the bounds of a table and of those that it is a partition of.
func Belongs(a *query.Analyzer, table *catalog.Object, row []expr.Expr) (expr.Expr, error) {
	var tests []expr.Expr
	child := table
	for _, parent := range a.Catalog.Ancestors(table) {
		own, err := RowIn(a, parent, table, row)
		if err != nil {
			return nil, err
		}
		chosen, err := choice(a, parent, own, false)
		if err != nil {
			return nil, err
		}
		tests, child = append(tests, Is(chosen, child.OID)), parent
	}
	return expr.And(tests...), nil
}
