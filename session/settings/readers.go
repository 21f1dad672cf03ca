package settings

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func anyText(_ *Values, value string) (string, error) { return value, nil }

func note[T any](set func(*Values, T), v *Values, value T) {
	if set != nil {
		set(v, value)
	}
}

func boolean(set func(*Values, bool)) reader {
	return func(v *Values, value string) (string, error) {
		v.tell(func(d *Description) { d.Type = "bool" })
		on, err := number.ParseBool(value)
		if note(set, v, on); on {
			return "on", err
		}
		return "off", err
	}
}

func integer(least, greatest int64, set func(*Values, int)) reader {
	return func(v *Values, value string) (string, error) {
		v.tell(func(d *Description) { d.Type, d.Least, d.Largest = "integer", fmt.Sprint(least), fmt.Sprint(greatest) })
		n, err := number.ParseInt(value, 32)
		if err == nil && (n < least || n > greatest) {
			err = fmt.Errorf("the valid range is %d .. %d", least, greatest)
		}
		note(set, v, int(n))
		return strconv.FormatInt(n, 10), err
	}
}

func choice(set func(*Values, int), options ...string) reader {
	return func(v *Values, value string) (string, error) {
		v.tell(func(d *Description) { d.Type, d.Choices = "enum", options })
		i := slices.Index(options, strings.ToLower(value))
		if i < 0 {
			return "", fmt.Errorf("the values are %s", strings.Join(options, ", "))
		}
		note(set, v, i)
		return options[i], nil
	}
}

// only refuses the values that would change how statements behave.
func only(supported string, read reader) reader {
	return func(v *Values, value string) (string, error) {
		spelled, err := read(v, value)
		if err == nil && spelled != supported {
			err = pgerr.Unsupported("a value other than %s for this setting", supported)
		}
		return spelled, err
	}
}

type unit struct {
	name string
	size float64
}

// The units of each quantity, largest first, and last that of a bare number.
var (
	milliseconds = []unit{{"d", 86400e3}, {"h", 3600e3}, {"min", 60e3}, {"s", 1e3}, {"ms", 1}, {"us", 1e-3}, {"", 1}}
	kilobytes    = []unit{{"TB", 1 << 30}, {"GB", 1 << 20}, {"MB", 1 << 10}, {"kB", 1}, {"B", 1.0 / 1024}, {"", 1}}
	pages        = []unit{{"TB", 1 << 30}, {"GB", 1 << 20}, {"MB", 1 << 10}, {"kB", 1}, {"", 8}}
)

var quantityPattern = regexp.MustCompile(`^\s*([0-9.]+(?:e[-+]?[0-9]+)?)\s*([A-Za-z]*)\s*$`)

func quantity(units []unit, set func(*Values, int)) reader {
	return func(v *Values, value string) (string, error) {
		parts := append(quantityPattern.FindStringSubmatch(value), "", "", "")
		amount, err := strconv.ParseFloat(parts[1], 64)
		i := slices.IndexFunc(units, func(u unit) bool { return u.name == parts[2] })
		if err != nil || i < 0 || amount*units[i].size > math.MaxInt32 {
			return "", fmt.Errorf("it must be a number that is not negative, with a unit such as %s", units[2].name)
		}
		amount = math.RoundToEven(amount * units[i].size)
		v.tell(func(d *Description) {
			base := units[slices.IndexFunc(units, func(u unit) bool { return u.size == 1 })]
			d.Type, d.Unit, d.Value, d.Least, d.Largest = "integer", base.name, fmt.Sprint(int(amount)), "0", fmt.Sprint(
				math.MaxInt32)
		})
		if note(set, v, int(amount)); amount == 0 {
			return "0", nil
		}
		largest := units[slices.IndexFunc(units, func(u unit) bool { return math.Mod(amount, u.size) == 0 })]
		return fmt.Sprintf("%.0f%s", amount/largest.size, largest.name), nil
	}
}

var namePattern = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(?:,|$)`)

// splitNames reads a list of identifiers.
func splitNames(list string) (names []string, err error) {
	for strings.TrimSpace(list) != "" {
		match := namePattern.FindStringSubmatch(list)
		if match == nil {
			return nil, fmt.Errorf("the list's syntax is invalid at %q", list)
		}
		names, list = append(names, strings.ReplaceAll(match[1], `""`, `"`)+strings.ToLower(match[2])), list[len(match[0]):]
	}
	return names, nil
}
