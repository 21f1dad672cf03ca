// Package arrays holds what the core and postgres packs share: concatenation,
// which one offers as an operator and the other as functions.
package arrays

import (
	"math"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/kernel"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Array and Element are arguments that may be NULL.
type (
	Array   = ext.Nullable[vector.Array]
	Element = ext.Nullable[vector.Ref]
)

// MaxElements is the most that one array may hold.
const MaxElements = 1<<27 - 1

// ErrTooLarge is the error for more than MaxElements.
var ErrTooLarge = pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", MaxElements)

var (
	errNotFlat      = pgerr.New(pgerr.DataException, "argument must be empty or one-dimensional array")
	errIncompatible = pgerr.New(pgerr.ArraySubscriptError, "cannot concatenate incompatible arrays")
)

// Append returns array_append under a name.
func Append(name string) *ext.Function {
	return ext.Func3(name, func(c *ext.Context, a Array, last Element) (ext.Built, error) {
		out := c.BuildArray()
		addAll(out, a)
		out.Add(last.Value)
		return ext.Built{}, keepLowerBound(out, a)
	}).LoopFor(kernel.JoinLoop).Signature(types.AnyCompatibleArray, types.AnyCompatibleArray, types.AnyCompatible).
		Doc("Adds an element to the end of an array.")
}

// Prepend returns array_prepend under a name.
func Prepend(name string) *ext.Function {
	return ext.Func3(name, func(c *ext.Context, first Element, a Array) (ext.Built, error) {
		out := c.BuildArray()
		out.Add(first.Value)
		addAll(out, a)
		return ext.Built{}, keepLowerBound(out, a)
	}).LoopFor(kernel.JoinLoop).Signature(types.AnyCompatibleArray, types.AnyCompatible, types.AnyCompatibleArray).
		Doc("Adds an element to the start of an array.")
}

// Concatenate returns array_cat under a name.
func Concatenate(name string) *ext.Function {
	t := types.AnyCompatibleArray
	return ext.Func3(name, concatenate).LoopFor(kernel.JoinLoop).Signature(t, t, t).
		Doc("Joins two arrays along their first dimension.")
}

func addAll(out vector.ArrayBuilder, a Array) {
	if a.Valid {
		out.AddRange(a.Value, 0, a.Value.Len())
	}
}

func isPlain(a Array) bool { return !a.Valid || a.Value.IsPlain() }

func dimsOf(a Array) []types.Dim {
	if !a.Valid {
		return nil
	}
	return a.Value.Dims()
}

func keepLowerBound(out vector.ArrayBuilder, a Array) error {
	switch {
	case isPlain(a):
		return nil
	case len(a.Value.Dims()) > 1:
		return errNotFlat
	}
	return Shape(out, Lengthen(a.Value.Dims(), 1))
}

func concatenate(c *ext.Context, a, b Array) (ext.Built, error) {
	if !a.Valid && !b.Valid {
		return ext.Built{}, ext.ErrNull
	}
	out := c.BuildArray()
	addAll(out, a)
	addAll(out, b)
	switch {
	case out.Array().Len() > MaxElements:
		return ext.Built{}, ErrTooLarge
	case isPlain(a) && isPlain(b):
		return ext.Built{}, nil
	}
	outer, inner := dimsOf(a), dimsOf(b)
	if len(inner) > len(outer) {
		outer, inner = inner, outer
	}
	switch {
	case len(inner) == 0:
		return ext.Built{}, Shape(out, outer)
	case slices.Equal(outer[1:], inner[1:]):
		return ext.Built{}, Shape(out, Lengthen(outer, inner[0].Len))
	case slices.Equal(outer[1:], inner):
		return ext.Built{}, Shape(out, Lengthen(outer, 1))
	}
	return ext.Built{}, errIncompatible
}

// Lengthen returns a copy of dims whose first is longer by n.
func Lengthen(dims []types.Dim, n int32) []types.Dim {
	dims = slices.Clone(dims)
	dims[0].Len += n
	return dims
}

// Shape gives an array its dimensions, if their subscripts fit an integer.
func Shape(out vector.ArrayBuilder, dims []types.Dim) error {
	for _, d := range dims {
		if int64(d.Lower)+int64(d.Len) > math.MaxInt32 {
			return pgerr.New(pgerr.ProgramLimitExceeded, "array lower bound is too large: %d", d.Lower)
		}
	}
	out.SetDims(dims)
	return nil
}

// TooManyDims returns the error for an array of n dimensions, which is more than types.MaxDims.
func TooManyDims(n int) error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", n,
		types.MaxDims)
}
