// Package collated has Spark's strings with a collation. As there, each collation makes a type of its own, so it
// holds within arrays, maps and structs too.
package collated

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/collation"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Collation says which strings are equal, and how they sort.
type Collation struct {
	// Name is as Spark writes it.
	Name string
	// Locale is ICU's, or empty where code points are compared.
	Locale                              string
	IgnoresCase, IgnoresAccents, IsTrim bool
}

var (
	typesByName sync.Map // of names to *types.Type
	collations  sync.Map // of *types.Type to *Collation
	nameSyntax  = regexp.MustCompile(`^(?:system\.builtin\.)?(utf8_binary|utf8_lcase|unicode|` +
		`([a-z]{2,3})(?:_([a-z]{4}))?(?:_([a-z]{3}))?)((?:_c[si]|_a[si]){0,2})(_rtrim)?$`)
)

// Of returns nil for any other type.
func Of(t *types.Type) *Collation {
	if t.OID < types.FirstPackOID {
		return nil
	}
	c, _ := collations.Load(t)
	found, _ := c.(*Collation)
	return found
}

// Named returns the type of the strings of a collation, which is text for UTF8_BINARY.
func Named(name string) (*types.Type, error) {
	c := parse(strings.ToLower(name))
	if c == nil {
		return nil, pgerr.New(pgerr.UndefinedObject, `collation "%s" does not exist`, name)
	} else if c.Name == "UTF8_BINARY" {
		return types.Text, nil
	}
	t, ok := typesByName.Load(c.Name)
	if !ok {
		made := ext.DefineBaseType(types.Type{
			Name: "string_" + strings.ToLower(c.Name), Category: types.CategoryString,
			Codec: types.Text.Codec, Key: c.key(),
		})
		collations.Store(made, c)
		t, _ = typesByName.LoadOrStore(c.Name, made)
	}
	return t.(*types.Type), nil
}

// Stored returns the types that a column can have, which are those without a language.
func Stored() (list []*types.Type) {
	for name := range strings.FieldsSeq("utf8_binary utf8_lcase unicode unicode_ci unicode_ai unicode_ci_ai") {
		for _, suffix := range []string{"", "_rtrim"} {
			if t, _ := Named(name + suffix); t != types.Text { // each exists
				list = append(list, t)
			}
		}
	}
	return list
}

func parse(name string) *Collation {
	m := nameSyntax.FindStringSubmatch(name)
	if m == nil || m[5] != "" && strings.HasPrefix(m[1], "utf8") {
		return nil
	}
	c := &Collation{
		Name: strings.ToUpper(m[1]), IsTrim: m[6] != "",
		IgnoresCase: strings.Contains(m[5], "ci"), IgnoresAccents: strings.Contains(m[5], "ai"),
	}
	if m[1] == "unicode" {
		c.Locale = "und"
	} else if m[2] != "" {
		tag, err := language.Parse(m[1])
		if err != nil {
			return nil
		}
		c.Name, c.Locale = m[2], tag.String()
		if script, _ := tag.Script(); m[3] != "" {
			c.Name += "_" + script.String()
		}
		c.Name += strings.TrimSuffix("_"+strings.ToUpper(m[4]), "_")
	}
	c.Name += map[bool]string{true: "_CI"}[c.IgnoresCase] + map[bool]string{true: "_AI"}[c.IgnoresAccents]
	c.Name += strings.ToUpper(m[6])
	c.IgnoresCase = c.IgnoresCase || m[1] == "utf8_lcase"
	return c
}

func (c *Collation) key() func([]byte, string) []byte {
	appendKey := func(dst []byte, s string) []byte { return types.AppendTextKey(dst, c.Fold(s)) }
	if c.Locale != "" {
		strength := map[[2]bool]string{
			{true, false}: "level2", {true, true}: "level1", {false, true}: "level1-kc-true",
		}[[2]bool{c.IgnoresCase, c.IgnoresAccents}]
		appendKey = collation.New(c.Locale+"-u-ks-"+cmp.Or(strength, "level3"), false).AppendKey
	}
	if !c.IsTrim {
		return appendKey
	}
	return func(dst []byte, s string) []byte { return appendKey(dst, strings.TrimRight(s, " ")) }
}

var specialCases = strings.NewReplacer("İ", "i\u0307", "ς", "σ")

// Fold writes alike the strings that are equal, in a collation without a language.
func (c *Collation) Fold(s string) string {
	if c.Locale != "" {
		s = norm.NFD.String(s)
	}
	if c.IgnoresCase {
		s = strings.ToLower(specialCases.Replace(s))
	}
	return s
}

// Text is a string that is ready to be searched.
type Text struct {
	*Collation
	Written, folded string
	// places has, for each byte of folded and for its end, where its character starts in Written, or -1 within one.
	places []int
}

// Searching prepares a string. For ICU, a letter and its accents are one character.
func (c *Collation) Searching(s string) *Text {
	t := &Text{Collation: c, Written: s}
	var folded strings.Builder
	for i, r := range s {
		folded.WriteString(c.Fold(string(r)))
		if c.Locale == "" || i == 0 || !unicode.Is(unicode.Mn, r) {
			t.places = append(t.places, i)
		}
		for len(t.places) < folded.Len() {
			t.places = append(t.places, -1)
		}
	}
	t.folded, t.places = folded.String(), append(t.places, len(s))
	return t
}

// Matches returns the start and the end in Written of each part that equals a string. They may overlap.
func (t *Text) Matches(sought string) (spans [][2]int) {
	sought = t.Fold(sought)
	for at := 0; at <= len(t.folded); at++ {
		skipped := strings.Index(t.folded[at:], sought)
		if skipped < 0 {
			break
		}
		if at += skipped; t.places[at] >= 0 && t.places[at+len(sought)] >= 0 {
			spans = append(spans, [2]int{t.places[at], t.places[at+len(sought)]})
		}
	}
	return spans
}

// Split cuts at each match that does not overlap an earlier one. An empty separator has none.
func (t *Text) Split(separator string) (parts []string) {
	start := 0
	for _, span := range t.Matches(separator) {
		if span[0] >= start && separator != "" {
			parts, start = append(parts, t.Written[start:span[0]]), span[1]
		}
	}
	return append(parts, t.Written[start:])
}
