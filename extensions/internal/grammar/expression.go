package grammar

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
)

func (p *parser) expression() *pg.Node {
	defer p.backTo(p.depth)
	p.deeper()
	return p.logic("or", pg.BoolExprType_OR_EXPR, func() *pg.Node {
		return p.logic("and", pg.BoolExprType_AND_EXPR, p.negation)
	})
}

func (p *parser) expressions() []*pg.Node { return list(p, p.expression) }

func (p *parser) logic(word string, kind pg.BoolExprType, operand func() *pg.Node) *pg.Node {
	first, at := operand(), p.here()
	if !p.sees(word) {
		return first
	}
	args := []*pg.Node{first}
	for p.take(word) {
		args = append(args, operand())
	}
	return pg.MakeBoolExprNode(kind, args, at)
}

func (p *parser) takeNot() bool { return p.take("not") || p.hive && p.take("!") }

func (p *parser) negation() *pg.Node {
	defer p.backTo(p.depth)
	if at := p.here(); p.takeNot() {
		p.deeper()
		return p.negated(true, at, p.negation())
	}
	return p.predicate(p.value())
}

var predicateWords = words("between in like ilike rlike regexp")

func (p *parser) predicate(left *pg.Node) *pg.Node {
	at := p.here()
	if p.take("is") {
		return p.test(at, left)
	}
	negate := predicateWords[p.ahead(1).key] && p.takeNot()
	switch word := p.peek().key; {
	case p.take("between"):
		low := p.value()
		p.expect("and")
		bounds := pg.MakeListNode([]*pg.Node{low, p.value()})
		left = operator(pg.A_Expr_Kind_AEXPR_BETWEEN, at, "BETWEEN", left, bounds)
	case p.sees("in ("):
		p.next()
		left = p.in(at, left)
	case p.take("like") || p.hive && p.take("ilike"):
		left = p.like(at, word, left)
	case p.hive && p.takeAny("rlike", "regexp") != "":
		left = call(at, "regexp_like", left, p.value())
	case negate:
		p.fail()
	}
	return p.negated(negate, at, left)
}

// In Spark, IN of a subquery is false where it would be NULL, and so is NOT of it.
func (p *parser) falseForNull(test *pg.Node) *pg.Node {
	n := coalesce(nowhere, test, boolean(nowhere, false))
	p.bareTests[n] = test
	return n
}

// negated moves NOT inward to any such test, as Spark does.
func (p *parser) negated(negate bool, at int32, n *pg.Node) *pg.Node {
	if test := p.bareTests[n]; test != nil {
		return p.falseForNull(negatedIf(negate, at, test))
	} else if !negate || !p.hasTest(n) {
		return negatedIf(negate, at, n)
	}
	logic, opposite := n.GetBoolExpr(), pg.BoolExprType_AND_EXPR
	if logic.Boolop == opposite {
		opposite = pg.BoolExprType_OR_EXPR
	}
	var args []*pg.Node
	for _, arg := range logic.Args {
		args = append(args, p.negated(true, at, arg))
	}
	return pg.MakeBoolExprNode(opposite, args, at)
}

// hasTest looks through AND and OR. No NOT has one under it.
func (p *parser) hasTest(n *pg.Node) bool {
	logic := n.GetBoolExpr()
	return p.bareTests[n] != nil ||
		logic.GetBoolop() != pg.BoolExprType_NOT_EXPR && slices.ContainsFunc(logic.GetArgs(), p.hasTest)
}

// compared makes NOT of a comparison of such a test with FALSE.
func (p *parser) compared(at int32, symbol string, left, right *pg.Node) *pg.Node {
	if truth := right.GetAConst().GetBoolval(); truth != nil && symbol == "=" && p.hasTest(left) {
		return p.negated(!truth.Boolval, at, left)
	}
	return operator(pg.A_Expr_Kind_AEXPR_OP, at, symbol, left, right)
}

