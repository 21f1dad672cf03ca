package spark

import (
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// typeNames has Spark's plain types. In a cast, those that PostgreSQL has too keep their meaning there.
var typeNames = map[string]*types.Type{
	"boolean": types.Bool, "byte": types.Int2, "tinyint": types.Int2, "short": types.Int2, "smallint": types.Int2,
	"int": types.Int4, "integer": types.Int4, "long": types.Int8, "bigint": types.Int8, "float": types.Float4,
	"real":   types.Float4,
	"double": types.Float8, "decimal": types.Numeric, "numeric": types.Numeric, "string": types.Text, "binary": types.Bytea,
	"date": types.Date, "timestamp": types.Timestamp, "timestamp_ntz": types.Timestamp, "timestamp_ltz": types.TimestampTZ,
}

func injectDialect(x *ext.Extensions) {
	x.InjectDialect(ext.Dialect{NestedLists: true, TypeNames: typeNames, Coerces: coerces, Traps: ext.Traps{
		Dialect: "spark", Patterns: strings.Fields(`regexp regexp_count regexp_extract regexp_extract_all regexp_instr
			regexp_like regexp_replace regexp_substr rlike split str_to_map`),
	}})
	syntax.InjectCommon(x)
	syntax.InjectSpark(x)
}

// coerces is Spark's rule for arguments: strings and plain values convert both ways, as do numbers among themselves, and times.
func coerces(from, to *types.Type) bool {
	switch {
	case from.Kind == types.KindArray || from.Kind == types.KindRecord || to.Kind == types.KindArray ||
		to.Kind == types.KindRecord:
		return false
	case from.Category == types.CategoryString || to.Category == types.CategoryString:
		return from != types.Bytea && !hasCollation(to)
	}
	return from.Category == to.Category && (to.Category == types.CategoryNumeric || to.Category == types.CategoryDateTime)
}
