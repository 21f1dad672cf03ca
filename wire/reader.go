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
	// longestFrame is PostgreSQL's limit. A longer one means that the stream is out of step.
	longestFrame = 1<<30 - 1
	// besidesText is room in a message for names and the types of parameters.
	besidesText = 512 << 10
	// keptBufferBytes is the most that a connection holds on to for reuse.
	keptBufferBytes = 1 << 20
)

// reader frames messages. pgproto3's own would allocate whatever a header asks for.
type reader struct {
	from   *bufio.Reader
	header [4]byte
	buffer []byte

	maxMessage, maxQuery int
	// refused is the length of a body that has yet to be skipped.
	refused int
	// lost is set when a statement finds the stream out of step, and ends the connection after it.
	lost error
}

// message reads a type byte and a body, which is valid until the next read.
// One that is over its limit is refused with 54000 at once, and skipped by the next call.
func (r *reader) message() (kind byte, body []byte, err error) {
	if r.lost != nil {
		return 0, nil, r.lost
	}
	if _, err := r.from.Discard(r.refused); err != nil {
		return 0, nil, err
	}
	r.refused = 0
	if kind, err = r.from.ReadByte(); err != nil {
		return 0, nil, err
	}
	length, err := r.length(longestFrame)
	if err != nil {
		return 0, nil, err
	}
	what, limit := "message", r.maxMessage
	if kind == 'Q' || kind == 'P' {
		what, limit = "query", min(limit, r.maxQuery)
	}
	if length > limit+besidesText {
		r.refused = length
		return kind, nil, pgerr.New(pgerr.ProgramLimitExceeded, "%s of %d bytes is longer than the limit of %d bytes", what,
			length, limit)
	}
	body, err = r.body(length)
	return kind, body, err
}

// packet reads a length and a body from a client that has not logged in.
func (r *reader) packet() ([]byte, error) {
	length, err := r.length(maxLoginMessageBytes)
	if err != nil {
		return nil, err
	}
	return r.body(length)
}

func (r *reader) length(limit int64) (int, error) {
	if _, err := io.ReadFull(r.from, r.header[:]); err != nil {
		return 0, err
	}
	length := int64(binary.BigEndian.Uint32(r.header[:])) - int64(len(r.header))
	if length < 0 {
		return 0, pgerr.New(pgerr.ProtocolViolation, "invalid message length")
	}
	if length > limit {
		return 0, pgerr.New(pgerr.ProtocolViolation, "message of %d bytes is longer than the limit of %d bytes", length, limit)
	}
	return int(length), nil
}

func (r *reader) body(length int) ([]byte, error) {
	// The buffer grows only as bytes arrive.
	body := r.buffer[:0]
	for len(body) < length {
		have := len(body)
		step := min(length-have, max(have, 8<<10))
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
