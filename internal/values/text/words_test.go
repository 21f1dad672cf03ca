package text

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestWordLoopsAgreeWithTheLibrary(t *testing.T) {
	r, pieces := rand.New(rand.NewPCG(1, 1)), []rune("aAzZ@[`{,09 éÉ日😀")
	for range 20_000 {
		runes, kinds := make([]rune, r.IntN(70)), len(pieces)-4*r.IntN(2)
		for i := range runes {
			runes[i] = pieces[r.IntN(kinds)]
		}
		s := string(runes)
		before, after, found := Cut(s, ",")
		wantBefore, wantAfter, wantFound := strings.Cut(s, ",")
		if Length(s) != utf8.RuneCountInString(s) || before != wantBefore || after != wantAfter || found != wantFound ||
			string(AppendLower(nil, s)) != strings.ToLower(s) || string(AppendUpper([]byte("X"), s)) != "X"+strings.ToUpper(s) {
			t.Fatalf("%q", s)
		}
	}
}
