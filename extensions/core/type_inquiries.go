package core

import (
	"fmt"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectTypeInquiries(x *ext.Extensions) {
	for _, t := range []*types.Type{
		types.RegType, types.RegClass, types.RegProc, types.RegProcedure, types.RegNamespace, types.RegRole,
		types.RegOper, types.RegOperator, types.RegCollation, types.RegConfig, types.RegDictionary,
	} {
		x.InjectType(t)
		x.InjectRelabel(ext.Implicit, t, types.OID)
		x.InjectRelabel(ext.Implicit, types.OID, t)
		x.InjectCast(ext.Implicit, throughOID(types.Int2, t), throughOID(types.Int4, t), throughOID(types.Int8, t))
		x.InjectCast(ext.Assignment, throughOID(t, types.Int4), throughOID(t, types.Int8))
	}
	for _, text := range []*types.Type{types.Text, types.Varchar} {
		x.InjectCast(ext.Implicit, ext.Func2("regclass", relationNamed).Signature(types.RegClass, text).Stable())
	}
	x.InjectFunction(
		ext.Builder("pg_typeof", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return &expr.Const{T: types.RegType, Value: int64(args[0].Type().OID)}, nil
		}).Signature(types.RegType, types.Any).Doc("The type of a value.").Example("pg_typeof(1.5)", "numeric"),
		ext.Func3("format_type", formatType).Signature(types.Text, types.OID, types.Int4).Stable().
			Doc("A type's name, with a modifier.").Example("format_type(1043, 14)", "character varying(10)"),
		ext.Func3("pg_input_is_valid", func(c *ext.Context, text, typeName string) (bool, error) {
			problem, err := inputProblem(c, text, typeName)
			return problem == nil, err
		}).Stable().Doc("Whether text is a value of a type.").Example("pg_input_is_valid('1e3', 'integer')", "f"),
		ext.Func3("pg_input_error_info", inputErrorInfo).Stable().
			Column("message", types.Text).Column("detail", types.Text).Column("hint", types.Text).
			Column("sql_error_code", types.Text).
			Doc("Why text is not a value of a type.").
			Example("sql_error_code FROM pg_input_error_info('1e3', 'integer')", "22P02"))
}

func throughOID(from, to *types.Type) *ext.Function {
	return ext.Builder(to.Name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		oid, err := b.Cast(args[0], types.OID)
		if err != nil {
			return nil, err
		}
		return b.Cast(oid, to)
	}).Signature(to, from)
}

// relationNamed differs from the type's input, which takes digits for an OID.
func relationNamed(c *ext.Context, name string) (int64, error) {
	oid, err := c.Settings().Objects.ObjectOID(types.RegClass.Name, name)
	return int64(oid), err
}

func formatType(c *ext.Context, oid int64, typmod ext.Nullable[int32]) (string, error) {
	t := c.TypeOf(uint32(oid))
	switch {
	case oid == 0:
		return "-", nil
	case t == nil:
		return "???", nil
	case !typmod.Valid || t.OID != uint32(oid) || t.Modifier == nil && (typmod.Value < 0 || t.SQLName != "" || t.Elem != nil): // a user's type may need its schema, and a domain is not its base
		return string(types.RegType.Codec.AppendValue(nil, oid, c.Settings())), nil
	case t == types.Bpchar && typmod.Value < 0: // "character" would mean a length of 1
		return t.Name, nil
	case t.Modifier == nil: // but for those that SQL names, such as integer
		return fmt.Sprintf("%s(%d)", t.Name, typmod.Value), nil
	}
	return t.Format(typmod.Value), nil
}

// inputProblem returns what is wrong with the text as a value of the type, or nil.
func inputProblem(c *ext.Context, text, typeName string) (*pgerr.Error, error) {
	read, err := ext.Prepare(c, typeName, c.Reader)
	if err != nil {
		return nil, err
	}
	if _, err := read(text); err != nil {
		return pgerr.From(err), nil
	}
	return nil, nil
}

func inputErrorInfo(c *ext.Context, text, typeName string) (types.RecordValue, error) {
	problem, err := inputProblem(c, text, typeName)
	info := make(types.RecordValue, 4)
	if problem != nil {
		for i, part := range []string{problem.Message, problem.Detail, problem.Hint, string(problem.Code)} {
			if part != "" {
				info[i] = part
			}
		}
	}
	return info, err
}
