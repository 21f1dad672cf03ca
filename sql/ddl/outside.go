package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// This file has the statements about tables that a provider keeps, outside the data folder.

// makerFor returns the provider that is to make a table: that of its schema if it can, or else the one for a format.
// It is nil for a table of the data folder.
func makerFor(a *query.Analyzer, table *catalog.Object, method string) catalog.Provider {
	if table.Kind != catalog.Table || a.Provider == nil {
		return nil
	}
	if schema := a.Catalog.Find(catalog.Schema.Class(), table.Schema, ""); schema != nil && method != "heap" {
		if provider := a.Provider(schema.Provider); isMaker(provider) {
			return provider
		}
	}
	if a.Files != nil && a.Files.IsLakeFormat(method) {
		return a.Provider(catalog.LocatedProvider)
	}
	return nil
}

// checkStoredHere refuses a table of the data folder that its user would take for one of an attached source.
func checkStoredHere(a *query.Analyzer, table *catalog.Object, method string) error {
	schema := a.Catalog.Find(catalog.Schema.Class(), table.Schema, "")
	isAttached := schema != nil && strings.HasPrefix(schema.Provider, catalog.AttachedProvider(""))
	if isAttached && table.Kind == catalog.Table && method != "heap" {
		return pgerr.Unsupported(`making a table in the schema "%s" of %s`, schema.Name, schema.Provider).
			WithHint("It is only read. Make the table in another schema.")
	}
	return nil
}

func isMaker(p catalog.Provider) bool {
	_, ok := p.(catalog.TableMaker)
	return ok
}

// checkOutside checks the clauses of a table that a provider is to make.
func checkOutside(table *catalog.Object, n *pg.IntoClause) error {
	if table.IsTemporary() || n.Rel.Relpersistence == unlogged || n.OnCommit > pg.OnCommitAction_ONCOMMIT_NOOP ||
		n.TableSpaceName != "" {
		return pgerr.Unsupported("a lake table that is temporary, unlogged or in a tablespace")
	}
	return nil
}

// creatingOutside returns the step that has a provider make a table. The draft has only its name and its columns.
func creatingOutside(draft *catalog.Object, method string, clauses []*pg.Node, notNull []string) step {
	return func(a *query.Analyzer) (command.Command, error) {
		d := catalog.TableDefinition{Format: method, NotNull: notNull, Options: map[string]string{}}
		for _, node := range clauses {
			option := node.GetDefElem()
			if _, isRepeated := d.Options[option.Defname]; isRepeated {
				return nil, pgerr.New(pgerr.InvalidParameterValue, `parameter "%s" specified more than once`, option.Defname)
			}
			if err := checkMaySet(a, option.Defname); err != nil {
				return nil, err
			}
			d.Options[option.Defname] = optionValue(option)
		}
		table := catalog.NewExternalTable(draft.Provider, draft.Schema, draft.Name, nil)
		table.OID = draft.OID
		if err := a.Catalog.Clash(table); err != nil {
			return nil, err
		}
		columns := draft.Clone()
		columns.Provider = ""
		var err error
		if d.Fields, err = a.Resolver().Fields(columns); err != nil {
			return nil, err
		}
		if err := a.Provider(draft.Provider).(catalog.TableMaker).NewTable(a.Env.Context(), table, d); err != nil {
			return nil, err
		}
		return create(a, table, false)
	}
}

func optionValue(option *pg.DefElem) string {
	if word := option.Arg.GetTypeName(); word != nil {
		return strings.Join(syntax.Names(word.Names), ".")
	} else if option.Arg == nil && option.Defname == catalog.WritableOption {
		return "true"
	}
	return syntax.OptionText(option)
}

func checkMaySet(a *query.Analyzer, option string) error {
	if option == catalog.LocationOption || option == catalog.WritableOption {
		return a.Privileges.NeedSuperuser(`set the option "` + option + `"`)
	}
	return nil
}

var errLakeColumn = pgerr.Unsupported("a column of a lake table with a domain, a collation, a default or a constraint").
	WithHint("Only NOT NULL may be given, and only when the table is made.")

// addPlainColumn is addColumn for a provider's table.
func addPlainColumn(a *query.Analyzer, draft *catalog.Object, n *pg.ColumnDef) (notNull bool, _ error) {
	constraints, err := addColumn(a, draft, n)
	if err != nil {
		return false, err
	}
	for _, c := range constraints {
		if c.Contype != pg.ConstrType_CONSTR_NOTNULL && c.Contype != pg.ConstrType_CONSTR_NULL {
			return false, errLakeColumn
		}
		notNull = notNull || c.Contype == pg.ConstrType_CONSTR_NOTNULL
	}
	f, err := a.TypeName(n.TypeName)
	if err == nil && (f.Domain != 0 || n.CollClause != nil) {
		err = errLakeColumn
	}
	return notNull, err
}

