package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/pgsparkd/pgsparkd/internal/storage/store"
	"github.com/pgsparkd/pgsparkd/internal/storage/textfile"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Write makes or replaces a file that SQL names, all at once. Text is compressed if the name ends in .gz or .zst.
func (l *Library) Write(ctx context.Context, path string, isText bool, write func(io.Writer) error) error {
	path, err := store.Normalize(path)
	if err != nil {
		return err
	}
	if !l.reach.ReachesToWrite(path) {
		return store.Refusal(path)
	}
	var ownErr error
	err = l.reach.StoreOf(path).Write(ctx, path, func(file io.Writer) (err error) {
		var compressor io.WriteCloser
		if name := strings.ToLower(path); isText && strings.HasSuffix(name, ".gz") {
			compressor = gzip.NewWriter(file)
		} else if isText && strings.HasSuffix(name, ".zst") {
			if compressor, err = zstd.NewWriter(file, zstd.WithEncoderConcurrency(1)); err != nil {
				return err
			}
		}
		if compressor == nil {
			ownErr = write(file)
			return ownErr
		}
		ownErr = write(compressor)
		return errors.Join(ownErr, compressor.Close())
	})
	if isOurs(ownErr) {
		return ownErr
	} else if err != nil {
		return failure(fmt.Sprintf("write %q", path), err)
	}
	return nil
}

// Read passes to read the bytes of a file that SQL names, decompressed.
func (l *Library) Read(ctx context.Context, path string, read func(io.Reader) error) error {
	f, err := l.fileAt(ctx, path)
	if err != nil {
		return err
	}
	if err = textfile.Decompressed(ctx, f, read); err != nil && !isOurs(err) {
		return fileError(f.Path(), err)
	}
	return err
}

// isOurs tells the error of a statement from that of a file.
func isOurs(err error) bool {
	_, ok := errors.AsType[*pgerr.Error](err)
	return ok
}
