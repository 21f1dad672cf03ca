// Package wire speaks PostgreSQL's protocol, version 3.0. It logs clients in
// and passes their messages to a session; it knows no SQL.
//
// This package is not API: it may change in any release.
package wire

import (
	"bufio"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/xdg-go/scram"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/wire/backend"
)

// acceptRetryDelay lets descriptors be freed after a failure to accept.
const acceptRetryDelay = 100 * time.Millisecond

var (
	errCanceled = pgerr.New(pgerr.QueryCanceled, "canceling statement due to user request")
	errShutdown = pgerr.New(pgerr.AdminShutdown, "terminating connection due to administrator command")
)

// Config is what a Server needs.
type Config struct {
	Open backend.Opener
	// Credentials returns what a client that names a role must prove that it knows, unless it is trusted.
	Credentials func(role string) (_ scram.StoredCredentials, trusted bool)
	// Certificate, if it is set, offers TLS. It is asked for each connection.
	Certificate func() *tls.Certificate
	RequireTLS  bool

	MaxMessageBytes, MaxQueryBytes int
	// StallTimeout is for how long a client may take nothing of a result, or stop in the middle of a request. 0 is no limit.
	LoginTimeout, StallTimeout time.Duration

	// CountError, if it is set, is told of each error that a client is sent.
	CountError func(pgerr.Code)
	Log        zerolog.Logger
}

// Server serves clients on any number of listeners.
type Server struct {
	config Config

	// accepting ends when the server drains or shuts down.
	accepting     context.Context
	stopAccepting context.CancelFunc
	// alive ends at shutdown. It is the parent of every statement's context.
	alive   context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu            sync.Mutex
	conns         map[uint32]*conn
	lastProcessID uint32
	// arrivals are the clients that are logging in, oldest first.
	arrivals []*conn
}

// NewServer makes a server.
func NewServer(config Config) *Server {
	s := &Server{config: config, conns: map[uint32]*conn{}}
	s.alive, s.stop = context.WithCancelCause(context.Background())
	s.accepting, s.stopAccepting = context.WithCancel(s.alive)
	go s.watch()
	return s
}

// IsAccepting is false once the server drains or shuts down.
func (s *Server) IsAccepting() bool { return s.accepting.Err() == nil }

// Serve accepts clients until Drain or Shutdown, which close the listener, and then
// returns nil.
func (s *Server) Serve(listener net.Listener) error {
	defer context.AfterFunc(s.accepting, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.start(socket)
		case !s.IsAccepting():
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.config.Log.Warn().Err(err).Msg("cannot accept a connection")
			time.Sleep(acceptRetryDelay)
		}
	}
}

// Drain takes no more clients, and ends each session once it is idle outside a transaction.
// It returns when none is left, or ctx ends.
func (s *Server) Drain(ctx context.Context) {
	s.mu.Lock()
	s.stopAccepting()
	s.mu.Unlock()
	_ = s.wait(ctx)
}

// Shutdown stops running statements, tells each client why, and waits for the
// sessions to close. If ctx ends first, it drops the connections that are left.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stop(errShutdown)
	s.mu.Unlock()
	s.eachConn((*conn).interrupt)
	defer s.eachConn(func(c *conn) { _ = c.socket.Close() })
	return s.wait(ctx)
}

func (s *Server) wait(ctx context.Context) error {
	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Server) eachConn(visit func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.conns {
		visit(c)
	}
}

func (s *Server) start(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.IsAccepting() {
		_ = socket.Close()
		return
	}
	c := &conn{server: s, socket: timedSocket{Conn: socket}, processID: s.freeProcessID(), secretKey: newSecretKey()}
	c.in = reader{from: bufio.NewReader(&c.socket), maxMessage: s.config.MaxMessageBytes, maxQuery: s.config.MaxQueryBytes}
	c.out = writer{to: &c.socket}
	c.alive, c.end = context.WithCancelCause(s.alive)
	c.log = s.config.Log.With().Uint32("pid", c.processID).Stringer("client", socket.RemoteAddr()).Logger()
	s.arrive(c)
	s.conns[c.processID] = c
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c.processID)
	})
}

// freeProcessID stays within int4, the type that SQL shows it in.
func (s *Server) freeProcessID() uint32 {
	for {
		s.lastProcessID = s.lastProcessID%math.MaxInt32 + 1
		if s.conns[s.lastProcessID] == nil {
			return s.lastProcessID
		}
	}
}

func (s *Server) cancel(processID uint32, secretKey []byte) {
	s.mu.Lock()
	c := s.conns[processID]
	s.mu.Unlock()
	if c != nil && subtle.ConstantTimeCompare(c.secretKey, secretKey) == 1 {
		c.statement.cancel()
	}
}
