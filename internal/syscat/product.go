// Package syscat computes the relations that describe the server. To the planner they are ordinary tables.
package syscat

import (
	"context"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// State is what the relations are computed from: the server as one statement sees it.
type State struct {
	Registry *catalog.Registry
	Catalog  *catalog.Catalog
	// Packs are those that are on, in order.
	Packs []string
}

// Find returns a relation of the server's own, or nil.
func Find(state State, schema, name string) *catalog.Object {
	i := slices.IndexFunc(productViews, func(v productView) bool { return v.name == name })
	if schema != catalog.ProductSchema || i < 0 {
		return nil
	}
	const firstOID = 16000
	return &catalog.Object{OID: catalog.OID(firstOID + 3*i), Kind: catalog.Table, Schema: schema, Name: name, FromFiles: true, Source: computed{productViews[i], state}}
}

type productView struct {
	name   string
	fields []types.Field
	rows   func(State) [][]types.Value
}

func column(name string, t *types.Type) types.Field {
	return types.Field{Name: name, Type: t, Typmod: types.NoTypmod}
}

var productViews = []productView{
	{"packs", []types.Field{column("name", types.Text), column("description", types.Text), column("enabled", types.Bool), column("functions", types.Int4)}, packRows},
	{"functions", []types.Field{
		column("pack", types.Text), column("name", types.Text), column("kind", types.Text), column("signature", types.Text),
		column("summary", types.Text), column("example", types.Text), column("example_result", types.Text),
	}, functionRows},
}

func packRows(s State) (rows [][]types.Value) {
	for _, pack := range s.Registry.Packs() {
		on := pack.Name == catalog.CorePack || slices.Contains(s.Packs, pack.Name)
		rows = append(rows, []types.Value{pack.Name, pack.Description, on, int64(len(pack.Functions))})
	}
	return rows
}

func functionRows(s State) (rows [][]types.Value) {
	for _, pack := range s.Registry.Packs() {
		for _, fn := range pack.Functions {
			row := []types.Value{pack.Name, fn.Name, Kind(fn), Signature(fn), fn.Summary, nil, nil}
			if len(fn.Examples) > 0 {
				row[5], row[6] = "SELECT "+fn.Examples[0].SQL, fn.Examples[0].Result
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// Kind returns "aggregate", "window", "table" or "scalar".
func Kind(fn *expr.Function) string {
	switch {
	case fn.Aggregate != nil:
		return "aggregate"
	case fn.Window != nil:
		return "window"
	case fn.Set != nil:
		return "table"
	}
	return "scalar"
}

// Signature prints a function as in "lpad(text, integer) -> text".
func Signature(fn *expr.Function) string {
	params := make([]string, len(fn.Params))
	for i, t := range fn.Params {
		if params[i] = t.String(); fn.Variadic && i == len(params)-1 {
			params[i] += "..."
		}
	}
	return fn.Name + "(" + strings.Join(params, ", ") + ") -> " + fn.Result.String()
}

// computed implements [plan.Source].
type computed struct {
	view  productView
	state State
}

func (c computed) Open(context.Context) (plan.Table, error) {
	return rowTable{c.view.fields, c.view.rows(c.state)}, nil
}

// rowTable is a table of boxed rows, and its one segment.
type rowTable struct {
	fields []types.Field
	rows   [][]types.Value
}

func (t rowTable) Fields() []types.Field    { return t.fields }
func (t rowTable) Segments() []plan.Segment { return []plan.Segment{t} }
func (t rowTable) Rows() int                { return len(t.rows) }
func (t rowTable) Stats(int) plan.Stats     { return plan.Stats{} }

func (t rowTable) Column(_ context.Context, i int) (*vector.Packed, error) {
	v := vector.New(t.fields[i].Type, len(t.rows))
	for row, values := range t.rows {
		v.Set(row, values[i])
	}
	return vector.Pack(v), nil
}
