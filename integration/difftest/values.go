package difftest

import (
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/types"
)

// No integer lies between a hundred thousand and two thousand million: as a length, it would be slow but not refused.
var (
	edgeInt4 = among("2147483647¦-2147483648¦2147483646¦-2147483647¦32767¦32768¦-32769¦65536¦255¦256")
	edgeInt8 = among("9223372036854775807¦-9223372036854775808¦9223372036854775806¦2147483648¦-2147483649¦4294967296¦3037000500¦9007199254740993")
	smallInt = either(numbers(0, 4), numbers(1, 12), numbers(-3, 3), numbers(-70, 130))

	digit    = numbers(0, 9)
	sign     = among("¦¦-")
	decimals = either(
		smallInt, cents, sequence(sign, among("0."), repeated(digit, 1, 6, "")), sequence(sign, repeated(digit, 1, 9, ""),
			among("."), repeated(digit, 1, 9, "")),
		among("0¦0.0¦1¦1.00¦-1¦0.5¦-0.5¦1.5¦2.5¦-2.5¦10¦30¦45¦90¦180¦0.1¦0.999999¦32767.5¦2147483647.5¦9223372036854775807.4¦1e-7¦1e15¦1e20¦NaN¦Infinity¦-Infinity"),
	)

	words = among("¦a¦b¦abc¦ABC¦abcabc¦a,b,,c¦,¦ ¦  padded  ¦Hello World¦hello_wORLD 2x¦é¦e\u0301¦ÀßÇ¦日本語¦😀¦it's¦\"q\"¦a\\b¦50%¦a\nb¦\t¦12¦-1.5¦null¦select¦a.b¦a text too long to be inline")
	texts = either(words, words, repeated(among("a¦b¦c¦ ¦,¦é¦A¦1"), 0, 7, ""))

	twoDigits = func(low, high int) source {
		return func(r random) string { return strconv.Itoa(100 + r.between(low, high))[1:] }
	}
	days = either(
		sequence(numbers(1890, 2060), among("-"), twoDigits(1, 12), among("-"), twoDigits(1, 28)), someDates,
		among("2024-02-29¦2021-03-14¦2021-11-07¦2021-03-28¦2021-01-03¦2020-12-31¦1970-01-01¦1582-10-10¦0001-01-01¦0099-06-15¦9999-12-31¦10000-01-01"),
	)
	clocks = either(
		among("00:00¦12:00¦01:30¦02:30¦23:59:59.999999¦00:00:00.5¦13:05:09.12"),
		sequence(twoDigits(0, 23), among(":"), twoDigits(0, 59), among(":"), twoDigits(0, 59), among("¦.5¦.0005¦.123456")),
	)
	offsets    = among("+00¦+02¦-08¦+05:30¦-03:30:15¦+15:59")
	edgeDays   = among("infinity¦-infinity¦0001-12-31 BC¦0044-03-15 BC¦4714-11-24 BC¦294276-12-31")
	moments    = sequence(days, among(" "), clocks)
	intervalOf = either(
		sequence(either(smallInt, cents), among(" "), among("years¦months¦weeks¦days¦hours¦minutes¦seconds¦milliseconds")),
		sequence(numbers(-14, 30), among(" mons "), numbers(-40, 40), among(" days "), sign, clocks),
		among("0¦1 day¦24 hours¦1 mon¦30 days¦-1 day¦1 year¦15 minutes¦1 mon -1 sec¦0.000001 sec¦178956970 years¦2147483647 days¦-2147483648 days¦2562047788 hours"),
	)

	jsonKeys    = among(`"a"¦"b"¦"a"¦"c"¦"ab"¦""¦"é"`)
	jsonScalars = either(
		among(`null¦true¦false¦0¦1¦2¦-1¦1.50¦1e2¦12345678901234567890¦"a"¦"b"¦""¦"1"¦"x\ny"¦"\u00e9"¦"2020-01-02"¦"12:00:01"`), numbers(0, 3))
	jsonSteps = among(
		`.a¦.b¦.a¦[*]¦[*]¦[0]¦[last]¦[0 to 1]¦[1, 0]¦.*¦.**¦.**{1}¦.size()¦.type()¦.abs()¦.floor()¦.double()¦.datetime()¦.keyvalue().key¦ ? (@ > 1)¦ ? (@.a == 1)¦ ? (exists (@.b))¦ ? (@ starts with "a")¦ ? (@ like_regex "^A" flag "i")¦ ? ((@ < 2) is unknown)¦ ? (@ != null && !(@ == $a))`)

	addresses = either(
		among("0.0.0.0/0¦10.0.0.0/8¦10.1.0.0/16¦192.168.1.0/24¦192.168.1.128/25¦255.255.255.255¦127.0.0.1"),
		among("::/0¦::1¦2001:db8::/32¦2001:db8:0:1::/64¦::ffff:1.2.3.4¦ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"),
	)
	hexByte = among("00¦01¦08¦2b¦41¦5c¦61¦7f¦80¦c3¦a9¦fe¦ff")
	bits    = repeated(among("0¦1"), 0, 11, "")
)

func (s source) then(next source) source { return sequence(s, next) }

func jsonOf(depth int) source {
	if depth == 0 {
		return jsonScalars
	}
	inner := jsonOf(depth - 1)
	return either(jsonScalars, enclosed("[", repeated(inner, 0, 3, ", "), "]"), jsonObjectOf(inner), jsonObjectOf(inner))
}

