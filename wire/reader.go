package wire

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/jackc/pgproto3/v2"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const (
	maxLoginMessageBytes = 10_000
	maxMessageBytes      = 256 << 20
	// keptBufferBytes is the most that a connection holds on to for reuse.
	keptBufferBytes = 1 << 20
)

// reader frames messages. pgproto3's own would allocate whatever a header asks for.
type reader struct {
	from   *bufio.Reader
	header [4]byte
	buffer []byte
	// lost is set when a statement finds the stream out of step, and ends the connection after it.
	lost error
}

// message reads a type byte and a packet.
func (r *reader) message(limit int) (kind byte, body []byte, err error) {
	if r.lost != nil {
		return 0, nil, r.lost
	}
	if kind, err = r.from.ReadByte(); err != nil {
		return 0, nil, err
	}
	body, err = r.packet(limit)
	return kind, body, err
}

// packet reads a length and a body, which is valid until the next read.
func (r *reader) packet(limit int) ([]byte, error) {
	if _, err := io.ReadFull(r.from, r.header[:]); err != nil {
		return nil, err
	}
	length := int64(binary.BigEndian.Uint32(r.header[:])) - int64(len(r.header))
	if length < 0 {
		return nil, pgerr.New(pgerr.ProtocolViolation, "invalid message length")
	}
	if length > int64(limit) {
		return nil, pgerr.New(pgerr.ProtocolViolation,
			"message of %d bytes is longer than the limit of %d bytes", length, limit)
	}
	// The buffer grows only as bytes arrive.
	body := r.buffer[:0]
	for len(body) < int(length) {
		have := len(body)
		step := min(int(length)-have, max(have, 8<<10))
		body = slices.Grow(body, step)[:have+step]
		if _, err := io.ReadFull(r.from, body[have:]); err != nil {
			return nil, err
		}
	}
	if cap(body) <= keptBufferBytes {
		r.buffer = body
	}
	return slices.Clip(body), nil
}

var errMalformed = pgerr.New(pgerr.ProtocolViolation, "invalid message format")

// decode fills message from body. pgproto3 panics on some malformed messages.
func decode(message pgproto3.FrontendMessage, body []byte) (err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	if message.Decode(body) != nil {
		return errMalformed
	}
	return nil
}
