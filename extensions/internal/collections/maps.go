package collections

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// ErrNullKey is the error of a map's entry without a key.
var ErrNullKey = pgerr.New(pgerr.NullValueNotAllowed, "a map's key must not be NULL")

const sampleMap = "map_from_entries(ARRAY[ROW('a', 1), ROW('b', 2)])"

func injectMaps(x *ext.Extensions) {
	part := func(name string, field int) *ext.Function {
		return ext.Builder(name, func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return expr.Transform(args[0], func(entry expr.Expr) (expr.Expr, error) { return kernel.Field(entry, field), nil })
		}).Signature(types.AnyArray, types.AnyMap)
	}
	x.InjectFunction(
		part("map_keys", 0).Doc("A map's keys.").Example("map_keys("+sampleMap+")", "{a,b}"),
		part("map_values", 1).Doc("A map's values.").Example("map_values("+sampleMap+")", "{1,2}"),
		ext.Builder("map_entries", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) { return Entries(args[0]), nil }).
			Signature(types.AnyArray, types.AnyMap).
			Doc("A map's keys and values, as structs.").Example("map_entries("+sampleMap+")[2].key", "b"),
		Lookup("element_at").Example("element_at("+sampleMap+", 'b')", "2"))
}

// Entries builds the list of a map's entries.
func Entries(m expr.Expr) expr.Expr { return kernel.Relabel(m, types.ListOf(m.Type().Elem)) }

// KeyType returns the type of a map's keys.
func KeyType(m expr.Expr) *types.Type { return m.Type().Elem.Fields[0].Type }

// ValueType returns the type of a map's values.
func ValueType(m expr.Expr) *types.Type { return m.Type().Elem.Fields[1].Type }

// Lookup makes a function that gives a map's value for a key.
func Lookup(name string) *ext.Function {
	return ByKey(name, kernel.MapValue).Doc("A map's value for a key, or NULL.")
}

// ByKey makes a function of a map and a key, which are first brought to one type of key.
func ByKey(name string, build func(m, key expr.Expr) expr.Expr) *ext.Function {
	return ext.Builder(name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		keys, err := b.Unify(expr.Null(KeyType(args[0])), args[1])
		if err != nil {
			return nil, err
		}
		m, err := b.Cast(args[0], types.MapOf(keys[1].Type(), ValueType(args[0])))
		if err != nil {
			return nil, err
		}
		return build(m, keys[1]), nil
	}).Signature(types.AnyMapValue, types.AnyMap, types.Any)
}

// AddKey adds a key that must be neither NULL nor there already.
func (x *Index) AddKey(c *ext.Context, key vector.Ref) error {
	if key.IsNull() {
		return ErrNullKey
	}
	if _, isNew := x.Add(key); !isNew {
		return packkit.Invalid("the map has the key %s twice", key.AppendText(nil, c.Settings()))
	}
	return nil
}

var fromEntries = ext.Func2("map_from_entries", func(c *ext.Context, entries vector.Array) (vector.Array, error) {
	keys := Scratch(c)
	for i := range entries.Len() {
		if entries.At(i).IsNull() {
			return entries, ErrNullKey
		}
		if err := keys.AddKey(c, entries.At(i).Field(0)); err != nil {
			return entries, err
		}
	}
	return entries, nil
})

// PairTypes returns the types in a list of pairs.
func PairTypes(list expr.Expr) (key, value *types.Type, err error) {
	fields := list.Type().Elem.Fields
	if len(fields) != 2 {
		return nil, nil, pgerr.New(pgerr.DatatypeMismatch, "a map's entries must be rows of two fields, not %s",
			list.Type().Elem)
	}
	return fields[0].Type, fields[1].Type, nil
}

// FromEntries builds a map from a list of pairs.
func FromEntries(entries expr.Expr) (expr.Expr, error) {
	key, value, err := PairTypes(entries)
	if err != nil {
		return nil, err
	}
	return fromEntries.Call(types.MapOf(key, value), entries), nil
}

