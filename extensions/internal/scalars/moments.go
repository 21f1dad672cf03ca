package scalars

import (
	"fmt"
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// InjectClock adds the functions that tell the time and the zone.
func InjectClock(x *ext.Extensions) {
	packkit.Define(x, "The time at which the statement began.", "now() = now()", "t",
		ext.Func1("now", func(c *ext.Context) (types.TimestampTZValue, error) { return c.StatementTime(), nil }).Stable().
			Infallible())
	packkit.Define(x, "The session's time zone.", "current_timezone()", "UTC",
		ext.Func1("current_timezone", func(c *ext.Context) (string, error) {
			return javatime.ZoneName(c.Settings().Zone), nil
		}).Stable().Infallible())
}

// MomentOf reads a date, a time or a timestamp as the clocks of a zone show it.
func MomentOf(value vector.Ref, zone *datetime.Zone) (javatime.Moment, error) {
	n, m := value.Int(), javatime.Moment{Zone: zone}
	if n == datetime.Infinity || n == datetime.NegInfinity {
		return m, javatime.ErrOutOfRange
	}
	switch value.Type() {
	case types.Date:
		m.Date = datetime.Date(n)
	case types.Timestamp:
		m.Date, m.Time = datetime.Timestamp(n).Split()
	case types.Time:
		m.Time = datetime.Time(n)
	case types.TimeTZ:
		m.Time, m.Zone = datetime.TimeTZ(n).Time(), javatime.FixedZone(datetime.TimeTZ(n).Offset())
	default:
		m = javatime.At(datetime.TimestampTZ(n), zone)
	}
	return m, nil
}

// Held returns a moment as a vector holds the type t.
func Held(m javatime.Moment, t *types.Type) (int64, error) {
	switch t {
	case types.Date:
		if !m.Date.InRange() {
			return 0, javatime.ErrOutOfRange
		}
		return int64(m.Date), nil
	case types.Time:
		return int64(m.Time), nil
	case types.Timestamp:
		wall, err := m.Wall()
		return int64(wall), err
	}
	instant, err := m.Instant()
	return int64(instant), err
}

// AddUnits moves a moment, by elapsed time below a day and by the calendar from there,
// and returns it as a vector holds the type t.
func AddUnits(m javatime.Moment, t *types.Type, unit datetime.Unit, n int64) (int64, error) {
	switch {
	case t == types.Time:
		length := javatime.Micros(unit)
		return int64(m.Time.Add(types.IntervalValue{Micros: n % (datetime.MicrosPerDay / length) * length})), nil
	case unit < datetime.Day:
		length := javatime.Micros(unit)
		start, err := Held(m, t)
		if err != nil || n > math.MaxInt64/2/length || n < math.MinInt64/2/length {
			return 0, javatime.ErrOutOfRange
		}
		sum, err := types.TimestampValue(start).Add(types.IntervalValue{Micros: n * length})
		return int64(sum), err
	case n != int64(int32(n)):
		return 0, javatime.ErrOutOfRange
	case unit <= datetime.Week:
		m.Date += datetime.Date(n * (javatime.Micros(unit) / datetime.MicrosPerDay))
	default:
		m.Date = m.Date.AddMonths(int(n) * javatime.Months(unit))
	}
	return Held(m, t)
}

// FromUnix returns the instant that is n units, of so many microseconds, after the start of 1970.
func FromUnix(n, unit int64) (types.TimestampTZValue, error) {
	t := types.TimestampTZValue(n*unit - datetime.UnixEpochMicros)
	if n > math.MaxInt64/unit || n < math.MinInt64/2/unit || !t.InRange() {
		return 0, javatime.ErrOutOfRange
	}
	return t, nil
}

// ToUnix counts the whole units from the start of 1970 to an instant, rounding down.
func ToUnix(t types.TimestampTZValue, unit int64) (int64, error) {
	if !t.IsFinite() || t > math.MaxInt64-datetime.UnixEpochMicros {
		return 0, javatime.ErrOutOfRange
	}
	micros := int64(t) + datetime.UnixEpochMicros
	return (micros - (micros%unit+unit)%unit) / unit, nil
}

// AppendISO writes a moment's date and time with a T between them, and with no, three or six decimals.
func AppendISO(dst []byte, m javatime.Moment, fewestDecimals int) []byte {
	hour, minute, second, micro := m.Time.Clock()
	dst = fmt.Appendf(m.Date.AppendJSON(dst), "T%02d:%02d:%02d", hour, minute, second)
	switch {
	case micro%1000 != 0:
		return fmt.Appendf(dst, ".%06d", micro)
	case micro != 0 || fewestDecimals > 0:
		return fmt.Appendf(dst, ".%03d", micro/1000)
	}
	return dst
}
