package delta

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/formats/parquet"
	"github.com/pgsparkd/pgsparkd/vector"
)

// fileKey tells a file with some rows deleted from the same file with others.
type fileKey struct {
	path, deletions string
	offset          int64
}

func (f *addedFile) key() fileKey {
	key := fileKey{path: unescape(f.Path)}
	if v := f.DeletionVector; v != nil {
		key.deletions, key.offset = v.StorageType+v.PathOrInlineDv, v.Offset
	}
	return key
}

// snapshot is what the actions so far leave.
type snapshot struct {
	version  int64
	protocol *protocol
	metadata *metadata
	files    map[fileKey]*addedFile
	added    int
	// The rest is only for writers: the files that were removed, and what a checkpoint must hand on.
	tombstones   map[fileKey]*addedFile
	transactions map[string]*transaction
	domains      map[string]*domainMetadata
}

func newSnapshot() *snapshot {
	return &snapshot{
		version: -1, files: map[fileKey]*addedFile{}, tombstones: map[fileKey]*addedFile{},
		transactions: map[string]*transaction{}, domains: map[string]*domainMetadata{},
	}
}

// inOrder returns the files from the oldest on.
func (s *snapshot) inOrder() []*addedFile {
	return slices.SortedFunc(maps.Values(s.files), func(a, b *addedFile) int { return cmp.Compare(a.order, b.order) })
}

// Key implements [lake.Entry].
func (f *addedFile) Key() string { return fmt.Sprintf("%#v", f.key()) }

// Partition implements [lake.Entry].
func (f *addedFile) Partition() string { return fmt.Sprintf("%q", f.PartitionValues) }

func (s *snapshot) apply(actions []action) {
	for _, a := range actions {
		if a.Remove != nil {
			delete(s.files, a.Remove.key())
			s.tombstones[a.Remove.key()] = a.Remove
		}
	}
	for _, a := range actions {
		switch {
		case a.Add != nil:
			s.files[a.Add.key()], a.Add.order = a.Add, s.added
			s.added++
			delete(s.tombstones, a.Add.key())
		case a.Txn != nil:
			s.transactions[a.Txn.AppID] = a.Txn
		case a.Domain != nil:
			s.domains[a.Domain.Domain] = a.Domain
		case a.MetaData != nil:
			s.metadata = a.MetaData
		case a.Protocol != nil:
			s.protocol = a.Protocol
		}
	}
}

var logName = regexp.MustCompile(
	`^(\d{20})\.(?:json|(checkpoint)(?:\.\d{10}\.(\d{10})|\.[-0-9a-fA-F]{36})?\.(?:parquet|json))$`)

// newestVersion is -1 for a log that has none.
func newestVersion(names []string) int64 {
	newest := int64(-1)
	for _, name := range names {
		if m := logName.FindStringSubmatch(name); m != nil {
			number, _ := strconv.ParseInt(m[1], 10, 64)
			newest = max(newest, number)
		}
	}
	return newest
}

// chooseFiles returns those of the newest whole checkpoint up to a version, and the commits after it.
func chooseFiles(names []string, version int64) (checkpoint, commits []string, _ error) {
	byVersion, parts, start := map[int64]string{}, map[string][]string{}, int64(-1)
	for _, name := range names {
		m := logName.FindStringSubmatch(name)
		if m == nil {
			continue
		}
		number, _ := strconv.ParseInt(m[1], 10, 64)
		count, _ := strconv.Atoi(m[3])
		switch {
		case m[2] == "":
			byVersion[number] = name
		case number > version:
		case count == 0:
			start, checkpoint = number, []string{name}
		default:
			if parts[m[1]+m[3]] = append(parts[m[1]+m[3]], name); len(parts[m[1]+m[3]]) == count {
				start, checkpoint = number, parts[m[1]+m[3]]
			}
		}
	}
	for number := start + 1; number <= version; number++ {
		if byVersion[number] == "" {
			return nil, nil, pgerr.New(pgerr.UndefinedFile, "its version %d needs the commit %d, which is not in its log",
				version, number)
		}
		commits = append(commits, byVersion[number])
	}
	return checkpoint, commits, nil
}

