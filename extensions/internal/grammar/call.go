package grammar

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

// wholeInputCalls depend on more than one row, or give more, as window functions do.
var wholeInputCalls = words("explode posexplode inline stack json_tuple monotonically_increasing_id window rand random uuid")

func (p *parser) functionCall() *pg.Node {
	name, at := p.peek(), p.here()
	if name.kind == quotedToken {
		name.key = strings.ToLower(name.text)
	}
	if wholeInputCalls[strings.TrimSuffix(name.key, "_outer")] {
		p.wholeInput++
	}
	if special := p.functions[name.key]; special != nil && p.ahead(1).key == "(" {
		p.next()
		if n := special(p, name); n != nil {
			return n
		}
		p.at-- // it has read nothing
	}
	f := &pg.FuncCall{Funcname: nameOf(p.table()).GetList().Items, Location: at}
	p.expect("(")
	if name.key == "count" && p.take("* )") || name.key == "count" && !p.hive && p.take(")") {
		f.AggStar = true
		return p.afterArguments(f)
	}
	if f.AggDistinct = p.take("distinct"); p.sees("all") && p.ahead(1).key != ")" && p.ahead(1).key != "," {
		p.next()
	}
	if !p.sees(")") {
		f.Args = p.arguments()
	}
	if p.take("order by") {
		f.AggOrder = list(p, p.sortItem)
	}
	p.nullTreatment(f)
	if name.key == "listagg" && !p.take("on overflow error") {
		p.refuseAny("on overflow truncate")
	}
	p.expect(")")
	return p.afterArguments(f)
}

func (p *parser) arguments() []*pg.Node {
	return slices.Concat(list(p, func() []*pg.Node { return p.withExcept(p.argument()) })...)
}

// withExcept returns a value and, if that is a star, any EXCEPT that follows.
func (p *parser) withExcept(value *pg.Node) []*pg.Node {
	if at := p.here(); isStar(value) && p.hive && p.sees("except (") && !p.opensQuery(p.at+1) {
		p.next()
		return []*pg.Node{value, form(at, ext.ExceptFunction, bracketed(p, p.columnPath)...)}
	}
	return []*pg.Node{value}
}

func (p *parser) argument() *pg.Node {
	at := p.here()
	switch {
	case p.ahead(1).key == "=>":
		name := p.lowerName()
		p.next()
		return namedArgument(name, p.expression())
	case p.ahead(1).key == "->":
		param := column(at, p.name())
		p.next()
		return operator(pg.A_Expr_Kind_AEXPR_OP, at, "->", param, p.expression())
	case p.sees("(") && p.token(p.peek().partner+1).key == "->":
		params := bracketed(p, func() *pg.Node { return column(at, p.name()) })
		p.next()
		return operator(pg.A_Expr_Kind_AEXPR_OP, at, "->", row(at, pg.CoercionForm_COERCE_IMPLICIT_CAST, params),
			p.expression())
	}
	p.refuseAny("table (", "descriptor (")
	return p.expression()
}

func (p *parser) nullTreatment(f *pg.FuncCall) {
	if p.takeAny("ignore nulls", "respect nulls") == "ignore nulls" {
		f.Args = append(f.Args, namedArgument("ignore_nulls", boolean(nowhere, true)))
	}
}

// afterArguments reads the clauses of an aggregate or a window function.
func (p *parser) afterArguments(f *pg.FuncCall) *pg.Node {
	if p.take("within group (") {
		p.expect("order by")
		f.AggOrder = list(p, p.sortItem)
		p.expect(")")
		f.AggWithinGroup = true
	}
	if p.take("filter ( where") {
		f.AggFilter = p.expression()
		p.expect(")")
	}
	p.nullTreatment(f)
	if p.sees("over (") {
		p.next()
		f.Over = p.window()
	} else if p.sees("over") && p.isName(p.ahead(1)) && !clauseWords[p.ahead(1).key] {
		p.next()
		f.Over = &pg.WindowDef{Location: p.here(), FrameOptions: defaultFrame}
		f.Over.Name = p.lowerName()
	}
	if f.Over != nil {
		p.wholeInput++
	}
	if f.AggWithinGroup {
		p.orderedSet(f)
	}
	return &pg.Node{Node: &pg.Node_FuncCall{FuncCall: f}}
}

