package syscat

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/stored"
)

// statisticsKinds are in the order of their letters.
var statisticsKinds = []string{"ndistinct", "dependencies", "mcv"}

const statisticsLetters = "dfm"

// kindsOf returns those that are asked for, which are all if none is listed. One expression has none.
func kindsOf(shape stored.StatisticsShape) []string {
	return slices.DeleteFunc(slices.Clone(statisticsKinds), func(kind string) bool {
		return len(shape.Columns)+len(shape.Expressions) == 1 ||
			len(shape.Kinds) > 0 && !slices.Contains(shape.Kinds, kind)
	})
}

func extendedStatisticsRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.Statistics) {
		shape := s.deparser().Statistics(o)
		var letters []string
		for _, kind := range kindsOf(shape) {
			letters = append(letters, statisticsLetters[slices.Index(statisticsKinds, kind):][:1])
		}
		if shape.Expressions != nil {
			letters = append(letters, "e")
		}
		add(row{
			"oid": o.OID, "stxrelid": o.Statistics().Table(), "stxname": o.Name, "stxowner": o.OwnedBy(),
			"stxnamespace": s.parts()[1].namespace(o.Schema), "stxstattarget": o.Statistics().Target - 1,
			"stxkeys": shape.Columns, "stxkind": letters,
		})
	}
}

// ofStatistics makes a function of an OID, which is NULL if that is not of extended statistics.
func ofStatistics[T any](name string, body func(*Snapshot, *catalog.Object) (T, error)) *ext.Function {
	return ext.Func2(name, func(c *ext.Context, id objectID) (none T, _ error) {
		s := snapshotOf(c)
		if o := s.Catalog.Object(catalog.OID(id)); o != nil && o.Kind == catalog.Statistics {
			return body(s, o)
		}
		return none, ext.ErrNull
	})
}

func statisticsColumns(s *Snapshot, o *catalog.Object) (string, error) {
	shape, table := s.deparser().Statistics(o), s.Catalog.Object(o.Statistics().Table())
	var names []string
	for _, id := range shape.Columns {
		names = append(names, text.QuoteIdent(table.Column(id).Name))
	}
	return strings.Join(append(names, shape.Expressions...), ", "), nil
}

func statisticsDefinition(s *Snapshot, o *catalog.Object) (string, error) {
	sql := "CREATE STATISTICS " + qualified(o.Schema, o.Name)
	if kinds := kindsOf(s.deparser().Statistics(o)); len(kinds) > 0 && len(kinds) < len(statisticsKinds) {
		sql += " (" + strings.Join(kinds, ", ") + ")"
	}
	columns, err := statisticsColumns(s, o)
	return sql + " ON " + columns + " FROM " + s.relationName(s.Catalog.Object(o.Statistics().Table())), err
}
