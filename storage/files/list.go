package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/storage/formats/parquet"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
)

// listed is the files of a table at one moment. For a lake format, they are those of its log.
type listed struct {
	format  *extensions.TableSource
	entries []objectstore.Entry
	// roots has, for each entry, the folder below which names of partitions count, or the entry's own path.
	roots []string
}

func (s *source) list(ctx context.Context) (all listed, err error) {
	if name, isSet := s.options[formatOption]; isSet {
		if all.format = s.format(name); all.format == nil {
			return all, pgerr.New(pgerr.InvalidParameterValue, "there is no format %q", name)
		}
	}
	given := all.format
	for _, at := range s.paths {
		format, root, entries, err := s.listPath(ctx, at, given)
		switch {
		case err != nil:
			return all, err
		case format.Marker != "" && len(s.paths) > 1:
			return all, pgerr.Unsupported("reading several tables of the format %s at once", format.Name)
		}
		all.format, all.entries = format, append(all.entries, entries...)
		all.roots = append(all.roots, slices.Repeat([]string{root}, len(entries))...)
	}
	return all, CheckOptions(all.format, s.options)
}

// listPath returns the files at a path, of which there is at least one. The format is nil if it is to be found.
func (s *source) listPath(
	ctx context.Context, at string, format *extensions.TableSource,
) (_ *extensions.TableSource, root string, entries []objectstore.Entry, _ error) {
	files, err := s.reach.Store(at)
	if err != nil {
		return nil, "", nil, err
	}
	entry, err := files.Stat(ctx, at)
	folder, pattern := objectstore.SplitGlob(at)
	switch {
	case err != nil && pattern != "":
		root = folder
		entries, err = s.listGlob(ctx, files, folder, pattern)
	case err != nil:
	case !entry.Folder && s.formatOfLog(at) != nil && (format == nil || format == s.formatOfLog(at)):
		return s.formatOfLog(at), folderOfLog(at), []objectstore.Entry{entry}, nil
	case !entry.Folder && (format == nil || format.Marker == ""):
		if format = cmp.Or(format, s.formatOf(at)); format == nil {
			format, err = s.format(parquet.Source.Name), refuseOtherFormat(at)
		}
		return format, at, []objectstore.Entry{entry}, err
	default:
		if lake, log, err := s.listLog(ctx, files, at, format); lake != nil || err != nil {
			return lake, at, log, err
		}
		root = at
		entries, err = files.List(ctx, at, true)
	}
	if err != nil {
		return nil, "", nil, fileError(at, err)
	}
	format, parts, err := s.chooseParts(ctx, at, root, entries, format)
	if err == nil {
		parts, err = s.keepCommitted(ctx, files, entries, parts, root == at)
	}
	if err == nil && len(parts) == 0 {
		err = pgerr.New(pgerr.UndefinedFile, "there is no file to read at %q", at)
	}
	return format, root, parts, err
}

// listLog returns no format if the folder is not a lake table.
func (l *Library) listLog(
	ctx context.Context, files objectstore.Store, folder string, wanted *extensions.TableSource,
) (*extensions.TableSource, []objectstore.Entry, error) {
	for format := range l.formats {
		if format.Marker == "" || wanted != nil && wanted != format {
			continue
		}
		marker := objectstore.Join(folder, format.Marker)
		log, err := files.List(ctx, marker, false)
		log = logOf(format, log)
		switch {
		case len(log) > 0 && !l.reach.Reaches(marker):
			return nil, nil, objectstore.Refusal(marker)
		case len(log) > 0:
			return format, log, nil
		case wanted != nil:
			return nil, nil, fileError(marker, cmp.Or(err, fs.ErrNotExist))
		case err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR):
			return nil, nil, fileError(marker, err)
		}
	}
	return nil, nil, nil
}

// listGlob looks only into the folders that can hold a match.
func (l *Library) listGlob(
	ctx context.Context, files objectstore.Store, folder, pattern string,
) (matches []objectstore.Entry, err error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "it is not a valid glob")
	}
	if objectstore.IsURL(folder) && strings.Count(folder, "/") < 2 {
		return nil, pgerr.Unsupported("a wildcard in the name of a bucket")
	}
	first, _, _ := strings.Cut(pattern, "/")
	entries, err := files.List(ctx, folder, first == "**")
	for i := 0; i < len(entries) && err == nil; i++ {
		e := entries[i]
		below, _ := objectstore.Below(folder, e.Path)
		switch {
		case l.isLakeFile(below) || isCommitRecord(below) || !e.Folder && objectstore.Match(pattern, below):
			matches = append(matches, e)
		case e.Folder && path.Base(e.Path) == below && !objectstore.Hidden(below) && objectstore.Match(first, below):
			var inside []objectstore.Entry
			inside, err = files.List(ctx, e.Path, true)
			entries = append(entries, inside...)
		}
	}
	slices.SortFunc(matches, func(a, b objectstore.Entry) int { return strings.Compare(a.Path, b.Path) })
	return matches, err
}

func (l *Library) isLakeFile(below string) bool { return l.lakeIn(below) != "" }

// lakeIn names the lake format whose log a relative path is in.
func (l *Library) lakeIn(below string) string {
	if format := l.formatOfLog(below); format != nil {
		return format.Name
	}
	for name := range strings.SplitSeq(below, "/") {
		if format := l.lakeFormat(name); format != nil && format.IsLog == nil {
			return format.Name
		} else if other := otherLakes[name]; other != "" {
			return other
		}
	}
	return ""
}
