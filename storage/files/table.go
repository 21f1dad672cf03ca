package files

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
	"github.com/pgsparkd/pgsparkd/vector"
)

// table is one version of a source's files, which need not have been opened.
type table struct {
	*source
	listed
	fileOptions extensions.Options

	// stored has the whole names by which files know the fields.
	// Partitions are the positions of those that are not in the files.
	fields, stored []types.Field
	partitions     []int
	parts          []*part
	// listing is set for a lake table. Its groups have more parts, and partsOfGroups counts those that are listed.
	listing       *extensions.Listing
	groups        []*group
	partsOfGroups atomic.Int64
	// origins has, by the name of a column, the path of a file that gave it its type.
	origins map[string]string
	// ownFolders means that a folder's name is read in a way that other engines do not share.
	ownFolders bool

	// whole is set unless parts are opened as queries need them.
	whole *rows
	// sampled means that the fields are those of only some of the files.
	sampled bool
	// lastBound is a binding that others are likely to be like.
	lastBound atomic.Pointer[binding]
	// outdated asks for a new version even if no file changes.
	outdated atomic.Bool
	// expires is when the first of its files does, if it is not nil.
	expires atomic.Pointer[time.Time]
}

func (t *table) isOutdated() bool { return t.outdated.Load() || isPast(t.expires.Load()) }

func (t *table) expireBy(deadline *time.Time) {
	if first := t.expires.Load(); deadline != nil && (first == nil || deadline.Before(*first)) {
		t.expires.Store(deadline)
	}
}

// fileField is the hidden column that has the path of each row's file.
var fileField = types.Field{Name: "_file", Type: types.Text, Typmod: types.NoTypmod}

// HiddenFields implements [plan.WithHiddenFields]. A column of the files' own has the first claim to a name.
func (t *table) HiddenFields() []types.Field {
	if findField(t.fields, fileField.Name) >= 0 {
		return nil
	}
	return []types.Field{fileField}
}

// field returns a column, which may be the hidden one.
func (t *table) field(column int) types.Field {
	if column == len(t.fields) {
		return fileField
	}
	return t.fields[column]
}

// part is one file of one version of a table. It implements [plan.Partition].
type part struct {
	extensions.Part
	table *table
	entry objectstore.Entry // unless a lake's log listed it
	// wasSampled means that the table took its columns from this part, among others.
	wasSampled bool
	// decided is set if the format decides for the whole table how its files are read.
	decided *opened
	bound   atomic.Pointer[binding]
}

func (p *part) isListed() bool { return p.entry != objectstore.Entry{} }

func (p *part) Value(column int) (types.Value, bool) {
	if i := slices.Index(p.table.partitions, column); i >= 0 && p.Faults[column] == nil {
		return p.Values[i], true
	}
	if column == len(p.table.fields) {
		return validText(p.Path), true
	}
	value, isConstant := p.Constants[column]
	return value, isConstant
}

func (p *part) MayHold(column int, value types.Value) bool {
	return p.Part.MayHold == nil || column == len(p.table.fields) || p.Part.MayHold(column, value)
}

func (p *part) Stats(column int) plan.Stats {
	if p.Part.Stats == nil || column == len(p.table.fields) {
		return plan.Stats{}
	}
	return p.Part.Stats(column)
}

// mostFilesOpened is the number of files up to which a table with partitions opens them all at once.
const mostFilesOpened = 200

