package difftest

// kind is a family of types whose expressions can stand for each other.
type kind struct {
	name      string
	constants source
	// plain are the constants that expressions shrink to.
	plain []string
	// canonical is set if equal values can be written differently, as 1.0 and 1.00 are.
	// It is the text around an expression that writes them alike.
	canonical [2]string
}

var (
	boolKind = &kind{name: "bool", plain: []string{"true", "false"}, constants: among("true¦false¦true¦false¦NULL::bool")}
	// An int is small enough that arithmetic seldom overflows. A big is any integer.
	intKind = &kind{
		name: "int", plain: []string{"1::int", "0::int", "NULL::int"},
		constants: among("0¦1¦1¦2¦2¦3¦4¦5¦10¦100¦(-1)¦(-2)¦2::int2¦NULL::int"),
	}
	bigKind = &kind{
		name: "big", plain: []string{"1::int8", "NULL::int8"},
		constants: among("0¦1¦3::int8¦40000¦2147483647¦2147483648¦(-2147483649)¦9223372036854775807¦NULL::int8"),
	}

	numericKind = &kind{
		name: "numeric", plain: []string{"1.0::numeric", "NULL::numeric"}, canonical: [2]string{"trim_scale(", ")"},
		constants: among("0.0¦1.0¦1.00¦1.5¦2.25¦0.07¦0.075¦(-1.50)¦10::numeric¦1e19¦NULL::numeric"),
	}
	floatKind = &kind{
		name: "float", plain: []string{"1::float8"}, canonical: [2]string{"(", " + 0)"},
		constants: among("0::float8¦1::float8¦2.5::float8¦0.1::float4¦'NaN'::float8¦NULL::float8"),
	}
	textKind = &kind{
		name: "text", plain: []string{"'a'::text", "NULL::text"},
		constants: func(r random) string { return quote(shortText(r)) + "::text" },
	}
	dateKind      = &kind{name: "date", plain: []string{"date '2000-01-01'"}, constants: enclosed("date '", someDates, "'")}
	timestampKind = &kind{
		name: "timestamp", plain: []string{"timestamp '2000-01-01'"},
		constants: enclosed("timestamp '", sequence(someDates, among("¦ 12:30")), "'"),
	}
	intervalKind = &kind{
		name: "interval", plain: []string{"interval '1 day'"}, canonical: [2]string{"justify_interval(", ")"},
		constants: enclosed("interval '", among("1 day¦1 month¦1 year¦12 hours¦-30 days"), "'"),
	}
	arrayKind = &kind{
		name: "array", plain: []string{"ARRAY[1]"},
		constants: among("ARRAY[1]¦ARRAY[1, 2]¦ARRAY[2, NULL, 0]¦'{}'::int[]¦NULL::int[]"),
	}

	// kinds repeats those that queries use most.
	kinds = []*kind{
		intKind, intKind, intKind, intKind, intKind, bigKind, bigKind, textKind, textKind, textKind, numericKind, numericKind,
		boolKind, floatKind, dateKind, timestampKind, intervalKind, arrayKind,
	}
)

func (k *kind) hasEqualForms() bool { return k.canonical[0] != "" }

// settled hides which of several equal values an expression chose.
func (k *kind) settled(pieces ...any) *node {
	n := typed(k, k.canonical[0], sql(pieces...), k.canonical[1])
	n.sealed = true
	return n
}

// In a template, {int} is an expression of that kind, {K} one of the template's
// own kind, {T} one of a kind that is chosen once, and {a¦b} is a or b.

var anyKindTemplates = []string{
	"CASE WHEN {bool} THEN {K} ELSE {K} END", "CASE WHEN {bool} THEN {K} WHEN {bool} THEN {K} END",
	"CASE {T} WHEN {T} THEN {K} WHEN {T} THEN {K} ELSE {K} END", "coalesce({K}, {K})", "coalesce({K}, {K}, {K})",
	"nullif({K}, {K})",
}

const comparison = " {=¦=¦<>¦<¦<=¦>¦>=} "

