package types

import (
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
)

// Value is one boxed value, of the Go type that its type's [Kind] names. NULL is nil.
// Constants and rare paths use it; rows travel in vectors.
type Value = any

// The Go types in which functions take and return these SQL types.
type (
	NumericValue     = numeric.Numeric
	DateValue        = datetime.Date
	TimeValue        = datetime.Time
	TimeTZValue      = datetime.TimeTZ
	TimestampValue   = datetime.Timestamp
	TimestampTZValue = datetime.TimestampTZ
	IntervalValue    = datetime.Interval
)

// ArrayValue holds its elements in row-major order. An empty one has no Dims.
type ArrayValue struct {
	Dims  []Dim
	Elems []Value
}

// Dim is one dimension of an array.
type Dim struct{ Lower, Len int32 }

// NewArray makes a one-dimensional array that starts at 1.
func NewArray(elems ...Value) *ArrayValue {
	if len(elems) == 0 {
		return &ArrayValue{}
	}
	return &ArrayValue{Dims: []Dim{{1, int32(len(elems))}}, Elems: elems}
}

// RecordValue holds a row's fields.
type RecordValue []Value

// Settings are those of a session that change how values read and print.
type Settings struct {
	datetime.Settings
	ExtraFloatDigits int
	EscapeBytea      bool
	// Objects is nil outside a session.
	Objects Objects
}

// Objects names what the OIDs of regtype and its like stand for. The class is the name of that type.
type Objects interface {
	// ObjectName returns "" if no object has the OID.
	ObjectName(class string, oid uint32) string
	ObjectOID(class, name string) (uint32, error)
}

// DefaultSettings returns the settings of a new session.
func DefaultSettings() *Settings {
	return &Settings{Settings: datetime.Settings{Zone: datetime.UTC}, ExtraFloatDigits: 1}
}

// Codec holds a type's text and binary forms. The text given to Parse may be
// kept in the result; the bytes given to ParseBinary may not.
type Codec[T any] struct {
	Parse        func(text string, s *Settings) (T, error)
	Append       func(dst []byte, value T, s *Settings) []byte
	ParseBinary  func(data []byte) (T, error)
	AppendBinary func(dst []byte, value T) []byte
}

// AnyCodec is a [Codec] seen through boxed values, none of which is NULL.
type AnyCodec interface {
	ParseValue(text string, s *Settings) (Value, error)
	AppendValue(dst []byte, value Value, s *Settings) []byte
	ParseBinaryValue(data []byte) (Value, error)
	AppendBinaryValue(dst []byte, value Value) []byte
}

// ParseValue implements [AnyCodec].
func (c *Codec[T]) ParseValue(text string, s *Settings) (Value, error) { return c.Parse(text, s) }

// AppendValue implements [AnyCodec].
func (c *Codec[T]) AppendValue(dst []byte, value Value, s *Settings) []byte {
	return c.Append(dst, value.(T), s)
}

// ParseBinaryValue implements [AnyCodec].
func (c *Codec[T]) ParseBinaryValue(data []byte) (Value, error) { return c.ParseBinary(data) }

// AppendBinaryValue implements [AnyCodec].
func (c *Codec[T]) AppendBinaryValue(dst []byte, value Value) []byte {
	return c.AppendBinary(dst, value.(T))
}
