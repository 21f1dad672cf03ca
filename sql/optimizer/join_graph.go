package optimizer

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// leafSet has a bit for each of some leaves.
type leafSet uint64

const mostLeaves = 64

// joinGraph is a tree of inner joins, taken apart.
type joinGraph struct {
	*Estimator
	leaves  []plan.Node
	leafOf  map[expr.ColumnID]int
	classes []*class
	others  []member // conditions that equate nothing
	sizes   map[leafSet]float64
}

// class is expressions, each of one leaf, that are all equal.
type class struct {
	members []member
	leaves  leafSet
	size    float64
}

// member is an expression with the leaves that it uses.
type member struct {
	expr.Expr
	leaves leafSet
}

func flatten(n plan.Node) (leaves []plan.Node, conditions []expr.Expr) {
	join, _ := n.(*plan.Join)
	if !isPlainInnerJoin(n) || expr.IsVolatile(join.Condition) {
		return []plan.Node{n}, nil
	}
	left, leftConditions := flatten(join.Left)
	right, rightConditions := flatten(join.Right)
	return append(left, right...), slices.Concat(leftConditions, rightConditions, expr.Conjuncts(join.Condition))
}

func newJoinGraph(x *Estimator, leaves []plan.Node, conditions []expr.Expr) *joinGraph {
	g := &joinGraph{Estimator: x, leaves: leaves, leafOf: map[expr.ColumnID]int{}, sizes: map[leafSet]float64{}}
	for i, leaf := range leaves {
		x.Rows(plan.MapExprs(leaf, withoutScanFilter(leaf))) // which notes where its columns come from
		for _, c := range leaf.Columns() {
			g.leafOf[c.ID] = i
		}
	}
	for _, condition := range conditions {
		sides, ok := expr.AsOp(condition, expr.OpEqual)
		if ok && !expr.HasSubquery(condition) {
			a, b := g.member(sides[0]), g.member(sides[1])
			if bits.OnesCount64(uint64(a.leaves)) == 1 && bits.OnesCount64(uint64(b.leaves)) == 1 && g.equate(a, b) {
				continue
			}
		}
		g.others = append(g.others, g.member(condition))
	}
	for _, c := range g.classes {
		g.measure(c)
	}
	return g
}

// withoutScanFilter spares a scan from being sampled before its filter is final.
func withoutScanFilter(leaf plan.Node) func(expr.Expr) expr.Expr {
	return func(e expr.Expr) expr.Expr {
		if _, ok := leaf.(*plan.Scan); ok {
			return nil
		}
		return e
	}
}

func (g *joinGraph) member(e expr.Expr) member {
	m := member{Expr: e}
	expr.EachColumn(e, func(c *expr.Column) {
		if leaf, ok := g.leafOf[c.ID]; ok {
			m.leaves |= 1 << leaf
		}
	})
	return m
}

func (g *joinGraph) classOf(m member) *class {
	for _, c := range g.classes {
		if slices.ContainsFunc(c.members, func(other member) bool { return expr.Equal(other.Expr, m.Expr) }) {
			return c
		}
	}
	return &class{members: []member{m}, leaves: m.leaves}
}

// equate merges two classes, unless that would give one leaf two members, whose equality no join would test.
func (g *joinGraph) equate(a, b member) bool {
	first, second := g.classOf(a), g.classOf(b)
	if first == second || first.leaves&second.leaves != 0 {
		return first == second
	}
	g.classes = slices.DeleteFunc(g.classes, func(c *class) bool { return c == first || c == second })
	g.classes = append(g.classes,
		&class{members: append(first.members, second.members...), leaves: first.leaves | second.leaves})
	return true
}

// measure finds how many values a class has. A table whose keys reach far beyond
// the others', as a calendar's do, is cut to their range, so that its filter is judged on the rows that count.
func (g *joinGraph) measure(c *class) {
	least, greatest, rows := int64(math.MinInt64), int64(math.MaxInt64), 1.0
	var exprs []expr.Expr
	for _, m := range c.members {
		if o := g.originOf(m.Expr); o != nil && o.bounded {
			least, greatest = max(least, o.least), min(greatest, o.greatest)
		} else if o == nil {
			rows = max(rows, g.Rows(g.leaves[m.leaf()]))
		}
		exprs = append(exprs, m.Expr)
	}
	width := float64(greatest) - float64(least) + 1
	c.size = max(min(g.domain(rows, exprs...), width), 1)
	for _, m := range c.members {
		scan, isScan := g.leaves[m.leaf()].(*plan.Scan)
		if o := g.originOf(m.Expr); isScan && o != nil && o.bounded && 2*width < float64(o.greatest)-float64(o.least) {
			bound := func(op expr.Op, value int64) expr.Expr {
				return kernel.Compare(op, m.Expr, &expr.Const{T: m.Type(), Value: types.Value(value)})
			}
			g.leaves[m.leaf()] = pushFilters(scan,
				[]expr.Expr{bound(expr.OpGreaterOrEqual, least), bound(expr.OpLessOrEqual, greatest)})
		}
	}
}

func (m member) leaf() int { return bits.TrailingZeros64(uint64(m.leaves)) }

func (g *joinGraph) connected(a, b leafSet) bool {
	return slices.ContainsFunc(g.classes, func(c *class) bool { return c.leaves&a != 0 && c.leaves&b != 0 })
}

// size estimates the rows of the join of some leaves, whatever its order.
func (g *joinGraph) size(set leafSet) float64 {
	if set == 0 {
		return 1
	}
	if rows, ok := g.sizes[set]; ok {
		return rows
	}
	last := bits.Len64(uint64(set)) - 1
	rest := set &^ (1 << last)
	rows := g.size(rest) * g.Rows(g.leaves[last]) / g.keyValues(last, rest)
	for _, m := range g.others {
		if m.leaves&^set == 0 && m.leaves&^rest != 0 {
			rows *= g.selectivity(m.Expr)
		}
	}
	g.sizes[set] = rows
	return rows
}

// keyValues estimates the values of the key that joins a leaf to others.
func (g *joinGraph) keyValues(leaf int, others leafSet) float64 {
	values, largest, shared := 1.0, 1.0, others
	var first *class
	for _, c := range g.classes {
		if c.leaves&(1<<leaf) != 0 && c.leaves&others != 0 {
			values, largest, shared, first = values*c.size, max(largest, c.size), shared&c.leaves, c
		}
	}
	if shared == 0 || values == largest {
		return values
	}
	for _, m := range first.members { // a key of several columns, between two tables
		if m.leaves&(shared|1<<leaf) != 0 {
			values = min(values, g.baseRows(m.Expr, g.Rows(g.leaves[m.leaf()])))
		}
	}
	return max(values, largest)
}

// conditions returns those that can first be tested when two sets are joined.
func (g *joinGraph) conditions(left, right leafSet) (list []expr.Expr) {
	// Of a side's equal members, that of the largest leaf is chosen, since a join's runtime filters save most there.
	largest := func(c *class, side leafSet) (best member) {
		for _, m := range c.members {
			if m.leaves&side != 0 && (best.Expr == nil || g.size(m.leaves) > g.size(best.leaves)) {
				best = m
			}
		}
		return best
	}
	for _, c := range g.classes {
		if c.leaves&left != 0 && c.leaves&right != 0 {
			list = append(list, kernel.Compare(expr.OpEqual, largest(c, left).Expr, largest(c, right).Expr))
		}
	}
	for _, m := range g.others {
		if m.leaves&^(left|right) == 0 && m.leaves&left != 0 && m.leaves&right != 0 {
			list = append(list, m.Expr)
		}
	}
	return list
}
