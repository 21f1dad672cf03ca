package numeric

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestInlineSquareRootIsNearest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		// Squares, and the points halfway between them, are where an estimate goes wrong.
		root := random.Uint64()>>(3+random.IntN(60)) + 2
		square, _ := uint128{0, root}.mul64(root)
		for offset, want := range map[uint64]uint64{0: root, 1: root, root + 1: root, root + 2: root + 1} {
			a, _ := square.add(uint128{0, offset})
			if a = a.sub(uint128{0, 1}); a.roundedSqrt() != want {
				t.Fatalf("sqrt(%v) = %d, want %d", a.toBig(false), a.roundedSqrt(), want)
			}
		}
	}
}

func TestExpUndoesLn(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		n := FromBig(big.NewInt(random.Int64N(1e18)+1), random.IntN(80)-30)
		back, err := n.lnAt(70).expAt(n.scale)
		if err != nil || back.Cmp(n) != 0 {
			t.Fatalf("exp(ln(%s)) = %s, %v", n, back, err)
		}
	}
}