func jsonObjectOf(values source) source {
	return enclosed("{", repeated(sequence(jsonKeys, among(":¦ : "), values), 0, 3, ","), "}")
}

// rangeOf takes bounds in rising order.
func rangeOf(bounds ...string) source {
	bounds = append(append([]string{""}, bounds...), "")
	return func(r random) string {
		if r.chance(8) {
			return "empty"
		}
		low := r.IntN(len(bounds) - 1)
		return r.oneOf("[", "(") + bounds[low] + "," + bounds[r.between(max(low, 1), len(bounds)-1)] + r.oneOf("]", ")")
	}
}

// typeValues has the values of each type, by its name in pg_type.
var typeValues = map[string]source{
	"citext": caseless,
	"hstore": stores,
	"bool":   among("t¦f"),
	"int2":   either(smallInt, smallInt, smallInt, among("32767¦-32768¦255¦182")),
	"int4":   either(smallInt, smallInt, smallInt, smallInt, smallInt, edgeInt4),
	"int8":   either(smallInt, smallInt, smallInt, smallInt, edgeInt4, edgeInt8),
	"oid":    among("0¦1¦23¦25¦1043¦1700¦2147483648¦4294967295"),
	"float4": either(decimals, decimals, decimals, among("-0¦3.4028235e38¦1e-38¦1e-45¦16777217")),
	"float8": either(decimals, decimals, decimals, decimals,
		among("-0¦1.7976931348623157e308¦-1e300¦5e-324¦1e-300¦709.9¦9007199254740993")),
	"numeric": either(decimals, decimals, decimals, sequence(sign, repeated(digit, 15, 40, ""), among("¦.5¦.000¦e-20¦e-45"))),
	"text":    texts, "varchar": texts, "bpchar": texts, "name": texts,
	"char":        among("a¦A¦¦1¦ ¦\\377"),
	"bytea":       enclosed(`\x`, repeated(hexByte, 0, 5, ""), ""),
	"date":        either(days, days, days, days, edgeDays, among("5874897-12-31¦2000-01-01¦2000-02-29")),
	"time":        either(clocks, clocks, clocks, among("24:00¦00:00")),
	"timetz":      sequence(clocks, offsets),
	"timestamp":   either(moments, moments, moments, moments, days, edgeDays),
	"timestamptz": either(moments, moments, moments.then(offsets), moments.then(offsets), days, edgeDays),
	"interval":    intervalOf,
	"json":        jsonOf(2), "jsonb": jsonOf(2),
	"jsonpath": sequence(among("¦¦¦strict "), among("$¦$¦$¦$¦-$"), repeated(jsonSteps, 0, 3, ""),
		among("¦¦¦¦¦ + 1¦ / 2¦ == 1¦ > $a")),
	"uuid": repeated(hexByte, 16, 16, ""),
	"bit":  bits, "varbit": bits,
	"inet":      either(addresses, among("192.168.1.5/24¦10.1.2.3/8¦10.1.2.3¦2001:db8::ff/64")),
	"cidr":      addresses,
	"macaddr":   repeated(hexByte, 6, 6, ":"),
	"macaddr8":  either(repeated(hexByte, 8, 8, ":"), repeated(hexByte, 6, 6, ":")),
	"int4range": rangeOf("-2147483648", "0", "1", "2", "3", "5", "2147483646"),
	"int8range": rangeOf("-9223372036854775808", "0", "1", "2", "3", "5", "4294967296"),
	"numrange":  rangeOf("-1.5", "0", "1", "2.50", "3", "Infinity"),
	"daterange": rangeOf("-infinity", "1999-12-31", "2000-01-01", "2000-01-02", "2024-03-01", "infinity"),
	"tsrange":   rangeOf("-infinity", "1999-12-31 12:00", "2000-01-01", "2024-03-01", "infinity"),
	"tstzrange": rangeOf("-infinity", "1999-12-31 12:00+02", "2000-01-01", "2024-03-01", "infinity"),
}

// valuesOf returns nil for a type that it has no values of.
func valuesOf(t *types.Type) source {
	if base, ok := strings.CutSuffix(t.Name, "multirange"); ok && t.Elem == nil {
		return enclosed("{", repeated(typeValues[base+"range"], 0, 3, ","), "}")
	}
	if t.Elem != nil && valuesOf(t.Elem) != nil {
		return arraysOf(valuesOf(t.Elem))
	}
	return typeValues[t.Name]
}

var escapeElement = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func arraysOf(values source) source {
	element := func(r random) string {
		if r.chance(10) {
			return "NULL"
		}
		return `"` + escapeElement.Replace(values(r)) + `"`
	}
	list, pair := enclosed("{", repeated(element, 0, 4, ","), "}"), enclosed("{", repeated(element, 2, 2, ","), "}")
	return either(list, list, list, list, list, pair, enclosed("{", repeated(pair, 1, 2, ","), "}"),
		among("[0:1]=¦[-3:-2]=").then(pair))
}

// mistyped makes one small slip in a value's text, to try the type's parser.
func mistyped(values source) source {
	return func(r random) string {
		text := []rune(values(r))
		at := r.IntN(len(text) + 1)
		return string(text[:at]) + r.oneOf("", "", " ", "0", "1", "-", "+", ".", ",", ":", "e", "T", `"`, "_") +
			string(text[min(at+r.IntN(2), len(text)):])
	}
}
