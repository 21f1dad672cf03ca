// Package partition works out which partition of a table a row belongs in.
//
// This package is not API: it may change in any release.
package partition

import (
	"cmp"
	"slices"
	"sort"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// bounds is those of all the partitions of one table, arranged for search.
type bounds struct {
	strategy catalog.Strategy
	// key has the types of its parts, and compared those in which their collations compare them.
	// A part that an operator class has hashed already has nil in key.
	key, compared []*types.Type
	// fallback is the default partition.
	fallback *catalog.Object
	// listed has the partition of each key, ranges is in ascending order, and buckets is by modulus and remainder.
	listed  map[string]*catalog.Object
	ranges  []keyRange
	buckets map[int]map[int]*catalog.Object
}

type keyRange struct {
	from, to  []limit
	partition *catalog.Object
}

type limit struct {
	value    vector.Ref
	infinite int
}

func compareLimits(a, b []limit) int {
	for i := range a {
		if a[i].infinite != 0 || b[i].infinite != 0 {
			return cmp.Compare(a[i].infinite, b[i].infinite)
		}
		if order := vector.Compare(a[i].value, b[i].value); order != 0 {
			return order
		}
	}
	return 0
}

func (b *bounds) decode(encoded string, part int) (vector.Ref, error) {
	value, err := query.DecodeLiteral(encoded, b.key[part])
	if err != nil {
		return vector.Ref{}, err
	}
	return vector.Of(b.compared[part], value).At(0), nil
}

func (b *bounds) decodeLimits(stored []catalog.Limit) (limits []limit, err error) {
	limits = make([]limit, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		if limits[i].infinite = stored[i].Infinite; stored[i].Infinite == 0 {
			limits[i].value, err = b.decode(stored[i].Value, i)
		}
	}
	return limits, err
}

// listKey is empty for NULL.
func listKey(dst []byte, value vector.Ref) []byte {
	if value.IsNull() {
		return dst
	}
	return value.AppendKey(append(dst, 1))
}

func invalid(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidObjectDefinition, format, args...)
}

func overlap(partition, other *catalog.Object) error {
	return invalid(`partition "%s" would overlap partition "%s"`, partition.Name, other.Name)
}

// add fails if another partition has some of the same keys.
func (b *bounds) add(partition *catalog.Object, bound *catalog.Bound) error {
	switch {
	case bound.IsDefault && b.fallback != nil:
		return invalid(`partition "%s" conflicts with existing default partition "%s"`, partition.Name, b.fallback.Name)
	case bound.IsDefault:
		b.fallback = partition
		return nil
	case b.strategy == catalog.ByList:
		return b.addList(partition, bound)
	case b.strategy == catalog.ByRange:
		return b.addRange(partition, bound)
	}
	return b.addBucket(partition, bound)
}

func (b *bounds) addList(partition *catalog.Object, bound *catalog.Bound) (err error) {
	for _, encoded := range bound.In {
		var value vector.Ref
		if encoded != nil {
			if value, err = b.decode(*encoded, 0); err != nil {
				return err
			}
		}
		key := string(listKey(nil, value))
		if other := b.listed[key]; other != nil && other != partition {
			return overlap(partition, other)
		}
		b.listed[key] = partition
	}
	return nil
}

// after returns the place of the first range that ends above a key.
func (b *bounds) after(key []limit) int {
	return sort.Search(len(b.ranges), func(i int) bool { return compareLimits(b.ranges[i].to, key) > 0 })
}

func (b *bounds) addRange(partition *catalog.Object, bound *catalog.Bound) error {
	from, fromErr := b.decodeLimits(bound.From)
	to, toErr := b.decodeLimits(bound.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	if compareLimits(from, to) >= 0 {
		return invalid(`empty range bound specified for partition "%s"`, partition.Name)
	}
	place := b.after(from)
	if place < len(b.ranges) && compareLimits(b.ranges[place].from, to) < 0 {
		return overlap(partition, b.ranges[place].partition)
	}
	b.ranges = slices.Insert(b.ranges, place, keyRange{from, to, partition})
	return nil
}

func (b *bounds) addBucket(partition *catalog.Object, bound *catalog.Bound) error {
	for modulus := range b.buckets {
		if max(modulus, bound.Modulus)%min(modulus, bound.Modulus) != 0 {
			return invalid("every hash partition modulus must be a factor of the next larger modulus")
		}
	}
	for modulus, buckets := range b.buckets {
		if other := buckets[bound.Remainder%modulus]; other != nil && modulus <= bound.Modulus {
			return overlap(partition, other)
		}
		if modulus <= bound.Modulus {
			continue
		}
		for remainder, other := range buckets {
			if remainder%bound.Modulus == bound.Remainder {
				return overlap(partition, other)
			}
		}
	}
	if b.buckets[bound.Modulus] == nil {
		b.buckets[bound.Modulus] = map[int]*catalog.Object{}
	}
	b.buckets[bound.Modulus][bound.Remainder] = partition
	return nil
}

// finder is one worker's search of some bounds.
type finder struct {
	*bounds
	limits []limit
	bytes  []byte
}

// find returns the partition of a key, or nil.
func (f *finder) find(key []*vector.Vector, row int) *catalog.Object {
	switch f.strategy {
	case catalog.ByList:
		f.bytes = listKey(f.bytes[:0], key[0].At(row))
		return cmp.Or(f.listed[string(f.bytes)], f.fallback)
	case catalog.ByRange:
		return cmp.Or(f.findRange(key, row), f.fallback)
	}
	var hash uint64
	for i, part := range key {
		hash = catalog.AddToRowHash(hash, part.At(row).Value(), f.key[i])
	}
	for modulus, buckets := range f.buckets {
		if found := buckets[int(hash%uint64(modulus))]; found != nil {
			return found
		}
	}
	return nil
}

func (f *finder) findRange(key []*vector.Vector, row int) *catalog.Object {
	f.limits = f.limits[:0]
	for _, part := range key {
		if part.IsNull(row) {
			return nil
		}
		f.limits = append(f.limits, limit{value: part.At(row)})
	}
	if place := f.after(f.limits); place < len(f.ranges) && compareLimits(f.ranges[place].from, f.limits) <= 0 {
		return f.ranges[place].partition
	}
	return nil
}
