package presto

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

func injectStrings(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func2("char2hexint", charToHex).Infallible().
			Doc("The UTF-16 code units of text, in hexadecimal.").Example("char2hexint('añ')", "006100F1"),
		ext.Func2("index", index).Infallible().
			Doc("The position at which a substring first starts, or 0.").Example("index('banana', 'an')", "2"))
}

func charToHex(c *ext.Context, text string) (string, error) {
	hex := c.Buffer()
	for _, unit := range utf16.Encode([]rune(text)) {
		hex = fmt.Appendf(hex, "%04X", unit)
	}
	return c.Text(hex), nil
}

func index(text, substring string) (int64, error) {
	before, _, found := strings.Cut(text, substring)
	if !found {
		return 0, nil
	}
	return int64(utf8.RuneCountInString(before)) + 1, nil
}
