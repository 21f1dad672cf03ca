package analyzer

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func (a *analyzer) definition(node *pg.Node) (Command, error) {
	switch n := node.Node.(type) {
	case *pg.Node_CreateStmt:
		return a.createTable(n.CreateStmt)
	case *pg.Node_CreateTableAsStmt:
		return a.createTableAs(n.CreateTableAsStmt)
	case *pg.Node_ViewStmt:
		return a.createView(n.ViewStmt)
	case *pg.Node_CreateSchemaStmt:
		return a.createSchema(n.CreateSchemaStmt)
	case *pg.Node_DropStmt:
		return a.drop(n.DropStmt)
	case *pg.Node_RenameStmt:
		return a.rename(n.RenameStmt)
	case *pg.Node_AlterObjectSchemaStmt:
		return a.setSchema(n.AlterObjectSchemaStmt)
	}
	return nil, unsupported(node)
}

// skipped is a definition that IF EXISTS or IF NOT EXISTS has turned from an error into a notice.
func skipped(tag string, cause error) *Define {
	return &Define{Tag: tag, Notices: []*pgerr.Error{skipping(cause)}}
}

func skipping(cause error) *pgerr.Error {
	e := pgerr.From(cause)
	return pgerr.New(e.Code, "%s, skipping", e.Message)
}

func (a *analyzer) createSchema(n *pg.CreateSchemaStmt) (Command, error) {
	switch {
	case n.SchemaElts != nil || n.Authrole != nil:
		return nil, pgerr.Unsupported("CREATE SCHEMA with contents or AUTHORIZATION")
	case strings.HasPrefix(n.Schemaname, "pg_"):
		return nil, pgerr.New(pgerr.ReservedName, `unacceptable schema name "%s"`, n.Schemaname)
	case n.IfNotExists && a.Catalog.HasSchema(n.Schemaname):
		return skipped("CREATE SCHEMA", pgerr.New(pgerr.DuplicateSchema, `schema "%s" already exists`, n.Schemaname)), nil
	}
	return &Define{Tag: "CREATE SCHEMA", Change: func(e *catalog.Editor) error { return e.CreateSchema(n.Schemaname) }}, nil
}

// newRelation returns a relation in the schema where a name puts it.
func (a *analyzer) newRelation(n *pg.RangeVar, temporary bool) (*catalog.Relation, error) {
	schema, name, err := a.splitName(nameParts(n))
	path := a.Env.Session().Schemas
	switch temporary = temporary || n.Relpersistence == "t"; {
	case err != nil:
		return nil, err
	case temporary && schema != "" && schema != a.TempSchema:
		return nil, pgerr.New(pgerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema")
	case temporary:
		schema = a.TempSchema
	case schema == "" && len(path) == 0:
		return nil, pgerr.New(pgerr.InvalidSchemaName, "no schema has been selected to create in")
	case schema == "":
		schema = path[0]
	}
	return &catalog.Relation{OID: catalog.NewOID(), Schema: schema, Name: name, Columns: []catalog.Column{}}, nil
}

func (a *analyzer) creating(r *catalog.Relation) catalog.Change {
	temporary := r.Schema == a.TempSchema
	return func(e *catalog.Editor) error {
		if temporary && !e.HasSchema(r.Schema) {
			if err := e.CreateSchema(r.Schema); err != nil {
				return err
			}
		}
		return e.Create(r)
	}
}

func (a *analyzer) exists(r *catalog.Relation) error {
	if a.Catalog.Find(r.Name, r.Schema) == nil {
		return nil
	}
	return pgerr.New(pgerr.DuplicateTable, `relation "%s" already exists`, r.Name)
}

func fieldsOfColumns(columns []catalog.Column) []types.Field {
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		fields[i] = c.Field
	}
	return fields
}

// checkColumns refuses columns that a relation cannot have.
func checkColumns(columns []catalog.Column) error {
	const mostColumns = 1600
	if len(columns) > mostColumns {
		return pgerr.New(pgerr.TooManyColumns, "tables can have at most %d columns", mostColumns)
	}
	for _, c := range columns {
		if c.Type.Category == types.CategoryUnknown || c.Type.Category == types.CategoryPseudo && c.Type.Fields == nil {
			return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, c.Name, c.Type)
		}
	}
	return checkDistinctNames(fieldsOfColumns(columns))
}

