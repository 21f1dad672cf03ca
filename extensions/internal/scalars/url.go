package scalars

import (
	"net/url"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
)

// formEscapes turns Go's escaping into that of HTML forms.
var formEscapes = strings.NewReplacer("%2A", "*", "~", "%7E")

func injectURLCoding(x *ext.Extensions) {
	packkit.Define(x, "Escapes text for a URL's query, with + for a space.", "url_encode('a b&c')", "a+b%26c",
		ext.Func1("url_encode", func(s string) (string, error) { return formEscapes.Replace(url.QueryEscape(s)), nil }).
			Infallible())
	packkit.Define(x, "Reads the escapes of a URL's query.", "url_decode('a+b%26c')", "a b&c",
		ext.Func2("url_decode", DecodeURL))
}

// DecodeURL reads percent escapes, and + as a space.
func DecodeURL(c *ext.Context, s string) (string, error) {
	decoded, err := url.QueryUnescape(s)
	if err != nil {
		return "", packkit.Invalid(`"%s" has a %% without two hexadecimal digits`, s)
	}
	return ValidText(c, decoded, "\uFFFD")
}
