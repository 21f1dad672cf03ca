package parquet

import (
	"strings"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// readStats returns a column's statistics in each row group, leaving out any that could mislead.
func (f *table) readStats(n *node) []plan.Stats {
	stats, c := make([]plan.Stats, len(f.footer.RowGroups)), n.leaf
	if n.children != nil || c.typ == types.Unknown {
		return stats
	}
	order := f.footer.Schema.Column(c.index).SortOrder()
	// Bounds of floats leave out NaN, which SQL sorts last.
	ordered := order != schema.SortUNKNOWN && c.typ.Kind != types.KindFloat && c.physical != parquet.Types.Int96
	// Writers with this name compared the bytes of decimals wrongly.
	if c.typ.Kind == types.KindNumeric && c.holdsStrings() && strings.HasPrefix(f.footer.GetCreatedBy(), "parquet-cpp version") {
		ordered = false
	}
	for i, group := range f.footer.RowGroups {
		s := &stats[i]
		s.NoNulls = c.valueLevel == 0
		chunk := group.Columns[c.index].MetaData
		if chunk == nil || chunk.Statistics == nil {
			continue
		}
		written := chunk.Statistics
		s.NoNulls = s.NoNulls || written.IsSetNullCount() && written.GetNullCount() == 0
		s.Distinct = int(min(max(written.GetDistinctCount(), 0), group.NumRows))
		switch {
		case ordered && written.IsSetMinValue() && written.IsSetMaxValue():
			s.Min, s.Max = c.bounds(written.MinValue, written.MaxValue)
		case ordered && order == schema.SortSIGNED && !c.holdsStrings():
			// The older fields compare everything as signed.
			s.Min, s.Max = c.bounds(written.Min, written.Max)
		}
	}
	return stats
}

func (c *leaf) bounds(least, greatest []byte) (types.Value, types.Value) {
	var physical values
	for _, bound := range [][]byte{least, greatest} {
		switch {
		case c.physical == parquet.Types.ByteArray:
			physical.strings = append(physical.strings, string(bound))
		case len(bound) == c.width:
			physical.appendPlain(c, bound, 1)
		default:
			return nil, nil
		}
	}
	var v vector.Vector
	if c.convert(&v, &physical) != nil || vector.Compare(v.At(0), v.At(1)) > 0 {
		return nil, nil
	}
	return v.At(0).Value(), v.At(1).Value()
}
