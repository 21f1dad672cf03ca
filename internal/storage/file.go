package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/pgsparkd/pgsparkd/internal/storage/parquet"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// file is one version of a file. It holds no descriptor, as a table may have thousands of parts.
type file struct {
	*parquet.File
	path     string
	identity fs.FileInfo
}

var errChanged = pgerr.New(pgerr.SerializationFailure, "it changed while it was being read").WithHint("Run the query again.")

func openFile(path string) (*file, error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer func() { _ = handle.Close() }()
	f := &file{path: path}
	if f.identity, err = handle.Stat(); err == nil {
		f.File, err = parquet.Open(handle, f.identity.Size())
	}
	if err != nil {
		return nil, fileError(path, err)
	}
	return f, nil
}

// is takes the result of a stat, and reports whether it shows this version.
func (f *file) is(now fs.FileInfo, err error) bool {
	return err == nil && os.SameFile(f.identity, now) && f.identity.Size() == now.Size() && f.identity.ModTime().Equal(now.ModTime())
}

// read decodes a column chunk, as a piece for each of its row group's segments.
func (f *file) read(ctx context.Context, group, column int) ([]*vector.Packed, error) {
	handle, err := os.Open(f.path)
	if err != nil {
		return nil, fileError(f.path, err)
	}
	defer func() { _ = handle.Close() }()
	pieces, err := f.Read(ctx, handle, group, column, segmentRows)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case !f.is(handle.Stat()):
		return nil, fileError(f.path, errChanged)
	case err != nil:
		return nil, f.columnError(column, err)
	}
	return pieces, nil
}

func (f *file) columnError(column int, cause error) error {
	return readError(fmt.Sprintf("column %q of %q", f.Fields()[column].Name, f.path), cause)
}

func fileError(path string, cause error) error { return readError(fmt.Sprintf("%q", path), cause) }

// readError says what could not be read, and keeps or chooses the cause's SQLSTATE.
func readError(what string, cause error) error {
	e := *pgerr.From(cause)
	if pathError, ok := errors.AsType[*fs.PathError](cause); ok {
		e.Message = pathError.Err.Error()
	}
	switch {
	case errors.Is(cause, fs.ErrNotExist):
		e.Code = pgerr.UndefinedFile
	case errors.Is(cause, fs.ErrPermission):
		e.Code = pgerr.InsufficientPrivilege
	case e.Code == pgerr.InternalError:
		e.Code = pgerr.IOError
	}
	e.Message = fmt.Sprintf("could not read %s: %s", what, e.Message)
	return &e
}
