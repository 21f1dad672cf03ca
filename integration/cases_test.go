package integration

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

var casesGlob = flag.String("cases", "testdata/*/*.jsonl", "the files of cases to run")

// sqlCase is a statement with what a real engine answered. One with no expectation is set-up.
type sqlCase struct {
	SQL    string     `json:"sql"`
	Params *[]*string `json:"params,omitempty"`
	// Columns has names and type OIDs, with 0 for a type of the user's. Rows has PostgreSQL's text.
	Columns [][2]any     `json:"columns,omitempty"`
	Rows    *[][]*string `json:"rows,omitempty"`
	// Values has the rows of Trino or Spark as JSON, whatever their types.
	Values *[][]any `json:"values,omitempty"`
	Tag    string   `json:"tag,omitempty"`
	// Error is a SQLSTATE, or true for any error about the arguments.
	Error any `json:"error,omitempty"`
	// Notices has the messages that PL/pgSQL sends meanwhile.
	Notices []string `json:"notices,omitempty"`
	// Skip has a reason for each of the testing settings, or "postgres", under which the statement is not run.
	Skip map[string]string `json:"skip,omitempty"`
}

// testingSettings choose other ways to the same answers. They are given at start-up, so that RESET ALL keeps them.
var testingSettings = map[string]string{
	"defaults":      "",
	"interpreter":   "pgspark.codegen=off",
	"no_optimizer":  "pgspark.optimizer=off",
	"one_thread":    "pgspark.threads=1",
	"row_at_a_time": "pgspark.batch_functions=off",
	"tiny_batches":  "pgspark.batch_size=3",
	"spills":        "pgspark.operator_memory=1kB",
}

// TestCases runs each file from top to bottom, on one connection to an empty server, under each of the settings.
func TestCases(t *testing.T) {
	eachCaseFile(t, func(t *testing.T, _ string, lines []string) {
		t.Parallel()
		for name, setting := range testingSettings {
			t.Run(name, func(t *testing.T) {
				if name == "row_at_a_time" && !strings.Contains(strings.Join(lines, ""), "plpgsql") {
					t.Skip("it has no function that this would change")
				}
				config, err := pgconn.ParseConfig(launch(t).url("") + "?" + setting)
				if err != nil {
					t.Fatal(err)
				}
				conn := connectForCases(t, config)
				for i, line := range lines {
					c := parseCase(t, i+1, line)
					if c.Skip[name] != "" {
						continue
					}
					began := time.Now()
					if fault := c.fault(c.run(t, conn)); fault != "" {
						t.Errorf("line %d: %s\n%s", i+1, c.SQL, fault)
					}
					if took := time.Since(began); took > time.Second/2 {
						t.Logf("line %d of %s took %s", i+1, t.Name(), took)
					}
				}
			})
		}
	})
}

func eachCaseFile(t *testing.T, test func(t *testing.T, path string, lines []string)) {
	paths, err := filepath.Glob(*casesGlob)
	if err != nil || len(paths) == 0 {
		t.Fatal("no cases", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			test(t, path, strings.Split(strings.TrimSpace(string(text)), "\n"))
		})
	}
}

func parseCase(t *testing.T, number int, line string) (c sqlCase) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	if err := decoder.Decode(&c); err != nil {
		t.Fatalf("line %d is not a case: %v", number, err)
	}
	return c
}

// connectForCases returns a connection that keeps what RAISE sends, and that is closed after the test.
func connectForCases(t *testing.T, config *pgconn.Config) *pgconn.PgConn {
	config.OnNotice = func(conn *pgconn.PgConn, n *pgconn.Notice) {
		if strings.HasSuffix(strings.SplitN(n.Where, "\n", 2)[0], " at RAISE") {
			earlier, _ := conn.CustomData()["notices"].([]string)
			conn.CustomData()["notices"] = append(earlier, n.Severity+": "+n.Message)
		}
	}
	ctx := context.WithoutCancel(t.Context())
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(ctx) })
	return conn
}

// caseResult is what a server said to a case.
type caseResult struct {
	*pgconn.Result
	notices []string
}

func readResult(reader *pgconn.ResultReader) *pgconn.Result {
	fields := slices.Clone(reader.FieldDescriptions()) // which Read gives only with rows
	result := reader.Read()
	result.FieldDescriptions = fields
	return result
}

func (c *sqlCase) run(t *testing.T, conn *pgconn.PgConn) caseResult {
	result := c.send(t, conn)
	notices, _ := conn.CustomData()["notices"].([]string)
	delete(conn.CustomData(), "notices")
	return caseResult{result, notices}
}

func (c *sqlCase) send(t *testing.T, conn *pgconn.PgConn) *pgconn.Result {
	if c.Params != nil {
		params := make([][]byte, len(*c.Params))
		for i, param := range *c.Params {
			if param != nil {
				params[i] = []byte(*param)
			}
		}
		return readResult(conn.ExecParams(t.Context(), c.SQL, params, nil, nil, nil))
	}
	results, last := conn.Exec(t.Context(), c.SQL), &pgconn.Result{}
	for results.NextResult() {
		last = readResult(results.ResultReader())
	}
	last.Err = results.Close()
	return last
}

var aboutArguments = regexp.MustCompile(`^(2|38|5[34]|P0)`)

