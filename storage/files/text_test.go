package files_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/pgsparkd/pgsparkd/server"
	"github.com/pgsparkd/pgsparkd/storage/files"
)

const cleanCSV = `id,name,zip,amount,ordered,paid
1,Zoë,01234,1234.50,2024-03-04,true
2,"Ray, ""B""",99501,-20.25,2024-03-15,false
3,,00501,,2024-11-02,true
`

const (
	cleanColumns = "id bigint, name text, zip text, amount numeric, ordered date, paid boolean"
	cleanRows    = "1|Zoë|01234|1234.50|2024-03-04|t\n2|Ray, \"B\"|99501|-20.25|2024-03-15|f\n3|∅|00501|∅|2024-11-02|t"
)

func gzipped(text string) string {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return file.String()
}

func zstdOf(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

func edited(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func dated(first, second, third string) string {
	return edited(cleanCSV, "2024-03-04", first, "2024-03-15", second, "2024-11-02", third)
}

func TestOneTableSavedInManyWays(t *testing.T) {
	semicolons, tabs := edited(cleanCSV, ", ", ", ", ",", ";"), edited(cleanCSV, ", ", ", ", ",", "\t")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edited(tabs, "\n", "\r\n"))
	lines := `{"id":1,"name":"Zo\u00eb","zip":"01234","amount":1234.50,"ordered":"2024-03-04","paid":true}
{"paid":false,"id":2,"name":"Ray, \"B\"","zip":"99501","amount":-20.25,"ordered":"2024-03-15"}
{"id":3,"name":null,"zip":"00501","ordered":"2024-11-02","paid":true}
`
	files := map[string]string{
		"clean.csv": cleanCSV, "capitals.CSV": cleanCSV, "crlf.csv": edited(cleanCSV, "\n", "\r\n"),
		"cr.csv":  edited(cleanCSV, "\n", "\r"),
		"bom.csv": "\uFEFF" + cleanCSV, "unended.csv": strings.TrimSpace(cleanCSV), "dos.csv": cleanCSV + "\x1a",
		"tabs.tsv": tabs, "utf16.txt": utf16, "pipes.csv": edited(cleanCSV, ", ", ", ", ",", "|"),
		"semicolons.csv": semicolons, "sep.csv": "sep=;\r\n" + semicolons,
		"commas.csv": edited(semicolons, ".", ","), "points.csv": edited(semicolons, "1234.", "1.234,", ".", ","),
		"nbsp.csv":      edited(semicolons, "1234.", "1\u00a0234,", ".", ","),
		"thousands.csv": edited(cleanCSV, "1234.50", `"1,234.50"`), "brackets.csv": edited(cleanCSV, "-20.25", "(20.25)"),
		"minus.csv": edited(cleanCSV, "-20.25", "−20.25"),
		"title.csv": "Orders, spring\n\n" + cleanCSV, "close_title.csv": "Orders\n" + cleanCSV,
		"padded_title.csv": "Orders,,,,,\n,,,,,\n" + cleanCSV,
		"details.csv":      "Exported,2024-12-01\nRows,3\n\n" + cleanCSV, "comment.csv": "# made by a script\n" + cleanCSV,
		"fence.csv":                "```csv\n" + cleanCSV + "```\n",
		"units.csv":                edited(cleanCSV, "paid\n", "paid\n,,,EUR,,\n"),
		"spaced_unless_quoted.csv": edited(cleanCSV, ", ", ", ", `,"`, `,"`, ",", ", "),
		"groups.csv":               "Who,Who,Who,What,What,What\n" + cleanCSV, "total.csv": cleanCSV + "Total,,,1214.25,,\n",
		"empty_rows.csv":    edited(cleanCSV, "false\n", "false\n\n  \n,,,,,\n") + ",,,,,\n\n",
		"trailing.csv":      edited(cleanCSV, "\n", ",\n"),
		"spaced.csv":        edited(cleanCSV, ", ", ", ", ",", ", "),
		"header_spaces.csv": edited(cleanCSV, "id,name", "id , name "),
		"spark.csv":         edited(cleanCSV, `""B""`, `\"B\"`),
		"truths.csv":        edited(cleanCSV, "true", "TRUE", "false", "False"),
		"quoted.csv": `"id","name","zip","amount","ordered","paid"` + "\n" +
			`"1","Zoë","01234","1234.50","2024-03-04","true"` + "\n" +
			`"2","Ray, ""B""","99501","-20.25","2024-03-15","false"` + "\n" + `"","","","","",""` + "\n" +
			`"3","","00501","","2024-11-02","true"`,
		"day_first.csv":   dated("04/03/2024", "15/03/2024", "02/11/2024"),
		"month_first.csv": dated("3/4/2024", "3/15/2024", "11/2/2024"),
		"dots.csv":        dated("04.03.2024", "15.03.2024", "2.11.2024"),
		"slashes.csv":     dated("2024/03/04", "2024/3/15", "2024/11/02"), "short.csv": dated("3/4/24", "3/15/24", "11/2/24"),
		"months.csv":  dated("4 Mar 2024", "15-MAR-24", `"November 2, 2024"`),
		"gzip.csv.gz": gzipped("\uFEFF" + cleanCSV), "zstd.tsv.zst": zstdOf(tabs), "both.csv.gz": gzipped(utf16),
		"lines.jsonl": lines, "windows.ndjson": "\uFEFF" + edited(lines, "\n", "\r\n\r\n"), "zipped.json.gz": gzipped(lines),
		"array.json": "[\n" + edited(strings.TrimSpace(lines), "\n", ",\n", `,"`, ",\n  \"") + "\n]",
	}
	var pairs []string
	for name, content := range files {
		pairs = append(pairs, name, content)
	}
	c := serve(t, pairs...)
	for name := range files {
		table, _, _ := strings.Cut(name, ".")
		c.want(`TABLE "`+table+`"`, cleanRows, columns(table), cleanColumns)
	}
	c.text("TABLE total")
	c.wantWarning("…total.csv…holds the totals…")
}

func TestTypesOfText(t *testing.T) {
	c := serve(t)
	for values, want := range map[string]string{
		"1|-9223372036854775808": "bigint 1,-9223372036854775808", "1|9223372036854775808": "numeric 1,9223372036854775808",
		"1.5|2.25|3": "numeric 1.5,2.25,3", "1.5|1e-07|NaN|-inf": "double precision 1.5,1e-07,NaN,-Infinity", "+5| 7 |-0": "bigint 5,7,0",
		"1,234|999": "bigint 1234,999", "1.234|2.500": "numeric 1.234,2.500", "12,05|3": "numeric 12.05,3", "007|1": "text 007,1", "12E3|4": "text 12E3,4",
		"+4915112345678|+33123456789": "text +4915112345678,+33123456789", "555 123 456|1": "text 555 123 456,1", "192.168.100.200|10.100.200.250": "text …",
		"1.2.24|1.3.10": "text …", "1|n/a|NA|N/A|#N/A|NULL|None|\\N": "bigint 1", "1|true": "text 1,true", "t|f": "boolean true,false", "F|F": "text F,F", "1.5|1,5": "text …",
		"2024-02-30|2024-01-01": "text …", "13/01/2024|01/13/2024": "text …", "01/01/2024|02/02/2024": "date 2024-01-01,2024-02-02", "03.04.2024|01.02.2024": "date 2024-04-03,2024-02-01",
		"2024-01-02|2024-01-02 03:04:05.123456789":                              "timestamp without time zone 2024-01-02 00:00:00,2024-01-02 03:04:05.123456",
		"1/31/2024 12:05 AM|1/31/2024 1:05:09 PM":                               "timestamp without time zone 2024-01-31 00:05:00,2024-01-31 13:05:09",
		"2024-01-02T03:04:05Z|2024-01-02T03:04:05+0530|2024-01-02 03:04:05 UTC": "timestamp with time zone 2024-01-02 03:04:05+00,2024-01-01 21:34:05+00,2024-01-02 03:04:05+00",
		"2024-01-02T03:04:05Z|2024-01-02T03:04:05":                              "text …", "9:30|23:59:59.5": "time without time zone 09:30:00,23:59:59.5", "25:00|1:00": "text …",
	} {
		put(t, "t.csv", "k,v\nx,\""+edited(values, "|", "\"\nx,\"")+"\"\n")
		c.want("SELECT min(pg_typeof(v)::text) || ' ' || string_agg(v::text, ',') FROM read_csv('t.csv', header => true)", want)
	}
}

func TestHeadersAreFound(t *testing.T) {
	c := serve(t)
	for content, want := range map[string]string{
		"1,a\n2,b\n": `{"column1":1,"column2":"a"}…`, "a,b\nc,d\n": `{"a":"c","b":"d"}`, "1,5;2,5\n3,5;4\n": `{"column1":1.5,"column2":2.5}…`,
		",a,a\n0,x,y\n": `{"column1":0,"a":"x","a_2":"y"}`, "land,2020,2021\nDE,1,2\n": `{"land":"DE","2020":1,"2021":2}`,
		"amount\n1,5\n2,25\n": `{"amount":1.5}…`, "name\nAnn\nLee, Bo\nCy\n": `{"name":"Ann"} {"name":"Lee, Bo"} {"name":"Cy"}`, "a,b\n": "∅",
		"Report\n\nname,city\nAnn,Oslo\n": `{"name":"Ann","city":"Oslo"}`, "Report\n\nn\n1\n2\n": `{"n":1} {"n":2}`, "Exported,2024-01-01\n\nk,n\na,1\n": `{"k":"a","n":1}`,
		"k,n\na,1\n\nb,n/a\nc,2\n": `{"k":"a","n":1} {"k":"b","n":null}…`, "k,n\na,1\nTotal,5\n": `{"k":"a","n":1} {"k":"Total","n":5}`, "k,s\n1,\"\"\n2,\n": `{"k":1,"s":""} {"k":2,"s":null}`,
		"k\ts\n1\t\"Al\" Y\n": `{"k":1,"s":"\"Al\" Y"}`, "k,s\n1,5\" nail\n2,6\" nail\n": `{"k":1,"s":"5\" nail"}…`, "k,s\n1,\"a\r\nb\"\n": `{"k":1,"s":"a\r\nb"}`,
		"a,b\n1,2\n3,4,5\n": "22P04: …line 3 has 3 fields where the table has 2", "a,b,c\n1,2,3\n4,5": "22P04: …line 3 has 2 fields…", "a,b\n1,\"x\n2,y\n": "22P04: …line 2 has a quote that is never closed",
		"a,b\nc,d,e,f\ng,h,i,j\n": "22P04: …line 2 has 4 fields…", "": "22000: …it is empty", "a,b\n1,x\x00\n": "22021: …line 2 has a NUL byte…",
	} {
		name := fmt.Sprintf("%x.csv", content) // under one name, a text that starts with the last would seem to be growing
		put(t, "t"+name, content)
		if got := c.text("SELECT string_agg(row_to_json(t)::text, ' ') FROM read_csv('t" + name + "') t"); !matches(got, want) {
			t.Errorf("%q\n got: %s\nwant: %s", content, got, want)
		}
	}
}

func TestOptionsSettleDoubtAndLast(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "d/dates.csv", "id,Due\n1,01/01/2024\n2,03/04/2024\n", "d/sums.csv", "id;sum\n1;1.234\n", "d/latin.csv",
		"id,name\n1,Zo\xeb \x80\n", "d/odd.csv", "junk\n1:NA\n2:5:\n3\n",
		"d/both.csv", "a,b\n03/04/2024,13/04/2024\n")
	config := server.Config{Paths: []string{"d"}, DataDir: "data"}
	c := start(t, config)
	c.want(
		"TABLE dates", `22007: could not read column "Due" of …line 3 has the ambiguous date "03/04/2024": set the option "date_order"…`, "SELECT sum(id) FROM dates", "3",
		"TABLE sums", `22P02: …column "sum"…"1.234": set the option "decimal_mark"…`, `TABLE "both"`, "2024-04-03|2024-04-13",
		"TABLE latin", `22021: …latin.csv": line 2 has the byte 0xeb…"encoding"`,
		"ALTER TABLE dates SET (date_order = dmy); SELECT max(Due) FROM dates", "2024-04-03",
		"SELECT max(due) FROM read_csv('d/dates.csv', date_order => 'mdy')", "2024-03-04",
		"BEGIN; ALTER TABLE sums SET (decimal_mark = ','); TABLE sums", "1|1234", "ROLLBACK; TABLE sums", "22P02…",
		"ALTER TABLE latin SET (encoding = 'windows-1252')", "", "TABLE latin", "1|Zoë €",
		"ALTER TABLE latin SET (encoding = 'klingon')", `22023: invalid value "klingon" for the option "encoding"…`,
		"ALTER TABLE latin SET (colour = 1)", `22023: unrecognized option "colour"…`,
		"ALTER TABLE odd SET (skip = 1, delimiter = ':', header = false, null_value = 'NA', pad_rows, columns = 'k, n', types = 'k text, n real'); TABLE odd", "1|∅\n2|5\n3|∅",
		columns("odd"), "k text, n real", "SELECT * FROM read_csv('d/sums.csv', types => 'id date', decimal_mark => '.')",
		`22P02: …column "id"…line 2 has "1"…`,
	)
	c.stop()
	start(t, config).want("TABLE latin", "1|Zoë €", "ALTER TABLE latin RESET (encoding); TABLE latin", "22021…")
}

