package datetime

import (
	"strconv"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// MaxPrecision is the most digits that seconds keep after the point.
const MaxPrecision = 6

// An interval's modifier has a set of fields in its high half and a precision
// in its low half. The bits are those that the parser and clients use.
const (
	monthField  = 1 << 1
	yearField   = 1 << 2
	dayField    = 1 << 3
	hourField   = 1 << 10
	minuteField = 1 << 11
	secondField = 1 << 12

	allFields     = 0x7fff
	fullPrecision = 0xffff
)

var intervalRanges = map[int32]struct {
	name string
	last Unit
}{
	allFields:                          {"", Second},
	yearField:                          {" year", Year},
	monthField:                         {" month", Month},
	dayField:                           {" day", Day},
	hourField:                          {" hour", Hour},
	minuteField:                        {" minute", Minute},
	secondField:                        {" second", Second},
	yearField | monthField:             {" year to month", Month},
	dayField | hourField:               {" day to hour", Hour},
	dayField | hourField | minuteField: {" day to minute", Minute},
	dayField | hourField | minuteField | secondField: {" day to second", Second},
	hourField | minuteField:                          {" hour to minute", Minute},
	hourField | minuteField | secondField:            {" hour to second", Second},
	minuteField | secondField:                        {" minute to second", Second},
}

func intervalRange(typmod int32) int32 { return typmod >> 16 & allFields }

func lastField(typmod int32) Unit {
	if typmod < 0 {
		return Second
	}
	return intervalRanges[intervalRange(typmod)].last
}

// IntervalTypmod packs the modifiers that the parser gives: a set of fields,
// then an optional precision.
func IntervalTypmod(modifiers []int32) (int32, error) {
	if len(modifiers) == 0 {
		return -1, nil
	}
	fields := modifiers[0]
	if _, ok := intervalRanges[fields]; !ok || len(modifiers) > 2 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "invalid INTERVAL type modifier")
	}
	switch {
	case len(modifiers) == 1 && fields == allFields:
		return -1, nil
	case len(modifiers) == 1:
		return fields<<16 | fullPrecision, nil
	case modifiers[1] < 0:
		return 0, pgerr.New(pgerr.InvalidParameterValue, "INTERVAL(%d) precision must not be negative", modifiers[1])
	}
	return fields<<16 | min(modifiers[1], MaxPrecision), nil
}

// IntervalTypmodSuffix returns what follows "interval" in a type's name, such as " day to second(3)".
func IntervalTypmodSuffix(typmod int32) string {
	if typmod < 0 {
		return ""
	}
	name := intervalRanges[intervalRange(typmod)].name
	if precision := typmod & fullPrecision; precision != fullPrecision {
		return name + "(" + strconv.Itoa(int(precision)) + ")"
	}
	return name
}

// roundMicros rounds half away from zero. It wraps around at the ends of int64.
func roundMicros(micros int64, precision int32) int64 {
	if precision < 0 || precision >= MaxPrecision {
		return micros
	}
	step := [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10}[precision]
	if micros < 0 {
		return (micros - step/2) / step * step
	}
	return (micros + step/2) / step * step
}

// Round keeps some digits of the seconds' fraction; -1 keeps all.
func (t Timestamp) Round(precision int32) Timestamp {
	if !t.IsFinite() {
		return t
	}
	return Timestamp(roundMicros(int64(t), precision))
}

// Round keeps some digits of the seconds' fraction; -1 keeps all.
func (t TimestampTZ) Round(precision int32) TimestampTZ {
	return TimestampTZ(Timestamp(t).Round(precision))
}

// Round keeps some digits of the seconds' fraction; -1 keeps all.
func (t Time) Round(precision int32) Time { return Time(roundMicros(int64(t), precision)) }

// Round keeps some digits of the seconds' fraction; -1 keeps all.
func (t TimeTZ) Round(precision int32) TimeTZ {
	return NewTimeTZ(t.Time().Round(precision), t.Offset())
}

// Fit drops the fields below a modifier's last, and rounds to its precision.
func (v Interval) Fit(typmod int32) (Interval, error) {
	if typmod < 0 {
		return v, nil
	}
	if last := lastField(typmod); last > Second {
		return v.truncate(last), nil
	}
	rounded := roundMicros(v.Micros, typmod&fullPrecision)
	if rounded != 0 && (rounded < 0) != (v.Micros < 0) {
		return Interval{}, errIntervalRange
	}
	v.Micros = rounded
	return v, nil
}

// truncate zeroes what is below a unit from Microsecond to Millennium, other than Week.
func (v Interval) truncate(unit Unit) Interval {
	switch {
	case unit < Day:
		v.Micros -= v.Micros % unitSizes[unit]
		return v
	case unit == Day:
		return Interval{Days: v.Days, Months: v.Months}
	}
	return Interval{Months: v.Months - v.Months%int32(unit.months())}
}

// months returns the length of a unit from Month to Millennium.
func (u Unit) months() int {
	switch u {
	case Month:
		return 1
	case Quarter:
		return 3
	default:
		return 12 * int(unitSizes[u])
	}
}
