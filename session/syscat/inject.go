package syscat

import (
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Inject adds the catalogs' types and the information functions.
// They belong to the pack core, which cannot itself see a catalog.
func Inject(x *ext.Extensions) {
	injectTypes(x)
	injectPositions(x)
	injectSenders(x)
	injectNames(x)
	injectComments(x)
	injectCollations(x)
	injectDefinitions(x)
	injectSizes(x)
	injectServer(x)
	injectAdvisoryLocks(x)
	injectColumnSize(x)
	injectLists(x)
	injectPrivileges(x)
	injectStandard(x)
	injectProperties(x)
	injectStandardProperties(x)
	injectAbsentFeatures(x)
}

// The Go types that stand for oid, regclass and name in a function's signature.
type (
	objectID   int64
	relationID int64
	identifier string
)

func (objectID) SQLType() *types.Type   { return types.OID }
func (relationID) SQLType() *types.Type { return types.RegClass }
func (identifier) SQLType() *types.Type { return types.Name }

// injectStable adds functions that share a summary, and whose results hold for one statement.
func injectStable(x *ext.Extensions, summary string, functions ...*ext.Function) {
	for _, f := range functions {
		x.InjectFunction(f.Stable().Doc(summary))
	}
}

func snapshotOf(c *ext.Context) *Snapshot { return c.Env.(Env).Snapshot() }

// nullUnless returns the value if the condition holds, and otherwise makes the result NULL.
func nullUnless[T any](condition bool, value T) (T, error) {
	return value, either(condition, nil, ext.ErrNull)
}

// textOf makes a result of a cell that is a string or nil.
func textOf(cell any) (string, error) {
	written, ok := cell.(string)
	return nullUnless(ok, written)
}

// ofObject makes a function of an OID in a table of pg_catalog. It is NULL if nothing has that.
func ofObject[ID ~int64, T, R any](name, class string, body func(*Snapshot, *T) (R, error)) *ext.Function {
	return ext.Func2(name, func(c *ext.Context, id ID) (none R, _ error) {
		s := snapshotOf(c)
		if found := lookUp[T](s, class, int64(id)); found != nil {
			return body(s, found)
		}
		return none, ext.ErrNull
	})
}

// ofObjectWith is [ofObject] with a second parameter.
func ofObjectWith[ID ~int64, T, A, R any](name, class string, body func(*Snapshot, *T, A) (R, error)) *ext.Function {
	return ext.Func3(name, func(c *ext.Context, id ID, a A) (none R, _ error) {
		s := snapshotOf(c)
		if found := lookUp[T](s, class, int64(id)); found != nil {
			return body(s, found, a)
		}
		return none, ext.ErrNull
	})
}

// constant makes a function, of up to two parameters, that always has one value.
func constant(name string, value types.Value, result *types.Type, params ...*types.Type) *ext.Function {
	var f *ext.Function
	switch len(params) {
	case 0:
		f = ext.Func0(name, func() (types.Value, error) { return value, nil })
	case 1:
		f = ext.Func1(name, func(vector.Ref) (types.Value, error) { return value, nil })
	default:
		f = ext.Func2(name, func(_, _ vector.Ref) (types.Value, error) { return value, nil })
	}
	return f.Signature(result, params...)
}

// overloaded returns f for each way to take one type from each list.
func overloaded(f *ext.Function, choices ...[]*types.Type) (overloads []*ext.Function) {
	var choose func(params []*types.Type)
	choose = func(params []*types.Type) {
		if len(params) == len(choices) {
			overloads = append(overloads, f.Named(f.Definition.Name).Signature(f.Definition.Result, params...))
			return
		}
		for _, t := range choices[len(params)] {
			choose(append(slices.Clip(params), t))
		}
	}
	choose(nil)
	return overloads
}
