package plan

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// RowNumberField, as a field of a [Scan], is a row's position in its table, a bigint.
const RowNumberField = -1

// Scan reads Fields of a table as the columns Out, for the rows where Filter, if set, is TRUE.
type Scan struct {
	Name   string
	Table  Table
	Out    []*expr.Column
	Fields []int
	Filter expr.Expr
	// Subfields narrows down the Fields that are structs.
	Subfields Subfields
	// Redaction applies to all that comes of reading Table.
	Redaction *Redaction
}

// Values is a list of rows.
type Values struct {
	Out  []*expr.Column
	Rows [][]expr.Expr
}

// Filter keeps the rows for which Condition is TRUE. A conjunct that is FALSE
// or NULL beats an error in another.
type Filter struct {
	Input     Node
	Condition expr.Expr
}

// Project computes each column of Out from the expression at its place.
type Project struct {
	Input Node
	Out   []*expr.Column
	Exprs []expr.Expr
}

// JoinKind says which rows a join gives.
type JoinKind uint8

// Semi and anti joins give only left columns. A mark join adds whether the row has a match.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	FullJoin
	SemiJoin
	AntiJoin
	MarkJoin
)

// TestsForMatch reports that the join only asks whether a left row has a match, and so gives no right columns.
func (k JoinKind) TestsForMatch() bool { return k == SemiJoin || k == AntiJoin || k == MarkJoin }

func (k JoinKind) String() string {
	return [...]string{
		InnerJoin: "Inner", LeftJoin: "Left", FullJoin: "Full", SemiJoin: "Semi", AntiJoin: "Anti", MarkJoin: "Mark",
	}[k]
}

// Join pairs the rows for which Condition, if set, is TRUE.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Condition   expr.Expr
	Mark        *expr.Column
	// Lateral means that Right uses columns of Left, and runs for each of its rows.
	// The optimizer leaves such a join only if it cannot make a [DependentJoin] of it.
	Lateral bool
	// BuildLeft makes Left, not Right, the side that is held in memory.
	BuildLeft bool
}

// Aggregate gives a row for each distinct value of Keys, or just one without keys.
type Aggregate struct {
	Input Node
	Keys  []*expr.Column
	Calls []AggregateCall
	// Sets, if any, list positions in Keys. The input is grouped by each in
	// turn, with its number as SetNumber and NULL for the other keys.
	Sets      [][]int
	SetNumber *expr.Column
}

// AggregateCall applies an aggregate, whose arguments are columns, to the rows where Filter, if set, is TRUE.
type AggregateCall struct {
	Out      *expr.Column
	Call     *expr.Call
	Filter   *expr.Column
	Distinct bool
	Order    []SortKey
}

// SortKey is one key of an order.
type SortKey struct {
	Column *expr.Column
	expr.Direction
}

// Sort orders rows, and keeps the order of those that tie. Top, if above 0, is the most that are needed.
type Sort struct {
	Input Node
	Keys  []SortKey
	Top   int
	// Each, if set, divides the rows into groups. Top then counts for each group apart.
	Each []*expr.Column
}

// Limit skips Offset rows and gives Count, then those that equal the last on Ties.
// Both are bigints, and mean nothing if nil or NULL.
type Limit struct {
	Input         Node
	Offset, Count expr.Expr
	Ties          []*expr.Column
}

// Unique keeps the first of each run of rows that are equal on Keys.
type Unique struct {
	Input Node
	Keys  []*expr.Column
}

// Union gives the rows of each branch in turn. Their columns match Out by position.
type Union struct {
	Branches []Node
	Out      []*expr.Column
}

// Generate repeats each row for the results of set-returning functions, whose
// arguments are columns. They run side by side, and the shorter give NULLs.
type Generate struct {
	Input      Node
	Calls      []*expr.Call
	Out        []*expr.Column
	Ordinality *expr.Column
}

// CTE identifies rows that are computed once and read by each [CTEScan].
type CTE struct{ Name string }

// With makes the rows of Definition known, as CTE, to Body.
type With struct {
	CTE              *CTE
	Definition, Body Node
}

// CTEScan reads the columns From of a CTE's definition as Out.
type CTEScan struct {
	CTE       *CTE
	Out, From []*expr.Column
}

// Recursive gives the rows of Seed, and then those of Step until there are no
// new ones. Step reads the rows of the round before as Work, with the columns Out.
type Recursive struct {
	Work       *CTE
	Seed, Step Node
	Distinct   bool
	Out        []*expr.Column
}

// OneRow returns the input of a query without FROM.
func OneRow() Node { return &Values{Rows: [][]expr.Expr{nil}} }

// Where returns the rows of input for which all the conditions are TRUE.
func Where(input Node, conditions ...expr.Expr) Node {
	condition := expr.And(conditions...)
	if expr.Conjuncts(condition) == nil {
		return input
	}
	return &Filter{input, condition}
}

// Select returns a plan with just these columns of input, in this order.
func Select(input Node, columns []*expr.Column) Node {
	if slices.EqualFunc(input.Columns(), columns, func(a, b *expr.Column) bool { return a.ID == b.ID }) {
		return input
	}
	return &Project{input, columns, AsExprs(columns)}
}

