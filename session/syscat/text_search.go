package syscat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/internal/values/textsearch"
	"github.com/pgsparkd/pgsparkd/sql/acl"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

const simpleTemplate, snowballTemplate = 3727, 12347

// addTextSearch adds the catalogs of text search.
func addTextSearch(rows map[string]func(*Snapshot, adder)) {
	rows["pg_ts_parser"] = func(_ *Snapshot, add adder) {
		add(row{
			"oid": textsearch.ParserOID, "prsname": "default", "prsnamespace": systemNamespace,
			"prsstart": 3717, "prstoken": 3718, "prsend": 3719, "prsheadline": 3720, "prslextype": 3721,
		})
	}
	rows["pg_ts_template"] = func(_ *Snapshot, add adder) {
		add(row{"oid": simpleTemplate, "tmplname": "simple", "tmplnamespace": systemNamespace, "tmpllexize": 3726})
		add(row{"oid": snowballTemplate, "tmplname": "snowball", "tmplnamespace": systemNamespace, "tmpllexize": 12346})
	}
	rows["pg_ts_config"], rows["pg_ts_dict"], rows["pg_ts_config_map"] = configRows, dictionaryRows, mappingRows
}

// SearchConfig implements [textsearch.Catalog].
func (s *Snapshot) SearchConfig(oid uint32) *textsearch.Config {
	o := s.Catalog.Object(catalog.OID(oid))
	if o == nil || o.Kind != catalog.SearchConfig {
		return nil
	}
	if known, ok := s.searchObjects.Load(o); ok {
		return known.(*textsearch.Config)
	}
	c := &textsearch.Config{OID: oid, Name: o.Name}
	for _, m := range o.SearchConfig().Mapping {
		d, err := textsearch.DictionaryOf(s, uint32(m.Dictionary))
		if err != nil {
			return nil
		}
		c.Mapping[m.Token] = append(c.Mapping[m.Token], d)
	}
	s.searchObjects.Store(o, c)
	return c
}

// SearchDictionary implements [textsearch.Catalog].
func (s *Snapshot) SearchDictionary(oid uint32) *textsearch.Dictionary {
	o := s.Catalog.Object(catalog.OID(oid))
	if o == nil || o.Kind != catalog.SearchDictionary {
		return nil
	}
	known, ok := s.searchObjects.Load(o)
	if !ok {
		known, _ = textsearch.NewDictionary(oid, o.SearchDictionary().Template, o.SearchDictionary().Options)
		s.searchObjects.Store(o, known)
	}
	return known.(*textsearch.Dictionary)
}

func configRows(s *Snapshot, add adder) {
	for _, c := range textsearch.Configs {
		add(row{
			"oid": c.OID, "cfgname": c.Name, "cfgnamespace": systemNamespace, "cfgowner": ownerOf(nil),
			"cfgparser": textsearch.ParserOID,
		})
	}
	for _, o := range s.Catalog.OfKind(catalog.SearchConfig) {
		add(row{
			"oid": o.OID, "cfgname": o.Name, "cfgnamespace": s.parts()[1].namespace(o.Schema), "cfgowner": o.OwnedBy(),
			"cfgparser": textsearch.ParserOID,
		})
	}
}

func dictionaryRows(s *Snapshot, add adder) {
	for _, c := range textsearch.Configs {
		d := c.Dictionary
		options := "language = '" + d.Language + "'" + either(d.HasStopWords(), ", stopwords = '"+d.Language+"'", "")
		add(row{
			"oid": d.OID, "dictname": d.Name, "dictnamespace": systemNamespace, "dictowner": ownerOf(nil),
			"dicttemplate":   either(d.Language == "", simpleTemplate, snowballTemplate),
			"dictinitoption": when(d.Language != "", options),
		})
	}
	for _, o := range s.Catalog.OfKind(catalog.SearchDictionary) {
		d := o.SearchDictionary()
		options := join(d.Options, ", ", func(option string) string {
			name, value, _ := strings.Cut(option, "=")
			return name + " = " + either(value == "0" || value == "1", value, text.QuoteLiteral(value))
		})
		add(row{
			"oid": o.OID, "dictname": o.Name, "dictnamespace": s.parts()[1].namespace(o.Schema),
			"dictowner":      o.OwnedBy(),
			"dicttemplate":   either(d.Template == textsearch.SimpleTemplate, simpleTemplate, snowballTemplate),
			"dictinitoption": when(options != "", options),
		})
	}
}

