package types

import (
	"fmt"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// The date and time types.
var (
	Date = New(Type{OID: 1082, ArrayOID: 1182, Name: "date", Kind: KindInt, Size: 4,
		Category: CategoryDateTime, Codec: momentCodec(datetime.ParseDate, datetime.ParseDateBinary)})
	Time = New(Type{OID: 1083, ArrayOID: 1183, Name: "time", SQLName: "time without time zone", Kind: KindInt, Size: 8,
		Category: CategoryDateTime, Modifier: precisionModifier, Codec: momentCodec(datetime.ParseTime,
			datetime.ParseTimeBinary)})
	TimeTZ = New(Type{OID: 1266, ArrayOID: 1270, Name: "timetz", SQLName: "time with time zone", Kind: KindInt, Size: 12,
		Category: CategoryDateTime, Modifier: precisionModifier, Codec: momentCodec(datetime.ParseTimeTZ,
			datetime.ParseTimeTZBinary)})
	Timestamp = New(Type{OID: 1114, ArrayOID: 1115, Name: "timestamp", SQLName: "timestamp without time zone",
		Kind: KindInt, Size: 8,
		Category: CategoryDateTime, Modifier: precisionModifier, Codec: momentCodec(datetime.ParseTimestamp,
			datetime.ParseTimestampBinary)})
	TimestampTZ = New(Type{OID: 1184, ArrayOID: 1185, Name: "timestamptz", SQLName: "timestamp with time zone",
		Kind: KindInt, Size: 8,
		Category: CategoryDateTime, Preferred: true, Modifier: precisionModifier,
		Codec: momentCodec(datetime.ParseTimestampTZ, datetime.ParseTimestampTZBinary)})
	Interval = New(Type{OID: 1186, ArrayOID: 1187, Name: "interval", Kind: KindInterval, Size: 16,
		Category: CategoryTimespan, Preferred: true, Modifier: intervalModifier, Codec: intervalCodec})
)

type moment interface {
	~int64
	Append(dst []byte, s *datetime.Settings) []byte
	AppendBinary(dst []byte) []byte
}

func momentCodec[T moment](
	parse func(string, *datetime.Settings) (T, error), parseBinary func([]byte) (T, error),
) *Codec[int64] {
	return &Codec[int64]{
		Parse: func(text string, s *Settings) (int64, error) {
			t, err := parse(text, &s.Settings)
			return int64(t), err
		},
		Append: func(dst []byte, n int64, s *Settings) []byte { return T(n).Append(dst, &s.Settings) },
		ParseBinary: func(data []byte) (int64, error) {
			t, err := parseBinary(data)
			return int64(t), err
		},
		AppendBinary: func(dst []byte, n int64) []byte { return T(n).AppendBinary(dst) },
	}
}

var intervalCodec = &Codec[IntervalValue]{
	Parse: func(text string, s *Settings) (IntervalValue, error) {
		return datetime.ParseInterval(text, &s.Settings)
	},
	Append:       func(dst []byte, i IntervalValue, s *Settings) []byte { return i.Append(dst, &s.Settings) },
	ParseBinary:  datetime.ParseIntervalBinary,
	AppendBinary: func(dst []byte, i IntervalValue) []byte { return i.AppendBinary(dst) },
}

var precisionModifier = &Modifier{
	Parse:  parsePrecision,
	Format: func(typmod int32) string { return fmt.Sprintf("(%d)", typmod) },
}

func parsePrecision(arguments []int32) (int32, error) {
	if len(arguments) != 1 || arguments[0] < 0 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "precision must be one number that is not negative")
	}
	return min(arguments[0], 6), nil
}

var intervalModifier = &Modifier{
	Parse:  datetime.IntervalTypmod,
	Format: datetime.IntervalTypmodSuffix,
	ParseLiteral: func(text string, typmod int32, s *Settings) (Value, error) {
		return datetime.ParseIntervalMod(text, typmod, &s.Settings)
	},
}
