package presto

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javaformat"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectFormatting(x *ext.Extensions) {
	packkit.Define(x, "Formats values as Java's printf does.", "format('%s: %,.1f', 'sum', 1234.56)", "sum: 1,234.6",
		ext.Func3("format", func(c *ext.Context, format string, args ext.Rest) (string, error) {
			return scalars.Printf(c, format, args, formatArgument)
		}).Stable())
	packkit.Define(x, "A number in short, with a letter for its thousands.", "format_number(1250000)", "1.25M",
		ext.Func1("format_number", formatNumber))
	packkit.Define(x, "Reads a size with a unit, as bytes.", "parse_data_size('2kB')", "2048",
		ext.Func1("parse_data_size", parseDataSize))
	packkit.Define(x, "Reads a duration with a unit from ns to d.", "parse_duration('90s')", "00:01:30",
		ext.Func1("parse_duration", parseDuration))
	packkit.Define(x, "Seconds in words, from weeks down.", "human_readable_seconds(61)", "1 minute, 1 second",
		ext.Func1("human_readable_seconds", readableSeconds))
}

func formatArgument(c *ext.Context, value vector.Ref) (javaformat.Argument, error) {
	arg := scalars.JavaValue(c, value)
	arg.Bits = 64 // every integer is a long
	if t := value.Type(); t.Category == types.CategoryDateTime {
		m, err := scalars.MomentOf(value, c.Settings().Zone)
		if arg.Value = m; err != nil {
			return arg, err
		}
		if t == types.Timestamp || t == types.TimestampTZ {
			if arg.Text = string(scalars.AppendISO(nil, m, 0)); m.Time%datetime.MicrosPerMinute == 0 {
				arg.Text = strings.TrimSuffix(arg.Text, ":00")
			}
		}
		if t == types.TimestampTZ {
			arg.Text += isoOffset(m) + "[" + javatime.ZoneName(m.Zone) + "]"
		}
	}
	return arg, nil
}

func formatNumber(f float64) (string, error) {
	f = float64(scalars.Long(f))
	unit := ""
	for _, larger := range []string{"K", "M", "B", "T", "Q"} {
		if math.Abs(f) >= 1000 {
			f, unit = f/1000, larger
		}
	}
	decimals := 0
	for _, bound := range []float64{10, 100} {
		if f < bound {
			decimals++
		}
	}
	n, err := javaformat.Exact(f).Round(decimals)
	return n.TrimScale().String() + unit, err
}

var (
	quantitySyntax = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*([a-zA-Z]+)\s*$`)
	sizeUnits      = []string{"B", "kB", "MB", "GB", "TB", "PB", "EB", "ZB", "YB"}
	durationMillis = map[string]float64{"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3, "m": 60e3, "h": 3600e3, "d": 86400e3}
)

func parseDataSize(s string) (n types.NumericValue, err error) {
	m := quantitySyntax.FindStringSubmatch(s)
	if m == nil || m[1]+m[2] != s || !slices.Contains(sizeUnits, m[2]) {
		return n, packkit.Invalid(`"%s" is not a number with one of the units %s`, s, strings.Join(sizeUnits, ", "))
	}
	if n, err = numeric.Parse(m[1]); err == nil {
		n, err = n.Mul(numeric.FromBig(new(big.Int).Lsh(big.NewInt(1), uint(10*slices.Index(sizeUnits, m[2]))), 0))
	}
	return n.Trunc(0), err
}

func parseDuration(s string) (types.IntervalValue, error) {
	if m := quantitySyntax.FindStringSubmatch(s); m != nil && durationMillis[m[2]] != 0 {
		n, err := strconv.ParseFloat(m[1], 64)
		if millis := math.Round(n * durationMillis[m[2]]); err == nil && millis < math.MaxInt64/1000 {
			return types.IntervalValue{Micros: int64(millis) * 1000}.JustifyHours()
		}
	}
	return types.IntervalValue{}, packkit.Invalid(`"%s" is not a duration with one of the units ns, us, ms, s, m, h and d`, s)
}

func readableSeconds(f float64) (string, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return "", packkit.Invalid("human_readable_seconds needs a finite number")
	}
	seconds := scalars.Long(math.Round(math.Abs(f)))
	var parts []string
	for i, length := range []int64{7 * 86400, 86400, 3600, 60, 1} {
		if n := seconds / length; n > 0 || length == 1 && parts == nil {
			part := fmt.Sprint(n, " ", []string{"week", "day", "hour", "minute", "second"}[i])
			if n != 1 {
				part += "s"
			}
			parts, seconds = append(parts, part), seconds%length
		}
	}
	return strings.Join(parts, ", "), nil
}
