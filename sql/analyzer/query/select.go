package query

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Subquery analyzes a query whose literals nothing outside will give a type.
func (a *Analyzer) Subquery(parent *Scope, n *pg.Node) (*Relation, error) {
	if n.GetSelectStmt() == nil {
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			"a data-modifying statement must be in a WITH clause at the top level")
	}
	r, err := a.Query(parent, n.GetSelectStmt())
	if err != nil {
		return nil, err
	}
	if parent != nil && !a.isPostgres() { // where a NULL has no type until it needs one
		return a.resolveUnknownsBut(r, a.isUntypedNull)
	}
	return a.ResolveUnknowns(r)
}

// ResolveUnknowns makes text of the columns that are literals without a type.
func (a *Analyzer) ResolveUnknowns(r *Relation) (*Relation, error) {
	return a.resolveUnknownsBut(r, func(expr.Expr) bool { return false })
}

func (a *Analyzer) resolveUnknownsBut(r *Relation, isKept func(expr.Expr) bool) (*Relation, error) {
	if !slices.Contains(coerce.TypesOf(Values(r.Fields)), types.Unknown) {
		return r, nil
	}
	fields, err := lists.Map(r.Fields, func(f Field) (_ Field, err error) {
		if !isKept(f.Value) {
			f.Value, err = a.resolveUnknown(f.Value)
		}
		return f, err
	})
	if err != nil {
		return nil, err
	}
	typed := a.Project(r.Node, fields)
	typed.rows = r.rows
	return typed, nil
}

// Query analyzes SELECT, VALUES or a set operation.
func (a *Analyzer) Query(parent *Scope, n *pg.SelectStmt) (*Relation, error) {
	s := NewScope(parent)
	if n.IntoClause != nil {
		return nil, syntax.Error("SELECT ... INTO is not allowed here")
	}
	finish, err := a.With(s, n.WithClause)
	if err != nil {
		return nil, err
	}
	q := &SelectQuery{Analyzer: a, scope: s}
	if n.Op == pg.SetOperation_SETOP_NONE && n.ValuesLists == nil {
		err = q.analyzeSelect(n)
	} else {
		err = q.analyzeRows(n)
	}
	if err != nil {
		return nil, err
	}
	q.locked, err = q.lockingClauses(n)
	if err != nil {
		return nil, err
	}
	rows := q.rows(n, nil)
	written := Values(q.targets) // planning replaces parts of them
	r, err := q.plan(n)
	if err != nil {
		return nil, err
	}
	for i, f := range r.Fields {
		r.Fields[i].Value = withCollation(f.Value, implicit(collationOf(written[i])))
	}
	r.Node, r.rows = finish(r.Node), rows
	return r, a.Denial
}

// SelectQuery is the clauses of one query, between their analysis and its plan.
type SelectQuery struct {
	// comparisons has that of each target that is a key, from before grouping hides its collation.
	comparisons map[int]Comparison
	*Analyzer
	scope *Scope
	Input plan.Node

	// targets has the select list and then, hidden, what only other clauses need. They refer to it by position.
	targets  []Field
	order    []targetKey
	distinct []int // nil without DISTINCT
	groups   []int
	sets     [][]int // of positions in groups; nil without GROUP BY
	having   expr.Expr
	qualify  expr.Expr
	locked   []lockedScan
}

type targetKey struct {
	target int
	expr.Direction
}

func (q *SelectQuery) analyzeSelect(n *pg.SelectStmt) (err error) {
	s := q.scope
	windows, qualify := splitQualify(n.WindowClause)
	s.level.windowDefs, err = namedWindows(windows)
	if err != nil {
		return err
	}
	q.Input, s.Items, err = q.From(s, n.FromClause)
	if err != nil {
		return err
	}
	q.targets, err = q.TargetList(s.In(selectList), n.TargetList)
	if err != nil {
		return err
	}
	if n.WhereClause != nil {
		where, err := q.Condition(s.In(Clause{Name: "WHERE"}), n.WhereClause, "WHERE")
		if err != nil {
			return err
		}
		q.Input = plan.Where(q.Input, where)
	}
	clauses := []func() error{
		func() error { return q.havingBy(n.HavingClause) },
		func() error { return q.qualifyBy(qualify) },
		func() error { return q.orderBy(n.SortClause) },
		func() error {
			return q.naming(q.aliasesIf(q.Dialect.LateralAliases, false), func() error { return q.groupBy(n) })
		},
	}
	if q.Dialect.LateralAliases { // what a name in HAVING means depends on the keys
		slices.Reverse(clauses)
	}
	for _, analyze := range clauses {
		if err := analyze(); err != nil {
			return err
		}
	}
	return q.distinctBy(n.DistinctClause)
}

