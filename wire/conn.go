package wire

import (
	"context"
	"errors"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/jackc/pgproto3/v2"
	"github.com/rs/zerolog"

	"github.com/pgsparkd/pgsparkd/internal/backend"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// farewellTimeout is how long a shutdown waits for a client to take its last bytes.
const farewellTimeout = time.Second

// conn is one client's connection, served by one goroutine.
type conn struct {
	server    *Server
	socket    net.Conn
	in        reader
	out       writer
	log       zerolog.Logger
	processID uint32
	secretKey []byte

	// alive ends at shutdown, or when the session is terminated.
	alive context.Context
	end   context.CancelCauseFunc

	session   backend.Session
	statement statementContext
	// skipping is set from an error in the extended protocol to the next Sync.
	skipping bool
}

func (c *conn) serve() {
	defer func() { _ = c.socket.Close() }()
	defer c.end(nil)
	defer c.statement.release()

	err := c.run()
	if c.alive.Err() != nil {
		c.out.sendError("FATAL", errShutdown)
	} else if fatal, ok := errors.AsType[*pgerr.Error](err); ok {
		c.log.Warn().Str("sqlstate", string(fatal.Code)).Err(fatal).Msg("connection ended by an error")
		c.out.sendError("FATAL", fatal)
	}
}

// run returns what ended the connection: a *pgerr.Error to tell the client, or
// a failure of the socket.
func (c *conn) run() (err error) {
	// A panic outside a statement leaves the session's state unknown.
	defer c.recoverTo(&err)
	defer func() {
		if c.session != nil {
			c.session.Close()
		}
	}()
	if err := c.logIn(); err != nil {
		return err
	}
	for c.out.err == nil && c.alive.Err() == nil {
		kind, body, err := c.in.message(maxMessageBytes)
		if err != nil || kind == 'X' {
			return err
		}
		handle := handlers[kind]
		switch {
		case kind == 'S':
			c.skipping = false
			c.ready()
		case handle == nil:
			return pgerr.New(pgerr.ProtocolViolation, "invalid frontend message type %d", kind)
		case c.skipping:
		case kind == 'Q' || kind == 'F': // these stand alone, with no Sync after them
			c.call(handle, body)
			c.ready()
		default:
			c.skipping = !c.call(handle, body)
		}
	}
	return c.out.err
}

// call handles one message, and tells the client if that fails.
func (c *conn) call(handle handler, body []byte) (ok bool) {
	err := func() (err error) {
		defer c.recoverTo(&err)
		defer c.statement.end()
		return handle(c, c.statement.begin(c.alive), body)
	}()
	if err != nil {
		c.fail(err)
	}
	return err == nil
}

func (c *conn) fail(err error) {
	// With the client gone or the server stopping, serve has the last word.
	if c.out.err == nil && c.alive.Err() == nil {
		failure := pgerr.From(err)
		if failure.Code == pgerr.InternalError {
			c.log.Error().Err(err).Msg("internal error")
		}
		c.out.sendError("ERROR", failure)
	}
	c.session.Fail()
}

func (c *conn) ready() {
	if c.alive.Err() != nil {
		return
	}
	status, err := c.session.Sync()
	if err != nil {
		c.fail(err)
	}
	c.out.send(&pgproto3.ReadyForQuery{TxStatus: status})
	c.out.flush()
}

// recoverTo, when deferred, turns a panic into an error.
func (c *conn) recoverTo(err *error) {
	if cause := recover(); cause != nil {
		c.log.Error().Bytes("stack", debug.Stack()).Msg("panic")
		*err = pgerr.New(pgerr.InternalError, "internal error: %v", cause)
	}
}

// interrupt wakes the connection's goroutine if it is waiting for the client.
func (c *conn) interrupt() {
	_ = c.socket.SetReadDeadline(time.Now())
	_ = c.socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
}

// statementContext is the context of a connection's calls. One serves call
// after call until it is cancelled, and a cancel between calls does nothing.
type statementContext struct {
	mu      sync.Mutex
	ctx     context.Context
	stop    context.CancelCauseFunc
	running bool
	// watched means that the call was running already when the server last looked.
	watched bool
}

func (s *statementContext) begin(parent context.Context) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx == nil || s.ctx.Err() != nil {
		s.ctx, s.stop = context.WithCancelCause(parent)
	}
	s.running, s.watched = true, false
	return s.ctx
}

func (s *statementContext) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = false
}

func (s *statementContext) cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running {
		s.stop(errCanceled)
	}
}

func (s *statementContext) release() {
	if s.stop != nil {
		s.stop(nil)
	}
}
