package objectstore

import (
	"bytes"
	"cmp"
	"crypto/md5" //nolint:gosec // it is S3's checksum
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/pgsparkd/pgsparkd/internal/memory"
)

// setAWS leaves the environment nothing about AWS but a region and some pairs of a variable and its value.
func setAWS(t *testing.T, pairs ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_REGION", "us-east-1")
	for pair := range slices.Chunk(pairs, 2) {
		t.Setenv(pair[0], pair[1])
	}
}

func mockS3(t *testing.T, handler http.HandlerFunc) *s3 {
	setAWS(t, "AWS_ACCESS_KEY_ID", "id", "AWS_SECRET_ACCESS_KEY", "secret")
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newS3(S3Config{Endpoint: server.URL}, &memory.Disk{})
}

// listing answers with some keys. Those that have "data" in them are not empty.
func listing(w io.Writer, keys ...string) {
	text := "<ListBucketResult>"
	for _, key := range keys {
		text += fmt.Sprintf("<Contents><Key>%s</Key><Size>%d</Size></Contents>", key, strings.Count(key, "data"))
	}
	_, _ = io.WriteString(w, text+"</ListBucketResult>")
}

func wantListing(t *testing.T, s *s3, want string) {
	t.Helper()
	entries, err := s.List(t.Context(), "s3://lake/t", true)
	var names []string
	for _, e := range entries {
		names = append(names, strings.TrimPrefix(e.Path, "s3://lake/t/"))
	}
	if got := strings.Join(names, " "); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestMetadataServiceNeedsItsFlag(t *testing.T) {
	setAWS(t)
	for _, allowed := range []bool{false, true} {
		provider, err := S3Config{InstanceCredentials: allowed}.provider()
		if _, isAnonymous := provider.(*credentials.Static); isAnonymous == allowed || err != nil {
			t.Errorf("allowed is %v, and the provider is %T, %v", allowed, provider, err)
		}
	}
}

func TestBucketInAnotherRegion(t *testing.T) {
	var redirects atomic.Int32
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/"):
			redirects.Add(1)
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
			w.WriteHeader(http.StatusMovedPermanently)
		case r.URL.Query().Has("list-type"):
			listing(w, "t/data.csv")
		default:
			http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader("abc"))
		}
	}
	wantListing(t, mockS3(t, handler), "data.csv")
	s, read := mockS3(t, handler), make([]byte, 2)
	e, err := s.Stat(t.Context(), "s3://lake/t/data.csv")
	if err = cmp.Or(err, s.ReadAt(t.Context(), e, read, 1)); err != nil || string(read) != "bc" || redirects.Load() != 2 {
		t.Errorf("got %q, %v after %d redirects", read, err, redirects.Load())
	}
}

func TestFolderMarkersAreSkipped(t *testing.T) {
	wantListing(t, mockS3(t, func(w http.ResponseWriter, _ *http.Request) {
		listing(w, "t/", "t/2024", "t/empty.csv", "t/k=1.5", "t/k=2/", "t/k=2/data", "t/v.csv", "t/v.csv-data.csv",
			"t/v.csv/data.csv")
	}), "empty.csv k=2/data v.csv-data.csv v.csv/data.csv")
}

func TestStalledListing(t *testing.T) {
	usual := stallTimeout
	stallTimeout = 300 * time.Millisecond
	defer func() { stallTimeout = usual }()
	var stallsLeft atomic.Int32
	s := mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		left := stallsLeft.Add(-1)
		if left < 0 {
			listing(w, "t/data.csv")
			return
		}
		if left%2 == 0 { // within the body, and not before it
			_, _ = io.WriteString(w, "<ListBucketResult>")
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	})
	stallsLeft.Store(1)
	wantListing(t, s, "data.csv")
	stallsLeft.Store(mostStalls)
	if _, err := s.List(t.Context(), "s3://lake/t", true); !errors.Is(err, errStalled) {
		t.Errorf("got %v", err)
	}
}

// uploads is a store that holds each body to its checksum, and fails the second part of an upload with a status.
type uploads struct {
	sync.Mutex
	status, failures int
	requests         []string
	parts            map[string][]byte
}

