package datetime

import "strings"

// fieldSet says which parts of a value a text has given. None may come twice.
type fieldSet uint16

const (
	hasYear fieldSet = 1 << iota
	hasMonth
	hasDay
	hasYearDay
	hasClock
	hasZone
	hasWeekday
	hasMeridiem
	hasEra
	hasDSTWord
	hasDSTZone
	hasVaryingAbbrev

	hasDate = hasYear | hasMonth | hasDay
)

// reader works out a date and time from tokens in any order. What a number
// means depends on the fields that came before it.
type reader struct {
	set      *Settings
	timeOnly bool

	seen                      fieldSet
	year, month, day, yearDay int
	clock
	offset   int
	infinity int64

	zone       *Zone // the zone that the text names, if its offset depends on the date
	zoneIsName bool
	label      int
	meridiem   int

	isEpoch, isBC, isJulian, shortYear, namedMonth bool
}

func (r *reader) date() Date { return DateOf(r.year, r.month, r.day) }
func (r *reader) time() Time { return TimeOf(r.hour, r.minute, r.second, r.micro) }

func (r *reader) setDate(d Date) { r.year, r.month, r.day = d.Civil() }
func (r *reader) setTime(t Time) { r.hour, r.minute, r.second, r.micro = t.Clock() }

func (r *reader) has(fields fieldSet) bool { return r.seen&fields == fields }

func (r *reader) read(s, typeName string, maxText int) error {
	var buffer [maxTokens]token
	tokens, f := tokenize(buffer[:0], s, maxText)
	for i := 0; f == noFault && i < len(tokens); i++ {
		var given fieldSet
		if given, f = r.readToken(tokens, i); f == badZone {
			return unknownZone(tokens[i].text)
		}
		if f == noFault && given&r.seen != 0 {
			f = badSyntax
		}
		r.seen |= given
	}
	if f == noFault {
		f = r.finish()
	}
	if f != noFault {
		return f.describe(typeName, s)
	}
	return nil
}

func (r *reader) readToken(tokens []token, i int) (given fieldSet, f fault) {
	text := tokens[i].text
	// A time of day may have a date in front, but only as its first token.
	leadsDate := i == 0 && len(tokens) > 1 && tokens[len(tokens)-1].kind == compoundToken
	switch tokens[i].kind {
	case compoundToken:
		if r.timeOnly {
			return r.readCompound(text, leadsDate || i == 0 && len(tokens) > 1 && tokens[1].kind == clockToken)
		}
		return r.readCompound(text, r.label == noLabel && !r.has(hasMonth|hasDay))
	case clockToken:
		if !r.takeClockLabel() {
			return 0, badSyntax
		}
		r.clock, f = parseClock(text, false)
		if f == noFault && !r.timeOnly && !validClock(r.hour, r.minute, r.second, r.micro) {
			f = fieldOverflow
		}
		return hasClock, f
	case signedToken:
		r.offset, f = parseOffset(text)
		return hasZone, f
	case numberToken:
		if r.label != noLabel {
			return r.readLabelled(text)
		}
		if r.timeOnly {
			return r.readTimeNumber(text, leadsDate)
		}
		return r.readNumber(text)
	default:
		return r.readWord(text)
	}
}

func (r *reader) takeClockLabel() bool {
	label := r.label
	r.label = noLabel
	return label == noLabel || label == clockLabel
}

// readCompound reads a date, a zone's name, or digits that run into an offset.
func (r *reader) readCompound(text string, isDate bool) (given fieldSet, f fault) {
	switch {
	case isDate:
		return r.readDate(text)
	case !r.timeOnly && r.label == julianLabel:
		day, rest, f := cutInt(text, 32)
		if f != noFault {
			return 0, f
		}
		r.setDate(Date(day - JulianEpochDays))
		r.isJulian, r.label = true, noLabel
		r.offset, f = parseOffset(rest)
		return hasDate | hasClock | hasZone, f
	case isDigit(text[0]) || !r.timeOnly && r.label != noLabel:
		dash := strings.IndexByte(text, '-')
		if !r.timeOnly && !r.takeClockLabel() || r.has(hasClock) || dash < 0 {
			return 0, badSyntax
		}
		if r.offset, f = parseOffset(text[dash:]); f != noFault {
			return 0, f
		}
		given, f = r.readRunTogether(text[:dash], r.timeOnly || r.has(hasDate))
		return given | hasZone, f
	}
	if r.zone, r.zoneIsName = findZone(text), true; r.zone == nil {
		return 0, badZone
	}
	return hasZone, noFault
}

