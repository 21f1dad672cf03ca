package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pgsparkd/pgsparkd/cluster/sparkconnect"
	"github.com/pgsparkd/pgsparkd/cluster/sparksql"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

type fileSetKey [sha256.Size]byte

// probe is what Spark made of some files. A failure is tried again after a time.
type probe struct {
	table sparksql.Table
	err   error
	made  time.Time
}

// oddPartition matches all escapes but those of printable ASCII.
// Spark takes each byte for a character, so that Z%C3%BCrich is garbled.
var oddPartition = regexp.MustCompile(`=/|%([^2-7]|.[^[:xdigit:]])`)

// hasPlainFolders also wants each key in each path, since Spark silently leaves out a file that is in no partition.
func hasPlainFolders(set plan.FileSet) bool {
	return set.Partitions == nil || !slices.ContainsFunc(set.Paths, func(path string) bool {
		below := "/" + strings.TrimPrefix(path, set.Root)
		return oddPartition.MatchString(below) ||
			slices.ContainsFunc(set.Partitions, func(key string) bool { return !strings.Contains(below, "/"+key+"=") })
	})
}

// namesInFiles has "" for a column that is not simply in the files. It is nil if their rows are not the table's.
func namesInFiles(table plan.FileTable, set plan.FileSet, fields []types.Field) (names []string) {
	if own, ok := table.(interface{ NamesInFiles() []string }); ok {
		return own.NamesInFiles()
	}
	for i := 0; i < len(fields) && set.Plain; i++ {
		names = append(names, fields[i].Name)
	}
	return names
}

// files says how Spark reads the files of a table, or why it does not.
func (c *Cluster) files(ctx context.Context, of plan.FileTable, fields []types.Field) (sparksql.Table, error) {
	const mostProbes, retryAfter = 256, time.Minute
	set := of.Files()
	names := namesInFiles(of, set, fields)
	switch {
	case !slices.Contains([]string{"parquet", "delta", "iceberg"}, set.Format): // a log has been read here
		return sparksql.Table{}, fmt.Errorf("Spark reads %s by other rules", set.Format) //nolint:staticcheck // it is a name
	case len(set.Paths) == 0:
		return sparksql.Table{}, errors.New("there are none to read")
	case slices.ContainsFunc(set.Paths, func(path string) bool { return strings.HasPrefix(path, "https://") }):
		return sparksql.Table{}, errors.New("they are on a web server, whose redirects Spark would not check")
	case names == nil:
		return sparksql.Table{}, errors.New("they have deleted rows, or their folders do not name their partitions")
	case !hasPlainFolders(set):
		return sparksql.Table{}, errors.New(
			"a partition's value is missing, or is escaped in a way that Spark reads differently")
	}
	key := fileSetKey(sha256.Sum256(fmt.Appendf(nil, "%q %d %v %q", set.Paths, set.Bytes, fields, names)))
	c.mutex.Lock()
	known, ok := c.probes[key]
	c.mutex.Unlock()
	if ok && (known.err == nil || time.Since(known.made) < retryAfter) {
		return known.table, known.err
	}
	table, err := c.probe(ctx, set, fields, names)
	if ctx.Err() == nil && !pgerr.Is(err, sparkconnect.Unreachable) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if len(c.probes) == mostProbes {
			clear(c.probes)
		}
		c.probes[key] = probe{table, err, time.Now()}
	}
	return table, err
}

// hadoopPath names a file as Spark does, whatever its default file system.
func hadoopPath(path string) string {
	if key, inS3 := strings.CutPrefix(path, "s3://"); inS3 {
		return "s3a://" + key
	}
	if strings.Contains(path, "://") {
		return path
	}
	return "file:" + path
}

// probe checks that Spark finds files of the same size at those paths, and which columns it reads as the same types.
func (c *Cluster) probe(
	ctx context.Context, set plan.FileSet, fields []types.Field, names []string,
) (table sparksql.Table, _ error) {
	view := sparkconnect.View{
		Name: "probe_" + rand.Text(), Format: "binaryFile", Options: map[string]string{"recursiveFileLookup": "true"},
	}
	for _, path := range set.Paths {
		view.Paths = append(view.Paths, hadoopPath(path))
	}
	found, err := c.ask(ctx, "SELECT count(*), sum(length) FROM "+view.Name, view)
	if err != nil {
		return table, err
	}
	if !slices.Equal(found[0], []string{fmt.Sprint(len(set.Paths)), fmt.Sprint(set.Bytes)}) {
		return table, errors.New("what Spark finds at their paths has another size")
	}
	if view.Format = "parquet"; set.Partitions != nil {
		view.Options = map[string]string{"basePath": hadoopPath(set.Root)}
	}
	described, err := c.ask(ctx, "DESCRIBE QUERY SELECT * FROM "+view.Name, view)
	if err != nil {
		return table, err
	}
	table = sparksql.Table{View: &view, Columns: map[string]string{}}
	var schema []string
	for column, field := range fields {
		name, sparkType := names[column], ""
		if i := slices.IndexFunc(described, func(row []string) bool { return row[0] == name }); i >= 0 && name != "" {
			sparkType = described[i][1]
		}
		if sparkType != "" && slices.Contains(set.Partitions, field.Name) { // one that Spark does not find would be NULL
			sparkType = partitionTypes[field.Type]
		}
		theirs, sql := sparksql.Column(name, sparkType)
		switch {
		case theirs.Type == types.TimestampTZ && field.Type == types.Timestamp: // Parquet's INT96
			sql = "CAST(" + sql + " AS TIMESTAMP_NTZ)"
		case theirs.Type != field.Type || theirs.Typmod != field.Typmod && field.Type.Kind != types.KindInt,
			theirs.Type == types.JSONB, theirs.Type == types.Text && sparkType != "string":
			continue
		}
		table.Columns[field.Name], schema = sql, append(schema, sparksql.Identifier(name)+" "+sparkType)
	}
	view.Schema = strings.Join(schema, ", ")
	return table, nil
}

// partitionTypes are those that both sides read alike from the name of a folder.
var partitionTypes = map[*types.Type]string{types.Int4: "int", types.Int8: "bigint", types.Date: "date", types.Text: "string"}