// isNull finds NULL, also in a cast.
func isNull(n *pg.Node) bool {
	return n.GetAConst().GetIsnull() || calledName(n) == "cast" && isNull(n.GetFuncCall().Args[0])
}

// condition reads that of a clause, where Spark moves each NOT inward and IN so keeps the standard's meaning.
func (p *parser) condition() *pg.Node { return p.bare(p.expression()) }

func (p *parser) bare(n *pg.Node) *pg.Node {
	for i, arg := range n.GetBoolExpr().GetArgs() {
		n.GetBoolExpr().Args[i] = p.bare(arg)
	}
	return cmp.Or(p.bareTests[n], n)
}

// test reads what follows IS.
func (p *parser) test(at int32, left *pg.Node) *pg.Node {
	negate := p.takeNot()
	switch word := p.expectAny("null", "distinct from", "true", "false", "unknown"); word {
	case "null": // which PostgreSQL's node would ask of each field of a row
		return negatedIf(negate, at, notDistinct(at, left, null(at)))
	case "distinct from":
		return negatedIf(!negate, at, notDistinct(at, left, p.value()))
	default:
		kind := pg.BoolTestType(pg.BoolTestType_value["IS_"+strings.ToUpper(word)])
		test := &pg.BooleanTest{Arg: left, Booltesttype: kind, Location: at}
		return negatedIf(negate, at, &pg.Node{Node: &pg.Node_BooleanTest{BooleanTest: test}})
	}
}

func (p *parser) in(at int32, left *pg.Node) *pg.Node {
	if p.opensQuery(p.at) {
		test := p.quantified(at, "=", pg.SubLinkType_ANY_SUBLINK, left)
		if p.hive && !isNull(left) {
			return p.falseForNull(test)
		}
		return test
	}
	items := slices.Concat(bracketed(p, func() []*pg.Node { return p.withExcept(p.expression()) })...)
	if p.hive && slices.ContainsFunc(items, isStar) {
		return call(at, "in", append([]*pg.Node{left}, items...)...)
	}
	return operator(pg.A_Expr_Kind_AEXPR_IN, at, "=", left, pg.MakeListNode(items))
}

func (p *parser) quantified(at int32, symbol string, kind pg.SubLinkType, left *pg.Node) *pg.Node {
	if items := p.tuples[left]; items != nil {
		left = row(at, pg.CoercionForm_COERCE_IMPLICIT_CAST, items)
	}
	link := subLink(at, kind, p.subquery())
	link.GetSubLink().Testexpr, link.GetSubLink().OperName = left, stringNodes(symbol)
	return link
}

func (p *parser) like(at int32, name string, left *pg.Node) *pg.Node {
	if quantifier := p.peek().key; p.hive && p.ahead(1).key == "(" && p.takeAny("any", "some", "all") != "" {
		// NOT applies to each pattern, and the caller will apply it to the whole.
		before := p.token(p.at - 3).key
		needsAll := (quantifier == "all") != (before == "not" || before == "!")
		args := append([]*pg.Node{left}, bracketed(p, p.expression)...)
		return call(at, name+map[bool]string{true: " all", false: " any"}[needsAll], args...)
	}
	args := []*pg.Node{left, p.value()}
	if p.take("escape") {
		args = append(args, p.value())
	}
	return call(at, name, args...)
}

// value reads an expression without AND, OR, NOT or a predicate at its top.
func (p *parser) value() *pg.Node { return p.infix(comparison) }

// infixAhead returns the operator that comes next, and its number of tokens.
func (p *parser) infixAhead() (symbol string, length int) {
	symbol, length = p.peek().key, 1
	for (symbol == "<" || symbol == ">" || symbol == ">>") && p.ahead(length).key == symbol[:1] &&
		p.ahead(length).start == p.ahead(length-1).end {
		symbol, length = symbol+symbol[:1], length+1
	}
	return symbol, length
}

var comparisonSpellings = map[string]string{"==": "=", "!=": "<>", "!>": "<=", "!<": ">="}

