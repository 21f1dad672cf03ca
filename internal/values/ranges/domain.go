package ranges

import (
	"math"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Domain moves a cut that is after a value to before the next one, where there is a next.
type Domain func(after int64) (Cut, error)

// The domains of PostgreSQL's range types.
var (
	Continuous Domain
	Int4              = integers(math.MaxInt32, "integer")
	Int8              = integers(math.MaxInt64, "bigint")
	Dates      Domain = func(day int64) (Cut, error) {
		switch {
		case !datetime.Date(day).IsFinite():
			return CutAt(day, true), nil
		case !datetime.Date(day + 1).InRange():
			return Cut{}, pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range")
		}
		return CutAt(day+1, false), nil
	}
)

func integers(greatest int64, name string) Domain {
	return func(n int64) (Cut, error) {
		if n == greatest {
			return Cut{}, pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", name)
		}
		return CutAt(n+1, false), nil
	}
}

// Range returns the range between two values, either of which may be nil for no bound.
func (d Domain) Range(lower, upper any, hasLower, hasUpper bool) (_ Set, err error) {
	span := Span{Bottom, Top}
	if lower != nil {
		span.Lower = CutAt(lower, !hasLower)
	}
	if upper != nil {
		span.Upper = CutAt(upper, hasUpper)
	}
	if span.Lower.Compare(span.Upper) >= 0 {
		if CutAt(lower, false).Compare(CutAt(upper, false)) > 0 {
			return nil, pgerr.New(pgerr.DataException, "range lower bound must be less than or equal to range upper bound")
		}
		return nil, nil
	}
	for _, cut := range []*Cut{&span.Lower, &span.Upper} {
		if d != nil && cut.IsAfter() {
			if *cut, err = d(cut.Value().(int64)); err != nil {
				return nil, err
			}
		}
	}
	if span.Lower.Compare(span.Upper) >= 0 {
		return nil, nil
	}
	return Set{span}, nil
}
