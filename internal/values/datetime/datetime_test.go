package datetime

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		d := Date(minDate + r.Int64N(2*JulianEpochDays))
		want := time.Date(2000, 1, 1+int(d), 0, 0, 0, 0, time.UTC)
		year, month, day := d.Civil()
		isoYear, week := d.ISOWeek()
		wantYear, wantWeek := want.ISOWeek()
		got := [...]int{year, month, day, d.Weekday(), d.YearDay(), isoYear, week}
		if got != [...]int{want.Year(), int(want.Month()), want.Day(), int(want.Weekday()), want.YearDay(), wantYear, wantWeek} {
			t.Fatalf("%v has the fields %v", want, got)
		}
		if back := DateOf(year, month, day); back != d {
			t.Fatalf("%v is day %d, not %d", want, d, back)
		}
	}
}

func TestZonesAgreeWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia"} {
		z, err := LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		location, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for range 5000 {
			instant := TimestampTZ(DateOf(1800+r.IntN(1200), 1, 1+r.IntN(365))*MicrosPerDay) +
				TimestampTZ(r.Int64N(MicrosPerDay))
			abbrev, offset := instant.GoTime().In(location).Zone()
			if got := z.RuleAt(instant); got.Offset != offset || got.Abbrev != abbrev {
				t.Fatalf("%s at %v: got %+v, want %s %d", name, instant.GoTime(), got, abbrev, offset)
			}
		}
	}
}

func TestIntervalsReadBackInEachStyle(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	signed := func(limit int64) int64 { return (r.Int64N(3) - 1) * r.Int64N(limit) }
	for range 5000 {
		v := Interval{Months: int32(signed(500)), Days: int32(signed(500)), Micros: signed(5 * MicrosPerDay)}
		set := &Settings{IntervalStyle: IntervalStyle(r.IntN(len(intervalStyleNames)))}
		text := string(v.Append(nil, set))
		if got, err := ParseInterval(text, set); got != v || err != nil {
			t.Fatalf("%q in style %s: got %+v, %v; want %+v", text, set.IntervalStyle, got, err, v)
		}
	}
}
