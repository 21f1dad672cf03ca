package interpreter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plparser"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// batching decides whether a routine can run over whole batches, by analyzing all its SQL beforehand.
// If some cannot be, the routine runs a row at a time, and then fails only if it comes to that place.
type batching struct {
	*routine
	analyzer *query.Analyzer
	formulas []*formula
	// current has the type of each variable without a declared one, where it has been set on every way to this place.
	// Given has the one type that each is ever given.
	current, given []*types.Type
	line           int

	volatility  expr.Volatility
	readsTables bool
	obstacle    string
}

// planBatches returns what stands in their way, or "". It returns nil too unless the body itself has no effects.
func (r *routine) planBatches(site *query.Site) (_ *batching, obstacle string) {
	if obstacle := r.outerObstacle(site); obstacle != "" {
		return nil, obstacle
	}
	b := &batching{
		routine: r, analyzer: site.Analyzer, formulas: make([]*formula, r.Pieces),
		current: make([]*types.Type, len(r.Variables)), given: make([]*types.Type, len(r.Variables)),
	}
	d := r.object.Function()
	if d.SecurityDefiner {
		b.analyzer = site.As(r.object.OwnedBy())
	}
	for i, slot := range r.arguments {
		b.current[slot], b.given[slot] = site.Arguments[i], site.Arguments[i]
	}
	if b.statement(r.Body); r.Outputs != nil {
		b.assign(r.Outputs)
	}
	declared := query.Volatilities[d.Volatility]
	b.volatility = min(b.volatility, declared)
	switch {
	case b.obstacle != "":
		return nil, b.obstacle
	case !b.readsTables:
		return b, ""
	case declared == expr.Volatile && (r.trigger != nil || site.IsForOneRow || !site.BatchReads()):
		return nil, "it is VOLATILE and has a query, which must see what its statement writes"
	case site.IsForOneRow, site.IsConstant && !site.IsInFunction():
		return b, "its arguments are the same for every row"
	}
	site.UseOnce()
	return b, ""
}

func (r *routine) outerObstacle(site *query.Site) string {
	d := r.object.Function()
	batches, _ := site.Env.Setting("pgspark.batch_functions")
	switch {
	case batches == "off":
		return "pgspark.batch_functions is off"
	case !site.Privileges.WillRun() || site.Recording != nil:
		return "it is only being defined"
	case r.object.Kind == catalog.Procedure:
		return "it is a procedure"
	case d.SetOf:
		return "it returns a set"
	case site.Result.Type == types.AnyRecord:
		return "it returns a record"
	case len(d.Settings) > 0:
		return "it has a SET clause"
	case site.ChangesRole():
		return "its statement may change the role"
	case site.IsInside(r.object):
		return "it calls itself"
	case r.trigger != nil && len(r.trigger.Transitions) > 0:
		return "it has transition tables"
	case hasCheck(site.Env, "too_many_rows"), hasCheck(site.Env, "strict_multi_assignment"), r.printsStrictParams(site.Env):
		return "extra checks are on"
	}
	return ""
}

func (b *batching) refuse(format string, args ...any) {
	if b.obstacle == "" {
		b.obstacle = fmt.Sprintf("line %d ", b.line) + fmt.Sprintf(format, args...)
	}
}

func (b *batching) typeOf(v *plparser.Variable) *types.Type {
	if t := b.fields[v.Slot].Type; t != nil && t != types.AnyRecord {
		return t
	}
	if b.current[v.Slot] == nil {
		b.refuse("uses the record %s, which may not have been assigned", v.Name)
		return unassigned
	}
	return b.current[v.Slot]
}

// give notes that a variable is set to a value of a type.
func (b *batching) give(v *plparser.Variable, t *types.Type) {
	declared := b.fields[v.Slot].Type
	if t == nil || declared != nil && declared != types.AnyRecord {
		return
	}
	if earlier := b.given[v.Slot]; earlier != nil && v.Name != "" && !types.Identical(earlier, t) {
		b.refuse("gives the record %s another type", v.Name)
	}
	b.current[v.Slot], b.given[v.Slot] = t, t
}

// analyze returns the type of a task's value, or nil once there is an obstacle.
func (b *batching) analyze(t task) *types.Type {
	if t.SQL == nil || b.obstacle != "" {
		return nil
	}
	f, err := b.bind(t.SQL, b.typeOf).formula(b.analyzer, t)
	switch {
	case err != nil:
		b.refuse("cannot be analyzed beforehand: %s", err)
		return nil
	case f.hasEffects:
		b.refuse("calls a function that has effects, or that runs a row at a time")
	}
	b.formulas[t.ID], b.readsTables = f, b.readsTables || f.hasSubquery
	if expr.IsVolatile(f.value) {
		b.volatility = expr.Volatile
	} else if f.hasSubquery || expr.Any(f.value, query.IsStableCall) {
		b.volatility = max(b.volatility, expr.Stable)
	}
	return f.value.Type()
}

