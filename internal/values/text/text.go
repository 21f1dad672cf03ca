// Package text holds PostgreSQL's operations on strings. Positions count
// characters from 1, and a result may be a part of an argument.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/internal/values/pattern"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// maxSize is the most bytes that a string may have.
const maxSize = 1<<30 - 5

var (
	errTooLarge       = pgerr.New(pgerr.ProgramLimitExceeded, "requested length too large")
	errNegativeLength = pgerr.New(pgerr.SubstringError, "negative substring length not allowed")
)

// CheckSize refuses a result of too many bytes.
func CheckSize(bytes int) error {
	if bytes > maxSize {
		return errTooLarge
	}
	return nil
}

// Offset returns the bytes that the first n characters take, or all there are.
func Offset(s string, n int) int {
	if n >= len(s) {
		return len(s)
	}
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			if n--; n < 0 {
				return i
			}
		}
	}
	return len(s)
}

// Unit is what positions count.
type Unit bool

// Text counts characters, and bytea counts bytes.
const (
	Characters Unit = false
	Bytes      Unit = true
)

func (u Unit) offset(s string, n int) int {
	if u == Bytes {
		return min(max(n, 0), len(s))
	}
	return Offset(s, n)
}

// Length counts the units of s.
func (u Unit) Length(s string) int {
	if u == Bytes {
		return len(s)
	}
	return Length(s)
}

// From returns s from a position on.
func (u Unit) From(s string, start int) string { return s[u.offset(s, start-1):] }

// Substring returns count units from a position, which may lie before the first.
func (u Unit) Substring(s string, start, count int) (string, error) {
	if count < 0 {
		return "", errNegativeLength
	}
	s = u.From(s, start)
	return s[:u.offset(s, count+min(start-1, 0))], nil
}

// Position returns where part first occurs in s, or 0.
func (u Unit) Position(s, part string) int {
	at := strings.Index(s, part)
	if at < 0 {
		return 0
	}
	return u.Length(s[:at]) + 1
}

// AppendOverlay appends s with count units from a position replaced.
func (u Unit) AppendOverlay(dst []byte, s, replacement string, start, count int) ([]byte, error) {
	switch end := start + count; {
	case start <= 0:
		return dst, errNegativeLength
	case end != int(int32(end)):
		return dst, pgerr.New(pgerr.NumericValueOutOfRange, "integer out of range")
	default:
		return AppendAll(dst, s[:u.offset(s, start-1)], replacement, u.From(s, end))
	}
}

// AppendAll appends the parts, unless that makes too long a string.
func AppendAll(dst []byte, parts ...string) ([]byte, error) {
	for _, part := range parts {
		if len(dst)+len(part) > maxSize {
			return dst, errTooLarge
		}
		dst = append(dst, part...)
	}
	return dst, nil
}

// AppendReplaced appends s with each occurrence of old replaced.
func AppendReplaced(dst []byte, s, old, replacement string) (_ []byte, err error) {
	for old != "" && err == nil {
		before, after, found := strings.Cut(s, old)
		if !found {
			break
		}
		dst, err = AppendAll(dst, before, replacement)
		s = after
	}
	if err != nil {
		return dst, err
	}
	return AppendAll(dst, s)
}

// AppendInitcap appends s with only the first letter of each word in upper case.
func AppendInitcap(dst []byte, s string) []byte {
	inWord := false
	for _, r := range s {
		if inWord {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		} else {
			dst = utf8.AppendRune(dst, unicode.ToUpper(r))
		}
		inWord = pattern.IsAlphanumeric(r)
	}
	return dst
}

// AppendASCIIRecased changes the case of each stretch of ASCII in s, and leaves the rest as it is.
func AppendASCIIRecased(dst []byte, s string, recase func(dst []byte, s string) []byte) []byte {
	start := 0
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			dst, start = append(recase(dst, s[start:i]), s[i]), i+1
		}
	}
	return recase(dst, s[start:])
}

// Split calls visit with each field of s, until it fails. Without a delimiter,
// each character is a field; with an empty one, all of s is.
func Split(s, delimiter string, hasDelimiter bool, visit func(field string) error) error {
	switch {
	case s == "":
		return nil
	case hasDelimiter && delimiter == "":
		return visit(s)
	}
	for more := true; more; {
		var field string
		if hasDelimiter {
			field, s, more = Cut(s, delimiter)
		} else {
			_, width := utf8.DecodeRuneInString(s)
			field, s, more = s[:width], s[width:], width < len(s)
		}
		if err := visit(field); err != nil {
			return err
		}
	}
	return nil
}
