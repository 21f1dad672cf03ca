package presto

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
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
	"github.com/blevesearch/snowballstem/turkish"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func injectWords(x *ext.Extensions) {
	packkit.Define(x, "Counts the places at which two texts of one length differ.", "hamming_distance('cart', 'card')", "1",
		ext.Func2("hamming_distance", hammingDistance))
	packkit.Define(x, "Counts the insertions, deletions and substitutions between two texts.",
		"levenshtein_distance('form', 'from')", "2",
		ext.Func3("levenshtein_distance", scalars.Levenshtein))
	packkit.Define(x, "Teradata's edit distance, with optional costs to insert, delete, substitute and swap neighbours.",
		"editdistance('form', 'from')", "1",
		ext.Func7("editdistance", editDistance).Defaults("1", "1", "1", "1"))
	packkit.Define(x, "Whether digits pass the Luhn check.", "luhn_check('59')", "t",
		ext.Func1("luhn_check", func(s string) (bool, error) {
			if passes, ok := scalars.PassesLuhn(s); ok {
				return passes, nil
			}
			return false, packkit.Invalid(`"%s" has other characters than digits`, s)
		}))
	packkit.Define(x, "The Soundex code of an English word.", "soundex('Miller')", "M460", ext.Func2("soundex", soundex))
	packkit.Define(x, "The stem of a word, in English or in the language of a two-letter code.", "word_stem('walking')", "walk",
		ext.Func2("word_stem", wordStem).Defaults("en"))
}

func hammingDistance(a, b string) (distance int64, _ error) {
	if text.Length(a) != text.Length(b) {
		return 0, packkit.Invalid("the texts of hamming_distance must have the same length")
	}
	for _, r := range a {
		other, size := utf8.DecodeRuneInString(b)
		if b = b[size:]; r != other {
			distance++
		}
	}
	return distance, nil
}

func editDistance(c *ext.Context, a, b string, insert, remove, substitute, swap int32) (int64, error) {
	if min(insert, remove, substitute, swap) < 0 {
		return 0, packkit.Invalid("the costs of editdistance must not be negative")
	}
	return scalars.EditDistance(c, a, b,
		scalars.EditCosts{Insert: int64(insert), Delete: int64(remove), Substitute: int64(substitute), Swap: int64(swap)})
}

func soundex(c *ext.Context, s string) (string, error) {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, strings.ReplaceAll(s, "ß", "SS"))
	if letters == "" {
		return "", nil
	} else if text.Length(letters) != len(letters) {
		return "", packkit.Invalid(`"%s" has a letter that Soundex has no code for`, s)
	}
	return scalars.Soundex(c, letters), nil
}

// stemmers has nil for the languages that Presto knows and the Snowball library here does not.
var stemmers = map[string]func(*snowballstem.Env) bool{
	"da": danish.Stem, "de": german.Stem, "en": english.Stem, "es": spanish.Stem, "fi": finnish.Stem, "fr": french.Stem,
	"hu": hungarian.Stem, "ir": irish.Stem, "it": italian.Stem, "nl": dutch.Stem, "no": norwegian.Stem, "pt": portuguese.Stem,
	"ro": romanian.Stem, "ru": russian.Stem, "sv": swedish.Stem, "tr": turkish.Stem, "ca": nil, "eu": nil, "hy": nil, "lt": nil,
}

func wordStem(word, language string) (string, error) {
	stem, known := stemmers[language]
	if !known {
		return "", packkit.Invalid(`word_stem knows no language "%s"`, language)
	} else if stem == nil {
		return "", pgerr.Unsupported(`word_stem for the language "%s"`, language)
	}
	env := snowballstem.NewEnv(word)
	stem(env)
	return env.Current(), nil
}
