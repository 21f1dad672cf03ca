package files_test

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/server"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/files"
	"github.com/pgsparkd/pgsparkd/vector"
)

func TestNoDataFileIsPassedOver(t *testing.T) {
	serve(t,
		"text/1.csv", "n\n1\n", "text/part-2.txt", "n\n2\n", "text/README.txt", "About\n", "text/chart.png", "x",
		"text/done", "",
		"logs/app.jsonl", "{\"n\": 1}\n", "logs/app.jsonl.1", "{\"n\": 2}\n", "logs/app.jsonl-20240102.gz", gzipped(`{"n": 4}`),
		"odd/a.csv", "n\n1\n", "odd/b.dat", "n\n2\n", "packed/a.csv", "n\n1\n", "packed/b.csv.bz2", "x",
		"beside/a.parquet", one(1), "beside/part-2.txt", "n\n2\n", "keys/k=1/a.csv", "n\n1\n", "keys/k=1/k=2.csv.tmp", "x",
	).want(
		"SELECT sum(n) FROM text", "3", "SELECT sum(n) FROM logs", "7", "TABLE keys", "1|1",
		"TABLE odd", "42809: …b.dat…", "SELECT * FROM read_csv('odd')", "42809: …b.dat…",
		"SELECT * FROM read_csv('odd/*.dat')", "2",
		"SELECT * FROM read_csv('packed')", "0A000: …b.csv.bz2…", "TABLE beside", "42809: …part-2.txt…",
	)
}

func TestOnlyCommittedFilesAreRows(t *testing.T) {
	batch := func(paths ...string) string {
		return "v1\n" + `{"action":"add","path":"s3a://old/s/` +
			strings.Join(paths, "\"}\n"+`{"action":"add","path":"s3a://old/s/`) + `"}`
	}
	c := serve(t,
		"s/k=a b/p.parquet", one(1), "s/k=c/p.parquet", one(2), "s/k=c/q.parquet", one(4), "s/k=c/failed.parquet", "half",
		"s/_spark_metadata/8", batch("gone.parquet"), "s/_spark_metadata/9.compact", batch("k=a%20b/p.parquet"),
		"s/_spark_metadata/10", batch("k=c/q.parquet"), "s/_spark_metadata/.11.tmp", "x",
		"d/part-tid-1-a.parquet", one(1), "d/part-tid-2-a.parquet", one(2), "d/part-tid-2-b.parquet", one(4),
		"d/part-tid-3-a.parquet", one(8), "d/part-tid-0-a.parquet", one(16), "d/_started_3", "",
		"d/_committed_1", `{"added":["part-tid-1-a.parquet"],"removed":[]}`,
		"d/_committed_2", `{"added":["part-tid-2-a.parquet"],"removed":["part-tid-1-a.parquet"]}`,
	)
	c.want("SELECT sum(n) FROM s", "5", "SELECT sum(n) FROM read_parquet('s/k=c*/*.parquet')", "4",
		"SELECT sum(n) FROM d", "18", "SELECT sum(n) FROM read_parquet('d/*.parquet')", "18")
	put(t, "s/_spark_metadata/11", batch("k=c/p.parquet"))
	c.want("SELECT sum(n) FROM s", "7")
	check(t, os.Remove("s/k=c/p.parquet"))
	c.want("TABLE s", "58P01: …k=c/p.parquet…")
}

func TestAPacksUnfinishedFileIsLeftOut(t *testing.T) {
	source := extensions.TableSource{Name: "sizes", Extensions: []string{".size"}}
	source.Open = func(_ context.Context, file extensions.File, _ extensions.Options) (plan.Table, error) {
		if file.Size() == 0 {
			return nil, extensions.ErrIncomplete
		}
		return plan.TableOf([]types.Field{{Name: "n", Type: types.Int8, Typmod: types.NoTypmod}},
			vector.Of(types.Int8, file.Size())), nil
	}
	t.Chdir(t.TempDir())
	put(t, "t/a.size", "abc", "t/b.size", "")
	pack := extensions.Pack{Name: "sizes", Inject: func(x *extensions.Extensions) { x.InjectTableSource(source) }}
	c := start(t, server.Config{Paths: []string{"."}, Packs: []extensions.Pack{pack}})
	c.want("TABLE t", "3")
	c.wantWarning(`"…b.size" is left out…`)
}

func TestLongNamesAreMatchedWhole(t *testing.T) {
	long := strings.Repeat("я", 31)
	serve(t, "t/1.csv", long+"ab,"+long+"ac,"+long+"a\n1,2,3\n", "t/2.csv", long+"ac,"+long+"ab\n20,10\n").want(
		"TABLE t", "1|2|3\n10|20|∅",
		columns("t"), fmt.Sprintf("%[1]s_2 bigint, %[1]s_3 bigint, %[2]sa bigint", long[:60], long))
}