var templates = map[*kind][]string{
	boolKind: {
		"({T}" + comparison + "{T})", "({T}" + comparison + "{T})", "({T}" + comparison + "{T})",
		"({int}" + comparison + "{int})",
		"({big}" + comparison + "{numeric})", "({numeric}" + comparison + "{float})", "({int}" + comparison + "{numeric})",
		"({date}" + comparison + "{timestamp})",
		"({text}::char(3)" + comparison + "{text}::char(4))", "({date}::timestamptz" + comparison + "{timestamp})",
		"(to_jsonb({T})" + comparison + "to_jsonb({T}))",
		"({bool} AND {bool})", "({bool} OR {bool})", "({bool} AND {bool} OR {bool} AND {bool})", "(NOT {bool})",
		"({T} IS {¦NOT }NULL)", "({T} IS {¦NOT }DISTINCT FROM {T})", "({bool} IS {¦NOT }{TRUE¦FALSE¦UNKNOWN})",
		"({T} {¦NOT }BETWEEN {¦¦SYMMETRIC }{T} AND {T})", "({T} {¦NOT }IN ({T}, {T}))",
		"({big} {¦NOT }IN ({0¦1}, {2¦3}, {4¦NULL¦2147483648¦1.0}))", "({text} {¦NOT }IN ('a', {'b'¦''}, {'ab'¦NULL}))",
		"({text} {LIKE¦NOT LIKE¦ILIKE} {'a%'¦'%b'¦'%b%'¦'_'¦'a_%'¦'%a%b%'¦'b\\%'¦'%'})",
		"({text} {~¦!~¦~*} {'^a'¦'b$'¦'[0-9]'})",
		"(({int}, {T})" + comparison + "({int}, {T}))", "(ROW({int}, {T}) IS {¦NOT }NULL)",
		"(({int}, {int}) {¦NOT }IN ((1, 1), ({int}, {int})))",
		"({int}" + comparison + "{ANY¦ALL} ({array}::int[]))", "({array} {@>¦<@¦&&} {array})",
	},
	intKind: {
		"({int} {+¦-} {int})", "({int} {+¦-} {int})", "({int} * {2¦3¦-1})", "({int} {/¦%} {2¦3¦-2})",
		"({int} {/¦%} nullif({int}, 0))", "(- {int})", "abs({int})",
		"({big} % {3¦7})::int", "length({text})", "{bool}::int", "strpos({text}, {text})", "({array})[{int}]",
		"cardinality({array})",
		"extract({month¦day¦dow¦quarter} FROM {date})::int", "({int} {&¦#} {int})",
	},
	bigKind: {
		"{int}", "{int}::int8", "({int}::int8 * {int})", "({int} * 4294967296)", "({big} / {2¦1000})", "({date} - {date})",
	},
	numericKind: {
		"({numeric} {+¦-¦*} {numeric})", "({numeric} {+¦-¦*} {numeric})", "({numeric} * (1 - {numeric}))",
		"({numeric} {+¦-¦*} {big})",
		"({numeric} {/¦%} nullif({numeric}, 0))", "({numeric} / {3¦100¦0.5})", "{big}::numeric",
		"{round¦trunc}({numeric}, {0¦1¦3¦-1})",
		"{abs¦ceil¦floor¦sign¦-}({numeric})", "{int}::numeric(12, 1)", "extract({year¦epoch¦second} FROM {timestamp})",
		"CASE WHEN {bool} THEN {numeric} ELSE {int} END",
	},
	floatKind: {
		"({float} {+¦-¦*} {float})", "({float} / {2¦3})", "({float} + {numeric})", "{big}::float8", "{numeric}::float8",
		"{abs¦floor¦round¦-}({float})",
	},
	textKind: {
		"({text} || {text})", "({text} || {int})", "{upper¦lower¦btrim¦reverse}({text})",
		"substr({text}, {int}, {0¦1¦2¦20})", "{left¦right}({text}, {int})",
		"replace({text}, {text}, {text})", "{T}::text", "concat({T}, {text})", "{text}::varchar(2)",
		"{text}::char(3)::text", "ROW({T}, {text})::text",
		"to_char({date}, 'YYYY-MM')", "array_to_string({array}, ',', '*')",
	},
	dateKind: {"({date} {+¦-} {int})", "{timestamp}::date"},
	timestampKind: {
		"({timestamp} {+¦-} {interval})", "({date} + {interval})",
		"date_trunc({'year'¦'month'¦'week'¦'hour'}, {timestamp})", "{date}::timestamp",
	},
	intervalKind: {
		"({timestamp} - {timestamp})", "({interval} {+¦-} {interval})", "({interval} {*¦/} {2¦3})", "(- {interval})",
	},
	arrayKind: {
		"ARRAY[{int}::int, {int}]", "({array} || {array})", "({array} || {int}::int)", "({array})[{1¦2}:{int}]",
		"array_remove({array}, {int}::int)",
	},
}

// guardedTemplates fail on some rows, which they never evaluate.
var guardedTemplates = map[*kind][]string{
	intKind:  {"CASE WHEN $ <> 0 THEN 100 / $ ELSE {int} END", "coalesce(CASE WHEN $ = 0 THEN 0 END, 7 % $)"},
	boolKind: {"CASE WHEN $ = 0 THEN {bool} ELSE 10 / $ > 1 END", "($ = 0 OR 10 / $ > 1)"},
}

// failingTemplates fail on some rows, and SQL leaves it to the plan whether those are computed.
var failingTemplates = map[*kind][]string{
	intKind:     {"(10 / {int})", "{text}::int"},
	bigKind:     {"({big} {+¦*} {big})", "{numeric}::int8"},
	numericKind: {"({numeric} / {numeric})", "{numeric}::numeric(4, 1)"},
}

var aggregateTemplates = map[*kind][]string{
	boolKind: {"{bool_and¦bool_or¦every}({bool}"},
	intKind:  {"{bit_and¦bit_or¦bit_xor}({int}"},
	bigKind:  {"count(*", "count(*", "count({T}", "sum({int}", "sum({int}"},
	numericKind: {
		"sum({numeric}", "sum({numeric}", "avg({numeric}", "avg({big}", "sum({big}::int8", "{var_pop¦stddev_samp}({int}",
	},
	// Quarters of small integers add up exactly, in any order.
	floatKind:    {"{sum¦avg}({int}::float8 / 4"},
	intervalKind: {"{sum¦avg}({interval}"},
}
