package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/sqlhash"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// partitionBy gives a new table, which has its columns, its partition key.
func partitionBy(a *query.Analyzer, table *catalog.Object, n *pg.CreateStmt) error {
	const mostParts = 32
	by, parts := &table.Table().Partitioning, n.Partspec.PartParams
	strategy := catalog.Strategy(strings.TrimPrefix(n.Partspec.Strategy.String(), "PARTITION_STRATEGY_"))
	switch {
	case len(parts) > mostParts:
		return pgerr.New(pgerr.TooManyColumns, "cannot partition using more than %d columns", mostParts)
	case strategy == catalog.ByList && len(parts) > 1:
		return invalidDefinition(`cannot use "list" partition strategy with more than one column`)
	case n.AccessMethod != "":
		return neverSupported("specifying a table access method is not supported on a partitioned table")
	case n.Options != nil:
		return errNoStorageOfItsOwn
	}
	for _, node := range parts {
		part, err := keyPart(a, table, strategy, node.GetPartitionElem())
		if err != nil {
			return a.AtNode(node, err)
		}
		by.Key = append(by.Key, part)
	}
	by.Strategy = strategy
	if slices.ContainsFunc(
		table.Columns(),
		func(c catalog.Column) bool { return c.Generated && table.IsInPartitionKey(c.ID) },
	) {
		return errGeneratedKey
	}
	return nil
}

var (
	errNoStorageOfItsOwn = pgerr.New(pgerr.WrongObjectType, "cannot specify storage parameters for a partitioned table")
	errGeneratedKey      = invalidDefinition("cannot use generated column in partition key")
)

var systemColumns = []string{"ctid", "tableoid", "xmin", "xmax", "cmin", "cmax"}

func keyPart(
	a *query.Analyzer,
	table *catalog.Object,
	strategy catalog.Strategy,
	n *pg.PartitionElem,
) (part catalog.KeyPart, err error) {
	value, name := n.Expr, n.Name
	if path := cmp.Or(value.GetCollateClause().GetArg(), value).GetColumnRef().GetFields(); len(path) == 1 {
		name = syntax.Names(path)[0]
	}
	switch i := table.ColumnNamed(name); {
	case i >= 0:
		part.Column = table.Columns()[i].ID
	case slices.Contains(systemColumns, name):
		return part, invalidDefinition(`cannot use system column "%s" in partition key`, name)
	case value == nil:
		return part, pgerr.New(pgerr.UndefinedColumn, `column "%s" named in partition key does not exist`, name)
	}
	if value == nil {
		value = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(name)}, -1)
	}
	if n.Collation != nil {
		value = &pg.Node{
			Node: &pg.Node_CollateClause{CollateClause: &pg.CollateClause{Arg: value, Collname: n.Collation, Location: -1}},
		}
	}
	part.Text, err = a.RecordExpr(value, func(a *query.Analyzer, value *pg.Node) error {
		row, err := a.Placeholders(table)
		if err != nil {
			return err
		}
		e, err := a.OverColumns(value, "partition key expressions", table, row)
		if err != nil {
			return err
		}
		if part.Type = query.RefOfType(e.Type()); part.Column != 0 {
			part.Type = table.Column(part.Column).Type
		}
		if value.GetRowExpr() != nil {
			return invalidForTable("a partition key cannot have the pseudo-type record")
		}
		if class := hashClass(a, n.Opclass); class != nil && strategy == catalog.ByHash {
			return useHashClass(a, class, e)
		}
		return checkKeyPart(a, e, strategy, n)
	})
	return part, err
}

func checkKeyPart(a *query.Analyzer, e expr.Expr, strategy catalog.Strategy, n *pg.PartitionElem) error {
	t, method, unfit := e.Type(), "btree", kernel.CheckComparable(e.Type())
	if strategy == catalog.ByHash {
		method, unfit = "hash", sqlhash.Check(t)
	}
	how, err := a.ComparisonOf(e)
	class := syntax.Names(n.Opclass)
	switch {
	case err != nil:
		return err
	case t == types.Unknown || t.IsPseudo():
		return pgerr.New(pgerr.InvalidTableDefinition, "a partition key cannot have the pseudo-type %s", t)
	case dml.IsMutable(a, e):
		return invalidDefinition("functions in partition key expression must be marked IMMUTABLE")
	case !expr.Any(e, expr.Is[*expr.Column]):
		return invalidDefinition("cannot use constant expression as partition key")
	case unfit != nil:
		return pgerr.New(pgerr.UndefinedObject, `data type %s has no default operator class for access method "%s"`, t, method)
	case strategy == catalog.ByHash && how.Equated != nil:
		return pgerr.Unsupported("PARTITION BY HASH under a nondeterministic collation")
	case len(class) > 0:
		return methods.CheckIndexElement(a, &pg.IndexElem{Opclass: n.Opclass}, method, t)
	}
	return nil
}

