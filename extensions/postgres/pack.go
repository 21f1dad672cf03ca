// Package postgres is the rest of PostgreSQL's function library.
package postgres

import "github.com/pgsparkd/pgsparkd/extensions"

// Pack is the pack "postgres".
var Pack = extensions.Pack{Name: "postgres", Description: "PostgreSQL's function library", Inject: inject}

func inject(x *extensions.Extensions) {
	injectMath(x)
	injectJSON(x)
	injectAggregates(x)
	injectTransitions(x)
	injectDateTime(x)
	injectStrings(x)
	injectArrays(x)
	injectOtherTypes(x)
}
