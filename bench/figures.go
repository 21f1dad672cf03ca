package main

import (
	"context"
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// bar is a time as a multiple of DuckDB's.
type bar struct {
	engine, workload string
	ratio            float64
}

// reportFigures measures what docs/performance.md gives first, and draws its chart.
func reportFigures(ctx context.Context, o options) error {
	var bars []bar
	var base summary
	for i, row := range []struct {
		name   string
		change func(*options)
	}{
		{"TPC-H scale 1, warm", func(*options) {}},
		{"TPC-H scale 1, first query", func(o *options) { o.mode = first }},
		{"TPC-DS scale 1, warm", func(o *options) { o.suite = "tpcds" }},
		{"Functions, warm", func(o *options) { o.suite = "functions" }},
		{"Everyday, warm", func(o *options) { o.suite = "everyday" }},
		{"Traffic, warm", func(o *options) { o.suite = "traffic" }},
		{"Traffic, first query", func(o *options) { o.suite, o.mode = "traffic", first }},
		{"Analyst, warm", func(o *options) { o.suite = "analyst" }},
		{"TPC-H scale 1, 16 clients", func(o *options) { o.clients, o.runs = 16, 1 }},
	} {
		own := o
		row.change(&own)
		result, err := runSuite(ctx, own)
		if err != nil {
			return err
		}
		if bars = append(bars, bar{"pgsparkd", row.name, result.ratio}); i == 0 {
			base = result
		}
	}
	single := o
	single.threads = 1
	alone, err := runSuite(ctx, single)
	if err != nil {
		return err
	}
	fmt.Printf("%d threads are %.2f times as fast as one\n", o.threads, meanRatio(alone.server, base.server))
	peers, err := peerBars(ctx, o, base)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join("..", "docs", "performance.svg"), []byte(chart(append(bars, peers...))), 0o600)
}

// meanRatio is the geometric mean of each time over the one at its place in the other list.
func meanRatio(times, others []time.Duration) float64 {
	sum := 0.0
	for i := range times {
		sum += math.Log(times[i].Seconds() / others[i].Seconds())
	}
	return math.Exp(sum / float64(len(times)))
}

// peerBars runs TPC-H once untimed and once timed on PostgreSQL and Spark.
// Base has DuckDB's times, and the sizes of the answers.
func peerBars(ctx context.Context, o options, base summary) (bars []bar, err error) {
	w, err := prepare(ctx, o)
	if err != nil {
		return nil, err
	}
	queries, dir := w.queries, w.dir
	files, err := filepath.Glob(filepath.Join(dir, "*.parquet"))
	if err != nil {
		return nil, err
	}
	var texts []string
	for _, q := range queries {
		texts = append(texts, q.text)
	}
	postgresTimes, err := onPostgres(ctx, o, dir, files, texts)
	if err != nil {
		return nil, err
	}
	results, err := onSpark(ctx, o, files, texts, 2)
	if err != nil {
		return nil, err
	}
	var sparkTimes []time.Duration
	for i, result := range results {
		if sparkTimes = append(sparkTimes, result.Nanoseconds[1]); len(result.Rows) != base.rows[i] {
			return nil, fmt.Errorf("query %d has %d rows on Spark, want %d", i+1, len(result.Rows), base.rows[i])
		}
	}
	for _, b := range []bar{{"PostgreSQL", "", meanRatio(postgresTimes, base.duck)}, {"Spark", "", meanRatio(sparkTimes, base.duck)}} {
		b.workload = "TPC-H scale 1, warm"
		fmt.Printf("%s on %s: %.1f times DuckDB's time\n", b.engine, b.workload, b.ratio)
		bars = append(bars, b)
	}
	return bars, nil
}

// tpchIndexes are on the keys, without which PostgreSQL takes hours for two queries.
const tpchIndexes = `CREATE INDEX ON lineitem (l_orderkey); CREATE INDEX ON lineitem (l_partkey, l_suppkey); CREATE UNIQUE INDEX ON orders (o_orderkey);
	CREATE INDEX ON orders (o_custkey); CREATE UNIQUE INDEX ON part (p_partkey); CREATE UNIQUE INDEX ON partsupp (ps_partkey, ps_suppkey);
	CREATE UNIQUE INDEX ON customer (c_custkey); CREATE UNIQUE INDEX ON supplier (s_suppkey)`

func onPostgres(ctx context.Context, o options, dir string, files, queries []string) (times []time.Duration, err error) {
	ours, err := startServer(ctx, o.binary, dir, o.threads)
	if err != nil {
		return nil, err
	}
	defer ours.stop()
	p, err := openPostgres(ctx, o.figures)
	if err != nil {
		return nil, err
	}
	defer p.close()
	for i := 0; i < len(files) && err == nil; i++ {
		table := strings.TrimSuffix(filepath.Base(files[i]), ".parquet")
		err = p.load(ctx, ours, table, "TABLE "+table)
	}
	if err == nil {
		err = p.conn.Exec(ctx, fmt.Sprintf("SET work_mem = '256MB'; SET max_parallel_workers_per_gather = %d; %s",
			o.threads-1, tpchIndexes)).Close()
	}
	times = make([]time.Duration, len(queries))
	for i := 0; i < 2*len(queries) && err == nil; i++ {
		_, times[i/2], err = p.run(ctx, queries[i/2])
	}
	return times, err
}

// chart draws the bars from the line of DuckDB, on a scale of powers of two.
func chart(bars []bar) string {
	const width, origin, perDoubling, rowHeight, top = 860, 440.0, 52.0, 26, 56
	var svg strings.Builder
	height := top + rowHeight*len(bars) + 30
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="12" y="26" font-size="16" font-weight="bold">Time as a multiple of DuckDB's (left of 1 is faster)</text>
`, width, height)
	for power := -3; power <= 7; power++ {
		x := origin + float64(power)*perDoubling
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%.0f" y="%d" text-anchor="middle" fill="#555">%g</text>`+"\n",
			x, top-8, height-26, x, height-10, math.Ldexp(1, power))
	}
	for i, b := range bars {
		y, length, colour := top+i*rowHeight, math.Log2(b.ratio)*perDoubling, "#888"
		if b.engine == "pgsparkd" {
			colour = "#1f6fb2"
		}
		fmt.Fprintf(&svg, `<text x="12" y="%d">%s</text><rect x="%.1f" y="%d" width="%.1f" height="18" fill="%s"/><text x="%.1f" y="%[1]d">%.2[8]f</text>`+"\n",
			y+14, html.EscapeString(b.engine+": "+b.workload), origin+min(length, 0), y, math.Abs(length), colour, origin+
				max(length, 0)+6, b.ratio)
	}
	return svg.String() + "</svg>\n"
}
