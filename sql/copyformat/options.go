// Package copyformat reads and writes the data of COPY: text, CSV and binary, as PostgreSQL has them.
//
// This package is not API: it may change in any release.
package copyformat

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Option is one option of a COPY statement.
type Option struct {
	Name string
	// Value is nil if there is none, or if it is Columns or All.
	Value   *string
	Columns []string
	All     bool
}

// Format says how rows are laid out.
type Format struct {
	Binary bool
	// HasDefault means that a field may ask for its column's default.
	HasDefault bool
	// NeedsQuotes, if it is set, picks values that CSV is to quote though PostgreSQL would not.
	NeedsQuotes func(value []byte) bool

	csv, header, matchHeader bool
	delimiter, quote, escape byte
	null, defaultMark        string
	given                    map[string]Option

	table   string
	columns []column
}

type column struct {
	types.Field
	forceQuote, forceNotNull, forceNull bool
}

func invalid(format string, args ...any) error {
	return pgerr.New(pgerr.InvalidParameterValue, format, args...)
}

// New checks the options of COPY FROM or COPY TO.
func New(options []Option, from bool) (*Format, error) {
	f := &Format{given: map[string]Option{}}
	for _, o := range options {
		if f.has(o.Name) {
			return nil, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options")
		}
		f.given[o.Name] = o
		if err := f.take(o, from); err != nil {
			return nil, err
		}
	}
	return f, f.settle(from)
}

func (f *Format) has(name string) bool {
	_, ok := f.given[name]
	return ok
}

func (f *Format) text(name, otherwise string) string {
	if value := f.given[name].Value; value != nil {
		return *value
	}
	return otherwise
}

func (f *Format) take(o Option, from bool) error {
	value := f.text(o.Name, "true")
	switch o.Name {
	case "format", "encoding", "delimiter", "null", "default", "quote", "escape":
		if o.Value == nil {
			return pgerr.New(pgerr.SyntaxError, "%s requires a parameter", o.Name)
		}
	case "force_quote", "force_not_null", "force_null":
		if o.Columns == nil && (!o.All || o.Name != "force_quote") {
			return invalid(`argument to option "%s" must be a list of column names`, o.Name)
		}
	case "header", "freeze": // FREEZE asks for what every COPY does here
		word := strings.ToLower(value)
		on, match := slices.Contains([]string{"true", "on", "1"}, word), word == "match" && o.Name == "header"
		switch {
		case match && !from:
			return pgerr.New(pgerr.FeatureNotSupported, `cannot use "%s" with HEADER in COPY TO`, value)
		case !on && !match && !slices.Contains([]string{"false", "off", "0"}, word):
			return pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", o.Name)
		case o.Name == "header":
			f.header, f.matchHeader = on || match, match
		}
	default:
		return pgerr.New(pgerr.SyntaxError, `option "%s" not recognized`, o.Name)
	}
	switch o.Name {
	case "format":
		if f.csv, f.Binary = value == "csv", value == "binary"; !f.csv && !f.Binary && value != "text" {
			return invalid(`COPY format "%s" not recognized`, value)
		}
	case "encoding":
		if !slices.Contains([]string{"utf8", "utf-8", "utf_8", "unicode"}, strings.ToLower(value)) {
			return pgerr.Unsupported(`COPY in the encoding "%s"`, value).WithHint("Convert the data to UTF8.")
		}
	}
	return nil
}

