// Package unaccent is PostgreSQL's extension of that name, which takes the accents off letters.
package unaccent

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/textsearch"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Pack is switched on by CREATE EXTENSION unaccent.
var Pack = ext.Pack{
	Name:        "unaccent",
	Description: "Text without its accents",
	Version:     "1.1",
	Relocatable: true,
	Inject:      inject,
}

func inject(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func2("unaccent", unaccent).Stable().Infallible().
			Doc("The text without accents, and with ligatures and typographic signs in ASCII.").
			Example("unaccent('Œuvre à Łódź')", "OEuvre a Lodz"),
		ext.Func3("unaccent", byDictionary).Signature(types.Text, types.RegDictionary, types.Text).Stable().
			Doc("The first argument, if there are two, names the dictionary unaccent."),
	)
}

func byDictionary(c *ext.Context, dictionary int64, s string) (string, error) {
	if dictionary != textsearch.UnaccentOID {
		return "", pgerr.Unsupported("unaccent with another dictionary than its own")
	}
	return unaccent(c, s)
}

func unaccent(c *ext.Context, s string) (string, error) {
	return c.Text(textsearch.AppendUnaccented(c.Buffer(), s)), nil
}
