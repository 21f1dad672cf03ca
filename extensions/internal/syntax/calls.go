package syntax

import (
	"fmt"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

// FieldName returns the name of a struct's field, which is made of its position if it was given none.
func FieldName(given string, position int) string {
	if given == "" {
		return fmt.Sprintf("col%d", position+1)
	}
	return given
}

// InjectCommon adds the hooks for what Presto and Spark write alike.
func InjectCommon(x *ext.Extensions) {
	x.InjectParserHook(NestedTypes)
	x.InjectParserHook(onCalls(tryCast, "try_cast"))
	x.InjectParserHook(onCalls(nullTreatment, "lag", "lead", "first_value", "last_value", "nth_value", "first", "last",
		"any_value"))
	x.InjectParserHook(onCalls(withinGroup, "listagg", "string_agg"))
}

// tryCast writes TRY_CAST(x AS t) as try_cast(x, v -> CAST(v AS t)), which keeps the errors of x apart from the cast's.
func tryCast(q *query, c call) {
	if as := q.directly(c, "as"); len(as) == 1 {
		q.insertBefore(as[0], ", v -> CAST(v ")
		q.insertBefore(c.close, ")")
	}
}

// nullTreatment makes an argument of IGNORE NULLS, which may stand on either side of the closing bracket.
func nullTreatment(q *query, c call) {
	for _, i := range []int{c.close - 2, c.close + 1} {
		if q.is(i, "ignore", "respect") && q.is(i+1, "nulls") {
			if q.replace(i, i+1, ""); q.is(i, "ignore") {
				q.insertBefore(c.close, ", ignore_nulls => true")
			}
		}
	}
}

// withinGroup moves the order of f(x) WITHIN GROUP (ORDER BY y) into the call.
func withinGroup(q *query, c call) {
	if !q.is(c.close+1, "within") || !q.is(c.close+2, "group") || !q.is(c.close+3, "(") {
		return
	}
	first := c.close
	if q.is(first-3, "on") && q.is(first-2, "overflow") && q.is(first-1, "error") {
		first -= 3
	}
	q.replace(first, c.close+3, " ")
}

// TriedLiterals makes text of the literals that are cast within try(), since a bare literal is read before the query runs.
func TriedLiterals(text ext.Query) {
	done := 0
	onCalls(func(q *query, c call) {
		for done = max(done, c.open); done < c.close; done++ {
			if q.is(done-2, "cast") && q.is(done+1, "as") && strings.HasPrefix(q.word(done), "'") {
				q.insertAfter(done, "::text")
			}
		}
	}, "try")(text)
}