// settle fills in the defaults, and refuses options that do not go together.
func (f *Format) settle(from bool) error {
	delimiter, null, quote := "\t", `\N`, f.text("quote", `"`)
	if f.csv {
		delimiter, null = ",", ""
	}
	delimiter, escape := f.text("delimiter", delimiter), f.text("escape", quote)
	f.null, f.defaultMark, f.HasDefault = f.text("null", null), f.text("default", ""), f.has("default")
	const syntax, value, feature = pgerr.SyntaxError, pgerr.InvalidParameterValue, pgerr.FeatureNotSupported
	for _, rule := range []struct {
		broken  bool
		code    pgerr.Code
		message string
	}{
		{f.Binary && f.has("delimiter"), syntax, "cannot specify DELIMITER in BINARY mode"},
		{f.Binary && f.has("null"), syntax, "cannot specify NULL in BINARY mode"},
		{f.Binary && f.HasDefault, syntax, "cannot specify DEFAULT in BINARY mode"},
		{len(delimiter) != 1, feature, "COPY delimiter must be a single one-byte character"},
		{strings.ContainsAny(delimiter, "\r\n"), value, "COPY delimiter cannot be newline or carriage return"},
		{strings.ContainsAny(f.null, "\r\n"), value, "COPY null representation cannot use newline or carriage return"},
		{strings.ContainsAny(f.defaultMark, "\r\n"), value, "COPY default representation cannot use newline or carriage return"},
		{!f.csv && strings.ContainsAny(delimiter, `\.abcdefghijklmnopqrstuvwxyz0123456789`), value, `COPY delimiter cannot be "` + delimiter + `"`},
		{f.Binary && f.header, feature, "cannot specify HEADER in BINARY mode"},
		{!f.csv && f.has("quote"), feature, "COPY quote available only in CSV mode"},
		{len(quote) != 1, feature, "COPY quote must be a single one-byte character"},
		{f.csv && delimiter == quote, value, "COPY delimiter and quote must be different"},
		{!f.csv && f.has("escape"), feature, "COPY escape available only in CSV mode"},
		{len(escape) != 1, feature, "COPY escape must be a single one-byte character"},
		{!f.csv && f.has("force_quote"), feature, "COPY force quote available only in CSV mode"},
		{from && f.has("force_quote"), feature, "COPY force quote only available using COPY TO"},
		{!f.csv && f.has("force_not_null"), feature, "COPY force not null available only in CSV mode"},
		{!from && f.has("force_not_null"), feature, "COPY force not null only available using COPY FROM"},
		{!f.csv && f.has("force_null"), feature, "COPY force null available only in CSV mode"},
		{!from && f.has("force_null"), feature, "COPY force null only available using COPY FROM"},
		{strings.Contains(f.null, delimiter), feature, "COPY delimiter must not appear in the NULL specification"},
		{f.csv && strings.Contains(f.null, quote), feature, "CSV quote character must not appear in the NULL specification"},
		{!from && f.HasDefault, feature, "COPY DEFAULT only available using COPY FROM"},
		{strings.Contains(f.defaultMark, delimiter), feature, "COPY delimiter must not appear in the DEFAULT specification"},
		{f.csv && strings.Contains(f.defaultMark, quote), feature, "CSV quote character must not appear in the DEFAULT specification"},
		{f.HasDefault && f.defaultMark == f.null, feature, "NULL specification and DEFAULT specification cannot be the same"},
	} {
		if rule.broken {
			return pgerr.New(rule.code, "%s", rule.message)
		}
	}
	f.delimiter, f.quote, f.escape = delimiter[0], quote[0], escape[0]
	return nil
}

// SetColumns says which of a table's or a query's columns the data has.
func (f *Format) SetColumns(table string, copied, all []types.Field) error {
	for _, option := range []string{"force_quote", "force_not_null", "force_null"} {
		for _, name := range f.given[option].Columns {
			switch named := func(field types.Field) bool { return field.Name == name }; {
			case !slices.ContainsFunc(all, named):
				return pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, name)
			case !slices.ContainsFunc(copied, named):
				return pgerr.New(pgerr.InvalidColumnReference, `%s column "%s" not referenced by COPY`,
					strings.ToUpper(option), name)
			}
		}
	}
	f.table = table
	for _, field := range copied {
		forced := func(option string) bool {
			return f.given[option].All || slices.Contains(f.given[option].Columns, field.Name)
		}
		f.columns = append(f.columns, column{field, forced("force_quote"), forced("force_not_null"), forced("force_null")})
	}
	return nil
}

// Width returns the number of columns in the data.
func (f *Format) Width() int { return len(f.columns) }