// checkCoversPartitionKey makes sure that rows with the same values in a unique key are in the same partition.
func checkCoversPartitionKey(table *catalog.Object, columns []int) error {
	for _, part := range table.Partitioning().Key {
		if part.Column == 0 {
			return neverSupported("unique constraints cannot be used when partition keys include expressions")
		}
		if !slices.Contains(columns, part.Column) {
			return neverSupported("unique constraint on partitioned table must include all partitioning columns")
		}
	}
	return nil
}

func invalidForTable(format string, args ...any) error {
	return pgerr.New(pgerr.InvalidTableDefinition, format, args...)
}

// boundOf works out FOR VALUES or DEFAULT, for a partition of a table.
func boundOf(a *query.Analyzer, parent *catalog.Object, n *pg.PartitionBoundSpec) (b *catalog.Bound, err error) {
	by := parent.Partitioning()
	b = &catalog.Bound{IsDefault: n.IsDefault, Modulus: int(n.Modulus), Remainder: int(n.Remainder)}
	switch {
	case n.IsDefault && by.Strategy == catalog.ByHash:
		return nil, invalidForTable("a hash-partitioned table may not have a default partition")
	case n.IsDefault:
	case !strings.EqualFold(n.Strategy, string(by.Strategy[:1])):
		return nil, invalidForTable("invalid bound specification for a %s partition", strings.ToLower(string(by.Strategy)))
	case by.Strategy == catalog.ByHash && b.Modulus < 1:
		return nil, invalidForTable("modulus for hash partition must be an integer value greater than zero")
	case by.Strategy == catalog.ByHash && b.Remainder >= b.Modulus:
		return nil, invalidForTable("remainder for hash partition must be less than modulus")
	case by.Strategy == catalog.ByList:
		b.In, err = listOf(a, by.Key[0], n.Listdatums)
	case by.Strategy == catalog.ByRange:
		if b.From, err = limitsOf(a, by.Key, "FROM", n.Lowerdatums); err == nil {
			b.To, err = limitsOf(a, by.Key, "TO", n.Upperdatums)
		}
	}
	return b, err
}

func listOf(a *query.Analyzer, part catalog.KeyPart, nodes []*pg.Node) (values []*string, _ error) {
	for _, n := range nodes {
		value, err := boundValue(a, part, n)
		if err != nil {
			return nil, err
		}
		isIt := func(other *string) bool { return other == value || other != nil && value != nil && *other == *value }
		if !slices.ContainsFunc(values, isIt) {
			values = append(values, value)
		}
	}
	return values, nil
}

func limitsOf(a *query.Analyzer, key []catalog.KeyPart, clause string, nodes []*pg.Node) ([]catalog.Limit, error) {
	if len(nodes) != len(key) {
		return nil, invalidForTable("%s must specify exactly one value per partitioning column", clause)
	}
	limits := make([]catalog.Limit, len(key))
	for i, n := range nodes {
		word := strings.Join(syntax.Names(n.GetColumnRef().GetFields()), ".")
		if limits[i].Infinite = map[string]int{"minvalue": -1, "maxvalue": 1}[word]; limits[i].Infinite == 0 {
			value, err := boundValue(a, key[i], n)
			if err != nil {
				return nil, err
			}
			if value == nil {
				return nil, invalidDefinition("cannot specify NULL in range bound")
			}
			limits[i].Value = *value
		}
		if i > 0 && limits[i-1].Infinite != 0 && limits[i].Infinite != limits[i-1].Infinite {
			return nil, a.AtNode(
				n,
				pgerr.New(pgerr.DatatypeMismatch, "every bound following MINVALUE or MAXVALUE must be the same"),
			)
		}
	}
	return limits, nil
}

// boundValue returns nil for NULL.
func boundValue(a *query.Analyzer, part catalog.KeyPart, n *pg.Node) (*string, error) {
	if syntax.NodesOf[*pg.ColumnRef](n) != nil {
		return nil, a.AtNode(n, neverSupported("cannot use column reference in partition bound expression"))
	}
	f, err := a.Resolver().Field(part.Type)
	if err != nil {
		return nil, err
	}
	f.Name = part.Text.SQL
	e, err := a.OverColumns(n, "partition bound", nil, nil)
	if err == nil {
		e, err = a.AssignTo(e, f)
	}
	if err != nil {
		return nil, a.AtNode(n, err)
	}
	value, err := (&expr.Interpreter{Env: a.Env}).Eval(e)
	if value == nil || err != nil {
		return nil, err
	}
	return new(query.EncodeLiteral(value, f.Type)), nil
}
