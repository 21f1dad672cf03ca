package syntax

import (
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

// InjectSpark adds the hooks for what only Spark writes.
func InjectSpark(x *ext.Extensions) {
	x.InjectParserHook(onCalls(reservedName, "array", "exists", "position", "mode", "current_date", "current_timestamp"))
	x.InjectParserHook(onCalls(namedFields, "struct", "arrays_zip"))
	x.InjectParserHook(onCalls(bareUnit, "dateadd", "datediff", "date_diff", "timestampadd", "timestampdiff"))
	x.InjectParserHook(lateralView)
}

// reservedName makes a plain call of what the grammar would take for a construct of its own, and then refuse.
func reservedName(q *query, c call) {
	switch name, empty := q.word(c.name), c.close == c.open+1; {
	case q.is(c.name-1, "."):
	case name == "mode":
		if empty { // the one with WITHIN GROUP
			q.insertBefore(c.name, "pg_catalog.")
		}
	case strings.HasPrefix(name, "current_"):
		if empty {
			q.replace(c.open, c.close, " ")
		}
	case name == "position":
		if q.directly(c, ",") != nil {
			q.replace(c.name, c.name, "locate")
		}
	case !q.holdsQuery(c):
		q.replace(c.name, c.name, `"`+name+`"`)
	}
}

func (q *query) holdsQuery(c call) bool {
	first := c.open + 1
	for q.is(first, "(") {
		first++
	}
	return q.is(first, "select", "with", "values", "table") && (first == c.open+1 || q.directly(c, ",") == nil ||
		q.directly(c, "select") != nil || q.directly(c, "order") != nil)
}

// namedFields writes struct(x AS a, b) as named_struct('a', x, 'b', b), since only the text has
// the names. The arguments of arrays_zip, which name its fields likewise, become one such struct.
func namedFields(q *query, c call) {
	if c.close == c.open+1 || q.is(c.name-1, "as", ".", "function", "table", "into") {
		return
	}
	isZip := q.is(c.name, "arrays_zip")
	if isZip {
		q.insertAfter(c.open, "spark.named_struct(")
		q.insertBefore(c.close, ")")
	} else {
		q.replace(c.name, c.name, "named_struct")
	}
	before := c.open
	for i, end := range append(q.directly(c, ","), c.close) {
		name, isAlias := FieldName("", i), q.is(end-2, "as")
		if q.isName(end-1) && !q.is(end-1, "null", "true", "false") && (isAlias || end-2 == before || q.is(end-2, ".")) {
			name = unquoteName(q.tokens[end-1].Text)
		} else if isZip {
			name = strconv.Itoa(i)
		}
		if q.insertAfter(before, quoteLiteral(name)+", "); isAlias {
			q.replace(end-2, end-1, "")
		}
		before = end
	}
}

var timeUnits = strings.Fields("year quarter month week day dayofyear hour minute second millisecond microsecond")

// bareUnit quotes the unit in dateadd(DAY, 1, t).
func bareUnit(q *query, c call) {
	if unit := c.open + 1; len(q.directly(c, ",")) == 2 && q.is(unit, timeUnits...) && q.is(unit+1, ",") {
		q.replace(unit, unit, quoteLiteral(q.tokens[unit].Text))
	}
}

// lateralView writes LATERAL VIEW [OUTER] f(x) t AS a, b as a lateral join.
func lateralView(text ext.Query) {
	if !mentions(text, "lateral") {
		return
	}
	q := scan(text)
	for i := range q.tokens {
		name, join, condition := i+2, "CROSS JOIN LATERAL", ""
		if q.is(name, "outer") {
			name, join, condition = name+1, "LEFT JOIN LATERAL", " ON true"
		}
		if !q.is(i, "lateral") || !q.is(i+1, "view") || !q.isName(name) || !q.is(name+1, "(") || q.partner[name+1] < 0 {
			continue
		}
		as := q.partner[name+1] + 1
		alias := q.word(name) + "("
		if !q.is(as, "as") {
			as, alias = as+1, "("
		}
		if !q.is(as, "as") || !q.isName(as+1) {
			continue
		}
		last := as + 1
		for q.is(last+1, ",") && q.isName(last+2) {
			last += 2
		}
		q.replace(i, name-1, join)
		q.replace(as, as, alias)
		q.insertAfter(last, ")"+condition)
	}
}