func checkTableOptions(options []*pg.Node, onCommit pg.OnCommitAction, placement string) error {
	if options != nil || placement != "" || onCommit > pg.OnCommitAction_ONCOMMIT_PRESERVE_ROWS {
		return pgerr.Unsupported("a table with storage options, a tablespace, an access method or ON COMMIT")
	}
	return nil
}

func (a *analyzer) createTable(n *pg.CreateStmt) (Command, error) {
	if n.InhRelations != nil || n.Partspec != nil || n.OfTypename != nil {
		return nil, pgerr.Unsupported("a table that inherits, is partitioned or is typed")
	}
	if err := checkTableOptions(n.Options, n.Oncommit, n.Tablespacename+n.AccessMethod); err != nil {
		return nil, err
	}
	table, err := a.newRelation(n.Relation, false)
	if err != nil {
		return nil, err
	}
	if err := a.exists(table); err != nil && n.IfNotExists {
		return skipped("CREATE TABLE", err), nil
	}
	if table.Columns, err = each(n.TableElts, a.columnDefinition); err != nil {
		return nil, err
	}
	table.Source = a.NewTable(fieldsOfColumns(table.Columns))
	return &Define{Tag: "CREATE TABLE", Change: a.creating(table)}, checkColumns(table.Columns)
}

func (a *analyzer) columnDefinition(node *pg.Node) (c catalog.Column, err error) {
	n := node.GetColumnDef()
	if n == nil {
		return c, unsupported(node)
	}
	if name := names(n.TypeName.Names); slices.Contains([]string{"serial", "bigserial", "smallserial"}, name[len(name)-1]) {
		return c, pgerr.Unsupported("a serial column")
	}
	if c.Field, err = a.typeName(n.TypeName); err == nil && n.CollClause != nil {
		err = checkCollation(n.CollClause)
	}
	c.Name = n.Colname
	for i := 0; i < len(n.Constraints) && err == nil; i++ {
		switch constraint := n.Constraints[i].GetConstraint(); constraint.Contype {
		case pg.ConstrType_CONSTR_NULL:
		case pg.ConstrType_CONSTR_NOTNULL:
			c.NotNull = true
		case pg.ConstrType_CONSTR_DEFAULT:
			if c.Default, err = a.standalone(constraint.RawExpr, "DEFAULT expressions"); err == nil {
				c.Default, err = a.assign(c.Default, c)
			}
		default:
			err = pgerr.Unsupported("a constraint of the kind %s", strings.TrimPrefix(constraint.Contype.String(), "CONSTR_"))
		}
	}
	return c, err
}

// resultColumns returns the columns of a relation that is made of a query's result.
func resultColumns(fields []types.Field, aliases []*pg.Node) ([]catalog.Column, error) {
	if len(aliases) > len(fields) {
		return nil, syntaxError("too many column names were specified")
	}
	columns := make([]catalog.Column, len(fields))
	for i, f := range fields {
		if columns[i].Field = f; i < len(aliases) {
			columns[i].Name = aliases[i].GetString_().Sval
		}
	}
	return columns, checkColumns(columns)
}

func (a *analyzer) createTableAs(n *pg.CreateTableAsStmt) (Command, error) {
	into := n.Into
	if n.Objtype != pg.ObjectType_OBJECT_TABLE || n.Query.GetSelectStmt() == nil {
		return nil, pgerr.Unsupported("a materialized view, or a table made by EXECUTE,")
	}
	if err := checkTableOptions(into.Options, into.OnCommit, into.TableSpaceName+into.AccessMethod); err != nil {
		return nil, err
	}
	query, err := a.queryCommand(n.Query)
	if err != nil {
		return nil, err
	}
	table, err := a.newRelation(into.Rel, false)
	if err != nil {
		return nil, err
	}
	if err := a.exists(table); err != nil && n.IfNotExists {
		return skipped("CREATE TABLE AS", err), nil
	}
	if table.Columns, err = resultColumns(query.Fields, into.ColNames); err != nil {
		return nil, err
	}
	if table.Source = a.NewTable(fieldsOfColumns(table.Columns)); into.SkipData {
		return &Define{Tag: "CREATE TABLE AS", Change: a.creating(table)}, nil
	}
	return &Insert{Table: table, Plan: query.Plan, Create: a.creating(table)}, nil
}
