package arrowipc

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/storage/formats/arrowconv"
)

// The library can only read a batch's number of rows with its body, and trusts every length
// in a schema. So the messages' headers, which are FlatBuffers, are looked at here first.

const schemaMessage, dictionaryMessage, batchMessage = 1, 2, 3

// message is where a message is in a file, and what its header says.
type message struct {
	offset, size int64
	headerSize   int64
	kind         byte
	rows         int
	dictionary   int64
	isDelta      bool
}

const magic, continuation = "ARROW1", math.MaxUint32

var errCutShort = errors.Join(pgerr.New(pgerr.DataCorrupted, "it is not an Arrow file, or it is cut short"),
	extensions.ErrCutShort)

// object is a table of FlatBuffers, whose fields are numbered from 0.
type object struct{ flatbuffers.Table }

func rootOf(data []byte) object {
	return object{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (o object) at(position flatbuffers.UOffsetT) object {
	return object{flatbuffers.Table{Bytes: o.Bytes, Pos: o.Indirect(position)}}
}

func (o object) child(field int) object {
	return o.at(o.Pos + flatbuffers.UOffsetT(o.Offset(slot(field))))
}

// vector returns where a field's items start, and how many there are.
func (o object) vector(field int) (start flatbuffers.UOffsetT, n int) {
	offset := flatbuffers.UOffsetT(o.Offset(slot(field)))
	if offset == 0 {
		return 0, 0
	}
	if n = o.VectorLen(offset); n > len(o.Bytes) {
		panic("a list is longer than its message")
	}
	return o.Vector(offset), n
}

func readAt(r *io.SectionReader, offset, size int64) ([]byte, error) {
	const longestHeader = 64 << 20
	if offset < 0 || size < 0 || size > min(r.Size()-offset, longestHeader) {
		return nil, errCutShort
	}
	data := make([]byte, size)
	_, err := r.ReadAt(data, offset)
	return data, err
}

// readIndex returns the schema's message, and the others in the order in which they apply.
func readIndex(r *io.SectionReader) (schema []byte, messages []message, err error) {
	start, err := readAt(r, 0, int64(len(magic)))
	switch {
	case err != nil:
		return nil, nil, err
	case string(start) == magic:
		return readFileIndex(r)
	case string(start[:4]) == "FEA1":
		return nil, nil, pgerr.Unsupported("version 1 of Feather")
	}
	// A stream need not mark its end.
	for offset := int64(0); offset < r.Size(); {
		m, err := readMessage(r, offset)
		if err != nil {
			return nil, nil, err
		} else if m.kind == 0 && r.Size()-offset > 8 {
			return nil, nil, arrowconv.Damaged("there is more after the end of its stream")
		} else if m.kind == 0 {
			break
		}
		messages, offset = append(messages, m), offset+m.size
	}
	if len(messages) == 0 || messages[0].kind != schemaMessage {
		return nil, nil, errCutShort
	}
	schema, err = readAt(r, 0, messages[0].size)
	return schema, messages[1:], err
}

func readFileIndex(r *io.SectionReader) (schema []byte, messages []message, err error) {
	const tailSize, blockSize = 4 + int64(len(magic)), 24
	tail, err := readAt(r, r.Size()-tailSize, tailSize)
	if err != nil || string(tail[4:]) != magic {
		return nil, nil, errors.Join(err, errCutShort)
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	data, err := readAt(r, r.Size()-tailSize-size, size)
	if err != nil {
		return nil, nil, err
	}
	footer := rootOf(data)
	for _, field := range []int{2, 3} { // dictionaries, then batches
		blocks, n := footer.vector(field)
		for i := range n {
			m, err := readMessage(r, footer.GetInt64(blocks+flatbuffers.UOffsetT(i*blockSize)))
			if err != nil {
				return nil, nil, err
			} else if m.kind != dictionaryMessage && m.kind != batchMessage {
				return nil, nil, arrowconv.Damaged("its footer points at no batch")
			}
			messages = append(messages, m)
		}
	}
	return schemaOf(footer), messages, nil
}

// schemaOf makes a message that points at a footer's schema. Not all writers put a sound one at the file's start.
func schemaOf(footer object) []byte {
	const prefix, version5 = 32, 4
	le := binary.LittleEndian
	m := le.AppendUint32(le.AppendUint32(nil, continuation), uint32(prefix+len(footer.Bytes)))
	m = le.AppendUint32(m, 16)                       // the root
	for _, n := range []uint16{10, 12, 4, 6, 8, 0} { // its layout: two sizes, the places of three fields, and padding
		m = le.AppendUint16(m, n)
	}
	m = append(le.AppendUint16(le.AppendUint32(m, 12), version5), schemaMessage, 0)
	m = le.AppendUint32(le.AppendUint32(m, 8+uint32(footer.child(1).Pos)), 0)
	return append(m, footer.Bytes...)
}

// frame returns the size of a message's prefix, and of its header. Early writers had no continuation mark.
func frame(start []byte) (prefix, size int64) {
	if prefix = 4; binary.LittleEndian.Uint32(start) == continuation {
		prefix = 8
	}
	return prefix, int64(binary.LittleEndian.Uint32(start[prefix-4:]))
}

// readMessage returns no kind at the mark that ends a stream.
func readMessage(r *io.SectionReader, offset int64) (m message, err error) {
	start, err := readAt(r, offset, min(8, r.Size()-offset))
	if err != nil || len(start) < 8 && string(start) != "\x00\x00\x00\x00" {
		return m, errors.Join(err, errCutShort)
	}
	prefix, size := frame(start)
	if size == 0 {
		return m, nil
	}
	data, err := readAt(r, offset+prefix, size)
	if err != nil {
		return m, err
	}
	root := rootOf(data)
	body, header := root.GetInt64Slot(slot(3), 0), root.child(2)
	m = message{offset: offset, size: prefix + size + body, headerSize: prefix + size, kind: root.GetByteSlot(slot(1), 0)}
	switch first := header.GetInt64Slot(slot(0), 0); {
	case body < 0 || body > r.Size()-offset-prefix-size:
		return m, errCutShort
	case m.kind == dictionaryMessage:
		m.dictionary, m.isDelta = first, header.GetBoolSlot(slot(2), false)
		err = checkLengths(header.child(1), m.size)
	case m.kind == batchMessage && first >= 0 && first <= math.MaxInt32:
		m.rows, err = int(first), checkLengths(header, m.size)
	case m.kind != schemaMessage || offset > 0:
		return m, arrowconv.Damaged("a message is of no known kind")
	}
	return m, err
}

// checkLengths bounds the work that a batch of some bytes can ask for: a column of NULLs or of runs may claim any length.
func checkLengths(batch object, bytes int64) error {
	const alwaysAllowed, mostPerByte, nodeSize = 1 << 22, 10_000, 16
	longest := batch.GetInt64Slot(slot(0), 0)
	nodes, n := batch.vector(1)
	for i := range n {
		longest = max(longest, batch.GetInt64(nodes+flatbuffers.UOffsetT(i*nodeSize)))
	}
	if longest > max(alwaysAllowed, mostPerByte*bytes) {
		return pgerr.New(pgerr.ProgramLimitExceeded,
			"a batch of %d bytes claims %d values, which is more than %d for each byte", bytes, longest, mostPerByte)
	}
	return nil
}
