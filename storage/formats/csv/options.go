package csv

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/formats/spelling"
	"github.com/pgsparkd/pgsparkd/storage/formats/textfile"
)

// GridOptions returns the checks of the options that say what a table's cells mean, whatever holds them.
func GridOptions() map[string]func(string) error {
	flag := checking(number.ParseBool)
	return map[string]func(string) error{
		"header":          flag,
		"skip":            checking(lineCount),
		"columns":         nil,
		"types":           checking(statedTypes),
		"null_value":      nil,
		"date_order":      oneOf(string(spelling.DayFirst), string(spelling.MonthFirst), string(spelling.YearFirst)),
		"keep_empty_rows": flag,
		"keep_totals":     flag,
		"on_error":        textfile.Options()["on_error"],
	}
}

func optionChecks() map[string]func(string) error {
	checks := map[string]func(string) error{
		"delimiter":    checking(character),
		"quote":        checking(character),
		"escape":       checking(character),
		"pad_rows":     checking(number.ParseBool),
		"decimal_mark": oneOf(".", ","),
	}
	maps.Copy(checks, textfile.Options())
	maps.Copy(checks, GridOptions())
	return checks
}

// statedNulls returns the option "null_value" as a dialect has it. An array arrives with a space after each comma.
func statedNulls(options extensions.Options) string {
	list, isSet := options["null_value"]
	switch {
	case !isSet:
		return ""
	case strings.Contains(list, ", "):
		list = strings.ReplaceAll(list, ", ", "\x00")
	case !commaNumber.MatchString(list):
		list = strings.ReplaceAll(list, ",", "\x00")
	}
	return list + "\x00"
}

// statedHabits returns what the options say of numbers and dates.
func statedHabits(options extensions.Options) spelling.Habits {
	habits := spelling.Habits{Order: spelling.Order(strings.ToLower(options["date_order"]))}
	if mark := options["decimal_mark"]; mark != "" {
		habits.Decimal = mark[0]
	}
	return habits
}

// quoting is a way to put delimiters and line breaks into a field.
type quoting struct{ quote, escape byte }

// quotings are those that the options leave, the likeliest first: the standard's, that of Spark and MySQL, and for tabs none.
func quotings(options extensions.Options, delimiter byte) []quoting {
	quote := byte('"')
	stated, hasQuote := options["quote"]
	if hasQuote {
		quote, _ = character(stated)
	}
	if escape, _ := character(options["escape"]); escape != 0 {
		return []quoting{{quote, escape}}
	}
	all := []quoting{{quote, quote}, {quote, '\\'}}
	if delimiter == '\t' && !hasQuote {
		all = append(all, quoting{})
	}
	return all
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
	"text": types.Text, "varchar": types.Text, "boolean": types.Bool, "bool": types.Bool, "smallint": types.Int2,
	"integer": types.Int4, "int": types.Int4,
	"bigint": types.Int8, "numeric": types.Numeric, "real": types.Float4, "double precision": types.Float8,
	"float8": types.Float8,
	"date":   types.Date, "time": types.Time, "timestamp": types.Timestamp, "timestamptz": types.TimestampTZ,
	"interval": types.Interval,
	"uuid":     types.UUID, "json": types.JSON, "jsonb": types.JSONB, "bytea": types.Bytea,
}

var namedType = regexp.MustCompile(`(?is)^\s*(?:"?(.+?)"?\s+)??(double precision|\w+)\s*$`)

// statedTypes reads the likes of "zip text, total numeric".
// A type without a name is that of all other columns, and has the key "".
func statedTypes(list string) (map[string]*types.Type, error) {
	stated := map[string]*types.Type{}
	for item := range strings.SplitSeq(list, ",") {
		m := namedType.FindStringSubmatch(item)
		if m == nil || typeNames[strings.ToLower(m[2])] == nil {
			return nil, fmt.Errorf(
				"%q is not like \"name text\": the types are text, boolean, the numbers, the dates and times, uuid, jsonb and bytea", strings.TrimSpace(item))
		}
		stated[strings.ToLower(m[1])] = typeNames[strings.ToLower(m[2])]
	}
	return stated, nil
}

// statedType returns nil if the option "types" says nothing of a column.
func statedType(stated map[string]*types.Type, name string) *types.Type {
	return cmp.Or(stated[strings.ToLower(name)], stated[""])
}

// isOff is not the opposite of [isOn]: an option that is not set is neither.
func isOff(options extensions.Options, name string) bool {
	_, isSet := options[name]
	return isSet && !isOn(options, name)
}
