// Package wire speaks PostgreSQL's protocol, version 3.0. It logs clients in
// and passes their messages to a session; it knows no SQL.
//
// This package is not API: it may change in any release.
package wire

import (
	"bufio"
	"context"
	"crypto/subtle"
	"errors"
	"math"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/xdg-go/scram"

	"github.com/pgsparkd/pgsparkd/internal/backend"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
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
	// Password is that of the role postgres. If it is empty, all are trusted.
	Password string
	Log      zerolog.Logger
}

// Server serves clients on any number of listeners.
type Server struct {
	open     backend.Opener
	verifier *scram.Server // nil when clients are trusted
	log      zerolog.Logger

	// alive ends at shutdown. It is the parent of every statement's context.
	alive   context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu            sync.Mutex
	conns         map[uint32]*conn
	lastProcessID uint32
}

// NewServer makes a server. It keeps only a salted hash of the password.
func NewServer(config Config) (*Server, error) {
	s := &Server{open: config.Open, log: config.Log, conns: map[uint32]*conn{}}
	if config.Password != "" {
		var err error
		if s.verifier, err = newVerifier(config.Password); err != nil {
			return nil, err
		}
	}
	s.alive, s.stop = context.WithCancelCause(context.Background())
	go s.watch()
	return s, nil
}

// Serve accepts clients until Shutdown, which closes the listener, and then
// returns nil.
func (s *Server) Serve(listener net.Listener) error {
	defer context.AfterFunc(s.alive, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.start(socket)
		case s.alive.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.log.Warn().Err(err).Msg("cannot accept a connection")
			time.Sleep(acceptRetryDelay)
		}
	}
}

// Shutdown stops running statements, tells each client why, and waits for the
// sessions to close. If ctx ends first, it drops the connections that are left.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stop(errShutdown)
	s.mu.Unlock()
	s.eachConn((*conn).interrupt)

	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		s.eachConn(func(c *conn) { _ = c.socket.Close() })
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
	if s.alive.Err() != nil {
		_ = socket.Close()
		return
	}
	c := &conn{
		server:    s,
		socket:    socket,
		in:        reader{from: bufio.NewReader(socket)},
		out:       writer{to: socket},
		processID: s.freeProcessID(),
		secretKey: newSecretKey(),
	}
	c.alive, c.end = context.WithCancelCause(s.alive)
	c.log = s.log.With().Uint32("pid", c.processID).Stringer("client", socket.RemoteAddr()).Logger()
	_ = socket.SetDeadline(time.Now().Add(loginTimeout))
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
