package files

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/storage/formats/parquet"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
)

// chooseParts returns the files of a table and their format. A file that may hold data is a part or an error,
// unless a format is wanted and the file's name shows another.
func (s *source) chooseParts(
	ctx context.Context, at, root string, entries []objectstore.Entry, wanted *extensions.TableSource,
) (format *extensions.TableSource, parts []objectstore.Entry, _ error) {
	var doubtful []objectstore.Entry
	format, kept := wanted, s.reach.KeptBelow(root)
	for _, e := range entries {
		below, _ := objectstore.Below(root, e.Path)
		own := s.formatOfPart(below)
		switch lake := s.lakeIn(below); {
		case s.HasFormat(lake): // such a folder also holds rows that were deleted
			return nil, nil, fileError(at, pgerr.New(pgerr.WrongObjectType,
				"it holds a table of the format %s, which must be read by itself with read_%[1]s", lake))
		case lake != "":
			return nil, nil, fileError(at, pgerr.Unsupported("%s", lake))
		case isHidden(below) || kept != "" && strings.HasPrefix(below, kept):
		case e.Refused:
			return nil, nil, objectstore.Refusal(e.Path)
		case own == nil && wanted == nil && refuseOtherFormat(e.Path) != nil:
			return nil, nil, refuseOtherFormat(e.Path)
		case own == nil && otherFormats[extensionIn(below)] != "":
		case own == nil || isPlainText(below):
			doubtful = append(doubtful, e)
		case format == nil || format == own:
			format, parts = own, append(parts, e)
		case wanted == nil:
			return nil, nil, pgerr.New(pgerr.WrongObjectType, "%q and %q are parts of one table, but of different formats",
				parts[0].Path, e.Path).
				WithHint(`Set the option "format" to read only those of one.`)
		}
	}
	if len(doubtful) == 0 {
		return format, parts, nil
	}
	return s.addDoubtful(ctx, format, parts, doubtful, wanted != nil)
}

// addDoubtful takes in the files whose names do not settle their format, where the others' do.
func (s *source) addDoubtful(
	ctx context.Context, format *extensions.TableSource, parts, doubtful []objectstore.Entry, isWanted bool,
) (*extensions.TableSource, []objectstore.Entry, error) {
	data := slices.DeleteFunc(slices.Clone(doubtful), isNotData)
	if len(parts) == 0 && len(data) == 0 {
		data = doubtful
	}
	bare := slices.IndexFunc(data, func(e objectstore.Entry) bool { return isBarePart(path.Base(e.Path)) })
	text := slices.IndexFunc(data, func(e objectstore.Entry) bool { return isPlainText(e.Path) })
	switch {
	case isWanted && len(parts) == 0 && bare < 0 && text < 0:
		return format, data, nil
	case format != nil:
	case bare >= 0:
		format = s.format(parquet.Source.Name)
	case text >= 0:
		format = s.formatOf(data[text].Path)
	default:
		return nil, nil, nil
	}
	for _, e := range data {
		isText := isPlainText(e.Path)
		switch {
		case isBarePart(path.Base(e.Path)), isText && (format.Appendable || format == s.formatOf(e.Path)):
			parts = append(parts, e)
		case isText && isWanted:
		case refuseOtherFormat(e.Path) != nil:
			return nil, nil, refuseOtherFormat(e.Path)
		default:
			return nil, nil, pgerr.New(pgerr.WrongObjectType,
				"%q is among the %s files of a table, but is not named as one", e.Path, format.Name).
				WithHint("Give it their extension to read it. To leave it out, start its name with _ or choose the others with a glob.")
		}
	}
	if i := slices.IndexFunc(parts, func(e objectstore.Entry) bool { return e.Size > 0 }); i >= 0 && format.Appendable {
		for _, e := range doubtful {
			isPassedOver := e.Size > 0 && isPlainText(e.Path) && isNotData(e) && !slices.Contains(parts, e)
			if isPassedOver && s.startsAlike(ctx, e, parts[i]) {
				parts = append(parts, e)
			}
		}
	}
	slices.SortStableFunc(parts, func(a, b objectstore.Entry) int { return strings.Compare(a.Path, b.Path) })
	return format, parts, nil
}

func isHidden(below string) bool {
	for name := range strings.SplitSeq(below, "/") {
		if objectstore.Hidden(name) {
			return true
		}
	}
	return extensionIn(below) == ".tmp"
}

func extensionIn(name string) string { return strings.ToLower(path.Ext(name)) }

// companion matches what people and programs keep beside data: documents, pictures, code, settings and checksums.
var companion = regexp.MustCompile(`(?i)^((read_?me|licen[cs]e|notice|notes?|changelog|citation|manifest|makefile|schema)(\.txt)?|thumbs\.db)$|` +
	`\.(md|rst|pdf|html?|docx?|pptx?|png|jpe?g|gif|svg|py|ipynb|r|sh|sql|ya?ml|toml|ini|crc|md5|sha\d*|lock|metadata|manifest)$`)

func isNotData(e objectstore.Entry) bool {
	return e.Size == 0 || companion.MatchString(path.Base(e.Path))
}

// isBarePart knows the parts of Hive, Impala and Trino, which have numbers and no extension.
func isBarePart(name string) bool {
	return path.Ext(name) == "" && strings.ContainsAny(name, "0123456789")
}

func isPlainText(name string) bool { return extensionIn(name) == ".txt" }

// rotation matches the number or the date that is put after the extension of an old log, as in app.jsonl.2.gz.
var rotation = regexp.MustCompile(`[-._]\d[-\d._T]*(\.gz|\.zstd?)?$`)

// formatOfPart is like formatOf, but knows rotated logs too.
func (l *Library) formatOfPart(name string) *extensions.TableSource {
	if format := l.formatOf(name); format != nil {
		return format
	}
	if format := l.formatOf(rotation.ReplaceAllString(name, "")); format != nil && format.Appendable {
		return format
	}
	return nil
}

func (l *Library) extensionOf(name string) (*extensions.TableSource, string) {
	name = objectstore.WithoutQuery(name)
	for format := range l.formats {
		for _, extension := range format.Extensions {
			if len(name) > len(extension) && strings.EqualFold(name[len(name)-len(extension):], extension) {
				return format, extension
			}
		}
	}
	return nil, ""
}

func (l *Library) formatOf(name string) *extensions.TableSource {
	format, _ := l.extensionOf(name)
	return format
}

func (l *Library) lakeFormat(marker string) *extensions.TableSource {
	return l.findFormat(func(f *extensions.TableSource) bool { return f.Marker == marker && marker != "" })
}

// Data that cannot be read is refused by name, so that it is never left out in silence.
var (
	otherLakes   = map[string]string{".hoodie": "Hudi"}
	otherFormats = map[string]string{
		".orc": "ORC", ".avro": "Avro", ".xls": "Excel's old format",
		".xlsb": "Excel's binary format", ".ods": "OpenDocument",
	}
	// otherWrappers may have a file of any format inside.
	otherWrappers = map[string]string{
		".zip": "ZIP", ".bz2": "bzip2", ".xz": "xz", ".deflate": "zlib",
		".snappy": "Snappy around a whole file", ".lz4": "LZ4 around a whole file",
		".gz": "gzip around a file of no known format", ".zst": "zstd around a file of no known format",
	}
)

func refuseOtherFormat(at string) error {
	if format := cmp.Or(otherFormats[extensionIn(at)], otherWrappers[extensionIn(at)]); format != "" {
		return fileError(at, pgerr.Unsupported("%s", format))
	}
	return nil
}
