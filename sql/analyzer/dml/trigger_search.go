package dml

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/textsearch"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/searchtypes"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// withSearchVector is tsvector_update_trigger, and tsvector_update_trigger_column. Their arguments are a column to
// set, a configuration or the column that has one, and the columns to take the words from.
func (t *Target) withSearchVector(f catalog.Firing, newRow []expr.Expr) (expr.Expr, error) {
	arguments := f.Trigger().Arguments
	if !f.Is(catalog.Before, true) || f.Event == catalog.OnDelete || len(arguments) < 3 {
		return nil, pgerr.New(pgerr.InternalError,
			"tsvector_update_trigger must be fired before INSERT or UPDATE for each row, with at least three arguments")
	}
	target, err := t.searchColumn("tsvector", arguments[0], searchtypes.Vector)
	if err != nil {
		return nil, err
	}
	config, err := t.searchConfig(f.Trigger(), newRow)
	if err != nil {
		return nil, err
	}
	args, isStale := []expr.Expr{config}, f.Event == catalog.OnInsert
	for _, name := range arguments[2:] {
		place, err := t.searchColumn("text", name, types.Text, types.Varchar)
		if err != nil {
			return nil, err
		}
		args, isStale = append(args, newRow[place]), isStale || t.assigned[t.columns[place].ID]
	}
	row := slices.Clone(newRow)
	if isStale {
		row[target] = vectorOfTexts.Call(searchtypes.Vector, args...)
	}
	return t.record(row), nil
}

func (t *Target) searchColumn(role, name string, wanted ...*types.Type) (int, error) {
	place := t.Table.ColumnNamed(name)
	switch {
	case place < 0:
		return 0, pgerr.New(pgerr.UndefinedColumn, `%s column "%s" does not exist`, role, name)
	case !slices.Contains(wanted, t.Fields[place].Type):
		return 0, pgerr.New(pgerr.DatatypeMismatch, `column "%s" is not of %s type`, name, wanted[0])
	}
	return place, nil
}

func (t *Target) searchConfig(d *catalog.TriggerDetail, newRow []expr.Expr) (expr.Expr, error) {
	name := d.Arguments[1]
	if d.Function == catalog.UpdateVectorByColumn {
		place, err := t.searchColumn("configuration", name, types.RegConfig)
		return newRow[place], err
	}
	if !strings.Contains(name, ".") {
		return nil, pgerr.New(pgerr.InvalidParameterValue,
			`text search configuration name "%s" must be schema-qualified`, name)
	}
	oid, err := types.RegConfig.Codec.ParseValue(name, t.Env.Settings())
	return &expr.Const{T: types.RegConfig, Value: oid}, err
}

var vectorOfTexts = ext.Func3("tsvector_update_trigger", textsToVector).
	Signature(searchtypes.Vector, types.RegConfig, types.Any)

func textsToVector(c *ext.Context, oid ext.Nullable[int64], texts ext.Rest) (string, error) {
	if !oid.Valid {
		return "", pgerr.New(pgerr.NullValueNotAllowed, "the column of the text search configuration must not be null")
	}
	config, err := textsearch.ConfigOf(c.Env, uint32(oid.Value))
	if err != nil {
		return "", err
	}
	b := textsearch.VectorBuilder{Config: config}
	for i := range texts.Len() {
		if text := texts.At(i); !text.IsNull() {
			b.Add(text.Bytes())
		}
	}
	return b.Vector().Encode()
}
