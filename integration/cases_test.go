package integration

import (
	"encoding/json"
	"errors"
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

	"github.com/jackc/pgx/v5/pgconn"
)

// sqlCase is a statement with what a real engine answered. One with no expectation is set-up.
type sqlCase struct {
	SQL    string
	Params *[]*string
	// Columns has names and type OIDs, with 0 for a type of the user's. Rows has PostgreSQL's text.
	Columns [][2]any
	Rows    *[][]*string
	// Values has the rows of Trino or Spark as JSON, whatever their types.
	Values *[][]any
	Tag    string
	// Error is a SQLSTATE, or true for any error about the arguments.
	Error any
}

// TestCases runs each file of testdata from top to bottom, on one connection to an empty server.
func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/*/*.jsonl")
	if err != nil || len(files) == 0 {
		t.Fatal("no cases", err)
	}
	for _, file := range files {
		t.Run(strings.TrimPrefix(file, "testdata/"), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			conn := launch(t).connect(t).PgConn()
			for number, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
				var c sqlCase
				decoder := json.NewDecoder(strings.NewReader(line))
				if decoder.UseNumber(); decoder.Decode(&c) != nil {
					t.Fatalf("line %d is not a case", number+1)
				}
				if fault := c.fault(c.run(t, conn)); fault != "" {
					t.Errorf("line %d: %s\n%s", number+1, c.SQL, fault)
				}
			}
		})
	}
}

func readResult(reader *pgconn.ResultReader) *pgconn.Result {
	fields := slices.Clone(reader.FieldDescriptions()) // which Read gives only with rows
	result := reader.Read()
	result.FieldDescriptions = fields
	return result
}

func (c *sqlCase) run(t *testing.T, conn *pgconn.PgConn) *pgconn.Result {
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

func (c *sqlCase) fault(got *pgconn.Result) string {
	failure, failed := errors.AsType[*pgconn.PgError](got.Err)
	switch {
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
	var columns [][2]any
	for _, f := range got.FieldDescriptions {
		const firstUserOID = 16384
		if columns = append(columns, [2]any{f.Name, f.DataTypeOID}); f.DataTypeOID >= firstUserOID {
			columns[len(columns)-1][1] = 0
		}
	}
	if fmt.Sprint(columns) != fmt.Sprint(c.Columns) {
		return fmt.Sprintf("want the columns %v, got %v", c.Columns, columns)
	}
	if want, _ := json.Marshal(c.Rows); !sameRows(*c.Rows, got, isOrdered(c.SQL), sameText) {
		return fmt.Sprintf("want %s, got %q", want, got.Rows)
	}
	return ""
}

var literals, innermost, orderBy = regexp.MustCompile(`'[^']*'`), regexp.MustCompile(`\([^()]*\)`), regexp.MustCompile(`(?i)\border\s+by\b`)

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
	arrayOIDs  = []uint32{199, 3807, 1000, 1001, 1005, 1007, 1009, 1014, 1015, 1016, 1021, 1022, 1115, 1182, 1183, 1185, 1187, 1231, 2951}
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
