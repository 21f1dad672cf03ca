// Package spark has functions of Spark SQL, as they are in its ANSI mode.
package spark

import "github.com/pgsparkd/pgsparkd/extensions"

// Pack is the pack "spark".
var Pack = extensions.Pack{Name: "spark", Description: "Functions of Spark SQL", Inject: inject}

func inject(x *extensions.Extensions) {
	injectDialect(x)
	injectParser(x)
	injectCollations(x)
	injectScalars(x)
	injectConditionals(x)
	injectArrays(x)
	injectMaps(x)
	injectVariants(x)
	injectSchemas(x)
	injectCSV(x)
	injectXML(x)
	injectXPath(x)
	injectRandom(x)
	injectCiphers(x)
	injectSynonyms(x)
	injectTimeMakers(x)
	injectHistogram(x)
	injectGenerators(x)
	injectAggregates(x)
}
