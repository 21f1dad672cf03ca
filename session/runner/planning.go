package runner

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/exec"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/optimizer"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/plan/barrier"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var errNoSpark = pgerr.New(pgerr.ObjectNotInPrerequisiteState,
	"pgspark.engine is spark, but the server was started without --spark").
	WithHint("SET pgspark.engine = auto.")

// optimized marks a plan that has been through the optimizer, and delegated one that the strategies have seen too.
type (
	optimized struct {
		plan.Node
		// resolved is what it was made from, if packs check each plan.
		resolved plan.Node
	}
	delegated struct{ plan.Node }
)

// finished returns a plan without those marks.
func finished(root plan.Node) plan.Node {
	switch n := root.(type) {
	case optimized:
		return n.Node
	case delegated:
		return n.Node
	}
	return root
}

// planning takes one analyzed plan through the packs' rules and the optimizer.
type planning struct {
	resolution, optimization []extensions.Rule
	strategies               []func(plan.Node) plan.Node
	checks                   []func(plan.Node) error
	err                      error
}

// guarded stops a pack's rules from changing a node's columns, or from going on for ever.
func (p *planning) guarded(rules []extensions.NamedRule) (list []extensions.Rule) {
	const mostChanges = 10_000
	for _, rule := range rules {
		changes := 0
		list = append(list, func(n plan.Node) (plan.Node, bool) {
			next, changed := rule.Apply(n)
			if !changed || p.err != nil {
				return n, false
			}
			if changes++; changes > mostChanges {
				p.err = pgerr.New(pgerr.StatementTooComplex, "the rule %s does not stop changing the plan", rule.Name)
			}
			if !slices.EqualFunc(n.Columns(), next.Columns(), func(a, b *expr.Column) bool {
				return a.ID == b.ID && types.Same(a.T, b.T)
			}) {
				p.err = pgerr.New(pgerr.InternalError, "the rule %s changed the columns of a plan", rule.Name)
				return n, false
			}
			return next, true
		})
	}
	return list
}

func (e *env) planning() *planning {
	p := &planning{}
	on := e.packs
	if dialect, _ := e.registry.Dialect(e.values.Dialect); dialect != nil { // the setting was checked
		on = dialect.First(on)
	}
	for _, pack := range e.registry.On(on) {
		p.resolution, p.checks = append(p.resolution, p.guarded(pack.ResolutionRules)...), append(p.checks, pack.CheckRules...)
		p.optimization = append(p.optimization, p.guarded(pack.OptimizerRules)...)
		for _, s := range pack.Strategies {
			rule := extensions.NamedRule{Name: s.Name, Apply: func(n plan.Node) (plan.Node, bool) { return s.Apply(e, n) }}
			guarded := p.guarded([]extensions.NamedRule{rule})[0]
			p.strategies = append(p.strategies, func(root plan.Node) plan.Node {
				return optimizer.Delegate(root, guarded, s.AppliesScanFilters)
			})
		}
	}
	for _, pack := range e.registry.On(e.values.CheckedPacks) {
		if pack.Name != registry.CorePack && !slices.Contains(on, pack.Name) {
			p.checks = append(p.checks, pack.CheckRules...)
		}
	}
	return p
}

// allowsCaching reports that packs need not see each run of a query anew. Their checks can be shown the same resolved
// plan again, if it has no parameters and only reads.
func (p *planning) allowsCaching(query *command.Query, hasParams bool) bool {
	return p.resolution == nil && p.optimization == nil && (p.checks == nil || !hasParams && query.Writes == nil)
}

func (e *env) newOptimizer() *optimizer.Optimizer {
	return optimizer.New(e, func(scan *plan.Scan) float64 {
		if plan.HasEffects(scan) { // so that it cannot be tried
			return 0.5
		}
		return exec.Sample(scan, e.options())
	})
}

// optimize returns no estimator for a plan from the cache.
func (e *env) optimize(root plan.Node) (_ plan.Node, estimator *optimizer.Estimator, _ error) {
	if done, ok := root.(delegated); ok {
		return done.Node, nil, nil
	}
	p := e.planning()
	if cached, ok := root.(optimized); ok {
		root = cached.Node
		p.check(cached.resolved)
	} else {
		e.sealBarriers(root, p)
		o := e.newOptimizer()
		o.Count = e.countRows
		if root, estimator = p.resolve(root), o.Estimator; e.values.Optimizer && p.err == nil {
			root = o.Optimize(root, p.optimization)
		} else if p.err == nil {
			root = o.RequestScans(root)
		}
		p.err = cmp.Or(p.err, o.Err)
	}
	if e.values.OnSpark && !e.runner.HasSpark {
		p.err = errNoSpark
	}
	for _, strategy := range p.strategies {
		if p.err == nil {
			root = strategy(root)
		}
	}
	return root, estimator, p.err
}

func (p *planning) resolve(root plan.Node) plan.Node {
	root = optimizer.Resolve(root, p.resolution)
	p.check(root)
	return root
}

func (p *planning) check(root plan.Node) {
	for _, check := range p.checks {
		plan.Any(root, func(n plan.Node) bool {
			if p.err == nil {
				p.err = check(n)
			}
			return p.err != nil
		})
	}
}

// sealBarriers keeps what a strategy hands to another engine from seeing hidden rows.
func (e *env) sealBarriers(root plan.Node, p *planning) {
	if len(p.strategies) > 0 {
		barrier.Tell(root, func(s *barrier.Statement) { s.HasOutsiders = true })
	}
}

// countRows runs a part of a plan that is being optimized. An error ends the count.
func (e *env) countRows(node plan.Node) (rows float64) {
	_ = e.Run(delegated{plan.Select(node, nil)}, func(b *vector.Batch) error {
		rows += float64(b.Len)
		return nil
	})
	return rows
}