func (p *parser) infix(least int) *pg.Node {
	defer p.backTo(p.depth)
	left := p.prefix()
	for {
		symbol, length := p.infixAhead()
		precedence, at := p.operators[symbol], p.here()
		if precedence < least {
			return left
		}
		p.deeper()
		p.at += length
		symbol = cmp.Or(comparisonSpellings[symbol], symbol)
		switch quantifier := p.peek().key; {
		case precedence > comparison:
			left = call(at, symbol, left, p.infix(precedence+1))
		case symbol == "<=>":
			left = notDistinct(at, left, p.infix(precedence+1))
		case quantifier == "all" && p.opensQuery(p.at+1):
			p.next()
			left = p.quantified(at, symbol, pg.SubLinkType_ALL_SUBLINK, left)
		case (quantifier == "any" || quantifier == "some") && p.opensQuery(p.at+1):
			p.next()
			left = p.quantified(at, symbol, pg.SubLinkType_ANY_SUBLINK, left)
		default:
			left = p.compared(at, symbol, left, p.infix(precedence+1))
		}
	}
}

func (p *parser) prefix() *pg.Node {
	defer p.backTo(p.depth)
	switch t := p.peek(); {
	case t.key == "-" && p.ahead(1).kind == numberToken:
		p.next()
		return p.postfix(p.number(t, "-"))
	case t.key == "-" || t.key == "+" || t.key == "~" && p.hive:
		p.next()
		p.deeper()
		return call(int32(t.start), t.key, p.prefix())
	}
	return p.postfix(p.primary())
}

func (p *parser) postfix(n *pg.Node) *pg.Node {
	defer p.backTo(p.depth)
	for ; ; p.deeper() {
		switch at := p.here(); {
		case p.take("["):
			n = call(at, "[]", n, p.expression())
			p.expect("]")
		case p.take("."):
			n = p.field(n)
		case p.take("::"):
			n = p.castTo(at, "cast", n)
		case p.hive && p.take(":"):
			n = call(at, ":", n, text(at, p.jsonPath()))
		case !p.hive && p.take("at time zone"):
			n = call(at, "at time zone", n, p.primary())
		case p.hive && p.sees("collate") && p.isName(p.ahead(1)) && !clauseWords[p.ahead(1).key]:
			p.next()
			n = call(at, "collate", n, text(at, strings.Join(p.path(), ".")))
		default:
			p.refuseAny("collate", "at local")
			return n
		}
	}
}

// field reads what follows a dot.
func (p *parser) field(of *pg.Node) *pg.Node {
	if isStar(of) {
		p.fail()
	}
	part := pg.MakeAStarNode()
	if p.peek().kind == wordToken { // which may be a reserved one here
		part = pg.MakeStrNode(p.next().text)
	} else if !p.take("*") {
		part = pg.MakeStrNode(p.name())
	}
	if ref := of.GetColumnRef(); ref != nil {
		ref.Fields = append(ref.Fields, part)
		switch first := strings.ToLower(ref.Fields[0].GetString_().GetSval()); {
		case p.hive && len(ref.Fields) == 4 && first == "spark_catalog":
			if ref.Fields = ref.Fields[1:]; strings.EqualFold(ref.Fields[0].GetString_().GetSval(), "default") {
				ref.Fields[0] = pg.MakeStrNode("public")
			}
		case p.hive && len(ref.Fields) == 3 && first == "default":
			ref.Fields[0] = pg.MakeStrNode("public")
		}
		return of
	}
	return &pg.Node{Node: &pg.Node_AIndirection{AIndirection: &pg.A_Indirection{Arg: of, Indirection: []*pg.Node{part}}}}
}

// jsonPath reads the path of column:a.b[0].
func (p *parser) jsonPath() string {
	path := "$"
	for first := true; ; first = false {
		switch {
		case p.take("["):
			if t := p.next(); t.key == "*" {
				path += "[*]"
			} else if t.kind == stringToken {
				path += `["` + t.text + `"]`
			} else if t.kind == numberToken {
				path += "[" + t.text + "]"
			} else {
				p.refuse("this subscript in a path")
			}
			p.expect("]")
		case first || p.take("."):
			path += `["` + p.name() + `"]`
		default:
			return path
		}
	}
}

