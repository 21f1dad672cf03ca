package expr

import "github.com/pgsparkd/pgsparkd/sql/types"

// Lambda is an argument written as x -> body, for a parameter of the type [types.Lambda]. Only builders see one.
type Lambda struct {
	// Arity is the number of parameters that it names.
	Arity int
	// Apply returns the body, with the parameters standing for the arguments.
	Apply func(args ...Expr) (Expr, error)
}

// Type implements [Expr].
func (e *Lambda) Type() *types.Type { return types.Lambda }

// Children implements [Expr].
func (e *Lambda) Children() []Expr { return nil }

// WithChildren implements [Expr].
func (e *Lambda) WithChildren([]Expr) Expr { return e }

// Transform builds the list of what body makes of each element of an array, or each entry of a map.
func Transform(array Expr, body func(elem Expr) (Expr, error)) (*Map, error) {
	elem := NewColumn(array.Type().Elem, "")
	elem.Source = array
	mapped, err := body(elem)
	if err != nil {
		return nil, err
	}
	return &Map{T: types.ListOf(mapped.Type()), ID: elem.ID, Array: array, Body: mapped}, nil
}

// Once builds an expression that uses value several times, but evaluates it once.
// A small deterministic value is simply repeated, which leaves it open to the optimizer.
func Once(value Expr, build func(value Expr) (Expr, error)) (Expr, error) {
	const mostRepeatedNodes = 24
	nodes := 0
	large := Any(value, func(Expr) bool { nodes++; return nodes > mostRepeatedNodes })
	if !large && !IsVolatile(value) && !HasSubquery(value) {
		return build(value)
	}
	name := NewColumn(value.Type(), "")
	name.Source = value
	body, err := build(name)
	return &Let{ID: name.ID, Value: value, Body: body}, err
}
