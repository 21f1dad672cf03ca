package datetime

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Field is the unit that a call of extract or date_trunc names. Whether it is
// an error depends on the value, so it keeps its spelling for the message.
type Field struct {
	Unit Unit
	name string
}

// LookupField reads a unit in any spelling. An unknown one fails when it is used.
func LookupField(name string) Field {
	name = strings.ToLower(name)
	unit, ok := units[keywordKey(name)]
	if !ok {
		unit = extractUnits[keywordKey(name)]
	}
	return Field{unit, name}
}

const (
	timestampName   = "timestamp without time zone"
	timestampTZName = "timestamp with time zone"
)

func (f Field) unknown(typeName string) error {
	return pgerr.New(pgerr.InvalidParameterValue, `unit "%s" not recognized for type %s`, f.name, typeName)
}

// refuse explains why a type has no such field.
func (f Field) refuse(typeName string) error {
	if f.Unit == noUnit {
		return f.unknown(typeName)
	}
	return pgerr.New(pgerr.FeatureNotSupported, `unit "%s" not supported for type %s`, f.name, typeName)
}

// IsCalendar reports whether u is a whole-number field of a date.
func (u Unit) IsCalendar() bool { return u >= Day && u <= Millennium || u >= DayOfWeek && u <= ISOYear }

// grows reports whether u is infinite for an infinite value, and not undefined.
func (u Unit) grows() bool {
	return u >= Year && u <= Millennium || u == Epoch || u == Julian || u == ISOYear
}
