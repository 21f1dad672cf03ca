package presto

import (
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/javauri"
)

func injectURLs(x *ext.Extensions) {
	const example = "('https://example.com:81/a%20b?k=v#top')"
	part := func(name, result string, of func(javauri.URI) javauri.Part) {
		packkit.Define(x, "The "+name+" of a URL, with its escapes read.", "url_extract_"+name+example, result,
			ext.Func2("url_extract_"+name, func(c *ext.Context, s string) (string, error) {
				u, ok := javauri.Parse(s)
				if !ok {
					return "", ext.ErrNull
				}
				return scalars.DecodeURL(c, strings.ReplaceAll(of(u).Text, "+", "%2B"))
			}))
	}
	part("protocol", "https", func(u javauri.URI) javauri.Part { return u.Scheme })
	part("host", "example.com", func(u javauri.URI) javauri.Part { return u.Host })
	part("path", "/a b", func(u javauri.URI) javauri.Part { return u.Path })
	part("query", "k=v", func(u javauri.URI) javauri.Part { return u.Query })
	part("fragment", "top", func(u javauri.URI) javauri.Part { return u.Fragment })
	packkit.Define(x, "The port of a URL, if it has one.", "url_extract_port"+example, "81",
		ext.Func1("url_extract_port", func(s string) (int64, error) {
			if u, ok := javauri.Parse(s); ok && u.Port.Present {
				return strconv.ParseInt(u.Port.Text, 10, 64)
			}
			return 0, ext.ErrNull
		}))
	packkit.Define(x, "The first value of a parameter in a URL's query.", "url_extract_parameter('/?k=a+b', 'k')", "a b",
		ext.Func3("url_extract_parameter", urlParameter))
}

func urlParameter(c *ext.Context, s, name string) (string, error) {
	if u, ok := javauri.Parse(s); ok && u.Query.Present {
		for pair := range strings.SplitSeq(u.Query.Text, "&") {
			if key, value, _ := strings.Cut(pair, "="); key == name {
				return scalars.DecodeURL(c, value)
			}
		}
	}
	return "", ext.ErrNull
}
