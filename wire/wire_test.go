package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/xdg-go/scram"

	"github.com/pgsparkd/pgsparkd/internal/password"
)

// client sends raw bytes and reads back a line of text for each message.
type client struct {
	t      *testing.T
	socket net.Conn
	in     reader
	key    []byte
}

func readerOf(from io.Reader) reader {
	return reader{from: bufio.NewReader(from), maxMessage: 4 << 20, maxQuery: 1 << 10}
}

func dial(t *testing.T, address string) *client {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(time.Minute))
	return &client{t: t, socket: socket, in: readerOf(socket)}
}

func connect(t *testing.T, address string) *client {
	t.Helper()
	c := dial(t, address)
	c.send(startup(protocol30, asPostgres)).expect(welcome...)
	return c
}

const asPostgres = "user\x00postgres\x00\x00"

var welcome = []string{"R", "S database postgres", "K", "Z I"}

func packet(body string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(body)+4))) + body
}

func startup(code uint32, rest string) string {
	return packet(string(binary.BigEndian.AppendUint32(nil, code)) + rest)
}

func query(sql string) string { return "Q" + packet(sql+"\x00") }

func encode(messages ...pgproto3.FrontendMessage) string {
	var encoded []byte
	for _, m := range messages {
		encoded, _ = m.Encode(encoded)
	}
	return string(encoded)
}

func (c *client) send(data string) *client {
	c.t.Helper()
	if _, err := io.WriteString(c.socket, data); err != nil {
		c.t.Fatal(err)
	}
	return c
}

func (c *client) next() string {
	kind, body, err := c.in.message()
	if errors.Is(err, io.EOF) {
		return "closed"
	} else if err != nil {
		return err.Error()
	}
	switch kind {
	case 'E', 'N':
		var m pgproto3.ErrorResponse
		_ = m.Decode(body)
		if m.Position > 0 {
			return fmt.Sprintf("%s %s %s at %d", m.Severity, m.Code, m.Message, m.Position)
		}
		return m.Severity + " " + m.Code
	case 'D':
		var m pgproto3.DataRow
		_ = m.Decode(body)
		return fmt.Sprintf("D %s %t", m.Values[0], m.Values[1] == nil)
	case 'T':
		var m pgproto3.RowDescription
		_ = m.Decode(body)
		return fmt.Sprintf("T %s %d", m.Fields[0].Name, m.Fields[0].DataTypeOID)
	case 'C', 'S', 'Z':
		return strings.TrimSpace(string(kind) + " " + strings.ReplaceAll(string(body), "\x00", " "))
	case 'v', 't':
		return fmt.Sprintf("%c %x", kind, body)
	case 'K':
		c.key = bytes.Clone(body)
	}
	return string(kind)
}

func (c *client) expect(replies ...string) {
	c.t.Helper()
	for i, want := range replies {
		if got := c.next(); got != want {
			c.t.Fatalf("reply %d is %q, want %q", i, got, want)
		}
	}
}

var (
	bind    = &pgproto3.Bind{}
	execute = &pgproto3.Execute{}
	syncing = &pgproto3.Sync{}
)

