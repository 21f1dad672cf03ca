package spark

import (
	"slices"
	"strings"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func operators() map[string]typing.Builder {
	return map[string]typing.Builder{
		"+, -":           typing.Taking(1, 2, arithmetic),
		"*, /, %, div":   typing.Taking(2, 2, arithmetic),
		"mod":            typing.Taking(2, 2, as("%", arithmetic)),
		"negative":       typing.Taking(1, 1, as("-", arithmetic)),
		"positive":       typing.Taking(1, 1, as("+", arithmetic)),
		"try_add":        tried("+"),
		"try_subtract":   tried("-"),
		"try_multiply":   tried("*"),
		"try_divide":     tried("/"),
		"try_mod":        tried("%"),
		"&, |, ^":        typing.Taking(2, 2, bitwise),
		"~":              typing.Taking(1, 1, bitwise),
		"<<":             as("shiftleft", firstAs(types.Int4)),
		">>":             as("shiftright", firstAs(types.Int4)),
		">>>":            as("shiftrightunsigned", firstAs(types.Int4)),
		"||, concat":     concat,
		"[]":             typing.Taking(2, 2, subscript),
		".":              typing.Taking(2, 2, partOf),
		"like, ilike":    typing.Taking(2, 3, like),
		"cast, try_cast": engine.Written(withoutLengths),
		"literal":        typedLiteral,

		"like any, like all, ilike any, ilike all": typing.Taking(2, typing.Many, likeSeveral),
	}
}

func apply(c ext.Call) (expr.Expr, error) { return c.Apply(c.Name, c.Args...) }

// as builds a call under another name.
func as(name string, build typing.Builder) typing.Builder {
	return func(c ext.Call) (expr.Expr, error) {
		c.Name = name
		return build(c)
	}
}

func tried(symbol string) typing.Builder {
	return typing.Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
		c.Name = symbol
		return engine.Tried(c.Args, func(args []expr.Expr) (expr.Expr, error) {
			c.Args = slices.Clone(args)
			return arithmetic(c)
		})
	})
}

func isNumeric(args []expr.Expr) bool {
	return !slices.ContainsFunc(args, func(e expr.Expr) bool {
		return !typing.IsNumber(e.Type()) && !typing.IsText(e.Type()) && e.Type() != types.Unknown
	})
}

// asNumbers gives strings and NULLs a type of number.
func asNumbers(c ext.Call) ([]expr.Expr, error) {
	isNumber := func(e expr.Expr) bool { return typing.IsNumber(e.Type()) }
	isText := func(e expr.Expr) bool { return typing.IsText(e.Type()) }
	switch args := c.Args; {
	case isNumber(args[0]) && isNumber(args[len(args)-1]):
		return args, nil
	case slices.ContainsFunc(args, isNumber):
		return engine.Unify(c, args, false)
	case len(args) == 2 && slices.ContainsFunc(args, isText):
		return nil, typing.Mismatch(c)
	}
	return castAll(c, c.Args, types.Float8)
}

func castAll(b ext.Caster, args []expr.Expr, to *types.Type) ([]expr.Expr, error) {
	return lists.Map(args, engine.As(b, typing.Plain(to)))
}

// typeNulls gives a NULL the type of the number or the interval beside it.
func typeNulls(c ext.Call) (err error) {
	for i, arg := range c.Args {
		other := engine.TypeOf(c.Args[len(c.Args)-1-i])
		isSum := other.Type == types.Interval && (c.Name == "+" || c.Name == "-")
		if c.Name == "div" && other.Type == types.Unknown {
			other.Type = types.Int8
		} else if c.Name == "/" && i == 0 && other.Type == types.Numeric {
			other = typing.Plain(types.Float8)
		}
		if arg.Type() == types.Unknown && (typing.IsNumber(other.Type) || isSum) && err == nil {
			c.Args[i], err = engine.Cast(c, arg, other)
		}
	}
	return err
}

func arithmetic(c ext.Call) (_ expr.Expr, err error) {
	if err := typeNulls(c); err != nil {
		return nil, err
	}
	if !isNumeric(c.Args) && (len(c.Args) == 2 || c.Args[0].Type() != types.Interval) {
		return timeArithmetic(c)
	}
	args := c.Args
	if isNumeric(args) {
		if args, err = asNumbers(c); err != nil {
			return nil, err
		}
	}
	if (c.Name == "+" || c.Name == "*") && isSwapped(args) {
		slices.Reverse(args)
	}
	isDecimal := func(e expr.Expr) bool { return e.Type() == types.Numeric }
	isFloat := func(e expr.Expr) bool { return e.Type().Kind == types.KindFloat }
	switch {
	case len(args) == 1 && c.Name == "+":
		return args[0], nil
	case len(args) == 1:
		return engine.Negative(c, args[0])
	case c.Name == "div" && slices.ContainsFunc(args, isFloat):
		return nil, typing.Mismatch(c)
	case c.Name == "div" && slices.ContainsFunc(args, isDecimal):
		return typing.Chain(args[0], typing.Calling(c, "div", args[1]), engine.As(c, typing.Plain(types.Int8)))
	case c.Name == "div":
		return typing.Chain(args[0], engine.As(c, typing.Plain(types.Int8)), typing.By(c, "/", args[1]))
	case c.Name == "/" && (slices.ContainsFunc(args, isFloat) || !slices.ContainsFunc(args, isDecimal)):
		if args, err = castAll(c, args, types.Float8); err != nil {
			return nil, err
		}
	}
	return engine.Arithmetic(c, c.Name, args[0], args[1])
}

// isSwapped tells one order of two operands from the other, so that GROUP BY finds 1 + a in a + 1, and b + a in a + b.
func isSwapped(args []expr.Expr) bool {
	left, leftOK := args[0].(*expr.Column)
	right, rightOK := args[len(args)-1].(*expr.Column)
	return expr.Is[*expr.Const](args[0]) || leftOK && rightOK && left.ID > right.ID
}

