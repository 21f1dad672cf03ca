package parquet

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// node says how to put a field together: it is a leaf, a struct of its children, or a list, map or variant of its one child.
type node struct {
	types.Field
	children []*node
	// leaf is its own, or one below it. Those levels give its shape.
	leaf *leaf
	// It has a row in each slot that starts an element of the list around it, or a row of the table.
	within list
	// level is the least definition level at which it is not NULL.
	level uint8
	// subfields is set for a column that has been pruned, and tells what is left. The children that went are nil.
	subfields string
}

// list gives the repetition level of a list's further elements, and the least definition level that has an element.
type list struct{ depth, elementLevel uint8 }

// leaf says how to read a column chunk.
type leaf struct {
	index    int
	physical parquet.Type
	logical  schema.LogicalType
	width    int // of a fixed-size value, in bytes
	conversion
	// The greatest levels.
	valueLevel, depth uint8
	// fault, if it is set, is why the leaf cannot be read.
	fault error
	// isRebased is set for values of Spark's legacy calendar. The order of timestamps may then change as they are read.
	isRebased bool
	// isKeptAsText is set if the strings are parsed as another type, which has another order.
	isKeptAsText bool
	// These say which of a chunk's two pairs of bounds are in SQL's order.
	trustsNewBounds, trustsOldBounds bool
}

func (n *node) leaves() []*leaf {
	if n.children == nil {
		return []*leaf{n.leaf}
	}
	var all []*leaf
	for _, child := range n.children {
		if child != nil {
			all = append(all, child.leaves()...)
		}
	}
	return all
}

func (n *node) isStruct() bool { return n.Type.Nesting == types.Struct }

// flatLeaves returns the leaves that are in nothing but structs.
func (n *node) flatLeaves() (flat []*leaf) {
	if n.children == nil {
		return []*leaf{n.leaf}
	}
	for _, child := range n.children {
		if child != nil && n.isStruct() {
			flat = append(flat, child.flatLeaves()...)
		}
	}
	return flat
}

// isPlainText reports that the leaf's values are its strings, as they are.
func (c *leaf) isPlainText() bool {
	return c.physical == parquet.Types.ByteArray && (c.typ == types.Text || c.typ == types.Bytea)
}

// scaleAsStored is ok if the leaf's integers are its values, or the coefficients of them.
func (c *leaf) scaleAsStored() (scale int, ok bool) {
	switch c.typ {
	case types.Int2, types.Int4:
		return 0, true
	case types.Int8:
		return 0, c.physical == parquet.Types.Int64 // the others are unsigned
	case types.Numeric:
		if decimal, ok := c.logical.(*schema.DecimalLogicalType); ok && !c.holdsStrings() {
			return int(decimal.Scale()), true
		}
	}
	return 0, false
}

// pruned returns a struct of the same type, in which only the fields at the ends of some paths are read.
func (n *node) pruned(paths [][]int) *node {
	isWhole := func(path []int) bool { return len(path) == 0 }
	if !n.isStruct() || len(paths) == 0 || slices.ContainsFunc(paths, isWhole) {
		return n
	}
	within := make([][][]int, len(n.children))
	for _, path := range paths {
		within[path[0]] = append(within[path[0]], path[1:])
	}
	kept := *n
	kept.children = make([]*node, len(n.children))
	for i, child := range n.children {
		if within[i] != nil {
			kept.children[i] = child.pruned(within[i])
			kept.leaf = kept.children[i].leaf
			kept.subfields += fmt.Sprintf("%d(%s)", i, kept.children[i].subfields)
		}
	}
	return &kept
}

// keepFields drops the other fields of a struct, unless that would leave none.
func (n *node) keepFields(names []string) {
	kept := slices.DeleteFunc(slices.Clone(n.children), func(c *node) bool { return !slices.Contains(names, c.Name) })
	if n.isStruct() && len(kept) > 0 {
		name := n.Name
		*n = *structOf(kept, n.within, n.level)
		n.Name = name
	}
}

