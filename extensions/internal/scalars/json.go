package scalars

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/javaformat"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
)

// ReadJSON returns false if the text is not JSON.
func ReadJSON(document string) (jsontext.Value, bool) {
	if jsontext.ValidateDecodable(document) != nil {
		return "", false
	}
	return jsontext.Of(document), true
}

// FirstField returns the first value that an object has for a key.
func FirstField(object jsontext.Value, key string) (jsontext.Value, bool) {
	if object.IsObject() {
		for name, value := range object.Members() {
			if name == key {
				return value, true
			}
		}
	}
	return "", false
}

// IsJSONNumber reports whether v is a number, and whether it is written as an integer.
func IsJSONNumber(v jsontext.Value) (number, whole bool) {
	number = v[0] == '-' || v[0]-'0' <= 9
	return number, number && !strings.ContainsAny(string(v), ".eE")
}

// AppendJSON writes v as Java's JSON library copies it: without spaces, and with fractions as doubles.
func AppendJSON(dst []byte, v jsontext.Value) []byte {
	afterValue := false
	for token, isKey := range v.Tokens() {
		if afterValue && token != "]" && token != "}" {
			dst = append(dst, ',')
		}
		if dst, afterValue = appendJSONToken(dst, token), !isKey && token != "[" && token != "{"; isKey {
			dst = append(dst, ':')
		}
	}
	return dst
}

func appendJSONToken(dst []byte, token jsontext.Value) []byte {
	if token.IsString() && strings.Contains(string(token), `\`) {
		return jsontext.AppendQuoted(dst, jsontext.Unquote(string(token)))
	}
	if number, whole := IsJSONNumber(token); number && !whole {
		if f, err := strconv.ParseFloat(string(token), 64); err == nil {
			return javaformat.AppendFloat(dst, f, 64)
		}
	}
	if token == "-0" {
		token = "0"
	}
	return append(dst, token...)
}

// AppendSortedJSON is AppendJSON with each object's keys in order, and only the last of those that repeat.
func AppendSortedJSON(dst []byte, v jsontext.Value) []byte {
	switch {
	case v.IsArray():
		dst = append(dst, '[')
		for elem := range v.Elements() {
			dst = AppendSortedJSON(JSONComma(dst), elem)
		}
		return append(dst, ']')
	case v.IsObject():
		members := map[string]jsontext.Value{}
		var keys []string
		for key, value := range v.Members() {
			members[key], keys = value, append(keys, key)
		}
		slices.Sort(keys)
		dst = append(dst, '{')
		for _, key := range slices.Compact(keys) {
			dst = AppendSortedJSON(append(jsontext.AppendQuoted(JSONComma(dst), key), ':'), members[key])
		}
		return append(dst, '}')
	}
	return appendJSONToken(dst, v)
}

// JSONComma appends a comma, unless what follows is the first in its array or object, or in all.
func JSONComma(dst []byte) []byte {
	if n := len(dst); n == 0 || dst[n-1] == '[' || dst[n-1] == '{' {
		return dst
	}
	return append(dst, ',')
}
