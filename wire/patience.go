package wire

import (
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// mostLoggingIn bounds what strangers can hold. The oldest gives way, so that they cannot keep others out.
const mostLoggingIn = 1000

var errCrowded = pgerr.New(pgerr.TooManyConnections, "more than the limit of %d clients are logging in", mostLoggingIn)

var epoch = time.Now()

// stopwatch times one wait after another.
type stopwatch struct{ started atomic.Int64 }

func (w *stopwatch) start() { w.started.Store(int64(time.Since(epoch))) }
func (w *stopwatch) stop()  { w.started.Store(0) }

// exceeds is false while it is stopped, and for a limit of 0.
func (w *stopwatch) exceeds(limit time.Duration) bool {
	now := time.Since(epoch) // first, so that a pause between the two lines does not count
	started := time.Duration(w.started.Load())
	return limit > 0 && started != 0 && now-started > limit
}

// timedSocket knows for how long the client has kept it waiting.
type timedSocket struct {
	net.Conn
	reading, writing stopwatch
}

func (s *timedSocket) Read(into []byte) (int, error) {
	s.reading.start()
	defer s.reading.stop()
	return s.Conn.Read(into)
}

func (s *timedSocket) Write(data []byte) (int, error) {
	s.writing.start()
	defer s.writing.stop()
	return s.Conn.Write(data)
}

// idleLimit is for how long a session may wait for its next statement.
type idleLimit struct {
	limit  time.Duration
	reason error
}

// LimitIdle implements backend.Connection.
func (c *conn) LimitIdle(limit time.Duration, reason error) {
	if next := (idleLimit{limit, reason}); c.idleLimit.Load() == nil || *c.idleLimit.Load() != next {
		c.idleLimit.Store(new(next))
	}
}

// overdue returns the reason to end a connection now, if there is one.
func (c *conn) overdue() error {
	config, idle, status := &c.server.config, c.idleLimit.Load(), c.resting.Load()
	switch {
	case c.loggingIn.exceeds(config.LoginTimeout):
		return pgerr.New(pgerr.QueryCanceled, "canceling authentication due to timeout: the limit is %s", config.LoginTimeout)
	case c.server.accepting.Err() != nil && (status == 'I' || c.loggingIn.started.Load() != 0):
		return errShutdown
	case c.socket.writing.exceeds(config.StallTimeout),
		status == 0 && c.socket.reading.exceeds(config.StallTimeout) && c.resting.Load() == 0:
		return pgerr.New(pgerr.ConnectionFailure,
			"terminating connection because the client has stalled for the limit of %s", config.StallTimeout)
	case status != 0 && idle != nil && c.socket.reading.exceeds(idle.limit):
		return idle.reason
	}
	return nil
}

// arrive notes a client that has yet to log in. The caller holds mu.
func (s *Server) arrive(c *conn) {
	c.loggingIn.start()
	if s.arrivals = append(s.arrivals, c); len(s.arrivals) > mostLoggingIn {
		s.arrivals[0].terminate(errCrowded)
		s.arrivals = slices.Delete(s.arrivals, 0, 1)
	}
}

// settle notes that a client has logged in, or never will.
func (s *Server) settle(c *conn) {
	c.loggingIn.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals = slices.DeleteFunc(s.arrivals, func(other *conn) bool { return other == c })
}
