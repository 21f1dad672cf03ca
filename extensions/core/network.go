package core

import (
	"net/netip"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/network"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectAddresses(x *ext.Extensions) {
	inet, cidr := types.Inet, types.CIDR
	x.InjectType(inet, cidr)
	kernel.InjectComparisons(x, "network_", inet, inet)
	kernel.InjectMinMax(x, inet)
	x.InjectRelabel(ext.Implicit, cidr, inet)
	x.InjectCast(ext.Assignment,
		ext.Func1("cidr", func(a string) (string, error) { return network.Encode(network.Decode(a).Masked()), nil }).
			Signature(cidr, inet).Infallible())
	// Unlike the text form of an inet, its cast always shows the mask.
	for _, t := range []*types.Type{types.Text, types.Varchar, types.Bpchar} {
		for _, from := range []*types.Type{inet, cidr} {
			x.InjectCast(ext.Assignment, ext.Func2(t.Name, func(c *ext.Context, a string) (string, error) {
				return c.Text(network.Append(c.Buffer(), network.Decode(a), true)), nil
			}).Signature(t, from).Infallible())
		}
	}

	overlap := func(symbol, name, doc string, masksAllow func(a, b int) bool) {
		x.InjectOperator(symbol, ext.Func2(name, func(left, right string) (bool, error) {
			a, b := network.Decode(left), network.Decode(right)
			return masksAllow(a.Bits(), b.Bits()) && a.Overlaps(b), nil
		}).Signature(types.Bool, inet, inet).Infallible().Doc(doc))
	}
	overlap("<<", "network_sub", "Whether the first is strictly inside the second.", func(a, b int) bool { return a > b })
	overlap("<<=", "network_subeq", "Whether the first is inside the second, or equal.", func(a, b int) bool { return a >= b })
	overlap(">>", "network_sup", "Whether the second is strictly inside the first.", func(a, b int) bool { return a < b })
	overlap(">>=", "network_supeq", "Whether the second is inside the first, or equal.", func(a, b int) bool { return a <= b })
	overlap("&&", "network_overlap", "Whether either is inside the other, or equal.", func(int, int) bool { return true })

	bitwise := func(name string, op func(a, b netip.Prefix) (netip.Prefix, error)) *ext.Function {
		return ext.Func2(name, func(a, b string) (string, error) {
			result, err := op(network.Decode(a), network.Decode(b))
			return network.Encode(result), err
		}).Signature(inet, inet, inet)
	}
	x.InjectOperator("&", bitwise("inetand", network.And).Doc("Bitwise AND."))
	x.InjectOperator("|", bitwise("inetor", network.Or).Doc("Bitwise OR."))
	x.InjectOperator("~",
		ext.Func1("inetnot", func(a string) (string, error) { return network.Encode(network.Not(network.Decode(a))), nil }).
			Signature(inet, inet).Infallible().Doc("Bitwise NOT."))
	x.InjectOperator("+",
		ext.Func2("inetpl", moveAddress).Signature(inet, inet, types.Int8).Doc("Moves an address up."),
		ext.Func2("int8pl_inet", func(n int64, a string) (string, error) { return moveAddress(a, n) }).
			Signature(inet, types.Int8, inet).Doc("Moves an address up."))
	x.InjectOperator("-",
		ext.Func2("inetmi_int8", func(a string, n int64) (string, error) { return moveAddress(a, -n) }).
			Signature(inet, inet, types.Int8).Doc("Moves an address down."),
		ext.Func2("inetmi", func(a, b string) (int64, error) { return network.Distance(network.Decode(a), network.Decode(b)) }).
			Signature(types.Int8, inet, inet).Doc("The distance between two addresses."))
}

func moveAddress(a string, n int64) (string, error) {
	moved, err := network.Add(network.Decode(a), n)
	return network.Encode(moved), err
}

func injectMACs(x *ext.Extensions) {
	for _, t := range []*types.Type{types.MacAddr, types.MacAddr8} {
		x.InjectType(t)
		kernel.InjectComparisons(x, t.Name+"_", t, t)
		x.InjectOperator("&",
			ext.Func2(t.Name+"_and", combineMACs(func(a, b byte) byte { return a & b })).Signature(t, t, t).Doc("Bitwise AND."))
		x.InjectOperator("|",
			ext.Func2(t.Name+"_or", combineMACs(func(a, b byte) byte { return a | b })).Signature(t, t, t).Doc("Bitwise OR."))
		invert := combineMACs(func(a, _ byte) byte { return ^a })
		x.InjectOperator("~", ext.Func1(t.Name+"_not", func(mac string) (string, error) { return invert(mac, mac) }).
			Signature(t, t).Doc("Bitwise NOT."))
	}
	x.InjectCast(ext.Implicit,
		ext.Func1("macaddr8", func(mac string) (string, error) { return network.WidenMAC(mac), nil }).
			Signature(types.MacAddr8, types.MacAddr),
		ext.Func1("macaddr", narrowMAC).Signature(types.MacAddr, types.MacAddr8))
}

func combineMACs(op func(a, b byte) byte) func(a, b string) (string, error) {
	return func(a, b string) (string, error) {
		mac := []byte(a)
		for i := range mac {
			mac[i] = op(a[i], b[i])
		}
		return string(mac), nil
	}
}

func narrowMAC(wide string) (string, error) {
	mac := wide[:3] + wide[5:]
	if network.WidenMAC(mac) != wide {
		return "", pgerr.New(pgerr.NumericValueOutOfRange, "macaddr8 data out of range to convert to macaddr")
	}
	return mac, nil
}
