package difftest

import "regexp"

// knownDifference is one that is kept on purpose. It is counted apart, and never hidden.
type knownDifference struct {
	reason string
	// signature, query and states must all match. The last is "PostgreSQL's/ours", each empty for success.
	signature, query, states string
}

var knownDifferences = []knownDifference{
	{
		"PostgreSQL 16 lets an integer wrap around, where we report the overflow", `^make_interval\(`,
		`214748364\d|\d{13}|e(15|20|30\d)'`, `^/22008$`,
	},
	{
		"PostgreSQL 16 lets an integer wrap around, where we report the overflow", `^timezone\(interval`,
		`2562047788 hours`, `/22009$`,
	},
	{"PostgreSQL 16 lets an integer wrap around, where we report the overflow", `^to_char\(int4`, `V99`, `/22003$`},
	{"PostgreSQL 16 lets an integer wrap around, where we report the overflow", `^int4_sum\(`, `92233720\d{11}`, `/22003$`},
	{"avg of floats does not fail when only their squares overflow", `^avg\(float8`, `e30\d'`, `^22003/$`},
	{
		"a \"char\" of 0 or above 127 becomes valid text, where PostgreSQL keeps the byte", `^char::bpchar$`,
		`'(\\377)?'::`, `^/$`,
	},
	{
		"PostgreSQL 16 misreads thresholds whose size is not a multiple of their alignment", `^width_bucket\(any`,
		`::(macaddr|timetz)\[\]`, `^/$`,
	},
	{"a NULL argument gives NULL without a look at the others", `^date_part\(text, date`, `NULL::text, '5874897`, `^22008/`},
	{
		"a NULL argument gives NULL without a look at the others", `^substring\(text, text, text`, `NULL::text`,
		`^(22025|2200C)/`,
	},
	{
		"regtype and its like have names only for the objects that exist here",
		`^(int[248]|oid|text|varchar)::_?reg[a-z]+$`, `\d`, `^/$`,
	},
}

// knownReason returns "" unless the difference is a known one.
func knownReason(signature, query string, want, got answer) string {
	matches := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	for _, k := range knownDifferences {
		if matches(k.signature, signature) && matches(k.query, query) && matches(k.states, want.state+"/"+got.state) {
			return k.reason
		}
	}
	return ""
}
