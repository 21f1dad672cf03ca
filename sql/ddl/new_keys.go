package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"google.golang.org/protobuf/proto"
)

// newKeys are those of one CREATE TABLE. One that repeats another is made only once.
type newKeys []columnConstraint

func isKey(c columnConstraint) bool {
	return c.Contype == pg.ConstrType_CONSTR_PRIMARY || c.Contype == pg.ConstrType_CONSTR_UNIQUE
}

func (c columnConstraint) keyColumns() []string {
	if c.column != "" {
		return []string{c.column}
	}
	return syntax.Names(c.Keys)
}

// add returns the step for a key, which may still take over the kind or the name of a later one.
func (k *newKeys) add(table catalog.OID, c columnConstraint) step {
	c.Constraint = proto.Clone(c.Constraint).(*pg.Constraint)
	*k = append(*k, c)
	return constrain(table, c)
}

// absorb reports that an earlier key stands for this one too.
func (k *newKeys) absorb(c columnConstraint) bool {
	const primary = pg.ConstrType_CONSTR_PRIMARY
	for _, earlier := range *k {
		isSame := slices.Equal(earlier.keyColumns(), c.keyColumns()) &&
			slices.Equal(syntax.Names(earlier.Including), syntax.Names(c.Including)) &&
			earlier.NullsNotDistinct == c.NullsNotDistinct &&
			earlier.Deferrable == c.Deferrable && earlier.Initdeferred == c.Initdeferred
		switch {
		case !isSame || earlier.Contype == primary && c.Contype == primary:
			continue
		case c.Contype == primary:
			earlier.Contype, earlier.Conname, earlier.Options = primary, cmp.Or(c.Conname, earlier.Conname), c.Options
		default:
			earlier.Conname = cmp.Or(earlier.Conname, c.Conname)
		}
		return true
	}
	return false
}
