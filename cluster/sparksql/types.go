package sparksql

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// An interval is its text, since Spark's cannot be sent or sorted. A numeric is a decimal of the scale in its value.
var sparkTypes = map[*types.Type]string{
	types.Bool: "BOOLEAN", types.Int2: "SMALLINT", types.Int4: "INT", types.Int8: "BIGINT", types.Float4: "FLOAT",
	types.Float8: "DOUBLE",
	types.Text:   "STRING", types.Varchar: "STRING", types.Bytea: "BINARY", types.Interval: "STRING",
	types.Date: "DATE", types.Timestamp: "TIMESTAMP_NTZ", types.TimestampTZ: "TIMESTAMP",
}

// TypeName returns the type of Spark that holds a type's values.
// It is "" for a type whose values Spark can only pass on, and for numeric.
func TypeName(t *types.Type) string {
	if t.Kind == types.KindArray && t.Nesting == types.NotNested && t.Elem != types.Interval && sparkTypes[t.Elem] != "" {
		return "ARRAY<" + sparkTypes[t.Elem] + ">"
	}
	return sparkTypes[t]
}

// Column returns the field that a column of Spark is here, and the SQL that gives its values. The type is as DESCRIBE has it.
// The values of a jsonb field are those of [AsJSON].
func Column(name, described string) (types.Field, string) {
	field, sql := plainField(described), Identifier(name)
	if element, isArray := strings.CutPrefix(described, "array<"); isArray {
		if field = plainField(strings.TrimSuffix(element, ">")); field.Type != nil {
			field.Type = field.Type.Array()
		}
	}
	switch {
	case field.Type == nil && (strings.Contains(described, "<") || described == "variant"):
		field.Type = types.JSONB
	case field.Type == nil:
		field.Type, sql = types.Text, "CAST("+sql+" AS STRING)"
	case strings.Contains(described, "tinyint") || strings.Contains(described, "char(") ||
		strings.Contains(described, " collate "):
		sql = "CAST(" + sql + " AS " + strings.ReplaceAll(TypeName(field.Type), "STRING", "STRING COLLATE UTF8_BINARY") + ")"
	}
	field.Name = name
	return field, sql
}

func plainField(described string) types.Field {
	var precision, scale int
	if _, err := fmt.Sscanf(described, "decimal(%d,%d)", &precision, &scale); err == nil {
		return types.Field{Type: types.Numeric, Typmod: numeric.Typmod(precision, scale)}
	}
	name, _, _ := strings.Cut(strings.Replace(described, " collate ", "(", 1), "(")
	return types.Field{Typmod: types.NoTypmod, Type: map[string]*types.Type{
		"boolean": types.Bool, "tinyint": types.Int2, "smallint": types.Int2, "int": types.Int4, "bigint": types.Int8,
		"float": types.Float4, "double": types.Float8, "string": types.Text, "char": types.Text, "varchar": types.Text,
		"binary": types.Bytea,
		"date":   types.Date, "timestamp_ntz": types.Timestamp, "timestamp": types.TimestampTZ,
	}[name]}
}

// Identifier quotes a name.
func Identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

var textEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "$", `\u0024`)

func quoted(text string) string { return "'" + textEscapes.Replace(text) + "'" }

// isMoment reports that a value of a date or timestamp type is one that Spark has too. Any other type's is.
func isMoment(t *types.Type, v types.Value) bool {
	switch t {
	case types.Date:
		return math.Abs(float64(v.(int64))) < 1e8
	case types.Timestamp, types.TimestampTZ:
		return math.Abs(float64(v.(int64))) < 9e18
	}
	return true
}

