// Package javauri takes URIs apart as java.net.URI does, which is stricter than net/url and keeps their spelling.
package javauri

import (
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

// Part is a part of a URI, with its escapes. An empty one differs from one that is absent.
type Part struct {
	Text    string
	Present bool
}

// URI is the parts of a URI.
type URI struct{ Scheme, Authority, UserInfo, Host, Port, Path, Query, Fragment Part }

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
)

func only(s, allowed string) bool { return strings.Trim(s, allowed) == "" }

func cut(s, separator string) (string, Part) {
	before, after, found := strings.Cut(s, separator)
	return before, Part{after, found}
}

// Parse returns false if s is no URI.
func Parse(s string) (u URI, ok bool) {
	if !hasLegalCharacters(s) {
		return u, false
	}
	s, u.Fragment = cut(s, "#")
	if i := strings.IndexAny(s, ":/?"); i >= 0 && s[i] == ':' {
		if u.Scheme, s = (Part{s[:i], true}), s[i+1:]; i == 0 || !only(u.Scheme.Text[:1], letters) ||
			!only(u.Scheme.Text, letters+digits+"+-.") {
			return u, false
		}
		if !strings.HasPrefix(s, "/") {
			return u, s != "" // opaque, as in mailto:
		}
	}
	s, u.Query = cut(s, "?")
	if rest, found := strings.CutPrefix(s, "//"); found {
		authority, _, _ := strings.Cut(rest, "/")
		if s = rest[len(authority):]; rest == "" && !u.Query.Present && !u.Fragment.Present {
			return u, false
		}
		if u.Authority = (Part{authority, authority != ""}); !u.readServer(authority) && strings.ContainsAny(authority, "[]") {
			return u, false
		}
	}
	u.Path = Part{s, true}
	return u, !strings.ContainsAny(s, "[]")
}

func hasLegalCharacters(s string) bool {
	for i, r := range s {
		if unicode.IsControl(r) || unicode.IsSpace(r) || strings.ContainsRune("\"<>\\^`{|}", r) ||
			r == '%' && (i+3 > len(s) || !only(s[i+1:i+3], digits+"abcdefABCDEF")) {
			return false
		}
	}
	return strings.Count(s, "#") <= 1
}

// readServer sets the user, host and port, if the authority has that form.
func (u *URI) readServer(host string) bool {
	var user, port Part
	if before, after, found := strings.Cut(host, "@"); found {
		user, host = Part{before, true}, after
	}
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		host, port = host[:i], Part{host[i+1:], i+1 < len(host)}
	}
	if _, err := strconv.ParseUint(port.Text, 10, 31); port.Present && err != nil || !isHost(host) {
		return false
	}
	u.UserInfo, u.Host, u.Port = user, Part{host, true}, port
	return true
}

func isHost(host string) bool {
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		address, err := netip.ParseAddr(host[1 : len(host)-1])
		return err == nil && address.Is6()
	}
	if strings.Count(host, ".") == 3 && only(host, digits+".") {
		for part := range strings.SplitSeq(host, ".") {
			if _, err := strconv.ParseUint(part, 10, 8); err != nil {
				return false
			}
		}
		return true
	}
	host = strings.TrimSuffix(host, ".")
	var label string
	for label = range strings.SplitSeq(host, ".") {
		if label == "" || !only(label, letters+digits+"-") || strings.Trim(label, "-") != label {
			return false
		}
	}
	return label == host || only(label[:1], letters)
}