func (p *parser) primary() *pg.Node {
	t, at := p.peek(), p.here()
	switch {
	case t.kind == numberToken:
		return p.number(t, "")
	case t.kind == stringToken:
		return text(at, p.stringValue())
	case t.kind == binaryToken:
		return p.binary()
	case t.kind == paramToken:
		number, err := strconv.ParseInt(t.text, 10, 32)
		if err != nil {
			p.fail()
		}
		p.next()
		return pg.MakeParamRefNode(int32(number), at)
	case t.key == "?" || t.key == ":":
		return p.marker()
	case p.opensQuery(p.at):
		return subLink(at, pg.SubLinkType_EXPR_SUBLINK, p.subquery())
	case t.key == "(":
		return p.brackets()
	case p.take("*"):
		return pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, at)
	}
	if n := p.keywordValue(); n != nil {
		return n
	}
	length := 1
	for p.ahead(length).key == "." && p.isName(p.ahead(length+1)) {
		length += 2
	}
	if p.ahead(length).key == "(" {
		return p.functionCall()
	}
	if p.namesVariables {
		return Variable(p.path()).(*pg.Node)
	}
	ref := column(at, p.name())
	p.columns = append(p.columns, ref.GetColumnRef())
	return ref
}

// keywordValue reads a value that starts with a word of the grammar, or returns nil.
func (p *parser) keywordValue() *pg.Node {
	word, at, following := p.peek().key, p.here(), p.ahead(1)
	switch {
	case following.key == ".":
		return nil
	case p.take("null"):
		return null(at)
	case p.takeAny("true", "false") != "":
		return boolean(at, word == "true")
	case word == "case" && following.key != "," && following.key != "from" && following.kind != endToken:
		return p.caseExpression()
	case word == "exists" && p.opensQuery(p.at+1):
		p.next()
		return subLink(at, pg.SubLinkType_EXISTS_SUBLINK, p.subquery())
	case !p.hive && p.take("array ["):
		array := &pg.A_ArrayExpr{Location: at}
		if !p.sees("]") {
			array.Elements = p.expressions()
		}
		p.expect("]")
		return &pg.Node{Node: &pg.Node_AArrayExpr{AArrayExpr: array}}
	case word == "interval" && p.startsInterval():
		return p.interval()
	case p.hive && p.take("grouping__id"):
		return p.groupingID(at)
	case word == "x" && following.kind == stringToken && p.hive:
		p.next()
		return p.binary()
	case p.hive && unlessColumns[word] != "" && following.key != "(":
		return column(at, p.name())
	case sessionValues[word] != 0:
		return p.sessionValue()
	case following.kind == stringToken && p.types[word].Type != nil || p.sees("double precision") && !p.hive:
		return p.typedLiteral()
	case following.kind == stringToken && !p.hive && p.isName(p.peek()):
		to := p.foreignType()
		return typeCast(at, pg.MakeAConstStrNode(p.stringValue(), at), to)
	}
	return nil
}

var sessionValues = map[string]pg.SQLValueFunctionOp{
	"current_date": pg.SQLValueFunctionOp_SVFOP_CURRENT_DATE, "current_user": pg.SQLValueFunctionOp_SVFOP_CURRENT_USER,
	"current_time": pg.SQLValueFunctionOp_SVFOP_CURRENT_TIME, "localtime": pg.SQLValueFunctionOp_SVFOP_LOCALTIME,
	"current_timestamp": pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP,
	"localtimestamp":    pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP,
	"session_user":      pg.SQLValueFunctionOp_SVFOP_SESSION_USER,
	"current_schema":    pg.SQLValueFunctionOp_SVFOP_CURRENT_SCHEMA,
	"current_catalog":   pg.SQLValueFunctionOp_SVFOP_CURRENT_CATALOG,
}

