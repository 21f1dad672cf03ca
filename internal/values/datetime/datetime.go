// Package datetime holds PostgreSQL's dates, times, intervals and time zones:
// their text and binary forms, casts and arithmetic.
//
// Years are astronomical inside the package (1 BC is year 0), and zone offsets
// are seconds east of Greenwich.
package datetime

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Date counts days since 2000-01-01.
type Date int64

// Timestamp counts microseconds since 2000-01-01 00:00 on a wall clock.
type Timestamp int64

// TimestampTZ counts microseconds since 2000-01-01 00:00 UTC.
type TimestampTZ int64

// Time counts microseconds since midnight, up to and including 24:00.
type Time int64

// TimeTZ is a time of day and a zone offset. The time in UTC takes the high
// bits and the offset the low ones, so that integer order is SQL's order.
type TimeTZ int64

// Interval keeps months, days and microseconds apart, as their lengths vary.
type Interval struct {
	Micros       int64
	Days, Months int32
}

// The infinities of Date, Timestamp and TimestampTZ.
const (
	NegInfinity = math.MinInt64
	Infinity    = math.MaxInt64
)

// Lengths of the fixed units.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour

	secondsPerDay = 86400
	daysPerMonth  = 30
)

// The distances from 1970-01-01, and from the first Julian day, to 2000-01-01.
const (
	UnixEpochDays   = 10957
	UnixEpochMicros = UnixEpochDays * MicrosPerDay
	JulianEpochDays = 2451545

	unixEpochSeconds = UnixEpochDays * secondsPerDay
)

// Finite values run from 4714-11-24 BC to the end of 5874897 for dates, and
// of 294276 for timestamps. The ends are exclusive.
const (
	minDate          = -JulianEpochDays
	endDate          = 2147483494 - JulianEpochDays
	endTimestampDate = 109203528 - JulianEpochDays
	minTimestamp     = minDate * MicrosPerDay
	endTimestamp     = endTimestampDate * MicrosPerDay
)

var (
	errDateRange      = pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range")
	errTimeRange      = pgerr.New(pgerr.DatetimeFieldOverflow, "time out of range")
	errTimestampRange = pgerr.New(pgerr.DatetimeFieldOverflow, "timestamp out of range")
	errIntervalRange  = pgerr.New(pgerr.DatetimeFieldOverflow, "interval out of range")
	errOffsetRange    = pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, "time zone displacement out of range")
)

// IsFinite reports whether d is neither infinity.
func (d Date) IsFinite() bool { return d != Infinity && d != NegInfinity }

// IsFinite reports whether t is neither infinity.
func (t Timestamp) IsFinite() bool { return t != Infinity && t != NegInfinity }

// IsFinite reports whether t is neither infinity.
func (t TimestampTZ) IsFinite() bool { return t != Infinity && t != NegInfinity }

// InRange reports whether d is a finite date that SQL allows.
func (d Date) InRange() bool { return d >= minDate && d < endDate }

// InRange reports whether t is a finite timestamp that SQL allows.
func (t Timestamp) InRange() bool { return t >= minTimestamp && t < endTimestamp }

// InRange reports whether t is a finite timestamp that SQL allows.
func (t TimestampTZ) InRange() bool { return t >= minTimestamp && t < endTimestamp }

// FromTime converts t, dropping what is below a microsecond.
func FromTime(t time.Time) TimestampTZ { return TimestampTZ(t.UnixMicro() - UnixEpochMicros) }

// GoTime converts a finite t to a time in UTC.
func (t TimestampTZ) GoTime() time.Time {
	return time.Unix(int64(t)/MicrosPerSecond+unixEpochSeconds, int64(t)%MicrosPerSecond*1000).UTC()
}

const (
	offsetBits = 21
	offsetBias = 1 << (offsetBits - 1)
)

// NewTimeTZ joins a time and an offset of less than 290 hours.
func NewTimeTZ(t Time, offset int) TimeTZ {
	utc := int64(t) - int64(offset)*MicrosPerSecond
	return TimeTZ(utc<<offsetBits | int64(offsetBias-offset))
}

// Offset returns the seconds east of Greenwich.
func (t TimeTZ) Offset() int { return offsetBias - int(t&(1<<offsetBits-1)) }

// Time returns the time on the wall clock.
func (t TimeTZ) Time() Time { return Time(t.utcMicros() + int64(t.Offset())*MicrosPerSecond) }

func (t TimeTZ) utcMicros() int64 { return int64(t >> offsetBits) }

// span measures v with 30-day months and 24-hour days; micros is in [0, a day).
func (v Interval) span() (days, micros int64) {
	days, micros = floorDivMod(v.Micros, MicrosPerDay)
	return days + int64(v.Months)*daysPerMonth + int64(v.Days), micros
}

// Compare orders intervals by length, so '1 mon' equals '30 days'.
func (v Interval) Compare(b Interval) int {
	vDays, vMicros := v.span()
	bDays, bMicros := b.span()
	if vDays != bDays {
		return cmp.Compare(vDays, bDays)
	}
	return cmp.Compare(vMicros, bMicros)
}

// AppendKey appends 16 bytes that compare as Compare does.
func (v Interval) AppendKey(dst []byte) []byte {
	days, micros := v.span()
	dst = binary.BigEndian.AppendUint64(dst, uint64(days)^1<<63)
	return binary.BigEndian.AppendUint64(dst, uint64(micros))
}

// floorDivMod takes a divisor above 0. It has no branch, since times lie on both sides of the epoch.
func floorDivMod(a, b int64) (quotient, remainder int64) {
	quotient = a / b
	remainder = a - quotient*b
	return quotient + remainder>>63, remainder + b&(remainder>>63)
}

func floorDiv(a, b int64) int64 {
	quotient, _ := floorDivMod(a, b)
	return quotient
}

func floorMod(a, b int64) int64 {
	_, remainder := floorDivMod(a, b)
	return remainder
}

func addChecked(a, b int64) (sum int64, ok bool) {
	sum = a + b
	return sum, (a^sum)&(b^sum) >= 0
}

func subChecked(a, b int64) (difference int64, ok bool) {
	difference = a - b
	return difference, (a^b)&(a^difference) >= 0
}

// mulAddChecked returns n*scale + base, for a positive scale.
func mulAddChecked(n, scale, base int64) (int64, bool) {
	if n > math.MaxInt64/scale || n < math.MinInt64/scale {
		return 0, false
	}
	return addChecked(n*scale, base)
}

func fitsInt32(n int64) bool { return n == int64(int32(n)) }

func abs[T int | int64](n T) T { return max(n, -n) }
