package csv

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/storage/spelling"
	"github.com/pgsparkd/pgsparkd/internal/storage/textfile"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var optionChecks = map[string]func(string) error{
	"encoding":  textfile.CheckEncoding,
	"delimiter": checking(character), "quote": checking(character), "escape": checking(character),
	"header": checking(number.ParseBool), "pad_rows": checking(number.ParseBool), "keep_empty_rows": checking(number.ParseBool), "keep_totals": checking(number.ParseBool),
	"skip":       checking(lineCount),
	"null_value": nil, "columns": nil,
	"types":        checking(statedTypes),
	"decimal_mark": oneOf(".", ","),
	"date_order":   oneOf(string(spelling.DayFirst), string(spelling.MonthFirst), string(spelling.YearFirst)),
}

func checking[T any](parse func(string) (T, error)) func(string) error {
	return func(value string) error {
		_, err := parse(value)
		return err
	}
}

func oneOf(choices ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, strings.ToLower(value)) {
			return fmt.Errorf("give '%s'", strings.Join(choices, "' or '"))
		}
		return nil
	}
}

// character gives 0 for none.
func character(value string) (byte, error) {
	switch {
	case value == "":
		return 0, nil
	case value == `\t` || value == "tab":
		return '\t', nil
	case len(value) > 1 || value[0] >= 0x80 || value == "\n" || value == "\r":
		return 0, errors.New(`give one ASCII character, \t for a tab, or '' for none`)
	}
	return value[0], nil
}

func lineCount(value string) (int, error) {
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return 0, errors.New("give a number of lines")
	}
	return int(n), nil
}

func isOn(options extensions.Options, name string) bool {
	on, _ := number.ParseBool(options[name])
	return on
}

var typeNames = map[string]*types.Type{
	"text": types.Text, "varchar": types.Text, "boolean": types.Bool, "bool": types.Bool, "smallint": types.Int2, "integer": types.Int4, "int": types.Int4,
	"bigint": types.Int8, "numeric": types.Numeric, "real": types.Float4, "double precision": types.Float8, "float8": types.Float8,
	"date": types.Date, "time": types.Time, "timestamp": types.Timestamp, "timestamptz": types.TimestampTZ, "interval": types.Interval,
	"uuid": types.UUID, "json": types.JSON, "jsonb": types.JSONB, "bytea": types.Bytea,
}

var namedType = regexp.MustCompile(`(?is)^\s*(?:"?(.+?)"?\s+)??(double precision|\w+)\s*$`)

// statedTypes reads the likes of "zip text, total numeric". A type without a name is that of all other columns, and has the key "".
func statedTypes(list string) (map[string]*types.Type, error) {
	stated := map[string]*types.Type{}
	for item := range strings.SplitSeq(list, ",") {
		m := namedType.FindStringSubmatch(item)
		if m == nil || typeNames[strings.ToLower(m[2])] == nil {
			return nil, fmt.Errorf("%q is not like \"name text\": the types are text, boolean, the numbers, the dates and times, uuid, jsonb and bytea", strings.TrimSpace(item))
		}
		stated[strings.ToLower(m[1])] = typeNames[strings.ToLower(m[2])]
	}
	return stated, nil
}
