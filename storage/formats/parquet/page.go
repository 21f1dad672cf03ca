package parquet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/thrift/lib/go/thrift"
)

const dataPage, dictionaryPage, dataPageV2 = 0, 2, 3

// pageHeader is read here because the library's reader copies each page, checks no checksum and cannot skip.
type pageHeader struct {
	kind, size, storedSize int
	headerSize             int
	checksum               uint32
	hasChecksum            bool

	values   int
	encoding parquet.Encoding
	// The levels of a page of version 1 have encodings. In version 2 they have sizes, and are not compressed.
	definitionEncoding, repetitionEncoding parquet.Encoding
	definitionBytes, repetitionBytes       int
	isStoredPlain                          bool
}

func (h *pageHeader) isData() bool { return h.kind == dataPage || h.kind == dataPageV2 }

// thriftFields are the numbers and truth values of a struct, by their IDs.
type thriftFields [9]struct {
	value int
	isSet bool
}

func readPageHeader(data []byte) (h pageHeader, err error) {
	transport := &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(data)}
	var outer, inner thriftFields
	if err := readFields(thrift.NewTCompactProtocolConf(transport, limitTo(data)), &outer, &inner); err != nil {
		return h, damaged("a page's header cannot be read: %v", err)
	}
	h = pageHeader{
		kind: outer[1].value, size: outer[2].value, storedSize: outer[3].value, headerSize: len(data) - transport.Len(),
		checksum: uint32(outer[4].value), hasChecksum: outer[4].isSet, values: inner[1].value,
		encoding:           parquet.Encoding(inner[2].value),
		definitionEncoding: parquet.Encoding(inner[3].value), repetitionEncoding: parquet.Encoding(inner[4].value),
	}
	if h.kind == dataPageV2 {
		h.encoding, h.definitionBytes, h.repetitionBytes = parquet.Encoding(inner[4].value), inner[5].value, inner[6].value
		h.isStoredPlain = inner[7].isSet && inner[7].value == 0
	}
	if !outer[1].isSet || !outer[3].isSet || min(h.size, h.storedSize, h.values, h.definitionBytes, h.repetitionBytes) < 0 {
		return h, damaged("a page's header lacks a size, or has a negative one")
	}
	return h, nil
}

// limitTo says that no list or string can have more items than the data has bytes.
func limitTo(data []byte) *thrift.TConfiguration {
	return &thrift.TConfiguration{MaxMessageSize: int32(min(len(data)+1, math.MaxInt32))}
}

// readFields puts the fields of a struct that is within the struct in inner, unless that is nil.
func readFields(p *thrift.TCompactProtocol, fields, inner *thriftFields) error {
	ctx := context.Background()
	_, err := p.ReadStructBegin(ctx)
	for err == nil {
		var kind thrift.TType
		var id int16
		if _, kind, id, err = p.ReadFieldBegin(ctx); err != nil {
			break
		}
		switch isKnown := id >= 0 && int(id) < len(fields); {
		case kind == thrift.STOP:
			return p.ReadStructEnd(ctx)
		case isKnown && kind == thrift.I32:
			var n int32
			n, err = p.ReadI32(ctx)
			fields[id].value, fields[id].isSet = int(n), true
		case isKnown && kind == thrift.BOOL:
			var truth bool
			if truth, err = p.ReadBool(ctx); truth {
				fields[id].value = 1
			}
			fields[id].isSet = true
		case isKnown && kind == thrift.STRUCT && inner != nil:
			err = readFields(p, inner, nil)
		default:
			err = p.Skip(ctx, kind)
		}
	}
	return err
}

// extent is some pages of a column chunk, which are read and decoded together.
type extent struct {
	// dictionary is empty if the pages have none, or start with it.
	dictionary, pages byteRange
	// firstRow is the row of the group that the pages start with.
	firstRow, values int
	// size is that of the pages once they are decompressed.
	size int64
	// allowance is the most that their headers may claim for that. Some writers understate a chunk's size, but
	// a damaged header must not ask for gigabytes.
	allowance int64
	// keepsLittle means that only a few of the rows will be packed.
	keepsLittle bool
	// isCoded is set for a single page that has codes into the dictionary.
	isCoded bool
}

type byteRange struct{ start, end int64 }

func (r byteRange) len() int64 { return r.end - r.start }

// listPages reads the headers of a whole chunk. Where there are lists, the rows that it gives are slots.
func (whole extent) listPages(r io.ReaderAt) (*pageList, error) {
	list, rows := &pageList{}, 0
	for at := whole.pages.start; rows < whole.values; {
		h, err := readHeaderAt(r, byteRange{at, whole.pages.end})
		if err != nil {
			return nil, err
		}
		end := at + int64(h.headerSize+h.storedSize)
		page := extent{
			pages: byteRange{at, end}, firstRow: rows, values: h.values, size: int64(h.size), isCoded: isCoded(h.encoding),
		}
		switch {
		case end > whole.pages.end || h.isData() && h.values > whole.values-rows:
			return nil, damaged("a column chunk's pages do not agree with the footer")
		case h.kind == dictionaryPage:
			list.dictionary = page
		case h.isData() && h.values > 0:
			list.pages = append(list.pages, page)
			rows += h.values
		}
		at = end
	}
	return list, nil
}

// readHeaderAt reads more if it must, as a header may hold long statistics.
func readHeaderAt(r io.ReaderAt, within byteRange) (pageHeader, error) {
	const usual, longest = 512, 16 << 20
	for size := int64(usual); ; size *= 32 {
		data := make([]byte, max(min(size, within.len()), 0))
		if _, err := r.ReadAt(data, within.start); err != nil && !errors.Is(err, io.EOF) {
			return pageHeader{}, err
		}
		if h, err := readPageHeader(data); err == nil || size >= min(within.len(), longest) {
			return h, err
		}
	}
}