func mappingRows(s *Snapshot, add adder) {
	configs := slices.Clone(textsearch.Configs)
	for _, o := range s.Catalog.OfKind(catalog.SearchConfig) {
		configs = append(configs, cmp.Or(s.SearchConfig(uint32(o.OID)), &textsearch.Config{}))
	}
	for _, c := range configs {
		for kind, dictionaries := range c.Mapping {
			for i, d := range dictionaries {
				add(row{"mapcfg": c.OID, "maptokentype": kind, "mapseqno": i + 1, "mapdict": d.OID})
			}
		}
	}
}

// searchObject is a configuration or a dictionary.
type searchObject struct {
	oid          uint32
	schema, name string
}

// searchObjectsOf returns all that regconfig or regdictionary can name.
func (s *Snapshot) searchObjectsOf(class string) (all []searchObject) {
	isConfig := class == types.RegConfig.Name
	for _, c := range textsearch.Configs {
		oid, name := either(isConfig, c.OID, c.Dictionary.OID), either(isConfig, c.Name, c.Dictionary.Name)
		all = append(all, searchObject{oid, catalog.SystemSchema, name})
	}
	if !isConfig && slices.Contains(s.Packs, "unaccent") {
		all = append(all, searchObject{textsearch.UnaccentOID, s.Catalog.SchemaOfPack("unaccent"), "unaccent"})
	}
	for _, o := range s.Catalog.OfKind(either(isConfig, catalog.SearchConfig, catalog.SearchDictionary)) {
		all = append(all, searchObject{uint32(o.OID), o.Schema, o.Name})
	}
	return all
}

// firstNamed returns the OID of what has a name in the first of some schemas, or 0.
func firstNamed(all []searchObject, name string, schemas []string) uint32 {
	for _, schema := range schemas {
		for _, o := range all {
			if o.schema == schema && o.name == name {
				return o.oid
			}
		}
	}
	return 0
}

func (s *Snapshot) searchObjectName(class string, oid uint32) (name string, isVisible bool) {
	all := s.searchObjectsOf(class)
	for _, o := range all {
		if o.oid == oid {
			isVisible = firstNamed(all, o.name, s.path()) == oid
			return shortest(isVisible, o.schema, o.name), isVisible
		}
	}
	return "", false
}

func (s *Snapshot) searchObjectOID(class, written string) (uint32, error) {
	parts, err := text.ParseIdent(written, true)
	if err != nil {
		return 0, pgerr.New(pgerr.InvalidName, "invalid name syntax")
	}
	schemas := s.path()
	if len(parts) > 1 {
		schemas = parts[len(parts)-2:][:1]
		privileges := acl.NewChecker(s.Catalog, s.Role, s.TempSchema)
		if err := privileges.NeedSchema(schemas[0], catalog.Usage); err != nil {
			return 0, err
		}
	}
	if oid := firstNamed(s.searchObjectsOf(class), parts[len(parts)-1], schemas); oid != 0 {
		return oid, nil
	}
	kind := either(class == types.RegConfig.Name, "configuration", "dictionary")
	return 0, textsearch.Missing(kind, strings.Join(parts, "."))
}

func searchObjectIsVisible(class *types.Type) func(*ext.Context, objectID) (bool, error) {
	return func(c *ext.Context, id objectID) (bool, error) {
		name, isVisible := snapshotOf(c).searchObjectName(class.Name, uint32(id))
		return nullUnless(name != "", isVisible)
	}
}
