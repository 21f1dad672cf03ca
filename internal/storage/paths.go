package storage

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// Found is a table that a path on the command line names.
type Found struct {
	Name     string
	Location string // a file, a folder of parts or a glob
	// Source is set if the table is in a pack's format.
	Source plan.Source
}

// claim returns the table of the first format that takes the path, or nil.
func claim(formats []extensions.TableSource, path string) (plan.Source, error) {
	for _, format := range formats {
		if source, err := format(path); source != nil || err != nil {
			return source, err
		}
	}
	return nil, nil
}

// Find returns the tables of the server's PATH arguments. What a folder holds
// that cannot be a table is passed to skip; anything else that is wrong is an error.
func Find(arguments []string, skip func(reason error), formats ...extensions.TableSource) ([]Found, error) {
	var all []Found
	locations := map[string]string{}
	for _, argument := range arguments {
		tables, err := findTables(argument, skip, formats)
		if err != nil {
			return nil, err
		}
		for _, t := range tables {
			t.Name = strings.ToLower(t.Name)
			if other, taken := locations[t.Name]; taken {
				return nil, fmt.Errorf("%q and %q would both be the table %q: name them with NAME=PATH", other, t.Location, t.Name)
			}
			locations[t.Name] = t.Location
			all = append(all, t)
		}
	}
	return all, nil
}

func findTables(argument string, skip func(error), formats []extensions.TableSource) ([]Found, error) {
	info, err := os.Stat(argument)
	name, location, named := strings.Cut(argument, "=")
	if named = named && err != nil && name != "" && !strings.ContainsAny(name, `/\`); !named {
		name, location = stem(argument), argument
	}
	if source, err := claim(formats, location); source != nil || err != nil {
		return []Found{{name, location, source}}, err
	}
	switch {
	case err == nil && info.IsDir():
		return findInFolder(argument, skip, formats)
	case err != nil && !named && isGlob(argument):
		return nil, fmt.Errorf("a glob needs a table name, as in NAME=%s", argument)
	}
	parts, err := listParts(location)
	if err == nil && !isData(parts[0]) {
		// Only its bytes can tell whether this is Parquet.
		_, err = openFile(parts[0])
	}
	return []Found{{Name: name, Location: location}}, err
}

func findInFolder(folder string, skip func(error), formats []extensions.TableSource) ([]Found, error) {
	entries, err := readFolder(folder)
	if err != nil {
		return nil, err
	}
	var tables []Found
	for _, entry := range entries {
		t := Found{Name: entry.Name(), Location: filepath.Join(folder, entry.Name())}
		if source, err := claim(formats, t.Location); err != nil {
			skip(err)
			continue
		} else if source != nil {
			tables = append(tables, Found{stem(t.Name), t.Location, source})
			continue
		}
		if !isFolder(t.Location, entry) {
			if t.Name = stem(t.Name); !isData(t.Location) {
				continue
			}
		}
		if _, err := listParts(t.Location); err != nil {
			skip(err)
			continue
		}
		tables = append(tables, t)
	}
	return tables, nil
}

// listParts returns the files of a table, of which there is at least one, in order of name.
func listParts(location string) (parts []string, err error) {
	info, err := os.Stat(location)
	switch {
	case err == nil && info.IsDir():
		parts, err = appendFolder(nil, location)
	case err == nil:
		parts, err = appendFile(nil, location)
	case strings.Contains(location, "://"):
		err = fileError(location, pgerr.Unsupported("a URL"))
	case isGlob(location):
		parts, err = listGlob(location)
	default:
		err = fileError(location, err)
	}
	if err == nil && len(parts) == 0 {
		err = pgerr.New(pgerr.UndefinedFile, "there is no Parquet file at %q", location)
	}
	return parts, err
}

func listGlob(pattern string) (parts []string, err error) {
	if strings.Contains(pattern, "**") {
		return nil, fileError(pattern, pgerr.Unsupported("** in a glob"))
	}
	matches, err := filepath.Glob(pattern)
	if err != nil {
		return nil, fileError(pattern, err)
	}
	for _, match := range matches {
		if isHidden(filepath.Base(match)) && !isHidden(filepath.Base(pattern)) {
			continue
		}
		more, err := listParts(match)
		if err != nil {
			return nil, err
		}
		parts = append(parts, more...)
	}
	return parts, nil
}

func appendFolder(parts []string, folder string) ([]string, error) {
	entries, err := readFolder(folder)
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case !isFolder(path, entry):
			// Hive and Impala give their parts no extension.
			if isData(path) || filepath.Ext(path) == "" {
				parts, err = appendFile(parts, path)
			}
		case strings.Contains(entry.Name(), "="):
			err = fileError(folder, pgerr.Unsupported("Hive partitioning"))
		default:
			parts, err = appendFolder(parts, path)
		}
		if err != nil {
			break
		}
	}
	return parts, err
}

func appendFile(parts []string, path string) ([]string, error) {
	if format := otherFormats[extension(path)]; format != "" {
		return nil, fileError(path, pgerr.Unsupported("%s", format).WithHint("Only Parquet files can be read."))
	}
	return append(parts, path), nil
}

// readFolder lists what is not hidden. It refuses lake tables, whose folders also hold rows that were deleted.
func readFolder(folder string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fileError(folder, err)
	}
	for _, entry := range entries {
		format := lakeFolders[entry.Name()]
		if entry.Name() == "metadata" {
			if snapshots, _ := fs.Glob(os.DirFS(folder), "metadata/*.metadata.json"); len(snapshots) > 0 {
				format = "Iceberg"
			}
		}
		if format != "" {
			return nil, fileError(folder, pgerr.Unsupported("%s", format))
		}
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isHidden(e.Name()) }), nil
}

var (
	parquetExtensions = []string{".parquet", ".parq", ".pq"}
	otherFormats      = map[string]string{
		".csv": "CSV", ".tsv": "CSV", ".json": "JSON", ".jsonl": "JSON", ".ndjson": "JSON", ".orc": "ORC", ".avro": "Avro",
		".arrow": "Arrow", ".feather": "Arrow", ".xlsx": "Excel", ".gz": "a compressed file", ".zst": "a compressed file",
	}
	lakeFolders = map[string]string{"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
)

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }
func stem(path string) string      { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
func isGlob(path string) bool      { return strings.ContainsAny(path, "*?[") }

// isHidden covers what writers leave beside their parts, such as _SUCCESS and checksums.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

func isData(path string) bool {
	return slices.Contains(parquetExtensions, extension(path)) || otherFormats[extension(path)] != ""
}

// isFolder follows symbolic links.
func isFolder(path string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.IsDir()
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
