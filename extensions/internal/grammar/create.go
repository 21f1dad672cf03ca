package grammar

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

func (p *parser) create() (tree *pg.Node, instead string) {
	p.next()
	replaces := p.take("or replace")
	p.refuseAny("global temporary", "global temp", "external")
	persistence := map[bool]string{true: "t", false: "p"}[p.takeAny("temporary", "temp") != ""]
	switch {
	case p.take("view"):
		return p.createView(replaces, persistence), ""
	case p.sees("table") && replaces:
		p.refuse("CREATE OR REPLACE TABLE")
	case p.take("table"):
		return p.createTable(pg.ObjectType_OBJECT_TABLE, persistence), ""
	case !replaces && p.take("materialized view"):
		return p.createTable(pg.ObjectType_OBJECT_MATVIEW, persistence), ""
	case p.sees("function") && p.hasReturn():
		return p.createFunction(replaces, persistence == "t"), ""
	case p.hive && p.takeAny("database", "namespace") != "":
		instead = "CREATE SCHEMA " + p.takeAny("if not exists") + " " + quoteName(p.schema())
		if p.skipComment(); p.takeAny("with dbproperties", "with properties") != "" {
			p.skipBrackets()
		}
		p.refuseAny("location", "default collation")
		return nil, instead
	}
	return nil, ""
}

func (p *parser) skipComment() {
	if p.sees("comment") && p.ahead(1).kind == stringToken {
		p.next()
		p.stringValue()
	}
}

func (p *parser) resultNames() []*pg.Node {
	return bracketed(p, func() *pg.Node {
		defer p.skipComment()
		return pg.MakeStrNode(p.lowerName())
	})
}

func (p *parser) createView(replaces bool, persistence string) *pg.Node {
	n := &pg.ViewStmt{Replace: replaces, WithCheckOption: pg.ViewCheckOption_NO_CHECK_OPTION}
	if !replaces && p.take("if not exists") {
		n.Options = []*pg.Node{pg.MakeSimpleDefElemNode(ext.IfNotExists, nil, nowhere)}
	}
	n.View = p.table()
	if n.View.Relpersistence = persistence; p.sees("(") {
		n.Aliases = p.resultNames()
	}
	p.skipComment()
	p.take("security definer")
	if p.hive && p.take("tblproperties") {
		p.skipBrackets()
	}
	p.refuseAny("security", "using", "with schema", "partitioned", "default collation")
	p.expect("as")
	n.Query = queryNode(p.query())
	return &pg.Node{Node: &pg.Node_ViewStmt{ViewStmt: n}}
}

func (p *parser) createTable(kind pg.ObjectType, persistence string) *pg.Node {
	ifNotExists, table := p.take("if not exists"), p.table()
	table.Relpersistence = persistence
	into := &pg.IntoClause{Rel: table, OnCommit: pg.OnCommitAction_ONCOMMIT_NOOP}
	var columns []*pg.Node
	p.refuseAny("( like")
	if following := p.ahead(2).key; p.hive && p.take("like") {
		const defaults = 1 << 3
		like := &pg.TableLikeClause{Relation: p.table(), Options: defaults}
		columns = []*pg.Node{{Node: &pg.Node_TableLikeClause{TableLikeClause: like}}}
	} else if p.sees("(") && (following == "," || following == ")") {
		into.ColNames = p.resultNames()
	} else if p.sees("(") && !p.opensQuery(p.at) {
		columns = bracketed(p, p.columnDefinition)
	}
	partitioning := p.tableOptions()
	if columns != nil {
		columns = p.partitionsLast(columns, partitioning)
		n := &pg.CreateStmt{Relation: table, TableElts: columns, IfNotExists: ifNotExists, Oncommit: into.OnCommit}
		return &pg.Node{Node: &pg.Node_CreateStmt{CreateStmt: n}}
	}
	p.take("as")
	q := p.query()
	if partitioning != nil {
		var keys, targets []*pg.Node
		for _, c := range partitioning {
			keys = append(keys, column(nowhere, c.GetColumnDef().Colname))
			targets = append(targets, target(keys[len(keys)-1], ""))
		}
		q = selectOf(append(allBut(keys), targets...), derived(q, nil))
	}
	n := &pg.CreateTableAsStmt{Query: queryNode(q), Into: into, Objtype: kind, IfNotExists: ifNotExists}
	into.SkipData = p.takeAny("with data", "with no data") == "with no data"
	return &pg.Node{Node: &pg.Node_CreateTableAsStmt{CreateTableAsStmt: n}}
}

