package textsearch

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// recorded has what PostgreSQL 16 answers for each character that it changes, as code point=replacement, with ␣ for
// a space. No Unicode normalization gives these: Ł and ß have no decomposition, and й keeps its breve.
//
//go:embed accents.txt
var recorded string

var replacements = sync.OnceValue(func() map[rune]string {
	table := map[rune]string{}
	for entry := range strings.FieldsSeq(recorded) {
		hex, replacement, _ := strings.Cut(entry, "=")
		code, _ := strconv.ParseInt(hex, 16, 32)
		table[rune(code)] = strings.ReplaceAll(replacement, "␣", " ")
	}
	return table
})

// AppendUnaccented appends a text without its accents.
func AppendUnaccented(out []byte, s string) []byte {
	table := replacements()
	for _, r := range s {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
		} else if replacement, found := table[r]; found {
			out = append(out, replacement...)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