func createOutside(a *query.Analyzer, draft *catalog.Object, n *pg.CreateStmt) (command.Command, error) {
	var required []string
	for _, element := range n.TableElts {
		column := element.GetColumnDef()
		if column == nil {
			return nil, a.AtNode(element, pgerr.Unsupported("a lake table with LIKE or a constraint"))
		}
		notNull, err := addPlainColumn(a, draft, column)
		if err != nil {
			return nil, a.AtNode(element, err)
		} else if notNull {
			required = append(required, column.Colname)
		}
	}
	return scriptOf(a, "", creatingOutside(draft, n.AccessMethod, n.Options, required)), nil
}

// alterable returns nil for a table that is not a provider's, or cannot be changed.
func alterable(a *query.Analyzer, table *catalog.Object) (opened catalog.AlterableTable, _ error) {
	if !table.IsServed() || catalog.IsSystemSchema(table.Schema) {
		return nil, nil
	}
	rows, err := a.Resolver().Open(table)
	opened, _ = rows.(catalog.AlterableTable)
	return opened, err
}

// alteringOutside returns the steps that lock a provider's table, and then give it its next version, if there is one.
func alteringOutside(oid catalog.OID, next func(context.Context, catalog.AlterableTable) (catalog.Storage, error)) []step {
	locking := func(a *query.Analyzer) (command.Command, error) {
		return &command.Query{Locks: []command.LockedTable{{Table: a.Catalog.Object(oid), Mode: command.KeepOutAll}}}, nil
	}
	return []step{locking, func(a *query.Analyzer) (command.Command, error) {
		table, err := alterable(a, a.Catalog.Object(oid))
		if table == nil {
			return nil, cmp.Or(err, query.CheckManaged(a.Catalog.Object(oid)))
		}
		version, err := next(a.Env.Context(), table)
		if version == nil || err != nil {
			return nil, err
		}
		return &command.Define{Change: func(e *catalog.Editor) error { return e.SetStorage(oid, version) }}, nil
	}}
}

func addColumnOutside(a *query.Analyzer, table *catalog.Object, n *pg.AlterTableCmd) (command.Command, error) {
	if err := a.CheckWritable(table); err != nil {
		return nil, err
	}
	fields, err := a.Resolver().Fields(table)
	if err != nil {
		return nil, err
	}
	def := n.Def.GetColumnDef()
	if slices.ContainsFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, def.Colname) }) {
		if n.MissingOk {
			return skipped(duplicateColumn(table, def.Colname)), nil
		}
		return nil, duplicateColumn(table, def.Colname)
	}
	draft := &catalog.Object{OID: table.OID, Kind: catalog.Table, Name: table.Name, Detail: catalog.NewDetail(catalog.Table)}
	if notNull, err := addPlainColumn(a, draft, def); err != nil || notNull {
		return nil, cmp.Or(err, error(errLakeColumn))
	}
	if fields, err = a.Resolver().Fields(draft); err != nil {
		return nil, err
	}
	widened := func(_ context.Context, t catalog.AlterableTable) (catalog.Storage, error) {
		return t.WithColumn(fields[0])
	}
	return scriptOf(a, "", alteringOutside(table.OID, widened)...), nil
}

func emptied(ctx context.Context, t catalog.AlterableTable) (catalog.Storage, error) {
	return t.Emptied(ctx)
}

// vacuumOutside returns no steps for a table that is only read.
func vacuumOutside(a *query.Analyzer, table *catalog.Object, isFull bool) ([]step, error) {
	if opened, _ := alterable(a, table); opened == nil {
		return nil, nil
	}
	return alteringOutside(table.OID, func(ctx context.Context, t catalog.AlterableTable) (catalog.Storage, error) {
		if isFull {
			return t.Compacted(ctx)
		}
		return nil, t.Expire(ctx)
	}), a.Privileges.NeedOwner(table)
}

// renameOutside returns nil unless the statement renames a table that its provider can.
func renameOutside(a *query.Analyzer, n *pg.RenameStmt) (*command.Define, error) {
	if n.RenameType != pg.ObjectType_OBJECT_TABLE {
		return nil, nil
	}
	table, _ := a.FindRelation(syntax.NameParts(n.Relation))
	if table == nil || !isMovable(table) {
		return nil, nil
	}
	renamed, action := table.Storage().(catalog.MovableStorage).Rename(n.Newname)
	define, err := redefine(a, table, func(edited *catalog.Object) error {
		edited.Name = n.Newname
		edited.SetStorage(renamed)
		return cmp.Or(a.Privileges.NeedCreate(edited), a.Catalog.Clash(edited))
	})
	if err == nil {
		define.Outside = map[*catalog.Object]func(context.Context) error{table: action}
	}
	return define, err
}

func isMovable(o *catalog.Object) bool {
	_, ok := o.Storage().(catalog.MovableStorage)
	return ok
}
