package postgres

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/libm"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectRandom(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func1("random", func(c *ext.Context) (float64, error) { return randomSourceOf(c).next(), nil }).Volatile().
			Infallible().
			Doc("A random value from 0 up to, but not including, 1.").Example("random() < 1", "t"),
		ext.Func3("random_normal", func(c *ext.Context, mean, deviation float64) (float64, error) {
			r := randomSourceOf(c)
			u, v := 1-r.next(), 1-r.next()
			return deviation*(math.Sqrt(-2*libm.Log(u))*libm.Sin(2*math.Pi*v)) + mean, nil
		}).Params("mean", "stddev").Defaults("0", "1").Volatile().Infallible().
			Doc("A random value from a normal distribution.").Example("random_normal(5, 0)", "5"),
		ext.Func2("setseed", func(c *ext.Context, seed float64) (string, error) { return "", randomSourceOf(c).seed(seed) }).
			Signature(types.Void, types.Float8).Volatile().
			Doc("Makes the session's later random values repeatable, from a seed between -1 and 1.").
			Example("setseed(0.5)", ""))
}

// randomSource is a session's. Once seeded it is xoroshiro128**, so that a seed
// gives the values that it gives in PostgreSQL. Until then, workers need no lock.
type randomSource struct {
	seeded atomic.Bool
	mu     sync.Mutex
	state  [2]uint64
}

type randomSourceKey struct{}

// randomBits is the size of a float's fraction.
const randomBits = 52

func randomSourceOf(c *ext.Context) *randomSource {
	r, _ := ext.Prepare(c, "", func(string) (*randomSource, error) {
		r, _ := c.Session().State.LoadOrStore(randomSourceKey{}, &randomSource{})
		return r.(*randomSource), nil
	})
	return r
}

// seed spreads a seed over the state by SplitMix64.
func (r *randomSource) seed(seed float64) error {
	if !(math.Abs(seed) <= 1) {
		return pgerr.New(pgerr.InvalidParameterValue, "setseed parameter %s is out of allowed range [-1,1]",
			number.AppendFloat(nil, seed, 32, 0))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	counter := uint64(int64(seed * (1<<randomBits - 1)))
	for i := range r.state {
		counter += 0x9E3779B97F4A7C15
		z := (counter ^ counter>>30) * 0xBF58476D1CE4E5B9
		z = (z ^ z>>27) * 0x94D049BB133111EB
		r.state[i] = z ^ z>>31
	}
	r.seeded.Store(true)
	return nil
}

func (r *randomSource) next() float64 {
	if !r.seeded.Load() {
		return rand.Float64()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	first, mixed := r.state[0], r.state[0]^r.state[1]
	r.state = [2]uint64{bits.RotateLeft64(first, 24) ^ mixed ^ mixed<<16, bits.RotateLeft64(mixed, 37)}
	return float64(bits.RotateLeft64(first*5, 7)*9>>(64-randomBits)) / (1 << randomBits)
}
