package datetime

import "github.com/pgsparkd/pgsparkd/sql/pgerr"

var (
	errInfiniteDates      = pgerr.New(pgerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
	errInfiniteTimestamps = pgerr.New(pgerr.DatetimeFieldOverflow, "cannot subtract infinite timestamps")
)

// AddDays moves d by a number of days that fits in 32 bits.
func (d Date) AddDays(days int64) (Date, error) {
	if !d.IsFinite() {
		return d, nil
	}
	if d += Date(days); !d.InRange() {
		return 0, errDateRange
	}
	return d, nil
}

// Sub counts the days from b to d.
func (d Date) Sub(b Date) (int64, error) {
	if !d.IsFinite() || !b.IsFinite() {
		return 0, errInfiniteDates
	}
	return int64(d - b), nil
}

// AddMonths moves a finite d, and stays within a shorter month. It checks no range.
func (d Date) AddMonths(months int) Date {
	year, month, day := d.Civil()
	years, rest := floorDivMod(int64(month-1+months), 12)
	year, month = year+int(years), int(rest)+1
	return DateOf(year, month, min(day, DaysInMonth(year, month)))
}

// At returns a time of day on d.
func (d Date) At(t Time) (Timestamp, error) {
	midnight, err := d.Timestamp()
	if err != nil {
		return 0, err
	}
	return midnight.Add(t.Interval())
}

// AtTimeTZ returns the instant of a time of day on d.
func (d Date) AtTimeTZ(t TimeTZ) (TimestampTZ, error) {
	instant, err := d.At(Time(t.utcMicros()))
	return TimestampTZ(instant), err
}

// Instant returns when a zone's clocks show a time of day on a finite d.
func (d Date) Instant(t Time, z *Zone) (TimestampTZ, error) {
	wall, ok := wallClock(d, t)
	if !ok {
		return 0, errTimestampRange
	}
	return wall.InZone(z)
}

// Add moves t by the months of v, then its days, then the rest.
func (t Timestamp) Add(v Interval) (Timestamp, error) {
	sum, err := TimestampTZ(t).Add(v, nil)
	return Timestamp(sum), err
}

// Add moves t by the months and days of v on a zone's clocks, then by the rest
// in elapsed time.
func (t TimestampTZ) Add(v Interval, z *Zone) (_ TimestampTZ, err error) {
	if !t.IsFinite() {
		return t, nil
	}
	if v.Months != 0 {
		date, clock := t.Split(z)
		if t, err = date.AddMonths(int(v.Months)).Instant(clock, z); err != nil {
			return 0, err
		}
	}
	if v.Days != 0 {
		date, clock := t.Split(z)
		if t, err = (date + Date(v.Days)).Instant(clock, z); err != nil {
			return 0, err
		}
	}
	sum, ok := addChecked(int64(t), v.Micros)
	if t = TimestampTZ(sum); !ok || !t.InRange() {
		return 0, errTimestampRange
	}
	return t, nil
}

// Sub returns the time from b to t in days of 24 hours and the rest.
func (t Timestamp) Sub(b Timestamp) (Interval, error) {
	if !t.IsFinite() || !b.IsFinite() {
		return Interval{}, errInfiniteTimestamps
	}
	micros, ok := subChecked(int64(t), int64(b))
	if !ok {
		return Interval{}, errIntervalRange
	}
	return Interval{Days: int32(micros / MicrosPerDay), Micros: micros % MicrosPerDay}, nil
}

// Sub returns the time from b to t in days of 24 hours and the rest.
func (t TimestampTZ) Sub(b TimestampTZ) (Interval, error) { return Timestamp(t).Sub(Timestamp(b)) }

// Age subtracts b by the calendar: in years, months and days.
func (t Timestamp) Age(b Timestamp) (Interval, error) {
	if t < b || b == NegInfinity {
		return TimestampTZ(t).Age(TimestampTZ(b), nil)
	}
	endDate, endClock := t.Split()
	startDate, startClock := b.Split()
	return calendarDistance(startDate, endDate, int64(endClock-startClock)), nil
}

func calendarDistance(start, end Date, micros int64) Interval {
	endYear, endMonth, endDay := end.Civil()
	year, month, day := start.Civil()
	// Borrowing takes no branch, since it is needed as often as not.
	months, days := (endYear-year)*12+endMonth-month, endDay-day+int(micros>>63)
	months, days = months+days>>63, days+DaysInMonth(year, month)&(days>>63)
	for ; days < 0; months-- {
		days += DaysInMonth(year, month)
	}
	return Interval{Months: int32(months), Days: int32(days), Micros: micros + MicrosPerDay&(micros>>63)}
}

// Age returns the time from b to t in calendar months, days and the rest, as a zone's clocks show it.
func (t TimestampTZ) Age(b TimestampTZ, z *Zone) (Interval, error) {
	if t == NegInfinity || b == NegInfinity {
		return Interval{}, errTimestampRange
	}
	if t < b {
		v, _ := b.Age(t, z)
		return v.Neg()
	}
	// PostgreSQL 16 reads infinity as the last microsecond that 64 bits hold,
	// to which an offset can be added only once the days are split off.
	split := func(t TimestampTZ) (Date, Time) {
		date, clock := Timestamp(t).Split()
		carried, clock := Timestamp(int64(clock) + int64(z.RuleAt(t).Offset)*MicrosPerSecond).Split()
		return date + carried, clock
	}
	endDate, endClock := split(t)
	startDate, startClock := split(b)
	return calendarDistance(startDate, endDate, int64(endClock-startClock)), nil
}

// Add moves t round the clock, on which months and days make no difference.
func (t Time) Add(v Interval) Time { return Time(floorMod(int64(t)+v.Micros, MicrosPerDay)) }

// Add moves t round the clock and keeps its offset.
func (t TimeTZ) Add(v Interval) TimeTZ { return NewTimeTZ(t.Time().Add(v), t.Offset()) }

// Bin returns the start of the stride, counted from origin, that holds t.
func (t Timestamp) Bin(stride Interval, origin Timestamp) (Timestamp, error) {
	width, fits := mulAddChecked(int64(stride.Days), MicrosPerDay, stride.Micros)
	distance, near := subChecked(int64(t), int64(origin))
	switch {
	case !t.IsFinite():
		return t, nil
	case !origin.IsFinite():
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "origin out of range")
	case stride.Months != 0:
		return 0, pgerr.New(pgerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case fits && width <= 0:
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "stride must be greater than zero")
	case !fits || !near:
		return 0, errIntervalRange
	}
	return t.Add(Interval{Micros: -floorMod(distance, width)})
}
