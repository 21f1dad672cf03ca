package publish

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/storage/formats/arrowconv"
	"github.com/pgsparkd/pgsparkd/storage/formats/arrowipc"
	"github.com/pgsparkd/pgsparkd/storage/formats/parquet"
)

// format is something that COPY TO can write.
type format struct {
	// name is what FORMAT calls it. Extensions choose it, and the first is given to the files of partitions.
	name       string
	extensions []string
	write      func(o *Output, to io.Writer, rows Rows) error
	// isText means that a file can be compressed as a whole.
	isText bool
	// layout is the format of PostgreSQL's whose options it takes, if any, and delimiter replaces the default of that.
	layout, delimiter string
	// compressions are the values of the option COMPRESSION. The first is the default.
	compressions []string
}

var formats = []*format{
	{name: "text", write: writeLines, isText: true, layout: "text"},
	{name: "binary", write: writeLines, isText: true, layout: "binary"},
	{name: "csv", extensions: []string{".csv"}, write: writeLines, isText: true, layout: "csv"},
	{name: "tsv", extensions: []string{".tsv", ".tab"}, write: writeLines, isText: true, layout: "csv", delimiter: "\t"},
	{name: "psv", extensions: []string{".psv"}, write: writeLines, isText: true, layout: "csv", delimiter: "|"},
	{name: "json", extensions: []string{".jsonl", ".ndjson", ".json"}, write: writeJSON, isText: true},
	{
		name: "parquet", extensions: parquet.Source.Extensions, write: asRecords(parquet.Write),
		compressions: parquet.Compressions,
	},
	{
		name: "arrow", extensions: []string{".arrow", ".feather", ".ipc"}, write: asRecords(arrowipc.WriteFile),
		compressions: arrowipc.Compressions,
	},
	{
		name: "arrows", extensions: []string{".arrows"}, write: asRecords(arrowipc.WriteStream),
		compressions: arrowipc.Compressions,
	},
	{name: "xlsx", extensions: []string{".xlsx"}, write: writeWorkbook},
}

// unwritten are the extensions of other formats. Text under such a name would be taken for a damaged file.
var unwritten = []string{
	".orc", ".avro", ".xls", ".xlsb", ".xlsm", ".ods", ".xml", ".html", ".pdf", ".geojson", ".sqlite", ".duckdb",
	".zip", ".tar", ".tgz", ".7z", ".bz2", ".xz", ".lz4", ".br", ".snappy", ".deflate",
}

// splitName returns a file's extension, and after it that of its compression if it has one, in lower case.
func splitName(name string) (extension, compression string) {
	name = strings.ToLower(name)
	if last := path.Ext(name); compressors[last] != nil {
		name, compression = strings.TrimSuffix(name, last), last
	}
	return path.Ext(name), compression
}

func formatNamed(name string) (*format, error) {
	var names []string
	for _, f := range formats {
		if f.name == name {
			return f, nil
		}
		names = append(names, f.name)
	}
	return nil, pgerr.New(pgerr.InvalidParameterValue, `COPY format "%s" not recognized`, name).
		WithHint("The formats are: %s.", strings.Join(names, ", "))
}

// formatOf gives PostgreSQL's default for an extension that says nothing.
func formatOf(extension string) (*format, error) {
	if slices.Contains(unwritten, extension) {
		return nil, pgerr.Unsupported("writing a file of the kind %s", extension).
			WithHint("Give it a name that ends in .parquet, .csv, .json or .xlsx, or say which FORMAT it is to hold.")
	}
	for _, f := range formats {
		if slices.Contains(f.extensions, extension) {
			return f, nil
		}
	}
	return formatNamed("text")
}

func asRecords(write func(io.Writer, arrowconv.Output, Rows) error) func(*Output, io.Writer, Rows) error {
	return func(o *Output, to io.Writer, rows Rows) error {
		return write(to, arrowconv.Output{Fields: o.written, Compression: o.compression, Budget: o.Budget,
			Sample: o.sample}, rows)
	}
}
