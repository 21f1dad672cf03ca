package dml

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// withPath is replace for j['a'][1] = x. A NULL becomes an array if the first subscript is an integer, or else an object.
func (a partAssignment) withPath(document expr.Expr, path []*pg.Node, value expr.Expr) (expr.Expr, error) {
	empty := "{}"
	var steps []expr.Expr
	for i, n := range path {
		if n.GetAIndices() == nil || n.GetAIndices().IsSlice {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "jsonb subscript does not support slices or fields")
		}
		step, err := a.Expr(a.scope, n.GetAIndices().Uidx)
		if err == nil && i == 0 && step.Type() != types.Unknown && a.Rules.CoercesTo(step.Type(), types.Int4) {
			empty = "[]"
		}
		if err == nil {
			step, err = a.JSONBStep(step)
		}
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	part, err := a.convert(value, types.Field{Type: types.JSONB, Typmod: types.NoTypmod})
	orElse := func(e expr.Expr, text string) expr.Expr {
		value, _ := types.JSONB.Codec.ParseValue(text, nil)
		return &expr.Coalesce{Args: []expr.Expr{e, &expr.Const{T: e.Type(), Value: value}}}
	}
	if err != nil {
		return nil, err
	}
	return setPath.Call(document.Type(), append([]expr.Expr{orElse(document, empty), orElse(part, "null")}, steps...)...), nil
}

var setPath = extensions.Func3("assign_path",
	func(document, part types.JSONBValue, steps extensions.Rest) (types.JSONBValue, error) {
		path := make([]string, steps.Len())
		for i := range path {
			if steps.At(i).IsNull() {
				return "", pgerr.New(pgerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
			}
			path[i] = steps.At(i).Bytes()
		}
		changed, err := assignedAt(jsonb.Value(document), path, 0, jsonb.Value(part))
		return types.JSONBValue(changed), err
	})

// assignedAt makes what is missing on the way, where v is empty, and fills the gaps in arrays with nulls.
func assignedAt(v jsonb.Value, path []string, level int, part jsonb.Value) (jsonb.Value, error) {
	if level == len(path) {
		return part, nil
	}
	index, notInteger := strconv.ParseInt(strings.TrimLeft(path[level], " "), 10, 32)
	switch {
	case v == "" && notInteger == nil:
		return assignedAtIndex(jsonb.NewArray(), max(int(index), 0), path, level, part)
	case v != "" && v.IsScalar():
		return "", pgerr.New(pgerr.InvalidParameterValue, "cannot replace existing key").
			WithDetail("The path assumes key is a composite object, but it is a scalar value.")
	case v != "" && v.Kind() == jsonb.KindArray && notInteger != nil:
		return "", pgerr.New(pgerr.InvalidTextRepresentation,
			`path element at position %d is not an integer: "%s"`, level+1, path[level])
	case v != "" && v.Kind() == jsonb.KindArray:
		return assignedAtIndex(v, int(index), path, level, part)
	}
	var old jsonb.Value
	if v != "" {
		old, _ = v.Field(path[level])
	}
	member, err := assignedAt(old, path, level+1, part)
	if err != nil {
		return "", err
	}
	b := jsonb.NewBuilder()
	b.Begin(jsonb.KindObject)
	b.AddMember(path[level], member)
	b.End()
	if v == "" {
		return b.Finish(), nil
	}
	return v.Concat(b.Finish()), nil
}

func assignedAtIndex(array jsonb.Value, index int, path []string, level int, part jsonb.Value) (_ jsonb.Value, err error) {
	const widestGap = 1 << 22
	elements := slices.Collect(array.Elements())
	switch {
	case index < -len(elements):
		return "", pgerr.New(pgerr.InvalidParameterValue, "path element at position %d is out of range: %d", level+1, index)
	case index < 0:
		index += len(elements)
	case index > len(elements)+widestGap:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "a jsonb array can be extended by at most %d elements", widestGap)
	case index >= len(elements):
		elements = append(append(elements, slices.Repeat([]jsonb.Value{jsonb.Null}, index-len(elements))...), "")
	}
	if elements[index], err = assignedAt(elements[index], path, level+1, part); err != nil {
		return "", err
	}
	return jsonb.NewArray(elements...), nil
}
