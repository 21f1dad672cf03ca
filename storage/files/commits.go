package files

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
)

// Two of Spark's writers put their files in place before they commit them, and leave those of failed tasks there.
// A streaming query lists the good ones in a folder, and Databricks does in markers beside them.
const (
	streamLog       = "_spark_metadata"
	startedMarker   = "_started_"
	committedMarker = "_committed_"
)

// isCommitRecord reports whether a relative path is that of a stream's log, of a file in it, or of a marker.
func isCommitRecord(below string) bool {
	name := path.Base(below)
	return name == streamLog || path.Base(path.Dir(below)) == streamLog ||
		strings.HasPrefix(name, startedMarker) || strings.HasPrefix(name, committedMarker)
}

// commit is what one file of a log, or one marker, says.
type commit struct {
	version        objectstore.Entry
	Added, Removed []string
}

// keepCommitted drops from parts those that the records among all the entries do not vouch for.
// If the entries are a whole folder, a file that a stream's log lists must be there.
func (s *source) keepCommitted(
	ctx context.Context, files objectstore.Store, all, parts []objectstore.Entry, isWhole bool,
) (_ []objectstore.Entry, err error) {
	sinks, markers := map[string]bool{}, map[string][]objectstore.Entry{}
	for _, e := range all {
		if !isCommitRecord(e.Path) {
			continue
		}
		if e.Refused {
			return nil, objectstore.Refusal(e.Path)
		}
		if sink, _, isLog := strings.Cut(e.Path, "/"+streamLog); isLog {
			sinks[sink] = true
		} else if !e.Folder {
			markers[folderOf(e.Path)] = append(markers[folderOf(e.Path)], e)
		}
	}
	for sink := range sinks {
		if parts, err = s.keepStreamed(ctx, files, sink, parts, isWhole); err != nil {
			return nil, err
		}
	}
	if len(markers) == 0 {
		return parts, nil
	}
	tests := map[string]func(name string) bool{}
	for folder, found := range markers {
		if tests[folder], err = s.markerTest(ctx, files, found); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(parts, func(e objectstore.Entry) bool {
		isCommitted := tests[folderOf(e.Path)]
		return isCommitted != nil && !isCommitted(path.Base(e.Path))
	}), nil
}

// folderOf is like [path.Dir], but leaves a URL whole.
func folderOf(at string) string { return at[:strings.LastIndexByte(at, '/')] }

// keepStreamed matches paths by their ends, as the log has those at which the files were written.
func (s *source) keepStreamed(
	ctx context.Context, files objectstore.Store, sink string, parts []objectstore.Entry, isWhole bool,
) ([]objectstore.Entry, error) {
	log, err := files.List(ctx, objectstore.Join(sink, streamLog), false)
	if err != nil {
		return nil, fileError(objectstore.Join(sink, streamLog), err)
	}
	unfound := map[string][]string{} // paths by their last names
	for _, e := range currentBatches(log) {
		batch, err := s.readCommit(ctx, files, e, parseBatch)
		if err != nil {
			return nil, err
		}
		for _, added := range batch.Added {
			if name := path.Base(added); !slices.Contains(unfound[name], added) {
				unfound[name] = append(unfound[name], added)
			}
		}
		for _, removed := range batch.Removed {
			name := path.Base(removed)
			unfound[name] = slices.DeleteFunc(unfound[name], func(at string) bool { return at == removed })
		}
	}
	parts = slices.DeleteFunc(parts, func(e objectstore.Entry) bool {
		below, isInSink := objectstore.Below(sink, e.Path)
		if !isInSink {
			return false
		}
		name := path.Base(below)
		before := len(unfound[name])
		unfound[name] = slices.DeleteFunc(unfound[name], func(at string) bool { return strings.HasSuffix("/"+at, "/"+below) })
		return len(unfound[name]) == before
	})
	if !isWhole {
		return parts, nil
	}
	for _, name := range slices.Sorted(maps.Keys(unfound)) {
		if len(unfound[name]) > 0 {
			return nil, objectstore.Failure(fmt.Sprintf("read %q, which the %s of %q lists", unfound[name][0], streamLog,
				sink), fs.ErrNotExist)
		}
	}
	return parts, nil
}

// currentBatches returns the last file of a log that sums up those before it, and the later ones, in order.
func currentBatches(log []objectstore.Entry) []objectstore.Entry {
	const compact = ".compact"
	number := func(e objectstore.Entry) int {
		n, err := strconv.Atoi(strings.TrimSuffix(path.Base(e.Path), compact))
		if err != nil || e.Folder {
			return -1
		}
		return n
	}
	log = slices.DeleteFunc(log, func(e objectstore.Entry) bool { return number(e) < 0 })
	slices.SortFunc(log, func(a, b objectstore.Entry) int { return cmp.Compare(number(a), number(b)) })
	for i, e := range slices.Backward(log) {
		if strings.HasSuffix(e.Path, compact) {
			return log[i:]
		}
	}
	return log
}

// parseBatch reads a version line, and then a JSON object for each file.
func parseBatch(data []byte, batch *commit) error {
	version, rest, _ := bytes.Cut(data, []byte("\n"))
	if string(bytes.TrimSpace(version)) != "v1" {
		return pgerr.Unsupported("a stream's log of the version %.10q", version)
	}
	for lines := json.NewDecoder(bytes.NewReader(rest)); lines.More(); {
		var line struct{ Path, Action string }
		if err := lines.Decode(&line); err != nil {
			return err
		}
		if plain, err := url.PathUnescape(line.Path); err == nil {
			line.Path = plain
		}
		if line.Action == "delete" {
			batch.Removed = append(batch.Removed, line.Path)
		} else {
			batch.Added = append(batch.Added, line.Path)
		}
	}
	return nil
}

var transactionInName = regexp.MustCompile(`-tid-(\d+)-`)

// markerTest returns what tells the committed files of a folder by their names.
func (s *source) markerTest(
	ctx context.Context, files objectstore.Store, markers []objectstore.Entry,
) (func(name string) bool, error) {
	added, removed, transactions := map[string]bool{}, map[string]bool{}, map[string]bool{}
	hasCommits := false
	for _, e := range markers {
		name := path.Base(e.Path)
		transactions[name[strings.LastIndexByte(name, '_')+1:]] = true
		if !strings.HasPrefix(name, committedMarker) || e.Size == 0 {
			continue
		}
		marker, err := s.readCommit(ctx, files, e, func(data []byte, c *commit) error { return json.Unmarshal(data, c) })
		if err != nil {
			return nil, err
		}
		hasCommits = true
		for _, name := range marker.Added {
			added[name] = true
		}
		for _, name := range marker.Removed {
			removed[name] = true
		}
	}
	return func(name string) bool {
		// VACUUM deletes the markers of an old transaction, along with the files that it did not commit.
		m := transactionInName.FindStringSubmatch(name)
		wasVacuumed := m != nil && !transactions[m[1]]
		return !removed[name] && (added[name] || wasVacuumed || m == nil && !hasCommits)
	}, nil
}

// readCommit reads each version of a record once.
func (s *source) readCommit(
	ctx context.Context, files objectstore.Store, e objectstore.Entry, parse func([]byte, *commit) error,
) (*commit, error) {
	if known, ok := s.commits.Load(e.Path); ok && known.(*commit).version == e {
		return known.(*commit), nil
	}
	if e.Refused {
		return nil, objectstore.Refusal(e.Path)
	}
	release, err := s.newFile(files, e).Reserve(e.Size)
	if err != nil {
		return nil, err
	}
	defer release()
	data, c := make([]byte, e.Size), &commit{version: e}
	if err = files.ReadAt(ctx, e, data, 0); err == nil {
		err = parse(data, c)
	}
	if err != nil {
		return nil, fileError(e.Path, err)
	}
	s.commits.Store(e.Path, c)
	return c, nil
}