func (c *sqlCase) fault(said caseResult) string {
	got := said.Result
	failure, failed := errors.AsType[*pgconn.PgError](got.Err)
	switch {
	case c.Notices != nil && !slices.Equal(c.Notices, said.notices):
		return fmt.Sprintf("want the notices %q, got %q and %v", c.Notices, said.notices, got.Err)
	case c.Error != nil && failed && (c.Error == failure.Code || c.Error == true && aboutArguments.MatchString(failure.Code)):
		return ""
	case c.Error != nil || got.Err != nil:
		return fmt.Sprintf("want the error %v, got %v", c.Error, got.Err)
	case c.Tag != "" && c.Tag != got.CommandTag.String():
		return fmt.Sprintf("want the tag %s, got %s", c.Tag, got.CommandTag)
	case c.Values != nil && !sameRows(*c.Values, got, isOrdered(c.SQL), sameDecoded):
		return fmt.Sprintf("want %v, got %q", *c.Values, got.Rows)
	case c.Rows == nil:
		return ""
	}
	if columns := columnsOf(got); fmt.Sprint(columns) != fmt.Sprint(c.Columns) {
		return fmt.Sprintf("want the columns %v, got %v", c.Columns, columns)
	}
	if want, _ := json.Marshal(c.Rows); !sameRows(*c.Rows, got, isOrdered(c.SQL), sameText) {
		return fmt.Sprintf("want %s, got %q", want, got.Rows)
	}
	return ""
}

func columnsOf(result *pgconn.Result) (columns [][2]any) {
	const firstUserOID = 16384
	for _, field := range result.FieldDescriptions {
		oid := field.DataTypeOID
		if oid >= firstUserOID {
			oid = 0
		}
		columns = append(columns, [2]any{field.Name, oid})
	}
	return columns
}

var literals, innermost, orderBy = regexp.MustCompile(`'[^']*'`), regexp.MustCompile(`\([^()]*\)`), regexp.MustCompile(
	`(?i)\border\s+by\b`)

func isOrdered(sql string) bool {
	for sql = literals.ReplaceAllString(sql, ""); innermost.MatchString(sql); {
		sql = innermost.ReplaceAllString(sql, "")
	}
	return orderBy.MatchString(sql)
}

func sameRows[T any](want [][]T, got *pgconn.Result, ordered bool, same func(want T, got []byte, oid uint32) bool) bool {
	left := slices.Clone(got.Rows)
	for _, row := range want {
		match := slices.IndexFunc(left, func(other [][]byte) bool {
			for i := range min(len(row), len(other)) {
				if !same(row[i], other[i], got.FieldDescriptions[i].DataTypeOID) {
					return false
				}
			}
			return len(row) == len(other)
		})
		if match < 0 || ordered && match > 0 {
			return false
		}
		left = slices.Delete(left, match, match+1)
	}
	return len(left) == 0
}

func isClose(want, got string, tolerance float64) bool {
	a, aErr := strconv.ParseFloat(want, 64)
	b, bErr := strconv.ParseFloat(got, 64)
	return aErr == nil && bErr == nil && math.Abs(a-b) <= max(tolerance*math.Abs(a), 1e-14)
}

// sameText allows floats the error of another order of summation.
func sameText(want *string, got []byte, oid uint32) bool {
	if want == nil || got == nil {
		return want == nil && got == nil
	}
	tolerance, isFloat := map[uint32]float64{700: 1e-6, 701: 1e-12}[oid]
	return *want == string(got) || isFloat && isClose(*want, string(got), tolerance)
}

var (
	arrayOIDs = []uint32{
		199, 3807, 1000, 1001, 1005, 1007, 1009, 1014, 1015, 1016, 1021, 1022, 1115, 1182, 1183, 1185, 1187, 1231, 2951,
	}
	arrayToken = regexp.MustCompile(`(?s)[{}]|"(?:\\.|[^"\\])*"|[^{},"]+`)
	escaped    = regexp.MustCompile(`(?s)\\(.)`)
)

func sameDecoded(want any, got []byte, oid uint32) bool {
	if got == nil {
		return want == nil
	}
	text := string(got)
	switch {
	case slices.Contains(arrayOIDs, oid):
		text = arrayToken.ReplaceAllStringFunc(text, func(token string) string {
			if written, ok := map[string]string{"{": "[", "}": "]", "NULL": "null"}[token]; ok {
				return written
			}
			if token[0] == '"' {
				token = escaped.ReplaceAllString(token[1:len(token)-1], "$1")
			}
			if quoted, _ := json.Marshal(token); oid != 199 && oid != 3807 {
				return string(quoted)
			}
			return token
		})
	case oid != 114 && oid != 3802:
		return sameValue(want, text)
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(&value) == nil && sameValue(want, value)
}

func sameValue(want, got any) bool {
	switch want := want.(type) {
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(want, list, sameValue)
	case map[string]any:
		object, ok := got.(map[string]any)
		return ok && maps.EqualFunc(want, object, sameValue)
	case bool:
		return got == want || got == fmt.Sprint(want)[:1]
	case json.Number:
		if whole, fraction, _ := strings.Cut(fmt.Sprint(got), "."); !strings.ContainsAny(string(want), ".eE") {
			return whole == string(want) && strings.Trim(fraction, "0") == ""
		}
		return isClose(string(want), fmt.Sprint(got), 1e-9)
	}
	return want == got
}
