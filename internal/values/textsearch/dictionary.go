package textsearch

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/blevesearch/snowballstem"
	"github.com/cespare/xxhash/v2"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Dictionary makes lexemes of tokens.
type Dictionary struct {
	OID  uint32
	Name string
	// Language is empty for a dictionary without a stemmer.
	Language string
	stem     func(*snowballstem.Env) bool
	// stopList is the language of its stop words.
	stopList string
	// passesOn means that it knows only those.
	passesOn bool
	// recent remembers a token for each hash, since stemming is slow and most words of a text are common ones.
	recent func() *recentWords
}

type recentWords [1 << 13]atomic.Pointer[stemmed]

type stemmed struct{ token, lexeme string }

// UnaccentOID is that of the dictionary of the extension unaccent.
const UnaccentOID = 12404

var (
	simple   = &Dictionary{OID: 3765, Name: "simple"}
	unaccent = &Dictionary{OID: UnaccentOID, Name: "unaccent"}
)

// The templates that a dictionary can be made from.
const (
	SimpleTemplate   = "simple"
	SnowballTemplate = "snowball"
)

// NewDictionary makes one from a template. Each option is name=value.
func NewDictionary(oid uint32, template string, options []string) (*Dictionary, error) {
	d := &Dictionary{OID: oid}
	given := map[string]bool{}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if given[name] {
			return nil, pgerr.New(pgerr.InvalidParameterValue, "multiple %s parameters", name)
		}
		given[name] = true
		if err := d.set(template, name, value); err != nil {
			return nil, err
		}
	}
	if template == SnowballTemplate && d.stem == nil {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "missing Language parameter")
	}
	return d, nil
}

// configFileError is what PostgreSQL gives, where such a list is a file.
const configFileError pgerr.Code = "F0000"

func (d *Dictionary) set(template, name, value string) error {
	switch {
	case name == "stopwords":
		if d.stopList = value; !d.HasStopWords() {
			return pgerr.New(configFileError, `there is no list of stop words "%s"`, value)
		}
	case name == "accept" && template == SimpleTemplate:
		accepts, err := number.ParseBool(value)
		if d.passesOn = !accepts; err != nil {
			return pgerr.New(pgerr.SyntaxError, "accept requires a Boolean value")
		}
	case name == "language" && template == SnowballTemplate:
		d.Language = strings.ToLower(value)
		i := slices.IndexFunc(Configs, func(c *Config) bool { return c.Name == d.Language && c.Dictionary.stem != nil })
		if i < 0 {
			return Missing("stemmer", d.Language)
		}
		d.stemming(Configs[i].Dictionary.stem)
	default:
		return pgerr.New(pgerr.InvalidParameterValue, `unrecognized %s dictionary parameter: "%s"`, template, name)
	}
	return nil
}

func (d *Dictionary) stemming(stem func(*snowballstem.Env) bool) *Dictionary {
	d.stem, d.recent = stem, sync.OnceValue(func() *recentWords { return new(recentWords) })
	return d
}

// DictionaryOf takes an OID. The session may be a [Catalog].
func DictionaryOf(session any, oid uint32) (*Dictionary, error) {
	if oid == UnaccentOID {
		return unaccent, nil
	}
	for _, c := range Configs {
		if c.Dictionary.OID == oid {
			return c.Dictionary, nil
		}
	}
	if made, ok := session.(Catalog); ok && made.SearchDictionary(oid) != nil {
		return made.SearchDictionary(oid), nil
	}
	return nil, pgerr.New(pgerr.InternalError, "cache lookup failed for text search dictionary %d", oid)
}

//go:embed stop_words.txt
var stopWordList string

var stopWords = sync.OnceValue(func() map[string]map[string]bool {
	byLanguage := map[string]map[string]bool{}
	for line := range strings.Lines(stopWordList) {
		words := strings.Fields(line)
		if byLanguage[words[0]] == nil {
			byLanguage[words[0]] = map[string]bool{}
		}
		for _, w := range words[1:] {
			byLanguage[words[0]][w] = true
		}
	}
	return byLanguage
})

// HasStopWords reports whether the dictionary drops any.
func (d *Dictionary) HasStopWords() bool { return stopWords()[d.stopList] != nil }

// Lexeme returns "" for a stop word. A token that it does not know is left to the next dictionary.
func (d *Dictionary) Lexeme(token string) (_ string, isKnown bool) {
	const longestStemmed = 1000
	if d == unaccent {
		plain := string(AppendUnaccented(nil, token))
		return plain, plain != token
	}
	if d.stem == nil || len(token) > longestStemmed {
		lower := lowerCase(token)
		if lower == "" || d.stopList != "" && stopWords()[d.stopList][lower] {
			return "", true
		}
		return lower, !d.passesOn
	}
	slot := &d.recent()[xxhash.Sum64String(token)%uint64(len(recentWords{}))]
	known := slot.Load()
	if known == nil || known.token != token {
		known = &stemmed{strings.Clone(token), d.stemOf(lowerCase(token))}
		slot.Store(known)
	}
	return known.lexeme, true
}

func lowerCase(token string) string { return string(text.AppendLower(nil, token)) }

func (d *Dictionary) stemOf(lower string) string {
	if stopWords()[d.stopList][lower] {
		return ""
	}
	env := snowballstem.NewEnv(lower)
	d.stem(env)
	return cmp.Or(env.Current(), lower)
}
