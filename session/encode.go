package session

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
	"github.com/pgsparkd/pgsparkd/wire/backend"
)

const textFormat, binaryFormat = 0, 1

// eachFormat expands a list of formats as the protocol gives it: none for all text, or one for all.
func eachFormat(formats []int16, n int) ([]int16, error) {
	for _, format := range formats {
		if format != textFormat && format != binaryFormat {
			return nil, pgerr.New(pgerr.InvalidParameterValue, "unsupported format code: %d", format)
		}
	}
	switch len(formats) {
	case 0:
		return make([]int16, n), nil
	case 1:
		return slices.Repeat(formats, n), nil
	case n:
		return slices.Clone(formats), nil
	}
	return nil, pgerr.New(pgerr.ProtocolViolation, "bind message has %d formats for %d values", len(formats), n)
}

func decodeArguments(
	params []*types.Type, formats []int16, arguments [][]byte, settings *types.Settings,
) ([]types.Value, error) {
	formats, err := eachFormat(formats, len(arguments))
	values := make([]types.Value, len(arguments))
	for i := 0; i < len(arguments) && err == nil; i++ {
		var text string
		switch {
		case arguments[i] == nil:
		case formats[i] == binaryFormat:
			values[i], err = params[i].Codec.ParseBinaryValue(arguments[i])
		default:
			if text, err = types.DecodeText(arguments[i]); err == nil {
				values[i], err = params[i].Codec.ParseValue(text, settings)
			}
		}
	}
	return values, err
}

// rows implements backend.Rows.
type rows struct {
	batch    *vector.Batch
	formats  []int16
	settings *types.Settings
}

func (r *rows) Len() int   { return r.batch.Len }
func (r *rows) Width() int { return len(r.batch.Columns) }

// Encoder settles a column's type and format once, so that a value costs only its formatting.
func (r *rows) Encoder(column int) backend.Encoder {
	v, binary := r.batch.Columns[column], r.formats != nil && r.formats[column] == binaryFormat
	switch codec := v.Type().Codec.(type) {
	case *types.Codec[int64]:
		return sliceEncoder(v.Ints(), v.Nulls(), codec, binary, r.settings)
	case *types.Codec[string]:
		return sliceEncoder(v.Strings(), v.Nulls(), codec, binary, r.settings)
	case *types.Codec[float64]:
		return sliceEncoder(v.Floats(), v.Nulls(), codec, binary, r.settings)
	case *types.Codec[types.IntervalValue]:
		return sliceEncoder(v.Intervals(), v.Nulls(), codec, binary, r.settings)
	}
	return func(dst []byte, row int) ([]byte, bool) {
		switch value := v.At(row); {
		case value.IsNull():
			return dst, true
		case binary:
			return value.AppendBinary(dst), false
		default:
			return value.AppendText(dst, r.settings), false
		}
	}
}

func sliceEncoder[T any](values []T, nulls []bool, codec *types.Codec[T], binary bool, s *types.Settings) backend.Encoder {
	return func(dst []byte, row int) ([]byte, bool) {
		switch {
		case nulls != nil && nulls[row]:
			return dst, true
		case binary:
			return codec.AppendBinary(dst, values[row]), false
		default:
			return codec.Append(dst, values[row], s), false
		}
	}
}

// BatchOf returns the vectors behind the rows that a session sends, and how to print them.
func BatchOf(sent backend.Rows) (*vector.Batch, *types.Settings) {
	r := sent.(*rows)
	return r.batch, r.settings
}
