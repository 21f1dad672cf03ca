package query

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/internal/unresolved"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// cte is a query named in WITH, or the rows of the last round of a recursive one.
type cte struct {
	syntax *pg.CommonTableExpr
	scope  *Scope // that its query is analyzed in
	*Relation
	target  *unresolved.CTE
	readers int
	started bool
	// modifies means that it is INSERT, UPDATE or DELETE, which may have no RETURNING.
	modifies, returnsRows bool
	// ready is the list of its WITH to which it is added once it is analyzed.
	ready *[]*cte
}

func newCTE(name string) *unresolved.CTE { return &unresolved.CTE{Shared: &plan.CTE{Name: name}} }

func (s *Scope) findCTE(name string) *cte {
	for ; s != nil; s = s.parent {
		for _, c := range s.ctes {
			if c.syntax.Ctename == name {
				return c
			}
		}
	}
	return nil
}

// With adds a WITH clause's names to s. It returns the function that puts their plans around the query's.
func (a *Analyzer) With(s *Scope, n *pg.WithClause) (finish func(plan.Node) plan.Node, err error) {
	var ready []*cte
	for _, node := range n.GetCtes() {
		syntax := node.GetCommonTableExpr()
		if slices.ContainsFunc(s.ctes, func(c *cte) bool { return c.syntax.Ctename == syntax.Ctename }) {
			err := pgerr.New(pgerr.DuplicateAlias, `WITH query name "%s" specified more than once`, syntax.Ctename)
			return nil, a.At(syntax.Location, err)
		}
		c := &cte{syntax: syntax, scope: s.Seeing(nil), target: newCTE(syntax.Ctename), ready: &ready}
		s.ctes = append(s.ctes, c)
	}
	for _, c := range s.ctes {
		if n.Recursive { // then each sees all, not only those before it
			c.scope = s.Seeing(nil)
		}
	}
	for _, c := range s.ctes {
		if err := a.define(c); err != nil {
			return nil, err
		}
	}
	return func(body plan.Node) plan.Node {
		for _, c := range slices.Backward(ready) {
			alone := c.readers == 1 && c.syntax.Ctematerialized != pg.CTEMaterialize_CTEMaterializeAlways
			if alone && plan.Free(c.Node) == nil && !plan.IsVolatile(c.Node) {
				c.target.Inline = c.Node
			} else if c.readers > 0 || c.modifies {
				body = &plan.With{CTE: c.target.Shared, Definition: c.Node, Body: body}
			}
		}
		return body
	}, nil
}

func (a *Analyzer) define(c *cte) (err error) {
	switch {
	case c.Relation != nil:
		return nil
	case c.started:
		return pgerr.New(pgerr.FeatureNotSupported, "mutual recursion between WITH items is not implemented")
	}
	c.started = true
	var r *Relation
	switch name := c.syntax.Ctename; {
	case c.scope.findCTE(name) == c && references(c.syntax.Ctequery.ProtoReflect(), name, "") != nil:
		r, err = a.recursive(c)
	case c.syntax.SearchClause != nil || c.syntax.CycleClause != nil:
		err = syntax.Error("WITH query is not recursive")
	default:
		if c.syntax.Ctequery.GetSelectStmt() == nil {
			r, err = a.modifyingCTE(c)
		} else {
			r, err = a.Subquery(c.scope, c.syntax.Ctequery)
		}
		if err == nil {
			r.Fields, err = renamed(r.Fields, syntax.Names(c.syntax.Aliascolnames), "WITH query", name)
		}
	}
	c.Relation = r
	*c.ready = append(*c.ready, c)
	return a.At(c.syntax.Location, err)
}

func (a *Analyzer) readCTE(c *cte) (*Relation, error) {
	if err := a.define(c); err != nil {
		return nil, err
	}
	c.readers++
	if c.modifies && !c.returnsRows {
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			`WITH query "%s" does not have a RETURNING clause`, c.syntax.Ctename)
	}
	r := a.Project(nil, c.Fields)
	r.Node = &unresolved.CTEReference{CTE: c.target, Out: r.Columns(), From: c.Columns()}
	return r, nil
}

