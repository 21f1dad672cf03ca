package utility

import (
	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func Declare(a *query.Analyzer, n *pg.DeclareCursorStmt) (_ command.Command, err error) {
	const binary, scroll, noScroll, hold = 0x1, 0x2, 0x4, 0x20
	d := &command.Declare{
		Name: n.Portalname, Hold: n.Options&hold != 0, Binary: n.Options&binary != 0, Scroll: n.Options&scroll != 0,
		NoScroll: n.Options&noScroll != 0,
	}
	if d.Scroll && d.NoScroll {
		return nil, pgerr.New(pgerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	}
	if d.Query, err = dml.Analyze(a, n.Query); err != nil {
		return nil, err
	}
	if d.Query.Writes != nil || d.Query.Locks != nil && (d.Hold || d.Scroll) {
		return nil, pgerr.Unsupported("a cursor that changes rows, or that locks them and has SCROLL or WITH HOLD,")
	}
	if !d.Hold {
		dml.IdentifyRows(d.Query)
	}
	return d, nil
}

func Fetch(n *pg.FetchStmt) *command.Fetch {
	f := &command.Fetch{
		Name: n.Portalname, Count: n.HowMany, Move: n.Ismove, Absolute: n.Direction == pg.FetchDirection_FETCH_ABSOLUTE,
	}
	f.Single = f.Absolute || n.Direction == pg.FetchDirection_FETCH_RELATIVE || f.Count == 0
	if n.Direction == pg.FetchDirection_FETCH_BACKWARD {
		f.Count = -f.Count
	}
	return f
}
