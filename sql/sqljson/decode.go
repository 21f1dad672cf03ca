package sqljson

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Populate makes a row of the type from an object's members of the same names.
// Fields that the object lacks keep the values of base, which may be nil.
func Populate(v jsontext.Value, t *types.Type, base types.RecordValue, s *types.Settings) (types.RecordValue, error) {
	switch {
	case v.IsArray():
		return nil, pgerr.New(pgerr.InvalidParameterValue, "cannot call populate_composite on an array")
	case !v.IsObject():
		return nil, pgerr.New(pgerr.InvalidParameterValue, "cannot call populate_composite on a scalar")
	}
	members := make([]jsontext.Value, len(t.Fields))
	for key, member := range v.Members() {
		if i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == key }); i >= 0 {
			members[i] = member
		}
	}
	record := make(types.RecordValue, len(t.Fields))
	copy(record, base)
	for i, member := range members {
		if member != "" {
			var err error
			if record[i], err = decode(member, t.Fields[i], record[i], s); err != nil {
				return nil, err
			}
		}
	}
	if t.Check != nil {
		return t.Check(record, s)
	}
	return record, nil
}

func decode(v jsontext.Value, f types.Field, base types.Value, s *types.Settings) (types.Value, error) {
	text, ok := v.Text()
	switch t := f.Type; {
	case !ok:
		return nil, nil
	case v.IsString() && (t == types.JSON || t.IsJSONB()):
		text = string(jsontext.AppendQuoted(nil, text))
	case v.IsString():
	case t.Kind == types.KindArray:
		return decodeArray(v, f, s)
	case t.Kind == types.KindRecord:
		record, _ := base.(types.RecordValue)
		return Populate(v, t, record, s)
	}
	parse := f.Type.Codec.ParseValue
	if m := f.Type.Modifier; f.Type.Elem == nil && m != nil && m.ParseLiteral != nil {
		parse = func(text string, s *types.Settings) (types.Value, error) { return m.ParseLiteral(text, f.Typmod, s) }
	}
	value, err := parse(text, s)
	if err != nil || f.Typmod < 0 {
		return value, err
	}
	return fit(value, f.Type, f.Typmod)
}

// decodeArray takes an array's dimensions from its first elements.
func decodeArray(v jsontext.Value, f types.Field, s *types.Settings) (types.Value, error) {
	errNoArray := pgerr.New(pgerr.InvalidTextRepresentation, "expected JSON array").
		WithHint(`See the value of key "%s".`, f.Name)
	if !v.IsArray() {
		return nil, errNoArray
	}
	array := &types.ArrayValue{}
	for first, ok := v, true; ok && first.IsArray(); first, ok = first.Index(0) {
		if len(array.Dims) == types.MaxDims {
			return nil, pgerr.New(pgerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)",
				types.MaxDims)
		}
		array.Dims = append(array.Dims, types.Dim{Lower: 1, Len: int32(first.Len())})
	}
	f.Type = f.Type.Elem
	var add func(v jsontext.Value, dims []types.Dim) error
	add = func(v jsontext.Value, dims []types.Dim) error {
		switch {
		case len(dims) == 0:
			element, err := decode(v, f, nil, s)
			array.Elems = append(array.Elems, element)
			return err
		case !v.IsArray():
			return errNoArray
		case v.Len() != int(dims[0].Len):
			return pgerr.New(pgerr.InvalidTextRepresentation, "malformed JSON array").
				WithDetail("Multidimensional arrays must have sub-arrays with matching dimensions.")
		}
		for element := range v.Elements() {
			if err := add(element, dims[1:]); err != nil {
				return err
			}
		}
		return nil
	}
	err := add(v, array.Dims)
	if len(array.Elems) == 0 {
		array.Dims = nil
	}
	return array, err
}

// fit applies a field's modifier as an assignment would.
func fit(value types.Value, t *types.Type, typmod int32) (_ types.Value, err error) {
	switch v := value.(type) {
	case nil:
		return nil, nil
	case *types.ArrayValue:
		for i := 0; err == nil && i < len(v.Elems); i++ {
			v.Elems[i], err = fit(v.Elems[i], t.Elem, typmod)
		}
		return v, err
	case types.NumericValue:
		return v.ApplyTypmod(typmod)
	case types.IntervalValue:
		return v.Fit(typmod)
	}
	switch t {
	case types.Varchar, types.Bpchar:
		return fitText(value.(string), t, typmod)
	case types.Time:
		return int64(types.TimeValue(value.(int64)).Round(typmod)), nil
	case types.TimeTZ:
		return int64(types.TimeTZValue(value.(int64)).Round(typmod)), nil
	case types.Timestamp, types.TimestampTZ:
		return int64(types.TimestampValue(value.(int64)).Round(typmod)), nil
	}
	return nil, pgerr.Unsupported("reading JSON into a column of type %s", t.Format(typmod))
}

func fitText(text string, t *types.Type, typmod int32) (string, error) {
	const typmodOffset = 4
	switch extra := utf8.RuneCountInString(text) - int(typmod-typmodOffset); {
	case extra > len(text)-len(strings.TrimRight(text, " ")):
		return "", pgerr.New(pgerr.StringDataRightTruncation, "value too long for type %s", t.Format(typmod))
	case extra >= 0:
		return text[:len(text)-extra], nil
	case t == types.Bpchar:
		return text + strings.Repeat(" ", -extra), nil
	}
	return text, nil
}