// references finds the uses of a name in a query. For each it returns the
// construct around it that forbids recursion, or "".
func references(m protoreflect.Message, name, within string) (found []string) {
	forbids := map[protoreflect.Name]string{}
	switch n := m.Interface().(type) {
	case *pg.RangeVar:
		if n.Relname == name && n.Schemaname == "" {
			return []string{within}
		}
	case *pg.SubLink:
		forbids["subselect"] = "a subquery"
	case *pg.JoinExpr:
		if n.Jointype == pg.JoinType_JOIN_LEFT || n.Jointype == pg.JoinType_JOIN_FULL {
			forbids["rarg"] = "an outer join"
		}
		if n.Jointype == pg.JoinType_JOIN_RIGHT || n.Jointype == pg.JoinType_JOIN_FULL {
			forbids["larg"] = "an outer join"
		}
	case *pg.SelectStmt:
		hidesIt := func(c *pg.Node) bool { return c.GetCommonTableExpr().Ctename == name }
		if slices.ContainsFunc(n.WithClause.GetCtes(), hidesIt) {
			return nil
		}
		if n.Op == pg.SetOperation_SETOP_EXCEPT || n.Op == pg.SetOperation_SETOP_INTERSECT && n.All {
			forbids["rarg"] = "INTERSECT or EXCEPT"
		}
		if n.Op != pg.SetOperation_SETOP_UNION && n.All {
			forbids["larg"] = "INTERSECT or EXCEPT"
		}
	}
	m.Range(func(f protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		inner := max(within, forbids[f.Name()])
		switch {
		case f.Message() == nil:
		case f.IsList():
			for i := range value.List().Len() {
				found = append(found, references(value.List().Get(i).Message(), name, inner)...)
			}
		default:
			found = append(found, references(value.Message(), name, inner)...)
		}
		return true
	})
	return found
}

func checkRecursion(name string, n *pg.SelectStmt) error {
	invalid := func(format string, args ...any) error {
		return pgerr.New(pgerr.InvalidRecursion, format, append([]any{name}, args...)...)
	}
	if n.GetOp() != pg.SetOperation_SETOP_UNION {
		return invalid(`recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`)
	}
	switch uses := references(n.Rarg.ProtoReflect(), name, ""); {
	case len(references(n.ProtoReflect(), name, "")) > len(uses):
		return invalid(`recursive reference to query "%s" must not appear within its non-recursive term`)
	case slices.Max(uses) != "":
		return invalid(`recursive reference to query "%s" must not appear within %s`, slices.Max(uses))
	case len(uses) > 1:
		return invalid(`recursive reference to query "%s" must not appear more than once`)
	case n.SortClause != nil || n.LimitCount != nil || n.LimitOffset != nil:
		return pgerr.New(pgerr.FeatureNotSupported, "ORDER BY, LIMIT or OFFSET in a recursive query is not implemented")
	}
	return nil
}