// readDate reads a whole date with separators. A month's name is taken first,
// as it settles the order of the numbers.
func (r *reader) readDate(text string) (given fieldSet, f fault) {
	var buffer [maxTokens]string
	numbers := buffer[:0]
	seen, namedMonth := r.seen, false
	for i := 0; i < len(text) && len(numbers) < maxTokens; i++ {
		start := skip(text, i, func(c byte) bool { return !isAlphanumeric(c) }, "")
		if start == len(text) {
			return 0, badSyntax
		}
		if isDigit(text[start]) {
			i = skip(text, start, isDigit, "")
			numbers = append(numbers, text[start:i])
			continue
		}
		i = skip(text, start, isLetter, "")
		word := keywords[keywordKey(text[start:i])]
		if word.kind != monthWord || seen&hasMonth != 0 {
			return 0, badSyntax
		}
		r.month, namedMonth = word.value, true
		seen |= hasMonth
	}
	for _, number := range numbers {
		field, f := r.readField(number, seen, namedMonth)
		if f != noFault {
			return 0, f
		}
		if seen&field != 0 {
			return 0, badSyntax
		}
		seen |= field
	}
	if seen&^(hasYearDay|hasZone) != hasDate {
		return 0, badSyntax
	}
	return seen &^ r.seen, noFault
}

func (r *reader) readLabelled(text string) (fieldSet, fault) {
	label := r.label
	r.label, r.infinity, r.isEpoch = noLabel, 0, false
	n, fractionText, f := cutInt(text, 32)
	switch {
	case f != noFault:
		return 0, f
	case label == clockLabel:
		return r.readRunTogether(text, true)
	case label != julianLabel:
		return 0, badSyntax
	}
	r.setDate(Date(n - JulianEpochDays))
	r.isJulian = true
	if fractionText == "" {
		return hasDate, noFault
	}
	fraction, f := parseFraction(fractionText)
	r.setTime(Time(fraction * MicrosPerDay))
	return hasDate | hasClock, f
}

func (r *reader) readNumber(text string) (fieldSet, fault) {
	point := strings.IndexByte(text, '.')
	noDate := r.seen&hasDate == 0
	switch {
	case point >= 0 && noDate:
		return r.readDate(text)
	case point > 2, len(text) >= 6 && (noDate || !r.has(hasClock)):
		return r.readRunTogether(text, r.has(hasDate))
	}
	return r.readField(text, r.seen, r.namedMonth)
}

func (r *reader) readTimeNumber(text string, leadsDate bool) (fieldSet, fault) {
	switch point := strings.IndexByte(text, '.'); {
	case point >= 0 && leadsDate:
		return r.readDate(text)
	case point >= 0 && point <= 2:
		return 0, badSyntax
	}
	return r.readRunTogether(text, true)
}

// readRunTogether reads yyyymmdd, yymmdd, hhmmss or hhmm.
func (r *reader) readRunTogether(text string, haveDate bool) (_ fieldSet, f fault) {
	number := func(s string) int {
		n, _, _ := cutInt(s, 32)
		return n
	}
	if point := strings.IndexByte(text, '.'); point >= 0 {
		if r.micro, f = parseMicros(text[point:skip(text, point+1, isDigit, "")]); f != noFault {
			return 0, f
		}
		text = text[:point]
	} else if n := len(text); !haveDate && n >= 6 {
		r.year, r.month, r.day = number(text[:n-4]), number(text[n-4:n-2]), number(text[n-2:])
		r.shortYear = r.shortYear || n == 6
		return hasDate, noFault
	}
	if r.has(hasClock) || len(text) != 4 && len(text) != 6 {
		return 0, badSyntax
	}
	r.hour, r.minute, r.second = number(text[:2]), number(text[2:4]), number(text[4:])
	return hasClock, noFault
}

// readField reads a number as the next field of a date.
func (r *reader) readField(text string, seen fieldSet, namedMonth bool) (fieldSet, fault) {
	n, rest, f := cutInt(text, 32)
	switch {
	case f != noFault:
		return 0, f
	case rest == text:
		return 0, badSyntax
	case rest != "":
		if r.micro, f = parseMicros(rest); f != noFault {
			return 0, f
		}
	}
	if len(text) == 3 && seen&hasDate == hasYear && n >= 1 && n <= 366 {
		r.yearDay = n
		return hasYearDay | hasMonth | hasDay, noFault
	}
	long, order := len(text) >= 3, r.set.DateStyle.order
	var field fieldSet
	switch seen & hasDate {
	case 0:
		if field = [...]fieldSet{orderMDY: hasMonth, orderDMY: hasDay, orderYMD: hasYear}[order]; long {
			field = hasYear
		}
	case hasYear, hasDay:
		field = hasMonth
	case hasMonth:
		if field = hasDay; namedMonth && (long || order == orderYMD) {
			field = hasYear
		}
	case hasYear | hasMonth:
		if field = hasDay; namedMonth && long && r.shortYear {
			// What looked like a two-digit year was the day.
			r.year, n, r.shortYear = n, r.year, false
		}
	case hasMonth | hasDay:
		field = hasYear
	case hasDate:
		return r.readRunTogether(text, true)
	default:
		return 0, badSyntax
	}
	switch field {
	case hasYear:
		r.year, r.shortYear = n, !long
	case hasMonth:
		r.month = n
	default:
		r.day = n
	}
	return field, noFault
}