func bitwise(c ext.Call) (expr.Expr, error) {
	args, err := engine.Unify(c, c.Args, false)
	if !slices.ContainsFunc(c.Args, func(e expr.Expr) bool { return e.Type() != types.Unknown }) {
		return expr.Null(types.Int4), nil
	} else if err != nil || !typing.IsInteger(args[0].Type()) {
		return nil, typing.Mismatch(c)
	}
	e, err := c.Operator(strings.ReplaceAll(c.Name, "^", "#"), args...)
	if err != nil {
		return nil, err
	}
	return engine.Fit(c, e, engine.Modifier(&expr.Coalesce{Args: args}))
}

func concat(c ext.Call) (_ expr.Expr, err error) {
	all := func(test func(*types.Type) bool) bool {
		return !slices.ContainsFunc(c.Args, func(e expr.Expr) bool { return !test(e.Type()) })
	}
	args := c.Args
	switch {
	case len(args) == 0:
		return typing.Text(""), nil
	case all(func(t *types.Type) bool { return t == types.Bytea }):
	case all((*types.Type).IsArray):
		if args, err = engine.Unify(c, args, false); err != nil {
			return nil, err
		}
		return c.Apply("concat", args...)
	case !all(func(t *types.Type) bool { return t.Kind != types.KindArray && t.Kind != types.KindRecord }):
		return nil, typing.Mismatch(c)
	default:
		args, err = castAll(c, args, types.Text)
	}
	if err != nil {
		return nil, err
	} else if len(args) == 2 {
		return c.Operator("||", args...)
	}
	return c.Apply("concat", args...)
}

var fromZero = ext.Func2("subscript", func(a vector.Array, i int64) (vector.Ref, error) {
	if i < 0 || i >= int64(a.Len()) {
		return vector.Ref{}, pgerr.New(pgerr.ArraySubscriptError, "index %d is outside an array of %d elements", i, a.Len()).
			WithHint("get(array, index) gives NULL instead.")
	}
	return a.At(int(i)), nil
}).Signature(collections.Element, collections.List, types.Int8)

func subscript(c ext.Call) (expr.Expr, error) {
	value, index := typing.Unpacked(c.Args[0]), c.Args[1]
	name, isName := typing.Literal(index)
	switch t := value.Type(); {
	case t.Nesting == types.Map:
		return typing.Chain(index, engine.As(c, t.Elem.Fields[0]), func(key expr.Expr) (expr.Expr, error) {
			return c.Call("spark.try_element_at", value, key)
		})
	case isName && (t.Kind == types.KindRecord || t.IsArray() && t.Elem.Kind == types.KindRecord):
		return fieldOf(c, value, name)
	case t.IsArray() && (typing.IsInteger(index.Type()) || typing.IsText(index.Type()) || index.Type() == types.Unknown):
		index, err := engine.Cast(c, index, typing.Plain(types.Int8))
		return fromZero.Call(t.Elem, value, index), err
	}
	return nil, pgerr.New(pgerr.DatatypeMismatch, "cannot subscript type %s with type %s", value.Type(), index.Type())
}

// partOf reads x.name, where x is a map or an array of structs.
func partOf(c ext.Call) (expr.Expr, error) {
	if typing.Unpacked(c.Args[0]).Type().Nesting == types.Map {
		return subscript(c)
	}
	name, _ := typing.Literal(c.Args[1])
	return fieldOf(c, typing.Unpacked(c.Args[0]), name)
}

func fieldOf(c ext.Call, value expr.Expr, name string) (expr.Expr, error) {
	t := value.Type()
	if t.IsArray() && t.Elem.Kind == types.KindRecord {
		return expr.Transform(value, func(elem expr.Expr) (expr.Expr, error) { return fieldOf(c, elem, name) })
	}
	if i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
		return kernel.Field(value, i), nil
	}
	return nil, pgerr.New(pgerr.UndefinedColumn, `type %s has no field "%s"`, t, name)
}

// likePattern writes a pattern with a backslash as its escape. Spark lets that stand only before %, _ and itself.
var likePattern = ext.Func2("like_escape", func(pattern, escape string) (string, error) {
	if utf8.RuneCountInString(escape) != 1 {
		return "", pgerr.New(pgerr.InvalidEscapeSequence, "the escape of LIKE must be one character")
	}
	return typing.LikePattern(pattern, escape)
})

func like(c ext.Call) (expr.Expr, error) {
	if !isScalars(c.Args) {
		return nil, typing.Mismatch(c)
	}
	args, err := castAll(c, append(c.Args, typing.Text(`\`))[:3], types.Text)
	if err != nil {
		return nil, err
	}
	symbol := map[string]string{"like": "~~", "ilike": "~~*"}[c.Name]
	return c.Operator(symbol, args[0], likePattern.Call(types.Text, args[1], args[2]))
}

func isScalars(args []expr.Expr) bool {
	return !slices.ContainsFunc(args, func(e expr.Expr) bool { return e.Type().Elem != nil || e.Type().Fields != nil })
}

func likeSeveral(c ext.Call) (expr.Expr, error) {
	name, quantifier, _ := strings.Cut(c.Name, " ")
	return expr.Once(c.Args[0], func(value expr.Expr) (expr.Expr, error) {
		tests, err := lists.Map(c.Args[1:], func(pattern expr.Expr) (expr.Expr, error) {
			return like(ext.Call{Caster: c.Caster, Name: name, Args: []expr.Expr{value, pattern}})
		})
		if quantifier == "all" {
			return expr.And(tests...), err
		}
		return expr.Or(tests...), err
	})
}
