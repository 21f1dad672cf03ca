// Package objectstore reads, lists and writes local files and the objects of S3, reads those of web servers,
// and keeps all of that within the paths that the server may reach.
//
// This package is not API: it may change in any release.
package objectstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Entry is a folder, or one version of a file. Two entries of one version are equal.
type Entry struct {
	// Path is absolute or a URL, with slashes between its parts and none at its end.
	Path   string
	Folder bool
	Size   int64
	// Modified is in Unix nanoseconds.
	Modified int64
	// Refused is set for a link that leads to where the server may not go.
	Refused bool

	inode uint64 // of a file
	tag   string // of an object
	// statusChanged is a file's ctime, which unlike Modified cannot be set back.
	statusChanged int64
}

// MayExtend reports whether e can be an earlier version of a local file with bytes added to its end.
func (e Entry) MayExtend(earlier Entry) bool {
	return e.inode != 0 && e.inode == earlier.inode && e.Size >= earlier.Size
}

// Age is the time since the file was last written.
func (e Entry) Age() time.Duration { return time.Since(time.Unix(0, e.Modified)) }

// Store is a file system. It is safe for concurrent use.
type Store interface {
	Stat(ctx context.Context, path string) (Entry, error)
	// List returns what a folder holds, in order of path. If deep, it returns the files at any depth. It
	// need not look into a folder whose name is [Hidden], and returns such a folder itself if it does not.
	List(ctx context.Context, folder string, deep bool) ([]Entry, error)
	// ReadAt fills p from a range within the file, or fails with [ErrChanged] if that version is gone.
	ReadAt(ctx context.Context, file Entry, p []byte, offset int64) error
	// Write replaces a file all at once, if write succeeds. It makes the folders that are missing.
	Write(ctx context.Context, path string, write func(io.Writer) error) error
	// Create makes a file all at once, or fails with [fs.ErrExist] if there is one, so that of two writers one wins.
	// After an error that is [ErrUncertain], the file may have been made, or may still be.
	Create(ctx context.Context, path string, data []byte) error
	// Remove does nothing if there is no such file.
	Remove(ctx context.Context, path string) error
	// WriteFolder fills a folder that is new or empty with the files that are put, if write succeeds.
	WriteFolder(ctx context.Context, folder string, write func(put Put) error) error
}

// Put writes a file at a path below a folder.
type Put func(name string, write func(io.Writer) error) error

var errNotEmpty = pgerr.New(pgerr.DuplicateFile, "the folder is not empty").
	WithHint("Name a new folder, or remove this one first.")

// ErrUncertain is in the chain of an error that does not tell whether a request took effect.
var ErrUncertain = errors.New("its outcome is unknown")

// ErrChanged says that a file is no longer the one that was listed.
var ErrChanged = pgerr.New(pgerr.SerializationFailure, "it changed while it was being read").WithHint("Run the query again.")

// ErrExtended is [ErrChanged] for a file that may only have been added to. The bytes that were asked for have been read.
var ErrExtended = fmt.Errorf("%w", ErrChanged)

// Hidden covers what programs leave beside their data, such as _SUCCESS, checksums, locks and unfinished files.
func Hidden(name string) bool {
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || strings.HasSuffix(name, "_$folder$") {
		return true
	}
	isPartition := strings.Contains(name, "=")
	return !isPartition && (strings.HasPrefix(name, "_") || strings.HasSuffix(strings.ToLower(name), ".tmp"))
}

// IsURL reports whether a path starts with a scheme.
func IsURL(path string) bool {
	scheme, _, found := strings.Cut(path, "://")
	return found && !strings.Contains(scheme, "/")
}

// Join puts a name below a folder.
func Join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

// Below returns the part of a path that is below a folder.
func Below(folder, path string) (string, bool) { return strings.CutPrefix(path, Join(folder, "")) }
