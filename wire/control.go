package wire

import (
	"time"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// watchInterval is how often the server looks for statements whose clients have gone.
const watchInterval = 100 * time.Millisecond

var errClientGone = pgerr.New(pgerr.QueryCanceled, "canceling statement because the client has gone")

// Addresses implements backend.Connection.
func (c *conn) Addresses() (client, server string) {
	return c.socket.RemoteAddr().String(), c.socket.LocalAddr().String()
}

// Cancel implements backend.Connection.
func (c *conn) Cancel() { c.statement.cancel() }

// Terminate implements backend.Connection.
func (c *conn) Terminate() { c.terminate(errShutdown) }

func (c *conn) terminate(reason error) {
	if c.alive.Err() == nil { // a second interrupt would give the client longer
		c.end(reason)
		c.interrupt()
	}
}

// watch stops the statements that nobody waits for, and ends the connections that are overdue, until shutdown.
func (s *Server) watch() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.alive.Done():
			return
		case <-ticker.C:
			s.eachConn(func(c *conn) {
				c.statement.stopIfAbandoned(func() bool { return hasHungUp(c.socket.Conn) })
				if reason := c.overdue(); reason != nil {
					c.terminate(reason)
				}
			})
		}
	}
}

// stopIfAbandoned spares a call that began since the last look: a client may send a short statement and leave at once.
func (s *statementContext) stopIfAbandoned(isGone func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running && s.watched && isGone() {
		s.stop(errClientGone)
	}
	s.watched = true
}