func (r *reader) readWord(text string) (fieldSet, fault) {
	if a := abbreviations()[keywordKey(text)]; a != nil {
		if r.offset = a.Offset; a.zoneName != "" {
			r.zone = a.zone()
			return hasZone | hasVaryingAbbrev, noFault
		}
		if a.IsDST {
			return hasZone | hasDSTZone, noFault
		}
		return hasZone, noFault
	}
	word, ok := keywords[keywordKey(text)]
	if ok {
		return r.readKeyword(word)
	}
	if r.zone, r.zoneIsName = findZone(text), true; r.zone == nil {
		return 0, badSyntax
	}
	return hasZone, noFault
}

func (r *reader) readKeyword(word keyword) (fieldSet, fault) {
	switch word.kind {
	case noiseWord:
		return 0, noFault
	case meridiemWord:
		r.meridiem = word.value
		return hasMeridiem, noFault
	case eraWord:
		r.isBC = word.value != 0
		return hasEra, noFault
	case dstWord:
		r.offset += word.value
		return hasDSTWord | hasDSTZone, noFault
	case labelWord:
		if r.label != noLabel || word.value == clockLabel && !r.timeOnly && !r.has(hasDate) {
			return 0, badSyntax
		}
		r.label = word.value
		return 0, noFault
	case midnightWord:
		r.clock, r.offset = clock{}, 0
		return hasClock | hasZone, noFault
	case nowWord:
		date, time := r.set.Zone.wall(r.set.now()).Split()
		r.setDate(date)
		r.setTime(time)
		if r.timeOnly {
			return hasClock, noFault
		}
		r.offset = r.set.Zone.RuleAt(r.set.now()).Offset
		return hasDate | hasClock | hasZone, noFault
	default:
		if r.timeOnly {
			return 0, badSyntax
		}
		return r.readDateKeyword(word), noFault
	}
}

func (r *reader) readDateKeyword(word keyword) fieldSet {
	switch word.kind {
	case monthWord:
		given := hasMonth
		if r.has(hasMonth) && !r.has(hasDay) && !r.namedMonth && r.month >= 1 && r.month <= 31 {
			// The number in front was the day.
			r.day, given = r.month, hasDay
		}
		r.month, r.namedMonth = word.value, true
		return given
	case dayWord:
		r.setDate(r.set.Today() + Date(word.value))
		return hasDate
	case epochWord:
		r.isEpoch = true
	case infinityWord:
		if r.infinity = Infinity; word.value < 0 {
			r.infinity = NegInfinity
		}
	default:
		return hasWeekday
	}
	return hasDate | hasClock | hasZone
}

func (r *reader) finish() fault {
	switch {
	case r.label != noLabel:
		return badSyntax
	case r.infinity != 0:
		return noFault
	case r.isEpoch:
		r.year, r.month, r.day, r.offset = 1970, 1, 1, 0
		return noFault
	}
	if f := r.finishDate(); f != noFault {
		return f
	}
	if r.has(hasMeridiem) {
		if r.hour > 12 {
			return fieldOverflow
		}
		r.hour = r.hour%12 + r.meridiem
	}
	if r.timeOnly && !validClock(r.hour, r.minute, r.second, r.micro) {
		return fieldOverflow
	}
	if r.timeOnly && !r.has(hasClock) || !r.timeOnly && !r.has(hasDate) {
		return badSyntax
	}
	return r.finishZone()
}

func (r *reader) finishDate() fault {
	switch {
	case !r.has(hasYear) || r.isJulian:
	case r.year <= 0 && (r.isBC || !r.shortYear):
		return fieldOverflow
	case r.isBC:
		r.year = 1 - r.year
	case r.shortYear && r.year < 70:
		r.year += 2000
	case r.shortYear && r.year < 100:
		r.year += 1900
	}
	if r.has(hasYearDay) {
		r.setDate(DateOf(r.year, 1, r.yearDay))
	}
	if r.has(hasMonth) && (r.month < 1 || r.month > 12) || r.has(hasDay) && (r.day < 1 || r.day > 31) {
		return monthDayOverflow
	}
	if r.has(hasDate) && r.day > DaysInMonth(r.year, r.month) {
		return fieldOverflow
	}
	return noFault
}

// finishZone finds the offset, unless the text gave it outright.
func (r *reader) finishZone() fault {
	zone := r.zone
	if !r.has(hasZone) {
		zone = r.set.Zone
	} else if zone == nil {
		return noFault
	}
	switch {
	case r.has(hasDSTWord):
		return badSyntax
	case r.has(hasDate):
		r.offset = zone.OffsetOfWall(r.date(), r.time())
	case r.zoneIsName && !zone.IsFixed():
		return badSyntax
	default:
		r.offset = zone.OffsetOfWall(r.set.Today(), r.time())
	}
	return noFault
}
