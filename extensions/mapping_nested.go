package extensions

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func sliceMapping(t reflect.Type, elem *mapping) *mapping {
	doubles := t == reflect.TypeFor[[]float64]()
	return &mapping{
		sql: types.ListOf(elem.sql),
		read: func(from vector.Ref, into reflect.Value) (err error) {
			array := from.Array()
			if !array.IsPlain() && len(array.Dims()) > 1 {
				return pgerr.New(pgerr.ArraySubscriptError, "a Go %s cannot hold an array of several dimensions", t)
			}
			if v, _ := from.Row(); doubles && v.Elements().Nulls() == nil {
				*into.Addr().Interface().(*[]float64) = slices.Clone(v.Elements().Floats()[array.Offset():][:array.Len()])
				return nil
			}
			into.Set(reflect.MakeSlice(t, array.Len(), array.Len()))
			for i := 0; i < array.Len() && err == nil; i++ {
				err = elem.load(array.At(i), into.Index(i))
			}
			return err
		},
		write: func(out *vector.Vector, row int, value reflect.Value) (err error) {
			first := out.BuildArray(row).Extend(value.Len())
			if doubles {
				copy(out.Elements().Floats()[first:], value.Interface().([]float64))
				return nil
			}
			for i := 0; i < value.Len() && err == nil; i++ {
				err = elem.write(out.Elements(), first+i, value.Index(i))
			}
			return err
		},
	}
}

// mapMapping holds a map as its entries, in the order of their keys, so that equal maps are equal values.
func mapMapping(t reflect.Type, outer []reflect.Type) (*mapping, error) {
	key := scalarMapping(t.Key())
	if key == nil {
		return nil, fmt.Errorf("the keys of %s are of no plain SQL type", t)
	}
	elem, err := mappingOf(t.Elem(), outer)
	if err != nil {
		return nil, err
	}
	return &mapping{
		sql: types.MapOf(key.sql, elem.sql),
		read: func(from vector.Ref, into reflect.Value) (err error) {
			entries, k, v := from.Array(), reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			into.Set(reflect.MakeMapWithSize(t, entries.Len()))
			for i := 0; i < entries.Len() && err == nil; i++ {
				err = cmp.Or(key.load(entries.At(i).Field(0), k), elem.load(entries.At(i).Field(1), v))
				into.SetMapIndex(k, v)
			}
			return err
		},
		write: func(out *vector.Vector, row int, value reflect.Value) (err error) {
			keys, values, order := vector.New(key.sql, value.Len()), []reflect.Value(nil), []int(nil)
			for k, v := range value.Seq2() {
				err = cmp.Or(err, key.write(keys, len(order), k))
				values, order = append(values, v), append(order, len(order))
			}
			slices.SortFunc(order, func(a, b int) int { return vector.Compare(keys.At(a), keys.At(b)) })
			first, entries := out.BuildArray(row).Extend(len(order)), out.Elements()
			for i, entry := range order {
				entries.Field(0).SetRef(first+i, keys.At(entry))
				err = cmp.Or(err, elem.write(entries.Field(1), first+i, values[entry]))
			}
			return err
		},
	}, nil
}

var wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])`)

func structMapping(t reflect.Type, outer []reflect.Type) (*mapping, error) {
	var (
		fields  []types.Field
		parts   []*mapping
		indexes []int
	)
	for field := range t.Fields() {
		if !field.IsExported() {
			continue
		}
		part, err := mappingOf(field.Type, outer)
		if err != nil {
			return nil, err
		}
		name := cmp.Or(field.Tag.Get("sql"), strings.ToLower(wordBoundary.ReplaceAllString(field.Name, "${1}_$2")))
		fields = append(fields, types.Field{Name: name, Type: part.sql, Typmod: types.NoTypmod})
		parts, indexes = append(parts, part), append(indexes, field.Index[0])
	}
	if fields == nil {
		return nil, fmt.Errorf("%s has no exported field, and was not given to DefineType", t)
	}
	return &mapping{
		sql: types.StructOf(fields...),
		read: func(from vector.Ref, into reflect.Value) (err error) {
			for i := 0; i < len(parts) && err == nil; i++ {
				err = parts[i].load(from.Field(i), into.Field(indexes[i]))
			}
			return err
		},
		write: func(out *vector.Vector, row int, value reflect.Value) (err error) {
			for i := 0; i < len(parts) && err == nil; i++ {
				err = parts[i].write(out.Field(i), row, value.Field(indexes[i]))
			}
			return err
		},
	}, nil
}
