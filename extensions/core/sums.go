package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

const sumDoc, averageDoc = "The sum of the values that are not NULL.", "The mean of the values that are not NULL."

func injectSums(x *ext.Extensions) {
	x.InjectFunction(
		kernel.Count().Doc("The number of rows.").Example("count(*) FROM (VALUES (1), (NULL)) v(n)", "2"),
		kernel.Count(types.Any).
			Doc("The number of values that are not NULL.").Example("count(n) FROM (VALUES (1), (NULL)) v(n)", "1"),
		kernel.ExactSum("sum", types.Int2, types.Int8).Doc(sumDoc),
		kernel.ExactSum("sum", types.Int4, types.Int8).Doc(sumDoc).Example("sum(n) FROM (VALUES (1), (2)) v(n)", "3"),
		kernel.ExactSum("sum", types.Int8, types.Numeric).Doc(sumDoc),
		kernel.ExactSum("sum", types.Numeric, types.Numeric).Doc(sumDoc),
		kernel.ExactSum("avg", types.Numeric, types.Numeric).
			Doc(averageDoc).Example("avg(n) FROM (VALUES (1.0), (2)) v(n)", "1.5000000000000000"),
		kernel.FloatSum("sum", types.Float4, types.Float4).Doc(sumDoc),
		kernel.FloatSum("sum", types.Float8, types.Float8).Doc(sumDoc))
	for _, t := range integerTypes {
		x.InjectFunction(kernel.ExactSum("avg", t, types.Numeric).Doc(averageDoc))
	}
	for _, t := range floatTypes {
		x.InjectFunction(kernel.FloatSum("avg", t, types.Float8).Doc(averageDoc))
	}
}