// tableOptions passes over the format of a table, which is the server's own whatever is asked for.
// It returns the columns of PARTITIONED BY, of which those that are only named have no type.
func (p *parser) tableOptions() (partitioning []*pg.Node) {
	for {
		p.skipComment()
		p.refuseAny("location", "with (", "row format", "default collation")
		switch {
		case p.take("options"):
			if slices.ContainsFunc(p.tokens[p.at:max(p.peek().partner, p.at)], isPath) {
				p.refuse("a table's path")
			}
			p.skipBrackets()
		case p.hive && p.takeAny("clustered by", "sorted by", "cluster by") != "":
			if p.skipBrackets(); p.take("into") {
				p.whole()
				p.expect("buckets")
			}
		case p.takeAny("using", "stored as") != "":
			p.name()
		case p.hive && p.take("tblproperties"):
			p.skipBrackets()
		case p.hive && p.take("partitioned by"):
			partitioning = bracketed(p, p.partitionColumn)
		default:
			return partitioning
		}
	}
}

func isPath(t token) bool { return strings.EqualFold(t.text, "path") }

func (p *parser) partitionColumn() *pg.Node {
	switch p.ahead(1).key {
	case "(":
		p.refuse("partitioning by an expression")
	case ",", ")":
		return &pg.Node{Node: &pg.Node_ColumnDef{ColumnDef: &pg.ColumnDef{Colname: p.lowerName()}}}
	}
	return p.columnDefinition()
}

// partitionsLast orders the columns as Spark does, which is all that partitions change.
func (p *parser) partitionsLast(columns, partitioning []*pg.Node) []*pg.Node {
	for _, key := range partitioning {
		if name := key.GetColumnDef().Colname; key.GetColumnDef().TypeName == nil {
			i := slices.IndexFunc(columns, func(c *pg.Node) bool { return c.GetColumnDef().GetColname() == name })
			if i < 0 {
				p.invalid(p.previous(), `the table has no column "%s" to be partitioned by`, name)
			}
			key = columns[i]
			columns = slices.Delete(columns, i, i+1)
		}
		columns = append(columns, key)
	}
	return columns
}

func (p *parser) columnDefinition() *pg.Node {
	p.refuseAny("primary key", "foreign key", "unique (", "check (", "constraint")
	c := &pg.ColumnDef{Location: p.here(), IsLocal: true}
	c.Colname = p.lowerName()
	c.TypeName = p.columnType()
	for {
		p.skipComment()
		constraint := &pg.Constraint{Location: p.here()}
		switch {
		case p.take("not null"):
			constraint.Contype = pg.ConstrType_CONSTR_NOTNULL
		case p.take("primary key"):
			constraint.Contype = pg.ConstrType_CONSTR_PRIMARY
		case p.take("default"):
			constraint.Contype, constraint.RawExpr = pg.ConstrType_CONSTR_DEFAULT, p.defaultValue()
		default:
			p.refuseAny("generated", "check", "unique", "references", "with (")
			return &pg.Node{Node: &pg.Node_ColumnDef{ColumnDef: c}}
		}
		c.Constraints = append(c.Constraints, &pg.Node{Node: &pg.Node_Constraint{Constraint: constraint}})
	}
}

// defaultValue leaves a literal to be read as its column's type.
func (p *parser) defaultValue() *pg.Node {
	start, value := p.peek(), p.value()
	if literal := value.GetTypeCast().GetArg(); literal.GetAConst() != nil && start.key != "interval" {
		return literal
	}
	return value
}
