package files_test

import (
	"encoding/ascii85"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/pgsparkd/pgsparkd/server"
	"github.com/pgsparkd/pgsparkd/storage/files"
)

func commit(actions ...string) string { return strings.Join(actions, "\n") + "\n" }
func logFile(version int) string      { return fmt.Sprintf("t/_delta_log/%020d.json", version) }

func protocol(version int, features ...string) string {
	list, _ := json.Marshal(features)
	return fmt.Sprintf(`{"protocol": {"minReaderVersion": %d, "readerFeatures": %s}}`, version, list)
}

func field(name, dataType string) string {
	return fmt.Sprintf(`{"name": %q, "type": %s, "metadata": {"delta.columnMapping.physicalName": "col-%s"}}`, name,
		dataType, name)
}

func metadata(partitions, configuration string, fields ...string) string {
	return fmt.Sprintf(`{"metaData": {"format": {"provider": "parquet"}, "schemaString": %q, "partitionColumns": %s, "configuration": %s}}`,
		`{"type": "struct", "fields": [`+strings.Join(fields, ",")+"]}", partitions, configuration)
}

func add(path, more string) string { return fmt.Sprintf(`{"add": {"path": %q %s}}`, path, more) }

// deleting returns an inline deletion vector.
func deleting(rows ...uint32) string {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	bitmap, _ := roaring.BitmapOf(rows...).ToBytes()
	data := append(binary.LittleEndian.AppendUint32(nil, 1681511377), "\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"...)
	data = append(append(data, bitmap...), make([]byte, -len(bitmap)&3)...)
	digits := make([]byte, ascii85.MaxEncodedLen(len(data)))
	text := strings.Map(func(r rune) rune {
		return rune(alphabet[r-'!'])
	}, strings.ReplaceAll(string(digits[:ascii85.Encode(digits, data)]), "z", "!!!!!"))
	return fmt.Sprintf(`, "deletionVector": {"storageType": "i", "pathOrInlineDv": %q, "cardinality": %d}`, text, len(rows))
}

func TestDeltaLog(t *testing.T) {
	const mapped, inA = `{"delta.columnMapping.mode": "name"}`, `, "partitionValues": {"col-day": "2024-01-02"}`
	c := serve(t, "t/a b.parquet", files.Parquet("col-n", "[1, 2, 3]", "col-gone", "[0, 0, 0]"), "t/c.parquet",
		files.Parquet("col-n", "[10]", "col-s", `["x"]`),
		logFile(0), commit(protocol(3, "columnMapping", "deletionVectors"),
			metadata(`["day"]`, mapped, field("day", `"date"`), field("n", `"long"`)), add("a%20b.parquet", inA)))
	c.want("TABLE t", "2024-01-02|1\n2024-01-02|2\n2024-01-02|3")
	put(t, logFile(1), commit(add("a%20b.parquet", inA+deleting(0, 2)), `{"remove": {"path": "a%20b.parquet"}}`),
		logFile(2), commit(metadata(`["day"]`, mapped, field("day", `"date"`), field("n", `"decimal(20,1)"`),
			field("s", `"string"`)), add("c.parquet", `, "partitionValues": {"col-day": null}`)))
	c.want("TABLE t", "2024-01-02|2.0|∅\n∅|10.0|x", "SELECT count(*) FROM t", "2",
		"SELECT count(*) FROM t a JOIN t b USING (n) WHERE a.n < 5", "1",
		"SELECT sum(n) FROM read_delta('t', version => 0)", "6", "SELECT * FROM read_delta('t', version => 9)",
		"22023: …no version 9…", "SELECT * FROM read_parquet('t')", "42809…",
		"ALTER TABLE t SET (version = 1); TABLE t", "2024-01-02|2", "ALTER TABLE t RESET (version)", "")
	put(t, logFile(3),
		commit(add("lost.parquet", `, "stats": "{\"minValues\": {\"col-s\": \"m\"}, \"maxValues\": {\"col-s\": \"p\"}}"`)))
	c.want("SELECT n FROM t WHERE s > 'q'", "10.0", "SELECT n FROM t WHERE s = 'pz'", "58P01: …lost.parquet…")
	put(t, logFile(5), commit(protocol(3, "timeTravelToTheFuture")))
	c.want("TABLE t", "58P01: …needs the commit 4…")
	put(t, logFile(4), `{"add": {"pa`)
	c.want("TABLE t", "XX001: …00004.json…")
	put(t, logFile(4), commit(`{"commitInfo": {}}`))
	c.want("TABLE t", `0A000: …reader feature "timeTravelToTheFuture" is not supported`)
}

// The tables are those of the tests of github.com/delta-io/delta-rs, and answers.json has a query and its row for each.
func TestPublicDeltaTables(t *testing.T) {
	dir := os.Getenv("DELTA_TEST_DATA")
	if dir == "" {
		t.Skip("DELTA_TEST_DATA does not name a folder of Delta tables with answers.json")
	}
	data, err := os.ReadFile(filepath.Join(dir, "answers.json"))
	check(t, err)
	var answers map[string]struct {
		SQL string
		Row []string
	}
	check(t, json.Unmarshal(data, &answers))
	for name, answer := range answers {
		start(t, server.Config{Paths: []string{"t=" + filepath.Join(dir, name)}}).
			want(answer.SQL, strings.Join(answer.Row, "|"))
	}
}