func (t *translator) constant(of *types.Type, c types.Value) value {
	name := TypeName(of)
	switch {
	case of == types.Numeric:
		return t.numericConstant(c)
	case name == "":
		return t.refuse("Spark has no type like %s", of)
	case c == nil:
		return value{sql: "CAST(NULL AS " + name + ")", isNull: true}
	case !isMoment(of, c):
		return t.refuse("Spark has no %s %s", of, of.Codec.AppendValue(nil, c, plainSettings))
	}
	switch c := c.(type) {
	case bool:
		return value{sql: strconv.FormatBool(c)}
	case int64:
		return value{sql: integerConstant(of, c), bound: math.Abs(float64(c))}
	case float64:
		return value{sql: "CAST('" + strconv.FormatFloat(c, 'g', -1, 64) + "' AS " + name + ")"}
	case string:
		if of == types.Bytea {
			return value{sql: fmt.Sprintf("X'%x'", c)}
		}
		return value{sql: quoted(c)}
	case *types.ArrayValue:
		if len(c.Dims) > 1 || len(c.Dims) == 1 && c.Dims[0].Lower != 1 {
			return t.refuse("Spark's arrays have one dimension, and start at 1")
		}
		elements := mapped(c.Elems, func(e types.Value) string { return t.constant(of.Elem, e).sql })
		return value{sql: "CAST(array(" + strings.Join(elements, ", ") + ") AS " + name + ")"}
	}
	return value{sql: quoted(string(of.Codec.AppendValue(nil, c, plainSettings)))}
}

var plainSettings = types.DefaultSettings()

func integerConstant(of *types.Type, n int64) string {
	switch of {
	case types.Date:
		return fmt.Sprintf("date_from_unix_date(%d)", n+datetime.UnixEpochDays)
	case types.Timestamp:
		return fmt.Sprintf("CAST(timestamp_micros(%d) AS TIMESTAMP_NTZ)", n+datetime.UnixEpochMicros)
	case types.TimestampTZ:
		return fmt.Sprintf("timestamp_micros(%d)", n+datetime.UnixEpochMicros)
	}
	return signed(fmt.Sprint(n, map[*types.Type]string{types.Int2: "S", types.Int8: "L"}[of]))
}

func signed(number string) string {
	if strings.HasPrefix(number, "-") {
		return "(" + number + ")"
	}
	return number
}

func (t *translator) numericConstant(c types.Value) value {
	if c == nil {
		return value{sql: "CAST(NULL AS DECIMAL(1, 0))", isNull: true}
	}
	n := c.(types.NumericValue)
	v := value{sql: signed(n.String() + "BD"), scale: n.Scale(), bound: magnitude(n)}
	if !n.IsFinite() || v.digits() > mostDigits {
		return t.refuse("Spark's decimals cannot hold %.50s", n)
	}
	return v
}

func magnitude(v types.Value) float64 {
	if n, ok := v.(types.NumericValue); ok {
		f, err := n.Float64()
		if err != nil {
			return math.Inf(1)
		}
		return math.Abs(f)
	}
	return math.Abs(float64(v.(int64)))
}

// stored returns a table's column, bounded by its statistics or else by its type.
func (t *translator) stored(sql string, table plan.Table, column int) value {
	const widestAssumed = 19
	field, v := table.Fields()[column], value{sql: sql}
	if field.Type.Kind != types.KindInt && field.Type != types.Numeric {
		return v
	}
	precision, scale, _ := numeric.SplitTypmod(field.Typmod)
	if v.bound = largest(field.Type); field.Type == types.Numeric {
		v.bound, v.scale = largestDecimal(precision, scale), scale
	}
	seen, isBounded := 0.0, true
	for _, segment := range table.Segments() {
		stats := segment.Stats(column)
		if stats.Min == nil {
			isBounded = false
			continue
		}
		if !isMoment(field.Type, stats.Min) || !isMoment(field.Type, stats.Max) {
			return t.refuse("the column %s has values that Spark's %s has not", field.Name, field.Type)
		}
		seen = max(seen, magnitude(stats.Min), magnitude(stats.Max))
	}
	if isBounded {
		v.bound = min(v.bound, seen)
	} else {
		v.assumed = field.Type != types.Numeric || precision <= widestAssumed
	}
	return v
}
