package postgres

import (
	"regexp"
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectSizes(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func1("pg_size_pretty", func(bytes int64) (string, error) { return prettySize(numeric.FromInt64(bytes)) }).
			Doc("A number of bytes, in a unit that suits it.").Example("pg_size_pretty(123456789::int8)", "118 MB"),
		ext.Func1("pg_size_pretty", prettySize).Doc("A number of bytes, in a unit that suits it."),
		ext.Func1("pg_size_bytes", parseSize).
			Doc("The bytes in a size that has a unit.").Example("pg_size_bytes('1.5 kB')", "1536"),
	)
}

// sizeUnits are each 1024 times the one before.
var sizeUnits = []string{"bytes", "kB", "MB", "GB", "TB", "PB"}

func prettySize(bytes types.NumericValue) (string, error) {
	if bytes.Abs().Cmp(numeric.FromInt64(10<<10)) < 0 {
		return bytes.String() + " bytes", nil
	}
	for unit := 1; ; unit++ {
		halves, err := bytes.DivTrunc(numeric.FromInt64(1 << (10*unit - 1)))
		if err != nil {
			return "", err
		}
		if unit == len(sizeUnits)-1 || halves.Abs().Cmp(numeric.FromInt64(20<<10-1)) < 0 {
			size, err := halves.Mul(numeric.New(5, 1))
			if err == nil {
				size, err = size.Round(0)
			}
			return size.String() + " " + sizeUnits[unit], err
		}
	}
}

var sizePattern = regexp.MustCompile(`(?s)^\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(.*?)\s*$`)

func parseSize(text string) (int64, error) {
	invalid := pgerr.New(pgerr.InvalidParameterValue, `invalid size: "%s"`, text)
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, invalid
	}
	count, err := numeric.Parse(match[1])
	if err != nil {
		return 0, err
	}
	unit := slices.IndexFunc(sizeUnits, func(name string) bool { return strings.EqualFold(name, match[2]) })
	if unit < 0 && match[2] != "" && !strings.EqualFold(match[2], "B") {
		return 0, invalid.WithDetail(`Invalid size unit: "%s".`, match[2]).
			WithHint(`Valid units are "bytes", "B", "kB", "MB", "GB", "TB", and "PB".`)
	}
	if count, err = count.Mul(numeric.FromInt64(1 << (10 * max(unit, 0)))); err != nil {
		return 0, err
	}
	return count.Int64()
}