// Extension adds computed columns to a plan.
type Extension struct {
	project Project
	has     ColumnSet
	// earlier has the columns of those expressions that are no longer searched, for when the very same comes again.
	earlier map[expr.Expr]*expr.Column
}

// Extend starts adding columns to input.
func Extend(input Node) *Extension {
	columns := input.Columns()
	return &Extension{project: Project{input, slices.Clone(columns), AsExprs(columns)}, has: SetOf(columns...)}
}

// Column returns a column that holds e, or nil for nil. It is shared with an equal expression among the last hundred.
func (x *Extension) Column(e expr.Expr) *expr.Column {
	if c, ok := e.(*expr.Column); e == nil || ok && x.has[c.ID] {
		return c
	}
	const searched = 100
	for i := max(len(x.has), len(x.project.Exprs)-searched); i < len(x.project.Exprs); i++ {
		if other := x.project.Exprs[i]; other == e || expr.Equal(other, e) && !expr.IsVolatile(e) {
			return x.project.Out[i]
		}
	}
	if c := x.earlier[e]; c != nil {
		return c
	}
	if i := len(x.project.Exprs) - searched; i >= len(x.has) {
		if x.earlier == nil {
			x.earlier = map[expr.Expr]*expr.Column{}
		}
		x.earlier[x.project.Exprs[i]] = x.project.Out[i]
	}
	c := expr.NewColumn(e.Type(), "")
	x.project.Out, x.project.Exprs = append(x.project.Out, c), append(x.project.Exprs, e)
	return c
}

// Columns is Column for each of a list.
func (x *Extension) Columns(list []expr.Expr) []*expr.Column { return mapAll(list, x.Column) }

// Call returns the call with a column for each argument.
func (x *Extension) Call(call *expr.Call) *expr.Call {
	return call.WithChildren(AsExprs(x.Columns(call.Args))).(*expr.Call)
}

// Node returns the input with the columns that were added.
func (x *Extension) Node() Node {
	if len(x.project.Out) == len(x.has) {
		return x.project.Input
	}
	return &x.project
}

// Types returns the type of each column.
func Types(columns []*expr.Column) []*types.Type { return mapAll(columns, (*expr.Column).Type) }

// KeyPair is an equality of a join's condition that has one operand from each side.
type KeyPair struct {
	Left, Right expr.Expr
	// NullSafe means that NULL equals NULL.
	NullSafe bool
}

// Keys splits the condition into the equalities that can be hashed, and the rest.
func (n *Join) Keys() (pairs []KeyPair, residual []expr.Expr) {
	left, right := SetOf(n.Left.Columns()...), SetOf(n.Right.Columns()...)
	for _, conjunct := range expr.Conjuncts(n.Condition) {
		if pair, ok := AsKeyPair(conjunct, left, right); ok {
			pairs = append(pairs, pair)
		} else {
			residual = append(residual, conjunct)
		}
	}
	return pairs, residual
}

// AsKeyPair reads e as an equality between something of the left columns and something of the right.
func AsKeyPair(e expr.Expr, left, right ColumnSet) (KeyPair, bool) {
	args, nullSafe := expr.AsOp(e, expr.OpNotDistinct)
	if !nullSafe {
		args, _ = expr.AsOp(e, expr.OpEqual)
	}
	for i := range args {
		if l, r := args[i], args[1-i]; left.Touches(l) && !right.Touches(l) && right.Touches(r) && !left.Touches(r) &&
			!expr.IsVolatile(e) {
			return KeyPair{l, r, nullSafe}, true
		}
	}
	return KeyPair{}, false
}

// ScanOf returns a scan of all of a table's fields.
func ScanOf(name string, table Table) *Scan {
	scan := &Scan{Name: name, Table: table}
	for i, f := range table.Fields() {
		scan.Out, scan.Fields = append(scan.Out, expr.NewColumn(f.Type, f.Name)), append(scan.Fields, i)
	}
	return scan
}

// External is rows that a pack computes by its own means. Run pushes batches with the columns Out.
type External struct {
	Name string
	// Details are lines for EXPLAIN.
	Details []string
	Out     []*expr.Column
	Run     func(env expr.Env, push func(*vector.Batch) error) error
	// RunForKeys, if it is set, takes the place of Run. It may leave out the rows that no join above has a key for.
	RunForKeys func(env expr.Env, keys []JoinKeys, push func(*vector.Batch) error) error
	// Rows estimates how many it gives, or is 0.
	Rows float64
}

// JoinKeys are all the values of a column that a join can match. They may repeat, or be NULL.
type JoinKeys struct {
	Column *expr.Column
	Values *vector.Vector
}

// Start calls RunForKeys, or else Run.
func (n *External) Start(env expr.Env, keys []JoinKeys, push func(*vector.Batch) error) error {
	if n.RunForKeys != nil {
		return n.RunForKeys(env, keys, push)
	}
	return n.Run(env, push)
}
