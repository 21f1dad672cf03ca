package syscat

import (
	"time"

	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Session lists what the asking session holds under a name.
type Session interface {
	Statements(yield func(name string, statement Statement) bool)
	Cursors(yield func(name string, cursor Cursor) bool)
}

// Statement describes one that is prepared.
type Statement struct {
	Text     string
	Prepared time.Time
	Params   []*types.Type
	Fields   []types.Field
	FromSQL  bool
	// Runs counts its executions, each of which has a plan for its own values.
	Runs int64
}

// Cursor describes one that is declared, or a portal of the protocol.
type Cursor struct {
	Text                  string
	Created               time.Time
	Held, Binary, Scrolls bool
}

func statementRows(s *Snapshot, add adder) {
	for name, p := range s.Own.Statements {
		var params, results []uint32
		for _, t := range p.Params {
			params = append(params, t.WireOID())
		}
		for _, f := range p.Fields {
			results = append(results, f.Type.WireOID())
		}
		add(row{
			"name": name, "statement": Shown(p.Text, len(p.Text)), "prepare_time": timeCell(p.Prepared),
			"parameter_types": params, "result_types": when(p.Fields != nil, results),
			"from_sql": p.FromSQL, "generic_plans": either(params == nil, p.Runs, 0),
			"custom_plans": either(params == nil, 0, p.Runs),
		})
	}
}

func cursorRows(s *Snapshot, add adder) {
	for name, c := range s.Own.Cursors {
		add(row{"name": name, "statement": Shown(c.Text, len(c.Text)), "is_holdable": c.Held, "is_binary": c.Binary,
			"is_scrollable": c.Scrolls, "creation_time": timeCell(c.Created)})
	}
}
