package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/storage/lake"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
)

// argument is a PATH of the command line.
type argument struct {
	name, location string // the name may be empty
}

func parseArgument(text string) (a argument, err error) {
	name, location, named := strings.Cut(text, "=")
	if _, absent := os.Stat(text); !named || absent == nil || name == "" || strings.ContainsAny(name, `/\`) {
		name, location = "", text
	}
	a.name = name
	a.location, err = objectstore.Normalize(location)
	return a, err
}

// Found is the tables that the server's paths hold at one moment.
type Found struct {
	// Tables are by name. Their sources are equal from one time to the next.
	Tables map[string]plan.Source
	// Skipped says why some of what a folder holds is no table.
	Skipped []error
	// Missing are the paths that could not be looked at, and Clashes the names that two sources have.
	Missing, Clashes []error
}

// clash is the source of a name that two paths have.
type clash struct{ first, second string }

func (c clash) Open(context.Context) (plan.Table, error) { return nil, c.error() }

func (c clash) error() error {
	return pgerr.New(pgerr.DuplicateTable,
		"%q and %q would be tables of the same name: rename one, or serve them with NAME=PATH", c.first, c.second)
}

// Find looks at the server's paths. It opens no file but a workbook, for the names of its sheets.
func (l *Library) Find(ctx context.Context) *Found {
	found := &Found{Tables: map[string]plan.Source{}}
	for _, a := range l.arguments {
		if err := l.findTables(ctx, a, found); err != nil {
			found.Missing = append(found.Missing, err)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.served = len(found.Tables)
	return found
}

// workbook is the names of the sheets in one version of a file.
type workbook struct {
	version objectstore.Entry
	sheets  []string
}

// sheetsOf returns none for a file that cannot be read, whose table then says why.
func (l *Library) sheetsOf(ctx context.Context, files objectstore.Store, e objectstore.Entry) []string {
	format := l.formatOf(e.Path)
	if e.Folder || format == nil || format.Sheets == nil {
		return nil
	}
	if known, ok := l.workbooks.Load(e.Path); ok && known.(workbook).version == e {
		return known.(workbook).sheets
	}
	var err error
	defer recoverReader(format, &err)
	sheets, err := format.Sheets(ctx, l.newFile(files, e))
	if err == nil {
		l.workbooks.Store(e.Path, workbook{e, sheets})
	}
	return sheets
}

// addEntry makes a table of a file or a folder, or one of each of a file's sheets if it has several.
func (l *Library) addEntry(ctx context.Context, found *Found, files objectstore.Store, e objectstore.Entry) {
	sheets := l.sheetsOf(ctx, files, e)
	if len(sheets) < 2 {
		found.add(l.stem(e), location{library: l, paths: e.Path})
		return
	}
	for _, sheet := range sheets {
		found.add(l.stem(e)+"_"+sheet, location{library: l, paths: e.Path, sheet: sheet})
	}
}

func (found *Found) add(name string, at location) {
	name = identifier(strings.ToLower(name))
	switch other := found.Tables[name].(type) {
	case nil:
		found.Tables[name] = at
	case location:
		if both := (clash{other.paths, at.paths}); other != at {
			found.Tables[name], found.Clashes = both, append(found.Clashes, both.error())
		}
	}
}

func (l *Library) findTables(ctx context.Context, a argument, found *Found) error {
	files, err := l.reach.Store(a.location)
	if err != nil {
		return err
	}
	entry, err := files.Stat(ctx, a.location)
	if _, pattern := objectstore.SplitGlob(a.location); err != nil && pattern != "" && a.name == "" {
		return fmt.Errorf("%q does not exist, and a glob needs a table name, as in NAME=%s", a.location, a.location)
	} else if err != nil && pattern == "" {
		return fileError(a.location, err)
	}
	var entries []objectstore.Entry
	if a.name == "" && entry.Folder {
		if entries, err = files.List(ctx, a.location, false); err != nil {
			return fileError(a.location, err)
		}
	}
	if a.name != "" {
		found.add(a.name, location{library: l, paths: a.location})
		return nil
	}
	if !entry.Folder || l.isOneTable(ctx, files, entries) {
		l.addEntry(ctx, found, files, entry)
		return nil
	}
	for _, e := range entries {
		switch err := l.checkTable(ctx, files, e); {
		case err == nil:
			l.addEntry(ctx, found, files, e)
		case !errors.Is(err, errNotData):
			found.Skipped = append(found.Skipped, err)
		}
	}
	return nil
}

// isOneTable tells the folder of a lake table, or of Hive partitions, from a folder of tables.
func (l *Library) isOneTable(ctx context.Context, files objectstore.Store, entries []objectstore.Entry) bool {
	partitions, others := 0, 0
	for _, e := range entries {
		switch name := path.Base(e.Path); {
		case l.isMarker(ctx, files, e) || otherLakes[name] != "":
			return true
		case objectstore.Hidden(name):
		case e.Folder && strings.Contains(name, "="):
			partitions++
		case e.Folder || l.formatOf(name) != nil:
			others++
		}
	}
	return partitions > 0 && others == 0
}

var errNotData = errors.New("it is of no known format")

// checkTable says why an entry of a folder is no table, if it is not.
func (l *Library) checkTable(ctx context.Context, files objectstore.Store, e objectstore.Entry) error {
	switch name := path.Base(e.Path); {
	case objectstore.Hidden(name) || e.Folder && !l.reach.Reaches(e.Path):
		return errNotData
	case e.Refused:
		return objectstore.Refusal(e.Path)
	case !e.Folder && l.formatOf(name) == nil:
		return cmp.Or(refuseOtherFormat(e.Path), errNotData)
	case !e.Folder:
		return nil
	}
	return l.checkFolder(ctx, files, e.Path)
}

// checkFolder looks no further than the first file of data.
func (l *Library) checkFolder(ctx context.Context, files objectstore.Store, folder string) error {
	const deepest = 64
	entries, err := files.List(ctx, folder, false)
	if err != nil || strings.Count(folder, "/") > deepest {
		return fileError(folder, cmp.Or(err, errNotData))
	}
	if slices.ContainsFunc(entries, func(e objectstore.Entry) bool {
		name := path.Base(e.Path)
		if !e.Folder && lake.IsDataFile(name) { // without a log, it is of a table that has not been committed
			return false
		}
		return l.isMarker(ctx, files, e) || !e.Folder && !objectstore.Hidden(name) &&
			(l.formatOfPart(name) != nil || isBarePart(name) || refuseOtherFormat(name) != nil)
	}) {
		return nil
	}
	for _, e := range entries {
		if e.Folder && !objectstore.Hidden(path.Base(e.Path)) && l.checkFolder(ctx, files, e.Path) == nil {
			return nil
		}
	}
	return errNotData
}

// stem is a name without its format's extension. Spark gives folders one too.
func (l *Library) stem(e objectstore.Entry) string {
	if !e.Folder && l.formatOfLog(e.Path) != nil {
		return path.Base(folderOfLog(e.Path))
	}
	name := path.Base(objectstore.WithoutQuery(e.Path))
	if _, extension := l.extensionOf(name); extension != "" || e.Folder {
		return name[:len(name)-len(extension)]
	}
	return strings.TrimSuffix(name, path.Ext(name))
}
