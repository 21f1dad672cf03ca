package syscat

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pgsparkd/pgsparkd/internal/backend"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Sessions are those that are open, for pg_stat_activity.
type Sessions struct {
	started time.Time
	open    sync.Map // of process IDs to *Activity
}

// NewSessions notes that the server starts now.
func NewSessions() *Sessions { return &Sessions{started: time.Now()} }

// Activity is what one session is doing. It is safe for concurrent use.
type Activity struct {
	sessions   *Sessions
	processID  uint32
	connection backend.Connection // nil for a session without one
	identity   row

	mutex                     sync.Mutex
	application, state, query string
	transaction, began, moved time.Time
}

// Open lists a session until its activity is closed.
func (s *Sessions) Open(processID uint32, user, database string, client backend.Client) *Activity {
	a := &Activity{sessions: s, processID: processID, state: "idle", identity: row{
		"datid": databaseOID, "datname": database, "pid": processID, "usesysid": ownerOID, "usename": user,
		"backend_start": timeCell(time.Now()), "backend_type": "client backend",
	}}
	if a.connection, _ = client.(backend.Connection); a.connection != nil {
		if peer, err := netip.ParseAddrPort(a.connection.Peer()); err == nil {
			address, err := types.Inet.Codec.ParseValue(peer.Addr().Unmap().WithZone("").String(), nil)
			a.identity.with(row{"client_addr": when(err == nil, address), "client_port": peer.Port()})
		}
	}
	s.open.Store(processID, a)
	return a
}

// Close takes the session off the list.
func (a *Activity) Close() { a.sessions.open.Delete(a.processID) }

// Run notes that the session works on a statement.
func (a *Activity) Run(query string) {
	const longestQuery = 1023
	if len(query) > longestQuery {
		query = strings.Clone(strings.ToValidUTF8(query[:longestQuery], ""))
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.state, a.query, a.began = "active", query, time.Now()
	if a.moved = a.began; a.transaction.IsZero() {
		a.transaction = a.began
	}
}

// Rest notes that the session waits for its client, with the status that ReadyForQuery has.
func (a *Activity) Rest(status byte, application string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	switch a.application, a.moved = application, time.Now(); status {
	case 'T':
		a.state = "idle in transaction"
	case 'E':
		a.state = "idle in transaction (aborted)"
	default:
		a.state, a.transaction = "idle", time.Time{}
	}
}

func timeCell(t time.Time) any { return when(!t.IsZero(), datetime.FromTime(t)) }

func (a *Activity) row() row {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return row{
		"application_name": a.application, "state": a.state, "query": a.query, "xact_start": timeCell(a.transaction), "query_start": timeCell(a.began),
		"state_change": timeCell(a.moved), "wait_event_type": when(a.state != "active", "Client"), "wait_event": when(a.state != "active", "ClientRead"),
	}.with(a.identity)
}

func activityRows(s *Snapshot, add adder) {
	rows := map[uint32]row{}
	for id, a := range s.Sessions.open.Range {
		rows[id.(uint32)] = a.(*Activity).row()
	}
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		add(rows[id])
	}
}

// signal returns the body of a function that acts on another session's connection.
func signal(act func(backend.Connection)) body {
	return func(s *Snapshot, args []types.Value) (any, error) {
		a, found := s.Sessions.open.Load(uint32(args[0].(int64)))
		if found = found && a.(*Activity).connection != nil; found {
			act(a.(*Activity).connection)
		}
		return found, nil
	}
}
