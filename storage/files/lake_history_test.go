package files_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/presto"
	"github.com/pgsparkd/pgsparkd/server"
)

var lakeHistories = flag.Int("lake-histories", 1, "how many random histories of a lake table to try in each place")

// peer is a Python that has delta-rs or pyiceberg. It runs the functions of testdata/lakes.py.
type peer struct {
	calls   *json.Encoder
	answers *bufio.Reader
}

var peerScript, _ = filepath.Abs("testdata/lakes.py")

func startPeer(t *testing.T, format string) *peer {
	t.Helper()
	variable, module := "TEST_LAKE_PYTHON", "deltalake"
	if format == "iceberg" {
		variable, module = "TEST_ICEBERG_PYTHON", "pyiceberg"
	}
	python := cmp.Or(os.Getenv(variable), "python3")
	finding := exec.CommandContext(t.Context(), python, "-c",
		"import importlib.util as u; assert u.find_spec('"+module+"')")
	need(t, "a "+variable+" with "+module, finding.Run())
	process := exec.CommandContext(t.Context(), python, peerScript)
	process.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true")
	in, err := process.StdinPipe()
	check(t, err)
	out, err := process.StdoutPipe()
	check(t, err)
	check(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	return &peer{json.NewEncoder(in), bufio.NewReader(out)}
}

func (p *peer) call(t *testing.T, words ...string) []string {
	t.Helper()
	var answer struct {
		Result []string
		Error  string
	}
	err := p.calls.Encode(words)
	if err == nil {
		line, _ := p.answers.ReadBytes('\n')
		err = json.Unmarshal(line, &answer)
	}
	if err != nil || answer.Error != "" {
		t.Errorf("%q: %v\n%s", words, err, answer.Error)
	}
	return answer.Result
}

// wantSame compares the rows of two queries, in any order.
func (c *client) wantSame(got, want string) {
	c.Helper()
	rows := func(sql string) string { return "(SELECT to_jsonb(r)::text FROM (" + sql + ") r)" }
	c.want(fmt.Sprintf("(SELECT 'extra', * FROM (%s EXCEPT ALL %s) a) UNION ALL (SELECT 'missing', * FROM (%[2]s EXCEPT ALL %[1]s) b) LIMIT 4",
		rows(got), rows(want)), "")
}

func startForLakes(t *testing.T, config server.Config) *client {
	t.Helper()
	config.Packs = []extensions.Pack{presto.Pack}
	c := start(t, config)
	c.want("SET pgspark.packs = 'postgres, presto'; SET timezone = UTC", "")
	return c
}

// valuesOfAllTypes are those of a row that has some v.
var valuesOfAllTypes = [][2]string{
	{"flag", "v % 2 = 0"}, {"small", "(v * 600)::int2"}, {"big", "v::int8 * 170000000000000000"},
	{"narrow", "(ARRAY['NaN', '-0', '0', 'Infinity', '-1.1', '1e-30']::float4[])[abs(v) % 6 + 1]"},
	{"wide", "CASE WHEN v = 7 THEN 'NaN' ELSE v / 7.0::float8 END"},
	{"cents", "(v / 4.0)::numeric(9, 2)"}, {"mid", "(v * 1e10 / 7)::numeric(18, 4)"},
	{"huge", "(v * 1e26 / 7)::numeric(38, 10)"},
	{"word", "(ARRAY['a b', 'x/y=%', 'é😀', 'NULL', repeat('ü', 20), repeat('😀', 70)])[abs(v) % 6 + 1] || v % 2"},
	{"bytes", "decode(to_hex(v + 40) || repeat('ff', abs(v) * 2), 'hex')"}, {"day", "date '1970-01-01' + v * 20"},
	{"at", "timestamptz '1970-01-01 00:00:00.000123+00' + v * interval '7 hours'"},
	{"local", "timestamp '2024-02-29 23:59:59.999999' + v % 3 * interval '400 years'"},
	{"list", "(ARRAY[v, NULL, 3])[:abs(v) % 4]"},
	{"point", "CASE WHEN v % 5 <> 0 THEN ROW(v, nullif(v % 3, 0)::text)::pair END"},
	{"points", "ARRAY[ROW(v, 'a')::pair, NULL]"}, {"counts", "map(ARRAY['a', 'b'], ARRAY[v, NULL])"},
}

var valuesOfIceberg = [][2]string{{"clock", "time '12:00:00.000001' + v * interval '1 minute'"},
	{"key", "md5(v::text)::uuid"}}

var partitionings = map[string][]string{
	"delta": {"word, flag", "day", "at", "", "local, small", "cents", "big"},
	"iceberg": {
		"month(day), truncate(2, word)", "bucket(3, big), flag", "hour(at)", "", "cents, year(local)",
		"day(at), bucket(word, 2)",
		"truncate(1000, small), truncate(50, cents)", "word, day", "clock",
		"bucket(2, key), truncate(4, bytes), bucket(2, huge)", "at, huge",
	},
}

// conditions are written alike in SQL and for pyiceberg.
var conditions = []string{
	"true", "small > 6000", "big = 170000000000000000", "word = 'a b0'", "word > 'ü'", "day < '1969-12-01'",
	"cents <= -2.25",
	"at >= '1970-01-02T04:00:00.000123+00:00'", "word IS NULL", "small IN (600, -1200)", "flag = true", "id < 30",
}

// history is random changes to a lake table, and to a table of the data folder that has only each row's id and v.
type history struct {
	*client
	*rand.Rand
	table   string
	columns []string
	lastID  int
}

func newHistory(c *client, format, table, location string, seed int) *history {
	h := &history{client: c, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), table: table, columns: []string{"v"}}
	values, list := valuesOfAllTypes, "k AS v"
	if format == "iceberg" {
		values = append(values, valuesOfIceberg...)
	}
	for _, value := range values {
		h.columns, list = append(h.columns, value[0]), list+", "+value[1]+" AS "+value[0]
	}
	c.want("DROP TABLE IF EXISTS model; DROP TYPE IF EXISTS pair CASCADE; CREATE TYPE pair AS (x int, y text);"+
		"CREATE TABLE model (id int, v int); CREATE VIEW source AS SELECT "+list+
		" FROM (SELECT k, nullif(k, 13) AS v FROM generate_series(-20, 20) k) n", "")
	var options []string
	if by := partitionings[format][seed%len(partitionings[format])]; by != "" {
		options = append(options, "partition_by = '"+by+"'")
	}
	if location != "" {
		options = append(options, "location = '"+location+"'")
	}
	with := ""
	if options != nil {
		with = " WITH (" + strings.Join(options, ", ") + ")"
	}
	c.want("INSERT INTO model "+h.newRows(), "", "CREATE TABLE "+table+" USING "+format+with+" AS "+modelRows, "")
	return h
}