// describer walks a schema, whose leaves it meets in the order of their chunks.
type describer struct {
	schema *schema.Schema
	leaves int
	// byID names fields by their numbers. binaryAsText is for writers that do not mark strings.
	byID, binaryAsText bool
	// mapping, unless it is nil, has the numbers for the fields of the group that is being walked.
	mapping nameMapping
	// hasVariants is for writers that do not mark them: any group of their shape is one.
	hasVariants bool
	calendar    calendar
	// originals, unless it is nil, has each leaf as Arrow had it.
	originals []arrow.Field

	// hasNewType and faults are about annotations that were taken out, by the place of their node.
	places     map[schema.Node]int
	hasNewType []bool
	faults     []error
}

func isRepeated(n schema.Node) bool { return n.RepetitionType() == parquet.Repetitions.Repeated }

// fields leaves out the groups that have no leaves, as nothing says where they are NULL.
func (d *describer) fields(group *schema.GroupNode, within list, level uint8) (nodes []*node) {
	for i := range group.NumFields() {
		if n := d.field(group.Field(i), within, level); n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// field takes the level at which its parent is not NULL.
func (d *describer) field(s schema.Node, within list, level uint8) (n *node) {
	id := s.FieldID()
	if outer := d.mapping; outer != nil {
		id, d.mapping = outer.find(s.Name())
		defer func() { d.mapping = outer }()
	}
	switch s.RepetitionType() {
	case parquet.Repetitions.Repeated:
		n = listOf(d.value(s, list{within.depth + 1, level + 1}, level+1), within, level)
	case parquet.Repetitions.Optional:
		n = d.value(s, within, level+1)
	default:
		n = d.value(s, within, level)
	}
	if n != nil {
		if n.Name = s.Name(); d.byID {
			n.Name = strconv.Itoa(int(id))
		}
	}
	return n
}

func listOf(element *node, within list, level uint8) *node {
	if element == nil {
		return nil
	}
	field := types.Field{Type: types.ListOf(element.Type), Typmod: element.Typmod}
	return &node{Field: field, children: []*node{element}, leaf: element.leaf, within: within, level: level}
}

// value describes s whether or not it is repeated.
func (d *describer) value(s schema.Node, within list, level uint8) *node {
	group, isGroup := s.(*schema.GroupNode)
	if !isGroup {
		return d.primitive(s, within, level)
	}
	if (d.hasVariants || d.hasNewType[d.places[s]]) && hasVariantShape(group) {
		// No option applies to the parts of a variant.
		inner := *d
		inner.byID, inner.binaryAsText, inner.hasVariants = false, false, false
		parts := inner.fields(group, within, level)
		d.leaves = inner.leaves
		return variantOf(structOf(parts, within, level))
	}
	if kind := group.ConvertedType(); group.NumFields() == 1 && isRepeated(group.Field(0)) {
		switch inner := (list{within.depth + 1, level + 1}); kind {
		case schema.ConvertedTypes.List:
			return listOf(d.element(group, inner), within, level)
		case schema.ConvertedTypes.Map, schema.ConvertedTypes.MapKeyValue:
			if entry, ok := group.Field(0).(*schema.GroupNode); ok && entry.NumFields() <= 2 {
				return mapOf(d.fields(entry, inner, level+1), within, level)
			}
		}
	}
	return structOf(d.fields(group, within, level), within, level)
}

// element follows the format's rules for lists of two and of three levels.
func (d *describer) element(outer *schema.GroupNode, inner list) *node {
	middle, isGroup := outer.Field(0).(*schema.GroupNode)
	if !isGroup || middle.NumFields() != 1 || isRepeated(middle.Field(0)) || middle.Name() == "array" ||
		middle.Name() == outer.Name()+"_tuple" {
		if d.mapping != nil {
			_, d.mapping = d.mapping.forElement("").find("")
		}
		return d.value(outer.Field(0), inner, inner.elementLevel)
	}
	d.mapping = d.mapping.forElement(middle.Field(0).Name())
	return d.field(middle.Field(0), inner, inner.elementLevel)
}

func structOf(children []*node, within list, level uint8) *node {
	if children == nil {
		return nil
	}
	fields := make([]types.Field, len(children))
	for i, child := range children {
		fields[i] = child.Field
	}
	field := types.Field{Type: types.StructOf(fields...), Typmod: types.NoTypmod}
	return &node{Field: field, children: children, leaf: children[0].leaf, within: within, level: level}
}

// mapOf makes a list of the keys, if there are no values.
func mapOf(parts []*node, within list, level uint8) *node {
	if len(parts) < 2 {
		return listOf(append(parts, nil)[0], within, level)
	}
	n := listOf(structOf(parts, list{within.depth + 1, level + 1}, level+1), within, level)
	n.Type = types.MapOf(parts[0].Type, parts[1].Type)
	n.children[0].Type = n.Type.Elem
	return n
}

func (d *describer) primitive(s schema.Node, within list, level uint8) *node {
	descriptor := d.schema.Column(d.leaves)
	c := &leaf{
		index: d.leaves, physical: descriptor.PhysicalType(), conversion: conversionOf(descriptor), valueLevel: level,
		depth: within.depth,
	}
	d.leaves++
	c.logical = descriptor.LogicalType()
	c.fault = d.faults[d.places[s]]
	d.calendar.apply(c)
	if d.originals != nil {
		c.restore(d.originals[c.index])
	}
	if d.binaryAsText && c.typ == types.Bytea && c.physical == parquet.Types.ByteArray {
		c.conversion = conversion{types.Text, toText}
	}
	if c.width = c.physical.ByteSize(); c.physical == parquet.Types.FixedLenByteArray {
		c.width = descriptor.TypeLength()
	}
	n := &node{Field: types.Field{Type: c.typ, Typmod: types.NoTypmod}, leaf: c, within: within, level: level}
	if decimal, ok := descriptor.LogicalType().(*schema.DecimalLogicalType); ok {
		n.Typmod = numeric.Typmod(int(decimal.Precision()), int(decimal.Scale()))
	}
	return n
}

func conversionOf(c *schema.Column) conversion {
	switch logical := c.LogicalType().(type) {
	case schema.StringLogicalType, schema.EnumLogicalType, schema.JSONLogicalType:
		return conversion{types.Text, toText}
	case schema.NullLogicalType:
		return conversion{types.Unknown, toBytes}
	case schema.UUIDLogicalType:
		return conversion{types.UUID, toBytes}
	case schema.DateLogicalType:
		return conversion{types.Date, toDates}
	case schema.Float16LogicalType:
		return conversion{types.Float4, fromFloat16}
	case schema.IntervalLogicalType:
		return conversion{types.Interval, toIntervals}
	case *schema.DecimalLogicalType:
		return conversion{types.Numeric, toDecimals(int(logical.Scale()))}
	case *schema.TimeLogicalType:
		return conversion{types.Time, toTimes(logical.TimeUnit())}
	case *schema.TimestampLogicalType:
		if logical.IsAdjustedToUTC() {
			return conversion{types.TimestampTZ, toTimestamps(logical.TimeUnit())}
		}
		return conversion{types.Timestamp, toTimestamps(logical.TimeUnit())}
	case *schema.IntLogicalType:
		switch bits, signed := logical.BitWidth(), logical.IsSigned(); {
		case bits == 8 || bits == 16 && signed:
			return conversion{types.Int2, toInts}
		case bits == 32 && !signed:
			return conversion{types.Int8, fromUint32}
		case bits == 64 && !signed:
			return conversion{types.Numeric, fromUint64}
		}
	}
	switch c.PhysicalType() {
	case parquet.Types.Boolean:
		return conversion{types.Bool, toBools}
	case parquet.Types.Int32:
		return conversion{types.Int4, toInts}
	case parquet.Types.Int64:
		return conversion{types.Int8, toInts}
	case parquet.Types.Int96:
		return conversion{types.Timestamp, fromInt96}
	case parquet.Types.Float:
		return conversion{types.Float4, fromFloat32}
	case parquet.Types.Double:
		return conversion{types.Float8, fromFloat64}
	}
	return conversion{types.Bytea, toBytes}
}
