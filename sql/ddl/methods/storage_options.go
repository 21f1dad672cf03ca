package methods

// These clauses tune how PostgreSQL lays out pages, of which there are none here. They change no answer there either,
// so they are accepted, but only where PostgreSQL would accept them.

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Parameters has, for each name that WITH (...) may list, the test of its value.
type Parameters map[string]func(value string) bool

func NumberBetween(least, most float64) func(string) bool {
	return func(value string) bool {
		n, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		return err == nil && least <= n && n <= most
	}
}

func IsBoolean(value string) bool {
	_, err := number.ParseBool(value)
	return err == nil
}

func IsBooleanOrAuto(value string) bool { return strings.EqualFold(value, "auto") || IsBoolean(value) }

var fillFactor = NumberBetween(10, 100)

// toastParameters are those that a table has, and also under the prefix "toast.".
var toastParameters = Parameters{
	"autovacuum_enabled":                    IsBoolean,
	"autovacuum_freeze_max_age":             NumberBetween(1e5, 2e9),
	"autovacuum_freeze_min_age":             NumberBetween(0, 1e9),
	"autovacuum_freeze_table_age":           NumberBetween(0, 2e9),
	"autovacuum_multixact_freeze_max_age":   NumberBetween(1e4, 2e9),
	"autovacuum_multixact_freeze_min_age":   NumberBetween(0, 1e9),
	"autovacuum_multixact_freeze_table_age": NumberBetween(0, 2e9),
	"autovacuum_vacuum_cost_delay":          NumberBetween(0, 100),
	"autovacuum_vacuum_cost_limit":          NumberBetween(1, 1e4),
	"autovacuum_vacuum_insert_scale_factor": NumberBetween(0, 100),
	"autovacuum_vacuum_insert_threshold":    NumberBetween(-1, math.MaxInt32),
	"autovacuum_vacuum_scale_factor":        NumberBetween(0, 100),
	"autovacuum_vacuum_threshold":           NumberBetween(0, math.MaxInt32),
	"log_autovacuum_min_duration":           NumberBetween(-1, math.MaxInt32),
	"vacuum_index_cleanup":                  IsBooleanOrAuto,
	"vacuum_truncate":                       IsBoolean,
}

var tableParameters = func() Parameters {
	all := Parameters{
		"autovacuum_analyze_scale_factor": NumberBetween(0, 100),
		"autovacuum_analyze_threshold":    NumberBetween(0, math.MaxInt32),
		"fillfactor":                      fillFactor,
		"parallel_workers":                NumberBetween(0, 1024),
		"toast_tuple_target":              NumberBetween(128, 8160),
		"user_catalog_table":              IsBoolean,
	}
	maps.Copy(all, toastParameters)
	for name, test := range toastParameters {
		all["toast."+name] = test
	}
	return all
}()

// ParameterName includes a prefix such as "toast.".
func ParameterName(option *pg.DefElem) string {
	return strings.TrimPrefix(option.Defnamespace+"."+option.Defname, ".")
}

// ParameterValue is optionText for a place where a value may be a bare word.
func ParameterValue(option *pg.DefElem) string {
	switch {
	case option.Arg == nil:
		return "true"
	case option.Arg.GetTypeName() != nil:
		return strings.Join(syntax.Names(option.Arg.GetTypeName().Names), ".")
	}
	return syntax.OptionText(option)
}

// Check returns the options as name=value.
func (p Parameters) Check(options []*pg.Node) (shown []string, _ error) {
	given := map[string]bool{}
	for _, node := range options {
		option := node.GetDefElem()
		name := ParameterName(option)
		value := ParameterValue(option)
		switch {
		case p[name] == nil:
			return nil, pgerr.New(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, name)
		case given[name]:
			return nil, pgerr.New(pgerr.InvalidParameterValue, `parameter "%s" specified more than once`, name)
		case !p[name](value):
			return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "%s": %s`, name, value)
		}
		shown = append(shown, name+"="+value)
		given[name] = true
	}
	return shown, nil
}

func CheckTableOptions(options []*pg.Node) ([]string, error) {
	var rest []*pg.Node
	for _, node := range options {
		if node.GetDefElem().Defname != "oids" {
			rest = append(rest, node)
		} else if on, err := number.ParseBool(ParameterValue(node.GetDefElem())); on || err != nil {
			return nil, pgerr.Unsupported("a table with OIDs")
		}
	}
	return tableParameters.Check(rest)
}

func CheckTablespace(name string) error {
	switch name {
	case "", "pg_default":
		return nil
	case "pg_global":
		return pgerr.New(pgerr.InvalidParameterValue, "only shared relations can be placed in pg_global tablespace")
	}
	return pgerr.New(pgerr.UndefinedObject, `tablespace "%s" does not exist`, name)
}

func CheckTableMethod(name string) error {
	switch {
	case name == "" || name == "heap":
		return nil
	case IndexMethods[name] != nil:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `access method "%s" is not of type TABLE`, name)
	}
	return noSuchMethod(name)
}

func noSuchMethod(name string) error {
	return pgerr.New(pgerr.UndefinedObject, `access method "%s" does not exist`, name)
}

// CheckColumnStorage checks a column's STORAGE, COMPRESSION and OPTIONS.
func CheckColumnStorage(n *pg.ColumnDef, t *types.Type) error {
	storage := strings.ToLower(n.StorageName)
	isCompressed := n.Compression != "" && n.Compression != "default"
	isToasted := slices.Contains([]string{"external", "extended", "main"}, storage)
	switch {
	case n.Fdwoptions != nil:
		return pgerr.Unsupported("a column with OPTIONS")
	case !isToasted && !slices.Contains([]string{"", "default", "plain"}, storage):
		return pgerr.New(pgerr.InvalidParameterValue, `invalid storage type "%s"`, n.StorageName)
	case (isCompressed || isToasted) && t.Size > 0:
		return pgerr.New(pgerr.FeatureNotSupported,
			"column data type %s can only have storage PLAIN, without compression", t)
	case isCompressed && n.Compression != "pglz" && n.Compression != "lz4":
		return pgerr.New(pgerr.InvalidParameterValue, `invalid compression method "%s"`, n.Compression)
	}
	return nil
}
