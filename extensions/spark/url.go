package spark

import (
	"cmp"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/javauri"
)

func injectURLs(x *ext.Extensions) {
	parsers := func() []*ext.Function {
		return []*ext.Function{ext.Func2("parse_url", urlPart), ext.Func4("parse_url", urlParameter)}
	}
	packkit.Define(x, "The HOST, PATH, QUERY, REF, PROTOCOL, FILE, AUTHORITY or USERINFO of a URL, or one key of its QUERY.",
		"parse_url('https://example.com/?k=v', 'QUERY', 'k')", "v", parsers()...)
	packkit.Define(x, "A part of a URL, or NULL if it is no URL.", "try_parse_url('a b', 'HOST')", "NULL",
		tryForms(parsers()...)...)
	packkit.Define(x, "Reads the escapes of a URL's query, or gives NULL.", "try_url_decode('1%')", "NULL",
		tryForms(ext.Func2("url_decode", scalars.DecodeURL))...)
}

func urlPart(s, name string) (ext.Nullable[string], error) {
	u, ok := javauri.Parse(s)
	if !ok {
		return ext.Nullable[string]{}, packkit.Invalid(`"%s" is not a URL`, s)
	}
	var part javauri.Part
	switch name {
	case "HOST":
		part = u.Host
	case "PATH":
		part = u.Path
	case "QUERY":
		part = u.Query
	case "REF":
		part = u.Fragment
	case "PROTOCOL":
		part = u.Scheme
	case "AUTHORITY":
		part = u.Authority
	case "USERINFO":
		part = u.UserInfo
	case "FILE":
		if part = u.Path; u.Query.Present {
			part.Text += "?" + u.Query.Text
		}
	}
	return ext.Nullable[string]{Value: part.Text, Valid: part.Present}, nil
}

// urlParameter takes the key for a regular expression, as Spark does.
func urlParameter(c *ext.Context, s, name, key string) (string, error) {
	if name != "QUERY" {
		return "", ext.ErrNull
	}
	query, err := urlPart(s, name)
	if err != nil || !query.Valid {
		return "", cmp.Or(err, ext.ErrNull)
	}
	m, found, err := java.First(c, query.Value, "(&|^)"+key+"=([^&]*)")
	if !found {
		return "", cmp.Or(err, ext.ErrNull)
	}
	value, _ := m.Group(2)
	return value, nil
}
