package types

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// MaxDims is the most dimensions that an array may have.
const MaxDims = 6

const spaces = " \t\n\r\v\f"

func arrayCodec(elem *Type) *Codec[*ArrayValue] {
	return &Codec[*ArrayValue]{
		Parse: func(text string, s *Settings) (*ArrayValue, error) {
			array, err := (&arrayParser{text: text, rest: text}).parse()
			for i := 0; err == nil && i < len(array.Elems); i++ {
				if array.Elems[i] != nil {
					array.Elems[i], err = elem.Codec.ParseValue(array.Elems[i].(string), s)
				}
			}
			return array, err
		},
		Append:       func(dst []byte, a *ArrayValue, s *Settings) []byte { return appendArray(dst, a, elem, s) },
		ParseBinary:  func(data []byte) (*ArrayValue, error) { return parseBinaryArray(data, elem) },
		AppendBinary: func(dst []byte, a *ArrayValue) []byte { return appendBinaryArray(dst, a, elem) },
	}
}

// arrayParser splits an array literal into the texts of its elements.
type arrayParser struct {
	text, rest string
	lengths    [MaxDims]int32 // of each level, once one list there has closed
	depth      int            // the level at which elements stand
	elems      []Value
}

func (p *arrayParser) malformed(detail string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, `malformed array literal: "%s"`, p.text).WithDetail("%s", detail)
}

func tooManyDims() error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)",
		MaxDims+1, MaxDims)
}

