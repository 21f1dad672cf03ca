package number

import "github.com/pgsparkd/pgsparkd/sql/pgerr"

// The errors for a float result that is too large, or too small to tell from zero.
var (
	ErrFloatOverflow  = pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: overflow")
	ErrFloatUnderflow = pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: underflow")
)
