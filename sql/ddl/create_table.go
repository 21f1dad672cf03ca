package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var commitActions = map[pg.OnCommitAction]string{
	pg.OnCommitAction_ONCOMMIT_DROP:        "drop",
	pg.OnCommitAction_ONCOMMIT_DELETE_ROWS: "delete rows",
}

// newTable returns a table or a materialized view without columns.
func newTable(a *query.Analyzer, kind catalog.Kind, n *pg.IntoClause) (*catalog.Object, error) {
	table, err := newRelation(a, kind, n.Rel)
	if err != nil {
		return nil, err
	}
	if maker := makerFor(a, table, n.AccessMethod); maker != nil {
		table.Provider = maker.Name()
		return table, checkOutside(table, n)
	}
	if err := checkStoredHere(a, table, n.AccessMethod); err != nil {
		return nil, err
	}
	isUnlogged := n.Rel.Relpersistence == unlogged
	if isUnlogged && kind == catalog.MaterializedView {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "materialized views cannot be unlogged")
	}
	options, err := methods.CheckTableOptions(n.Options)
	err = cmp.Or(methods.CheckTablespace(n.TableSpaceName), methods.CheckTableMethod(n.AccessMethod), err)
	if err != nil {
		return nil, err
	}
	if n.OnCommit > pg.OnCommitAction_ONCOMMIT_NOOP && !table.IsTemporary() {
		return nil, pgerr.New(pgerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	switch d := table.Detail.(type) {
	case *catalog.TableDetail:
		d.Unlogged, d.StorageOptions, d.OnCommit = isUnlogged, options, commitActions[n.OnCommit]
	case *catalog.MaterializedViewDetail:
		d.StorageOptions = options
	}
	return table, nil
}

// createTable makes the table with bare columns, and then adds the rest as ALTER TABLE would.
func createTable(a *query.Analyzer, n *pg.CreateStmt) (command.Command, error) {
	if n.InhRelations != nil && n.Partbound == nil {
		return nil, pgerr.Unsupported("CREATE TABLE ... INHERITS")
	}
	if n.OfTypename != nil {
		return nil, pgerr.Unsupported("CREATE TABLE ... OF")
	}
	table, err := newTable(a, catalog.Table, &pg.IntoClause{
		Rel:            n.Relation,
		OnCommit:       n.Oncommit,
		Options:        n.Options,
		TableSpaceName: n.Tablespacename,
		AccessMethod:   n.AccessMethod,
	})
	if err != nil {
		return nil, err
	}
	if err := clash(a, table); err != nil && n.IfNotExists {
		return skipped(err), nil
	}
	if table.IsExternal() && (n.Partspec != nil || n.Partbound != nil) {
		return nil, pgerr.Unsupported("PARTITION BY or PARTITION OF for a lake table").
			WithHint("Use WITH (partition_by = ...).")
	}
	if table.IsExternal() {
		return createOutside(a, table, n)
	}
	var own, foreign, attach []step
	if n.Partbound != nil {
		if attach, err = partitionOf(a, table, n); err != nil {
			return nil, err
		}
	}
	var keys newKeys
	var simple *[]columnConstraint // those of the last step, if it takes more
	for _, element := range n.TableElts {
		var constraints []columnConstraint
		switch e := element.Node.(type) {
		case *pg.Node_ColumnDef:
			if n.Partbound != nil {
				constraints, err = constrainInherited(table, e.ColumnDef)
			} else {
				constraints, err = addColumn(a, table, e.ColumnDef)
			}
		case *pg.Node_TableLikeClause:
			var steps []step
			steps, err = like(a, table, e.TableLikeClause)
			own, simple = append(own, steps...), nil
		default:
			constraints = []columnConstraint{{Constraint: element.GetConstraint()}}
		}
		if err != nil {
			return nil, a.AtNode(element, err)
		}
		for _, c := range constraints {
			switch {
			case isKey(c) && keys.absorb(c):
			case isKey(c):
				own, simple = append(own, keys.add(table.OID, c)), nil
			case c.Contype == pg.ConstrType_CONSTR_FOREIGN: // which may refer to a key further down
				foreign = append(foreign, constrain(table.OID, c))
			case !isOfColumnAlone(c):
				own, simple = append(own, constrain(table.OID, c)), nil
			case simple == nil:
				simple = &[]columnConstraint{c}
				own = append(own, constrainAll(table.OID, simple))
			default:
				*simple = append(*simple, c)
			}
		}
	}
	if n.Partspec != nil {
		if err := partitionBy(a, table, n); err != nil {
			return nil, err
		}
	}
	return scriptOf(a, "", slices.Concat([]step{creating(table)}, attach, own, foreign)...), nil
}

var serialTypes = map[string]*types.Type{
	"smallserial": types.Int2, "serial2": types.Int2,
	"serial": types.Int4, "serial4": types.Int4,
	"bigserial": types.Int8, "serial8": types.Int8,
}

// serialType returns the integer type behind serial or one of its like, and otherwise nil.
func serialType(n *pg.TypeName) *types.Type {
	if name := syntax.Names(n.Names); len(name) == 1 && n.ArrayBounds == nil {
		return serialTypes[name[0]]
	}
	return nil
}

// addColumn appends a bare column, and returns what is still to be added to it.
func addColumn(a *query.Analyzer, table *catalog.Object, n *pg.ColumnDef) (_ []columnConstraint, err error) {
	var constraints []columnConstraint
	f := types.Field{Type: serialType(n.TypeName), Typmod: types.NoTypmod}
	if f.Type != nil {
		sequence := &pg.Constraint{Contype: pg.ConstrType_CONSTR_IDENTITY}
		constraints = append(constraints, columnConstraint{Constraint: sequence, column: n.Colname})
	} else if f, err = a.TypeName(n.TypeName); err != nil {
		return nil, err
	}
	f.Name = n.Colname
	if err := cmp.Or(checkColumnDefinition(n), methods.CheckColumnStorage(n, f.Type)); err != nil {
		return nil, err
	}
	collation, err := a.DeclaredCollation(n.CollClause, f)
	if err != nil {
		return nil, err
	}
	if constraints, err = withConstraintsOf(constraints, n); err != nil {
		return nil, err
	}
	if err := addField(table, f, collation); err != nil {
		return nil, err
	}
	table.Columns()[len(table.Columns())-1].Tuning = tuningOf(catalog.Tuning{}, n)
	return constraints, nil
}

func withConstraintsOf(constraints []columnConstraint, n *pg.ColumnDef) ([]columnConstraint, error) {
	for _, node := range n.Constraints {
		c := node.GetConstraint()
		if c.Contype < pg.ConstrType_CONSTR_ATTR_DEFERRABLE {
			constraints = append(constraints, columnConstraint{Constraint: proto.Clone(c).(*pg.Constraint), column: n.Colname})
			continue
		}
		// The rest, such as DEFERRABLE, are attributes of the key before them.
		if len(constraints) == 0 || constraints[len(constraints)-1].Contype < pg.ConstrType_CONSTR_PRIMARY {
			return nil, syntax.Error("misplaced DEFERRABLE or INITIALLY clause")
		}
		last := constraints[len(constraints)-1]
		last.Initdeferred = last.Initdeferred || c.Contype == pg.ConstrType_CONSTR_ATTR_DEFERRED
		last.Deferrable = last.Deferrable || last.Initdeferred || c.Contype == pg.ConstrType_CONSTR_ATTR_DEFERRABLE
	}
	return constraints, nil
}

func checkColumnDefinition(n *pg.ColumnDef) error {
	has := func(kind pg.ConstrType) bool {
		return slices.ContainsFunc(n.Constraints, func(c *pg.Node) bool { return c.GetConstraint().Contype == kind })
	}
	switch {
	case n.TypeName.Setof:
		return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" cannot be declared SETOF`, n.Colname)
	case has(pg.ConstrType_CONSTR_NULL) && (has(pg.ConstrType_CONSTR_NOTNULL) || has(pg.ConstrType_CONSTR_IDENTITY)):
		return syntax.Error(`conflicting NULL/NOT NULL declarations for column "%s"`, n.Colname)
	}
	return nil
}

func addField(o *catalog.Object, f types.Field, collation string) error {
	const mostColumns = 1600
	switch {
	case len(o.Columns()) == mostColumns:
		return pgerr.New(pgerr.TooManyColumns, "tables can have at most %d columns", mostColumns)
	case f.Type == types.Unknown || f.Type == types.Void || f.Type.IsPseudo():
		return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, f.Name, f.Type)
	case o.ColumnSpelled(f.Name) >= 0:
		return pgerr.New(pgerr.DuplicateColumn, `column "%s" of "%s" is specified more than once`, f.Name, o.Name)
	case catalog.RefOf(f).Uses(o):
		return pgerr.New(pgerr.InvalidTableDefinition, "composite type %s cannot be made a member of itself", o.Name)
	}
	o.AddColumn(catalog.Column{Name: f.Name, Type: catalog.RefOf(f), Collation: collation})
	return nil
}

