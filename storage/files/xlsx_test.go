package files_test

import (
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

// styled is a cell with a number format.
type styled struct {
	value  any
	format string
}

type formula string

// merged is a cell that covers some more columns and rows.
type merged struct {
	value       any
	right, down int
}

// workbook returns a file with a sheet for each name, whose rows start in column B.
func workbook(t *testing.T, uses1904 bool, sheets map[string][][]any) string {
	book := excelize.NewFile()
	check(t, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &uses1904}))
	for name, rows := range sheets {
		_, err := book.NewSheet(name)
		check(t, err)
		for i, row := range rows {
			for j, value := range row {
				cell, _ := excelize.CoordinatesToCellName(j+2, i+1)
				switch value := value.(type) {
				case styled:
					style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &value.format})
					check(t, err)
					check(t, book.SetCellValue(name, cell, value.value))
					check(t, book.SetCellStyle(name, cell, cell, style))
				case merged:
					last, _ := excelize.CoordinatesToCellName(j+2+value.right, i+1+value.down)
					check(t, book.SetCellValue(name, cell, value.value))
					check(t, book.MergeCell(name, cell, last))
				case nil:
				case formula:
					check(t, book.SetCellFormula(name, cell, string(value)))
				default:
					check(t, book.SetCellValue(name, cell, value))
				}
			}
		}
	}
	file, err := book.WriteToBuffer()
	check(t, err)
	return file.String()
}

func TestWorkbooks(t *testing.T) {
	noon := time.Date(2024, 3, 4, 12, 0, 1, 0, time.UTC)
	report := workbook(t, false, map[string][][]any{"Orders": {
		{"Orders of the spring"},
		{},
		{"id", "name", "zip", "amount", "day", "at", "clock", "paid"},
		{
			1, "Ray, \"B\"\nJr", styled{"99501", "@"}, styled{1.234, `0.0 "days"`}, styled{45355, "d/m/yy"}, noon,
			styled{0.5, "h:mm"}, true,
		},
		{2, "NA", styled{"1", "@"}, styled{0.5, "[Red]0%"}, "#N/A", nil, nil, false},
		{"Total", nil, nil, 1.734},
		{},
		{"Source: the shop"},
	}})
	numbers := func(n int) [][]any { return [][]any{{"n"}, {n}} }
	c := serve(t, "report.xlsx", report, "book.xlsx",
		workbook(t, false, map[string][][]any{"One": numbers(1), "Two more": numbers(2)}),
		"mac.xlsx", workbook(t, true, map[string][][]any{"S": {{"day"}, {styled{1, "yyyy-mm-dd"}}}}),
		"unsaved.xlsx", workbook(t, false, map[string][][]any{"S": {{"n"}, {formula("1+1")}}}),
		"months/1.xlsx", workbook(t, false, map[string][][]any{"Jan": numbers(3)}),
		"months/2.xlsx", workbook(t, false, map[string][][]any{"Feb": numbers(4)}), "cut.xlsx", report[:100])
	c.want(
		tables, "book_one book_two more cut mac months report unsaved",
		"TABLE report", "1|Ray, \"B\"\nJr|99501|1.234|2024-03-04|2024-03-04 12:00:01|12:00:00|t\n2|NA|1|0.5|∅|∅|∅|f",
		columns("report"), "id bigint, name text, zip text, amount numeric, day date, at timestamp…, clock time…, paid boolean",
		`TABLE book_one UNION ALL TABLE "book_two more"`, "1\n2", "TABLE mac", "1904-01-02", "SELECT sum(n) FROM months", "7",
		"SELECT * FROM read_xlsx('book.xlsx', sheet => 'one', header => false)", "n\n1",
		"SELECT * FROM read_xlsx('book.xlsx')", `22023: …"sheet"`, "SELECT * FROM read_xlsx('book.xlsx', sheet => 'x')",
		`22023: …no sheet "x"`,
		"ALTER TABLE book_one SET (columns = 'm'); SELECT m FROM book_one", "1",
		"TABLE unsaved", "0A000: …line 2 has a formula…", "TABLE cut", "XX001: …cut short",
	)
}

func sheetOf(t *testing.T, rows ...[]any) string {
	return workbook(t, false, map[string][][]any{"S": rows})
}

func TestStringCellsKeepTheirSpelling(t *testing.T) {
	c := serve(t, "s.xlsx", sheetOf(t,
		[]any{"code", "n", "day", "flag", "word"},
		[]any{"1.10", 1, "1/2/24", "TRUE", "NA"},
		[]any{"1e3", "NA", "13/2/24", "false", "#UNSAVED!"}))
	c.want("TABLE s", "1.10|1|1/2/24|TRUE|NA\n1e3|∅|13/2/24|false|#UNSAVED!",
		"SELECT sum(code) FROM read_xlsx('s.xlsx', types => 'code numeric')", "1001.10")
}

func TestUnsavedFormulaFailsOnlyItsColumn(t *testing.T) {
	c := serve(t, "f.xlsx", sheetOf(t,
		[]any{formula("TODAY()")}, nil,
		[]any{"id", "twice", "name"}, []any{1, 2, "a"}, []any{2, formula("B5*2"), "b"}))
	c.want("SELECT id, name FROM f", "1|a\n2|b", "SELECT sum(twice) FROM f", `0A000: …"twice"…line 5 has a formula…`)
}

func TestMergedCells(t *testing.T) {
	c := serve(t, "m.xlsx", sheetOf(t,
		[]any{merged{"Orders of the spring", 3, 1}}, nil, nil,
		[]any{"year", "shop", "item", "fee"},
		[]any{merged{2024, 0, 2}, merged{"a", 0, 1}, "x", merged{5, 0, 1}},
		[]any{nil, nil, "y"},
		[]any{nil, nil, "z", 1}))
	c.want("SELECT year, shop, item FROM m", "2024|a|x\n2024|a|y\n2024|∅|z",
		"SELECT sum(fee) FROM m", `22000: …"merged_cells"`,
		"SELECT sum(fee) FROM read_xlsx('m.xlsx', merged_cells => 'once')", "6",
		"SELECT sum(fee) FROM read_xlsx('m.xlsx', merged_cells => 'repeat')", "11")
}

func TestHeaderOfSeveralLevels(t *testing.T) {
	book := excelize.NewFile()
	for i, row := range [][]any{{nil, "v", nil, "w"}, {nil, "sum", "mean", "max"}, {"g"}, {"a", 3, 1.5, 2}} {
		cell, _ := excelize.CoordinatesToCellName(1, i+1)
		check(t, book.SetSheetRow("Sheet1", cell, &row))
	}
	file, err := book.WriteToBuffer()
	check(t, err)
	serve(t, "p.xlsx", file.String()).want("TABLE p", `22P04: …2 levels…"skip"…`,
		"SELECT * FROM read_xlsx('p.xlsx', skip => 3, header => false, columns => 'g,s,m,x')", "a|3|1.5|2")
}
