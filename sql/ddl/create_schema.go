package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

func checkSchemaName(name string) error {
	if strings.HasPrefix(name, "pg_") {
		return pgerr.New(pgerr.ReservedName, `unacceptable schema name "%s"`, name).
			WithDetail(`The prefix "pg_" is reserved for system schemas.`)
	}
	return nil
}

func createSchema(a *query.Analyzer, n *pg.CreateSchemaStmt) (command.Command, error) {
	schema := &catalog.Object{OID: a.Catalog.NewOID(), Kind: catalog.Schema, Name: n.Schemaname}
	if n.Authrole != nil {
		owner, err := findRole(a, n.Authrole)
		if err == nil {
			err = needToBecome(a, owner)
		}
		if err != nil {
			return nil, err
		}
		schema.Name = cmp.Or(schema.Name, owner.Name)
		schema.OwnerRole = owner.OID
	}
	if err := checkSchemaName(schema.Name); err != nil {
		return nil, err
	}
	if n.SchemaElts == nil {
		return create(a, schema, n.IfNotExists)
	}
	schema.OwnerRole = cmp.Or(schema.OwnerRole, a.Role)
	steps := []step{creating(schema)}
	elements := slices.SortedStableFunc(slices.Values(n.SchemaElts), func(x, y *pg.Node) int {
		first, _ := placeInSchema(x)
		second, _ := placeInSchema(y)
		return first - second
	})
	for _, element := range elements {
		steps = append(steps, func(a *query.Analyzer) (command.Command, error) {
			return createInSchema(a, schema, element)
		})
	}
	return scriptOf(a, "", steps...), nil
}

// placeInSchema returns the turn of an element of CREATE SCHEMA, and the relation that it makes or is about.
func placeInSchema(n *pg.Node) (int, *pg.RangeVar) {
	relations := []*pg.RangeVar{
		n.GetCreateSeqStmt().GetSequence(), n.GetCreateStmt().GetRelation(), n.GetViewStmt().GetView(),
		n.GetIndexStmt().GetRelation(), n.GetCreateTrigStmt().GetRelation(),
	}
	if i := slices.IndexFunc(relations, func(r *pg.RangeVar) bool { return r != nil }); i >= 0 {
		return i, relations[i]
	}
	return len(relations), &pg.RangeVar{} // a GRANT
}

// createInSchema runs an element as a statement of its own: as the schema's owner, and with it first on the path.
func createInSchema(a *query.Analyzer, schema *catalog.Object, element *pg.Node) (command.Command, error) {
	if _, r := placeInSchema(element); r.Schemaname != "" && r.Schemaname != schema.Name {
		return nil, pgerr.New(invalidSchemaDefinition,
			"CREATE specifies a schema (%s) different from the one being created (%s)", r.Schemaname, schema.Name)
	} else if r.Relpersistence == temp {
		return nil, invalidForTable("cannot create temporary relation in non-temporary schema")
	}
	statements, err := parser.Parse(syntax.Deparse(element))
	if err != nil {
		return nil, pgerr.Unsupported("an element of CREATE SCHEMA that is written in this way")
	}
	inner := query.New(a.Context, statements[0])
	c, err := Analyze(inner, statements[0].Node)
	return within(c, schema), err
}

const invalidSchemaDefinition pgerr.Code = "42P15"

// within has all steps of a command, and theirs in turn, analyzed in a new schema.
func within(c command.Command, schema *catalog.Object) command.Command {
	script, ok := c.(*command.Script)
	if !ok {
		return c
	}
	for i, analyze := range script.Steps {
		script.Steps[i] = func(ctx command.Context) (command.Command, error) {
			ctx.Role, ctx.FirstSchema = schema.OwnedBy(), schema.Name
			c, err := analyze(ctx)
			return within(c, schema), err
		}
	}
	return script
}
