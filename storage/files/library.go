// Package files makes tables of files: it finds them, notices when they
// change, and keeps their decoded columns in a cache. The formats are in storage/formats.
//
// This package is not API: it may change in any release.
package files

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/scope"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/storage/cache"
	"github.com/pgsparkd/pgsparkd/storage/delta"
	"github.com/pgsparkd/pgsparkd/storage/formats/arrowipc"
	"github.com/pgsparkd/pgsparkd/storage/formats/csv"
	"github.com/pgsparkd/pgsparkd/storage/formats/jsonl"
	"github.com/pgsparkd/pgsparkd/storage/formats/parquet"
	"github.com/pgsparkd/pgsparkd/storage/formats/textfile"
	"github.com/pgsparkd/pgsparkd/storage/formats/xlsx"
	"github.com/pgsparkd/pgsparkd/storage/iceberg"
	"github.com/pgsparkd/pgsparkd/storage/lake"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
)

// Formats has the table sources that every server has.
var Formats = extensions.Pack{Name: "formats", Inject: func(x *extensions.Extensions) {
	x.InjectTableSource(parquet.Source, csv.Source, jsonl.Source, arrowipc.Source, xlsx.Source)
	x.InjectTableSource(delta.Source, iceberg.Source)
}}

// Config says where a server's files are.
type Config struct {
	// Paths are served as tables. SQL may name them and those that are Allowed, but never the DataDir.
	Paths, Allowed []string
	DataDir        string
	S3             objectstore.S3Config
	// Formats are in order: the first that knows a file reads it.
	Formats []extensions.TableSource
	Cache   *cache.Cache
	Threads int
}

// Library is all the files that a server may use. It is safe for concurrent use.
type Library struct {
	Config
	reach     *objectstore.Reach
	arguments []argument
	// added are the formats of packs that come and go. They come before the others.
	added atomic.Pointer[[]*extensions.TableSource]

	mu sync.Mutex
	// sources are in order of use, so that what read_ functions and old options leave behind can be forgotten.
	sources map[string]*list.Element
	recent  list.List
	// served is how many tables the paths have.
	served int
	// workbooks has a workbook by the path of each file whose sheets were listed.
	workbooks sync.Map
}

// NewLibrary touches no file, except to tell NAME=PATH from a path with that sign in it.
func NewLibrary(config Config) (_ *Library, err error) {
	l := &Library{Config: config, sources: map[string]*list.Element{}}
	allowed := slices.Clone(config.Allowed)
	for _, text := range config.Paths {
		a, err := parseArgument(text)
		if err != nil {
			return nil, err
		}
		l.arguments, allowed = append(l.arguments, a), append(allowed, a.location)
		if l.formatOfLog(a.location) != nil {
			allowed = append(allowed, folderOfLog(a.location))
		}
	}
	l.reach, err = objectstore.NewReach(allowed, config.DataDir, config.S3, &config.Cache.Budget().Disk)
	return l, err
}

// location implements [plan.ConfigurableSource]. It is comparable, and holds no state: that is in its source.
type location struct {
	library *Library
	// paths are normalized, and have NULs between them.
	paths   string
	options *extensions.Options
	// sheet is set for one of several tables in a file.
	sheet string
}

// String returns the paths.
// String is shown to every role, so it leaves out a URL's query, which may be a signature.
func (at location) String() string {
	paths := strings.Split(at.paths, "\x00")
	for i, path := range paths {
		paths[i] = objectstore.WithoutQuery(path)
	}
	return strings.Join(paths, ", ")
}

func (at location) Open(ctx context.Context) (plan.Table, error) {
	s := at.library.sourceAt(at)
	if !at.isWritable() {
		return scope.Version(ctx, s.key, func() (_ plan.Table, lasts bool, _ error) {
			opened, err := s.open(ctx)
			t, isPartitioned := opened.(partitioned)
			return opened, isPartitioned && t.listing != nil, err // the files of other tables may be overwritten
		})
	}
	snapshot, err := lake.Current(ctx, s.key, at.snapshot)
	if err != nil {
		return nil, err
	}
	return lake.Open(snapshot), nil
}

