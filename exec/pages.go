package exec

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/vector"
)

// pages finds rows by number: in one batch, or in a spool of which it keeps the last few blocks that it used.
type pages struct {
	len int
	page

	spool  *spool
	starts []int // of each block
	recent []page
	// err is that of the first block that could not be read. Its rows were given as NULLs.
	err error
}

// page is the rows from first on.
type page struct {
	first int
	rows  *vector.Batch
}

func (p page) has(row int) bool { return uint(row-p.first) < uint(p.rows.Len) }

func pagesOf(b *vector.Batch) *pages { return &pages{len: b.Len, page: page{rows: b}} }

func (s *spool) pages() *pages {
	p := &pages{spool: s, page: page{rows: &vector.Batch{}}}
	for _, b := range s.blocks {
		p.starts, p.len = append(p.starts, p.len), p.len+b.rows
	}
	return p
}

func (p *pages) at(column, row int) vector.Ref {
	if !p.has(row) {
		p.turnTo(row)
	}
	return p.rows.Columns[column].At(row - p.first)
}

// turnTo reads into fresh vectors, so that earlier values stay valid.
func (p *pages) turnTo(row int) {
	const kept = 8
	if i := slices.IndexFunc(p.recent, func(other page) bool { return other.has(row) }); i >= 0 {
		p.page = p.recent[i]
		p.recent = append(slices.Delete(p.recent, i, i+1), p.page)
		return
	}
	after, _ := slices.BinarySearch(p.starts, row+1)
	from, layout := p.spool.blocks[after-1], p.spool.layout
	p.page = page{p.starts[after-1], &vector.Batch{}}
	if err := p.spool.read(p.rows, from, positions(layout, layout)); err != nil {
		p.rows, p.err = nullRows(layout, from.rows), cmp.Or(p.err, err)
	}
	p.recent = append(p.recent[max(len(p.recent)+1-kept, 0):], p.page)
}

// slice makes into up to n rows from start on.
func (p *pages) slice(into *vector.Batch, start, n int) *vector.Batch {
	if !p.has(start) {
		p.turnTo(start)
	}
	return sliceRows(into, p.rows, start-p.first, min(start-p.first+n, p.rows.Len))
}

func (p *pages) gather(into *vector.Batch, columns []int, rows []int32) *vector.Batch {
	for i, column := range widen(into, len(columns), len(rows)).Columns {
		if p.spool == nil {
			column.Gather(p.rows.Columns[columns[i]], rows)
			continue
		}
		column.Reset(p.spool.layout[columns[i]].T, len(rows))
		for j, row := range rows {
			if column.SetRef(j, p.at(columns[i], int(row))); column.IsNull(j) {
				if err := p.rows.Columns[columns[i]].Err(int(row) - p.first); err != nil {
					column.Mark(j, err)
				}
			}
		}
	}
	return into
}

// same reports whether two rows are not distinct in the columns.
func (p *pages) same(columns []int, a, b int) bool {
	for _, column := range columns {
		if vector.Compare(p.at(column, a), p.at(column, b)) != 0 {
			return false
		}
	}
	return true
}