// The file has several chunks, and most of its line breaks are within quotes, before text that looks like a row.
func TestLargeText(t *testing.T) {
	const rows = 120_000
	var csv, lines strings.Builder
	csv.WriteString("id,late,note\r\n")
	for i := 1; i <= rows; i++ {
		fmt.Fprintf(&csv, "%d,%[1]d,\"a\r\n7,7,b\r\n7,7,\"\"c\"\"\r\n7,7,d\"\r\n", i)
		fmt.Fprintf(&lines, "{\"id\": %d, \"late\": %[1]d, \"in\": [\n{\"id\": 7}\n]}\n", i)
	}
	c := serve(t, "t.csv", csv.String()+"0,oops,\r\n", "z.csv.gz", gzipped(csv.String()+"0,0.5,\r\n"), "j.jsonl",
		lines.String()+`{"id": 0, "late": "oops", "new": true}`,
		"bad.csv", csv.String()+"0,\xff,\r\n", "cut.csv.gz", gzipped(csv.String())[:1000])
	c.want(
		"SELECT count(*), sum(id), count(late), max(late), count(DISTINCT note) FROM t", "120001|7200060000|120001|oops|1",
		"SELECT count(*), sum(late) FROM z", "120001|7200060000.5",
		"SELECT count(*), sum(id), max(late), count(new) FROM j", "120001|7200060000|oops|1",
		"TABLE bad", "22021: …line 480002 has the byte 0xff…", "TABLE cut", "XX001: …cut.csv.gz\": it is cut short",
	)
}

