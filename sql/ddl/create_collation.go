package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/collation"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

var collationOptions = []string{"from", "locale", "lc_collate", "lc_ctype", "provider", "deterministic", "rules", "version"}

func createCollation(a *query.Analyzer, n *pg.DefineStmt) (command.Command, error) {
	o, err := newObject(a, catalog.CollationKind, syntax.Names(n.Defnames), false)
	if err = cmp.Or(err, syntax.CheckNotRepeated(n.Definition)); err != nil {
		return nil, err
	}
	given := map[string]string{}
	for _, node := range n.Definition {
		option := node.GetDefElem()
		if !slices.Contains(collationOptions, option.Defname) {
			return nil, syntax.Error(`collation attribute "%s" not recognized`, option.Defname)
		}
		given[option.Defname] = syntax.OptionText(option)
		if word := option.Arg.GetTypeName(); word != nil {
			given[option.Defname] = strings.Join(syntax.Names(word.Names), ".")
		}
	}
	if _, copies := given["from"]; copies {
		o.Detail, err = copiedCollation(a, n.Definition)
	} else {
		o.Detail, err = describedCollation(given)
	}
	if err != nil {
		return nil, err
	}
	return create(a, o, n.IfNotExists)
}

func copiedCollation(a *query.Analyzer, options []*pg.Node) (*catalog.CollationDetail, error) {
	if len(options) > 1 {
		return nil, syntax.Error("conflicting or redundant options")
	}
	name := options[0].GetDefElem().Arg
	model, err := a.FindCollation(syntax.Names(slices.Concat(name.GetList().GetItems(), name.GetTypeName().GetNames())))
	if err == nil && model.Key == catalog.DefaultCollation {
		err = pgerr.New(pgerr.InvalidObjectDefinition, `collation "default" cannot be copied`)
	}
	return &model.CollationDetail, err
}

func describedCollation(given map[string]string) (*catalog.CollationDetail, error) {
	provider := strings.ToLower(cmp.Or(given["provider"], "libc"))
	locale, hasLocale := given["locale"]
	isDeterministic, _ := number.ParseBool(cmp.Or(given["deterministic"], "true"))
	d := &catalog.CollationDetail{
		Provider:           "c",
		Locale:             cmp.Or(locale, given["lc_collate"]),
		IsNondeterministic: !isDeterministic,
	}
	isICU := provider == "icu"
	if isICU {
		d.Provider, d.Locale = "i", cmp.Or(locale, "und")
	}
	switch {
	case !isICU && provider != "libc":
		return nil, pgerr.New(pgerr.InvalidObjectDefinition, "unrecognized collation provider: %s", provider)
	case hasLocale && given["lc_collate"]+given["lc_ctype"] != "":
		return nil, syntax.Error("conflicting or redundant options")
	case !hasLocale && (isICU || given["lc_collate"] == "" || given["lc_ctype"] == ""):
		return nil, pgerr.New(pgerr.InvalidObjectDefinition, `parameter "locale" must be specified`)
	case !isICU && d.IsNondeterministic:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "nondeterministic collations not supported with this provider")
	case given["rules"] != "":
		return nil, pgerr.Unsupported("a collation with RULES")
	case !collation.IsKnown(d.Locale, isICU):
		return nil, pgerr.New(pgerr.InvalidParameterValue, `could not create locale "%s"`, d.Locale)
	case isICU && collation.Unsupported(d.Locale) != "":
		return nil, pgerr.Unsupported("the option %s of a locale", collation.Unsupported(d.Locale))
	case given["lc_ctype"] != "" &&
		d.HasASCIILetters() != (catalog.CollationDetail{Provider: "c", Locale: given["lc_ctype"]}).HasASCIILetters():
		return nil, pgerr.Unsupported("a collation of which only one of LC_COLLATE and LC_CTYPE is C")
	}
	return d, nil
}

func findCollation(a *query.Analyzer, name []string) (*catalog.Object, error) {
	c, err := a.FindCollation(name)
	if o := a.Catalog.Object(c.OID); err != nil || o != nil {
		return o, err
	}
	return nil, pgerr.New(pgerr.DependentObjectsStillExist, "the collation %s is required by the database system", c.Name)
}

// refreshCollation has nothing to do, since a collation's tables are part of the server.
func refreshCollation(a *query.Analyzer, n *pg.AlterCollationStmt) (command.Command, error) {
	c, err := a.FindCollation(syntax.Names(n.Collname))
	if err != nil {
		return nil, err
	}
	notice := pgerr.New(pgerr.SuccessfulCompletion, "version has not changed")
	owned := cmp.Or(a.Catalog.Object(c.OID), &catalog.Object{Kind: catalog.CollationKind, Name: c.Name})
	return &command.Define{Notices: []*pgerr.Error{notice}}, a.Privileges.NeedOwner(owned)
}
