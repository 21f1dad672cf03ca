package ddl

// What the definitions of other dialects need beside PostgreSQL's.

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// inTurn runs several definitions as one statement.
func inTurn(a *query.Analyzer, statements []*pg.Node) command.Command {
	var steps []step
	for _, n := range statements {
		steps = append(steps, func(a *query.Analyzer) (command.Command, error) { return Analyze(a, n) })
	}
	return scriptOf(a, "CREATE", steps...)
}

// withTemporaryUsers adds what a dialect drops along with some objects, and tells the client of it.
func withTemporaryUsers(a *query.Analyzer, objects []*catalog.Object, define *command.Define) []*catalog.Object {
	for i := 0; i < len(objects) && a.Dialect.DropsTemporary; i++ {
		isLost := func(use catalog.Use) bool { return use.OID == objects[i].OID }
		for _, o := range slices.Concat(a.Catalog.OfKind(catalog.View), a.Catalog.OfKind(catalog.Function)) {
			isListed := slices.ContainsFunc(objects, func(other *catalog.Object) bool { return other.OID == o.OID })
			if o.Schema == a.TempSchema && slices.ContainsFunc(o.Text().Uses, isLost) && !isListed {
				objects = append(objects, o)
				define.Notices = append(define.Notices,
					pgerr.New(pgerr.SuccessfulCompletion, "drop cascades to temporary %s %s", o.Kind, o.Name))
			}
		}
	}
	return objects
}

// makingRoom is the step that drops what a definition replaces. It fails if anything that stays uses that.
func makingRoom(old ...*catalog.Object) step {
	return func(a *query.Analyzer) (command.Command, error) {
		for _, o := range old {
			if err := a.Privileges.NeedOwner(o); err != nil {
				return nil, err
			}
		}
		define := &command.Define{}
		dropped := withTemporaryUsers(a, old, define)
		define.Change = func(e *catalog.Editor) error { return e.Drop(dropped, false) }
		return define, nil
	}
}

// replacedOverloads returns the functions of a new one's name that it cannot just take the place of.
func replacedOverloads(a *query.Analyzer, o *catalog.Object) []*catalog.Object {
	return slices.DeleteFunc(slices.Clone(a.Catalog.Overloads(o.Kind.Class(), o.Name, o.Schema)),
		func(old *catalog.Object) bool {
			return old.Kind != o.Kind ||
				old.Signature().Takes(o.Signature().Params) && checkRoutineReplacement(old, o) == nil
		})
}

// inferResult gives a function the type of its body, or the columns if it gives a table.
func inferResult(a *query.Analyzer, o *catalog.Object, isTable bool) error {
	r := o.Function()
	r.SetOf, r.Text = isTable, &catalog.Text{SQL: a.Statement.Text, Dialect: a.Dialect.Name}
	var fields []types.Field
	_, err := a.Record(r.Text.SQL, func(a *query.Analyzer) (err error) {
		fields, err = a.BodyColumns(o)
		return err
	})
	for _, f := range fields {
		if r.Result = catalog.RefOf(f); isTable {
			r.Modes, r.Outputs = r.Modes+"t", append(r.Outputs, catalog.Param{Name: f.Name, Type: r.Result})
		}
	}
	if len(fields) > 1 {
		r.Result = catalog.TypeRef{OID: types.AnyRecord.OID, Typmod: types.NoTypmod}
	}
	return err
}