// orderedSet gives a call with WITHIN GROUP the form of a plain aggregate, which can be a window function too.
func (p *parser) orderedSet(f *pg.FuncCall) {
	key := f.AggOrder[0].GetSortBy()
	isDescending := key.SortbyDir == pg.SortByDir_SORTBY_DESC
	switch name := f.Funcname[0].GetString_().Sval; {
	case name == "listagg" || name == "string_agg":
		f.AggWithinGroup = false
		if w := f.Over; w != nil && w.Name+w.Refname == "" && w.OrderClause == nil && w.FrameOptions == defaultFrame {
			w.OrderClause, f.AggOrder, w.FrameOptions = f.AggOrder, nil, wholeFrame
		}
	case len(f.AggOrder) > 1 || !p.hive:
	case name == "mode" && (isDescending || f.Args != nil):
		f.Funcname = stringNodes("pg_catalog", name)
	case name == "mode":
		f.Args, f.AggOrder, f.AggWithinGroup = []*pg.Node{key.Node}, nil, false
	case name == "percentile_cont" || name == "percentile_disc":
		f.Args = slices.Concat([]*pg.Node{key.Node}, f.Args, []*pg.Node{boolean(nowhere, isDescending)})
		f.Funcname, f.AggOrder, f.AggWithinGroup = stringNodes(name+" within group"), nil, false
	}
}

// The bits of a window's frame. Each for a bound is that of the start, and the next higher is that of the end.
const (
	frameGiven              = 0x1
	frameRange              = 0x2
	frameRows               = 0x4
	frameGroups             = 0x8
	frameBetween            = 0x10
	frameUnboundedPreceding = 0x20
	frameUnboundedFollowing = 0x80
	frameCurrentRow         = 0x200
	frameOffsetPreceding    = 0x800
	frameOffsetFollowing    = 0x2000

	defaultFrame = frameRange | frameUnboundedPreceding | frameCurrentRow<<1
	wholeFrame   = frameGiven | frameRows | frameBetween | frameUnboundedPreceding | frameUnboundedFollowing<<1
)

var (
	frameUnits  = map[string]int32{"range": frameRange, "rows": frameRows, "groups": frameGroups}
	windowWords = words("partition distribute cluster order sort range rows groups measures")
)

func (p *parser) window() *pg.WindowDef {
	w := &pg.WindowDef{Location: p.here(), FrameOptions: defaultFrame}
	p.expect("(")
	if p.isName(p.peek()) && !windowWords[p.peek().key] {
		w.Refname = p.lowerName()
	}
	if p.takeAny("partition by", "distribute by", "cluster by") != "" {
		w.PartitionClause = p.expressions()
	}
	if p.takeAny("order by", "sort by") != "" {
		w.OrderClause = list(p, p.sortItem)
	}
	p.refuseAny("measures")
	if unit := frameUnits[p.peek().key]; unit != 0 {
		p.frame(w, unit)
	}
	p.refuseAny("pattern", "after match", "initial", "seek")
	p.expect(")")
	return w
}

func (p *parser) frame(w *pg.WindowDef, unit int32) {
	first := p.next()
	var start int32
	end := int32(frameCurrentRow)
	if w.FrameOptions = frameGiven | unit; p.take("between") {
		start, w.StartOffset = p.frameBound()
		p.expect("and")
		end, w.EndOffset = p.frameBound()
		w.FrameOptions |= frameBetween
	} else {
		start, w.StartOffset = p.frameBound()
	}
	if start == frameUnboundedFollowing || end == frameUnboundedPreceding {
		p.invalid(first, "this frame ends before it starts")
	}
	w.FrameOptions |= start | end<<1
}

