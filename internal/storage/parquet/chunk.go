package parquet

import (
	"bytes"
	"context"
	"io"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// decoder holds one column chunk on its way to a vector, in buffers that are reused.
type decoder struct {
	compressed []byte
	pages      arena

	// There is a level for each slot: a value, a NULL or an empty list.
	slots                    int
	definitions, repetitions []uint8

	// A chunk is in codes until a page is not dictionary-coded, and in plain from then on.
	dictionary, plain values
	codes             []int32

	rows          []int32
	dense, spread vector.Vector
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func (d *decoder) readChunk(ctx context.Context, f *File, r io.ReaderAt, group int, c *column) error {
	stored := f.footer.RowGroups[group].Columns[c.leaf]
	chunk := stored.MetaData
	switch {
	case stored.GetFilePath() != "":
		return pgerr.Unsupported("a column that is kept in another file")
	case chunk.NumValues > math.MaxInt32:
		return pgerr.New(pgerr.ProgramLimitExceeded, "a row group has more than %d values of one column", math.MaxInt32)
	}
	start := chunk.DataPageOffset
	if offset := chunk.GetDictionaryPageOffset(); offset > 0 && (offset < start || start == 0) {
		start = offset
	}
	// Early writers left the header of the dictionary page out of the chunk's size.
	const largestDictionaryHeader = 100
	d.compressed = d.compressed[:0]
	if _, err := r.ReadAt(extend(&d.compressed, int(min(chunk.TotalCompressedSize+largestDictionaryHeader, f.size-start))), start); err != nil {
		return err
	}
	d.pages.reset(chunk.TotalUncompressedSize)
	pages, err := file.NewPageReader(chunkBytes{bytes.NewBuffer(d.compressed)}, chunk.NumValues, compress.Compression(chunk.Codec), &d.pages, nil)
	if err != nil {
		return pgerr.Unsupported("the compression %s", chunk.Codec)
	}

	d.slots, d.definitions, d.repetitions, d.codes = 0, d.definitions[:0], d.repetitions[:0], d.codes[:0]
	d.dictionary.reset()
	d.plain.reset()
	for pages.Next() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := d.readPage(c, pages.Page(), int(chunk.NumValues)-d.slots); err != nil {
			return err
		}
	}
	switch {
	case pages.Err() != nil:
		return damaged("%v", pages.Err())
	case int64(d.slots) != chunk.NumValues:
		return damaged("a column chunk has %d values where the footer says %d", d.slots, chunk.NumValues)
	}
	return nil
}

func (d *decoder) readPage(c *column, page file.Page, slotsLeft int) error {
	data, n := slices.Clip(page.Data()), int(page.NumValues())
	if _, ok := page.(*file.DictionaryPage); ok {
		if n > 8*len(data) || d.dictionary.len() > 0 {
			return damaged("a dictionary page is too short, or is not the first")
		}
		d.dictionary.appendPlain(c, data, n)
		return nil
	}
	if n > slotsLeft {
		return damaged("a column chunk has more values than the footer says")
	}
	repetitions, definitions, data, err := splitLevels(c, page, data)
	if err != nil {
		return err
	}
	d.slots += n
	if c.isList {
		decodeHybrid(extend(&d.repetitions, n), repetitions, 1)
	}
	if c.valueLevel > 0 {
		levels := extend(&d.definitions, n)
		decodeHybrid(levels, definitions, bits.Len8(c.valueLevel))
		n = bytes.Count(levels, []byte{c.valueLevel})
	}
	if n == 0 {
		return nil
	}
	return d.readValues(c, parquet.Encoding(page.Encoding()), data, n)
}

func splitLevels(c *column, page file.Page, data []byte) (repetitions, definitions, rest []byte, err error) {
	if v2, ok := page.(*file.DataPageV2); ok {
		middle := v2.RepetitionLevelByteLen()
		end := middle + v2.DefinitionLevelByteLen()
		return data[:middle:middle], data[middle:end:end], data[end:], nil
	}
	v1 := page.(*file.DataPageV1)
	if c.isList && v1.RepetitionLevelEncoding() != parquet.Encodings.RLE || c.valueLevel > 0 && v1.DefinitionLevelEncoding() != parquet.Encodings.RLE {
		return nil, nil, nil, pgerr.Unsupported("the encoding BIT_PACKED")
	}
	if c.isList {
		repetitions, data = cutPrefixed(data)
	}
	if c.valueLevel > 0 {
		definitions, data = cutPrefixed(data)
	}
	return repetitions, definitions, data, nil
}

// byteStreamSplit has no name in the library.
const byteStreamSplit parquet.Encoding = 9

func (d *decoder) readValues(c *column, encoding parquet.Encoding, data []byte, n int) error {
	e := parquet.Encodings
	isCoded := encoding == e.RLEDict || encoding == e.PlainDict
	if isCoded {
		decodeHybrid(extend(&d.codes, n), data[1:], int(data[0]))
	}
	if !isCoded || d.plain.len() > 0 {
		d.plain.appendEntries(&d.dictionary, d.codes)
		d.codes = d.codes[:0]
	}
	switch {
	case isCoded:
	case encoding == e.Plain:
		d.plain.appendPlain(c, data, n)
	case encoding == byteStreamSplit:
		d.plain.appendPlain(c, joinStreams(data, n, c.width), n)
	case encoding == e.RLE && c.physical == parquet.Types.Boolean:
		runs, _ := cutPrefixed(data)
		decodeHybrid(extend(&d.plain.ints, n), runs, 1)
	case encoding == e.DeltaBinaryPacked && !c.holdsStrings():
		d.plain.appendDeltas(c, data, n)
	case encoding == e.DeltaLengthByteArray && c.holdsStrings():
		d.plain.appendDeltaLengths(data, n)
	case encoding == e.DeltaByteArray && c.holdsStrings():
		d.plain.appendDeltaStrings(data, n)
	default:
		return pgerr.Unsupported("encoding %d for %s", encoding, c.physical)
	}
	return nil
}

// chunkBytes gives the page reader bytes that are already in memory.
type chunkBytes struct{ *bytes.Buffer }

func (c chunkBytes) Peek(n int) ([]byte, error) { return c.Bytes()[:min(n, c.Len())], nil }
func (c chunkBytes) Discard(n int) (int, error) { return len(c.Next(n)), nil }

// arena holds a chunk's decompressed pages until the next chunk is read.
type arena struct {
	block []byte
	// allowance stops a damaged page header from asking for gigabytes.
	allowance int64
}

func (a *arena) reset(expected int64) {
	// The library rounds each page up to 64 bytes.
	a.block, a.allowance = slices.Grow(a.block[:0], int(expected+expected/64)), 8*expected+1<<20
}

func (a *arena) Allocate(size int) []byte {
	if a.allowance -= int64(size); a.allowance < 0 {
		panic(errPageSize)
	}
	if size > cap(a.block)-len(a.block) {
		return make([]byte, size)
	}
	return slices.Clip(extend(&a.block, size))
}

func (a *arena) Reallocate(size int, old []byte) []byte {
	block := a.Allocate(size)
	copy(block, old)
	return block
}

func (a *arena) Free([]byte) {}
