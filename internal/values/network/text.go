package network

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const noMask = -1

// Parse reads an inet, or a cidr, whose IPv4 form may leave more unsaid.
func Parse(text string, isCIDR bool) (netip.Prefix, error) {
	address, mask, hasMask := strings.Cut(text, "/")
	bits, err := strconv.ParseUint(mask, 10, 8)
	length := int(bits)
	if !hasMask {
		length = noMask
	}
	var p netip.Prefix
	switch {
	case hasMask && err != nil:
	case strings.Contains(address, ":"):
		if len(mask) < 2 || mask[0] != '0' {
			p = parseV6(address, length)
		}
	case isCIDR:
		p = parseNetworkV4(address, length)
	default:
		p = parseHostV4(address, length)
	}
	switch {
	case !p.IsValid() && isCIDR:
		return p, number.SyntaxError("cidr", text)
	case !p.IsValid():
		return p, number.SyntaxError("inet", text)
	case isCIDR && p != p.Masked():
		return p, pgerr.New(pgerr.InvalidTextRepresentation, `invalid cidr value: "%s"`, text).
			WithDetail("Value has bits set to right of mask.")
	}
	return p, nil
}

func parseV6(address string, bits int) netip.Prefix {
	if bits != noMask && !strings.HasSuffix(address, "::") { // a mask may follow one colon too many
		address = strings.TrimSuffix(address, ":")
	}
	// An IPv4 address at the end may leave numbers out, but may end in a dot only before a mask.
	i := strings.LastIndexByte(address, ':') + 1
	if octets := strings.Split(address[i:], "."); len(octets) > 1 && (bits != noMask || !strings.HasSuffix(address, ".")) {
		octets = append(octets, make([]string, max(4-len(octets), 0))...)
		for j, octet := range octets {
			octets[j] = cmp.Or(octet, "0")
		}
		address = address[:i] + strings.Join(octets, ".")
	}
	addr, err := netip.ParseAddr(address)
	if err != nil || addr.Zone() != "" {
		return netip.Prefix{}
	}
	if bits == noMask {
		bits = addr.BitLen()
	}
	return netip.PrefixFrom(addr, bits)
}

// parseOctets returns nil unless it finds numbers between dots.
func parseOctets(address string) (octets []byte) {
	for part := range strings.SplitSeq(address, ".") {
		octet, err := strconv.ParseUint(part, 10, 8)
		if err != nil {
			return nil
		}
		octets = append(octets, byte(octet))
	}
	return octets
}

func fromOctets(octets []byte, bits int) netip.Prefix {
	var address [4]byte
	if len(octets) == 0 || copy(address[:], octets) < len(octets) {
		return netip.Prefix{}
	}
	return netip.PrefixFrom(netip.AddrFrom4(address), bits)
}

func parseHostV4(address string, bits int) netip.Prefix {
	if bits == noMask {
		bits = 32
	}
	if octets := parseOctets(strings.TrimSuffix(address, ".")); bits/8 <= len(octets) {
		return fromOctets(octets, bits)
	}
	return netip.Prefix{}
}

func parseNetworkV4(address string, bits int) netip.Prefix {
	octets := parseOctets(address)
	if digits, ok := strings.CutPrefix(strings.ToLower(address), "0x"); ok {
		var err error
		if octets, err = hex.DecodeString(digits + "0"[:len(digits)%2]); err != nil {
			return netip.Prefix{}
		}
	}
	if bits == noMask && len(octets) > 0 {
		bits = classfulMask(octets)
	}
	return fromOctets(octets, bits)
}

// classfulMask is that of the address's class, lengthened to cover the octets that were written.
func classfulMask(octets []byte) int {
	bits := 8
	switch first := octets[0]; {
	case first == 224 && len(octets) == 1:
		return 4
	case first >= 240:
		bits = 32
	case first >= 224:
	case first >= 192:
		bits = 24
	case first >= 128:
		bits = 16
	}
	return max(bits, 8*len(octets))
}

// Append appends the address, and its mask if that is asked for or is not of the whole address.
func Append(dst []byte, p netip.Prefix, alwaysMask bool) []byte {
	if b := p.Addr().As16(); p.Addr().Is6() && [12]byte(b[:]) == [12]byte{} && b[12]|b[13] != 0 {
		dst = netip.AddrFrom4([4]byte(b[12:])).AppendTo(append(dst, "::"...))
	} else {
		dst = p.Addr().AppendTo(dst)
	}
	if alwaysMask || !p.IsSingleIP() {
		dst = strconv.AppendInt(append(dst, '/'), int64(p.Bits()), 10)
	}
	return dst
}

// Abbreviate prints a network without the octets or groups that lie beyond its mask.
func Abbreviate(p netip.Prefix) string {
	address, mask := p.Addr().AsSlice(), fmt.Sprintf("/%d", p.Bits())
	if p.Addr().Is4() {
		return dotted(address[:max((p.Bits()+7)/8, 1)]) + mask
	}
	groups := make([]string, max((p.Bits()+15)/16, 2))
	for i := range groups {
		groups[i] = fmt.Sprintf("%x", binary.BigEndian.Uint16(address[2*i:]))
	}
	start, length := abbreviatedZeros(groups)
	if start == 0 && len(groups) > max(length, 6) &&
		(length == 6 || length == 5 && groups[5] == "ffff" || length == 7 && address[14] != 0 && address[15] != 1) {
		end := 2 * len(groups)
		if len(groups) == 8 && p.Bits() <= 120 {
			end--
		}
		if length == 7 {
			return ":." + dotted(address[14:end]) + mask
		}
		groups = append(groups[:6], dotted(address[12:end]))
	}
	if length == 0 {
		return strings.Join(groups, ":") + mask
	}
	return strings.Join(groups[:start], ":") + "::" + strings.Join(groups[start+length:], ":") + mask
}

// abbreviatedZeros finds the longest run of zero groups, the first if there are several.
func abbreviatedZeros(groups []string) (start, length int) {
	run := 0
	for i, group := range groups {
		if run++; group != "0" {
			run = 0
		} else if run > length {
			start, length = i+1-run, run
		}
	}
	return start, length
}

func dotted(octets []byte) string {
	numbers := make([]string, len(octets))
	for i, octet := range octets {
		numbers[i] = strconv.Itoa(int(octet))
	}
	return strings.Join(numbers, ".")
}