// MapFromEntries makes map_from_entries of its builder.
func MapFromEntries(build func(entries expr.Expr) (expr.Expr, error)) *ext.Function {
	return ext.Builder("map_from_entries", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) { return build(args[0]) }).
		Signature(types.AnyMap, List).Doc("A map of pairs of a key and a value.").Example(sampleMap, `{"a": 1, "b": 2}`)
}

var fromArrays = ext.Func3("map", func(c *ext.Context, keys, values vector.Array) (ext.Built, error) {
	if keys.Len() != values.Len() {
		return ext.Built{}, packkit.Invalid("a map needs as many values as keys, not %d for %d", values.Len(), keys.Len())
	}
	entries, index := c.BuildArray(), Scratch(c)
	for i := range keys.Len() {
		if err := index.AddKey(c, keys.At(i)); err != nil {
			return ext.Built{}, err
		}
		AddRecord(entries, keys.At(i), values.At(i))
	}
	return ext.Built{}, nil
})

// FromArrays builds a map from its keys and its values.
func FromArrays(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
	if !args[0].Type().IsArray() || !args[1].Type().IsArray() {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "a map is made of two arrays, not of %s and %s", args[0].Type(),
			args[1].Type())
	}
	return fromArrays.Call(types.MapOf(args[0].Type().Elem, args[1].Type().Elem), args...), nil
}

// EmptyMap makes map(), whose context gives it a type.
func EmptyMap() *ext.Function {
	return ext.Builder("map", func(expr.Binder, []expr.Expr) (expr.Expr, error) {
		return &expr.Const{T: types.MapOf(types.Unknown, types.Unknown), Value: types.NewArray()}, nil
	}).Signature(types.AnyMap).Doc("The empty map.").Example("map()", "{}")
}

// ConcatMaps makes map_concat, for which a key that comes again is either an error or takes the later value.
func ConcatMaps(laterWins bool) *ext.Function {
	return ext.Func2("map_concat", func(c *ext.Context, maps ext.Rest) (ext.Built, error) {
		if AnyNull(maps) {
			return ext.Built{}, ext.ErrNull
		}
		var entries []vector.Ref
		keys := Scratch(c)
		for i := range maps.Len() {
			for m, j := maps.At(i).Array(), 0; j < m.Len(); j++ {
				if position, isNew := keys.Add(m.At(j).Field(0)); isNew {
					entries = append(entries, m.At(j))
				} else if entries[position] = m.At(j); !laterWins {
					return ext.Built{}, keys.AddKey(c, m.At(j).Field(0))
				}
			}
		}
		return Build(c, entries)
	}).Signature(types.AnyMap, types.AnyMap).
		Doc("The entries of all the maps.").Example("map_concat(map(), "+sampleMap+")", `{"a": 1, "b": 2}`)
}

// Counts counts how often each value comes.
type Counts struct {
	Index
	Counts []int64
}

// Count adds to a value's count.
func (h *Counts) Count(value vector.Ref, n int64) {
	if position, isNew := h.Add(value); isNew {
		h.Counts = append(h.Counts, n)
	} else {
		h.Counts[position] += n
	}
}

// Build makes the map of counts a function's result.
func (h *Counts) Build(c *ext.Context) (ext.Built, error) {
	entries := c.BuildArray()
	for i, value := range h.Values {
		Set(AddRecord(entries, value).Field(1), h.Counts[i])
	}
	return ext.Built{}, nil
}

// Multimap gathers the values of each key.
type Multimap struct {
	Keys  Index
	Lists [][]vector.Ref
}

// Add gives a key more values.
func (m *Multimap) Add(key vector.Ref, values ...vector.Ref) {
	position, isNew := m.Keys.Add(key)
	if isNew {
		m.Lists = append(m.Lists, nil)
	}
	m.Lists[position] = append(m.Lists[position], values...)
}

// Build makes the map of lists a function's result.
func (m *Multimap) Build(c *ext.Context) (ext.Built, error) {
	entries := c.BuildArray()
	for i, key := range m.Keys.Values {
		list := BuildList(AddRecord(entries, key).Field(1))
		for _, value := range m.Lists[i] {
			list.Add(value)
		}
	}
	return ext.Built{}, nil
}