func (p *parser) frameBound() (bit int32, offset *pg.Node) {
	switch {
	case p.take("unbounded preceding"):
		return frameUnboundedPreceding, nil
	case p.take("unbounded following"):
		return frameUnboundedFollowing, nil
	case p.take("current row"):
		return frameCurrentRow, nil
	}
	offset = p.value()
	precedes := p.expectAny("preceding", "following") == "preceding"
	if n := offset.GetAConst().GetIval().GetIval(); n < 0 && p.hive {
		offset, precedes = integer(-int(n)), !precedes
	}
	if precedes {
		return frameOffsetPreceding, offset
	}
	return frameOffsetFollowing, offset
}

// special reads a call from its opening bracket on.
type special = func(p *parser, name token) *pg.Node

// within makes a special of what stands between the brackets.
func within(read func(p *parser, name string, at int32) *pg.Node) special {
	return func(p *parser, name token) *pg.Node {
		p.expect("(")
		n := read(p, name.key, int32(name.start))
		p.expect(")")
		return n
	}
}

// holds reports whether the brackets that open next have one of some words directly in them.
func (p *parser) holds(list string) bool {
	wanted := words(list)
	for i := p.at + 1; i < p.peek().partner; i = max(i, p.tokens[i].partner) + 1 {
		if wanted[p.tokens[i].key] {
			return true
		}
	}
	return false
}

// onlyWith leaves an ordinary call where the brackets have none of some words.
func onlyWith(list string, read special) special {
	return func(p *parser, name token) *pg.Node {
		if !p.holds(list) {
			return nil
		}
		return read(p, name)
	}
}

func commonFunctions(own map[string]special) map[string]special {
	maps.Copy(own, map[string]special{
		"cast": within(castCall), "try_cast": within(castCall),
		"coalesce": within(func(p *parser, name string, at int32) *pg.Node {
			args := p.arguments()
			if slices.ContainsFunc(args, isStar) {
				return call(at, name, args...)
			}
			return coalesce(at, args...)
		}),
		"grouping": within(func(p *parser, _ string, at int32) *pg.Node {
			n := grouping(at, p.expressions())
			if p.hive {
				return cast(at, n, "tinyint")
			}
			return n
		}),
		"extract": onlyWith("from", within(func(p *parser, name string, at int32) *pg.Node {
			field := p.next().text
			p.expect("from")
			return call(at, name, text(at, field), p.value())
		})),
		"position": onlyWith("in", within(func(p *parser, _ string, at int32) *pg.Node {
			sought := p.value()
			p.expect("in")
			return call(at, map[bool]string{true: "instr", false: "strpos"}[p.hive], p.value(), sought)
		})),
		"substring": onlyWith("from", within(wordsBetween("from", "for"))),
		"trim":      onlyWith("from both leading trailing", within(trimCall)),
	})
	return own
}

func grouping(at int32, args []*pg.Node) *pg.Node {
	return &pg.Node{Node: &pg.Node_GroupingFunc{GroupingFunc: &pg.GroupingFunc{Args: args, Location: at}}}
}

// groupingID is that of all the keys, which are not known yet.
func (p *parser) groupingID(at int32) *pg.Node {
	n := grouping(at, nil)
	p.groupings = append(p.groupings, n.GetGroupingFunc())
	return cast(at, n, "bigint")
}

func castCall(p *parser, name string, at int32) *pg.Node {
	value := p.expression()
	p.expect("as")
	return p.castTo(at, name, value)
}

// wordsBetween reads arguments that have words in the place of commas. The last may be left out.
func wordsBetween(separators ...string) func(*parser, string, int32) *pg.Node {
	return func(p *parser, name string, at int32) *pg.Node {
		args := []*pg.Node{p.value()}
		for _, word := range separators {
			if !p.take(word) {
				break
			}
			args = append(args, p.value())
		}
		return call(at, name, args...)
	}
}

func trimCall(p *parser, _ string, at int32) *pg.Node {
	name := map[string]string{"leading": "ltrim", "trailing": "rtrim", "both": "btrim", "": "btrim"}[p.takeAny(
		"both", "leading", "trailing")]
	var args []*pg.Node
	if !p.sees("from") {
		args = append(args, p.value())
	}
	if p.take("from") {
		args = append([]*pg.Node{p.value()}, args...)
	}
	return call(at, "trim "+name, args...)
}