const modelRows = "SELECT id, source.* FROM model JOIN source USING (v)"

func (h *history) newRows() string {
	var rows []string
	for range 1 + h.IntN(8) {
		h.lastID++
		rows = append(rows, fmt.Sprintf("(%d, %d)", h.lastID, h.IntN(41)-20))
	}
	return "VALUES " + strings.Join(rows, ", ")
}

// statements returns one for the lake table, and one for the model.
func (h *history) statements() (ofLake, ofModel string) {
	condition, v := conditions[1+h.IntN(len(conditions)-1)], h.IntN(41)-20
	chosen := "id IN (SELECT id FROM (" + modelRows + ") m WHERE " + condition + ")"
	list, of := strings.Join(h.columns, ", "), "s."+strings.Join(h.columns, ", s.")
	switch choice := h.IntN(20); {
	case choice < 8:
		rows := h.newRows()
		return fmt.Sprintf("INSERT INTO %s SELECT id, source.* FROM (%s) r (id, v) JOIN source USING (v)", h.table,
			rows), "INSERT INTO model " + rows
	case choice < 12:
		return fmt.Sprintf("DELETE FROM %s WHERE %s", h.table, condition), "DELETE FROM model WHERE " + chosen
	case choice < 16:
		var aliases []string
		for _, column := range h.columns {
			aliases = append(aliases, "new_"+column)
		}
		from := strings.Join(aliases, ", ")
		return fmt.Sprintf("UPDATE %s SET (%s) = (%s) FROM source s (%[3]s) WHERE new_v = %d AND %s", h.table, list,
				from, v, condition),
			fmt.Sprintf("UPDATE model SET v = %d WHERE %s", v, chosen)
	case choice < 19:
		h.lastID++
		merge := "MERGE INTO %s t USING (SELECT k, source.* FROM source, unnest(ARRAY[%d, %d]) k WHERE v = %d) s ON id = k " +
			"WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (k, %s)"
		old := 1 + h.IntN(h.lastID-1)
		return fmt.Sprintf(merge, h.table, old, h.lastID, v, of), fmt.Sprintf(merge, "model", old, h.lastID, v, "s.v")
	}
	return "TRUNCATE " + h.table, "TRUNCATE model"
}

// play makes enough commits for a checkpoint.
func (h *history) play() {
	h.Helper()
	for step := 0; step < 16 && !h.Failed(); step++ {
		var ofLake, ofModel []string
		for range 1 + h.IntN(4)/2 {
			a, b := h.statements()
			ofLake, ofModel = append(ofLake, a), append(ofModel, b)
		}
		switch all := strings.Join(ofLake, "; "); h.IntN(10) {
		case 0:
			h.want("BEGIN; "+all+"; ROLLBACK", "")
		case 1:
			h.want("VACUUM FULL "+h.table, "")
		default:
			h.want(all, "", strings.Join(ofModel, "; "), "")
		}
		condition := " WHERE " + conditions[h.IntN(len(conditions))]
		h.wantSame("SELECT * FROM "+h.table+condition, modelRows+condition)
	}
	if h.Failed() {
		return
	}
	rows := h.newRows()
	h.want("INSERT INTO model "+rows, "", "ALTER TABLE "+h.table+" ADD added int; INSERT INTO "+h.table+
		" SELECT id, source.*, 1 FROM ("+rows+") r (id, v) JOIN source USING (v)", "")
	h.wantSame("SELECT id, "+strings.Join(h.columns, ", ")+" FROM "+h.table, modelRows)
}

