package syntax

import (
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

// beforeOperands are the keywords after which a bracket starts an expression, not a call's arguments.
var beforeOperands = strings.Fields(`all and asymmetric between both by case content default distinct document else escape for from
	groups having ilike in key leading like limit next not offset on or passing placing range return returning rows select similar
	symmetric then to trailing using value variadic when where zone`)

// modifiedTypes are the words after which (n)[] is a part of a type.
var modifiedTypes = strings.Fields(`bit bpchar char character dec decimal float interval nchar numeric second time timestamp
	timestamptz timetz varbit varchar varying`)

// Subscripts allows f(x)[1], f(x).field and ARRAY[...][1], which the grammar takes only in brackets.
func Subscripts(text ext.Query) {
	if !mentions(text, ")[", ").", "][") {
		return
	}
	q := scan(text)
	for i := range q.tokens {
		if q.partner[i] < 0 || q.partner[i] > i || !q.is(i+1, "[", ".") || q.is(i+2, "]") {
			continue
		}
		if start, ok := q.callStart(i); ok {
			q.insertBefore(start, "(")
			q.insertAfter(i, ")")
		}
	}
}

// callStart returns where the call that ends at a closing bracket starts, if it is one.
func (q *query) callStart(end int) (start int, ok bool) {
	for {
		start = q.partner[end] - 1
		if q.is(start, "filter", "over") && q.is(start-1, ")") {
			end = start - 1
		} else if q.is(start, "group") && q.is(start-1, "within") && q.is(start-2, ")") {
			end = start - 2
		} else {
			break
		}
	}
	if !q.isName(start) || q.is(start, beforeOperands...) || q.is(start, modifiedTypes...) || q.is(start-1, "fetch") ||
		q.is(end, "]") && !q.is(start, "array") {
		return 0, false
	}
	for q.is(start-1, ".") && q.isName(start-2) {
		start -= 2
	}
	return start, !q.is(start-1, "::")
}
