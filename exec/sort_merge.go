package exec

import (
	"slices"
	"sort"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// A run is sorted rows on disk. Its last column and last key is each row's
// morsel, so that ties come out as they would have in memory.
func (s *sorter) prepareRuns() {
	morsel := expr.NewColumn(types.Int8, "morsel")
	s.runLayout, s.runKeys = append(slices.Clip(s.layout), morsel), append(slices.Clip(s.keys), plan.SortKey{Column: morsel})
}

func (s *sorter) writeRun(_ int, pieces []piece) error {
	s.prepared.Do(s.prepareRuns)
	for _, p := range pieces {
		morsel := &vector.Vector{}
		morsel.Repeat(vector.Of(types.Int8, p.sequence).At(0), p.Len)
		p.Columns = append(p.Columns, morsel)
	}
	all := &relation{layout: s.runLayout}
	if err := s.concatenate(all, pieces); err != nil {
		return err
	}
	rows, err := s.sorted(&all.Batch, s.layout, s.keys)
	if err != nil {
		return err
	}
	run := s.file.newSpool(s.runLayout)
	s.mutex.Lock()
	s.runs = append(s.runs, run)
	s.mutex.Unlock()
	return s.inOrder(&all.Batch, rows, func(b *vector.Batch) error { return run.write(0, b) })
}

func (f *frame) inOrder(b *vector.Batch, rows []int32, push consumer) error {
	var gathered vector.Batch
	for some := range slices.Chunk(rows, f.BatchSize) {
		if err := push(gatherRows(&gathered, b, some)); err != nil {
			return err
		}
	}
	return nil
}

// merge gives some columns of all runs' rows, in order. If a block of each is too much, it first makes fewer and longer runs.
func (s *sorter) merge(columns []*expr.Column, push consumer) error {
	const bytesPerRun, mostAtOnce = 4 * blockBytes, 64
	atOnce := int(min(max(s.allowance(0)/bytesPerRun, 2), mostAtOnce))
	memory := account{query: s.query}
	defer memory.release()
	if err := memory.set(int64(min(atOnce, len(s.runs))) * bytesPerRun); err != nil {
		return err
	}
	for len(s.runs) > atOnce {
		file, longer := s.newSpillFile(s.file.node), []*spool(nil)
		for runs := range slices.Chunk(s.runs, atOnce) {
			run := file.newSpool(s.runLayout)
			if err := s.mergeRuns(runs, func(b *vector.Batch) error { return run.write(0, b) }); err != nil {
				file.close()
				return err
			}
			longer = append(longer, run)
		}
		s.file.close()
		s.file, s.runs = file, longer
	}
	var picked vector.Batch
	places := positions(columns, s.runLayout)
	return s.mergeRuns(s.runs, func(b *vector.Batch) error { return push(pick(&picked, b, places)) })
}

// runReader has the rows of one block of a run that are from next on.
type runReader struct {
	*spool
	unread     []block
	rows, keys vector.Batch
	next       int
}

// mergeRuns works in rounds. Each sorts the rows that come no later than the earliest end of a block that is in memory.
func (s *sorter) mergeRuns(runs []*spool, push consumer) error {
	readers := make([]*runReader, len(runs))
	for i, run := range runs {
		readers[i] = &runReader{spool: run, unread: run.blocks}
	}
	all, keyPlaces := positions(s.runLayout, s.runLayout), positions(keyColumns(s.runKeys), s.runLayout)
	round := emptyBatch(s.runLayout)
	for {
		readers = slices.DeleteFunc(readers, func(r *runReader) bool { return r.next == r.rows.Len && len(r.unread) == 0 })
		if len(readers) == 0 {
			return nil
		}
		for _, r := range readers {
			if r.next < r.rows.Len {
				continue
			}
			if err := r.read(&r.rows, r.unread[0], all); err != nil {
				return err
			}
			r.unread, r.next = r.unread[1:], 0
			pick(&r.keys, &r.rows, keyPlaces)
		}
		s.takeRound(readers, round)
		rows, err := s.sorted(round, s.runLayout, s.runKeys)
		if err == nil {
			err = s.inOrder(round, rows, push)
		}
		if err != nil {
			return err
		}
	}
}

func (s *sorter) takeRound(readers []*runReader, round *vector.Batch) {
	earliest := slices.MinFunc(readers, func(a, b *runReader) int {
		return compareRows(s.runKeys, &a.keys, a.keys.Len-1, &b.keys, b.keys.Len-1)
	})
	truncate(round)
	var view vector.Batch
	tooLate := 1 // rows that tie with the bound come before it only in earlier runs
	for _, r := range readers {
		end := r.next + sort.Search(r.rows.Len-r.next, func(i int) bool {
			return compareRows(s.runKeys, &r.keys, r.next+i, &earliest.keys, earliest.keys.Len-1) >= tooLate
		})
		if end > r.next {
			appendBatch(round, sliceRows(&view, &r.rows, r.next, end))
		}
		if r.next = end; r == earliest {
			tooLate = 0
		}
	}
}
