// Package delta reads and writes the tables of Delta Lake. It replays a table's log, and lists the Parquet files that
// are left. A commit is the next file of the log, which only one writer can create.
//
// This package is not API: it may change in any release.
package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/formats/parquet"
)

const logFolder = "_delta_log"

// Source is the format.
var Source = extensions.TableSource{
	Name: "delta", Marker: logFolder, List: list, Open: parquet.Source.Open,
	Options: map[string]func(string) error{"version": func(value string) error {
		if _, err := strconv.ParseUint(value, 10, 63); err != nil {
			return errors.New("give a whole number, from 0 on")
		}
		return nil
	}},
}

// readerFeatures are those that are supported.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "typeWidening",
	"typeWidening-preview",
	"variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

func (p *protocol) check() error {
	const newestReader = 3
	if p.MinReaderVersion > newestReader {
		return pgerr.Unsupported("version %d of Delta Lake's reader protocol", p.MinReaderVersion)
	}
	for _, feature := range p.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			return pgerr.Unsupported("the Delta Lake reader feature %q", feature)
		}
	}
	return nil
}

func list(ctx context.Context, folder extensions.Lake, options extensions.Options) (*extensions.Listing, error) {
	version, _ := strconv.ParseInt(cmp.Or(options["version"], "-1"), 10, 64)
	s, err := replay(ctx, folder, version)
	switch {
	case err != nil:
		return nil, err
	case s.protocol == nil || s.metadata == nil:
		return nil, damaged("it has no protocol, or no schema")
	case s.protocol.check() != nil:
		return nil, s.protocol.check()
	case s.metadata.Format.Provider != "parquet":
		return nil, pgerr.Unsupported("a Delta Lake table of %s files", s.metadata.Format.Provider)
	}
	t, err := describe(s.metadata, s.protocol)
	if err != nil {
		return nil, err
	}
	v := newVersion(folder, s, t)
	v.isPast = options["version"] != ""
	return v.Listing(), nil
}

func (t *table) partOf(folder extensions.Lake, f *addedFile) extensions.Part {
	part := extensions.Part{Path: unescape(f.Path), Size: f.Size, Faults: t.faults, State: f}
	for _, column := range t.Partitions {
		value, err := partitionValue(t.Fields[column], f.PartitionValues[t.logged[column]])
		if err != nil {
			value, part.Faults = nil, maps.Clone(part.Faults)
			part.Faults[column] = damaged("the value of its partition: %v", err)
		}
		part.Values = append(part.Values, value)
	}
	stats := sync.OnceValue(func() []plan.Stats { return t.readStats(f.Stats) })
	part.Stats = func(column int) plan.Stats { return stats()[column] }
	if f.DeletionVector != nil {
		part.Deleted = func(ctx context.Context) (iter.Seq[int64], error) { return f.DeletionVector.read(ctx, folder) }
	}
	return part
}

// unescape takes a URI of the log to a path. The ways to write one absolute path all give the same.
func unescape(uri string) string {
	if plain, err := url.PathUnescape(uri); err == nil {
		uri = plain
	}
	switch {
	case strings.HasPrefix(uri, "file://localhost/"):
		return path.Clean(strings.TrimPrefix(uri, "file://localhost"))
	case strings.HasPrefix(uri, "file:/"), strings.HasPrefix(uri, "/"):
		return path.Clean(strings.TrimPrefix(uri, "file:"))
	case strings.HasPrefix(uri, "s3a://"):
		return "s3" + strings.TrimPrefix(uri, "s3a")
	}
	return uri
}

func partitionValue(f types.Field, text string) (types.Value, error) {
	switch {
	case text == "":
		return nil, nil
	case f.Type == types.Bytea:
		return text, nil
	}
	text, err := types.DecodeText([]byte(text))
	if err != nil {
		return nil, err
	}
	value, err := f.Type.Codec.ParseValue(text, types.DefaultSettings())
	if n, ok := value.(types.NumericValue); ok && err == nil {
		return n.ApplyTypmod(f.Typmod)
	}
	return value, err
}

func damaged(format string, args ...any) error {
	return pgerr.New(pgerr.DataCorrupted, "its Delta log is damaged: %s", fmt.Sprintf(format, args...))
}
