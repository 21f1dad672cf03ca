package presto

import ext "github.com/pgsparkd/pgsparkd/extensions"

func injectScalars(x *ext.Extensions) {
	injectMath(x)
	injectStrings(x)
}
