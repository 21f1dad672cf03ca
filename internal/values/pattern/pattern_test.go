package pattern

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func randomText(r *rand.Rand, length int, pieces ...string) string {
	var s strings.Builder
	for range length {
		s.WriteString(pieces[r.IntN(len(pieces))])
	}
	return s.String()
}

func TestLikeAgreesWithARegularExpression(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	translate := strings.NewReplacer(`\%`, "%", "%", ".*", "_", ".")
	for range 5000 {
		p, s := randomText(r, r.IntN(6), "a", "é", "%", "%", "_", `\%`), randomText(r, r.IntN(7), "a", "a", "é", "%")
		got, err := CompileLike(p, Characters).Match(s)
		if want := regexp.MustCompile("^" + translate.Replace(p) + "$").MatchString(s); got != want || err != nil {
			t.Fatalf("%q LIKE %q = %v, %v; want %v", s, p, got, err, want)
		}
	}
}

func TestProbesDropNoMatch(t *testing.T) {
	r, matches := rand.New(rand.NewPCG(4, 4)), 0
	letters := []string{"a", "A", "b", "i", "İ", "k", "\u212a", "я", "Я", "п", "П", "ß", "ẞ", "ǅ", "ǆ", "!", "日"}
	texts, got := make([]string, 100), make([]bool, 100)
	for range 1000 {
		r.Shuffle(len(letters), func(i, j int) { letters[i], letters[j] = letters[j], letters[i] })
		some := letters[:2+r.IntN(4)]
		p := "%" + randomText(r, 1+r.IntN(6), append([]string{"%", "_"}, some...)...) + "%"
		like := CompileLike(p, []LikeMode{Characters, IgnoreCase}[r.IntN(2)]).WithProbe()
		for i := range texts {
			texts[i] = randomText(r, r.IntN(40), append([]string{strings.ToUpper(some[0]), "-"}, some...)...)
		}
		like.MatchAll(got, texts, nil)
		for i, s := range texts {
			want, _ := like.matchFolded(like.mode.fold(s))
			if got[i] != want {
				t.Fatalf("%q LIKE %q in mode %d is not %t", s, p, like.mode, got[i])
			}
			matches += simd.Bit(want)
		}
	}
	if matches < 10_000 {
		t.Errorf("only %d texts matched", matches)
	}
}

// The pattern needs 2^15 states, far more than the cache holds.
func TestMatchOutgrowsTheStateCache(t *testing.T) {
	const source = "a[ab]{14}c"
	re, err := Compile(source, 0)
	if err != nil {
		t.Fatal(err)
	}
	noise := randomText(rand.New(rand.NewPCG(2, 2)), 30_000, "a", "b")
	for tail, want := range map[string]bool{"a": true, "b": false} {
		if got, err := re.Match(noise + tail + strings.Repeat("b", 14) + "c"); got != want || err != nil {
			t.Errorf("with %q before the last 15: got %v, %v", tail, got, err)
		}
	}
}

func TestRunawayMatchIsStopped(t *testing.T) {
	re, err := Compile(`(.*)(.*)(.*)(.*)x\1\2\3\4y`, 0)
	if err != nil {
		t.Fatal(err)
	}
	_, err = re.Match(strings.Repeat("a", 2000) + "xby")
	if err == nil || pgerr.From(err).Code != pgerr.ProgramLimitExceeded {
		t.Fatalf("got %v, want SQLSTATE 54000", err)
	}
}

func TestOversizedPatternsAreRefused(t *testing.T) {
	for name, source := range map[string]string{
		"nested counts":      "(((((((((a{255}){255}){255}){255}){255}){255}){255}){255}){255})",
		"nested parentheses": strings.Repeat("(?:", 100_000),
		"many groups":        strings.Repeat("(a{100})", 500),
		"many look-aheads":   strings.Repeat("(?=(a{255}){255})", 100),
		"long":               strings.Repeat("a", maxSize+1),
	} {
		if _, err := Compile(source, 0); err == nil || !strings.Contains(err.Error(), tooComplex) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestStraightPatternsMatchAsTheAutomataDo(t *testing.T) {
	r, straight := rand.New(rand.NewPCG(3, 3)), 0
	for range 30_000 {
		source := randomText(r, 1+r.IntN(6), "a", "b", "é", "[^a]", "[ab]", ".", `\d`, "*", "+", "?", "{2}", "{0}", "{1,2}",
			"(a*)", "(b+)", "([^/]+)", "/", "^", "$", "()",
			"(?:ab)?", "(?:a|ab)", "(a|ab|)", "(b?)", "(?:b/)?", "((a)|b)", "(?:a(b))?", "|", ".*")
		re, err := Compile(source, 0)
		if err != nil || re.straight == nil {
			continue
		}
		straight++
		general := &Regexp{root: re.root, constraints: re.constraints, flags: re.flags, groups: re.groups}
		for range 8 {
			s := randomText(r, r.IntN(9), "a", "a", "b", "é", "/", "1")
			var found [2][]int
			for i, re := range []*Regexp{re, general} {
				_ = re.Each(s, 0, func(groups []int) bool {
					found[i] = append(found[i], groups...)
					return true
				})
			}
			if !slices.Equal(found[0], found[1]) {
				t.Fatalf("%q in %q: got %v, want %v", source, s, found[0], found[1])
			}
		}
	}
	if straight < 1000 {
		t.Errorf("only %d patterns were straight", straight)
	}
}
