package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/internal/values/textsearch"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// searchOID looks up a configuration or a dictionary, which may be built in.
func searchOID(a *query.Analyzer, kind catalog.Kind, name []string) (catalog.OID, error) {
	class := types.RegConfig
	if kind == catalog.SearchDictionary {
		class = types.RegDictionary
	}
	quoted, _ := lists.Map(name, func(part string) (string, error) { return text.QuoteIdent(part), nil })
	oid, err := a.Env.Settings().Objects.ObjectOID(class.Name, strings.Join(quoted, "."))
	return catalog.OID(oid), err
}

func findSearchObject(a *query.Analyzer, kind catalog.Kind, name []string) (*catalog.Object, error) {
	oid, err := searchOID(a, kind, name)
	if err == nil && oid < catalog.FirstUserOID {
		err = pgerr.Unsupported("changing a %s that is built in", kind).WithHint("Make one of your own.")
	}
	return a.Catalog.Object(oid), err
}

// optionName returns the value of an option that names an object.
func optionName(option *pg.DefElem) []string {
	if word := option.Arg.GetTypeName(); word != nil {
		return syntax.Names(word.Names)
	}
	return []string{methods.ParameterValue(option)}
}

func createSearchDictionary(a *query.Analyzer, n *pg.DefineStmt) (command.Command, error) {
	o, err := newObject(a, catalog.SearchDictionary, syntax.Names(n.Defnames), false)
	if err != nil {
		return nil, err
	}
	d := o.SearchDictionary()
	for _, node := range n.Definition {
		if option := node.GetDefElem(); option.Defname == "template" {
			d.Template = strings.TrimPrefix(strings.Join(optionName(option), "."), catalog.SystemSchema+".")
		} else {
			d.Options = append(d.Options, option.Defname+"="+methods.ParameterValue(option))
		}
	}
	switch d.Template {
	case textsearch.SimpleTemplate, textsearch.SnowballTemplate:
	case "":
		return nil, invalidDefinition("text search template is required")
	case "ispell", "synonym", "thesaurus", "unaccent", "public.unaccent":
		return nil, pgerr.Unsupported("a dictionary of the template %s, which reads files of the server,", d.Template)
	default:
		return nil, textsearch.Missing("template", d.Template)
	}
	if _, err := textsearch.NewDictionary(0, d.Template, d.Options); err != nil {
		return nil, err
	}
	return create(a, o, false)
}

// alterSearchDictionary takes away an option that is named without a value.
func alterSearchDictionary(a *query.Analyzer, n *pg.AlterTSDictionaryStmt) (command.Command, error) {
	o, err := findSearchObject(a, catalog.SearchDictionary, syntax.Names(n.Dictname))
	if err != nil {
		return nil, err
	}
	return redefine(a, o, func(o *catalog.Object) error {
		d := o.SearchDictionary()
		d.Options = withoutOptions(d.Options, n.Options)
		for _, node := range n.Options {
			if option := node.GetDefElem(); option.Arg != nil {
				d.Options = append(d.Options, option.Defname+"="+methods.ParameterValue(option))
			}
		}
		_, err := textsearch.NewDictionary(0, d.Template, d.Options)
		return err
	})
}

func createSearchConfig(a *query.Analyzer, n *pg.DefineStmt) (command.Command, error) {
	o, err := newObject(a, catalog.SearchConfig, syntax.Names(n.Defnames), false)
	if err != nil {
		return nil, err
	}
	given := map[string][]string{}
	for _, node := range n.Definition {
		option := node.GetDefElem()
		if given[option.Defname] = optionName(option); option.Defname != "parser" && option.Defname != "copy" {
			return nil, syntax.Error(`text search configuration parameter "%s" not recognized`, option.Defname)
		}
	}
	switch parser := strings.Join(given["parser"], "."); {
	case len(given) > 1:
		err = syntax.Error("cannot specify both PARSER and COPY options")
	case given["copy"] != nil:
		err = copyMapping(a, o.SearchConfig(), given["copy"])
	case strings.TrimPrefix(parser, catalog.SystemSchema+".") != "default":
		err = textsearch.Missing("parser", parser)
	}
	if err != nil {
		return nil, err
	}
	noteDictionaries(o.SearchConfig())
	return create(a, o, false)
}

