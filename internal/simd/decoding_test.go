package simd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/s2"
)

func checkNarrow[U Unsigned](t *testing.T, r *rand.Rand, n int) {
	t.Helper()
	base := int64(r.Uint64())
	want, got, wide := make([]U, n), make([]U, n), make([]int64, n)
	for i := range want {
		want[i] = U(r.Uint64())
		wide[i] = base + int64(want[i])
	}
	if Narrow(got, wide, base); !slices.Equal(got, want) {
		t.Fatalf("narrowed to %v, want %v", got, want)
	}
	if least, greatest := Bounds(wide); n > 0 && (least != slices.Min(wide) || greatest != slices.Max(wide)) {
		t.Fatalf("the bounds of %v are not %d and %d", wide, least, greatest)
	}
}

func TestNarrowAndBounds(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for n := range 200 {
		checkNarrow[uint8](t, r, n)
		checkNarrow[uint16](t, r, n)
		checkNarrow[uint32](t, r, n)
		checkNarrow[uint64](t, r, n)
	}
}

func checkLookUp[U Unsigned](t *testing.T, wrong int32) {
	t.Helper()
	table, codes, got := []U{7, ^U(0), 9}, make([]int32, 100), make([]U, 100)
	for i := range codes {
		codes[i] = int32(i % 3)
	}
	LookUp(got, table, codes)
	if !slices.Equal(got, slices.Repeat(table, 34)[:100]) {
		t.Errorf("looked up %v", got)
	}
	defer func() {
		if recover() == nil {
			t.Errorf("the code %d was looked up", wrong)
		}
	}()
	codes[45] = wrong
	LookUp(got, table, codes)
}

func TestLookUp(t *testing.T) {
	for _, wrong := range []int32{3, -1} {
		checkLookUp[uint8](t, wrong)
		checkLookUp[uint16](t, wrong)
		checkLookUp[uint32](t, wrong)
		checkLookUp[uint64](t, wrong)
	}
}

func TestUnpackSome(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for width := range 33 {
		for _, n := range []int{8, 64, 100, 256} {
			src, got := make([]byte, (n*width+7)/8), make([]int32, n)
			_, _ = random.Read(src)
			for i, value := range got[:UnpackSome(got, src, width)] {
				want := int32(0)
				for bit := range width {
					at := i*width + bit
					want |= int32(src[at/8]>>(at%8)&1) << bit
				}
				if value != want {
					t.Fatalf("number %d of %d bits is %d, want %d", i, width, value, want)
				}
			}
		}
	}
}

func TestIsText(t *testing.T) {
	edges := []byte{
		0, 'a', 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4,
		0xf5, 0xff,
	}
	r := rand.New(rand.NewPCG(2, 2))
	for i := range len(edges) * len(edges) * len(edges) * len(edges) {
		text := bytes.Repeat([]byte{'x'}, 128+r.IntN(33))
		// The sequence goes where blocks start and end, and may be cut short by the end of the text.
		at := []int{0, 29 + r.IntN(4), 125 + r.IntN(3), len(text) - 1 - r.IntN(4)}[r.IntN(4)]
		for rest := i; rest > 0 && at < len(text); rest, at = rest/len(edges), at+1 {
			text[at] = edges[rest%len(edges)]
		}
		if want := utf8.Valid(text) && bytes.IndexByte(text, 0) < 0; IsText(string(text)) != want {
			t.Fatalf("%q is text: %v", text, want)
		}
	}
}

func TestIndex(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	random := func(n int) (s string) {
		for range n {
			s += []string{"a", "b", "é", "я"}[r.IntN(4)]
		}
		return s
	}
	for range 5000 {
		text, word := random(r.IntN(150)), random(r.IntN(6))
		if got, want := Index(text, word), strings.Index(text, word); got != want {
			t.Fatalf("%q is at %d of %q, not at %d", word, want, text, got)
		}
	}
}

// compressible has literals and copies of all lengths, near and far, some of which overlap their source.
func compressible(r *rand.Rand, n int) (data []byte) {
	for len(data) < n {
		offset := 1 + r.IntN(1<<r.IntN(18))
		isCopy := offset <= len(data) && r.IntN(2) == 0
		for range 1 + r.IntN(1<<r.IntN(9)) {
			if isCopy {
				data = append(data, data[len(data)-offset])
			} else {
				data = append(data, byte(r.Uint32()))
			}
		}
	}
	return data
}

func TestDecodeSnappy(t *testing.T) {
	const guard = "nothing is written past the end"
	r := rand.New(rand.NewPCG(4, 4))
	for range 400 {
		data := compressible(r, r.IntN(1<<r.IntN(19)))
		block := s2.EncodeSnappy(nil, data)
		for damage := range 8 {
			if damage > 0 {
				block[r.IntN(len(block))] = byte(r.Uint32())
			}
			got := append(make([]byte, len(data)), guard...)
			ok := DecodeSnappy(got[:len(data):len(data)], block)
			var want []byte
			n, err := s2.DecodedLen(block)
			if err == nil && n == len(data) {
				want, err = s2.Decode(nil, block)
			}
			if ok != (err == nil && n == len(data)) || ok && string(got) != string(want)+guard {
				t.Fatalf("%d bytes with %d faults: decoded %v, and the library says %v", len(data), damage, ok, err)
			}
		}
	}
}
