package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

type enumBound = ext.Nullable[int64]

func injectEnums(x *ext.Extensions) {
	x.InjectFunction(
		enumEnd("enum_first", 0).Doc("The first label of the argument's enum."),
		enumEnd("enum_last", 1).Doc("The last label of the argument's enum."),
		ext.Func3("enum_range", enumRange).Signature(types.AnyArray, types.AnyEnum, types.AnyEnum).
			Doc("The labels between two, where NULL is an end of the enum."),
		ext.Func2("enum_range", func(c *ext.Context, _ enumBound) (*types.ArrayValue, error) {
			return enumRange(c, enumBound{}, enumBound{})
		}).
			Signature(types.AnyArray, types.AnyEnum).Doc("All the labels of the argument's enum."))
}

func enumEnd(name string, end int) *ext.Function {
	return ext.Func2(name, func(c *ext.Context, _ enumBound) (int64, error) {
		labels := c.ResultType().Labels
		if len(labels) == 0 {
			return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "enum %s contains no values", c.ResultType())
		}
		return labels[end*(len(labels)-1)].Rank, nil
	}).Signature(types.AnyEnum, types.AnyEnum)
}

func enumRange(c *ext.Context, from, to enumBound) (*types.ArrayValue, error) {
	var ranks []types.Value
	for _, label := range c.ResultType().Elem.Labels {
		if (!from.Valid || label.Rank >= from.Value) && (!to.Valid || label.Rank <= to.Value) {
			ranks = append(ranks, label.Rank)
		}
	}
	return types.NewArray(ranks...), nil
}
