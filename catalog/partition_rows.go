package catalog

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/sqlhash"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Partitions is the rows of a partitioned table: the segments of its leaves, one after another. A scan leaves out a
// range's or a list's partition by the statistics of its segments, as it does any rows.
type Partitions struct {
	// own is the table's own, which has the fields and no rows.
	own    KeyedTable
	Leaves []*Leaf

	mutex    sync.Mutex
	segments []plan.Segment
}

// Leaf is a partition that has rows.
type Leaf struct {
	Reading
	// Places has the position here of each of the partitioned table's columns.
	Places []int
	// buckets are those that it is in, by the position of the column that is hashed.
	buckets map[int]*Bound

	// listed is the version that segments are of. Start is the position of its first row among those of all leaves.
	listed KeyedTable
	start  int64
}

// OpenPartitions returns the rows of a partitioned table, given a way to open each of its family.
func (c *Catalog) OpenPartitions(table *Object, open func(*Object) (plan.Table, error)) (*Partitions, error) {
	own, err := open(table)
	if err != nil {
		return nil, err
	}
	p := &Partitions{own: own.(KeyedTable)}
	for _, o := range c.Leaves(table) {
		rows, err := open(o)
		if err != nil {
			return nil, err
		}
		reading := Reading{KeyedTable: rows.(KeyedTable), Object: o}
		p.Leaves = append(p.Leaves, &Leaf{Reading: reading, Places: table.PlacesIn(o), buckets: c.bucketsOf(o)})
	}
	return p, nil
}

func (c *Catalog) bucketsOf(leaf *Object) (buckets map[int]*Bound) {
	child := leaf
	for _, parent := range c.Ancestors(leaf) {
		if by := parent.Partitioning(); by.Strategy == ByHash && len(by.Key) == 1 && by.Key[0].Column != 0 {
			if buckets == nil {
				buckets = map[int]*Bound{}
			}
			buckets[leaf.ColumnSpelled(parent.Column(by.Key[0].Column).Name)] = child.Table().Bound
		}
		child = parent
	}
	return buckets
}

// ForLocking returns a reading of the same rows. If any turns out to have changed, the plan reads the newest version
// of them all, since that row may now be in another partition.
func (p *Partitions) ForLocking(table *Object) *Reading {
	copied := &Partitions{own: p.own}
	for _, leaf := range p.Leaves {
		reading := Reading{KeyedTable: leaf.KeyedTable, Object: leaf.Object, SeesNewRows: true}
		copied.Leaves = append(copied.Leaves, &Leaf{Reading: reading, Places: leaf.Places, buckets: leaf.buckets})
	}
	return &Reading{KeyedTable: p.own, Object: table, Partitions: copied}
}

// Fields implements [plan.Table].
func (p *Partitions) Fields() []types.Field { return p.own.Fields() }

// HiddenFields implements [plan.WithHiddenFields].
func (p *Partitions) HiddenFields() []types.Field { return p.own.HiddenFields() }

// Segments implements [plan.Table].
func (p *Partitions) Segments() []plan.Segment {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !slices.ContainsFunc(p.Leaves, func(leaf *Leaf) bool { return leaf.listed != leaf.KeyedTable }) {
		return p.segments
	}
	var segments []plan.Segment
	var position int64
	for _, leaf := range p.Leaves {
		leaf.listed, leaf.start = leaf.KeyedTable, position
		for _, s := range leaf.Segments() {
			position += int64(s.Rows())
			if mapped := (&leafSegment{s.(storedSegment), leaf}); leaf.buckets == nil {
				segments = append(segments, mapped)
			} else {
				segments = append(segments, hashedSegment{mapped})
			}
		}
	}
	p.segments = slices.Clip(segments)
	return p.segments
}

// Locate returns the leaf that has the row at a position which a scan gave, and its position there.
func (p *Partitions) Locate(position int64) (*Leaf, int64) {
	leaf := p.Leaves[sort.Search(len(p.Leaves), func(i int) bool { return p.Leaves[i].start > position })-1]
	return leaf, position - leaf.start
}

// place takes hidden columns too, which come after the others in both tables.
func (l *Leaf) place(column int) int {
	if column < len(l.Places) {
		return l.Places[column]
	}
	return column - len(l.Places) + len(l.Fields())
}

type storedSegment interface {
	plan.Segment
	plan.PartlyDeleted
}

type leafSegment struct {
	storedSegment
	leaf *Leaf
}

func (s *leafSegment) Stats(column int) plan.Stats {
	return s.storedSegment.Stats(s.leaf.place(column))
}

func (s *leafSegment) Column(ctx context.Context, column int) (*vector.Packed, error) {
	return s.storedSegment.Column(ctx, s.leaf.place(column))
}

// hashedSegment implements [plan.Indexed], to rule out the values that are hashed to other partitions.
type hashedSegment struct{ *leafSegment }

func (hashedSegment) IsDecoded(context.Context, int) bool             { return true }
func (hashedSegment) PageStats(context.Context, int) []plan.PageStats { return nil }

func (s hashedSegment) ColumnPart(ctx context.Context, column, _, _ int) (*vector.Packed, int, error) {
	packed, err := s.Column(ctx, column)
	return packed, 0, err
}

func (s hashedSegment) MayContain(_ context.Context, column int, values *vector.Vector) bool {
	place := s.leaf.place(column)
	bucket := s.leaf.buckets[place]
	for row := 0; bucket != nil && row < values.Len(); row++ {
		hash := AddToRowHash(0, values.At(row).Value(), s.leaf.Fields()[place].Type)
		if hash%uint64(bucket.Modulus) == uint64(bucket.Remainder) {
			return true
		}
	}
	return bucket == nil
}

// RowHashSeed is that with which the parts of a key are hashed.
const RowHashSeed = 0x7A5B22367996DCFD

// AddToRowHash takes in the next part of a key. The hash is PostgreSQL's, so that a dump's partitions get their own rows.
// Without a type, the value is its hash already.
func AddToRowHash(hash uint64, value types.Value, t *types.Type) uint64 {
	const scatter = 0x49a0f4dd15e5a8e3
	if value == nil {
		return hash
	}
	own, _ := value.(int64)
	if t != nil {
		own = int64(sqlhash.Of(value, t, RowHashSeed))
	}
	return hash ^ (uint64(own) + scatter + hash<<54 + hash>>7)
}
