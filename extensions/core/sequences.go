package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectSequences(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func2("nextval", func(c *ext.Context, oid int64) (int64, error) { return c.Sequences().Next(uint32(oid)) }).
			Signature(types.Int8, types.RegClass).HasEffects().Doc("Takes a sequence's next value."),
		ext.Func2("currval", func(c *ext.Context, oid int64) (int64, error) { return c.Sequences().Current(uint32(oid)) }).
			Signature(types.Int8, types.RegClass).Volatile().Doc("The value that this session last took of a sequence."),
		ext.Func1("lastval", func(c *ext.Context) (int64, error) { return c.Sequences().Current(0) }).
			Volatile().Doc("The value that this session last took of any sequence."),
		ext.Func4("setval", func(c *ext.Context, oid, value int64, called bool) (int64, error) {
			return value, c.Sequences().Set(uint32(oid), value, called)
		}).Signature(types.Int8, types.RegClass, types.Int8, types.Bool).Defaults("true").HasEffects().
			Doc("Moves a sequence to a value, which counts as taken unless told otherwise."))
}
