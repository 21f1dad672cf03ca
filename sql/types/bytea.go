package types

import "github.com/pgsparkd/pgsparkd/internal/values/bytea"

// Bytea is the type of binary strings.
var Bytea = New(Type{OID: 17, ArrayOID: 1001, Name: "bytea", Kind: KindBytes, Size: -1, Category: CategoryUser,
	Codec: &Codec[string]{
		Parse:        func(text string, _ *Settings) (string, error) { return bytea.Parse(text) },
		Append:       func(dst []byte, data string, s *Settings) []byte { return bytea.Append(dst, data, s.EscapeBytea) },
		ParseBinary:  func(data []byte) (string, error) { return string(data), nil },
		AppendBinary: textCodec.AppendBinary,
	}})

// ByteaValue is the Go type in which functions take and return a bytea.
type ByteaValue string

// SQLType returns [Bytea].
func (ByteaValue) SQLType() *Type { return Bytea }