func TestJSON(t *testing.T) {
	c := serve(t, "t.jsonl", `{"o": {"x": 1, "tags": ["a"]}, "any": 1, "f": NaN, "at": "2024-01-02T03:04:05Z", "none": null}
{"o": {"y": [[1.5], []]}, "any": {"k": [1]}, "f": 1e3, "at": null}`,
		"bad.jsonl", "{\"a\": 1}\n{\"a\": }\n", "cut.jsonl", "{\"a\": 1}\n{\"a\": 2", "open.json", `[{"a": 1},`,
		"scalars.json", "[1, 2]", "key.jsonl", `{"a": 0, NaN : 1}`,
		"deep.json", strings.Repeat(`{"a":`, 50)+"1"+strings.Repeat("}", 50), "deeper.json", strings.Repeat(`{"a":`, 20000)+
			"1"+strings.Repeat("}", 20000))
	c.want(
		`SELECT t.o.x, t.o.tags, o->'y', "any", f, at, "none" FROM t`, `1|{a}|∅|1|NaN|2024-01-02 03:04:05+00|∅`+"\n"+
			`∅|∅|[[1.5], []]|{"k": [1]}|1000|∅|∅`,
		"TABLE bad", "22P02: …line 2 starts an object that cannot be read…", "TABLE cut", "22032: …line 2…never closed",
		"TABLE open", "22032: …not closed…",
		"TABLE key", "22P02: …cannot be read…", "TABLE scalars", "22032: …where an object should start",
		"SELECT length(a::text) FROM deep", "344", "TABLE deeper", "54001…",
	)
}

func TestArrow(t *testing.T) {
	file := files.Arrow(true, "n", "[1, null]", "s", `["a", "b"]`)
	serve(t, "file.arrow", file, "stream.arrows", files.Arrow(false, "n", "[1, null]", "s", `["a", "b"]`), "cut.feather",
		file[:len(file)-3]).want(
		"TABLE file", "1|a\n∅|b\n1|a\n∅|b", "SELECT count(*), sum(n), max(s) FROM stream", "4|2|b", "TABLE cut",
		"XX001: …cut.feather…cut short")
}