func (p *arrayParser) take(c byte) bool {
	p.rest = strings.TrimLeft(p.rest, spaces)
	if p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *arrayParser) parse() (*ArrayValue, error) {
	stated, err := p.bounds()
	if err != nil {
		return nil, err
	}
	if !p.take('{') {
		return nil, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	if err := p.list(1); err != nil {
		return nil, err
	}
	if strings.TrimLeft(p.rest, spaces) != "" {
		return nil, p.malformed("Junk after closing right brace.")
	}
	array := &ArrayValue{Elems: p.elems}
	for _, length := range p.lengths[:p.depth] {
		array.Dims = append(array.Dims, Dim{1, length})
	}
	if stated != nil {
		if !slices.EqualFunc(stated, array.Dims, func(a, b Dim) bool { return a.Len == b.Len }) {
			return nil, p.malformed("Specified array dimensions do not match array contents.")
		}
		array.Dims = stated
	}
	return array, nil
}

// bounds reads the optional "[2:4][3]=" before the braces.
func (p *arrayParser) bounds() (dims []Dim, err error) {
	for p.take('[') {
		if len(dims) == MaxDims {
			return nil, tooManyDims()
		}
		inside, rest, closed := strings.Cut(p.rest, "]")
		first, last, both := strings.Cut(inside, ":")
		if !both {
			first, last = "1", first
		}
		lower, lowerErr := parseBound(first)
		upper, upperErr := parseBound(last)
		switch {
		case !closed || lowerErr != nil || upperErr != nil:
			return nil, p.malformed("Missing array dimension value.")
		case upper < lower:
			return nil, pgerr.New(pgerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		case upper == math.MaxInt32:
			return nil, pgerr.New(pgerr.ProgramLimitExceeded, "array lower bound is too large: %d", lower)
		}
		dims, p.rest = append(dims, Dim{int32(lower), int32(upper - lower + 1)}), rest
	}
	if dims != nil && !p.take('=') {
		return nil, p.malformed(`Missing "=" after array dimensions.`)
	}
	return dims, nil
}

// parseBound takes any run of digits and signs, as PostgreSQL does, for the number that it starts with, or 0.
func parseBound(text string) (int64, error) {
	if text == "" || strings.Trim(text, "0123456789+-") != "" {
		return 0, strconv.ErrSyntax
	}
	if sign := strings.IndexAny(text[1:], "+-"); sign >= 0 {
		text = text[:1+sign]
	}
	if text == "+" || text == "-" {
		return 0, nil
	}
	return strconv.ParseInt(text, 10, 32)
}

// list reads what follows an opening brace.
func (p *arrayParser) list(level int) error {
	const uneven = "Multidimensional arrays must have sub-arrays with matching dimensions."
	if level > MaxDims {
		return tooManyDims()
	}
	if level == 1 && p.take('}') {
		return nil
	}
	count := int32(0)
	for more := true; more; more = p.take(',') {
		var err error
		switch {
		case p.take('{'):
			err = p.list(level + 1)
		case p.depth != 0 && p.depth != level:
			err = p.malformed(uneven)
		default:
			p.depth, err = level, p.element()
		}
		if err != nil {
			return err
		}
		count++
	}
	if !p.take('}') {
		return p.malformed("Unexpected end of input.")
	}
	if known := p.lengths[level-1]; known != 0 && known != count {
		return p.malformed(uneven)
	}
	p.lengths[level-1] = count
	return nil
}

func (p *arrayParser) element() error {
	quoted := p.take('"')
	var text []byte
	kept, escaped := 0, false // spaces after text[:kept] are dropped
	for i := 0; i < len(p.rest); i++ {
		c := p.rest[i]
		switch {
		case c == '\\' && i+1 < len(p.rest):
			i++
			text = append(text, p.rest[i])
			kept, escaped = len(text), true
		case quoted && c == '"':
			p.elems, p.rest = append(p.elems, string(text)), p.rest[i+1:]
			return nil
		case !quoted && (c == '"' || c == '{' || kept == 0 && (c == ',' || c == '}')):
			return p.malformed(fmt.Sprintf(`Unexpected "%c" character.`, c))
		case !quoted && (c == ',' || c == '}'):
			var value Value = string(text[:kept])
			if !escaped && strings.EqualFold(value.(string), "null") {
				value = nil
			}
			p.elems, p.rest = append(p.elems, value), p.rest[i:]
			return nil
		default:
			if text = append(text, c); strings.IndexByte(spaces, c) < 0 {
				kept = len(text)
			}
		}
	}
	return p.malformed("Unexpected end of input.")
}

func appendArray(dst []byte, a *ArrayValue, elem *Type, s *Settings) []byte {
	if len(a.Elems) == 0 {
		return append(dst, "{}"...)
	}
	if slices.ContainsFunc(a.Dims, func(d Dim) bool { return d.Lower != 1 }) {
		for _, d := range a.Dims {
			dst = fmt.Appendf(dst, "[%d:%d]", d.Lower, d.Lower+d.Len-1)
		}
		dst = append(dst, '=')
	}
	return appendLevel(dst, a.Dims, a.Elems, elem, s)
}

func appendLevel(dst []byte, dims []Dim, elems []Value, elem *Type, s *Settings) []byte {
	dst = append(dst, '{')
	for part := range slices.Chunk(elems, len(elems)/int(dims[0].Len)) {
		switch {
		case len(dims) > 1:
			dst = appendLevel(dst, dims[1:], part, elem, s)
		case part[0] == nil:
			dst = append(dst, "NULL"...)
		default:
			start := len(dst)
			dst = elem.Codec.AppendValue(dst, part[0], s)
			if text := string(dst[start:]); text == "" || strings.ContainsAny(text, `{},"\`+spaces) ||
				strings.EqualFold(text, "null") {
				dst = appendQuoted(dst[:start], text, arrayEscapes)
			}
		}
		dst = append(dst, ',')
	}
	dst[len(dst)-1] = '}'
	return dst
}

var arrayEscapes = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func appendQuoted(dst []byte, text string, escapes *strings.Replacer) []byte {
	return append(append(append(dst, '"'), escapes.Replace(text)...), '"')
}

func appendBinaryArray(dst []byte, a *ArrayValue, elem *Type) []byte {
	hasNull := uint32(0)
	if slices.Contains(a.Elems, nil) {
		hasNull = 1
	}
	for _, word := range []uint32{uint32(len(a.Dims)), hasNull, elem.OID} {
		dst = binary.BigEndian.AppendUint32(dst, word)
	}
	for _, d := range a.Dims {
		dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(d.Len)), uint32(d.Lower))
	}
	for _, value := range a.Elems {
		dst = appendSized(dst, value, elem)
	}
	return dst
}

func parseBinaryArray(data []byte, elem *Type) (*ArrayValue, error) {
	r := binaryReader{data: data, misfit: number.ErrBinaryFormat}
	dims, hasNulls, oid := r.int32(), r.int32(), uint32(r.int32())
	switch {
	case r.err != nil:
		return nil, r.err
	case dims < 0 || hasNulls != 0 && hasNulls != 1:
		return nil, number.ErrBinaryFormat
	case dims > MaxDims:
		return nil, tooManyDims()
	case oid != elem.OID:
		return nil, pgerr.New(pgerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)",
			oid, elem.OID, elem)
	}
	array, count := &ArrayValue{}, min(int64(dims), 1)
	for range dims {
		d := Dim{Len: r.int32(), Lower: r.int32()}
		count *= int64(d.Len)
		if d.Len < 0 || count > math.MaxInt32 || int64(d.Lower)+int64(d.Len) > math.MaxInt32 {
			return nil, pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed")
		}
		array.Dims = append(array.Dims, d)
	}
	for i := int64(0); i < count && r.err == nil; i++ {
		array.Elems = append(array.Elems, r.sized(elem))
	}
	if count == 0 {
		array.Dims = nil
	}
	return array, r.finish()
}
