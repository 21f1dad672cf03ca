package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

// madeUpNames has two words of three and four syllables, of which about one in six has an accent.
const madeUpNames = `CREATE TABLE names AS
	SELECT initcap(s[1 + h %% 24] || s[1 + h / 24 %% 24] || s[1 + h / 576 %% 24] || s[1 + h / 13824 %% 24]) || ' ' ||
		initcap(s[1 + h / 331776 %% 24] || s[1 + h / 7962624 %% 24] || s[1 + h / 191102976 %% 24]) AS name
	FROM (SELECT n::int8 * 2654435761 %% 4586471424 AS h FROM generate_series(1, %d) n) hashed,
		(SELECT '{an,ber,ca,dó,el,fi,go,ha,in,jo,ka,lü,ma,ne,or,pe,ri,sa,té,ul,va,wi,zo,ås}'::text[] AS s) syllables;
	ANALYZE names`

// collatedSort sorts all the names, and sends only the last.
func (r *writeRace) collatedSort(ctx context.Context) error {
	rows := int(2_000_000 * r.scale)
	if err := r.onBoth(ctx, fmt.Sprintf(madeUpNames, rows)+"; SET work_mem = '1GB'"); err != nil {
		return err
	}
	fmt.Printf("Sort of %d names, median of %d\n%-36s %11s %11s %6s\n", rows, r.runs, "", "pgsparkd ms", "PostgreSQL", "ratio")
	for _, collation := range []string{"de-x-icu", "C"} {
		sorted := fmt.Sprintf(`SELECT name FROM names ORDER BY name COLLATE %q`, collation)
		check := "SELECT md5(string_agg(name, '')) FROM (" + sorted + ") sorted"
		last := fmt.Sprintf("%s OFFSET %d", sorted, rows-1)
		err := r.inTurn(ctx, collation, "", check, func(conn *pgconn.PgConn, _ int) error {
			return conn.Exec(ctx, last).Close()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
