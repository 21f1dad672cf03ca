package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

var viewParameters = methods.Parameters{
	"security_barrier": methods.IsBoolean,
	"security_invoker": methods.IsBoolean,
	"check_option": func(value string) bool {
		return strings.EqualFold(value, "local") || strings.EqualFold(value, "cascaded")
	},
}

// viewOptions returns those of CREATE VIEW, of which WITH CHECK OPTION is one.
func viewOptions(n *pg.ViewStmt) ([]string, error) {
	options := n.Options
	if n.WithCheckOption > pg.ViewCheckOption_NO_CHECK_OPTION {
		value := strings.ToLower(strings.TrimSuffix(n.WithCheckOption.String(), "_CHECK_OPTION"))
		options = append(slices.Clip(options), pg.MakeSimpleDefElemNode("check_option", pg.MakeStrNode(value), -1))
	}
	return viewParameters.Check(options)
}

// checkCheckOption refuses it for a view that cannot be written.
func checkCheckOption(a *query.Analyzer, view *catalog.Object) error {
	if view.Kind != catalog.View || view.Option("check_option") == "" {
		return nil
	}
	_, obstacle, err := a.WithoutRunning().SimpleView(view)
	if obstacle != "" {
		return pgerr.New(pgerr.FeatureNotSupported, "WITH CHECK OPTION is supported only on automatically updatable views").
			WithHint("Views that %s are not automatically updatable.", obstacle)
	}
	return err
}

// alterOptions is SET (...) and RESET (...) for a table or a view made with SQL.
func alterOptions(a *query.Analyzer, o *catalog.Object, n *pg.AlterTableCmd) (command.Command, error) {
	check := methods.CheckTableOptions
	if o.Kind == catalog.View {
		check = viewParameters.Check
	}
	if o.IsPartitioned() && n.Subtype == pg.AlterTableType_AT_SetRelOptions {
		return nil, errNoStorageOfItsOwn
	}
	options, err := editedOptions(o.StorageOptions(), n, check)
	if err != nil {
		return nil, err
	}
	return redefine(a, o, func(o *catalog.Object) error {
		if !o.SetStorageOptions(options) {
			return pgerr.New(pgerr.WrongObjectType, `%s "%s" takes no options`, o.Kind, o.Name)
		}
		return checkCheckOption(a, o)
	})
}

// editedOptions returns a list after SET (...) or RESET (...).
func editedOptions(options []string, n *pg.AlterTableCmd, check func([]*pg.Node) ([]string, error)) ([]string, error) {
	given := n.Def.GetList().GetItems()
	kept := withoutOptions(options, given)
	if n.Subtype == pg.AlterTableType_AT_SetRelOptions || n.Subtype == pg.AlterTableType_AT_SetOptions {
		added, err := check(given)
		return slices.Concat(kept, added), err
	}
	if slices.ContainsFunc(given, func(n *pg.Node) bool { return n.GetDefElem().Arg != nil }) {
		return nil, syntax.Error("RESET must not include values for parameters")
	}
	return kept, nil
}

func withoutOptions(options []string, named []*pg.Node) []string {
	return slices.Concat(slices.DeleteFunc(slices.Clone(options), func(option string) bool {
		return slices.ContainsFunc(named, func(n *pg.Node) bool {
			return strings.HasPrefix(option, methods.ParameterName(n.GetDefElem())+"=")
		})
	}))
}

func setReplicaIdentity(a *query.Analyzer, table *catalog.Object, n *pg.ReplicaIdentityStmt) (command.Command, error) {
	var key catalog.Constraint
	if n.Name != "" {
		i := table.ConstraintNamed(n.Name)
		if i < 0 && a.Catalog.Find(catalog.Relations, n.Name, table.Schema) == nil {
			return nil, pgerr.New(pgerr.UndefinedObject, `index "%s" for table "%s" does not exist`, n.Name, table.Name)
		}
		if i >= 0 {
			key = table.Constraints()[i]
		}
		if key.Deferrable || key.Kind == catalog.ComputedKey {
			return nil, pgerr.New(pgerr.FeatureNotSupported, `cannot use index "%s" as replica identity`, n.Name)
		}
		if !key.IsKey() || slices.ContainsFunc(key.Columns, func(id int) bool { return !table.Column(id).NotNull }) {
			return nil, pgerr.New(pgerr.WrongObjectType, `index "%s" cannot be used as replica identity`, n.Name).
				WithDetail("It must be unique, and on columns of this table that are NOT NULL.")
		}
	}
	return redefine(a, table, func(o *catalog.Object) error {
		o.Table().ReplicaIdentity, o.Table().ReplicaKey = n.IdentityType, key.OID
		return nil
	})
}
