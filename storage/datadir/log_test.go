package datadir

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/pgsparkd/pgsparkd/internal/memory"
)

// logInMemory is a folder with just a log.
type logInMemory struct {
	Folder
	data []byte
}

func (l *logInMemory) Open(string, bool) (File, error) { return l, nil }
func (*logInMemory) Truncate(int64) error              { return nil }
func (*logInMemory) Sync() error                       { return nil }
func (*logInMemory) Close() error                      { return nil }

func (l *logInMemory) ReadAt(into []byte, offset int64) (int, error) {
	return bytes.NewReader(l.data).ReadAt(into, offset)
}

func (l *logInMemory) WriteAt(data []byte, offset int64) (int, error) {
	if copy(l.data[offset:], data) < len(data) {
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}

// FuzzLog damages a log. It must then be refused, or give records as they were written:
// all of them, if a later one that is whole says that they were synced.
// Whatever a record holds, replaying it must not panic.
func FuzzLog(f *testing.F) {
	const table = `{"LastOID":16390,"Objects":[{"OID":16387,"Kind":"table","Schema":"public","Name":"t","Parts":[[1,3]]}],"Segments":[{"ID":1,"Rows":3}],` +
		`"Deletions":[{"ID":2,"Rows":3,"Bits":"AQ=="},{"ID":3,"Rows":3,"Base":2,"Added":[2]}]}`
	f.Add([]byte(table), uint16(0), []byte{}, uint16(0))
	f.Add([]byte(`{"Objects":[{"OID":16387,"Kind":"table","Schema":"public","Name":"t"}],`+
		`"Tables":[{"OID":16387,"Removed":[2],"Added":[{"At":0,"Segment":{"ID":1,"Rows":3,"FirstCtid":1}}],`+
		`"Deleted":[{"Segment":1,"Rows":"OjAAAAEAAAAAAAAAEAAAAAEA"}]}]}`), uint16(0), []byte{}, uint16(0))
	f.Add([]byte(table), uint16(70), []byte(frameMark), uint16(0))
	f.Add([]byte(`{"Dropped":[2200]}`), uint16(3), []byte("9"), uint16(5))
	f.Add([]byte(`{"Objects":[{}],"Segments":[null]}`), uint16(0), []byte{}, uint16(0))
	f.Fuzz(func(t *testing.T, payload []byte, at uint16, damage []byte, cut uint16) {
		written, data, lastStart := [][]byte{[]byte("{}"), payload, []byte("{}")}, fmt.Appendf(nil, logHeader, FormatVersion), 0
		data = appendFrame(data, nil, 0)
		written = slices.DeleteFunc(written, func(payload []byte) bool { return len(payload) == 0 })
		for _, payload := range written {
			lastStart, data = len(data), appendFrame(data, payload, int64(len(data)))
		}
		last := slices.Clone(data[lastStart:])
		copy(data[int(at)%len(data):], damage)
		data = data[:len(data)-int(cut)%len(data)]
		lastIsWhole := len(data) > lastStart && bytes.Equal(data[lastStart:], last)

		_, read, err := openLog(&logInMemory{data: data})
		if err != nil {
			return
		}
		if len(read) > len(written) || !slices.EqualFunc(read, written[:len(read)], bytes.Equal) ||
			lastIsWhole && len(read) < len(written) {
			t.Fatalf("read %q of %q", read, written)
		}
		if c, err := newStore(nil, memory.NewBudget(1<<30), nil).replay(read); (c == nil) == (err == nil) {
			t.Fatalf("replayed to %v, %v", c, err)
		}
	})
}
