package collation

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// The table of letters is only a short cut, whatever contractions and options a locale has.
func TestAlphabetGivesTheKeysOfTheAlgorithm(t *testing.T) {
	pieces := []string{
		"a", "A", "c", "h", "d", "z", "s", "l", "·", "n", "y", "é", "ô", "å", "ß", "ő", "æ", "1", "0", " ", "-", "\u0301", "я",
	}
	for _, locale := range []string{"und", "cs", "hu", "da", "fr-CA", "de-u-co-phonebk", "en-u-kn-true", "und-u-ks-level1", "und-u-ka-shifted"} {
		order, random, short := New(locale, false), rand.New(rand.NewPCG(1, 2)), 0
		w := order.workers.New().(*worker)
		for range 20_000 {
			var text string
			for range random.IntN(6) {
				text += pieces[random.IntN(len(pieces))]
			}
			key, isDone := order.alphabet().appendKey(nil, text)
			if isDone && !bytes.Equal(key, w.key(text)) {
				t.Fatalf("%s: the key of %q is %x, not %x", locale, text, key, w.key(text))
			}
			if isDone {
				short++
			}
		}
		if locale == "und" && short < 10_000 {
			t.Errorf("only %d texts took the short cut", short)
		}
	}
}
