package core

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectStrings(x *ext.Extensions) {
	injectStringCasts(x)
	injectStringOperators(x)
	injectStringLengths(x)
	injectStringParts(x)
	injectStringRewrites(x)
	injectBytea(x)
	injectPatterns(x)
}

// constantText returns the value of a string constant that is not NULL.
func constantText(e expr.Expr) (s string, ok bool) {
	if c, isConst := e.(*expr.Const); isConst {
		s, ok = c.Value.(string)
	}
	return s, ok
}

func injectStringOperators(x *ext.Extensions) {
	const doc = "The two joined, as text."
	asTexts := func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		left, err := b.Cast(args[0], types.Text)
		if err != nil {
			return nil, err
		}
		right, err := b.Cast(args[1], types.Text)
		if err != nil {
			return nil, err
		}
		return b.Call("textcat", left, right)
	}
	x.InjectOperator("||",
		ext.Func3("textcat", joinStrings[string]).Doc(doc).Example("'pg' || 'spark'", "pgspark"),
		ext.Builder("textanycat", asTexts).Signature(types.Text, types.Text, types.AnyNonArray).Doc(doc),
		ext.Builder("anytextcat", asTexts).Signature(types.Text, types.AnyNonArray, types.Text).Doc(doc),
	)
	x.InjectOperator("^@",
		ext.Func2("starts_with", func(s, prefix string) (bool, error) { return strings.HasPrefix(s, prefix), nil }).
			Infallible().Doc("Whether a string starts with another.").Example("starts_with('parquet', 'par')", "t"))

	// Text sorts by its bytes, so the operators for pattern indexes are the usual ones.
	for _, op := range [][2]string{{"<", "lt"}, {"<=", "le"}, {">=", "ge"}, {">", "gt"}} {
		for _, t := range []*types.Type{types.Text, types.Bpchar} {
			x.InjectOperator("~"+op[0]+"~",
				ext.Builder(t.Name+"_pattern_"+op[1], func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
					return b.Operator(op[0], args...)
				}).Signature(types.Bool, t, t).Doc("Compares two strings by their bytes."))
		}
	}
}

func joinStrings[S ~string](c *ext.Context, a, b S) (S, error) {
	joined, err := text.AppendAll(c, c.Buffer(), string(a), string(b))
	return S(c.Text(joined)), err
}

func stringMeasure[S ~string](name string, measure func(string) int) *ext.Function {
	return ext.Func1(name, func(s S) (int32, error) { return int32(measure(string(s))), nil }).Infallible()
}

func lengthLoop(args []*vector.Vector, out *vector.Vector) bool {
	text.Lengths(out.Ints(), args[0].Strings())
	return true
}

func injectStringLengths(x *ext.Extensions) {
	for _, name := range []string{"length", "char_length", "character_length"} {
		x.InjectFunction(
			stringMeasure[string](name, text.Length).Loop(lengthLoop).
				Doc("The number of characters.").Example(name+"('café')", "4"),
			stringMeasure[bpcharValue](name, func(s string) int { return text.Length(unpadded(s)) }).
				Doc("The number of characters, without the padding."))
	}
	x.InjectFunction(
		stringMeasure[string]("octet_length", text.Bytes.Length).
			Doc("The number of bytes.").Example("octet_length('café')", "5"),
		stringMeasure[bpcharValue]("octet_length", text.Bytes.Length).Doc("The number of bytes, with the padding."),
		ext.Func1("bit_length", stringBits[string]).Doc("The number of bits.").Example("bit_length('ab')", "16"),
	)
}

func stringBits[S ~string](s S) (int32, error) {
	if bits := int32(len(s) * 8); int(bits) == len(s)*8 {
		return bits, nil
	}
	return 0, pgerr.New(pgerr.NumericValueOutOfRange, "integer out of range")
}

// injectSlicing adds what text and bytea have alike. The examples hold for text.
func injectSlicing[S ~string](x *ext.Extensions, unit text.Unit) {
	example := func(f *ext.Function, sql, result string) *ext.Function {
		if unit == text.Characters {
			f.Example(sql, result)
		}
		return f
	}
	for _, name := range []string{"substring", "substr"} {
		x.InjectFunction(
			ext.Func2(name, func(s S, start int32) (S, error) { return S(unit.From(string(s), int(start))), nil }).
				Infallible().Doc("A string from a position on."),
			example(ext.Func3(name, func(s S, start, count int32) (S, error) {
				part, err := unit.Substring(string(s), int(start), int(count))
				return S(part), err
			}).Doc("The part of a string with a start and a length."), name+"('parquet', 4, 3)", "que"))
	}
	overlay := func(c *ext.Context, s, replacement S, start, count int32) (S, error) {
		out, err := unit.AppendOverlay(c, c.Buffer(), string(s), string(replacement), int(start), int(count))
		return S(c.Text(out)), err
	}
	x.InjectFunction(
		example(ext.Func2("position", func(s, part S) (int32, error) {
			return int32(unit.Position(string(s), string(part))), nil
		}).
			Infallible().Doc("Where a part first occurs, or 0."), "position('q' IN 'parquet')", "4"),
		example(ext.Func5("overlay", overlay).Doc("A string with a stretch replaced."),
			"overlay('parquet' PLACING 'k' FROM 4 FOR 2)", "parket"),
		ext.Func4("overlay", func(c *ext.Context, s, replacement S, start int32) (S, error) {
			return overlay(c, s, replacement, start, int32(unit.Length(string(replacement))))
		}).Doc("A string with another written over a part of it."),
	)
}

