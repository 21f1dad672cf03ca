package delta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/formats/parquet"
)

// table is a listing, with the names by which the log knows its columns.
type table struct {
	extensions.Listing
	logged []string
	schema []field
	// faults say why some columns cannot be read.
	faults map[int]error
}

// dataType is a name, or an object for a nested type.
type dataType struct {
	Type                            string
	Fields                          []field
	ElementType, KeyType, ValueType *dataType
	ContainsNull, ValueContainsNull bool
}

type field struct {
	Name     string
	Type     *dataType
	Nullable *bool
	Metadata struct {
		ID           int64  `json:"delta.columnMapping.id"`
		PhysicalName string `json:"delta.columnMapping.physicalName"`
		// These say that a writer must do more than store a value.
		Invariants any `json:"delta.invariants"`
		Generation any `json:"delta.generationExpression"`
		Identity   any `json:"delta.identity.start"`
		Default    any `json:"CURRENT_DEFAULT"`
	}
}

func (t *dataType) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.Type)
	}
	type plain dataType
	return json.Unmarshal(data, (*plain)(t))
}

var scalarTypes = map[string]*types.Type{
	"boolean": types.Bool, "byte": types.Int2, "short": types.Int2, "integer": types.Int4, "long": types.Int8,
	"float": types.Float4, "double": types.Float8, "string": types.Text, "binary": types.Bytea, "void": types.Text,
	"date": types.Date, "timestamp": types.TimestampTZ, "timestamp_ntz": types.Timestamp, "variant": types.JSONB,
}

func (t *dataType) hasVariant() bool {
	return t != nil && (t.Type == "variant" || t.ElementType.hasVariant() || t.ValueType.hasVariant() ||
		slices.ContainsFunc(t.Fields, func(f field) bool { return f.Type.hasVariant() }))
}

// convert names the fields of structs in one of the ways that a table has.
func (t *dataType) convert(name func(field) string, depth int) (f types.Field, err error) {
	const deepest = 64
	switch f.Typmod = types.NoTypmod; {
	case t == nil:
		return f, damaged("a column has no type")
	case depth > deepest:
		return f, pgerr.New(pgerr.ProgramLimitExceeded, "its schema has types nested more than %d deep", deepest)
	}
	var precision, scale int
	switch f.Type = scalarTypes[t.Type]; {
	case f.Type != nil:
	case t.Type == "array":
		if f, err = t.ElementType.convert(name, depth+1); err == nil {
			f.Type = types.ListOf(f.Type)
		}
	case t.Type == "map":
		key, keyErr := t.KeyType.convert(name, depth+1)
		value, valueErr := t.ValueType.convert(name, depth+1)
		if err = cmp.Or(keyErr, valueErr); err == nil {
			f.Type = types.MapOf(key.Type, value.Type)
		}
	case t.Type == "struct":
		parts := make([]types.Field, len(t.Fields))
		for i, part := range t.Fields {
			if parts[i], err = part.Type.convert(name, depth+1); err != nil {
				return f, err
			}
			parts[i].Name = name(part)
		}
		f.Type = types.StructOf(parts...)
	default:
		if _, err := fmt.Sscanf(t.Type, "decimal(%d,%d)", &precision, &scale); err != nil {
			return f, pgerr.Unsupported("Delta Lake's type %s", t.Type)
		}
		f.Type, f.Typmod = types.Numeric, numeric.Typmod(precision, scale)
	}
	return f, err
}

func describe(m *metadata, p *protocol) (*table, error) {
	var schema dataType
	if err := json.Unmarshal([]byte(m.SchemaString), &schema); err != nil {
		return nil, damaged("its schema: %v", err)
	}
	t := &table{faults: map[int]error{}, schema: schema.Fields}
	t.Options = extensions.Options{}
	shown := func(f field) string { return f.Name }
	logged, stored := shown, shown
	mode := strings.ToLower(m.Configuration["delta.columnMapping.mode"])
	if (mode == "name" || mode == "id") && p.MinReaderVersion > 1 {
		logged = func(f field) string { return cmp.Or(f.Metadata.PhysicalName, f.Name) }
		if stored = logged; mode == "id" {
			stored = func(f field) string { return strconv.FormatInt(f.Metadata.ID, 10) }
			t.Options[parquet.FieldIDs] = "on"
		}
	} else if mode != "" && mode != "none" && mode != "name" && mode != "id" {
		return nil, pgerr.Unsupported("Delta Lake's column mapping by %q", mode)
	}
	if schema.hasVariant() {
		t.Options[parquet.Variants] = "on"
	}
	for column, f := range schema.Fields {
		asShown, err := f.Type.convert(shown, 1)
		asStored, _ := f.Type.convert(stored, 1)
		if pgerr.Is(err, pgerr.FeatureNotSupported) {
			t.faults[column] = err
			asShown = types.Field{Type: types.Text, Typmod: types.NoTypmod}
			asStored = asShown
		} else if err != nil {
			return nil, err
		}
		asShown.Name, asStored.Name = shown(f), stored(f)
		t.Fields, t.Stored, t.logged = append(t.Fields, asShown), append(t.Stored, asStored), append(t.logged, logged(f))
	}
	for _, name := range m.PartitionColumns {
		column := slices.IndexFunc(t.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
		if column < 0 {
			return nil, damaged("the partition %q is not a column", name)
		}
		t.Partitions = append(t.Partitions, column)
	}
	return t, nil
}

// readStats leaves out what could mislead.
func (t *table) readStats(text string) []plan.Stats {
	stats := make([]plan.Stats, len(t.Fields))
	var written struct{ MinValues, MaxValues map[string]json.RawMessage }
	if json.Unmarshal([]byte(text), &written) != nil {
		return stats
	}
	for i, f := range t.Fields {
		least, greatest := bound(f.Type, written.MinValues[t.logged[i]]), bound(f.Type, written.MaxValues[t.logged[i]])
		switch {
		case least == nil || greatest == nil || t.faults[i] != nil:
			continue
		case f.Type == types.Text:
			least, greatest = prefixOf(least.(string)), prefixOf(greatest.(string))+"\xff"
		case f.Type == types.Timestamp || f.Type == types.TimestampTZ: // and only milliseconds
			least, greatest = least.(int64)-999, greatest.(int64)+999
		}
		stats[i].Min, stats[i].Max = least, greatest
	}
	return stats
}

// prefixOf returns what the string that a bound stands for is sure to start with. Writers cut strings short. Spark
// ends an upper bound in U+FFFD, which sorts below emoji, and half a character becomes that or a question mark.
func prefixOf(bound string) string { return strings.TrimRight(bound, "\uFFFD?") }

// bound gives none for floats, whose bounds leave out NaN, nor for decimals, which some writers round.
func bound(t *types.Type, written json.RawMessage) types.Value {
	if written == nil || t.Kind != types.KindInt && t != types.Text || jsontext.ValidateDecodable(string(written)) != nil {
		return nil
	}
	text, ok := jsontext.Of(string(written)).Text()
	value, err := t.Codec.ParseValue(text, types.DefaultSettings())
	if n, isInt := value.(int64); !ok || err != nil ||
		isInt && t.Category == types.CategoryDateTime && !datetime.Timestamp(n).IsFinite() {
		return nil
	}
	return value
}
