package parquet

import (
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// column says how to read a top-level field: a primitive, or a list of them.
type column struct {
	field types.Field
	// unsupported is the error of reading any other field. The rest of its file stays readable.
	unsupported error

	leaf     int
	physical parquet.Type
	width    int // of a fixed-size value, in bytes
	conversion

	// Definition levels: that of a value, and in a list the least that has an element.
	valueLevel, elementLevel uint8
	isList                   bool
}

func describeColumns(s *schema.Schema) []column {
	columns, leaf := make([]column, s.Root().NumFields()), 0
	for i := range columns {
		node := s.Root().Field(i)
		columns[i] = describeColumn(s, node, leaf)
		leaf += countLeaves(node)
	}
	return columns
}

func countLeaves(node schema.Node) int {
	group, ok := node.(*schema.GroupNode)
	if !ok {
		return 1
	}
	count := 0
	for i := range group.NumFields() {
		count += countLeaves(group.Field(i))
	}
	return count
}

func describeColumn(s *schema.Schema, node schema.Node, leaf int) column {
	c := column{field: types.Field{Name: node.Name(), Type: types.Text, Typmod: types.NoTypmod}, leaf: leaf}
	if node.Type() == schema.Group && !isListOfPrimitives(node.(*schema.GroupNode)) {
		c.unsupported = pgerr.Unsupported("a struct, map or nested list")
		return c
	}
	descriptor := s.Column(leaf)
	c.physical, c.valueLevel = descriptor.PhysicalType(), uint8(descriptor.MaxDefinitionLevel())
	if c.width = c.physical.ByteSize(); c.physical == parquet.Types.FixedLenByteArray {
		c.width = descriptor.TypeLength()
	}
	c.conversion = conversionOf(descriptor)
	c.field.Type = c.typ
	if decimal, ok := descriptor.LogicalType().(*schema.DecimalLogicalType); ok {
		c.field.Typmod = numeric.Typmod(int(decimal.Precision()), int(decimal.Scale()))
	}
	if c.isList = descriptor.MaxRepetitionLevel() > 0; c.isList {
		c.field.Type, c.elementLevel = c.typ.Array(), 1
		if node.RepetitionType() == parquet.Repetitions.Optional {
			c.elementLevel = 2
		}
	}
	return c
}

// isListOfPrimitives follows the format's rules for lists of two and of three levels.
func isListOfPrimitives(list *schema.GroupNode) bool {
	repeated := func(n schema.Node) bool { return n.RepetitionType() == parquet.Repetitions.Repeated }
	if list.ConvertedType() != schema.ConvertedTypes.List || repeated(list) || list.NumFields() != 1 || !repeated(list.Field(0)) {
		return false
	}
	middle, ok := list.Field(0).(*schema.GroupNode)
	if !ok {
		return true
	}
	isStruct := middle.NumFields() != 1 || middle.Name() == "array" || middle.Name() == list.Name()+"_tuple"
	return !isStruct && middle.Field(0).Type() == schema.Primitive && !repeated(middle.Field(0))
}

func conversionOf(c *schema.Column) conversion {
	switch logical := c.LogicalType().(type) {
	case schema.StringLogicalType, schema.EnumLogicalType, schema.JSONLogicalType:
		return conversion{types.Text, toText}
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
