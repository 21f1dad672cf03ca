// Package xlsx reads Excel's workbooks. A sheet is written out as a grid of text, which the package csv then reads,
// so titles, headers, totals and types follow one set of rules.
//
// This package is not API: it may change in any release.
package xlsx

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/storage/formats/csv"
	"github.com/pgsparkd/pgsparkd/storage/formats/textfile"
)

// Source is the format.
var Source = extensions.TableSource{
	Name:       "xlsx",
	Extensions: []string{".xlsx", ".xlsm"},
	Options:    options(),
	Sheets:     sheetNames,
	Inspect:    inspect,
	Decide:     csv.Decide,
}

func options() map[string]func(string) error {
	checks := csv.GridOptions()
	checks["sheet"] = nil
	checks[mergedOption] = checkMergedOption
	return checks
}

// sheetNames leaves out the sheets that have no values, such as charts.
func sheetNames(ctx context.Context, file extensions.File) ([]string, error) {
	book, err := openArchive(ctx, file)
	if err != nil {
		return nil, err
	}
	return book.filledSheets()
}

func inspect(ctx context.Context, file extensions.File, options extensions.Options) (any, error) {
	book, err := openArchive(ctx, file)
	if err != nil {
		return nil, err
	}
	sheet, err := book.choose(options)
	if err != nil {
		return nil, err
	}
	if book.isOwn() {
		given := options
		options = extensions.Options{"header": "on", "skip": "0", "keep_totals": "on", "keep_empty_rows": "on"}
		maps.Copy(options, given)
	}
	text, width, err := book.spool(ctx, file, sheet, options)
	if err != nil {
		return nil, err
	}
	return csv.InspectGrid(ctx, text, width, options)
}

// OwnApplication marks the workbooks of COPY TO. They are a header and rows, so nothing about them is guessed.
// A spreadsheet program puts its own name there when it saves one.
const OwnApplication = "pgsparkd"

func (a *archive) isOwn() bool {
	var properties struct{ Application string }
	return a.decode("docProps/app.xml", &properties) == nil && properties.Application == OwnApplication
}

// choose returns the sheet that the options name, or else the only one.
func (a *archive) choose(options extensions.Options) (sheet, error) {
	name, isSet := options["sheet"]
	if !isSet {
		filled, err := a.filledSheets()
		switch {
		case err != nil:
			return sheet{}, err
		case len(filled) == 0:
			return a.sheets[0], nil
		case len(filled) > 1:
			return sheet{}, pgerr.New(pgerr.InvalidParameterValue, `it has %d sheets: set the option "sheet"`, len(filled)).
				WithHint("They are: %s.", strings.Join(filled, ", "))
		}
		name = filled[0]
	}
	i := slices.IndexFunc(a.sheets, func(s sheet) bool { return strings.EqualFold(s.Name, name) })
	if i < 0 {
		return sheet{}, pgerr.New(pgerr.InvalidParameterValue, "it has no sheet %q", name)
	}
	return a.sheets[i], nil
}

// spool writes a sheet's grid to temporary space, and returns it with the length of its longest row.
func (a *archive) spool(
	ctx context.Context, file extensions.File, s sheet, options extensions.Options,
) (_ *textfile.Text, width int, err error) {
	const mostUnpacked = 1 << 30
	unpacked := a.unpackedSize()
	if unpacked > mostUnpacked {
		return nil, 0, pgerr.New(pgerr.ProgramLimitExceeded, "it unpacks to more than %d MB", mostUnpacked>>20)
	}
	// The library holds the file, all of it unpacked, and the shared strings parsed.
	release, err := file.Reserve(file.Size() + 2*int64(unpacked))
	if err != nil {
		return nil, 0, err
	}
	defer release()
	merges, err := a.mergesOf(s)
	if err != nil {
		return nil, 0, damage(err)
	}
	book, err := excelize.OpenReader(file.Reader(ctx), excelize.Options{
		RawCellValue:      true,
		UnzipSizeLimit:    mostUnpacked,
		UnzipXMLSizeLimit: mostUnpacked,
	})
	if err != nil {
		return nil, 0, damage(err)
	}
	defer func() { _ = book.Close() }()
	g, err := a.newGrid(ctx, book, s, options)
	if err != nil {
		return nil, 0, damage(err)
	}
	defer g.close()
	g.merges = merges
	text, err := textfile.Spooled(file, g, options)
	return text, g.width, err
}

// damage passes on an error of the server's own, such as that the file changed.
func damage(err error) error {
	if _, isOurs := errors.AsType[*pgerr.Error](err); isOurs || err == nil {
		return err
	}
	return pgerr.New(pgerr.DataCorrupted, "the workbook is damaged: %v", err)
}
