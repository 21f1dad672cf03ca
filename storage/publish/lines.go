package publish

import (
	"bytes"
	"io"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/copyformat"
	"github.com/pgsparkd/pgsparkd/storage/formats/spelling"
)

// chooseLayout checks the options of PostgreSQL's own formats. A statement that PostgreSQL would
// take for CSV has its defaults. Any other CSV is meant to be read as a table, and so has a header.
func (o *Output) chooseLayout() (err error) {
	setDefault := func(name, value string) {
		if !slices.ContainsFunc(o.Options, func(option copyformat.Option) bool { return option.Name == name }) {
			o.Options = append(o.Options, copyformat.Option{Name: name, Value: &value})
		}
	}
	setDefault("format", o.format.layout)
	if o.format.delimiter != "" {
		setDefault("delimiter", o.format.delimiter)
	}
	isTable := o.format.layout == "csv" && (o.isByName || o.keys != nil || o.format.name != "csv")
	if isTable {
		setDefault("header", "true")
	}
	if o.lines, err = copyformat.New(o.Options, false); err != nil {
		return err
	}
	if o.Path != "" || isTable {
		isAlone := len(o.written) == 1
		o.lines.NeedsQuotes = func(value []byte) bool {
			return looksMissing(value) || isTable && misleadsReader(value, isAlone)
		}
	}
	return o.lines.SetColumns("", o.written, o.AllFields)
}

// looksMissing reports whether text such as NA would be read as NULL without quotes.
func looksMissing(value []byte) bool {
	const longest = 8
	return len(value) <= longest && spelling.IsMissing(string(value))
}

// misleadsReader reports whether, without quotes, a value could pass for padding, the label of totals,
// or the fields of another delimiter.
func misleadsReader(value []byte, isOnlyColumn bool) bool {
	isPadded := len(bytes.Trim(value, " \t")) < len(value)
	return isPadded || spelling.IsTotalLabel(string(value)) || isOnlyColumn && bytes.ContainsAny(value, ",;|\t")
}

func writeLines(o *Output, to io.Writer, rows Rows) error {
	w, err := o.lines.NewWriter(o.Settings, func(line []byte) error {
		_, err := to.Write(line)
		return err
	})
	if err == nil {
		err = rows(w.Write)
	}
	if err != nil {
		return err
	}
	return w.Close()
}
