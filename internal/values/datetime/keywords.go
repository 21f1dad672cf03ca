package datetime

import "strings"

// keywordKey cuts a word to the length at which PostgreSQL stops comparing.
func keywordKey(word string) string { return word[:min(len(word), 10)] }

type keywordKind uint8

const (
	noiseWord keywordKind = iota + 1
	monthWord
	weekdayWord
	meridiemWord
	eraWord
	dstWord
	nowWord
	dayWord // today and its neighbours
	midnightWord
	epochWord
	infinityWord
	labelWord // names the token after it
)

type keyword struct {
	kind  keywordKind
	value int
}

// What a labelWord announces.
const (
	noLabel = iota
	julianLabel
	clockLabel
	unitLabel // a word that only extract understands
)

var keywords = func() map[string]keyword {
	words := map[string]keyword{
		"at": {noiseWord, 0}, "on": {noiseWord, 0},
		"sept": {monthWord, 9},
		"am":   {meridiemWord, 0}, "pm": {meridiemWord, 12},
		"ad": {eraWord, 0}, "bc": {eraWord, 1},
		"dst":       {dstWord, 3600},
		"now":       {nowWord, 0},
		"yesterday": {dayWord, -1}, "today": {dayWord, 0}, "tomorrow": {dayWord, 1},
		"allballs": {midnightWord, 0},
		"epoch":    {epochWord, 0},
		"infinity": {infinityWord, 1}, "+infinity": {infinityWord, 1}, "-infinity": {infinityWord, -1},
		"j": {labelWord, julianLabel}, "jd": {labelWord, julianLabel}, "julian": {labelWord, julianLabel},
		"t": {labelWord, clockLabel},
	}
	for i, name := range MonthNames {
		name = strings.ToLower(name)
		words[name], words[name[:3]] = keyword{monthWord, i + 1}, keyword{monthWord, i + 1}
	}
	for _, name := range DayNames {
		name = strings.ToLower(name)
		words[name], words[name[:3]] = keyword{kind: weekdayWord}, keyword{kind: weekdayWord}
	}
	for word := range strings.FieldsSeq("tues weds thur thurs") {
		words[word] = keyword{kind: weekdayWord}
	}
	for word := range strings.FieldsSeq("y m d h mm s dow doy isodow isoyear") {
		words[word] = keyword{labelWord, unitLabel}
	}
	return words
}()

// Unit is a field of extract, a precision of date_trunc or a unit in an interval.
type Unit uint8

// The units. Those from Microsecond to Millennium are in order of length.
const (
	noUnit Unit = iota
	Microsecond
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
	ZoneOffset
	ZoneHour
	ZoneMinute
	Epoch
	Julian
	DayOfWeek
	ISODayOfWeek
	DayOfYear
	ISOYear
	reservedUnit // a word such as "now", which no type has as a field
)

var units = func() map[string]Unit {
	all := map[string]Unit{}
	for unit, spellings := range map[Unit]string{
		Microsecond: "microsecond us usec usecs usecond useconds",
		Millisecond: "millisecond ms msec msecs msecond mseconds",
		Second:      "second seconds s sec secs", Minute: "minute minutes m min mins",
		Hour: "hour hours h hr hrs", Day: "day days d", Week: "week weeks w",
		Month: "month months mon mons", Quarter: "quarter qtr", Year: "year years y yr yrs",
		Decade: "decade decades dec decs", Century: "century centuries c cent",
		Millennium: "millennium millennia mil mils",
		ZoneOffset: "timezone", ZoneHour: "timezone_hour", ZoneMinute: "timezone_minute",
	} {
		for word := range strings.FieldsSeq(spellings) {
			all[keywordKey(word)] = unit
		}
	}
	return all
}()

// extractUnits are the further fields that extract takes.
var extractUnits = map[string]Unit{
	"epoch": Epoch, "j": Julian, "jd": Julian, "julian": Julian, "mm": Minute,
	"dow": DayOfWeek, "isodow": ISODayOfWeek, "doy": DayOfYear, "isoyear": ISOYear,
	"now": reservedUnit, "today": reservedUnit, "tomorrow": reservedUnit, "yesterday": reservedUnit,
	"allballs": reservedUnit, "infinity": reservedUnit, "+infinity": reservedUnit, "-infinity": reservedUnit,
}