func (u *uploads) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	sum, part := md5.Sum(body), r.URL.Query().Get("partNumber") //nolint:gosec // see the import
	u.Lock()
	defer u.Unlock()
	u.requests = append(u.requests, r.Method+part)
	switch {
	case r.Method == http.MethodDelete:
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodPost:
		_, _ = io.WriteString(w, "<Result><Bucket>lake</Bucket><UploadId>u</UploadId></Result>")
	case r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(sum[:]):
		w.WriteHeader(http.StatusBadRequest)
	case part == "2" && u.failures > 0:
		u.failures--
		w.WriteHeader(u.status)
	default:
		u.parts[part] = body
	}
}

func TestUploads(t *testing.T) {
	large := bytes.Repeat([]byte("1234567"), leastPartBytes/7+10)
	for _, c := range []struct {
		data     []byte
		status   int
		requests string
	}{
		{nil, 0, "PUT"},
		{[]byte("small"), 0, "PUT"},
		{large, http.StatusServiceUnavailable, "POST POST PUT1 PUT2 PUT2 PUT2"},
		{large, http.StatusForbidden, "DELETE POST"},
	} {
		u := &uploads{status: c.status, failures: 2, parts: map[string][]byte{}}
		err := mockS3(t, u.serve).Write(t.Context(), "s3://lake/x", func(w io.Writer) error {
			_, err := w.Write(c.data)
			return err
		})
		u.Lock()
		got, stored := strings.Join(slices.Sorted(slices.Values(u.requests)), " "), slices.Concat(u.parts[""], u.parts["1"],
			u.parts["2"])
		u.Unlock()
		if c.status == http.StatusForbidden {
			if err == nil || !strings.HasPrefix(got, c.requests+" PUT") {
				t.Errorf("a refused part gave %v after %s", err, got)
			}
		} else if err != nil || got != c.requests || !bytes.Equal(stored, c.data) {
			t.Errorf("%d of %d bytes were stored, with %v after %s", len(stored), len(c.data), err, got)
		}
	}
}

func TestProfiles(t *testing.T) {
	const keys = "aws_access_key_id = ann\naws_secret_access_key = hidden\n"
	for _, c := range []struct{ profile, file, signer, failure string }{
		{"", "", "", ""},
		{"", "[default]\nregion = us-east-1\n", "", ""},
		{"", "[default]\n" + keys, "ann", ""},
		{"work", "[work]\n" + keys, "ann", ""},
		{"typo", "[work]\n" + keys, "", `profile "typo" cannot be used`},
		{"work", "[work]\nrole_arn = r\n", "", "role_arn is not supported"},
		{"", "[default]\nrole_arn = r\n", "", `profile "default" cannot be used`},
		{"", "[default]\naws_secret_access_key = hidden\n", "", "must both be set"},
		{"", "[default]\naws_secret_access_key hidden\n", "", "cannot be read"},
	} {
		var signature atomic.Value
		s := mockS3(t, func(w http.ResponseWriter, r *http.Request) {
			signature.Store(r.Header.Get("Authorization"))
			listing(w)
		})
		path := filepath.Join(t.TempDir(), "credentials")
		if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		setAWS(t, "AWS_SHARED_CREDENTIALS_FILE", path, "AWS_PROFILE", c.profile)
		_, err := s.List(t.Context(), "s3://lake/t", true)
		sent, wasAsked := signature.Load().(string)
		if c.failure == "" && (err != nil || !strings.Contains(sent, c.signer) || c.signer == "" && sent != "") ||
			c.failure != "" &&
				(wasAsked || !strings.Contains(fmt.Sprint(err), c.failure) || strings.Contains(err.Error(), "hidden")) {
			t.Errorf("%+v: got %v, and the request had %q", c, err, sent)
		}
	}
}

func TestCreateRefusesAStoreThatIgnoresConditions(t *testing.T) {
	s := mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/lake/t/0.json" {
			t.Error("the commit was sent")
		} else if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusNoContent)
		}
	})
	if err := s.Create(t.Context(), "s3://lake/t/0.json", []byte("{}")); !errors.Is(err, errIgnoresConditions) {
		t.Errorf("got %v", err)
	}
}
