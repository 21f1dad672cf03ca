package datetime

import (
	"cmp"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

var errDateRangeForTimestamp = pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range for timestamp")

// Today returns the date in the session's zone at the start of the transaction.
func (s *Settings) Today() Date { return s.now().Date(s.Zone) }

// Timestamp returns the midnight that starts d.
func (d Date) Timestamp() (Timestamp, error) {
	if !d.IsFinite() {
		return Timestamp(d), nil
	}
	if d >= endTimestampDate {
		return 0, errDateRangeForTimestamp
	}
	return Timestamp(d * MicrosPerDay), nil
}

// InZone returns the instant at which d starts in a zone.
func (d Date) InZone(z *Zone) (TimestampTZ, error) {
	t, err := d.Timestamp()
	if err != nil {
		return 0, err
	}
	return t.InZone(z)
}

// Date drops the time of day.
func (t Timestamp) Date() Date {
	if !t.IsFinite() {
		return Date(t)
	}
	return Date(floorDiv(int64(t), MicrosPerDay))
}

// InZone returns the instant at which a zone's clocks show t.
func (t Timestamp) InZone(z *Zone) (TimestampTZ, error) {
	if !t.IsFinite() {
		return TimestampTZ(t), nil
	}
	if instant := z.instant(t); instant.InRange() {
		return instant, nil
	}
	return 0, errTimestampRange
}

func (z *Zone) instant(wall Timestamp) TimestampTZ {
	if z.IsFixed() {
		return TimestampTZ(int64(wall) - int64(z.fixedOffset())*MicrosPerSecond)
	}
	return TimestampTZ(int64(wall) - int64(z.OffsetOfWall(wall.Split()))*MicrosPerSecond)
}

// Wall returns what a zone's clocks show at t.
func (t TimestampTZ) Wall(z *Zone) (Timestamp, error) {
	if !t.IsFinite() {
		return Timestamp(t), nil
	}
	if wall := z.wall(t); wall.InRange() {
		return wall, nil
	}
	return 0, errTimestampRange
}

// Date returns the day in a zone.
func (t TimestampTZ) Date(z *Zone) Date {
	if !t.IsFinite() {
		return Date(t)
	}
	return z.wall(t).Date()
}

// Split returns the day and the time of day of a finite t in a zone.
func (t TimestampTZ) Split(z *Zone) (Date, Time) { return z.wall(t).Split() }

// TimeTZ returns the time of day and offset of a finite t in a zone.
func (t TimestampTZ) TimeTZ(z *Zone) TimeTZ {
	_, clock := t.Split(z)
	return NewTimeTZ(clock, z.RuleAt(t).Offset)
}

// TimeTZ gives t the offset that it has today in the session's zone.
func (t Time) TimeTZ(set *Settings) TimeTZ {
	return NewTimeTZ(t, set.Zone.OffsetOfWall(set.Today(), t))
}

// AtZone moves t to the offset that a zone has at now.
func (t TimeTZ) AtZone(z *Zone, now TimestampTZ) (TimeTZ, error) {
	offset := z.RuleAt(now).Offset
	if abs(offset) >= offsetBias {
		return 0, errOffsetRange
	}
	return NewTimeTZ(Time(floorMod(t.utcMicros()+int64(offset)*MicrosPerSecond, MicrosPerDay)), offset), nil
}

// Interval returns the time since midnight.
func (t Time) Interval() Interval { return Interval{Micros: int64(t)} }

// Time returns the time of day that lies v after midnight.
func (v Interval) Time() Time { return Time(floorMod(v.Micros, MicrosPerDay)) }

// CompareTimestamp orders d and t, even where d lies beyond all finite timestamps.
func (d Date) CompareTimestamp(t Timestamp) int { return cmp.Compare(d.saturated(), t) }

// CompareTimestampTZ orders d, read in a zone, and t.
func (d Date) CompareTimestampTZ(t TimestampTZ, z *Zone) int {
	if d.IsFinite() && d >= endTimestampDate {
		return d.CompareTimestamp(Timestamp(t))
	}
	return d.saturated().CompareTimestampTZ(t, z)
}

// CompareTimestampTZ orders t, read in a zone, and u.
func (t Timestamp) CompareTimestampTZ(u TimestampTZ, z *Zone) int {
	if !t.IsFinite() {
		return cmp.Compare(TimestampTZ(t), u)
	}
	return cmp.Compare(z.instant(t), u)
}

func (d Date) saturated() Timestamp {
	if !d.IsFinite() {
		return Timestamp(d)
	}
	return Timestamp(min(d, endTimestampDate) * MicrosPerDay)
}
