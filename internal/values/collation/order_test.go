package collation

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unicode/utf8"
)

// The table of letters and the short codes change no order, whatever contractions and options a locale has.
func TestKeysCompareAsThoseOfTheAlgorithm(t *testing.T) {
	pieces := []string{
		"a", "A", "c", "h", "d", "z", "s", "l", "·", "n", "y", "é", "ô", "å", "ß", "ő", "æ", "1", "0", " ", "-", "\u0301", "я",
		"中", "文", "ω", "\u0323",
	}
	for _, locale := range []string{"und", "cs", "hu", "da", "fr-CA", "de-u-co-phonebk", "en-u-kn-true", "und-u-ks-level1", "und-u-ka-shifted"} {
		order, random, short := New(locale, false), rand.New(rand.NewPCG(1, 2)), 0
		w := order.workers.New().(*worker)
		var earlier string
		for range 20_000 {
			text := string([]rune(earlier)[:random.IntN(utf8.RuneCountInString(earlier)+1)]) // so that later levels decide too
			for range random.IntN(3) {
				text += pieces[random.IntN(len(pieces))]
			}
			want := bytes.Compare(bytes.Clone(w.key(earlier)), w.key(text))
			if got := bytes.Compare(order.AppendKey(nil, earlier), order.AppendKey(nil, text)); got != want {
				t.Fatalf("%s: %q and %q compare as %d, not %d", locale, earlier, text, got, want)
			}
			key, isDone := order.alphabet().appendKey(nil, text)
			if whole := order.alphabet().codes.appendKey(nil, w.key(text)); isDone && !bytes.Equal(key, whole) {
				t.Fatalf("%s: the key of %q is %x, not %x", locale, text, key, whole)
			}
			if isDone {
				short++
			}
			earlier = text
		}
		if locale == "und" && short < 10_000 {
			t.Errorf("only %d texts took the short cut", short)
		}
	}
}
