package jsonpath

import (
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func wrongItem(code pgerr.Code, method, wanted string) error {
	return pgerr.New(code, "jsonpath item method .%s() can only be applied to %s", method, wanted)
}

func (e *evaluator) method(n *node, it item, out sink) (err error) {
	switch n.name {
	case "keyvalue":
		return e.keyValue(n, it, out)
	case "type":
		it = item{Value: jsonb.NewString(it.typeName())}
	case "size":
		switch {
		case it.is(jsonb.KindArray):
			it = intItem(it.Len())
		case e.lax:
			it = intItem(1)
		case e.tolerant:
			return nil
		default:
			err = wrongItem(pgerr.SQLJSONArrayNotFound, n.name, "an array")
		}
	case "double":
		it, err = toDouble(it)
	case "datetime":
		it, err = toMoment(it, n.value)
	default:
		it, err = numericMethod(n.name, it)
	}
	if err != nil {
		return err
	}
	return e.run(n.next, it, out)
}

func (it item) typeName() string {
	if it.moment != nil {
		return it.moment.typeName()
	}
	return it.TypeName()
}

func numericMethod(name string, it item) (_ item, err error) {
	if !it.is(jsonb.KindNumber) {
		return it, wrongItem(pgerr.NonNumericSQLJSONItem, name, "a numeric value")
	}
	n := it.Number()
	switch name {
	case "floor":
		n, err = n.Floor()
	case "ceiling":
		n, err = n.Ceil()
	default:
		n = n.Abs()
	}
	return numberItem(n), err
}

func toDouble(it item) (item, error) {
	switch {
	case it.is(jsonb.KindNumber):
		if _, err := it.Number().Float64(); err != nil {
			return it, pgerr.New(pgerr.NonNumericSQLJSONItem,
				"numeric argument of jsonpath item method .double() is out of range for type double precision")
		}
		return it, nil
	case it.is(jsonb.KindString):
		f, err := number.ParseFloat(it.Content(), 64)
		if n := numeric.FromFloat64(f); err == nil && n.IsFinite() {
			return numberItem(n), nil
		}
		return it, pgerr.New(pgerr.NonNumericSQLJSONItem,
			"string argument of jsonpath item method .double() is not a valid representation of a double precision number")
	}
	return it, wrongItem(pgerr.NonNumericSQLJSONItem, "double", "a string or numeric value")
}
