package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Encoding is a character set that text can be converted to and from.
type Encoding struct {
	name string
	// table is nil for the encodings that take UTF-8 as it is.
	table *charmap.Charmap
	// hasControls says that 0x80 to 0x9f are control characters, as in ISO 8859.
	hasControls bool
}

var (
	// tables has PostgreSQL's name for each encoding first, then its other names.
	tables = map[string]*charmap.Charmap{
		"UTF8 UNICODE": nil, "SQL_ASCII": nil,
		"LATIN1 ISO88591": charmap.ISO8859_1, "LATIN2 ISO88592": charmap.ISO8859_2, "LATIN3 ISO88593": charmap.ISO8859_3,
		"LATIN4 ISO88594": charmap.ISO8859_4, "LATIN5 ISO88599": charmap.ISO8859_9, "LATIN6 ISO885910": charmap.ISO8859_10,
		"LATIN7 ISO885913": charmap.ISO8859_13, "LATIN8 ISO885914": charmap.ISO8859_14,
		"LATIN9 ISO885915": charmap.ISO8859_15, "LATIN10 ISO885916": charmap.ISO8859_16,
		"ISO_8859_5": charmap.ISO8859_5, "ISO_8859_6": charmap.ISO8859_6,
		"ISO_8859_7": charmap.ISO8859_7, "ISO_8859_8": charmap.ISO8859_8,
		"WIN866 WINDOWS866 ALT": charmap.CodePage866, "WIN874 WINDOWS874": charmap.Windows874,
		"WIN1250 WINDOWS1250": charmap.Windows1250, "WIN1251 WINDOWS1251 WIN": charmap.Windows1251,
		"WIN1252 WINDOWS1252": charmap.Windows1252, "WIN1253 WINDOWS1253": charmap.Windows1253,
		"WIN1254 WINDOWS1254": charmap.Windows1254, "WIN1255 WINDOWS1255": charmap.Windows1255,
		"WIN1256 WINDOWS1256": charmap.Windows1256, "WIN1257 WINDOWS1257": charmap.Windows1257,
		"WIN1258 WINDOWS1258 ABC TCVN TCVN5712 VSCII": charmap.Windows1258, "KOI8R KOI8": charmap.KOI8R,
	}
	// Within a family PostgreSQL converts by tables of its own, which do not agree with Unicode's.
	families             = [][]string{{"LATIN2", "WIN1250"}, {"ISO_8859_5", "KOI8R", "WIN866", "WIN1251"}}
	unsupportedEncodings = strings.Fields(
		"BIG5 EUCCN EUCJP EUCJIS2004 EUCKR EUCTW GB18030 GBK JOHAB KOI8U MULEINTERNAL SJIS SHIFTJIS SHIFTJIS2004 UHC")
)

// LookupEncoding finds an encoding by name, whatever its case and punctuation.
func LookupEncoding(name string) (*Encoding, error) {
	key := strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && unicode.IsLetter(r) || isDigit(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, name)
	for names, table := range tables {
		if slices.Contains(strings.Fields(strings.ReplaceAll(names, "_", "")), key) {
			return &Encoding{strings.Fields(names)[0], table, strings.Contains(names, "8859")}, nil
		}
	}
	if slices.Contains(unsupportedEncodings, key) {
		return nil, pgerr.Unsupported(`encoding "%s"`, name)
	}
	return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid encoding name "%s"`, name)
}

func (e *Encoding) isControl(r rune) bool { return e.hasControls && r >= 0x80 && r <= 0x9f }

// isRaw reports whether the encoding is SQL_ASCII, which gives bytes no meaning.
func (e *Encoding) isRaw() bool { return e.name == "SQL_ASCII" }

// Length counts the characters of data, if it is well formed. They need not be ones that Unicode has.
func (e *Encoding) Length(data string) (int, error) {
	isUTF8 := e.table == nil && !e.isRaw()
	switch {
	case strings.IndexByte(data, 0) >= 0 || isUTF8 && !utf8.ValidString(data):
		return 0, e.malformed()
	case isUTF8:
		return Length(data), nil
	}
	return len(data), nil
}

func (e *Encoding) malformed() error {
	return pgerr.New(pgerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "%s"`, e.name)
}

// AppendConverted appends data in another encoding.
func (e *Encoding) AppendConverted(dst []byte, data string, to *Encoding) ([]byte, error) {
	if _, err := e.Length(data); err != nil {
		return dst, err
	}
	if e.name == to.name || e.isRaw() || to.isRaw() {
		_, err := to.Length(data)
		return append(dst, data...), err
	}
	switch {
	case to.table == nil || data == "":
		return e.AppendDecoded(dst, data)
	case e.table == nil:
		return to.AppendEncoded(dst, data)
	case slices.ContainsFunc(families, func(f []string) bool {
		return slices.Contains(f, e.name) && slices.Contains(f, to.name)
	}):
		return dst, pgerr.Unsupported(`converting from "%s" to "%s" other than by way of UTF8`, e.name, to.name)
	}
	return dst, pgerr.New(pgerr.UndefinedFunction, `default conversion function for encoding "%s" to "%s" does not exist`,
		e.name, to.name)
}

// AppendDecoded appends the text that data encodes.
func (e *Encoding) AppendDecoded(dst []byte, data string) ([]byte, error) {
	if strings.IndexByte(data, 0) >= 0 || e.table == nil && !utf8.ValidString(data) {
		return dst, e.malformed()
	}
	if e.table == nil {
		return append(dst, data...), nil
	}
	for i := range len(data) {
		r := rune(data[i])
		if !e.isControl(r) {
			r = e.table.DecodeByte(data[i])
		}
		if r == unicode.ReplacementChar {
			return dst, untranslatable(data[i:i+1], e.name, "UTF8")
		}
		dst = utf8.AppendRune(dst, r)
	}
	if len(dst) > MaxSize {
		return dst, ErrTooLarge
	}
	return dst, nil
}

// AppendEncoded appends s in the encoding.
func (e *Encoding) AppendEncoded(dst []byte, s string) ([]byte, error) {
	if e.table == nil {
		return append(dst, s...), nil
	}
	for _, r := range s {
		b, ok := byte(r), e.isControl(r)
		if !ok {
			b, ok = e.table.EncodeRune(r)
		}
		if !ok {
			return dst, untranslatable(string(r), "UTF8", e.name)
		}
		dst = append(dst, b)
	}
	return dst, nil
}

func untranslatable(char, from, to string) error {
	return pgerr.New(pgerr.UntranslatableCharacter,
		`character with byte sequence % #x in encoding "%s" has no equivalent in encoding "%s"`, char, from, to)
}
