package dml

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/acl"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// readFor is [Target.Read] for a statement, which meets only the rows that the policies for a command and its views show.
func (t *Target) readFor(command string) (plan.Node, *query.Item, *expr.Column, error) {
	node, own, position, err := t.Read()
	if err == nil {
		node, t.restriction, err = t.owner.Restricted(t.Table, node, query.Values(own.Own), command)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	_, err = t.inViews(query.Values(own.Own), func(view *throughView, condition expr.Expr) {
		node = t.BehindView(view.View, plan.Where(node, condition))
	})
	return node, t.withHidden(own), position, err
}

// withHidden is [Target.named] for the item of a scan, which has hidden columns too.
func (t *Target) withHidden(own *query.Item) *query.Item {
	it := t.named(query.Values(own.Own))
	for _, f := range own.Fields[len(own.Own):] {
		if f.Value = t.Watched(f.Value, func() { t.readsColumns = true }); t.views == nil {
			it.Fields = append(slices.Clip(it.Fields), f)
		}
	}
	return it
}

// policyChecks returns arms for a CASE, by which a row fails unless the policies for some commands allow it.
func (t *Target) policyChecks(row []expr.Expr, isNew bool, commands ...string) (args []expr.Expr, _ error) {
	for i := 0; t.isUnderPolicies && i < len(commands); i++ {
		tests, err := t.owner.PolicyTests(t.Table, row, commands[i], isNew && commands[i] != "select")
		if err != nil {
			return nil, err
		}
		for _, test := range tests {
			policy := "policy"
			if test.Name != "" {
				policy += ` "` + test.Name + `"`
			}
			if !isNew {
				policy += " (USING expression)"
			}
			violation := acl.Denied(`new row violates row-level security %s for table "%s"`, policy, t.Table.Name)
			args = append(args, kernel.Not(kernel.IsTrue(test.Condition)), kernel.Fail(types.Bool, violation))
		}
	}
	return args, nil
}

// allowed returns a condition that is the given one, or fails for a row that is there and that the policies do not allow.
func (t *Target) allowed(condition expr.Expr, row []expr.Expr, commands ...string) (expr.Expr, error) {
	args, err := t.policyChecks(row, false, commands...)
	if args == nil {
		return condition, err
	}
	return &expr.Case{Args: append(args, condition)}, err
}

// newRowChecks returns the arms for the new row of a change. A statement that reads its table must be able to see the row.
func (t *Target) newRowChecks(c change) (args []expr.Expr, _ error) {
	for _, event := range []catalog.TriggerEvent{catalog.OnInsert, catalog.OnUpdate} {
		if !t.isUnderPolicies || c.events&event == 0 {
			continue
		}
		commands := []string{strings.ToLower(event.String())}
		if t.mustSee && (event == catalog.OnUpdate || !t.isMerge) {
			commands = append(commands, "select")
		}
		arms, err := t.policyChecks(c.row, true, commands...)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(arms); i += 2 {
			args = append(args, &expr.Case{Args: []expr.Expr{c.is(event), arms[i], expr.False}}, arms[i+1])
		}
	}
	return args, nil
}