func injectStringParts(x *ext.Extensions) {
	injectSlicing[string](x, text.Characters)
	for _, t := range []struct {
		name, where, result string
		trim                func(s, characters string) string
	}{
		{"btrim", "at both ends", "a", strings.Trim},
		{"ltrim", "at the start", "a--", strings.TrimLeft},
		{"rtrim", "at the end", "--a", strings.TrimRight},
	} {
		x.InjectFunction(
			ext.Func1(t.name, func(s string) (string, error) { return t.trim(s, " "), nil }).
				Infallible().Doc("A string without the spaces "+t.where+"."),
			ext.Func2(t.name, func(s, characters string) (string, error) { return t.trim(s, characters), nil }).
				Infallible().Doc("A string without the given characters "+t.where+".").
				Example(t.name+"('--a--', '-')", t.result))
	}
	x.InjectFunction(
		ext.Func3("string_to_array", func(c *ext.Context, s string, delimiter ext.Nullable[string]) (ext.Built, error) {
			return stringToArray(c, s, delimiter, ext.Nullable[string]{})
		}).Signature(types.Text.Array(), types.Text, types.Text).Infallible().
			Doc("Splits a string at a delimiter, or into characters if that is NULL.").
			Example("string_to_array('a,b', ',')", "{a,b}"),
		ext.Func4("string_to_array", stringToArray).Signature(types.Text.Array(), types.Text, types.Text, types.Text).
			Infallible().
			Doc("Splits a string at a delimiter. Fields that equal the third argument become NULL."),
	)
}

func stringToArray(c *ext.Context, s string, delimiter, null ext.Nullable[string]) (ext.Built, error) {
	array := c.BuildArray()
	return ext.Built{}, text.Split(s, delimiter.Value, delimiter.Valid, func(field string) error {
		if null.Valid && field == null.Value {
			array.AddValue(nil)
		} else {
			array.AddBytes(field)
		}
		return nil
	})
}

func injectStringRewrites(x *ext.Extensions) {
	x.InjectFunction(
		scalars.Recasing("lower", text.AppendLower).Doc("A string in lower case.").Example("lower('CAFÉ')", "café"),
		scalars.Recasing("upper", text.AppendUpper).Doc("A string in upper case.").Example("upper('café')", "CAFÉ"),
		ext.Func4("replace", func(c *ext.Context, s, old, replacement string) (string, error) {
			if growth := len(replacement) - len(old); growth > 0 && old != "" {
				bytes := len(s) + growth*strings.Count(s, old)
				if err := text.CheckSize(c, bytes); err != nil {
					return "", err
				}
			}
			out, err := text.AppendReplaced(c, c.Buffer(), s, old, replacement)
			return c.Text(out), err
		}).Doc("A string with each occurrence of a part replaced.").Example("replace('a-b-c', '-', '+')", "a+b+c"),
		ext.Func1("quote_ident", func(name string) (string, error) { return text.QuoteIdent(name), nil }).
			Infallible().Doc("A name as SQL needs it written.").Example("quote_ident('Order Date')", `"Order Date"`),
		inNormalForm("normalize", norm.Form.String).
			Doc("A string in a Unicode normal form.").Example("normalize('x²', NFKC)", "x2"),
		inNormalForm("is_normalized", norm.Form.IsNormalString).
			Doc("Whether a string is in a Unicode normal form.").Example("'x²' IS NFKC NORMALIZED", "f"),
	)
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func inNormalForm[R any](name string, body func(norm.Form, string) R) *ext.Function {
	return ext.Func2(name, func(s, formName string) (result R, _ error) {
		form, ok := normalForms[strings.ToUpper(formName)]
		if !ok {
			return result, pgerr.New(pgerr.InvalidParameterValue, "invalid normalization form: %s", formName)
		}
		return body(form, s), nil
	}).Defaults("NFC")
}
