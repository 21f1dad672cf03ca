package query

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/acl"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/plan/barrier"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// Restriction is the filter that a table's policies put on its scan. A nil one stands for none.
type Restriction struct {
	analyzer *Analyzer
	table    *catalog.Object
	row      []expr.Expr
	filter   *plan.Filter
}

// IsUnderPolicies reports that those of a table hold here. It fails if they do, and row_security is off.
func (a *Analyzer) IsUnderPolicies(table *catalog.Object) (bool, error) {
	if !a.Privileges.WillRun() || !a.Catalog.IsUnderPolicies(a.Privileges.Reader(), table) {
		return false, nil
	}
	if setting, _ := a.Env.Setting("row_security"); setting == "off" {
		return true, acl.Denied(`query would be affected by row-level security policy for table "%s"`, table.Name)
	}
	return true, nil
}

// Restricted returns the rows of a table's scan that its policies for a command allow.
func (a *Analyzer) Restricted(
	table *catalog.Object, scan plan.Node, row []expr.Expr, command string,
) (plan.Node, *Restriction, error) {
	if isUnder, err := a.IsUnderPolicies(table); !isUnder || err != nil {
		return scan, nil, err
	}
	r := &Restriction{a, table, row, &plan.Filter{Input: scan, Condition: expr.True}}
	hiding := &barrier.Hiding{Title: "Row Security on " + table.Name, IsStrict: true, Scan: scan, Statement: &a.barriers}
	return &barrier.Node{Input: r.filter, Hiding: hiding}, r, r.Add(command)
}

// Add has the rows pass the policies for another command too.
func (r *Restriction) Add(command string) error {
	if r == nil {
		return nil
	}
	tests, err := r.analyzer.PolicyTests(r.table, r.row, command, false)
	for _, test := range tests {
		r.filter.Condition = expr.And(r.filter.Condition, test.Condition)
	}
	return err
}

// underPolicies returns the scan that [Analyzer.Restricted] was given, or any other node as it is.
func underPolicies(node plan.Node) plan.Node {
	if n, ok := node.(*barrier.Node); ok && n.Scan != nil {
		return n.Scan
	}
	return node
}

// PolicyTest is a condition that a row must meet: that of a restrictive policy, or without a name that of all the others.
type PolicyTest struct {
	Name      string
	Condition expr.Expr
}

// PolicyTests returns those for a command on a row that is there, or with isNew on one that is to be stored.
func (a *Analyzer) PolicyTests(table *catalog.Object, row []expr.Expr, command string, isNew bool) ([]PolicyTest, error) {
	rights, tests := a.Catalog.Rights(a.Privileges.Reader()), []PolicyTest{{Condition: expr.False}}
	isFor := func(role catalog.OID) bool { return role == catalog.Public || rights.ActsAs(role) }
	var permitted []expr.Expr
	for _, o := range a.Catalog.PoliciesOf(table.OID) {
		p := o.Policy()
		text := p.Text
		if isNew && p.Check != nil {
			text = p.Check
		}
		if text == nil || p.Command != "all" && p.Command != command || !slices.ContainsFunc(p.Roles, isFor) {
			continue
		}
		condition, err := a.storedPolicy(table, text, row)
		if err != nil {
			return nil, err
		}
		if p.Restrictive {
			tests = append(tests, PolicyTest{o.Name, condition})
		} else {
			permitted = append(permitted, condition)
		}
	}
	tests[0].Condition = expr.Or(permitted...)
	return tests, nil
}

func (a *Analyzer) storedPolicy(table *catalog.Object, text *catalog.Text, row []expr.Expr) (expr.Expr, error) {
	n, err := ParseExpr(text)
	if err != nil {
		return nil, err
	}
	if a.IsInside(table) && syntax.NodesOf[*pg.SubLink](n) != nil {
		return nil, pgerr.New(pgerr.InvalidObjectDefinition, `infinite recursion detected in policy for relation "%s"`,
			table.Name)
	}
	inner, err := a.enter(table, text, a.Privileges)
	if err != nil {
		return nil, err
	}
	// The table's owner has chosen the policy's own functions, which are there to see every row.
	defer func(had bool, watched map[expr.Expr]func()) { a.barriers.HasOutsiders, a.watched = had, watched }(
		a.barriers.HasOutsiders, a.watched)
	a.watched = nil
	return inner.WithoutGuard().PolicyCondition(n, table, row)
}

// PolicyCondition analyzes USING or WITH CHECK, for a row of the table.
func (a *Analyzer) PolicyCondition(n *pg.Node, table *catalog.Object, row []expr.Expr) (expr.Expr, error) {
	fields, err := a.Resolver().Fields(table)
	if err != nil {
		return nil, err
	}
	it := &Item{Name: table.Name, Schema: table.Schema, Stored: table}
	for i, f := range fields {
		field := Field{Name: f.Name, Value: row[i], AnyCase: table.IsExternal()}
		if !table.IsExternal() {
			field.Value, field.AnyCase = AsColumn(table.Columns()[i], row[i]), table.Columns()[i].AnyCase
		}
		it.Fields = append(it.Fields, field)
	}
	it.Own = it.Fields
	if a.note(catalog.OwnColumns, []string{table.Name}, table, it.Fields); a.Recording != nil {
		a.Recording.ownRow, a.Recording.isExpression = Values(it.Fields), !table.IsExternal()
	}
	for i := 0; a.bound != nil && i < len(a.bound.Uses) && err == nil; i++ {
		if use := a.bound.Uses[i]; use.Class == catalog.OwnColumns {
			it.Name = use.Name
			it.Fields, err = asBound(table, it.Fields, use)
		}
	}
	if err != nil {
		return nil, err
	}
	condition, err := a.Condition(NewScope(nil).Seeing([]*Item{it}).In(Clause{Name: "policy expressions"}), n, "POLICY")
	return condition, cmp.Or(err, a.Denial)
}

// noteOwnColumn records where a policy names a column of its table. In a subquery, the name alone would not tell.
func (a *Analyzer) noteOwnColumn(column expr.Expr, location int32) {
	if r := a.Recording; r != nil && column != nil && slices.Contains(r.ownRow, column) {
		use := &r.Text.Uses[slices.IndexFunc(r.Text.Uses, func(u catalog.Use) bool { return u.Class == catalog.OwnColumns })]
		use.Calls = append(use.Calls, location)
	}
}

// BehindView keeps the statement from the rows that a view leaves out. Its owner may read those anyway.
func (a *Analyzer) BehindView(view *catalog.Object, rows plan.Node) plan.Node {
	isStrict := view.IsOptionOn("security_barrier")
	if !isStrict && a.Privileges.Rights().Owns(view) {
		return rows
	}
	title := "Security Barrier on " + view.Name
	return &barrier.Node{Input: rows, Hiding: &barrier.Hiding{Title: title, IsStrict: isStrict, Statement: &a.barriers}}
}

// MayShowRows reports that an error may quote a table's rows: the role and the audience may both read them all.
func (a *Analyzer) MayShowRows(table *catalog.Object) bool {
	readsAll := func(role catalog.OID) bool {
		return a.Catalog.Rights(role).Has(table, catalog.Select) && !a.Catalog.IsUnderPolicies(role, table)
	}
	return readsAll(a.Role) && readsAll(a.Audience)
}
