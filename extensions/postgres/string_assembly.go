package postgres

import (
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectStringAssembly(x *ext.Extensions) {
	const formatDoc = "A template with values in place of %s, names in place of %I and constants in place of %L."
	x.InjectFunction(
		ext.Func2("concat", func(c *ext.Context, values ext.Rest) (string, error) {
			return concatValues(c, "", values)
		}).Stable().
			Doc("The values that are not NULL, joined as text.").Example("concat('a', NULL, 1)", "a1"),
		ext.Func3("concat_ws", concatValues).Stable().
			Doc("The values that are not NULL, joined by the first argument.").Example("concat_ws('-', 'a', NULL, 1)", "a-1"),
		ext.Func3("format", formatValues).Stable().Doc(formatDoc).Example("format('%I = %L', 'Name', 'Ann')", `"Name" = 'Ann'`),
		ext.Func2("format", func(c *ext.Context, template string) (string, error) {
			return formatValues(c, template, ext.Rest{})
		}).Doc(formatDoc),
	)
	for _, f := range []*ext.Function{
		ext.Func1("quote_literal", func(s string) (string, error) { return text.QuoteLiteral(s), nil }).
			Doc("A value as a string constant of SQL.").Example("quote_literal('it''s')", "'it''s'"),
		ext.Func1("quote_nullable", func(s ext.Nullable[string]) (string, error) {
			if !s.Valid {
				return "NULL", nil
			}
			return text.QuoteLiteral(s.Value), nil
		}).Doc("A value as a string constant of SQL, or the word NULL.").Example("quote_nullable(42)", "'42'"),
	} {
		x.InjectFunction(f.Infallible(),
			ext.Builder(f.Definition.Name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
				s, err := b.Cast(args[0], types.Text)
				if err != nil {
					return nil, err
				}
				return &expr.Call{T: types.Text, Fn: f.Definition, Args: []expr.Expr{s}}, nil
			}).Signature(types.Text, types.AnyElement).Doc(f.Definition.Summary))
	}
}

func concatValues(c *ext.Context, separator string, values ext.Rest) (string, error) {
	if values.IsNull() {
		return "", ext.ErrNull
	}
	out, before, settings := c.Buffer(), "", c.Settings()
	for i := range values.Len() {
		if value := values.At(i); !value.IsNull() {
			out, before = value.AppendText(append(out, before...), settings), separator
		}
		if err := text.CheckSize(c, len(out)); err != nil {
			return "", err
		}
	}
	return c.Text(out), nil
}

// formatter reads a template of format, whose specifiers are %[position$][-][width]type.
type formatter struct {
	rest    string
	values  ext.Rest
	next    int
	context *ext.Context
}

func formatValues(c *ext.Context, template string, values ext.Rest) (_ string, err error) {
	f, out := formatter{rest: template, values: values, context: c}, c.Buffer()
	for {
		before, after, found := strings.Cut(f.rest, "%")
		if out, f.rest = append(out, before...), after; !found {
			return c.Text(out), nil
		}
		if f.eat("%") {
			out = append(out, '%')
		} else if out, err = f.appendSpecified(out); err != nil {
			return "", err
		}
	}
}

func badFormatSpecifier(message string, args ...any) error {
	return pgerr.New(pgerr.InvalidParameterValue, message, args...)
}

var errFormatNumber = pgerr.New(pgerr.NumericValueOutOfRange, "number is out of range")

func (f *formatter) eat(s string) (found bool) {
	f.rest, found = strings.CutPrefix(f.rest, s)
	return found
}

// number reads digits, which may be none.
func (f *formatter) number() (int, error) {
	rest := strings.TrimLeft(f.rest, "0123456789")
	n, err := strconv.ParseInt("0"+f.rest[:len(f.rest)-len(rest)], 10, 32)
	if f.rest = rest; err != nil {
		return 0, errFormatNumber
	}
	return int(n), nil
}

// position reads "n$", or returns 0 and reads nothing.
func (f *formatter) position() (int, error) {
	start := f.rest
	n, err := f.number()
	switch {
	case err != nil:
		return 0, err
	case f.rest == start || !f.eat("$"):
		f.rest = start
		return 0, nil
	case n == 0:
		return 0, badFormatSpecifier("format specifies argument 0, but arguments are numbered from 1")
	}
	return n, nil
}

// value returns the argument at a position or, for 0, the one after the last that was used.
func (f *formatter) value(position int) (vector.Ref, error) {
	if f.next++; position > 0 {
		f.next = position
	}
	if f.next > f.values.Len() {
		return vector.Ref{}, badFormatSpecifier("too few arguments for format()")
	}
	return f.values.At(f.next - 1), nil
}

// width is negative for a value that is padded on its right.
func (f *formatter) width() (n int, err error) {
	leftAligned := strings.HasPrefix(f.rest, "-")
	if f.rest = strings.TrimLeft(f.rest, "-"); f.eat("*") {
		n, err = f.widthFromArgument()
	} else {
		n, err = f.number()
	}
	if leftAligned && n > 0 {
		n = -n
	}
	return n, err
}

func (f *formatter) widthFromArgument() (int, error) {
	position, err := f.position()
	if err != nil {
		return 0, err
	}
	value, err := f.value(position)
	if err != nil || value.IsNull() {
		return 0, err
	}
	n, err := types.Int4.Codec.(*types.Codec[int64]).Parse(string(value.AppendText(nil, f.context.Settings())),
		f.context.Settings())
	return int(n), err
}

func (f *formatter) appendSpecified(out []byte) ([]byte, error) {
	position, err := f.position()
	if err != nil {
		return nil, err
	}
	width, err := f.width()
	if err != nil {
		return nil, err
	}
	s, err := f.converted(position)
	if err != nil {
		return nil, err
	}
	missing := max(max(width, -width)-text.Length(s), 0)
	bytes := len(out) + len(s) + missing
	if err := text.CheckSize(f.context, bytes); err != nil {
		return nil, err
	}
	if width < 0 {
		return text.AppendAll(f.context, out, s, strings.Repeat(" ", missing))
	}
	return text.AppendAll(f.context, out, strings.Repeat(" ", missing), s)
}

// converted reads a specifier's type, and returns its value as that type writes it.
func (f *formatter) converted(position int) (string, error) {
	kind := f.rest[:text.Offset(f.rest, 1)]
	if kind == "" {
		return "", badFormatSpecifier("unterminated format() type specifier")
	}
	if f.eat(kind); !strings.Contains("sIL", kind) {
		return "", badFormatSpecifier(`unrecognized format() type specifier "%s"`, kind)
	}
	value, err := f.value(position)
	switch {
	case err != nil:
		return "", err
	case value.IsNull() && kind == "I":
		return "", pgerr.New(pgerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case value.IsNull() && kind == "L":
		return "NULL", nil
	case value.IsNull():
		return "", nil
	}
	switch s := string(value.AppendText(nil, f.context.Settings())); kind {
	case "I":
		return text.QuoteIdent(s), nil
	case "L":
		return text.QuoteLiteral(s), nil
	default:
		return s, nil
	}
}
