package expr

import (
	"reflect"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Any reports whether test holds for e or for anything in it.
func Any(e Expr, test func(Expr) bool) bool {
	return e != nil && (test(e) || slices.ContainsFunc(e.Children(), func(child Expr) bool { return Any(child, test) }))
}

// MapChildren returns e with f applied to each operand, or e itself if none changed.
func MapChildren(e Expr, f func(Expr) Expr) Expr {
	children := e.Children()
	var changed []Expr
	for i, child := range children {
		if mapped := f(child); mapped != child {
			if changed == nil {
				changed = slices.Clone(children)
			}
			changed[i] = mapped
		}
	}
	if changed == nil {
		return e
	}
	return e.WithChildren(changed)
}

// Rewrite applies f to every node, operands first.
func Rewrite(e Expr, f func(Expr) Expr) Expr {
	if e == nil {
		return nil
	}
	return f(MapChildren(e, func(child Expr) Expr { return Rewrite(child, f) }))
}

// Substitute replaces the columns that have an entry.
func Substitute(e Expr, by map[ColumnID]Expr) Expr {
	return Rewrite(e, func(e Expr) Expr {
		if column, ok := e.(*Column); ok && by[column.ID] != nil {
			return by[column.ID]
		}
		return e
	})
}

// EachColumn calls f at each use of a column that e does not bind itself.
func EachColumn(e Expr, f func(*Column)) {
	under := func(bound ColumnID, value, body Expr) {
		EachColumn(value, f)
		EachColumn(body, func(c *Column) {
			if c.ID != bound {
				f(c)
			}
		})
	}
	switch e := e.(type) {
	case nil:
	case *Column:
		f(e)
	case *Let:
		under(e.ID, e.Value, e.Body)
	case *Map:
		under(e.ID, e.Array, e.Body)
	default:
		for _, child := range e.Children() {
			EachColumn(child, f)
		}
	}
}

// IsVolatile reports whether two evaluations of e for one row may differ.
func IsVolatile(e Expr) bool {
	return Any(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Call:
			// One that runs statements stays where it is too, unless it has the same arguments for all rows.
			return e.Fn.Volatility == Volatile || e.Fn.RunsStatements && Any(e, Is[*Column])
		case *Subquery:
			return e.Relation.IsVolatile()
		}
		return false
	})
}

// CanFail reports whether evaluating e may give an error.
func CanFail(e Expr) bool {
	return Any(e, func(e Expr) bool {
		call, ok := e.(*Call)
		return ok && !call.Fn.Infallible || Is[*Subquery](e)
	})
}

// HasSubquery reports whether there is a subquery in e.
func HasSubquery(e Expr) bool { return Any(e, Is[*Subquery]) }

// Is reports whether e is a node of the kind T.
func Is[T Expr](e Expr) bool {
	_, ok := e.(T)
	return ok
}

// AsOp returns the arguments of e if it is a call with that meaning.
func AsOp(e Expr, op Op) (args []Expr, ok bool) {
	if call, ok := e.(*Call); ok && call.Fn.Op == op {
		return call.Args, true
	}
	return nil, false
}

// Equal reports whether a and b are written alike.
func Equal(a, b Expr) bool {
	switch {
	case a == b:
		return true
	case a == nil || b == nil || reflect.TypeOf(a) != reflect.TypeOf(b) || !types.Same(a.Type(), b.Type()):
		return false
	}
	switch a := a.(type) {
	case *Const:
		switch a.Value.(type) {
		case nil, bool, int64, string:
			return a.Value == b.(*Const).Value
		}
		return a.String() == b.(*Const).String()
	case *Column:
		return a.ID == b.(*Column).ID
	case *Param:
		return a.Number == b.(*Param).Number
	case *Call:
		if b := b.(*Call); a.Fn != b.Fn || a.Spread != b.Spread {
			return false
		}
	case *Logic:
		if a.IsOr != b.(*Logic).IsOr {
			return false
		}
	case *Let:
		b := b.(*Let)
		return Equal(a.Value, b.Value) && Equal(a.Body, rebind(b.Body, b.ID, a.ID))
	case *Map:
		b := b.(*Map)
		return Equal(a.Array, b.Array) && Equal(a.Body, rebind(b.Body, b.ID, a.ID))
	case *Subquery:
		if b := b.(*Subquery); (a.twin == nil || a.twin != b.twin) &&
			(a.Relation != b.Relation || a.Kind != b.Kind || !Equal(a.Test, b.Test)) {
			return false
		}
	case *Case, *Coalesce:
	default:
		return false
	}
	return slices.EqualFunc(a.Children(), b.Children(), Equal)
}

func rebind(e Expr, from, to ColumnID) Expr {
	return Rewrite(e, func(e Expr) Expr {
		if c, ok := e.(*Column); ok && c.ID == from {
			renumbered := *c
			renumbered.ID = to
			return &renumbered
		}
		return e
	})
}

// RunsStatements reports whether evaluating e may enter the session's runner. It does not look into subqueries.
func RunsStatements(e Expr) bool {
	return Any(e, func(e Expr) bool {
		call, ok := e.(*Call)
		return ok && call.Fn.RunsStatements
	})
}
