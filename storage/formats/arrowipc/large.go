package arrowipc

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/storage/formats/arrowconv"
)

// largeBatch is one that is more than a worker's share of memory, and so is decoded a piece at a time.
type largeBatch struct {
	header  batchHeader
	fields  []arrow.Field
	buffers []buffer
	disk    *memory.Disk

	// using is a lock that a cancelled statement stops waiting for. It guards the rest.
	using chan struct{}
	// spool has the compressed buffers decompressed, until so many rows have been served or none has for a while.
	spool    *memory.TempFile
	unserved int
	closing  *time.Timer
}

// buffer is where one lies in the file, and its size once it is decompressed.
type buffer struct {
	offset, storedSize, size int64
	isCompressed             bool
}

// divide chooses how many rows each piece of the batch has.
func (b *batch) divide(ctx context.Context, fields []arrow.Field) error {
	const mostPieces, leastCompressed = 1 << 16, 64 << 10
	b.pieceRows = pieceRows
	share, disk := arrowconv.ShareOf(b.file)
	isRemote := strings.Contains(b.file.Path(), "://")
	isSmall := b.size < leastCompressed || isRemote && b.size < share/16
	if isSmall || disk == nil || b.rows < 2 ||
		slices.ContainsFunc(fields, func(f arrow.Field) bool { return !canSlice(f.Type) }) {
		return nil
	}
	framed, err := readAt(b.file.Reader(ctx), b.offset, b.headerSize)
	if err != nil {
		return err
	}
	large := &largeBatch{header: headerOf(framed), fields: fields, disk: disk, using: make(chan struct{}, 1)}
	size, err := large.listBuffers(b.file.Reader(ctx), b.message)
	if err == nil && size > float64(share) {
		b.large = large
		b.pieceRows = min(max(int(float64(b.rows)*float64(share/2)/size), b.rows/mostPieces+1), pieceRows)
	}
	return err
}

// listBuffers returns their size in all.
func (l *largeBatch) listBuffers(r *io.SectionReader, m message) (total float64, _ error) {
	const prefixSize = 8
	_, n := l.header.batch.vector(buffersField)
	for i := range n {
		offset, size := l.header.pair(buffersField, i)
		if offset < 0 || size < 0 || size > m.size-m.headerSize-offset {
			return 0, arrowconv.Damaged("a buffer lies outside its batch")
		}
		b := buffer{offset: m.offset + m.headerSize + offset, storedSize: size, size: size}
		if l.header.isCompressed() && size >= prefixSize {
			prefix, err := readAt(r, b.offset, prefixSize)
			if err != nil {
				return 0, err
			}
			b = buffer{offset: b.offset + prefixSize, storedSize: size - prefixSize, size: size - prefixSize}
			if claimed := int64(binary.LittleEndian.Uint64(prefix)); claimed != storedPlain {
				b.size, b.isCompressed = max(claimed, 0), true
			}
		}
		l.buffers = append(l.buffers, b)
		total += float64(b.size)
	}
	return total, nil
}

// slice returns the parts of a message that has the batch's rows from start up to end.
func (b *batch) slice(ctx context.Context, memory *allocator, start, end int) ([][]byte, error) {
	const patience = 10 * time.Second
	l := b.large
	select {
	case l.using <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	defer func() { <-l.using }()
	if l.spool == nil {
		if err := l.decompress(b.file.Reader(ctx)); err != nil {
			return nil, err
		}
		l.unserved = b.rows
		l.closing = time.AfterFunc(patience, func() {
			l.using <- struct{}{}
			l.closeSpool()
			<-l.using
		})
	}
	l.closing.Reset(patience)
	s := &slicer{header: headerOf(slices.Clone(l.header.framed)), memory: memory}
	spooled := int64(0)
	for _, buffer := range l.buffers {
		if buffer.isCompressed {
			s.buffers = append(s.buffers, io.NewSectionReader(l.spool, spooled, buffer.size))
			spooled += buffer.size
		} else {
			s.buffers = append(s.buffers, io.NewSectionReader(b.file.Reader(ctx), buffer.offset, buffer.size))
		}
	}
	parts := s.slice(l.fields, start, end)
	l.unserved -= end - start
	if l.unserved <= 0 {
		l.closeSpool()
	}
	return parts, nil
}

func (l *largeBatch) closeSpool() {
	if l.spool != nil {
		l.closing.Stop()
		l.spool.Close()
		l.spool = nil
	}
}

// decompress makes the spool, which takes no file if nothing is compressed.
func (l *largeBatch) decompress(r io.ReaderAt) error {
	spool := l.disk.NewFile()
	for _, b := range l.buffers {
		if !b.isCompressed {
			continue
		}
		if err := l.decompressBuffer(spool, io.NewSectionReader(r, b.offset, b.storedSize), b.size); err != nil {
			spool.Close()
			return err
		}
	}
	l.spool = spool
	return nil
}

func (l *largeBatch) decompressBuffer(to io.Writer, stored *io.SectionReader, size int64) error {
	const codecField, zstdCodec, largestWindow, largestRead = 0, 1, 128 << 20, 1 << 20
	var r io.Reader = bufio.NewReaderSize(stored, int(min(stored.Size(), largestRead)))
	compression := l.header.batch.child(compressionField)
	if compression.GetByteSlot(slot(codecField), 0) == zstdCodec {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
		if err != nil {
			return err
		}
		defer decoder.Close()
		r = decoder
	} else {
		r = lz4.NewReader(r)
	}
	n, err := io.CopyBuffer(to, io.LimitReader(r, size), make([]byte, min(size, largestRead)+1))
	if err == nil && n < size {
		err = io.ErrUnexpectedEOF
	}
	return failure(err)
}
