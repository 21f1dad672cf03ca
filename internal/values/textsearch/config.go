package textsearch

import (
	"cmp"
	// for the stop words
	"iter"
	"slices"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"

	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// ParserOID is that of the one parser, which is named default.
const ParserOID = 3722

// Config says which dictionaries take each kind of token.
type Config struct {
	OID  uint32
	Name string
	// Dictionary is the language's own, in a configuration that is built in.
	Dictionary *Dictionary
	// Mapping has the dictionaries to try for each kind, and none for a kind that is not searched for.
	Mapping [len(Kinds)][]*Dictionary
}

// Catalog has the configurations and dictionaries that were made with SQL. Its methods return nil for another OID.
type Catalog interface {
	SearchConfig(oid uint32) *Config
	SearchDictionary(oid uint32) *Dictionary
}

var englishConfig = language(12361, "english", english.Stem)

// Configs lists those that are built in. Their OIDs are stored in tables, and must not change.
var Configs = []*Config{
	builtIn(3748, "simple", simple),
	language(12349, "arabic", arabic.Stem),
	language(12357, "danish", danish.Stem),
	language(12359, "dutch", dutch.Stem),
	englishConfig,
	language(12363, "finnish", finnish.Stem),
	language(12365, "french", french.Stem),
	language(12367, "german", german.Stem),
	language(12373, "hungarian", hungarian.Stem),
	language(12377, "irish", irish.Stem),
	language(12379, "italian", italian.Stem),
	language(12385, "norwegian", norwegian.Stem),
	language(12387, "portuguese", portuguese.Stem),
	language(12389, "romanian", romanian.Stem),
	language(12391, "russian", stemRussian).withEnglish(),
	language(12395, "spanish", spanish.Stem),
	language(12397, "swedish", swedish.Stem),
	language(12399, "tamil", tamil.Stem),
	language(12401, "turkish", turkish.Stem),
}

// withoutStemmer has PostgreSQL's other languages.
var withoutStemmer = strings.Fields("armenian basque catalan greek hindi indonesian lithuanian nepali serbian yiddish")

func language(oid uint32, name string, stem func(*snowballstem.Env) bool) *Config {
	d := &Dictionary{OID: oid - 1, Name: name + "_stem", Language: name, stopList: name}
	return builtIn(oid, name, d.stemming(stem))
}

func builtIn(oid uint32, name string, d *Dictionary) *Config {
	c := &Config{OID: oid, Name: name, Dictionary: d}
	for kind := range Kind(len(Kinds)) {
		switch kind {
		case 0, blank, tag, protocol, entity:
		case asciiWord, asciiCompound, asciiPart, word, compound, wordPart:
			c.Mapping[kind] = []*Dictionary{d}
		default:
			c.Mapping[kind] = []*Dictionary{simple}
		}
	}
	return c
}

// stemRussian adds the first step of Snowball 2, which the library predates.
func stemRussian(env *snowballstem.Env) bool {
	env.SetCurrent(strings.ReplaceAll(env.Current(), "ё", "е"))
	return russian.Stem(env)
}

func (c *Config) withEnglish() *Config {
	for _, kind := range []Kind{asciiWord, asciiCompound, asciiPart} {
		c.Mapping[kind] = englishConfig.Mapping[kind]
	}
	return c
}

// Missing is the error for a name that no configuration, dictionary or parser has.
func Missing(class, name string) error {
	last := name[strings.LastIndexByte(name, '.')+1:]
	if slices.Contains(withoutStemmer, strings.TrimSuffix(last, "_stem")) {
		return pgerr.Unsupported(`the text search %s "%s"`, class, name)
	}
	return pgerr.New(pgerr.UndefinedObject, `text search %s "%s" does not exist`, class, name)
}

// SystemName reads a name as SQL writes it, and takes pg_catalog off it.
func SystemName(written string) (string, error) {
	parts, err := text.ParseIdent(written, true)
	if err != nil {
		return "", pgerr.New(pgerr.InvalidName, "invalid name syntax")
	}
	return strings.TrimPrefix(strings.Join(parts, "."), "pg_catalog."), nil
}

// ConfigNamed takes the name of one that is built in, as SQL writes it.
func ConfigNamed(written string) (*Config, error) {
	name, err := SystemName(written)
	for _, c := range Configs {
		if c.Name == name {
			return c, nil
		}
	}
	return nil, cmp.Or(err, Missing("configuration", name))
}

// ConfigOf takes an OID. The session may be a [Catalog].
func ConfigOf(session any, oid uint32) (*Config, error) {
	for _, c := range Configs {
		if c.OID == oid {
			return c, nil
		}
	}
	if made, ok := session.(Catalog); ok && made.SearchConfig(oid) != nil {
		return made.SearchConfig(oid), nil
	}
	return nil, pgerr.New(pgerr.InternalError, "cache lookup failed for text search configuration %d", oid)
}

// Lexeme returns the dictionary that knows a token, or nil, and what it makes of it: "" for a stop word.
func (c *Config) Lexeme(kind Kind, token string) (*Dictionary, string) {
	for _, d := range c.Mapping[kind] {
		switch lexeme, isKnown := d.Lexeme(token); {
		case isKnown && d == unaccent: // it passes its result on
			token = lexeme
		case isKnown:
			return d, lexeme
		}
	}
	return nil, ""
}

// documentWord is a token with what a configuration makes of it.
type documentWord struct {
	kind          Kind
	token, lexeme string
	// place counts the tokens so far that a dictionary knows, stop words too.
	place int
}

// words leaves out the tokens that are too long to search for.
func (c *Config) words(document string) iter.Seq[documentWord] {
	return func(yield func(documentWord) bool) {
		place := 0
		for kind, token := range Tokens(document) {
			if len(token) > maxLexemeBytes {
				continue
			}
			w := documentWord{kind: kind, token: token}
			if d, lexeme := c.Lexeme(kind, token); d != nil {
				w.lexeme = lexeme
				place++
			}
			w.place = place
			if !yield(w) {
				return
			}
		}
	}
}

// VectorBuilder makes one vector of the words of some texts.
type VectorBuilder struct {
	Config    *Config
	positions map[string][]Position
	places    int
}

// Add reports whether the text has any lexeme.
func (b *VectorBuilder) Add(document string) (hasLexeme bool) {
	if b.positions == nil {
		b.positions = map[string][]Position{}
	}
	before := b.places
	for w := range b.Config.words(document) {
		b.places = before + w.place
		if w.lexeme == "" {
			continue
		}
		if list := b.positions[w.lexeme]; len(list) < maxPositions-1 {
			b.positions[w.lexeme] = append(list, positionAt(b.places, 0))
		}
		hasLexeme = true
	}
	return hasLexeme
}

// AddApart is Add for a text that no phrase runs on from, such as a string in a JSON document.
func (b *VectorBuilder) AddApart(document string) {
	if b.Add(document) {
		b.places++
	}
}

// Vector returns what has been added.
func (b *VectorBuilder) Vector() Vector {
	entries := make([]Entry, 0, len(b.positions))
	for lexeme, positions := range b.positions {
		entries = append(entries, Entry{lexeme, positions})
	}
	return NewVector(entries)
}

// Vector is to_tsvector.
func (c *Config) Vector(document string) Vector {
	b := VectorBuilder{Config: c}
	b.Add(document)
	return b.Vector()
}
