package syscat

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// injectSenders adds the functions, such as float8send, by which people look at the bits of a value.
func injectSenders(x *ext.Extensions) {
	for _, t := range []*types.Type{
		types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Text,
		types.UUID, types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval,
	} {
		send := ext.Func1(builtinType(t).codec+"send", func(value types.Value) (string, error) {
			return string(t.Codec.AppendBinaryValue(nil, value)), nil
		})
		x.InjectFunction(send.Signature(types.Bytea, t).Infallible().Doc("A value in the protocol's binary form."))
	}
}