func (a *Analyzer) recursive(c *cte) (*Relation, error) {
	name, n := c.syntax.Ctename, c.syntax.Ctequery.GetSelectStmt()
	s := NewScope(c.scope)
	if err := checkRecursion(name, n); err != nil {
		return nil, err
	}
	finish, err := a.With(s, n.WithClause)
	if err != nil {
		return nil, err
	}
	seed, err := a.Query(s, n.Larg)
	if err == nil {
		seed, err = a.ResolveUnknowns(seed)
	}
	if err == nil {
		seed.Fields, err = renamed(seed.Fields, syntax.Names(c.syntax.Aliascolnames), "WITH query", name)
	}
	if err != nil {
		return nil, err
	}
	trail := &trail{Analyzer: a, syntax: c.syntax, width: len(seed.Fields)}
	if seed, err = trail.extend(a.resultAsJSONB(seed)); err != nil {
		return nil, err
	}
	result := a.Project(nil, seed.Fields)
	work := &cte{syntax: c.syntax, Relation: &Relation{Fields: trail.carried(result.Fields)}, target: newCTE(name)}
	step, err := a.recursiveStep(&Scope{parent: s, level: s.level, ctes: []*cte{work}}, n.Rarg, trail)
	if err != nil {
		return nil, err
	}
	union, err := a.union([]*Relation{seed, step}, n)
	if err != nil {
		return nil, err
	}
	for i, c := range union.Columns() {
		if !n.All && a.Equated(c) != expr.Expr(c) {
			return nil, pgerr.Unsupported("a recursive UNION under a nondeterministic collation")
		}
		first := seed.Fields[i].Value
		if collationOf(first).Name != collationOf(c).Name && types.Same(first.Type(), c.T) && a.bound == nil {
			return nil, pgerr.New(pgerr.CollationMismatch,
				`recursive query "%s" column %d has another collation in non-recursive term than overall`, name, i+1).
				WithHint("Use the COLLATE clause to set the collation of the non-recursive term.")
		}
		if !types.Same(first.Type(), c.T) || typmodOf(c) != typmodOf(first) {
			return nil, pgerr.New(pgerr.DatatypeMismatch,
				`recursive query "%s" column %d has type %s in non-recursive term but type %s overall`,
				name, i+1, first.Type().Format(typmodOf(first)), c.T.Format(typmodOf(c))).
				WithHint("Cast the output of the non-recursive term to the correct type.")
		}
	}
	branches := union.Node.Inputs()
	result.Node = finish(&plan.Recursive{
		Work:     work.target.Shared,
		Seed:     branches[0],
		Step:     branches[1],
		Distinct: !n.All,
		Out:      result.Columns(),
	})
	return result, nil
}

func (a *Analyzer) recursiveStep(s *Scope, n *pg.SelectStmt, trail *trail) (*Relation, error) {
	step, err := a.Query(s, trail.selecting(n))
	if err != nil {
		return nil, err
	}
	if aggregatesWork(step.Node, s.ctes[0].target.Shared) {
		return nil, pgerr.New(pgerr.InvalidRecursion,
			"aggregate functions are not allowed in a recursive query's recursive term")
	}
	return trail.extend(step)
}

// isSelectList tells the projection of a subquery, which has only new columns, from one that extends its input.
func isSelectList(n plan.Node) bool {
	project, ok := n.(*plan.Project)
	if !ok {
		return false
	}
	out := plan.AsExprs(project.Out)
	return !slices.ContainsFunc(project.Exprs, func(e expr.Expr) bool { return slices.Contains(out, e) })
}

// aggregatesWork reports whether the SELECT that reads the last round's rows also aggregates.
func aggregatesWork(step plan.Node, work *plan.CTE) bool {
	var reads func(plan.Node) bool
	reads = func(n plan.Node) bool {
		if isSelectList(n) {
			return false
		}
		reference, ok := n.(*unresolved.CTEReference)
		return ok && reference.CTE.Shared == work || slices.ContainsFunc(n.Inputs(), reads)
	}
	return plan.Any(step, func(n plan.Node) bool {
		aggregate, ok := n.(*plan.Aggregate)
		return ok && aggregate.Calls != nil && reads(aggregate.Input)
	})
}

// modifyingCTE plans a statement in WITH to run before the one around it, which reads what it returns.
func (a *Analyzer) modifyingCTE(c *cte) (r *Relation, err error) {
	if a.Modify == nil || c.scope.parent != nil {
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			"WITH clause containing a data-modifying statement must be at the top level")
	}
	c.modifies = true
	r, c.returnsRows, err = a.Modify(c.scope, c.syntax.Ctequery)
	return r, err
}