var timeUnits = words("year quarter month week day dayofyear hour minute second millisecond microsecond")

func sparkFunctions() map[string]special {
	own := map[string]special{
		"substr":  onlyWith("from", within(wordsBetween("from", "for"))),
		"overlay": onlyWith("placing", within(wordsBetween("placing", "from", "for"))),
		"struct": func(p *parser, name token) *pg.Node {
			if p.take("( )") {
				return call(int32(name.start), "struct")
			}
			values, names := p.namedValues()
			n := structOf(int32(name.start), values, names)
			p.tuples[n] = values
			return n
		},
		"arrays_zip": within(func(p *parser, name string, at int32) *pg.Node {
			if p.sees(")") {
				p.refuse("arrays_zip of no arrays")
			}
			arrays := p.expressions()
			names := make([]string, len(arrays))
			for i, array := range arrays {
				if lastName(array) == "" {
					names[i] = strconv.Itoa(i)
				}
			}
			return call(at, name, structOf(at, arrays, names))
		}),
		"window": within(timeWindow), "session_window": within(timeWindow),
		"input_file_name": within(func(_ *parser, _ string, at int32) *pg.Node { return column(at, "_file") }),
		"user":            within(func(_ *parser, _ string, at int32) *pg.Node { return call(at, "current_user") }),
		"monotonically_increasing_id": within(func(_ *parser, _ string, at int32) *pg.Node {
			number := pg.MakeFuncCallNode(stringNodes("pg_catalog", "row_number"), nil, at)
			number.GetFuncCall().Over = &pg.WindowDef{FrameOptions: defaultFrame, Location: at}
			return call(at, "-", number, integer(1))
		}),
		"grouping_id": within(func(p *parser, _ string, at int32) *pg.Node {
			if p.sees(")") {
				return p.groupingID(at)
			}
			return cast(at, grouping(at, p.expressions()), "bigint")
		}),
	}
	for name := range words("boolean tinyint smallint int bigint float double decimal date timestamp time binary string") {
		own[name] = within(func(p *parser, name string, at int32) *pg.Node { return cast(at, p.expression(), name) })
	}
	for name := range words("timestampadd dateadd date_add timestampdiff datediff date_diff timediff") {
		own[name] = withUnit
	}
	return commonFunctions(own)
}

// withUnit reads dateadd(DAY, 1, t), which has a form with two arguments too.
func withUnit(p *parser, name token) *pg.Node {
	commas := 0
	for i := p.at + 1; i < p.peek().partner; i = max(i, p.tokens[i].partner) + 1 {
		if p.tokens[i].key == "," {
			commas++
		}
	}
	if commas != 2 || !timeUnits[p.ahead(1).key] {
		return nil
	}
	function := map[bool]string{true: "timestampadd", false: "timestampdiff"}[strings.HasSuffix(name.key, "add")]
	return within(func(p *parser, _ string, at int32) *pg.Node {
		unit := text(at, p.next().key)
		p.expect(",")
		return call(at, function, append([]*pg.Node{unit}, p.expressions()...)...)
	})(p, name)
}

func trinoFunctions() map[string]special {
	return commonFunctions(map[string]special{
		"row": within(func(p *parser, _ string, at int32) *pg.Node {
			items := p.expressions()
			n := row(at, pg.CoercionForm_COERCE_EXPLICIT_CALL, items)
			p.tuples[n] = items
			return n
		}),
		"normalize": within(func(p *parser, name string, at int32) *pg.Node {
			value, form := p.value(), "nfc"
			if p.take(",") {
				form = p.expectAny("nfc", "nfd", "nfkc", "nfkd")
			}
			return call(at, name, value, text(at, strings.ToUpper(form)))
		}),
		"json_exists": within(jsonPathCall), "json_value": within(jsonPathCall), "json_query": within(jsonPathCall),
		"json_array": within(jsonConstructor), "json_object": within(jsonConstructor),
	})
}
