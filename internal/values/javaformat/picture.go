package javaformat

import (
	"regexp"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Picture is a format of Spark's to_char and to_number, such as S$9,999.00.
type Picture struct {
	source string
	// signBefore and signAfter are "", S, MI or, after, PR.
	signBefore, signAfter string
	dollar, point         bool
	// whole and decimals have a 0 for a digit that is always there, a 9 for another, and commas.
	whole, decimals string
}

var pictureSyntax = regexp.MustCompile(`^(S|MI)?(\$)?((?:[09]+(?:,[09]+)*)?)(?:(\.)([09]*))?(S|MI|PR|SPR|MIPR)?$`)

// CompilePicture reads a format.
func CompilePicture(format string) (Picture, error) {
	m := pictureSyntax.FindStringSubmatch(strings.NewReplacer("G", ",", "D", ".").Replace(strings.ToUpper(format)))
	if m == nil || m[3]+m[5] == "" || m[1] != "" && m[1] == m[6] || len(m[6]) > 2 {
		return Picture{}, pgerr.New(pgerr.InvalidParameterValue, `the number format "%s" is not valid`, format).
			WithHint("It has an optional S or MI, an optional $, digits with commas and a point, and an optional S, MI or PR.")
	}
	groups := strings.Split(m[3], ",")
	for i, group := range groups {
		if group != "" {
			groups[i] = strings.Repeat(group[:1], len(group))
		}
	}
	return Picture{source: format, signBefore: m[1], dollar: m[2] != "", whole: strings.Join(groups, ","),
		point: m[4] != "", decimals: m[5], signAfter: m[6]}, nil
}

// Format writes a finite number. One that does not fit has a # for each digit.
func (p Picture) Format(n numeric.Numeric) string {
	whole, decimals, _ := strings.Cut(n.Abs().String(), ".")
	whole, decimals = strings.TrimLeft(whole, "0"), strings.TrimRight(decimals, "0")
	room, negative := len(p.whole)-strings.Count(p.whole, ","), n.Sign() < 0
	if len(whole) > room || len(decimals) > len(p.decimals) {
		whole, decimals = strings.Repeat("#", room), strings.Repeat("#", len(p.decimals))
	}
	whole = strings.Repeat(" ", room-len(whole)) + whole
	var out []byte
	sign := func(kind string) {
		switch {
		case kind == "":
		case negative && kind == "PR":
			out = append(out, '>')
		case negative:
			out = append(out, '-')
		case kind == "S":
			out = append(out, '+')
		default:
			out = append(out, "  "[:map[string]int{"MI": 1, "PR": 2}[kind]]...)
		}
	}
	if negative && p.signAfter == "PR" {
		out = append(out, '<')
	}
	if sign(p.signBefore); p.dollar {
		out = append(out, '$')
	}
	for _, c := range []byte(p.whole) {
		switch {
		case c == ',' && out[len(out)-1]-'0' <= 9:
		case c == ',':
			c = ' '
		case c == '0' && whole[0] == ' ':
			whole = whole[1:]
		default:
			c, whole = whole[0], whole[1:]
		}
		if out = append(out, c); c == ' ' {
			out = movedBeforeSigns(out)
		}
	}
	if p.point {
		if last := len(out) - 1; last >= 0 && out[last] == ' ' {
			out[last] = '0'
		}
		out = append(append(out, '.'), decimals+strings.Repeat("0", len(p.decimals)-len(decimals))...)
	}
	lonePoint := p.point && p.decimals == ""
	if lonePoint {
		out = out[:len(out)-1]
	}
	if sign(p.signAfter); lonePoint {
		out = append(out, ' ')
	}
	return string(out)
}

// movedBeforeSigns moves a final space in front of the signs that come before it.
func movedBeforeSigns(out []byte) []byte {
	for i := len(out) - 1; i > 0 && strings.IndexByte("+-<", out[i-1]) >= 0; i-- {
		out[i-1], out[i] = out[i], out[i-1]
	}
	return out
}

// Parse reads a number.
func (p Picture) Parse(s string) (numeric.Numeric, error) {
	rest, negative, ok := strings.ReplaceAll(s, " ", ""), false, true
	skip := func(prefix string) (found bool) {
		rest, found = strings.CutPrefix(rest, prefix)
		return found
	}
	sign := func(kind string) {
		if (kind == "S" || kind == "MI") && skip("-") {
			negative = !negative
		} else if kind == "S" {
			skip("+")
		}
	}
	take := func(allowed string) (taken string) {
		after := strings.TrimLeft(rest, allowed)
		taken, rest = rest[:len(rest)-len(after)], after
		return taken
	}
	bracketed := p.signAfter == "PR" && skip("<")
	if sign(p.signBefore); p.dollar {
		ok = skip("$")
	}
	whole, decimals := take("0123456789,"), ""
	if p.point && skip(".") {
		decimals = take("0123456789")
	}
	if sign(p.signAfter); bracketed {
		ok, negative = ok && skip(">"), !negative
	}
	if !ok || rest != "" || whole+decimals == "" || len(decimals) > len(p.decimals) || !p.fitsGroups(whole) {
		return numeric.Numeric{}, pgerr.New(pgerr.InvalidTextRepresentation, `"%s" does not match the number format "%s"`,
			s, p.source)
	}
	n, err := numeric.Parse("0" + strings.ReplaceAll(whole, ",", "") + "." + decimals +
		strings.Repeat("0", len(p.decimals)-len(decimals)))
	if negative {
		n = n.Neg()
	}
	return n, err
}

func (p Picture) fitsGroups(whole string) bool {
	wanted, given := strings.Split(p.whole, ","), strings.Split(whole, ",")
	if len(given) > len(wanted) {
		return false
	}
	given = append(make([]string, len(wanted)-len(given)), given...)
	for i, group := range wanted {
		if len(given[i]) > len(group) || len(given[i]) < len(group) && group[0] == '0' {
			return false
		}
	}
	return true
}
