package numformat

import (
	"strings"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// reader is the state of reading one text by a template.
type reader struct {
	*Template
	rest string
	// number starts with its sign, or with a space until one is found.
	number []byte

	digitsRead, fractionRead int
	pointRead                bool
}

// Read is to_number. Characters that do not fit their place are passed over.
func (t *Template) Read(text string) (numeric.Numeric, error) {
	switch {
	case t.scientific:
		return numeric.Numeric{}, pgerr.New(pgerr.FeatureNotSupported, `"EEEE" not supported for input`)
	case t.roman:
		return numeric.Numeric{}, pgerr.New(pgerr.FeatureNotSupported, `"RN" not supported for input`)
	}
	r := reader{Template: t, rest: text, number: append(make([]byte, 0, 32), ' ')}
	for _, it := range t.items {
		if r.rest == "" {
			break
		}
		r.readItem(it.keyword)
	}
	n, err := numeric.Parse(strings.TrimSuffix(string(r.number), "."))
	if err == nil {
		n, err = n.ApplyTypmod(numeric.Typmod(t.whole+t.shift+r.fractionRead, r.fractionRead))
	}
	if err != nil || !t.hasShift {
		return n, err
	}
	factor, err := numeric.FromInt64(10).Pow(numeric.FromInt64(int64(-t.shift)))
	if err != nil {
		return n, err
	}
	return n.Mul(factor)
}

func (r *reader) readItem(keyword string) {
	switch keyword {
	case "":
		r.skip()
	case "9", "0", ".", "D":
		r.readPlace(keyword == "9" || keyword == "0")
		r.rest = r.rest[min(1, len(r.rest)):]
	case ",", "G":
		if !r.fill {
			r.rest = strings.TrimPrefix(r.rest, ",")
		}
	case "L":
		r.skipDecoration()
	case "TH":
		if !r.hasPoint {
			r.skipDecoration()
			r.skipDecoration()
		}
	case "MI", "PL", "SG":
		if c := r.rest[0]; c == '-' && keyword != "PL" || c == '+' && keyword != "MI" {
			r.number[0], r.rest = c, r.rest[1:]
		} else {
			r.skipDecoration()
		}
	}
}

func (r *reader) skip() {
	_, size := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[size:]
}

// skipDecoration passes over a character that cannot be part of a number.
func (r *reader) skipDecoration() {
	if r.rest != "" && strings.IndexByte("0123456789.,+-", r.rest[0]) < 0 {
		r.skip()
	}
}

func isSign(c byte) bool { return c == '+' || c == '-' }

// readPlace takes a digit or the point, with any sign next to it, and stops on
// the last byte that it used.
func (r *reader) readPlace(digitPlace bool) {
	r.rest = strings.TrimPrefix(r.rest, " ")
	if r.rest != "" && r.number[0] == ' ' && digitPlace && r.digitsRead == 0 {
		if c := r.rest[0]; isSign(c) {
			r.number[0], r.rest = c, r.rest[1:]
		} else if c == '<' && r.brackets {
			r.number[0], r.rest = '-', r.rest[1:]
		}
	}
	if r.rest == "" {
		return
	}
	c, taken := r.rest[0], true
	switch {
	case '0' <= c && c <= '9':
		if r.pointRead {
			if r.fractionRead == r.fraction {
				return
			}
			r.fractionRead++
		}
		r.number = append(r.number, c)
		r.digitsRead++
	case c == '.' && r.hasPoint && !r.pointRead:
		r.number, r.pointRead = append(r.number, c), true
	default:
		taken = false
	}
	switch {
	case r.number[0] != ' ' || r.digitsRead == 0:
	case taken && r.hasS() && len(r.rest) > 1 && isSign(r.rest[1]):
		r.number[0], r.rest = r.rest[1], r.rest[1:]
	case isSign(c) && (r.plus || r.minus):
		r.number[0] = c
	}
}
