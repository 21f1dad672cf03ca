package sparksql

import (
	"maps"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var joinWords = map[plan.JoinKind]string{
	plan.InnerJoin: "JOIN", plan.LeftJoin: "LEFT JOIN", plan.FullJoin: "FULL JOIN", plan.SemiJoin: "SEMI JOIN",
	plan.AntiJoin: "ANTI JOIN",
}

func (r *relation) joinWith(kind plan.JoinKind, right *relation, conditions ...string) {
	if conditions == nil {
		conditions = []string{"true"}
	}
	r.from += "\n" + joinWords[kind] + " " + right.table() + " ON " + strings.Join(conditions, " AND ")
	r.isJoined, r.fails = true, r.fails || right.fails
}

func (t *translator) join(n *plan.Join) *relation {
	if n.Lateral {
		t.refuse("a lateral join runs for each outer row")
	}
	r, right := t.relation(n.Left), t.relation(n.Right)
	if n.Kind != plan.InnerJoin && right.pending != nil || n.Kind == plan.FullJoin && r.pending != nil {
		t.refuse("a join comes after a local filter")
	}
	both := &relation{columns: maps.Clone(r.columns), pending: slices.Concat(r.pending, right.pending)}
	maps.Copy(both.columns, right.columns)
	on, rest := expr.Conjuncts(n.Condition), []expr.Expr(nil)
	if n.Kind == plan.InnerJoin {
		_, rest = n.Keys()
		on = slices.DeleteFunc(slices.Clone(on), func(e expr.Expr) bool { return slices.Contains(rest, e) })
	}
	conditions := mapped(failingLast(mapped(on, func(e expr.Expr) value { return t.needed(both, e) })), sqlOf)
	r.pending, r.fails, r.fewest, r.most = both.pending, r.fails || both.fails, 0, 0
	switch n.Kind {
	case plan.MarkJoin:
		list := &selection{translator: t}
		right.table()
		right.where = conditions
		r.columns[n.Mark.ID], r.fails = list.add(n.Mark,
			value{sql: "EXISTS " + subquery("SELECT 1"+right.body())}), r.fails || right.fails
		r.wrap(list.items, "")
		return r
	case plan.FullJoin:
		t.allowNulls(r)
		fallthrough
	case plan.LeftJoin:
		t.allowNulls(right)
	}
	if r.table(); !n.Kind.TestsForMatch() {
		maps.Copy(r.columns, right.columns)
	}
	if n.Kind == plan.FullJoin {
		r.order = nil
	}
	r.joinWith(n.Kind, right, conditions...)
	if rest == nil {
		return r
	}
	if r = t.filter(r, expr.And(rest...)); on == nil && len(r.pending) > len(both.pending) {
		t.refuse("Spark would send every pair of rows of a join")
	}
	return r
}

// allowNulls makes each column NULL in the rows that an outer join adds.
func (t *translator) allowNulls(r *relation) {
	var present *expr.Column
	list := &selection{translator: t}
	for id, e := range r.columns {
		if t.followsNull(e) {
			continue
		}
		if present == nil {
			present = list.add(expr.NewColumn(types.Bool, "present"), value{sql: "true"})
			r.wrap(list.items, "")
		}
		r.columns[id] = &expr.Case{Args: []expr.Expr{present, e, expr.Null(e.Type())}}
	}
}

// followsNull reports that e is NULL, and does not fail, if the remote columns are.
func (t *translator) followsNull(e expr.Expr) bool {
	switch e := e.(type) {
	case *expr.Column:
		_, isRemote := t.remote[e.ID]
		return isRemote
	case *expr.Call:
		return e.Fn.Strict && slices.ContainsFunc(e.Args, t.followsNull) &&
			!slices.ContainsFunc(e.Args, func(arg expr.Expr) bool { return !t.followsNull(arg) && expr.CanFail(arg) })
	}
	return false
}

// rowsOf translates a subquery that Spark may compute whether or not a row asks for it.
func (t *translator) rowsOf(s *expr.Subquery) *relation {
	root := s.Relation.(*plan.Subplan).Root
	if plan.Free(root) != nil {
		t.refuse("a subquery runs for each outer row")
	}
	r := t.exact(root, "a subquery's result")
	if r.fails {
		t.refuse("a subquery could fail although no row needs it")
	}
	return r
}

// joinSubqueries gives each row of r the values of the subqueries in e that have just one, and returns e in terms of those.
func (t *translator) joinSubqueries(r *relation, e expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		s, ok := e.(*expr.Subquery)
		if !ok || s.Kind == expr.AnySubquery {
			return e
		}
		var rows *relation
		if !t.attempt(func() {
			if rows = t.rowsOf(s); s.Kind == expr.ScalarSubquery && rows.most != 1 {
				t.refuse("a subquery could have several rows")
			}
		}) {
			return e
		}
		if s.Kind == expr.ExistsSubquery {
			list := &selection{translator: t}
			found := list.add(expr.NewColumn(types.Bool, "found"), value{sql: "count(1) > 0"})
			rows.wrap(nil, "\nLIMIT 1")
			r.joinWith(plan.InnerJoin, newRelation(subquery(list.String()+rows.body())))
			return found
		}
		kind := plan.InnerJoin
		if rows.fewest != 1 {
			kind = plan.LeftJoin
			t.allowNulls(rows)
		}
		r.joinWith(kind, rows)
		return rows.expand(s.Relation.Columns()[0])
	})
}

// joinMembership makes a join of a filter's ANY or NOT IN, and reports whether it could.
func (t *translator) joinMembership(r *relation, conjunct expr.Expr) bool {
	args, negated := expr.AsOp(conjunct, expr.OpNot)
	if negated {
		conjunct = args[0]
	}
	s, ok := conjunct.(*expr.Subquery)
	return ok && s.Kind == expr.AnySubquery && t.attempt(func() {
		rows := t.rowsOf(s)
		for i, param := range s.Params {
			rows.columns[param.ID] = s.Args[i]
		}
		switch test := t.value(rows.expand(s.Test)); {
		case test.fails || t.refusal != nil:
			t.refuse("the test of a subquery could fail")
		case negated: // in the form that Spark knows as NOT IN
			r.joinWith(plan.AntiJoin, rows, "("+test.sql+" OR isnull("+test.sql+"))")
		default:
			r.joinWith(plan.SemiJoin, rows, test.sql)
		}
	})
}
