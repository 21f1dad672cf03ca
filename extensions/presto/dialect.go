package presto

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectDialect(x *ext.Extensions) {
	x.InjectDialect(ext.Dialect{NestedLists: true, TypeNames: map[string]*types.Type{
		"double": types.Float8, "tinyint": types.Int2, "varbinary": types.Bytea, "hyperloglog": types.Bytea,
		"ipaddress": types.Inet,
	}})
	syntax.InjectCommon(x)
	x.InjectParserHook(syntax.TriedLiterals)
}
