// Package numformat writes and reads numbers by the templates of to_char and
// to_number, in the C locale.
package numformat

import (
	"strings"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Template is a parsed template. It is immutable.
type Template struct {
	items []item
	// whole and fraction count the digit places around the point; shift counts
	// those after V.
	whole, fraction, shift int
	// The first 0 before the point is place zerosFrom, and the last 0 anywhere
	// ends at zerosTo.
	zerosFrom, zerosTo int
	// wholeBeforeS counts the digit places before S.
	wholeBeforeS int

	hasZeros, hasPoint, hasShift, fill, blank, roman, scientific bool
	// The ways to show a sign: S before or after the point, MI, PL and PR.
	leadingS, trailingS, minus, plus, brackets bool
}

// item is a keyword, in upper case, or one character of literal text.
type item struct {
	keyword string
	text    string
}

// keywords has longer ones before their prefixes.
var keywords = []string{
	"9", "0", ",", ".", "B", "C", "D", "EEEE", "FM", "G", "L", "MI", "PL", "PR", "RN", "SG", "SP", "S", "TH", "V",
}

// Parse reads a template.
func Parse(text string) (*Template, error) {
	t := &Template{}
	text = strings.Clone(text)
	for quoted := false; text != ""; {
		if text[0] == '"' {
			quoted, text = !quoted, text[1:]
			continue
		}
		keyword := ""
		if !quoted {
			keyword = keywordAt(text)
		}
		size := len(keyword)
		if keyword == "" {
			if text[0] == '\\' && len(text) > 1 && (quoted || text[1] == '"') {
				text = text[1:]
			}
			_, size = utf8.DecodeRuneInString(text)
		} else if err := t.note(keyword); err != nil {
			return nil, err
		}
		t.items, text = append(t.items, item{keyword, text[:size]}), text[size:]
	}
	return t, nil
}

// keywordAt finds the keyword that text starts with, all in one case.
func keywordAt(text string) string {
	for _, k := range keywords {
		if text[0]|0x20 == k[0]|0x20 && (strings.HasPrefix(text, k) || strings.HasPrefix(text, strings.ToLower(k))) {
			return k
		}
	}
	return ""
}

func (t *Template) hasS() bool { return t.leadingS || t.trailingS }

// note records what a keyword means for the whole template.
func (t *Template) note(keyword string) error {
	if conflict := t.conflict(keyword); conflict != "" {
		return pgerr.New(pgerr.SyntaxError, "%s", conflict)
	}
	switch keyword {
	case "9", "0":
		t.notePlace(keyword == "0")
	case ".", "D":
		t.hasPoint = true
	case "B":
		t.blank = t.blank || t.whole+t.fraction == 0
	case "FM":
		t.fill = true
	case "S":
		t.leadingS, t.trailingS, t.wholeBeforeS = !t.hasPoint, t.hasPoint, t.whole
	case "MI":
		t.minus = true
	case "PL":
		t.plus = true
	case "SG":
		t.minus, t.plus = true, true
	case "PR":
		t.brackets = true
	case "RN":
		t.roman = true
	case "V":
		t.hasShift = true
	case "EEEE":
		t.scientific = true
	}
	return nil
}

func (t *Template) notePlace(zero bool) {
	switch {
	case t.hasShift && !zero:
		t.shift++
	case t.hasPoint:
		t.fraction++
	default:
		if zero && !t.hasZeros {
			t.hasZeros, t.zerosFrom = true, t.whole
		}
		t.whole++
	}
	if zero {
		t.zerosTo = t.whole + t.fraction
	}
}

// conflict says why a keyword cannot follow those before it.
func (t *Template) conflict(keyword string) string {
	point := keyword == "." || keyword == "D"
	otherSign := t.plus || t.minus || t.brackets
	switch {
	case t.scientific && keyword == "EEEE":
		return `cannot use "EEEE" twice`
	case t.scientific:
		return `"EEEE" must be the last pattern used`
	case keyword == "EEEE" && (t.blank || t.fill || t.hasS() || otherSign || t.roman || t.hasShift):
		return `"EEEE" is incompatible with other formats`
	case (keyword == "9" || keyword == "0") && t.brackets:
		return `"` + keyword + `" must be ahead of "PR"`
	case point && t.hasPoint:
		return "multiple decimal points"
	case point && t.hasShift, keyword == "V" && t.hasPoint:
		return `cannot use "V" and decimal point together`
	case keyword == "S" && t.hasS():
		return `cannot use "S" twice`
	case keyword == "S" && otherSign:
		return `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`
	case (keyword == "MI" || keyword == "PL" || keyword == "SG") && t.hasS():
		return `cannot use "S" and "` + keyword + `" together`
	case keyword == "PR" && (t.hasS() || t.plus || t.minus):
		return `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`
	}
	return ""
}