func copyMapping(a *query.Analyzer, d *catalog.SearchConfigDetail, name []string) error {
	oid, err := searchOID(a, catalog.SearchConfig, name)
	if err != nil {
		return err
	}
	model, err := textsearch.ConfigOf(a.Env, uint32(oid))
	if err != nil {
		return err
	}
	for token, dictionaries := range model.Mapping {
		for _, dictionary := range dictionaries {
			d.Mapping = append(d.Mapping, catalog.TokenMapping{Token: token, Dictionary: catalog.OID(dictionary.OID)})
		}
	}
	return nil
}

// noteDictionaries has a configuration depend on those of its mapping.
func noteDictionaries(d *catalog.SearchConfigDetail) {
	d.Text = &catalog.Text{Bound: true}
	class := catalog.SearchDictionary.Class()
	for _, m := range d.Mapping {
		switch {
		case m.Dictionary == textsearch.UnaccentOID:
			d.Text.FromPacks = map[string]string{"unaccent": "unaccent"}
		case m.Dictionary >= catalog.FirstUserOID && d.Text.Use(class, "", m.Dictionary) == nil:
			d.Text.Uses = append(d.Text.Uses, catalog.Use{Class: class, OID: m.Dictionary})
		}
	}
}

func alterSearchConfig(a *query.Analyzer, n *pg.AlterTSConfigurationStmt) (command.Command, error) {
	o, err := findSearchObject(a, catalog.SearchConfig, syntax.Names(n.Cfgname))
	if err != nil {
		return nil, err
	}
	tokens, err := lists.Map(syntax.Names(n.Tokentype), tokenNamed)
	if err != nil {
		return nil, err
	}
	dictionaries, err := lists.Map(n.Dicts, func(name *pg.Node) (catalog.OID, error) {
		return searchOID(a, catalog.SearchDictionary, syntax.Names(name.GetList().Items))
	})
	if err != nil {
		return nil, err
	}
	return redefine(a, o, func(o *catalog.Object) error {
		d := o.SearchConfig()
		err := remap(d, n, slices.Compact(slices.Sorted(slices.Values(tokens))), dictionaries)
		noteDictionaries(d)
		return err
	})
}

func tokenNamed(alias string) (int, error) {
	for token, kind := range textsearch.Kinds {
		if kind.Alias == alias {
			return token, nil
		}
	}
	return 0, pgerr.New(pgerr.InvalidParameterValue, `token type "%s" does not exist`, alias)
}

func remap(
	d *catalog.SearchConfigDetail, n *pg.AlterTSConfigurationStmt, tokens []int, dictionaries []catalog.OID,
) error {
	if n.Replace {
		for i, m := range d.Mapping {
			if m.Dictionary == dictionaries[0] && (len(tokens) == 0 || slices.Contains(tokens, m.Token)) {
				d.Mapping[i].Dictionary = dictionaries[1]
			}
		}
		return nil
	}
	for _, token := range tokens {
		isIt := func(m catalog.TokenMapping) bool { return m.Token == token }
		switch isMapped, alias := slices.ContainsFunc(d.Mapping, isIt), textsearch.Kinds[token].Alias; {
		case isMapped && n.Kind == pg.AlterTSConfigType_ALTER_TSCONFIG_ADD_MAPPING:
			return pgerr.New(pgerr.UniqueViolation, `mapping for token type "%s" already exists`, alias)
		case !isMapped && n.Kind == pg.AlterTSConfigType_ALTER_TSCONFIG_DROP_MAPPING && !n.MissingOk:
			return pgerr.New(pgerr.UndefinedObject, `mapping for token type "%s" does not exist`, alias)
		}
		d.Mapping = slices.DeleteFunc(d.Mapping, isIt)
		for _, dictionary := range dictionaries {
			d.Mapping = append(d.Mapping, catalog.TokenMapping{Token: token, Dictionary: dictionary})
		}
	}
	return nil
}