var conversations = []struct {
	name, send string
	want       []string
}{
	{"rows", query("2"), []string{"D 0 true", "D 1 true", "C SELECT 2", "Z I"}},
	{"empty query", query(""), []string{"I", "Z I"}},
	{"error", query("fail") + query("0"), []string{"ERROR 42601 bad at 3", "Z E", "C SELECT 0", "Z I"}},
	{"panic inside a row", query("panic") + query("0"), []string{"D 0 true", "ERROR XX000", "Z E", "C SELECT 0", "Z I"}},
	{
		"extended protocol",
		encode(&pgproto3.Parse{Query: "echo"}, &pgproto3.Describe{ObjectType: 'S'},
			&pgproto3.Bind{Parameters: [][]byte{[]byte("a"), {}, nil}}, &pgproto3.Describe{ObjectType: 'P'},
			execute, &pgproto3.Close{ObjectType: 'P'}, syncing),
		[]string{"1", "t 000100000017", "T n 25", "2", "n", "C [a false][ false][ true]", "3", "Z I"},
	},
	{"row limit and Flush", encode(&pgproto3.Execute{MaxRows: 1}, &pgproto3.Flush{}), []string{"D 0 true", "s"}},
	{"negative row limit", encode(&pgproto3.Execute{MaxRows: 1 << 31}, syncing), []string{"I", "Z I"}},
	{
		"skipping to Sync",
		encode(&pgproto3.Parse{Query: "fail"}, execute, bind, &pgproto3.Query{String: "1"}, syncing, bind, syncing),
		[]string{"1", "ERROR 42601 bad at 3", "Z E", "2", "Z I"},
	},
	{"error without Sync", encode(&pgproto3.Describe{ObjectType: 'x'}, &pgproto3.Flush{}), []string{"ERROR 08P01"}},
	{"Query without a body", "Q" + packet(""), []string{"ERROR 08P01", "Z E"}},
	{
		"negative argument length", "B" + packet("\x00\x00\x00\x00\x00\x01\xff\xff\xff\xf0\x00\x00") + encode(syncing),
		[]string{"ERROR 08P01", "Z E"},
	},
	{"function call", "F" + packet(""), []string{"ERROR 0A000", "Z E"}},
	{"stray COPY messages", "d" + packet("x") + "c" + packet("") + "f" + packet("") + encode(syncing), []string{"Z I"}},
	{"unknown type", "?" + packet(""), []string{"FATAL 08P01", "closed"}},
	{"huge length", "Q\xff\xff\xff\xff", []string{"FATAL 08P01", "closed"}},
	{"long query", query(strings.Repeat("1", 600_000)) + query("0"), []string{"ERROR 54000", "Z E", "C SELECT 0", "Z I"}},
	{"long message that never comes", "B\x10\x00\x00\x00", []string{"ERROR 54000"}},
	{"tiny length", "Q\x00\x00\x00\x03", []string{"FATAL 08P01", "closed"}},
	{"Terminate", encode(&pgproto3.Terminate{}), []string{"closed"}},
}

func TestConversations(t *testing.T) {
	_, address := startServer(t, fakeConfig())
	for _, c := range conversations {
		t.Run(c.name, func(t *testing.T) { connect(t, address).send(c.send).expect(c.want...) })
	}
}

func TestLargeMessagesAndResults(t *testing.T) {
	_, address := startServer(t, fakeConfig())
	c := connect(t, address).send(query("30000"))
	for i := range 30000 {
		c.expect("D " + strconv.Itoa(i) + " true")
	}
	c.expect("C SELECT 30000", "Z I")

	long := strings.Repeat("0123456789", 300_000)
	c.send(encode(&pgproto3.Parse{Query: "echo"}, &pgproto3.Bind{Parameters: [][]byte{[]byte(long)}}, execute, syncing))
	c.expect("1", "2", "C ["+long+" false]", "Z I")
}

func TestRowsDoNotAllocate(t *testing.T) {
	w, rows := &writer{to: io.Discard}, &countingRows{20000, -1}
	if allocations := testing.AllocsPerRun(5, func() { _ = w.Rows(rows) }); allocations > float64(rows.Width()) {
		t.Errorf("%v allocations a batch", allocations)
	}
}

func TestStartup(t *testing.T) {
	_, address := startServer(t, fakeConfig())
	for name, c := range map[string]struct {
		send string
		want []string
	}{
		"protocol 3.2": {startup(protocol30+2, asPostgres), append([]string{"v 0003000000000000"}, welcome...)},
		"protocol option": {startup(protocol30, "_pq_.a\x00\x00"+
			asPostgres), append([]string{"v 00030000000000015f70715f2e6100"}, welcome...)},
		"protocol 2":      {startup(2<<16, ""), []string{"FATAL 0A000", "closed"}},
		"no user":         {startup(protocol30, "\x00"), []string{"FATAL 28000", "closed"}},
		"no terminator":   {startup(protocol30, "user\x00postgres\x00"), []string{"FATAL 08P01", "closed"}},
		"too long":        {"\x00\x01\x00\x00", []string{"FATAL 08P01", "closed"}},
		"session refuses": {startup(protocol30, "options\x00x\x00"+asPostgres), []string{"R", "FATAL 42704", "closed"}},
	} {
		t.Run(name, func(t *testing.T) { dial(t, address).send(c.send).expect(c.want...) })
	}
}

func TestEncryptionIsDeclined(t *testing.T) {
	_, address := startServer(t, fakeConfig())
	c := dial(t, address)
	for _, request := range []uint32{gssRequest, sslRequest} {
		if answer, err := c.send(startup(request, "")).in.from.ReadByte(); answer != 'N' {
			t.Fatalf("got %q, %v", answer, err)
		}
	}
	c.send(startup(protocol30, asPostgres)).expect(welcome...)
}

func withPassword(t testing.TB, right string) Config {
	verifier, err := password.Hash(right)
	if err != nil {
		t.Fatal(err)
	}
	config := fakeConfig()
	config.Credentials = func(role string) (scram.StoredCredentials, bool) {
		if role != "postgres" {
			return scram.StoredCredentials(password.Decoy(nil, role)), false
		}
		return scram.StoredCredentials(verifier), false
	}
	return config
}

