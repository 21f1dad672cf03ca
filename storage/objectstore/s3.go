package objectstore

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/pgsparkd/pgsparkd/internal/memory"
)

type s3 struct {
	s3Clients
	disk *memory.Disk
	// probed has the buckets that are known to honour conditional puts.
	probed sync.Map
}

func newS3(config S3Config, disk *memory.Disk) *s3 {
	return &s3{s3Clients: s3Clients{config: config}, disk: disk}
}

func objectEntry(location string, object minio.ObjectInfo) Entry {
	// A listing gives milliseconds, and a header only seconds.
	return Entry{
		Path: location, Size: object.Size, Modified: object.LastModified.Truncate(time.Second).UnixNano(),
		tag: strings.Trim(object.ETag, `"`),
	}
}

// Stat takes a prefix that has objects for a folder.
func (s *s3) Stat(ctx context.Context, location string) (e Entry, err error) {
	folder := Entry{Path: location, Folder: true}
	if strings.Count(location, "/") == len("//") {
		return folder, nil
	}
	err = s.do(ctx, location, func(client *minio.Core, bucket, key string) error {
		object, err := client.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
		e = objectEntry(location, object)
		return err
	})
	// Some stores, and some programs, keep an empty object in a folder's name.
	if e.Size > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return e, err
	}
	listErr := s.do(ctx, location, func(client *minio.Core, bucket, key string) error {
		for first := range client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: key + "/", MaxKeys: 1}) {
			if first.Err == nil {
				e, err = folder, nil
			}
			return first.Err
		}
		return ctx.Err()
	})
	if listErr != nil && !errors.Is(listErr, fs.ErrPermission) {
		return e, listErr
	}
	return e, err
}

func (s *s3) List(ctx context.Context, folder string, deep bool) (entries []Entry, err error) {
	var last string // a listing that is cut short goes on from here
	err = s.do(ctx, Join(folder, ""), func(client *minio.Core, bucket, prefix string) error {
		from := last
		for object := range client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: deep, StartAfter: from}) {
			if object.Err != nil && last != from {
				return errors.Join(errAdvanced, object.Err)
			} else if object.Err != nil {
				return object.Err
			}
			key, isFolder := strings.CutSuffix(object.Key, "/")
			switch location := "s3://" + bucket + "/" + key; {
			case !isFolder:
				entries = append(entries, objectEntry(location, object))
			case !deep && object.Key != prefix:
				entries = append(entries, Entry{Path: location, Folder: true})
			}
			last = max(last, object.Key) // a page's folders come after its objects
		}
		return ctx.Err()
	})
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return withoutMarkers(slices.Compact(entries)), err
}

// withoutMarkers drops the empty objects that some programs keep in a folder's name, without a slash at its end.
// Such a name has other objects below it, or is that of a partition, or has no extension.
func withoutMarkers(sorted []Entry) (kept []Entry) {
	for _, e := range sorted {
		name, isEmpty := path.Base(e.Path), !e.Folder && e.Size == 0
		isMarker := isEmpty && (path.Ext(name) == "" || isPartitionName(name) || isFolderIn(sorted, e.Path))
		if !isMarker {
			kept = append(kept, e)
		}
	}
	return kept
}

// isPartitionName tells k=1.5 from k=1.csv.
func isPartitionName(name string) bool {
	return strings.Contains(name, "=") && strings.Trim(path.Ext(name), ".0123456789") == ""
}

func isFolderIn(sorted []Entry, folder string) bool {
	find := func(location string) int {
		i, _ := slices.BinarySearchFunc(sorted, location, func(e Entry, location string) int {
			return strings.Compare(e.Path, location)
		})
		return i
	}
	next, below := find(folder)+1, find(folder+"/")
	return next < len(sorted) && sorted[next].Path == folder ||
		below < len(sorted) && strings.HasPrefix(sorted[below].Path, folder+"/")
}

func (s *s3) ReadAt(ctx context.Context, file Entry, p []byte, offset int64) error {
	err := readRanges(ctx, p, offset, func(ctx context.Context, wanted *byteRange) error {
		return s.readRange(ctx, file, wanted)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	}
	return err
}

func (s *s3) readRange(ctx context.Context, file Entry, wanted *byteRange) error {
	return s.do(ctx, file.Path, func(client *minio.Core, bucket, key string) error {
		var options minio.GetObjectOptions
		if err := options.SetRange(wanted.first, wanted.last()); err != nil {
			return err
		}
		body, object, header, err := client.GetObject(ctx, bucket, key, options)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		switch {
		case strings.Trim(object.ETag, `"`) != file.tag:
			return ErrChanged
		case wanted.first > 0 && header.Get("Content-Range") == "":
			return errors.New("the store does not serve ranges")
		}
		return wanted.fill(body)
	})
}
