package python

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// shape tells a worker which Python type stands for a SQL type.
type shape struct {
	Name  string  `json:"name"`
	Kind  string  `json:"kind"`
	Parts []shape `json:"parts"`
}

var kinds = map[*types.Type]string{
	types.Bool: "bool", types.Int2: "int", types.Int4: "int", types.Int8: "int",
	types.Float4: "float", types.Float8: "float", types.Numeric: "numeric", types.Bytea: "bytea",
}

func shapeOf(name string, t *types.Type) shape {
	s, parts := shape{name, kinds[t], []shape{}}, t.Fields
	switch {
	case t.Nesting == types.Map:
		s.Kind, parts = "map", t.Elem.Fields
	case t.Kind == types.KindArray:
		s.Kind, parts = "array", []types.Field{{Type: t.Elem}}
	case t.Kind == types.KindRecord:
		s.Kind = "row"
	case s.Kind == "":
		s.Kind = "text"
	}
	for _, part := range parts {
		s.Parts = append(s.Parts, shapeOf(part.Name, part.Type))
	}
	return s
}

// exactSettings are the session's, but for those that lose digits or that the worker does not read.
func exactSettings(env expr.Env) *types.Settings {
	s := *env.Settings()
	s.ExtraFloatDigits, s.EscapeBytea = 1, false
	return &s
}

func encodeRow(args []*vector.Vector, row int, s *types.Settings) []any {
	return encodeEach(len(args), func(i int) any { return encode(args[i].At(row), s) })
}

func encodeEach(n int, item func(i int) any) []any {
	items := make([]any, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

// encode returns a value's text, or a list for an array or a row.
func encode(value vector.Ref, s *types.Settings) any {
	switch t := value.Type(); {
	case value.IsNull():
		return nil
	case t.Kind == types.KindRecord:
		return encodeEach(len(t.Fields), func(i int) any { return encode(value.Field(i), s) })
	case t.Kind == types.KindArray:
		array := value.Array()
		items, dims := encodeEach(array.Len(), func(i int) any { return encode(array.At(i), s) }), array.Dims()
		for level := len(dims) - 1; level > 0; level-- {
			flat, n := items, int(dims[level].Len)
			items = encodeEach(len(flat)/n, func(i int) any { return flat[i*n:][:n] })
		}
		return items
	}
	return string(value.AppendText(nil, s))
}

var errRagged = pgerr.New(pgerr.ArraySubscriptError, "the lists of a multidimensional array must have equal lengths, and at most %d levels", types.MaxDims)

func decode(t *types.Type, encoded any, s *types.Settings) (_ types.Value, err error) {
	switch encoded := encoded.(type) {
	case string:
		text, err := types.DecodeText([]byte(encoded))
		if err != nil {
			return nil, err
		}
		return t.Codec.ParseValue(text, s)
	case []any:
		if t.Kind == types.KindArray {
			return decodeArray(t, encoded, s)
		}
		if t.Kind != types.KindRecord {
			return nil, errRagged
		}
		row := make(types.RecordValue, len(t.Fields))
		for i := 0; i < len(row) && err == nil; i++ {
			row[i], err = decode(t.Fields[i].Type, encoded[i], s)
		}
		return row, err
	}
	return nil, nil
}

func decodeArray(t *types.Type, items []any, s *types.Settings) (_ types.Value, err error) {
	dims := []types.Dim{{Lower: 1, Len: int32(len(items))}}
	for t.Nesting == types.NotNested && t.Elem.Kind != types.KindRecord && len(items) > 0 {
		first, nested := items[0].([]any)
		if !nested {
			break
		}
		var flat []any
		for _, item := range items {
			list, nested := item.([]any)
			if !nested || len(list) != len(first) || len(dims) == types.MaxDims {
				return nil, errRagged
			}
			flat = append(flat, list...)
		}
		items, dims = flat, append(dims, types.Dim{Lower: 1, Len: int32(len(first))})
	}
	if len(items) == 0 {
		return types.NewArray(), nil
	}
	array := &types.ArrayValue{Dims: dims, Elems: slices.Clone(items)}
	for i := 0; i < len(items) && err == nil; i++ {
		array.Elems[i], err = decode(t.Elem, items[i], s)
	}
	return array, err
}
