package grammar

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// tableFunction reads a call in Trino's TABLE (...).
func (p *parser) tableFunction() *pg.Node {
	switch {
	case p.take("exclude_columns ("):
		return p.excludeColumns()
	case p.sees("sequence ("):
		return p.sequenceTable()
	}
	return functionItem(nil, p.functionCall())
}

func (p *parser) excludeColumns() *pg.Node {
	p.take("input =>")
	p.expect("table")
	var input *pg.Node
	if p.opensQuery(p.at) {
		input = derived(p.subquery(), nil)
	} else {
		p.expect("(")
		input = p.tableNode()
		p.expect(")")
	}
	p.expect(",")
	p.take("columns =>")
	p.expect("descriptor")
	kept := allBut(bracketed(p, p.columnPath))
	p.expect(")")
	return derived(selectOf(kept, input), nil)
}

func (p *parser) sequenceTable() *pg.Node {
	start, at := p.peek(), p.here()
	names, args := []string{"start", "stop", "step"}, []*pg.Node{integer(0), nil, integer(1)}
	for i, arg := range p.functionCall().GetFuncCall().GetArgs() {
		if named := arg.GetNamedArgExpr(); named != nil {
			i, arg = slices.Index(names, named.Name), named.Arg
		}
		if i < 0 || i >= len(args) {
			p.invalid(start, "sequence takes only a start, a stop and a step")
		}
		args[i] = arg
	}
	for i, arg := range args {
		if arg == nil {
			p.invalid(start, "sequence needs a stop")
		}
		args[i] = cast(at, arg, "bigint")
	}
	numbers := pg.MakeFuncCallNode(stringNodes("pg_catalog", "generate_series"), args, at)
	return derived(selectOf([]*pg.Node{target(numbers, "sequential_number")}), nil)
}
