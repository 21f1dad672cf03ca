package store

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/errgroup"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// S3Config is what the environment does not say about S3.
type S3Config struct {
	// Endpoint is a URL, by default that of AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or Amazon.
	Endpoint string
	// InstanceCredentials lets the server ask its machine's metadata service for credentials.
	InstanceCredentials bool
}

const (
	// rangeBytes is the most that one request asks for, and rangesAtOnce how many one read makes together.
	rangeBytes, rangesAtOnce = 8 << 20, 8
	attempts                 = 10
	// requestTimeout ends a request that has stalled, which is then tried again.
	requestTimeout = time.Minute
)

type s3 struct {
	client func() (*minio.Core, error)
	disk   *memory.Disk
}

// newS3 reads no credentials, and makes no connection, until an object is wanted.
func newS3(config S3Config, disk *memory.Disk) *s3 { return &s3{sync.OnceValues(config.connect), disk} }

func (c S3Config) providers() []credentials.Provider {
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if c.InstanceCredentials {
		providers = append(providers, &credentials.IAM{})
	}
	return providers
}

func (c S3Config) connect() (*minio.Core, error) {
	endpoint := cmp.Or(c.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	if !IsURL(endpoint) {
		endpoint = "https://" + endpoint
	}
	// The message leaves the URL out, as it may hold a password.
	address, err := url.Parse(endpoint)
	if err != nil || address.User != nil || strings.Trim(address.Path, "/") != "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "the S3 endpoint must be like https://HOST:PORT")
	}
	// The library would not retry a body that is cut short, so all retries are made here.
	return minio.NewCore(address.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(c.providers()), Secure: address.Scheme == "https",
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")), MaxRetries: 1,
	})
}

// errAdvanced marks the failure of a request that did some of its work, and so is not counted.
var errAdvanced = errors.New("it was cut short")

// retry makes a request until it succeeds, or fails in a way that waiting does not mend.
func (s *s3) retry(ctx context.Context, location string, request func(ctx context.Context, client *minio.Core, bucket, key string) error) error {
	client, err := s.client()
	if err != nil {
		return err
	}
	bucket, key, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	for attempt := 1; ; attempt++ {
		if err = request(ctx, client, bucket, key); err == nil {
			return nil
		}
		switch response := minio.ToErrorResponse(err); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, ErrChanged) || response.StatusCode == http.StatusPreconditionFailed:
			return ErrChanged
		case response.StatusCode == http.StatusNotFound:
			return fmt.Errorf("%s: %w", response.Code, fs.ErrNotExist)
		case response.StatusCode == http.StatusForbidden:
			return fmt.Errorf("%s: %w", response.Code, fs.ErrPermission)
		case errors.Is(err, errAdvanced):
			attempt = 0
		case attempt == attempts || isFinal(response):
			return err
		}
		select {
		case <-time.After(rand.N(min(25*time.Millisecond<<attempt, 2*time.Second))):
		case <-ctx.Done():
		}
	}
}

func isFinal(r minio.ErrorResponse) bool {
	waitHelps := r.StatusCode == http.StatusRequestTimeout || r.StatusCode == http.StatusTooManyRequests || r.Code == "RequestTimeout"
	return r.StatusCode >= 300 && r.StatusCode < 500 && !waitHelps
}

func objectEntry(location string, object minio.ObjectInfo) Entry {
	// A listing gives milliseconds, and a header only seconds.
	return Entry{Path: location, Size: object.Size, Modified: object.LastModified.Truncate(time.Second).UnixNano(), tag: strings.Trim(object.ETag, `"`)}
}

// Stat takes a prefix that has objects for a folder.
func (s *s3) Stat(ctx context.Context, location string) (e Entry, err error) {
	folder := Entry{Path: location, Folder: true}
	if strings.Count(location, "/") == len("//") {
		return folder, nil
	}
	err = s.retry(ctx, location, func(ctx context.Context, client *minio.Core, bucket, key string) error {
		object, err := client.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
		e = objectEntry(location, object)
		return err
	})
	// Some stores, and some programs, keep an empty object in a folder's name.
	if e.Size > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return e, err
	}
	listErr := s.retry(ctx, location, func(ctx context.Context, client *minio.Core, bucket, key string) error {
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
	err = s.retry(ctx, Join(folder, ""), func(ctx context.Context, client *minio.Core, bucket, prefix string) error {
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
	return slices.Compact(entries), err
}

func (s *s3) ReadAt(ctx context.Context, file Entry, p []byte, offset int64) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(rangesAtOnce)
	for start := 0; start < len(p); start += rangeBytes {
		group.Go(func() error {
			return s.readRange(ctx, file, p[start:min(start+rangeBytes, len(p))], offset+int64(start))
		})
	}
	err := group.Wait()
	if errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	}
	return err
}

// readRange goes on from where a connection dropped.
func (s *s3) readRange(ctx context.Context, file Entry, p []byte, offset int64) error {
	return s.retry(ctx, file.Path, func(ctx context.Context, client *minio.Core, bucket, key string) error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		var options minio.GetObjectOptions
		if err := options.SetRange(offset, offset+int64(len(p))-1); err != nil {
			return err
		}
		body, object, header, err := client.GetObject(ctx, bucket, key, options)
		if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
			return ErrChanged
		} else if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		switch {
		case strings.Trim(object.ETag, `"`) != file.tag:
			return ErrChanged
		case offset > 0 && header.Get("Content-Range") == "":
			return errors.New("the store does not serve ranges")
		}
		n, err := io.ReadFull(body, p)
		if p, offset = p[n:], offset+int64(n); err != nil && n > 0 {
			return errors.Join(errAdvanced, err)
		}
		return err
	})
}

// Write spools to a local file, so that an upload can be tried again.
func (s *s3) Write(ctx context.Context, location string, write func(io.Writer) error) error {
	spool := Spool{s.disk.NewFile()}
	defer spool.Close()
	buffered := bufio.NewWriterSize(spool, 1<<20)
	if err := cmp.Or(write(buffered), buffered.Flush()); err != nil {
		return err
	}
	size := spool.Size()
	return s.retry(ctx, location, func(ctx context.Context, client *minio.Core, bucket, key string) error {
		_, err := client.Client.PutObject(ctx, bucket, key, io.NewSectionReader(spool, 0, size), size, minio.PutObjectOptions{})
		return err
	})
}
