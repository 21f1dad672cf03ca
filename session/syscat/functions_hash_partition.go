package syscat

import (
	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/partition"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func satisfiesHashPartition(
	c *ext.Context, id ext.Nullable[objectID], modulus, remainder ext.Nullable[int32], given ext.Rest,
) (bool, error) {
	invalid := func(format string, args ...any) (bool, error) {
		return false, pgerr.New(pgerr.InvalidParameterValue, format, args...)
	}
	s := snapshotOf(c)
	table := s.Catalog.Object(catalog.OID(id.Value))
	switch {
	case !id.Valid || !modulus.Valid || !remainder.Valid:
		return false, nil
	case remainder.Value < 0 || remainder.Value >= modulus.Value:
		return invalid("the remainder for a hash partition must be at least 0, and less than the modulus")
	case table == nil:
		return false, pgerr.New(pgerr.InternalError, "could not open relation with OID %d", id.Value)
	case table.Partitioning().Strategy != catalog.ByHash:
		return invalid(`"%s" is not a hash partitioned table`, table.Name)
	case len(table.Partitioning().Key) != given.Len():
		return invalid("number of partitioning columns (%d) does not match number of partition keys provided (%d)",
			len(table.Partitioning().Key), given.Len())
	}
	key := make([]types.Value, given.Len())
	for i, part := range table.Partitioning().Key {
		f, err := s.Resolver().Field(part.Type)
		if err != nil {
			return false, err
		}
		if t := given.At(i).Type(); t.OID != f.Type.OID && (t != types.Varchar || f.Type != types.Text) {
			return invalid("column %d of the partition key has type %s, but supplied value is of type %s",
				i+1, f.Type, t)
		}
		key[i] = given.At(i).Value()
	}
	hash, err := partition.RowHash(query.New(s.Context, parser.Statement{}), table, key)
	return hash%uint64(modulus.Value) == uint64(remainder.Value), err
}