func (p *parser) sessionValue() *pg.Node {
	t := p.next()
	if p.hive && (t.key == "current_timestamp" || t.key == "current_schema" || t.key == "current_catalog") {
		if !p.take("( )") {
			return column(int32(t.start), t.text)
		}
		return call(int32(t.start), t.key)
	}
	if t.key == "current_timestamp" && !p.sees("(") {
		return call(int32(t.start), "now")
	}
	f := &pg.SQLValueFunction{Op: sessionValues[t.key], Typmod: -1, Location: int32(t.start)}
	if p.hive && t.key == "current_time" {
		f.Op = pg.SQLValueFunctionOp_SVFOP_LOCALTIME
	} else if !p.hive && strings.Contains(t.key, "time") {
		f.Typmod = standardPrecision
	}
	if !p.take("( )") && strings.Contains(t.key, "time") && p.take("(") {
		f.Typmod = int32(p.precision())
		p.expect(")")
	}
	return &pg.Node{Node: &pg.Node_SqlvalueFunction{SqlvalueFunction: f}}
}

// brackets reads an expression in brackets, or a tuple.
func (p *parser) brackets() *pg.Node {
	at := p.here()
	items, names := p.namedValues()
	if len(items) == 1 && names[0] == "" {
		return items[0]
	}
	tuple := row(at, pg.CoercionForm_COERCE_IMPLICIT_CAST, items)
	if p.hive {
		tuple = structOf(at, items, names)
	}
	p.tuples[tuple] = items
	return tuple
}

// namedValues reads (a, b AS name).
func (p *parser) namedValues() (values []*pg.Node, names []string) {
	values = slices.Concat(bracketed(p, func() []*pg.Node {
		value, name := p.withExcept(p.expression()), ""
		if p.hive && (p.take("as") || p.isName(p.peek()) && !clauseWords[p.peek().key]) {
			name = p.name()
		}
		names = append(names, slices.Repeat([]string{name}, len(value))...)
		return value
	})...)
	return values, names
}

// structOf names each field by its alias, its column or its position.
func structOf(at int32, values []*pg.Node, names []string) *pg.Node {
	var args []*pg.Node
	for i, value := range values {
		if isStar(value) { // whose names only the analyzer knows
			return structOfColumns(at, values, names)
		}
		args = append(args, text(at, cmp.Or(names[i], lastName(value), keyName(value), "col"+strconv.Itoa(i+1))), value)
	}
	return call(at, "named_struct", args...)
}

// keyName returns the string of x['name'], or "".
func keyName(n *pg.Node) string {
	if calledName(n) != "[]" {
		return ""
	}
	args := n.GetFuncCall().Args
	key := args[len(args)-1].GetTypeCast()
	if names := key.GetTypeName().GetNames(); len(names) == 2 && names[1].GetString_().Sval == "text" {
		return key.Arg.GetAConst().GetSval().GetSval()
	}
	return ""
}

// structOfColumns marks each alias by a call of "as".
func structOfColumns(at int32, values []*pg.Node, names []string) *pg.Node {
	args := slices.Clone(values)
	for i, name := range names {
		if name != "" {
			args[i] = call(at, "as", values[i], text(at, name))
		}
	}
	return call(at, "struct", args...)
}

func (p *parser) caseExpression() *pg.Node {
	c := &pg.CaseExpr{Location: int32(p.next().start)}
	if !p.sees("when") {
		c.Arg = p.expression()
	}
	for p.sees("when") || c.Args == nil {
		at := p.here()
		p.expect("when")
		condition := p.expression()
		p.expect("then")
		c.Args = append(c.Args, pg.MakeCaseWhenNode(condition, p.expression(), at))
	}
	if p.take("else") {
		c.Defresult = p.expression()
	}
	p.expect("end")
	return &pg.Node{Node: &pg.Node_CaseExpr{CaseExpr: c}}
}