func (s *source) newTable(ctx context.Context, now listed) (_ *table, err error) {
	t := &table{source: s, listed: now, fileOptions: s.options}
	for _, e := range now.entries {
		t.parts = append(t.parts, &part{Part: extensions.Part{Path: e.Path, Size: e.Size}, table: t, entry: e})
	}
	s.keepFiles(t.parts)
	keys, sample := hiveKeys(now), t.parts
	if len(keys) > 0 && len(t.parts) > mostFilesOpened && t.format.Decide == nil {
		sample = t.sample()
	}
	t.sampled = len(sample) < len(t.parts)
	files := t.openParts(ctx, sample)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if t.format.Decide != nil {
		if err := t.decide(ctx, files); err != nil {
			return nil, err
		}
	}
	if t.stored, err = t.unite(ctx, files); err != nil {
		return nil, err
	}
	recorded, err := t.recordedKeys(ctx)
	if err != nil {
		return nil, err
	}
	t.addPartitions(keys, recorded, files)
	t.fields = withIdentifiers(t.stored)
	if len(keys) == 0 {
		if t.whole, err = t.rowsOf(ctx, files); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// sample returns the parts that are open, and those that are likeliest to have the oldest and the newest columns.
func (t *table) sample() []*part {
	const atEachEnd = 2
	newest := slices.MinFunc(t.parts, func(a, b *part) int { return cmp.Compare(b.entry.Modified, a.entry.Modified) })
	var parts []*part
	for i, p := range t.parts {
		if i < atEachEnd || i >= len(t.parts)-atEachEnd || p == newest || t.isOpen(p) {
			p.wasSampled = true
			parts = append(parts, p)
		}
	}
	return parts
}

// rows is a table whose files are open. It implements [plan.Table].
type rows struct {
	*table
	segments []plan.Segment
	bindings []*binding
	warnings []*pgerr.Error
	// partsOfListed has those of each group that the scan looked into.
	partsOfListed [][]*part
}

func (t *table) Fields() []types.Field   { return t.fields }
func (r *rows) Segments() []plan.Segment { return r.segments }

func (t *table) rowsOf(ctx context.Context, files []opened) (*rows, error) {
	r := &rows{table: t}
	for _, f := range files {
		if t.leavesOut(f) {
			t.outdated.Store(true)
			r.warnings = append(r.warnings,
				pgerr.New(pgerr.Warning, "%q is left out, as it seems to be still being written", f.Path))
			continue
		}
		if f.err != nil {
			return nil, t.errorOf(f)
		}
		b := f.bound.Load()
		if b == nil || b.file != f.file {
			var err error
			if b, err = t.bind(ctx, f); err != nil {
				return nil, err
			}
			f.bound.Store(b)
		}
		r.segments, r.bindings = append(r.segments, b.segments...), append(r.bindings, b)
		r.warnings = append(r.warnings, f.warnings...)
	}
	return r, nil
}

// isFresh reports whether a file of a folder changed so lately that its writer may not have finished.
func (p *part) isFresh() bool { return p.isListed() && p.entry.Age() < time.Minute }

// leavesOut reports whether an unfinished file is no reason for a query to fail.
func (t *table) leavesOut(f opened) bool {
	isIncomplete := errors.Is(f.err, extensions.ErrIncomplete)
	if skips, _ := number.ParseBool(t.options[skipIncompleteOption]); skips && f.isListed() {
		return isIncomplete || errors.Is(f.err, extensions.ErrCutShort)
	}
	return isIncomplete && f.isFresh()
}

// errorOf says why a file could not be opened, and whether trying again may help.
func (t *table) errorOf(f opened) error {
	err := *pgerr.From(f.err)
	if !errors.Is(f.err, extensions.ErrCutShort) || !f.isListed() || t.isOneFile() {
		return &err
	}
	if !f.isFresh() {
		return err.WithHint(`Set the option "%s" to leave out such parts.`, skipIncompleteOption)
	}
	err.Code = pgerr.SerializationFailure
	return err.WithHint(`It may still be being written. Run the query again, or set the option "%s".`, skipIncompleteOption)
}

// partitioned implements [plan.Scanner].
type partitioned struct{ *table }

func (t partitioned) Scan(ctx context.Context, request plan.ScanRequest) (plan.Table, error) {
	kept, listed, err := t.matching(ctx, request.MayMatch)
	if err != nil {
		return nil, err
	}
	r, err := t.rowsOf(ctx, t.openParts(ctx, kept))
	if err != nil {
		return nil, err
	}
	r.partsOfListed = listed
	t.charge(ctx)
	warn(ctx, r.warnings...)
	return r, nil
}

// Segments stands for the parts, none of which has been opened.
func (t partitioned) Segments() []plan.Segment { return []plan.Segment{unopened(t)} }

type unopened struct{ *table }

func (u unopened) Rows() int {
	const usualRowBytes = 32
	bytes := int64(0)
	for _, p := range u.parts {
		bytes += p.Size
	}
	rows := bytes/usualRowBytes + 1
	for _, g := range u.groups {
		rows += g.Rows
	}
	return int(rows)
}

func (unopened) Stats(int) plan.Stats { return plan.Stats{} }

func (unopened) Column(context.Context, int) (*vector.Packed, error) {
	return nil, pgerr.New(pgerr.InternalError, "a table of partitions was read without a scan request")
}

// LearnColumns implements [plan.Sampled].
func (t partitioned) LearnColumns(ctx context.Context) bool {
	if t.sampled {
		t.openParts(ctx, t.parts)
		t.outdated.Store(true)
	}
	return t.sampled
}
