package presto

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
)

func injectScalars(x *ext.Extensions) {
	scalars.InjectMath(x)
	scalars.InjectStrings(x)
	scalars.InjectClock(x)
	injectMath(x)
	injectDistributions(x)
	injectBitwise(x)
	injectStrings(x)
	injectFormatting(x)
	injectRegexps(x)
	injectBinary(x)
	injectHashes(x)
	injectURLs(x)
	injectJSONText(x)
	injectTimeFields(x)
	injectTimeArithmetic(x)
	injectTimeText(x)
	injectZones(x)
}
