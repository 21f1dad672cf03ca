package xlsx

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// archive is the parts of a workbook. It gives the two things for which excelize would load a whole workbook or a whole
// sheet: the names of the sheets, and the type and the style of each cell.
type archive struct {
	*zip.Reader
	sheets []sheet
}

type sheet struct {
	Name string `xml:"name,attr"`
	ID   string `xml:"id,attr"`
	part string
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

func openArchive(ctx context.Context, file extensions.File) (*archive, error) {
	const compoundFile = "\xd0\xcf\x11\xe0"
	magic := make([]byte, len(compoundFile))
	if _, err := file.Reader(ctx).ReadAt(magic, 0); err == nil && string(magic) == compoundFile {
		return nil, pgerr.Unsupported("a workbook that has a password, or is in Excel's old format,")
	}
	parts, err := zip.NewReader(file.Reader(ctx), file.Size())
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.Join(pgerr.New(pgerr.DataCorrupted, "it is not an Excel workbook, or it is cut short"),
			extensions.ErrCutShort)
	} else if err != nil {
		return nil, damage(err)
	}
	a := &archive{Reader: parts}
	return a, damage(a.listSheets())
}

func (a *archive) listSheets() error {
	links, err := a.relationships("")
	if err != nil {
		return err
	}
	i := slices.IndexFunc(links, func(r relationship) bool { return strings.HasSuffix(r.Type, "/officeDocument") })
	if i < 0 {
		return errors.New("it has no main part")
	}
	main := links[i].Target
	var workbook struct {
		Sheets []sheet `xml:"sheets>sheet"`
	}
	if err := a.decode(main, &workbook); err != nil {
		return err
	}
	if links, err = a.relationships(main); err != nil {
		return err
	}
	for _, s := range workbook.Sheets {
		i := slices.IndexFunc(links, func(r relationship) bool { return r.ID == s.ID })
		if i >= 0 && strings.HasSuffix(links[i].Type, "/worksheet") {
			s.part = links[i].Target
			a.sheets = append(a.sheets, s)
		}
	}
	if a.sheets == nil {
		return errors.New("it has no sheet")
	}
	return nil
}

// relationships returns those of a part, or of the archive itself, with targets that start at the archive's top.
func (a *archive) relationships(part string) ([]relationship, error) {
	folder, name := path.Split(part)
	var found struct {
		List []relationship `xml:"Relationship"`
	}
	err := a.decode(folder+"_rels/"+name+".rels", &found)
	for i, r := range found.List {
		target, isAbsolute := strings.CutPrefix(r.Target, "/")
		if !isAbsolute {
			target = path.Join(folder, target)
		}
		found.List[i].Target = target
	}
	return found.List, err
}

func (a *archive) decode(part string, into any) error {
	const largest = 16 << 20
	content, err := a.Open(part)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	return xml.NewDecoder(io.LimitReader(content, largest)).Decode(into)
}

func (a *archive) unpackedSize() (size uint64) {
	for _, part := range a.File {
		size += min(part.UncompressedSize64, math.MaxUint32)
	}
	return size
}

func (a *archive) filledSheets() (names []string, _ error) {
	for _, s := range a.sheets {
		isFilled, err := a.isFilled(s)
		if err != nil {
			return nil, damage(err)
		}
		if isFilled {
			names = append(names, s.Name)
		}
	}
	return names, nil
}

func (a *archive) isFilled(s sheet) (bool, error) {
	rows, err := a.cellsOf(s)
	if err != nil {
		return false, err
	}
	defer rows.close()
	for {
		if err := rows.next(); errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if slices.ContainsFunc(rows.cells, func(c cell) bool { return c.hasValue || c.hasFormula }) {
			return true, nil
		}
	}
}

// cell is all but the value of one.
type cell struct {
	// kind is the attribute t, such as s for a string and b for a boolean.
	kind                 string
	style                int
	hasValue, hasFormula bool
}

// cellReader reads a sheet row by row.
type cellReader struct {
	content io.Closer
	decoder *xml.Decoder
	// number is that of the row that cells has, by column.
	number int
	cells  []cell
}

func (a *archive) cellsOf(s sheet) (*cellReader, error) {
	content, err := a.Open(s.part)
	if err != nil {
		return nil, err
	}
	return &cellReader{content: content, decoder: xml.NewDecoder(content)}, nil
}

func (r *cellReader) close() { _ = r.content.Close() }

// next reads the next row that the sheet has, or returns [io.EOF].
func (r *cellReader) next() error {
	r.cells = r.cells[:0]
	for {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "row" {
			return nil
		}
		if start, ok := token.(xml.StartElement); ok {
			if err := r.enter(start); err != nil {
				return err
			}
		}
	}
}

// enter takes in an element's start. A row or a cell that does not give its place follows the one before.
func (r *cellReader) enter(element xml.StartElement) (err error) {
	attribute := func(name string) string {
		if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
			return element.Attr[i].Value
		}
		return ""
	}
	switch name := element.Name.Local; {
	case name == "extLst": // whose elements have the same names
		return r.decoder.Skip()
	case name == "row":
		number := r.number + 1
		if given := attribute("r"); given != "" {
			number, _ = strconv.Atoi(given)
		}
		if number <= r.number || number > excelize.TotalRows {
			return errors.New("its rows are out of order")
		}
		r.number = number
	case name == "c":
		column := len(r.cells) + 1
		if given := attribute("r"); given != "" {
			column, _, err = excelize.CellNameToCoordinates(given)
		}
		if err != nil || column <= len(r.cells) || column > excelize.MaxColumns {
			return errors.New("its cells are out of order")
		}
		r.cells = append(r.cells, make([]cell, column-len(r.cells))...)
		r.cells[column-1].kind = attribute("t")
		r.cells[column-1].style, _ = strconv.Atoi(attribute("s"))
	case len(r.cells) == 0:
	case name == "v" || name == "is":
		r.cells[len(r.cells)-1].hasValue = true
	case name == "f":
		r.cells[len(r.cells)-1].hasFormula = true
	}
	return nil
}
