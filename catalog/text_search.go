package catalog

import "slices"

// SearchConfigDetail is that of a text search configuration. Its text only records the dictionaries that it needs.
type SearchConfigDetail struct {
	StoredSQL
	// Mapping has the dictionaries for each kind of token, in the order in which they are tried.
	Mapping []TokenMapping
}

// TokenMapping gives one kind of token to one dictionary.
type TokenMapping struct {
	Token      int
	Dictionary OID
}

// SearchConfig returns nil for another kind.
func (o *Object) SearchConfig() *SearchConfigDetail { return detailAs[*SearchConfigDetail](o) }

func (d *SearchConfigDetail) shallowCopy() Detail { return new(*d) }
func (d *SearchConfigDetail) unshare()            { d.Mapping = slices.Clone(d.Mapping) }

// SearchDictionaryDetail is that of a text search dictionary.
type SearchDictionaryDetail struct {
	Template string
	// Options are the template's, as name=value.
	Options []string
}

// SearchDictionary returns nil for another kind.
func (o *Object) SearchDictionary() *SearchDictionaryDetail {
	return detailAs[*SearchDictionaryDetail](o)
}

func (d *SearchDictionaryDetail) shallowCopy() Detail { return new(*d) }
func (d *SearchDictionaryDetail) unshare()            { d.Options = slices.Clone(d.Options) }
