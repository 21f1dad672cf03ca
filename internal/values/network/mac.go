package network

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// macNotations are the ways to write six octets: x is a number, and X is one of two digits at most.
var macNotations = func() (patterns []*regexp.Regexp) {
	expand := strings.NewReplacer("x", `\s*([+-]?(?:0[xX])?[[:xdigit:]]+)`, "X", `\s*([[:xdigit:]]{1,2})`, ".", `\.`)
	for notation := range strings.FieldsSeq("x:x:x:x:x:x x-x-x-x-x-x XXX:XXX XXX-XXX XX.XX.XX XX-XX-XX XXXXXX") {
		patterns = append(patterns, regexp.MustCompile("^"+expand.Replace(notation)+`\s*$`))
	}
	return patterns
}()

// ParseMAC returns the six bytes of a macaddr.
func ParseMAC(text string) (string, error) {
	for _, notation := range macNotations {
		match := notation.FindStringSubmatch(text)
		// Digits pair up from the left, so only the last of a run may stand alone.
		if match == nil || splitsPair(notation.FindStringSubmatchIndex(text)) {
			continue
		}
		var mac []byte
		for _, digits := range match[1:] {
			octet, err := strconv.ParseInt(strings.Replace(strings.ToLower(digits), "0x", "", 1), 16, 16)
			if err != nil || octet < 0 || octet > 255 {
				return "", pgerr.New(pgerr.NumericValueOutOfRange, `invalid octet value in "macaddr" value: "%s"`, text)
			}
			mac = append(mac, byte(octet))
		}
		return string(mac), nil
	}
	return "", number.SyntaxError("macaddr", text)
}

func splitsPair(bounds []int) bool {
	for i := 2; i+2 < len(bounds); i += 2 {
		if start, end, next := bounds[i], bounds[i+1], bounds[i+2]; end-start == 1 && end == next {
			return true
		}
	}
	return false
}

// ParseMAC8 returns the eight bytes of a macaddr8, which may be written as six.
func ParseMAC8(text string) (string, error) {
	rest, separator := number.TrimSpace(text), ""
	if at := strings.IndexAny(rest, ":-."); at > 0 {
		separator = rest[at : at+1]
	}
	var mac []byte
	for len(rest) >= 2 {
		var err error
		if mac, err = hex.AppendDecode(mac, []byte(rest[:2])); err != nil {
			break
		}
		rest = strings.TrimPrefix(rest[2:], separator)
	}
	// PostgreSQL overlooks a last character that stands alone, unless it is a second kind of separator.
	if len(rest) >= 2 || strings.ContainsAny(rest, ":-.") || len(mac) != 6 && len(mac) != 8 {
		return "", number.SyntaxError("macaddr8", text)
	}
	return WidenMAC(string(mac)), nil
}

// WidenMAC makes eight bytes of six.
func WidenMAC(mac string) string {
	if len(mac) == 8 {
		return mac
	}
	return mac[:3] + "\xff\xfe" + mac[3:]
}

// AppendMAC appends the octets between colons.
func AppendMAC(dst []byte, mac string) []byte {
	for i := range len(mac) {
		dst = append(hex.AppendEncode(dst, []byte{mac[i]}), ':')
	}
	return dst[:len(dst)-1]
}