func TestTypesAcrossParts(t *testing.T) {
	serve(t,
		"nulls/1.parquet", files.Parquet("s", "[null]"), "nulls/2.parquet", files.Parquet("s", `["a"]`),
		"codes/k=1/a.parquet", files.Parquet("n", "[1]", "k", `["1"]`), "codes/k=NULL/a.parquet", files.Parquet("n", "[2]"),
		"hive/k=NULL/a.parquet", one(1), "hive/k=__HIVE_DEFAULT_PARTITION__/a.parquet", one(2),
	).want("TABLE nulls", "∅\na", columns("nulls"), "s text", "TABLE codes", "1|1\n2|∅", columns("codes"), "n bigint, k text",
		"TABLE hive", "1|NULL\n2|∅")
}

func TestFileColumn(t *testing.T) {
	serve(t, "t/a.csv", "n\n1\n", "t/b.csv", "n\n2\n", "p/k=1/a.parquet", one(1), "p/k=2/b.parquet", "damaged", "own.csv",
		"_file\nx\n").want(
		"SELECT *, right(_file, 7) FROM t", "1|t/a.csv\n2|t/b.csv", columns("t"), "n bigint",
		"SELECT to_json(t) FROM t JOIN t u USING (n) WHERE u._FILE LIKE '%b.csv'", `{"n":2}`,
		"SELECT n FROM p WHERE _file LIKE '%a.parquet'", "1", "SELECT _file FROM own", "x",
		"SELECT count(DISTINCT _file) FROM read_csv('t/*.csv')", "2",
		"CREATE VIEW v AS SELECT _file f FROM t; SELECT count(f) FROM v", "2",
		"COPY t TO 'one_file.csv'; TABLE one_file", "1\n2",
	)
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, err)
	check(t, file.Close())
}

func TestRewrittenFileIsNoticed(t *testing.T) {
	c := serve(t, "t.csv", "n\n1\n2\n", "p.parquet", one(1))
	c.want("SELECT sum(n) FROM t", "3", "TABLE p", "1")
	time.Sleep(20 * time.Millisecond) // a tick of the file system's clock
	for path, content := range map[string]string{"t.csv": "n\n5\n2\n", "p.parquet": one(2)} {
		before, err := os.Stat(path)
		check(t, err)
		put(t, path, content)
		check(t, os.Chtimes(path, before.ModTime(), before.ModTime()))
	}
	c.want("SELECT sum(n) FROM t", "7", "TABLE p", "2")
	put(t, "t.csv", "n\n6\n2\n3\n")
	c.want("SELECT sum(n) FROM t", "11")
	put(t, "t.csv", "n\n7\n2\n3\n4\n")
	c.want("BEGIN; DECLARE before CURSOR FOR TABLE t", "")
	put(t, "t.csv", "n\n8\n2\n3\n4\n5\n")
	c.want("FETCH ALL before", "40001…")
}

func TestGrowingFileIsReadToItsLastWholeLine(t *testing.T) {
	c := serve(t, "t.csv", "n,s\n1,a\n", "j.jsonl", "{\"n\": 1}\n")
	c.want("TABLE t", "1|a", "TABLE j", "1")
	for _, step := range [][4]string{
		{"2,b\n3,c", "1|a\n2|b", "{\"n\": 2}\n{\"n\"", "1\n2"},
		{"c\n4,\"d\n", "1|a\n2|b\n3|cc", ": 3}\n{\n", "1\n2\n3"},
		{"d\"\n0.5,e", "1|a\n2|b\n3|cc\n4|d\nd", "\"n\": 4}\n{\"n\": 5}", "1\n2\n3\n4"},
	} {
		appendTo(t, "t.csv", step[0])
		appendTo(t, "j.jsonl", step[2])
		c.want("TABLE t", step[1], "TABLE j", step[3])
	}
	for deadline := time.Now().Add(time.Minute); c.text("SELECT max(n) FROM j") != "5" && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	c.want("SELECT sum(n) FROM t", "10.5", "SELECT sum(n) FROM j", "15")
}

func TestQueriesWhileAFileGrows(t *testing.T) {
	const firstRows = 300_000
	row := func(n int) string { return fmt.Sprintf("%d,some text that fills the line\n", n) }
	var text strings.Builder
	for n := 1; n <= firstRows; n++ {
		text.WriteString(row(n))
	}
	c := serve(t, "t.csv", "n,s\n"+text.String())
	c.want("SELECT count(*) FROM t", strconv.Itoa(firstRows))
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for n := firstRows + 1; ctx.Err() == nil; n++ {
			appendTo(t, "t.csv", row(n)[:9])
			time.Sleep(time.Millisecond)
			appendTo(t, "t.csv", row(n)[9:])
		}
	})
	for range 30 {
		c.want("SELECT sum(n) = count(*) * (count(*) + 1) / 2, count(DISTINCT s) FROM t", "t|1")
	}
	stop()
	writer.Wait()
}

func TestDataNamedLikeADocument(t *testing.T) {
	serve(t,
		"c/a.csv", "id,v\n1,1\n", "c/license.txt", "id,v\n2,2\n", "c/notice.txt", "V,id,w\n4,3,0\n",
		"c/readme.txt", "Sales, by day\nid,v\n", "c/notes.txt", "v\n",
		"j/a.jsonl", `{"v": 1}`, "j/changelog.txt", `{"v": 2}`, "j/readme.txt", "About\n",
	).want("SELECT sum(v) FROM c", "7", "SELECT sum(v) FROM read_csv('c')", "7", "SELECT sum(v) FROM j", "3")
}
