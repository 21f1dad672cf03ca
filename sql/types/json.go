package types

import (
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonpath"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// The JSON types.
var (
	JSON = New(Type{OID: 114, ArrayOID: 199, Name: "json", Kind: KindBytes, Size: -1, Category: CategoryUser,
		Incomparable: true,
		Codec: jsonCodec("", func(text string) (string, error) { return text, jsontext.Validate(text) },
			func(dst []byte, text string) []byte { return append(dst, text...) })})
	JSONB = New(Type{OID: 3802, ArrayOID: 3807, Name: "jsonb", Kind: KindBytes, Size: -1, Category: CategoryUser,
		Codec: jsonCodec("\x01", parseJSONB, func(dst []byte, v string) []byte { return jsonb.Value(v).Append(dst) }),
		Key:   func(dst []byte, v string) []byte { return jsonb.Value(v).AppendKey(dst) }})
	JSONPath = New(Type{OID: 4072, ArrayOID: 4073, Name: "jsonpath", Kind: KindBytes, Size: -1, Category: CategoryUser,
		Incomparable: true,
		Codec:        jsonCodec("\x01", checkJSONPath, appendJSONPath)})
)

// The Go types in which functions take and return the JSON types.
type (
	// JSONValue is the text of a valid document.
	JSONValue string
	// JSONBValue is in an encoding of its own: read and print it with the codec of [JSONB].
	JSONBValue string
	// JSONPathValue is a valid path, as it was written.
	JSONPathValue string
)

// SQLType returns [JSON].
func (JSONValue) SQLType() *Type { return JSON }

// SQLType returns [JSONB].
func (JSONBValue) SQLType() *Type { return JSONB }

// SQLType returns [JSONPath].
func (JSONPathValue) SQLType() *Type { return JSONPath }

// jsonCodec is for a type whose binary form is a version, then its text.
func jsonCodec(version string, parse func(string) (string, error), write func([]byte, string) []byte) *Codec[string] {
	return &Codec[string]{
		Parse:  func(text string, _ *Settings) (string, error) { return parse(text) },
		Append: func(dst []byte, v string, _ *Settings) []byte { return write(dst, v) },
		ParseBinary: func(data []byte) (string, error) {
			if len(data) < len(version) {
				return "", number.ErrBinaryShort
			}
			if string(data[:len(version)]) != version {
				return "", pgerr.New(pgerr.InvalidBinaryRepresentation, "unsupported version number in binary JSON")
			}
			text, err := DecodeText(data[len(version):])
			if err != nil {
				return "", err
			}
			return parse(text)
		},
		AppendBinary: func(dst []byte, v string) []byte { return write(append(dst, version...), v) },
	}
}

func parseJSONB(text string) (string, error) {
	v, err := jsonb.Parse(text)
	return string(v), err
}

func checkJSONPath(text string) (string, error) {
	_, err := jsonpath.Parse(text)
	return text, err
}

func appendJSONPath(dst []byte, text string) []byte {
	path, _ := jsonpath.Parse(text) // checked when it was read
	return path.Append(dst)
}
