package types

import (
	"fmt"

	"github.com/pgsparkd/pgsparkd/internal/values/bitstring"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// The bit string types, which are held as text of the digits 0 and 1.
var (
	Bit = New(Type{OID: 1560, ArrayOID: 1561, Name: "bit", Kind: KindBytes, Size: -1,
		Category: CategoryBits, Codec: bitCodec, Modifier: bitModifier("bit")})
	Varbit = New(Type{OID: 1562, ArrayOID: 1563, Name: "varbit", SQLName: "bit varying", Kind: KindBytes, Size: -1,
		Category: CategoryBits, Preferred: true, Codec: bitCodec, Modifier: bitModifier("varbit")})
)

// BitValue is a value of [Bit].
type BitValue string

// SQLType returns [Bit].
func (BitValue) SQLType() *Type { return Bit }

var bitCodec = &Codec[string]{
	Parse:  func(text string, _ *Settings) (string, error) { return bitstring.Parse(text) },
	Append: textCodec.Append, ParseBinary: bitstring.ParseBinary, AppendBinary: bitstring.AppendBinary,
}

func bitModifier(name string) *Modifier {
	return &Modifier{
		Parse: func(arguments []int32) (int32, error) {
			if len(arguments) != 1 || arguments[0] < 1 || arguments[0] > bitstring.MaxLength {
				return 0, pgerr.New(pgerr.InvalidParameterValue, "length for type %s must be one number from 1 to %d", name,
					bitstring.MaxLength)
			}
			return arguments[0], nil
		},
		Format: func(typmod int32) string { return fmt.Sprintf("(%d)", typmod) },
	}
}
