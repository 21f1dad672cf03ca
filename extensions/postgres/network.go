package postgres

import (
	"net/netip"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/network"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectAddresses(x *ext.Extensions) {
	inet, cidr := types.Inet, types.CIDR
	derived := func(name string, result *types.Type, derive func(netip.Prefix) netip.Prefix) *ext.Function {
		return addressFunction(name, result, func(p netip.Prefix) string { return network.Encode(derive(p)) })
	}
	x.InjectFunction(
		addressFunction("host", types.Text, func(p netip.Prefix) string {
			return string(network.Append(nil, network.Host(p), false))
		}).
			Doc("The address without its mask.").Example("host('10.1.2.3/8')", "10.1.2.3"),
		addressFunction("abbrev", types.Text, func(p netip.Prefix) string { return string(network.Append(nil, p, false)) }).
			Doc("The address, with its mask unless that covers all of it."),
		addressFunction("abbrev", types.Text, network.Abbreviate).Signature(types.Text, cidr).
			Doc("The network, without what lies beyond its mask.").Example("abbrev(cidr '10.1.0.0/16')", "10.1/16"),
		addressFunction("masklen", types.Int4, func(p netip.Prefix) int32 { return int32(p.Bits()) }).
			Doc("The length of the mask.").Example("masklen('10.1.2.3/8')", "8"),
		addressFunction("family", types.Int4, addressFamily).Doc("4 for IPv4, and 6 for IPv6.").Example("family('::1')", "6"),
		derived("network", cidr, netip.Prefix.Masked).Doc("The network part.").Example("network('10.1.2.3/8')", "10.0.0.0/8"),
		derived("broadcast", inet, network.Broadcast).
			Doc("The last address of the network.").Example("broadcast('10.1.2.3/24')", "10.1.2.255/24"),
		derived("netmask", inet, network.Netmask).Doc("The mask, as an address.").Example("netmask('10.1.2.3/8')", "255.0.0.0"),
		derived("hostmask", inet, func(p netip.Prefix) netip.Prefix { return network.Not(network.Netmask(p)) }).
			Doc("The inverse of the mask, as an address.").Example("hostmask('10.1.2.3/24')", "0.0.0.255"),

		ext.Func2("set_masklen", func(a string, bits int32) (string, error) {
			p, err := network.WithMask(network.Decode(a), int(bits))
			return network.Encode(p), err
		}).Signature(inet, inet, types.Int4).
			Doc("Changes the length of the mask.").Example("set_masklen(inet '10.1.2.3', 8)", "10.1.2.3/8"),
		ext.Func2("set_masklen", func(a string, bits int32) (string, error) {
			p, err := network.WithMask(network.Decode(a), int(bits))
			return network.Encode(p.Masked()), err
		}).Signature(cidr, cidr, types.Int4).Doc("Changes the length of the mask, and clears the bits beyond it."),
		ext.Func2("inet_merge", func(a, b string) (string, error) {
			p, err := network.Merge(network.Decode(a), network.Decode(b))
			return network.Encode(p), err
		}).Signature(cidr, inet, inet).
			Doc("The smallest network that holds both.").Example("inet_merge('10.0.0.1', '10.0.3.1')", "10.0.0.0/22"),
		ext.Func2("inet_same_family", func(a, b string) (bool, error) {
			return network.SameFamily(network.Decode(a), network.Decode(b)), nil
		}).
			Signature(types.Bool, inet, inet).Infallible().
			Doc("Whether both are IPv4, or both IPv6.").Example("inet_same_family('10.0.0.1', '::1')", "f"),

		ext.Func1("macaddr8_set7bit", func(mac string) (string, error) { return string([]byte{mac[0] | 2}) + mac[1:], nil }).
			Signature(types.MacAddr8, types.MacAddr8).Infallible().
			Doc("Sets the seventh bit, as an IPv6 address needs.").
			Example("macaddr8_set7bit('00:11:22:33:44:55')", "02:11:22:ff:fe:33:44:55"),
	)
	for _, t := range []*types.Type{types.MacAddr, types.MacAddr8} {
		x.InjectFunction(ext.Func1("trunc", func(mac string) (string, error) {
			return mac[:3] + strings.Repeat("\x00", len(mac)-3), nil
		}).
			Signature(t, t).Infallible().Doc("Clears all but the maker's three bytes."))
	}
}

func addressFunction[R any](name string, result *types.Type, body func(netip.Prefix) R) *ext.Function {
	return ext.Func1(name, func(a string) (R, error) { return body(network.Decode(a)), nil }).Signature(result, types.Inet).
		Infallible()
}

func addressFamily(p netip.Prefix) int32 {
	if p.Addr().Is4() {
		return 4
	}
	return 6
}
