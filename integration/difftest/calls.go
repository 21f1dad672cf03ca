package difftest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// signature is one way to call a function, an operator or a cast.
type signature struct {
	fn *expr.Function
	// symbol is set on an operator.
	symbol string
	isCast bool
	// pack has the function or the operator.
	pack string
}

func (s signature) String() string {
	var params []string
	for _, p := range s.fn.Params {
		params = append(params, p.Name)
	}
	if s.isCast {
		return params[0] + "::" + s.fn.Result.Name
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s(%s)", s.symbol, s.fn.Name, strings.Join(params, ", ")))
}

// library is what the packs register.
type library struct {
	signatures []signature
	types      []*types.Type
	// untested are the signatures that PostgreSQL has no function for, or whose types have no values here.
	untested []string
	// beside is more of each call's FROM.
	beside string
}

func newLibrary(packs []extensions.Pack, inPostgres func(name string) bool) *library {
	l, added := &library{}, map[string]bool{}
	add := func(s signature) {
		if added[s.String()] {
			return
		}
		added[s.String()] = true
		unknown := func(t *types.Type) bool {
			return t == types.AnyEnum || t == types.AnyMap || !t.IsPseudo() && valuesOf(t) == nil
		}
		if slices.ContainsFunc(s.fn.Params, unknown) || !s.isCast && s.symbol == "" && !inPostgres(s.fn.Name) {
			l.untested = append(l.untested, s.String())
		} else {
			l.signatures = append(l.signatures, s)
		}
	}
	cast := func(from, to *types.Type) {
		add(signature{fn: &expr.Function{Params: []*types.Type{from}, Result: to}, isCast: true})
	}
	for _, pack := range packs {
		contents, isOperator := pack.Load(), map[*expr.Function]bool{}
		for _, o := range contents.Operators {
			isOperator[o.Fn] = true
			add(signature{fn: o.Fn, symbol: o.Symbol, pack: pack.Name})
		}
		for _, f := range contents.Functions {
			if !isOperator[f] {
				add(signature{fn: f, pack: pack.Name})
			}
		}
		for _, c := range contents.Casts {
			cast(c.From, c.To)
		}
		for _, t := range contents.Types {
			if valuesOf(t) != nil {
				l.types = append(l.types, t)
				cast(t, types.Text)
				cast(types.Text, t)
				cast(types.Text, t.Array())
			}
		}
	}
	return l
}

// typeName is quoted, since char and bit have a length of one when they are not.
func typeName(t *types.Type, modifier string) string {
	if t.Elem != nil {
		return typeName(t.Elem, modifier) + "[]"
	}
	if t.Name == "char" || t.Name == "bit" {
		return `"` + t.Name + `"` + modifier
	}
	return t.Name + modifier
}

// argumentTypes gives each argument a concrete type.
func (l *library) argumentTypes(r random, s signature) []*types.Type {
	params := slices.Clone(s.fn.Params)
	switch {
	case s.fn.Variadic && s.fn.WithinGroup:
		params = []*types.Type{types.AnyElement, types.AnyElement}
	case s.fn.Variadic:
		params = append(params, slices.Repeat(params[len(params)-1:], r.IntN(4))...)
	case s.symbol == "":
		params = params[:len(params)-r.IntN(len(s.fn.Defaults)+1)]
	}
	element, ranged := l.someType(r), pick(r,
		slices.DeleteFunc(slices.Clone(l.types), func(t *types.Type) bool { return t.Subtype == nil }))
	for element.Incomparable && (s.symbol != "" || s.fn.WithinGroup) {
		element = l.someType(r)
	}
	if choosers[s.fn.Name] {
		element = pick(r, []*types.Type{types.Int4, types.Int8, types.Text, types.Date})
	}
	if strings.Contains(s.fn.Name, "populate_record") {
		element = types.AnyRecord
	}
	if slices.Contains(params, types.AnyRange) {
		element = ranged.Subtype
	}
	for i, p := range params {
		switch p {
		case types.Any:
			if params[i] = l.someType(r); r.chance(15) {
				params[i] = pick(r, []*types.Type{params[i].Array(), params[i].Array(), types.AnyRecord})
			}
		case types.AnyArray, types.AnyCompatibleArray:
			params[i] = element.Array()
		case types.AnyRange:
			params[i] = ranged
		case types.AnyElement, types.AnyNonArray, types.AnyCompatible, types.AnyCompatibleNonArray:
			params[i] = element
		}
	}
	return params
}

func (l *library) someType(r random) *types.Type {
	if r.chance(60) {
		return pick(r, []*types.Type{types.Int4, types.Int4, types.Text, types.Numeric, types.Float8})
	}
	return pick(r, l.types)
}

// choosers return one of several equal values.
var choosers = map[string]bool{"min": true, "max": true, "mode": true, "percentile_disc": true}

// equalForms are the kinds of the types that choosers take.
var equalForms = map[*types.Type]*kind{
	types.Numeric: numericKind, types.Float4: floatKind, types.Float8: floatKind, types.Interval: intervalKind,
}

// answerIsOpen reports whether two servers may rightly give different values.
func answerIsOpen(f *expr.Function) bool {
	aboutServer := f.Volatility == expr.Stable && len(f.Params) == 0 && !strings.HasPrefix(f.Name, "json")
	return aboutServer || f.Volatility == expr.Volatile ||
		slices.Contains([]string{"any_value", "version", "current_setting", "current_schemas"}, f.Name)
}

// argumentValues returns a maker of SQL constants.
func argumentValues(r random, s signature, params []*types.Type, position int) source {
	t := params[position]
	if t == types.AnyRecord {
		// All rows are of one type: on a column that mixes them, json_populate_recordset crashes PostgreSQL 16.
		return enclosed("ROW(", sequence(among("1¦2¦NULL"), among("::int, "), textKind.constants), ")")
	}
	values := valuesOf(t)
	if s.isCast && t.Category == types.CategoryString && valuesOf(s.fn.Result) != nil {
		values = either(valuesOf(s.fn.Result), mistyped(valuesOf(s.fn.Result)))
	}
	subject := fmt.Sprint(s.fn.Name, " ", position, " ", params[0].Name, " ", t.Name)
	for _, h := range argumentHints {
		// Arbitrary sizes would have array_fill exhaust the machine's memory.
		// With an arbitrary salt, PostgreSQL's crypt returns text that is not UTF-8.
		if h.pattern.MatchString(subject) && (r.chance(95) || s.fn.Name == "array_fill" || s.fn.Name == "crypt") {
			values = h.values
			break
		}
	}
	return func(r random) string {
		if r.chance(6) {
			return "NULL::" + typeName(t, "")
		}
		return quote(values(r)) + "::" + typeName(t, "")
	}
}

// call returns a query that calls the signature on a few rows, and the part that is each row.
// Most arguments are columns, so that no constant folding hides the kernel.
func (l *library) call(r random, s signature) (_ *node, rowParts []*part) {
	params := l.argumentTypes(r, s)
	names, cells := []string{"id"}, make([][]string, 8)
	var args []string
	direct := s.fn.DirectArgs
	if s.fn.WithinGroup && s.fn.Variadic {
		direct = 1
	}
	for i := range params {
		values := argumentValues(r, s, params, i)
		if i < direct || s.fn.Name == "ntile" || len(params) > 1 && r.chance(20) {
			args = append(args, values(r))
			continue
		}
		name := "a" + strconv.Itoa(i)
		names, args = append(names, name), append(args, name)
		for row := range cells {
			value := values(r)
			if last := len(cells[row]) - 1; last >= 0 && s.fn.Name != "crypt" && params[i] == params[i-1] &&
				args[i-1] == names[last+1] && r.chance(12) {
				value = cells[row][last]
			}
			cells[row] = append(cells[row], value)
		}
	}
	var rows []*node
	for i, row := range cells {
		rows = append(rows, optional("(", strings.Join(append([]string{strconv.Itoa(i)}, row...), ", "), ")"))
		rowParts = append(rowParts, rows[i].needs[0])
	}
	from := sql(" FROM (VALUES ", commas(rows), ") v(", strings.Join(names, ", "), ")", l.beside)
	q := s.query(r, args, direct, from)
	if answerIsOpen(s.fn) {
		q = sql("SELECT * FROM (", q, ") q LIMIT 0")
	}
	return q, rowParts
}

func (s signature) query(r random, args []string, direct int, from *node) *node {
	name, list := `"`+s.fn.Name+`"`, strings.Join(args, ", ")
	call := name + "(" + list + ")"
	switch f := s.fn; {
	case s.isCast:
		modifier := ""
		if modifiers := typeModifiers[f.Result.Name]; modifiers != nil && (f.Params[0] == f.Result || r.chance(30)) {
			modifier = modifiers(r)
		}
		call = list + "::" + typeName(f.Result, modifier)
	case s.symbol != "" && len(args) == 1:
		call = s.symbol + " " + list
	case s.symbol != "":
		call = args[0] + " " + s.symbol + " " + args[1]
	case f.Result == types.AnyRecord && f.Columns == nil && !slices.Contains(f.Params, types.AnyElement):
		return sql("SELECT id, r.*", from, ", ", call, " r(a ", r.oneOf("int", "text", "jsonb", "numeric[]"), ", b ",
			r.oneOf("text", "json", "bool"), ")")
	case f.Set != nil && f.Name != "generate_series" && !slices.Contains(f.Params, types.AnyElement) && r.chance(50):
		return sql("SELECT id, r.*", from, ", ", call, " WITH ORDINALITY r")
	case f.Set != nil || f.Name == "generate_series":
		return sql("SELECT id, r.*", from, ", LATERAL (SELECT ", call, " LIMIT 20) r")
	case f.Window != nil:
		call += " OVER (ORDER BY id)"
	case f.Aggregate != nil:
		return sql("SELECT ", s.aggregate(r, name, args, direct), from, optional(r.oneOf("", " GROUP BY id % 2")))
	}
	return sql("SELECT id, ", call, from)
}

// aggregate fixes the order of the rows, which decides how floats are rounded.
func (s signature) aggregate(r random, name string, args []string, direct int) *node {
	call := sql(name, "(", strings.Join(args, ", "), " ORDER BY id)")
	switch {
	case len(args) == 0:
		call = sql(name, "(*)")
	case s.fn.WithinGroup:
		key := sql(args[direct])
		if k := equalForms[s.fn.Params[len(s.fn.Params)-1]]; k != nil {
			key = k.settled(key).untyped()
		}
		call = sql(name, "(", strings.Join(args[:direct], ", "), ") WITHIN GROUP (ORDER BY ", key, r.oneOf("", " DESC"), ")")
	}
	if k := equalForms[s.fn.Result]; k != nil && choosers[s.fn.Name] {
		return k.settled(call).untyped()
	}
	return call
}
