package objectstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// local holds no descriptors, as a table may have thousands of parts.
type local struct {
	// reaches says whether a link may be followed.
	reaches func(path string) bool
}

// Opening a pipe or a device could wait for ever.
var errSpecial = pgerr.New(pgerr.WrongObjectType, "it is neither a file nor a folder")

func entryOf(path string, info fs.FileInfo) (Entry, error) {
	switch {
	case info.IsDir():
		return Entry{Path: path, Folder: true}, nil
	case !info.Mode().IsRegular():
		return Entry{}, errSpecial
	}
	e := Entry{Path: path, Size: info.Size(), Modified: info.ModTime().UnixNano()}
	if system, ok := info.Sys().(*syscall.Stat_t); ok {
		e.inode, e.statusChanged = system.Ino, statusChanged(system)
	}
	return e, nil
}

func (local) Stat(_ context.Context, path string) (Entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Entry{}, err
	}
	return entryOf(path, info)
}

func (l local) List(ctx context.Context, folder string, deep bool) ([]Entry, error) {
	return l.appendFolder(ctx, nil, folder, deep, nil)
}

// appendFolder is given the targets of the links that led to it, so that a loop of them is seen.
func (l local) appendFolder(
	ctx context.Context, entries []Entry, folder string, deep bool, followed []string,
) ([]Entry, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	names, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		path, isLink, hidden := Join(folder, name.Name()), name.Type()&fs.ModeSymlink != 0, Hidden(name.Name())
		e := Entry{Path: path, Folder: name.IsDir(), Refused: isLink && !l.reaches(path)}
		if !e.Folder && !e.Refused {
			e, err = l.Stat(ctx, path)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist) && !isLink, errors.Is(err, errSpecial), err != nil && (hidden || !deep):
			err = nil // it went meanwhile, or is no part of a table
		case err != nil:
		case !deep || !e.Folder || hidden:
			entries = append(entries, e)
		case !isLink:
			entries, err = l.appendFolder(ctx, entries, path, deep, followed)
		case slices.Contains(followed, resolve(path)):
			err = pgerr.New(pgerr.IOError, "the link %q leads to a folder that it is in", path)
		default:
			entries, err = l.appendFolder(ctx, entries, path, deep, append(slices.Clip(followed), resolve(path)))
		}
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (local) ReadAt(ctx context.Context, file Entry, p []byte, offset int64) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	handle, err := os.OpenFile(file.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	} else if err != nil {
		return err
	}
	defer func() { _ = handle.Close() }()
	_, readErr := handle.ReadAt(p, offset)
	info, err := handle.Stat()
	if err != nil {
		return err
	}
	switch now, _ := entryOf(file.Path, info); {
	case now == file:
		return readErr
	case readErr == nil && now.MayExtend(file):
		return ErrExtended
	}
	return ErrChanged
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}
