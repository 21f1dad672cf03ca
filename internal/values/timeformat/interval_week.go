package timeformat

// An interval has no place in the calendar, yet PostgreSQL gives it a Julian day and ISO fields by reading its years, months
// and days as a date. Its weeks run on past 53, and its day numbers wrap at 32 bits.

// julianOf is the usual formula, kept apart from the calendar's since the month may be zero or negative.
func julianOf(year, month, day int) int32 {
	y, m := int32(year)+4800, int32(month)+1
	if month <= 2 {
		y, m = y-1, m+12
	}
	return y*365 + y/4 - y/100 + y/400 + m*7834/256 + int32(day) - 32167
}

// firstMonday returns the Julian day on which an ISO year begins.
func firstMonday(year int) int32 {
	fourth := julianOf(year, 1, 4)
	return fourth - (fourth%7+7)%7
}

// intervalWeekDate looks no further than a year either side of the interval's own.
func (m *moment) intervalWeekDate() (year, week, yearDay int) {
	day, own := julianOf(m.year, m.month, m.day), m.year
	weekIn := func(year int) int { return int((day-firstMonday(year))/7) + 1 }
	if year = own; day < firstMonday(own) {
		year--
	}
	if week = weekIn(year); week >= 52 {
		if day >= firstMonday(own+1) {
			week = weekIn(own + 1)
		}
		if day >= firstMonday(year+1) {
			year++
		}
	}
	return year, week, int(day - firstMonday(year) + 1)
}