// replay passes over a checkpoint that is empty, cut short or damaged, if the rest of the log can do without it.
func replay(ctx context.Context, folder extensions.Lake, version int64) (*snapshot, error) {
	names := folder.Log()
	if newest := newestVersion(names); version > newest {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "it has no version %d: the newest is %d", version, newest)
	} else if version < 0 {
		version = newest
	}
	var checkpointErr error
	for {
		checkpoint, commits, err := chooseFiles(names, version)
		if err != nil {
			return nil, cmp.Or(checkpointErr, err)
		}
		s, err := restore(ctx, folder, checkpoint)
		if err == nil {
			s.version = version
			return s, readInOrder(ctx, folder, commits, s.apply)
		}
		if !pgerr.Is(err, pgerr.DataCorrupted) {
			return nil, err
		}
		checkpointErr = cmp.Or(checkpointErr, err)
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(checkpoint, name) })
	}
}

// restore reads the files of a checkpoint, of which there may be none.
func restore(ctx context.Context, folder extensions.Lake, checkpoint []string) (*snapshot, error) {
	s := newSnapshot()
	var sidecars []string
	take := func(actions []action) {
		for _, a := range actions {
			if a.Sidecar != nil {
				sidecars = append(sidecars, "_sidecars/"+path.Base(unescape(a.Sidecar.Path)))
			} else if a.Remove != nil { // which is not among its files anyway
				s.tombstones[a.Remove.key()] = a.Remove
			}
		}
		s.apply(slices.DeleteFunc(actions, func(a action) bool { return a.Remove != nil }))
	}
	if err := readInOrder(ctx, folder, checkpoint, take); err != nil {
		return nil, err
	}
	if checkpoint != nil && (s.protocol == nil || s.metadata == nil) {
		return nil, damaged("%s: it has no protocol, or no schema", checkpoint[0])
	}
	return s, readInOrder(ctx, folder, sidecars, take)
}

// readInOrder reads several files at once, as each may be a slow request.
func readInOrder(ctx context.Context, folder extensions.Lake, names []string, take func([]action)) error {
	const atOnce = 16
	for some := range slices.Chunk(names, atOnce) {
		var group errgroup.Group
		actions := make([][]action, len(some))
		for i, name := range some {
			group.Go(func() (err error) {
				actions[i], err = readActions(ctx, folder, name)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, each := range actions {
			take(each)
		}
	}
	return nil
}

func readActions(ctx context.Context, folder extensions.Lake, name string) (actions []action, err error) {
	file, err := folder.File(ctx, logFolder+"/"+name)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(name, ".parquet") {
		actions, err = readCheckpoint(ctx, file)
	} else {
		actions, err = readCommit(ctx, file)
	}
	if err == nil {
		return actions, nil
	}
	if e, ok := errors.AsType[*pgerr.Error](err); ok {
		return nil, pgerr.New(e.Code, "%s: %s", name, e.Message)
	}
	return nil, damaged("%s: %v", name, err)
}

func readCommit(ctx context.Context, file extensions.File) (actions []action, _ error) {
	const largestRead = 4 << 20
	for lines := json.NewDecoder(bufio.NewReaderSize(file.Reader(ctx), int(min(file.Size(), largestRead)))); ; {
		var a action
		if err := lines.Decode(&a); errors.Is(err, io.EOF) && actions != nil {
			return actions, nil
		} else if err != nil {
			return nil, err
		}
		actions = append(actions, a)
	}
}

// checkpointFields are all that is read of a checkpoint. Its other fields, such as stats_parsed, hold values of
// the table's own columns, which need not be readable.
var checkpointFields = func() map[string][]string {
	fields := map[string][]string{"sidecar": {"path"}}
	for _, column := range checkpointColumns {
		for _, part := range column.Parts {
			fields[column.Name] = append(fields[column.Name], part.Name)
		}
	}
	return fields
}()

// readCheckpoint takes each action through JSON, so that one decoder serves both kinds of file.
func readCheckpoint(ctx context.Context, file extensions.File) (actions []action, _ error) {
	table, err := parquet.OpenFields(ctx, file, nil, checkpointFields)
	if err != nil {
		return nil, err
	}
	var v vector.Vector
	var text []byte
	settings := types.DefaultSettings()
	for _, segment := range table.Segments() {
		for column, field := range table.Fields() {
			if checkpointFields[field.Name] == nil {
				continue
			}
			packed, err := segment.Column(ctx, column)
			if err != nil {
				return nil, err
			}
			packed.Read(&v, 0, segment.Rows())
			for row := range v.Len() {
				if v.IsNull(row) {
					continue
				}
				text = append(v.At(row).AppendText(append(text[:0], `{"`+field.Name+`":`...), settings), '}')
				actions = append(actions, action{})
				if err := json.Unmarshal(text, &actions[len(actions)-1]); err != nil {
					return nil, err
				}
			}
		}
	}
	return actions, nil
}
