package exec

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// spillFile has the spools of one operator.
type spillFile struct {
	*memory.TempFile
	query *query
	node  plan.Node
}

func (q *query) newSpillFile(node plan.Node) *spillFile {
	return &spillFile{q.Lease.Disk.NewFile(), q, node}
}

func (s *spillFile) close() {
	if s.query.Profile != nil {
		s.query.Profile.of(s.node).spilled.Add(s.Size())
	}
	s.Close()
}

// spool is rows that an operator has set aside: blocks on disk, and then batches
// in memory. Many workers may write it, and afterwards it can be run as a plan.
type spool struct {
	layout []*expr.Column
	file   *spillFile

	mutex  sync.Mutex
	blocks []block

	held      []*vector.Batch
	heldBytes int64
}

// block is up to a batch of rows, whose columns are encoded one after another.
type block struct {
	offset      int64
	size, rows  int
	sequence    int64
	memoryBytes int64
	// marks stay in memory, by column. Nearly always there are none.
	marks [][]error
}

// blockBytes bounds a block in memory, unless it is a single row.
const blockBytes = 256 << 10

func (s *spillFile) newSpool(layout []*expr.Column) *spool { return &spool{layout: layout, file: s} }

func (s *spool) Columns() []*expr.Column                                            { return s.layout }
func (s *spool) Inputs() []plan.Node                                                { return nil }
func (s *spool) Map(func(plan.Node) plan.Node, func(expr.Expr) expr.Expr) plan.Node { return s }

// with returns a spool of other blocks of the same file.
func (s *spool) with(blocks []block) *spool {
	return &spool{layout: s.layout, file: s.file, blocks: blocks}
}

func (s *spool) rows() (rows int) {
	for _, b := range s.blocks {
		rows += b.rows
	}
	return rows
}

// hold keeps a copy of b in memory. Its batches are bounded, so that no step takes long to grow one.
func (s *spool) hold(b *vector.Batch) {
	if b.Len == 0 {
		return
	}
	if len(s.held) == 0 || s.held[len(s.held)-1].Len >= 8*morselRows {
		s.held = append(s.held, emptyBatch(s.layout))
	} else {
		s.heldBytes -= batchSize(s.held[len(s.held)-1])
	}
	last := s.held[len(s.held)-1]
	appendBatch(last, b)
	s.heldBytes += batchSize(last)
}

// writeHeld moves the rows in memory to disk, if there are enough for a block.
func (s *spool) writeHeld() error {
	if len(s.held) == 0 || s.held[0].Len < s.file.query.BatchSize && s.heldBytes < blockBytes {
		return nil
	}
	for _, b := range s.held {
		if err := s.write(0, b); err != nil {
			return err
		}
	}
	s.held, s.heldBytes = nil, 0
	return nil
}

var blockBuffers = sync.Pool{New: func() any { return new([]byte) }}

// write adds rows that come from the morsel with that sequence number.
func (s *spool) write(sequence int64, b *vector.Batch) error {
	if b.Len == 0 {
		return nil
	}
	var view vector.Batch
	rows := s.file.query.BatchSize
	if b.Len <= rows {
		bytes := flatSize(b)
		if bytes <= blockBytes || b.Len == 1 {
			return s.writeBlock(block{rows: b.Len, sequence: sequence, memoryBytes: bytes}, b)
		}
		rows = max(int(int64(b.Len)*blockBytes/bytes)*3/4, 1)
	}
	for start := 0; start < b.Len; start += rows {
		if err := s.write(sequence, sliceRows(&view, b, start, min(start+rows, b.Len))); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) writeBlock(written block, b *vector.Batch) (err error) {
	if err := s.file.query.betweenBatches(); err != nil {
		return err
	}
	buffer := blockBuffers.Get().(*[]byte)
	defer blockBuffers.Put(buffer)
	data := (*buffer)[:0]
	for i, column := range b.Columns {
		start := len(data)
		data = vector.Pack(column).AppendEncoded(binary.LittleEndian.AppendUint64(data, 0))
		binary.LittleEndian.PutUint64(data[start:], uint64(len(data)-start))
		if raise(column) != nil {
			written.marks = append(append(written.marks, make([][]error, i-len(written.marks))...), slices.Clone(column.Marks()))
		}
	}
	*buffer, written.size = data, len(data)
	if written.offset, err = s.file.Append(data); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.blocks = append(s.blocks, written)
	return nil
}

func (s *spool) writeAll(pieces []piece) error {
	for _, p := range pieces {
		if err := s.write(p.sequence, p.Batch); err != nil {
			return err
		}
	}
	return nil
}

// putInOrder sorts the blocks that several workers wrote by their morsels.
func (s *spool) putInOrder() {
	slices.SortStableFunc(s.blocks, func(a, b block) int { return cmp.Compare(a.sequence, b.sequence) })
}

// read makes into the columns at some places of a block.
func (s *spool) read(into *vector.Batch, from block, places []int) error {
	if err := s.file.query.betweenBatches(); err != nil {
		return err
	}
	buffer := blockBuffers.Get().(*[]byte)
	defer blockBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], from.size)[:from.size]
	if err := s.file.Read(*buffer, from.offset); err != nil {
		return err
	}
	for i, column := range widen(into, len(places), from.rows).Columns {
		data := *buffer
		for range places[i] {
			data = data[binary.LittleEndian.Uint64(data):]
		}
		packed, err := vector.DecodePacked(s.layout[places[i]].T, data[8:binary.LittleEndian.Uint64(data)])
		if err != nil {
			return err
		}
		packed.Read(column, 0, from.rows)
		for row := 0; places[i] < len(from.marks) && row < len(from.marks[places[i]]); row++ {
			if mark := from.marks[places[i]][row]; mark != nil {
				column.Mark(row, mark)
			}
		}
	}
	return nil
}

func (f *frame) scanSpool(s *spool, columns []*expr.Column, to sink) error {
	const blocksPerMorsel = morselRows / vector.BatchSize
	places := positions(columns, s.layout)
	if len(s.blocks) > 0 {
		morsels := slices.Collect(slices.Chunk(s.blocks, blocksPerMorsel))
		err := f.parallel(len(morsels), to, func(push consumer) func(int) error {
			var b vector.Batch
			return func(i int) (err error) {
				for _, from := range morsels[i] {
					if err = s.read(&b, from, places); err == nil {
						err = push(&b)
					}
					if err != nil {
						return err
					}
				}
				return nil
			}
		})
		if err != nil {
			return err
		}
	}
	for _, b := range s.held {
		if err := f.emit(pick(&vector.Batch{}, b, places), to); err != nil {
			return err
		}
	}
	return nil
}
