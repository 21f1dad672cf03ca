package syscat

import "github.com/pgsparkd/pgsparkd/catalog"

// addStatistics adds the views of each kind of relation: for all, for the server's own and for users'.
// What is not counted is NULL.
func addStatistics(views map[string]func(*part, adder)) {
	for _, family := range [][3]string{
		{"pg_stat_", "_tables", "rm"}, {"pg_stat_xact_", "_tables", "rm"}, {"pg_statio_", "_tables", "rm"},
		{"pg_stat_", "_indexes", "i"}, {"pg_statio_", "_indexes", "i"}, {"pg_statio_", "_sequences", "S"},
	} {
		for _, whose := range []string{"all", "sys", "user"} {
			views[family[0]+whose+family[1]] = func(p *part, add adder) {
				for _, r := range p.relations {
					if r.is(family[2]) && whose != either(r.isBuiltIn(), "user", "sys") {
						add(r.statistics())
					}
				}
			}
		}
	}
}

func (r *relation) statistics() row {
	if r.table != nil {
		return r.table.statistics().with(row{"indexrelid": r.OID, "indexrelname": r.Name})
	}
	return row{
		"relid": r.OID, "schemaname": r.Schema, "relname": r.Name, "n_live_tup": lazy(func() any { return r.rowCount() }),
	}
}

func databaseStatisticsRows(s *Snapshot, add adder) {
	sessions := 0
	for range s.Sessions.open.Range {
		sessions++
	}
	add(row{"datid": catalog.TheDatabase, "datname": s.database(), "numbackends": sessions})
}