func TestPassword(t *testing.T) {
	for _, right := range []string{"secret", "geheim ä", "bell\a"} {
		_, address := startServer(t, withPassword(t, right))
		logIn := func(role, password string) error {
			config, err := pgconn.ParseConfig("postgres://" + role + "@" + address + "?sslmode=disable")
			if err != nil {
				t.Fatal(err)
			}
			config.Password = password
			conn, err := pgconn.ConnectConfig(t.Context(), config)
			if err != nil {
				return err
			}
			return conn.Close(t.Context())
		}
		if err := logIn("postgres", right); err != nil {
			t.Error(err)
		}
		for role, attempt := range map[string]string{"postgres": "wrong", "other": right} {
			refusal, ok := errors.AsType[*pgconn.PgError](logIn(role, attempt))
			if !ok || refusal.Code != "28P01" || refusal.Message != `password authentication failed for user "`+role+`"` {
				t.Errorf("%s: got %v", role, refusal)
			}
		}
		dial(t, address).send(startup(protocol30, asPostgres)+query("1")).expect("R", "FATAL 08P01", "closed")
	}
}

func TestCancel(t *testing.T) {
	server, address := startServer(t, fakeConfig())
	c := connect(t, address)
	cancel := func(key []byte) { dial(t, address).send(startup(cancelRequest, string(key))).expect("closed") }

	c.send(query("wait")).expect("NOTICE 00000")
	wrongKey := bytes.Clone(c.key)
	wrongKey[7]++
	cancel(wrongKey)
	server.eachConn(func(c *conn) {
		c.statement.mu.Lock()
		defer c.statement.mu.Unlock()
		if c.statement.ctx != nil && c.statement.ctx.Err() != nil {
			t.Error("a wrong key cancelled the statement")
		}
	})
	cancel(c.key)
	c.expect("ERROR 57014", "Z E")

	cancel(c.key) // while idle
	c.send(query("0")).expect("C SELECT 0", "Z I")
}

func TestShutdown(t *testing.T) {
	server, address := startServer(t, fakeConfig())
	idle, busy, stalled := connect(t, address), connect(t, address), connect(t, address)
	busy.send(query("wait")).expect("NOTICE 00000")
	stalled.send(query("endless")).expect("D 0 true")
	if err := server.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	idle.expect("FATAL 57P01", "closed")
	busy.expect("FATAL 57P01", "closed")
}

// FuzzFraming holds the server to answering any bytes with whole messages and
// without a panic of its own.
func FuzzFraming(f *testing.F) {
	for _, c := range conversations {
		f.Add(startup(protocol30, asPostgres) + c.send[:min(len(c.send), 1000)])
	}
	f.Add(startup(sslRequest, "") + startup(protocol30, "user\x00guarded\x00\x00") +
		encode(&pgproto3.SASLInitialResponse{AuthMechanism: plainMechanism, Data: []byte("n,,n=,r=abc")},
			&pgproto3.SASLResponse{Data: []byte("c=biws,r=abc,p=AAAA")}))
	config := fakeConfig()
	config.Credentials = func(role string) (scram.StoredCredentials, bool) {
		return scram.StoredCredentials(password.Decoy(nil, role)), role == "postgres"
	}
	server := NewServer(config)
	f.Fuzz(func(t *testing.T, input string) {
		if strings.Contains(input, "wait") || strings.Contains(input, "panic") {
			t.Skip("the fake session would hang or panic")
		}
		output := &boundedBuffer{}
		socket, _ := net.Pipe()
		c := &conn{
			server: server, socket: timedSocket{Conn: socket}, secretKey: newSecretKey(),
			in: readerOf(strings.NewReader(input)), out: writer{to: output},
		}
		c.alive, c.end = context.WithCancelCause(t.Context())
		c.serve()
		replies := client{in: readerOf(bytes.NewReader(bytes.TrimLeft(output.Bytes(), "N")))}
		for reply := replies.next(); reply != "closed"; reply = replies.next() {
			if strings.HasSuffix(reply, "XX000") && reply[0] != 'C' || reply == io.ErrUnexpectedEOF.Error() {
				t.Fatal(reply)
			}
		}
	})
}

// boundedBuffer is a client that hangs up on a long result.
type boundedBuffer struct{ bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.Len() > flushBytes {
		return 0, io.ErrClosedPipe
	}
	return b.Buffer.Write(p)
}
