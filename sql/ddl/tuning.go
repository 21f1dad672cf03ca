package ddl

// These alterations tune PostgreSQL's storage and planner. They are kept so that a dump comes back as it went in.

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func isOnlyShown(n *pg.AlterTableCmd) bool {
	return slices.Contains([]pg.AlterTableType{
		pg.AlterTableType_AT_SetStorage, pg.AlterTableType_AT_SetCompression, pg.AlterTableType_AT_SetStatistics,
		pg.AlterTableType_AT_SetOptions, pg.AlterTableType_AT_ResetOptions,
		pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster,
		pg.AlterTableType_AT_SetTableSpace, pg.AlterTableType_AT_SetAccessMethod,
	}, n.Subtype)
}

// tuningOf adds a column's STORAGE and COMPRESSION, which have been checked.
func tuningOf(t catalog.Tuning, n *pg.ColumnDef) catalog.Tuning {
	if n.StorageName != "" {
		t.Storage = map[string]string{"plain": "p", "external": "e", "extended": "x",
			"main": "m"}[strings.ToLower(n.StorageName)]
	}
	if n.Compression != "" {
		t.Compression = map[string]string{"pglz": "p", "lz4": "l"}[n.Compression]
	}
	return t
}

func isNumber(value string) bool {
	_, err := strconv.ParseFloat(value, 64)
	return err == nil
}

var columnParameters = methods.Parameters{"n_distinct": isNumber, "n_distinct_inherited": isNumber}

func tune(a *query.Analyzer, c *catalog.Column, n *pg.AlterTableCmd) (err error) {
	def := &pg.ColumnDef{}
	switch n.Subtype {
	case pg.AlterTableType_AT_SetStorage:
		def.StorageName = n.Def.GetString_().GetSval()
	case pg.AlterTableType_AT_SetCompression:
		def.Compression = n.Def.GetString_().GetSval()
	case pg.AlterTableType_AT_SetStatistics:
		c.Tuning.Statistics, err = statisticsTarget(n.Def.GetInteger().GetIval())
		return err
	default:
		c.Tuning.Options, err = editedOptions(c.Tuning.Options, n, columnParameters.Check)
		return err
	}
	f, err := a.Resolver().Field(c.Type)
	if err != nil {
		return err
	}
	c.Tuning = tuningOf(c.Tuning, def)
	return methods.CheckColumnStorage(def, f.Type)
}

// statisticsTarget returns it as it is kept, which is plus one.
func statisticsTarget(target int32) (int, error) {
	const most = 10000
	if target < -1 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "statistics target %d is too low", target)
	}
	return min(int(target), most) + 1, nil
}

func setLogged(a *query.Analyzer, table *catalog.Object, isUnlogged bool) (command.Command, error) {
	if table.Kind != catalog.Sequence {
		if err := query.CheckManaged(table); err != nil {
			return nil, err
		}
	}
	isStricter := func(key catalog.Reference) bool { return key.Child != table && !key.Child.IsUnlogged() }
	needsLooser := func(key catalog.Constraint) bool {
		return key.Parent != 0 && key.Parent != table.OID && a.Catalog.Object(key.Parent).IsUnlogged()
	}
	switch {
	case table.IsTemporary():
		return nil, invalidForTable(`cannot change logged status of table "%s" because it is temporary`, table.Name)
	case isUnlogged && slices.ContainsFunc(a.Catalog.ReferencesTo(table), isStricter),
		!isUnlogged && slices.ContainsFunc(table.Constraints(), needsLooser):
		return nil, invalidForTable("constraints on permanent tables may reference only permanent tables")
	}
	var steps []step
	for _, o := range a.Catalog.WithOwned(table.OID) {
		steps = append(steps, editing(o.OID, func(_ *query.Analyzer, o *catalog.Object) error {
			o.SetUnlogged(isUnlogged)
			return nil
		}))
	}
	return scriptOf(a, "", steps...), nil
}
