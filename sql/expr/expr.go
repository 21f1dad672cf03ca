// Package expr holds typed expressions, the functions that they call, and the
// interpreter that says what they mean.
package expr

import (
	"sync/atomic"

	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Expr is a node of an immutable tree.
type Expr interface {
	Type() *types.Type
	// Children returns the operands, to be read.
	Children() []Expr
	// WithChildren returns a copy that has these operands instead.
	WithChildren(children []Expr) Expr
}

// ColumnID names one column of one plan node. [NewColumn] never gives one twice.
type ColumnID int64

var lastColumnID atomic.Int64

// NewColumn returns a column that no plan has yet.
func NewColumn(t *types.Type, name string) *Column {
	return &Column{T: t, ID: ColumnID(lastColumnID.Add(1)), Name: name, Typmod: types.NoTypmod}
}

// Const is a value that is known when the statement is planned.
type Const struct {
	T         *types.Type
	Value     types.Value
	Collation *Collation
}

// Column is a value of the current row, or of the row that a subquery runs for.
type Column struct {
	T  *types.Type
	ID ColumnID
	// Name is for EXPLAIN and messages.
	Name string
	// Typmod is the modifier that all its values fit, as the 10 of varchar(10), or [types.NoTypmod].
	Typmod    int32
	Collation *Collation
	// Source, if it is set, is where its values come from: an expression, a [Coalesce] of several, or an array of them.
	// It lets a function's builder learn what a type does not tell. It is never evaluated.
	Source Expr
}

// Collation is that of a [Column], a [Const] or a [Call] that has text. Without one, it follows from the operands or the type.
type Collation struct {
	Name string
	// Explicit means that COLLATE gave it.
	Explicit bool
	// Rival, if set, is another that has as good a claim, so that whatever needs one must fail.
	Rival string
}

// Param is a statement's $Number, in a plan that is made before its value is known. No plan runs with one.
type Param struct {
	T      *types.Type
	Number int
}

// Call applies a scalar function. In a plan's aggregates, windows and set
// functions it names the function and its arguments.
type Call struct {
	T    *types.Type
	Fn   *Function
	Args []Expr
	// Spread means that the last argument is an array of the variadic ones.
	Spread    bool
	Collation *Collation
}

// Logic is AND or OR. The value that decides it, FALSE or TRUE, beats an error
// in any other operand.
type Logic struct {
	IsOr bool
	Args []Expr
}

// Case evaluates only the branch that a row takes. Args holds a condition and a
// result for each WHEN, and then the result of ELSE.
type Case struct{ Args []Expr }

// Coalesce evaluates its arguments until one is not NULL.
type Coalesce struct{ Args []Expr }

// Let evaluates Value once, and Body with Value as the column ID.
type Let struct {
	ID          ColumnID
	Value, Body Expr
}

// Map makes an array of the same shape as Array, from Body with each element as the column ID.
type Map struct {
	T           *types.Type
	ID          ColumnID
	Array, Body Expr
}

// Relation is the plan of a subquery.
type Relation interface {
	Columns() []*Column
	// IsVolatile reports whether two runs may differ.
	IsVolatile() bool
}

// SubqueryKind says what a subquery makes of its rows.
type SubqueryKind uint8

// The kinds of subquery. ALL is written with NOT and ANY.
const (
	ScalarSubquery SubqueryKind = iota // the one value, or NULL
	ExistsSubquery
	AnySubquery // the OR of Test over the rows
)

// Subquery is closed: Relation and Test see the row outside only through
// Params, which are bound to Args. So rewriting an expression never has to look inside.
type Subquery struct {
	Kind     SubqueryKind
	Relation Relation
	Test     Expr
	Params   []*Column
	Args     []Expr
	// Secret means that it runs with another role's privileges, so that EXPLAIN must not show it or its counts.
	Secret bool

	// twin, if set, is the same for subqueries that are known to be equal, however their plans are rewritten.
	twin Relation
}

// EqualTo returns a copy of e that is [Equal] to every other such copy for first, given equal Args.
func (e *Subquery) EqualTo(first *Subquery) *Subquery {
	c := *e
	c.twin = first.Relation
	return &c
}

// Redefined returns a copy of e with a relation that means something else, so that it equals no other.
func (e *Subquery) Redefined(r Relation) *Subquery {
	c := *e
	c.Relation, c.twin = r, nil
	return &c
}

// Frequent constants.
var (
	True  = &Const{T: types.Bool, Value: true}
	False = &Const{T: types.Bool, Value: false}
)

// Null returns the NULL of a type.
func Null(t *types.Type) *Const { return &Const{T: t} }

// NewCall calls a function whose result type is not polymorphic.
func NewCall(fn *Function, args ...Expr) *Call { return &Call{T: fn.Result, Fn: fn, Args: args} }

// And joins conditions. With none it is TRUE.
func And(conditions ...Expr) Expr { return newLogic(false, conditions) }

// Or joins conditions. With none it is FALSE.
func Or(conditions ...Expr) Expr { return newLogic(true, conditions) }

func newLogic(isOr bool, conditions []Expr) Expr {
	var args []Expr
	for _, condition := range conditions {
		args = append(args, operands(condition, isOr)...)
	}
	switch len(args) {
	case 0:
		return &Const{T: types.Bool, Value: !isOr}
	case 1:
		return args[0]
	}
	return &Logic{isOr, args}
}

// Conjuncts returns the conditions that And would join into e. TRUE and nil have none.
func Conjuncts(e Expr) []Expr { return operands(e, false) }

// Disjuncts returns the conditions that Or would join into e.
func Disjuncts(e Expr) []Expr { return operands(e, true) }

func operands(e Expr, isOr bool) []Expr {
	switch e := e.(type) {
	case nil:
		return nil
	case *Const:
		if e.Value == !isOr {
			return nil
		}
	case *Logic:
		if e.IsOr == isOr {
			return e.Args[:len(e.Args):len(e.Args)]
		}
	}
	return []Expr{e}
}

// Type implements [Expr].
func (e *Const) Type() *types.Type { return e.T }

// Children implements [Expr].
func (e *Const) Children() []Expr { return nil }

// WithChildren implements [Expr].
func (e *Const) WithChildren([]Expr) Expr { return e }

// Type implements [Expr].
func (e *Column) Type() *types.Type { return e.T }

// Children implements [Expr].
func (e *Column) Children() []Expr { return nil }

// WithChildren implements [Expr].
func (e *Column) WithChildren([]Expr) Expr { return e }

// Type implements [Expr].
func (e *Call) Type() *types.Type { return e.T }

// Children implements [Expr].
func (e *Call) Children() []Expr { return e.Args }

// WithChildren implements [Expr].
func (e *Call) WithChildren(args []Expr) Expr {
	return &Call{e.T, e.Fn, args, e.Spread, e.Collation}
}

// Type implements [Expr].
func (e *Logic) Type() *types.Type { return types.Bool }

// Children implements [Expr].
func (e *Logic) Children() []Expr { return e.Args }

// WithChildren implements [Expr].
func (e *Logic) WithChildren(args []Expr) Expr { return newLogic(e.IsOr, args) }

// Type implements [Expr].
func (e *Case) Type() *types.Type { return e.Args[len(e.Args)-1].Type() }

// Children implements [Expr].
func (e *Case) Children() []Expr { return e.Args }

// WithChildren implements [Expr].
func (e *Case) WithChildren(args []Expr) Expr { return &Case{args} }

// Type implements [Expr].
func (e *Coalesce) Type() *types.Type { return e.Args[0].Type() }

// Children implements [Expr].
func (e *Coalesce) Children() []Expr { return e.Args }

// WithChildren implements [Expr].
func (e *Coalesce) WithChildren(args []Expr) Expr { return &Coalesce{args} }

// Type implements [Expr].
func (e *Let) Type() *types.Type { return e.Body.Type() }

// Children implements [Expr].
func (e *Let) Children() []Expr { return []Expr{e.Value, e.Body} }

// WithChildren implements [Expr].
func (e *Let) WithChildren(args []Expr) Expr { return &Let{e.ID, args[0], args[1]} }

// Type implements [Expr].
func (e *Map) Type() *types.Type { return e.T }

// Children implements [Expr].
func (e *Map) Children() []Expr { return []Expr{e.Array, e.Body} }

// WithChildren implements [Expr].
func (e *Map) WithChildren(args []Expr) Expr { return &Map{e.T, e.ID, args[0], args[1]} }

// Type implements [Expr].
func (e *Subquery) Type() *types.Type {
	if e.Kind == ScalarSubquery {
		return e.Relation.Columns()[0].T
	}
	return types.Bool
}

// Children implements [Expr].
func (e *Subquery) Children() []Expr { return e.Args }

// WithChildren implements [Expr].
func (e *Subquery) WithChildren(args []Expr) Expr {
	c := *e
	c.Args = args
	return &c
}

// Type implements [Expr].
func (e *Param) Type() *types.Type { return e.T }

// Children implements [Expr].
func (e *Param) Children() []Expr { return nil }

// WithChildren implements [Expr].
func (e *Param) WithChildren([]Expr) Expr { return e }
