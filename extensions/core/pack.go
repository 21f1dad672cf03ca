// Package core is the pack that is always on: types, operators, casts, standard SQL, and what drivers call.
package core

import (
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/syntax"
)

// Pack is the pack "core".
var Pack = extensions.Pack{Name: "core", Description: "Types, operators, casts and standard SQL", Inject: inject}

func inject(x *extensions.Extensions) {
	x.InjectParserHook(syntax.Subscripts)
	injectBaseTypes(x)
	injectArithmetic(x)
	injectNumberCasts(x)
	injectMath(x)
	injectJSON(x)
	injectSums(x)
	injectAggregates(x)
	injectWindowFunctions(x)
	injectDateTime(x)
	injectStrings(x)
	injectArrays(x)
	injectOtherTypes(x)
	injectSystem(x)
}