func (q *SelectQuery) havingBy(n *pg.Node) error {
	if n == nil {
		return nil
	}
	return q.naming(q.havingAliases(), func() (err error) {
		q.having, err = q.Condition(q.scope.In(Clause{"HAVING", aggregateKind}), n, "HAVING")
		return err
	})
}

// analyzeRows treats VALUES or a set operation as SELECT * from it.
func (q *SelectQuery) analyzeRows(n *pg.SelectStmt) (err error) {
	var r *Relation
	if n.ValuesLists != nil {
		r, err = q.valuesList(q.scope, n.ValuesLists)
	} else {
		r, err = q.setOperation(q.scope, n)
	}
	if err != nil {
		return err
	}
	q.Input, q.targets = r.Node, slices.Clone(r.Fields)
	q.scope.Items = []*Item{{Fields: r.Fields}}
	takesExpressions := n.ValuesLists != nil || q.Dialect.SortsByOutputs
	err = q.orderBy(n.SortClause)
	if err == nil && !takesExpressions && len(q.targets) > len(r.Fields) {
		return pgerr.New(pgerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
			WithDetail("Only result column names can be used, not expressions or functions.")
	}
	return err
}

// TargetList analyzes a select list or RETURNING.
func (a *Analyzer) TargetList(s *Scope, nodes []*pg.Node) (targets []Field, err error) {
	defer func() { s.aliases = aliases{} }()
	var last []Field
	for _, n := range nodes {
		target := n.GetResTarget()
		if isForm(target.Val, extensions.ExceptFunction) {
			targets = targets[:len(targets)-len(last)]
			last, err = a.without(s, last, target.Val.GetFuncCall().Args)
		} else {
			last, err = a.targetFields(s, target, len(targets))
		}
		if err != nil {
			return nil, a.At(target.Location, err)
		}
		targets = append(targets, last...)
		if a.Dialect.LateralAliases && target.Name != "" {
			s.aliases.fields = append(s.aliases.fields, last...)
		}
	}
	if len(targets) > mostTargets {
		return nil, errTooManyTargets
	}
	return targets, nil
}

// targetFields returns the columns that one item of a select list gives.
func (a *Analyzer) targetFields(s *Scope, target *pg.ResTarget, position int) ([]Field, error) {
	fields, err := a.expandStar(s, target.Val)
	if isForm(target.Val, extensions.ColumnFunction) {
		fields, err = a.columnAt(s, target.Val.GetFuncCall().Args)
	}
	if fields == nil && err == nil {
		fields = make([]Field, 1)
		fields[0], err = a.target(s, target, position)
		if call, ok := fields[0].Value.(*expr.Call); ok && call.Fn.Expands && call.T.Kind == types.KindRecord {
			fields = a.FieldsOf(call)
			if len(fields) == 1 && target.Name != "" {
				fields[0].Name = target.Name
			}
		}
	}
	if err != nil || target.Indirection == nil {
		return fields, err
	}
	if len(fields) != len(target.Indirection) {
		return nil, syntax.Error("%d aliases are given for %d columns", len(target.Indirection), len(fields))
	}
	return renamed(fields, syntax.Names(target.Indirection), "", "")
}

func (a *Analyzer) target(s *Scope, n *pg.ResTarget, position int) (f Field, err error) {
	value, err := a.Expr(s, n.Val)
	if err != nil {
		return f, err
	}
	f = Field{Name: n.Name, Value: asNested(value)}
	if f.Name == "" && a.Dialect.ColumnName != nil {
		f.Name = a.Dialect.ColumnName(n.Val, position)
	}
	if f.Name != "" {
		return f, nil
	}
	f.Name, _ = a.ColumnName(n.Val)
	if c, ok := f.Value.(*expr.Column); ok && n.Val.GetColumnRef() != nil && a.spellings[c.ID] != "" {
		f.Name, f.AnyCase = a.spellings[c.ID], true
	}
	return f, nil
}

// findTarget resolves an item of ORDER BY, GROUP BY or DISTINCT ON: an output
// column's name or number, or else an expression. It can then be compared.
func (q *SelectQuery) findTarget(n *pg.Node, c Clause) (int, error) {
	i, err := q.locateTarget(n, c)
	if err == nil {
		err = q.makeComparable(i)
	}
	return i, q.AtNode(n, err)
}

func (q *SelectQuery) makeComparable(target int) (err error) {
	q.targets[target].Value, err = q.resolveUnknown(q.targets[target].Value)
	if err != nil {
		return err
	}
	if q.comparisons == nil {
		q.comparisons = map[int]Comparison{}
	}
	q.comparisons[target], err = q.comparisonOfKey(q.targets[target].Value)
	return cmp.Or(err, kernel.CheckComparable(q.targets[target].Value.Type()))
}

func (q *SelectQuery) locateTarget(n *pg.Node, c Clause) (int, error) {
	outputs := Visible(q.targets)
	if path := n.GetColumnRef().GetFields(); len(path) == 1 && !syntax.IsStar(path) {
		name := syntax.Names(path)[0]
		input, _ := q.findLocalColumn(q.scope, name)
		if found := q.Matching(outputs, name); found != nil && (input == nil || c != groupByClause) {
			isInput := func(i int) bool { return expr.Equal(outputs[i].Value, input) }
			if i := slices.IndexFunc(found, isInput); i >= 0 && q.Dialect.LateralAliases {
				return found[i], nil // and not a cast of it, which has its name
			}
			differs := func(i int) bool { return !expr.Equal(outputs[i].Value, outputs[found[0]].Value) }
			if slices.ContainsFunc(found, differs) {
				return 0, pgerr.New(pgerr.AmbiguousColumn, `%s "%s" is ambiguous`, c.Name, name)
			}
			return found[0], nil
		}
	}
	if constant := n.GetAConst(); constant != nil {
		if constant.GetIval() == nil {
			return 0, syntax.Error("non-integer constant in %s", c.Name)
		}
		position := int(constant.GetIval().Ival)
		if position < 1 || position > len(outputs) {
			return 0, pgerr.New(pgerr.InvalidColumnReference, "%s position %d is not in select list", c.Name, position)
		}
		return position - 1, nil
	}
	e, err := q.Expr(q.scope.In(c), n)
	if err != nil {
		return 0, err
	}
	e = asNested(e)
	isIt := func(f Field) bool { return expr.Equal(f.Value, e) && collationOf(f.Value).Name == collationOf(e).Name }
	if i := slices.IndexFunc(q.targets, isIt); i >= 0 {
		return i, nil
	}
	q.targets = append(q.targets, Field{Value: e, hidden: true})
	return len(q.targets) - 1, nil
}

func (a *Analyzer) direction(n *pg.SortBy) (d expr.Direction, err error) {
	d.Descending = n.SortbyDir == pg.SortByDir_SORTBY_DESC
	if n.UseOp != nil {
		symbol, builtin, missing := a.BuiltinName(syntax.Names(n.UseOp))
		if missing != nil {
			return d, missing
		}
		if !builtin {
			return d, pgerr.New(pgerr.UndefinedFunction,
				"ordering operator does not exist: %s", strings.Join(syntax.Names(n.UseOp), "."))
		}
		d.Descending = symbol == ">"
		if symbol != ">" && symbol != "<" {
			err = pgerr.New(pgerr.WrongObjectType, "operator %s is not a valid ordering operator", symbol)
		}
	}
	d.NullsFirst = n.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST ||
		d.Descending && n.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST
	return d, err
}

func (q *SelectQuery) orderBy(nodes []*pg.Node) (err error) {
	if len(nodes) > mostTargets {
		return errTooManyTargets
	}
	q.scope.aliases = q.aliasesIf(q.Dialect.SortsByOutputs, true)
	defer func() { q.scope.aliases = aliases{} }()
	q.order, err = lists.Map(q.sortKeysOf(nodes), func(n *pg.Node) (key targetKey, err error) {
		key.target, err = q.findTarget(n.GetSortBy().Node, Clause{"ORDER BY", selectList.allows})
		if err == nil {
			key.Direction, err = q.direction(n.GetSortBy())
			value := q.targets[key.target].Value
			if sorted := q.sortKey(value); sorted != value && !expr.IsVolatile(value) {
				key.target, q.targets = len(q.targets), append(q.targets, Field{Value: sorted, hidden: true})
			}
		}
		return key, err
	})
	return err
}

// sortItem is a key of an aggregate's or a window's ORDER BY, where names and numbers are just expressions.
type sortItem struct {
	Comparison
	value expr.Expr
	expr.Direction
}

func (a *Analyzer) sortItems(s *Scope, nodes []*pg.Node) ([]sortItem, error) {
	if len(nodes) > mostTargets {
		return nil, errTooManyTargets
	}
	return lists.Map(nodes, func(n *pg.Node) (item sortItem, err error) {
		item.value, err = a.comparable(s, n.GetSortBy().Node)
		if err == nil {
			item.value = a.sortKey(item.value)
			item.Direction, err = a.direction(n.GetSortBy())
		}
		if err == nil {
			item.Comparison, err = a.comparisonOfKey(item.value)
		}
		return item, err
	})
}

func (a *Analyzer) comparable(s *Scope, n *pg.Node) (expr.Expr, error) {
	e, err := a.Expr(s, n)
	if err == nil {
		e, err = a.resolveUnknown(e)
	}
	if err != nil {
		return nil, err
	}
	return e, a.AtNode(n, kernel.CheckComparable(e.Type()))
}

func isDistinctOn(nodes []*pg.Node) bool { return len(nodes) > 0 && nodes[0].GetNode() != nil }

func (q *SelectQuery) distinctBy(nodes []*pg.Node) (err error) {
	if isDistinctOn(nodes) {
		return q.distinctOn(nodes)
	}
	if len(nodes) == 0 {
		return nil
	}
	var computed []int // from the results alone, so that they tell no more rows apart
	for _, key := range q.order {
		switch target := q.targets[key.target]; {
		case !target.hidden:
		case q.Dialect.LateralAliases && q.followsFromResults(target.Value):
			computed = append(computed, key.target)
		default:
			return pgerr.New(pgerr.InvalidColumnReference,
				"for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
	}
	slices.Sort(computed)
	q.distinct = slices.Compact(computed)
	for i := 0; i < len(Visible(q.targets)) && err == nil; i++ {
		q.distinct = append(q.distinct, i)
		err = q.makeComparable(i)
	}
	return err
}

// distinctOn makes the keys the start of the order, as they must be if there is one.
func (q *SelectQuery) distinctOn(nodes []*pg.Node) (err error) {
	q.distinct, err = lists.Map(nodes, func(n *pg.Node) (int, error) {
		return q.findTarget(n, Clause{"DISTINCT ON", selectList.allows})
	})
	leading := 0
	for leading < len(q.order) && slices.Contains(q.distinct, q.order[leading].target) {
		leading++
	}
	for _, target := range q.distinct {
		if slices.ContainsFunc(q.order[:leading], func(key targetKey) bool { return key.target == target }) {
			continue
		}
		if leading < len(q.order) {
			return pgerr.New(pgerr.InvalidColumnReference,
				"SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
		q.order = append(q.order, targetKey{target: target})
		leading++
	}
	return err
}

// plan stacks the clauses in the order in which they apply.
func (q *SelectQuery) plan(n *pg.SelectStmt) (*Relation, error) {
	if err := q.planWindowDefinitions(); err != nil {
		return nil, err
	}
	if err := q.planGrouping(); err != nil {
		return nil, err
	}
	if q.Dialect.MultipliesSets {
		q.expandSetsFirst()
	}
	q.planWindows()
	q.Input = plan.Where(q.Input, q.qualify)
	for _, key := range q.order {
		q.targets[key.target].Value = q.asJSONB(q.targets[key.target].Value)
	}
	isArranged := q.expandsSetsLast(n) || q.hasEffectsLast()
	if isArranged {
		q.computeKeys()
		q.Input = q.arrange(q.Input, Values(q.targets), n)
	}
	for i, e := range q.ExpandSets(Values(q.targets)) {
		q.targets[i].Value = e
	}
	r := q.Project(q.Input, q.targets)
	if !isArranged {
		r.Node = q.arrange(r.Node, Values(r.Fields), n)
	}
	var sorted []*expr.Column
	for _, key := range q.order {
		sorted = append(sorted, r.Fields[key.target].Value.(*expr.Column))
		if q.comparisons[key.target].Equated != nil && n.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
			return nil, pgerr.Unsupported("WITH TIES under a nondeterministic collation")
		}
	}
	limited, err := q.limit(q.lock(r.Node, n), n, sorted)
	r.Fields = Visible(r.Fields)
	r.Node = plan.Select(limited, r.Columns())
	return r, err
}

// arrange plans DISTINCT and ORDER BY. The targets that they use must be columns of the input.
func (q *SelectQuery) arrange(input plan.Node, targets []expr.Expr, n *pg.SelectStmt) plan.Node {
	var distinct []*expr.Column
	var equated []expr.Expr
	for _, target := range q.distinct {
		distinct = append(distinct, targets[target].(*expr.Column))
		equated = append(equated, kernel.Collate(targets[target], q.comparisons[target].Equated))
	}
	if distinct != nil && !isDistinctOn(n.DistinctClause) {
		input, equated = distinctRows(input, distinct, equated), nil
	}
	if len(q.order) == 0 {
		return input
	}
	var items []sortItem
	for _, key := range q.order {
		items = append(items,
			sortItem{Comparison: q.comparisons[key.target], value: targets[key.target], Direction: key.Direction})
	}
	keyed := plan.Extend(input)
	keys, unique := sortKeys(keyed, items), keyed.Columns(equated)
	input = &plan.Sort{Input: keyed.Node(), Keys: keys}
	if isDistinctOn(n.DistinctClause) {
		input = &plan.Unique{Input: input, Keys: unique}
	}
	return input
}

// expandsSetsLast reports that DISTINCT ON picks its rows before set-returning functions multiply them.
// PostgreSQL does so if there is an ORDER BY, and no key needs such a function.
func (q *SelectQuery) expandsSetsLast(n *pg.SelectStmt) bool {
	needsSet := func(key targetKey) bool { return returnsSet(q.targets[key.target].Value) }
	return isDistinctOn(n.DistinctClause) && n.SortClause != nil &&
		slices.ContainsFunc(Values(q.targets), returnsSet) && !slices.ContainsFunc(q.order, needsSet)
}

func hasEffects(e expr.Expr) bool {
	return plan.HasEffects(&plan.Project{Input: plan.OneRow(), Exprs: []expr.Expr{e}})
}

// hasEffectsLast reports that a target with effects is computed after the sort, in its order and only up to a LIMIT.
func (q *SelectQuery) hasEffectsLast() bool {
	if len(q.order) == 0 || q.distinct != nil || slices.ContainsFunc(Values(q.targets), returnsSet) {
		return false
	}
	for i, target := range q.targets {
		if hasEffects(target.Value) && !slices.ContainsFunc(q.order, func(key targetKey) bool { return key.target == i }) {
			return true
		}
	}
	return false
}

// computeKeys makes columns of the targets that are sorted by, beside those of the input.
func (q *SelectQuery) computeKeys() {
	kept := q.Input.Columns()
	project := &plan.Project{Input: q.Input, Exprs: plan.AsExprs(kept), Out: slices.Clone(kept)}
	for _, key := range q.order {
		target := &q.targets[key.target]
		if c, ok := target.Value.(*expr.Column); ok && slices.Contains(project.Out, c) {
			continue
		}
		c := q.newColumn(target.Name, target.Value)
		project.Exprs = append(project.Exprs, target.Value)
		project.Out = append(project.Out, c)
		target.Value = c
	}
	q.Input = project
}

// ExpandSets computes the set-returning calls of a list, innermost first, and returns the list with their results.
func (q *SelectQuery) ExpandSets(list []expr.Expr) []expr.Expr {
	for slices.ContainsFunc(list, returnsSet) {
		input, generate := plan.Extend(q.Input), &plan.Generate{}
		var seen []expr.Expr
		var replace func(expr.Expr) expr.Expr
		replace = func(e expr.Expr) expr.Expr {
			if !isSetCall(e) || slices.ContainsFunc(e.Children(), returnsSet) {
				return expr.MapChildren(e, replace)
			}
			call := e.(*expr.Call)
			isShared := !expr.IsVolatile(e) && (!q.Dialect.MultipliesSets || len(call.T.Fields) > 1)
			isSame := func(other expr.Expr) bool { return other == e || isShared && expr.Equal(other, e) }
			if i := slices.IndexFunc(seen, isSame); i >= 0 {
				return generate.Out[i]
			} else if q.Dialect.MultipliesSets && seen != nil {
				return e // for the next round
			}
			seen = append(seen, e)
			out := expr.NewColumn(call.T, call.Fn.Name)
			out.Source = call
			generate.Calls = append(generate.Calls, input.Call(call))
			generate.Out = append(generate.Out, out)
			return out
		}
		for i, e := range list {
			list[i] = replace(e)
		}
		generate.Input, q.Input = input.Node(), generate
	}
	return list
}

func (q *SelectQuery) limit(input plan.Node, n *pg.SelectStmt, sorted []*expr.Column) (_ plan.Node, err error) {
	if n.LimitCount == nil && n.LimitOffset == nil {
		return input, nil
	}
	limit := &plan.Limit{Input: input}
	if n.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		limit.Ties = sorted
		if n.LimitCount.GetAConst().GetIsnull() {
			return input, pgerr.New(pgerr.InvalidRowCountInLimitClause,
				"row count cannot be null in FETCH FIRST ... WITH TIES clause")
		}
	}
	limit.Offset, err = q.rowless(q.scope, n.LimitOffset, types.Int8, "OFFSET")
	if err == nil {
		limit.Count, err = q.rowless(q.scope, n.LimitCount, types.Int8, "LIMIT")
	}
	return limit, err
}

// rowless analyzes an optional expression that may not use the query's rows, and converts it to t, if that is set.
func (a *Analyzer) rowless(s *Scope, n *pg.Node, t *types.Type, construct string) (expr.Expr, error) {
	if n == nil {
		return nil, nil
	}
	e, err := a.Expr(s.In(Clause{Name: construct}), n)
	if err == nil && t != nil {
		e, err = a.Require(e, t, construct)
	}
	isOwnColumn := func(e expr.Expr) bool {
		c, ok := e.(*expr.Column)
		return ok && a.owners[c.ID] == s.level
	}
	if err == nil && expr.Any(e, isOwnColumn) {
		err = pgerr.New(pgerr.InvalidColumnReference, "argument of %s must not contain variables", construct)
	}
	return e, a.AtNode(n, err)
}

// IsForOneRun reports that what has been analyzed so far must not be run again.
func (a *Analyzer) IsForOneRun() bool { return a.isForOneRun }

// SelectStatement analyzes a query that is a whole statement.
func (a *Analyzer) SelectStatement(n *pg.Node) (*command.Query, error) {
	r, err := a.Subquery(nil, n)
	if err == nil {
		r, err = a.shown(r)
	}
	if err != nil {
		return nil, err
	}
	return &command.Query{Plan: r.Node, Fields: a.DescribeWithOrigins(r), Tables: a.Tables}, nil
}

// DescribeWithOrigins is [Describe] with the stored column that each shows, if any.
func (a *Analyzer) DescribeWithOrigins(r *Relation) []types.Field {
	fields := Describe(r.Fields)
	for i, c := range r.Columns() {
		fields[i].Origin = a.origins[c.ID]
	}
	return fields
}