func (at location) With(options map[string]string) plan.Source {
	at.options = &options
	return at
}

func (at location) Check(ctx context.Context, options map[string]string) error {
	at.options = &options
	_, err := at.library.sourceAt(at).list(ctx)
	if err == nil && at.isWritable() {
		_, err = at.snapshot(ctx)
	}
	return err
}

func (l *Library) sourceAt(at location) *source {
	var options extensions.Options
	if at.options != nil {
		options = *at.options
	}
	if at.sheet != "" {
		stated := options
		options = extensions.Options{sheetOption: at.sheet}
		maps.Copy(options, stated)
	}
	key := at.paths
	if len(options) > 0 {
		key += fmt.Sprintf("\x00%q", options)
	}
	return l.sourceOf(key, func(key string) *source { return newSource(l, key, strings.Split(at.paths, "\x00"), options) })
}

func (l *Library) sourceOf(key string, create func(key string) *source) *source {
	const spareSources = 64
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sources[key] == nil {
		l.sources[key] = l.recent.PushFront(create(key))
	}
	if l.recent.MoveToFront(l.sources[key]); l.recent.Len() > 2*l.served+spareSources {
		l.remove(l.recent.Back().Value.(*source))
	}
	return l.sources[key].Value.(*source)
}

// HasFormat reports whether a table source has the name.
func (l *Library) HasFormat(name string) bool { return l.format(name) != nil }

// Source returns the rows at some files, folders and globs that SQL names.
func (l *Library) Source(paths []string, options map[string]string) (plan.Source, error) {
	normalized := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if normalized[i], err = objectstore.Normalize(path); err != nil {
			return nil, err
		}
	}
	return location{library: l, paths: strings.Join(normalized, "\x00"), options: &options}, nil
}

func (l *Library) format(name string) *extensions.TableSource {
	return l.findFormat(func(f *extensions.TableSource) bool { return f.Name == name })
}

func (l *Library) findFormat(test func(*extensions.TableSource) bool) *extensions.TableSource {
	for format := range l.formats {
		if test(format) {
			return format
		}
	}
	return nil
}

// sheetOption is given to a format that has Sheets.
const sheetOption = "sheet"

// Every format has these options.
const (
	// formatOption names the table source, where the files' names do not.
	formatOption = "format"
	// skipIncompleteOption leaves out the parts that are cut short.
	skipIncompleteOption = "skip_incomplete"
)

var commonOptions = map[string]func(string) error{
	formatOption:         nil,
	skipIncompleteOption: checkBool,
}

func checkBool(value string) error {
	_, err := number.ParseBool(value)
	return err
}

// CheckOptions says what is wrong with the options for a table of a format.
func CheckOptions(format *extensions.TableSource, options extensions.Options) error {
	checks := maps.Clone(commonOptions)
	if firstVersions[format.Name] != nil {
		checks[catalog.WritableOption] = checkBool
	}
	maps.Copy(checks, format.Options)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		check, known := checks[name]
		if !known {
			return pgerr.New(pgerr.InvalidParameterValue, `unrecognized option "%s" for the format %s`, name, format.Name).
				WithHint("Its options are: %s.", strings.Join(slices.Sorted(maps.Keys(checks)), ", "))
		}
		if check != nil {
			if err := check(options[name]); err != nil {
				return pgerr.New(pgerr.InvalidParameterValue, `invalid value %q for the option "%s": %s`, options[name],
					name, err)
			}
		}
	}
	return nil
}

// Reach returns the places that SQL may name.
func (l *Library) Reach() *objectstore.Reach { return l.reach }

// Read passes to read the bytes of a file that SQL names, decompressed.
func (l *Library) Read(ctx context.Context, path string, read func(io.Reader) error) error {
	f, err := l.fileWithin(ctx, l.reach, path)
	if err != nil {
		return err
	}
	err = textfile.Decompressed(ctx, f, read)
	if _, isOfStatement := errors.AsType[*pgerr.Error](err); err == nil || isOfStatement {
		return err
	}
	return fileError(f.Path(), err)
}