// recordDefault analyzes a default or, with its table, a generated column's expression, for storing.
func recordDefault(a *query.Analyzer, n *pg.Node, to catalog.Column, table *catalog.Object) (*catalog.Text, error) {
	n, err := a.InPostgresText(n)
	if err != nil {
		return nil, err
	}
	return a.RecordExpr(n, func(a *query.Analyzer, n *pg.Node) (err error) {
		var row []expr.Expr
		if table != nil {
			if row, err = a.Placeholders(table); err != nil {
				return err
			}
		}
		e, err := a.OverColumns(n, "DEFAULT expressions", table, row)
		if err != nil {
			return err
		}
		if table != nil && dml.IsMutable(a, e) {
			return pgerr.New(pgerr.InvalidObjectDefinition, "generation expression is not immutable")
		}
		for i := range row {
			c := table.Columns()[i]
			if (c.Generated || c.ID == to.ID) && plan.SetOf(row[i].(*expr.Column)).Touches(e) {
				return pgerr.New(pgerr.InvalidObjectDefinition,
					`cannot use generated column "%s" in column generation expression`, c.Name)
			}
		}
		f, err := a.Resolver().Field(to.Type)
		if err != nil {
			return err
		}
		f.Name = to.Name
		_, err = a.AssignTo(e, f)
		return err
	})
}
