package exec

import (
	"github.com/pgsparkd/pgsparkd/exec/internal/keys"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// partCount is how many ways rows are split each time that they do not fit.
const partCount = 16

// parts spools rows by the hash of their keys, so that equal keys meet in a part that is small enough to hold.
type parts struct {
	spools    [partCount]*spool
	keyPlaces []int
	// level counts how often the rows have been split. Each level splits by another hash.
	level   int
	writers []*partWriter // by worker
}

// partWriter gathers one worker's rows into blocks.
type partWriter struct {
	keys.Splitter
	waiting        [partCount]*vector.Batch
	bytes          [partCount]int64
	keys, gathered vector.Batch
}

func (f *frame) newParts(file *spillFile, layout, keyColumns []*expr.Column, level int) *parts {
	p := &parts{keyPlaces: positions(keyColumns, layout), level: level, writers: make([]*partWriter, f.threads)}
	for i := range p.spools {
		p.spools[i] = file.newSpool(layout)
	}
	return p
}

func (p *parts) add(worker int, b *vector.Batch) error {
	if p.writers[worker] == nil {
		p.writers[worker] = &partWriter{}
	}
	w := p.writers[worker]
	if err := raise(pick(&w.keys, b, p.keyPlaces).Columns...); err != nil {
		return err
	}
	for part, rows := range w.Split(w.keys.Columns, b.Len, p.level, partCount) {
		s := p.spools[part]
		if w.waiting[part] == nil {
			w.waiting[part] = emptyBatch(s.layout)
		}
		if len(rows) == 0 {
			continue
		}
		waiting := w.waiting[part]
		if waiting.Len+len(rows) > s.file.query.BatchSize || w.bytes[part] > blockBytes/2 {
			if err := s.write(0, waiting); err != nil {
				return err
			}
			truncate(waiting)
			w.bytes[part] = 0
		}
		appendBatch(waiting, gatherRows(&w.gathered, b, rows))
		w.bytes[part] += flatSize(&w.gathered)
	}
	return nil
}

func (p *parts) addAll(worker int, pieces []piece) error {
	for _, piece := range pieces {
		if err := p.add(worker, piece.Batch); err != nil {
			return err
		}
	}
	return nil
}

// finish writes the rows that are still waiting.
func (p *parts) finish() error {
	for _, w := range p.writers {
		for part := 0; w != nil && part < partCount; part++ {
			if err := p.spools[part].write(0, w.waiting[part]); err != nil {
				return err
			}
		}
	}
	clear(p.writers)
	return nil
}

// all returns the rows of all parts.
func (p *parts) all() *spool {
	var blocks []block
	for _, s := range p.spools {
		blocks = append(blocks, s.blocks...)
	}
	return p.spools[0].with(blocks)
}
