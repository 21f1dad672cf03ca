package dml

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// spelledOut returns the columns of an INSERT, with any that the first stands for in a dialect.
func (t *Target) spelledOut(s *query.Scope, n *pg.InsertStmt) (listed []*pg.Node, _ error) {
	if n.Cols == nil {
		return nil, nil
	}
	add := func(name string) { listed = append(listed, pg.MakeResTargetNodeWithName(name, syntax.Anywhere)) }
	rest := n.Cols[1:]
	switch n.Cols[0].GetResTarget().Name {
	case extensions.OtherColumns:
		if t.views != nil && len(rest) == 0 {
			return nil, nil
		}
		for _, f := range t.Fields {
			isIt := func(c *pg.Node) bool { return strings.EqualFold(c.GetResTarget().Name, f.Name) }
			if !slices.ContainsFunc(rest, isIt) {
				add(f.Name)
			}
		}
	case extensions.NamedColumns:
		r, err := t.Query(s, n.SelectStmt.GetSelectStmt())
		if err != nil {
			return nil, err
		}
		for _, f := range r.Fields[:max(len(r.Fields)-len(rest), 0)] {
			isIt := func(own types.Field) bool { return strings.EqualFold(own.Name, f.Name) }
			if i := slices.IndexFunc(t.Fields, isIt); i >= 0 {
				f.Name = t.Fields[i].Name
			}
			add(f.Name)
		}
	default:
		return n.Cols, nil
	}
	return append(listed, rest...), nil
}