// compareWith has a peer read the table, with some of the conditions.
func (h *history) compareWith(p *peer, format, location, dir string) {
	h.Helper()
	for i, condition := range conditions {
		if i > 0 && h.IntN(len(conditions)) > *lakeHistories {
			continue
		}
		out := fmt.Sprintf("%s/%d.parquet", dir, rand.Int())
		p.call(h.T, "read_"+format, location, out, condition)
		h.wantSame("SELECT * FROM read_parquet('"+out+"')", "SELECT * FROM "+h.table+" WHERE "+condition)
	}
}

// tryHistories takes what gives the name of a table, its location, and where a peer finds it.
func tryHistories(
	c *client, p *peer, format, dir string, firstSeed int, place func(name string) (table, location, forPeer string),
) {
	c.Helper()
	for seed := firstSeed; seed < firstSeed+*lakeHistories && !c.Failed(); seed++ {
		table, location, forPeer := place(fmt.Sprint(format, seed))
		h := newHistory(c, format, table, location, seed)
		if h.play(); !c.Failed() {
			h.compareWith(p, format, forPeer, dir)
		}
		if c.Failed() {
			c.Logf("that was %s, of the seed %d", table, seed)
		}
	}
}

func TestLakeHistoriesReadTheSameInPeers(t *testing.T) {
	for _, format := range []string{"delta", "iceberg"} {
		t.Run(format, func(t *testing.T) {
			dir, p := t.TempDir(), startPeer(t, format)
			c := startForLakes(t, server.Config{AllowedPaths: []string{dir}})
			tryHistories(c, p, format, dir, 0,
				func(name string) (_, _, _ string) { return name, dir + "/" + name, dir + "/" + name })
			if format == "iceberg" { // the files of both formats are written alike
				tryLargeFile(c, p, dir)
			}
		})
	}
}

// tryLargeFile has two row groups, chunks of several pages, and dictionaries that are given up.
func tryLargeFile(c *client, p *peer, dir string) {
	c.Helper()
	c.want(`CREATE VIEW many AS SELECT n, nullif(n % 1000, 7)::int8 AS few, CASE WHEN n > 9000 THEN n % 77777 ELSE 1 END AS later,
		CASE WHEN n % 9 > 0 THEN md5(n::text) END AS word, 'w' || n % 5 AS label, NULL::text AS never, nullif(n % 3, 0) = 1 AS flag,
		CASE WHEN n > 100000 THEN (n % 50 / 4.0)::float4 END AS late, (n * -1e20 / 7)::numeric(28, 2) AS wide,
		repeat('9', 38)::numeric(38) AS widest, CASE WHEN n % 5000 = 0 THEN repeat('x', 300000) ELSE '' END AS long,
		(ARRAY[n, NULL, n % 4])[:n % 4] AS list, array_fill(NULL::int, ARRAY[CASE WHEN n < 5000 THEN 200 ELSE 1 END]) || n % 2 AS gaps
		FROM generate_series(1, 140000) n`, "", "CREATE TABLE large USING iceberg WITH (location = '"+dir+
		"/large') AS TABLE many", "")
	p.call(c.T, "read_iceberg", dir+"/large", dir+"/large.parquet", "true")
	digest := func(rows string) string { return "SELECT count(*), sum(hashtext(r::text)) FROM " + rows + " r" }
	want := c.text(digest("many"))
	if !strings.HasPrefix(want, "140000|") {
		c.Error(want)
	}
	c.want(digest("large"), want, digest("read_parquet('"+dir+"/large.parquet')"), want,
		"SELECT count(*) FROM large WHERE label = 'w1' AND few = 996 AND late < 12 AND word > '0'", "35")
}

func TestHistoriesOfPyicebergReadTheSameHere(t *testing.T) {
	p := startPeer(t, "iceberg")
	for seed := range *lakeHistories {
		dir := t.TempDir()
		c := startForLakes(t, server.Config{AllowedPaths: []string{dir}})
		ids := p.call(t, "iceberg_history", dir, fmt.Sprint(seed))
		for i, id := range ids {
			ours := fmt.Sprintf("SELECT * FROM read_iceberg('%s/ns/t', snapshot_id => %s)", dir, id)
			if i == len(ids)-1 {
				ours = fmt.Sprintf("SELECT * FROM read_iceberg('%s/ns/t')", dir)
			}
			for _, condition := range []string{"true", "n = 1", "day < '1970-01-01'", "s = 'é' OR d > 0.5", "at IS NULL",
				"f > 1", "s > 'long'"} {
				c.wantSame(ours+" WHERE "+condition,
					fmt.Sprintf("SELECT * FROM read_parquet('%s/%s.parquet') WHERE %s", dir, id, condition))
			}
		}
		c.stop()
	}
}