func (b *batching) assign(a *plparser.Assignment) *types.Type {
	if a == nil {
		return nil
	}
	t := b.analyze(task{SQL: a.Value, assignment: a})
	b.give(a.Target, t)
	return t
}

func (b *batching) test(condition *plparser.SQL) { b.analyze(task{SQL: condition, isCondition: true}) }

// perhaps analyzes what a row may not run, or not to its end. So it counts as having set nothing.
func (b *batching) perhaps(list []plparser.Statement) {
	before := slices.Clone(b.current)
	for i := 0; i < len(list) && b.obstacle == ""; i++ {
		b.statement(list[i])
	}
	b.current = before
}

func (b *batching) statement(statement plparser.Statement) {
	b.line = statement.At().Line
	switch s := statement.(type) {
	case *plparser.Assignment:
		b.assign(s)
	case *plparser.Block:
		b.block(s)
	case *plparser.Branches:
		b.assign(s.Operand)
		for _, condition := range s.Conditions {
			b.test(condition)
		}
		for _, body := range s.Bodies {
			b.perhaps(body)
		}
	case *plparser.Loop:
		b.test(s.While)
		b.perhaps(s.Body)
	case *plparser.ForIntegers:
		b.assign(s.From)
		b.assign(s.To)
		b.assign(s.Step)
		b.perhaps(s.Body)
	case *plparser.ForElements:
		b.forElements(s)
	case *plparser.Exit:
		b.test(s.When)
	case *plparser.Return:
		b.assign(s.Value)
		b.assign(s.Conversion)
	case *plparser.Raise:
		b.raise(s)
	case *plparser.Assert:
		b.test(s.Condition)
		b.analyze(task{SQL: s.Message})
	case *plparser.Diagnostics:
		b.diagnostics(s)
	case *plparser.Run:
		b.run(s)
	default:
		b.refuse("has %s", statement.At().Kind)
	}
}

func (b *batching) block(s *plparser.Block) {
	for _, d := range s.Declarations {
		if b.line, b.current[d.Target.Slot] = d.Line, nil; b.fields[d.Target.Slot].Type != types.AnyRecord ||
			d.Value.Node != nil {
			b.assign(d)
		}
	}
	b.perhaps(s.Body)
	for _, h := range s.Handlers {
		b.perhaps(h.Body)
	}
}

func (b *batching) forElements(s *plparser.ForElements) {
	t := b.assign(s.Array)
	if t == nil || !t.IsArray() || len(s.Into.Targets) > 1 && t.Elem.Kind != types.KindRecord {
		b.refuse("has a FOREACH that cannot work")
		return
	}
	if s.Slice == 0 {
		t = t.Elem
	}
	before := slices.Clone(b.current)
	b.give(s.Into.Row, t)
	for _, target := range s.Into.Targets {
		b.assign(target)
	}
	b.perhaps(s.Body)
	b.current = before
}

func (b *batching) raise(s *plparser.Raise) {
	if s.Level != "exception" {
		b.refuse("has RAISE %s", strings.ToUpper(s.Level))
	}
	for _, param := range s.Params {
		b.analyze(task{SQL: param})
	}
	for _, option := range s.Options {
		b.analyze(task{SQL: option.Value})
	}
	b.volatility = max(b.volatility, expr.Stable) // values are printed by the settings
}

func (b *batching) diagnostics(s *plparser.Diagnostics) {
	for i, item := range s.Items {
		t := types.Text
		switch item {
		case "pg_context", "pg_exception_context":
			b.refuse("asks for its callers")
		case "row_count":
			t = types.Int8
		case "pg_routine_oid":
			t = types.OID
		}
		b.give(s.Held, t)
		b.assign(s.Targets[i])
	}
}

func (b *batching) run(s *plparser.Run) {
	switch q := s.Query.Static; {
	case q == nil:
		b.refuse("has EXECUTE")
	case !query.OnlyReads(q.Node) || s.Into == nil && s.Kind != "PERFORM":
		b.refuse("has a statement that does more than read")
	default:
		t := b.analyze(task{SQL: q, fetch: s})
		if t == nil || s.Into == nil {
			return
		}
		b.give(s.Into.Row, t.Fields[0].Type)
		for _, target := range s.Into.Targets {
			b.assign(target)
		}
	}
}
