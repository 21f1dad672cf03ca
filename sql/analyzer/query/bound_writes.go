package query

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/expr"
)

// A stored text that changes a table keeps the ID of each of its columns that it names, and so outlasts their renaming.

type writtenColumn struct {
	table *catalog.Object
	place int
}

// NoteWritten records that a location names a column of a table that the text changes.
func (a *Analyzer) NoteWritten(table *catalog.Object, place int, location int32) {
	if r := a.Recording; r != nil && place >= 0 && place < len(table.Columns()) {
		use := r.useOf(catalog.Written, SiteName(location-r.start), table)
		r.Text.Uses[use].Columns = []catalog.UsedColumn{table.Columns()[place].Used()}
	}
}

// WrittenNames returns what the text calls each column of a table that it changes, or nil if that is their names.
func (a *Analyzer) WrittenNames(table *catalog.Object) (names []string) {
	if a.bound == nil {
		return nil
	}
	for _, use := range a.bound.Uses {
		if use.Class != catalog.Written || use.OID != table.OID {
			continue
		}
		used := use.Columns[0]
		if table.Column(used.ID).Name == used.Name {
			continue
		}
		for _, c := range table.Columns()[len(names):] {
			names = append(names, c.Name)
		}
		if namesake := slices.Index(names, used.Name); namesake >= 0 {
			names[namesake] = ""
		}
		names[table.ColumnWith(used.ID)] = used.Name
	}
	return names
}

// AsWritten returns the fields of a row of a table that the text changes, as the text knows them.
func (a *Analyzer) AsWritten(table *catalog.Object, fields []Field) []Field {
	names := a.WrittenNames(table)
	if names == nil && a.Recording == nil {
		return fields
	}
	fields = slices.Clone(fields)
	for i := range fields {
		if r := a.Recording; r != nil {
			if r.written == nil {
				r.written = map[expr.Expr]writtenColumn{}
			}
			r.written[fields[i].Value] = writtenColumn{table, i}
		} else {
			fields[i].Name = names[i]
		}
	}
	return fields
}
