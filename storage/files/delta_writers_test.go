package files_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/pgsparkd/pgsparkd/storage/files"
)

func TestDeltaBoundsThatAreCut(t *testing.T) {
	for _, greatest := range []string{`x\ufffd`, `x?\ufffd`} {
		stats := fmt.Sprintf(`, "stats": %q`, `{"minValues": {"s": "x"}, "maxValues": {"s": "`+greatest+`"}}`)
		c := serve(t, "t/a.parquet", files.Parquet("s", `["x😀 tail"]`),
			logFile(0), commit(protocol(1), metadata(`[]`, `{}`, field("s", `"string"`)), add("a.parquet", stats)))
		c.want("SELECT count(*) FROM t WHERE s = 'x😀 tail'", "1")
	}
}

func TestDeltaPathInTwoSpellings(t *testing.T) {
	c := serve(t, "t/a.parquet", one(1), "t/b.parquet", one(2))
	dir, err := os.Getwd()
	check(t, err)
	put(t, logFile(0),
		commit(protocol(1), metadata(`[]`, `{}`, field("n", `"long"`)), add(dir+"/t/a.parquet", ""), add("b.parquet", "")),
		logFile(1), commit(fmt.Sprintf(`{"remove": {"path": "file://%s/t/a.parquet"}}`, dir)))
	c.want("TABLE t", "2")
}

func TestDeltaColumnsWithoutIDs(t *testing.T) {
	const n = `{"name": "n", "type": "long", "metadata": {"delta.columnMapping.id": 7}}`
	c := serve(t, "t/a.parquet", files.WithFieldID(files.Parquet("old", "[3]", "_change_type", `["insert"]`), 7),
		"t/b.parquet", one(4),
		logFile(0), commit(protocol(2), metadata(`[]`, `{"delta.columnMapping.mode": "id"}`, n), add("a.parquet", "")))
	c.want("TABLE t", "3")
	put(t, logFile(1), commit(add("b.parquet", "")))
	c.want("TABLE t", "XX001: …b.parquet…by their IDs…")
}

func TestDeltaCheckpointsThatAreUnfinished(t *testing.T) {
	const checkpoint = "t/_delta_log/00000000000000000001.checkpoint.parquet"
	for _, content := range []string{"", "PAR1", files.Parquet("txn", "[]")} {
		c := serve(t, "t/a.parquet", one(1), "t/b.parquet", one(2), checkpoint, content,
			logFile(0), commit(protocol(1), metadata(`[]`, `{}`, field("n", `"long"`)), add("a.parquet", "")),
			logFile(1), commit(add("b.parquet", "")))
		c.want("TABLE t", "1\n2")
		check(t, os.Remove(logFile(1)))
		c.want("TABLE t", "XX001: …checkpoint.parquet…")
	}
}

func TestDeltaCheckpointWithNULInItsStatistics(t *testing.T) {
	c := serve(t, "t/a.parquet", one(1), "t/_delta_log/00000000000000000000.checkpoint.parquet", files.CheckpointWithNUL())
	c.want("TABLE t", "1")
}

func TestBadDeltaColumnLeavesOthersReadable(t *testing.T) {
	fields := []string{field("n", `"long"`), field("g", `"geometry(4326)"`), field("s", `"long"`), field("day", `"date"`)}
	c := serve(t, "t/a.parquet", files.Parquet("n", "[1]", "g", "[0]", "s", `["x"]`),
		logFile(0), commit(protocol(1), metadata(`["day"]`, `{}`, fields...),
			add("a.parquet", `, "partitionValues": {"day": "soon"}`)))
	c.want("SELECT n FROM t", "1", "SELECT g FROM t", "0A000: …geometry…", "SELECT s FROM t", `42804: …"s"…`,
		"SELECT day FROM t", "XX001: …soon…", "SELECT n FROM t WHERE day > '2020-01-01'", "XX001: …soon…")
}

func TestDeltaVariant(t *testing.T) {
	c := serve(t, "t/a.parquet", files.UnmarkedVariant(),
		logFile(0), commit(protocol(3, "variantType", "variantShredding"), metadata(`[]`, `{}`, field("v", `"variant"`)),
			add("a.parquet", "")))
	c.want("SELECT v, pg_typeof(v) FROM t", "true|jsonb")
}
