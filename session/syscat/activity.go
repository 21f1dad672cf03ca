package syscat

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/exec"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/password"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/wire/backend"
)

// Sessions are those that are open, for pg_stat_activity.
type Sessions struct {
	Statistics Statistics
	started    time.Time
	open       sync.Map // of process IDs to *Activity
}

// NewSessions notes that the server starts now.
func NewSessions() *Sessions {
	now := time.Now()
	return &Sessions{started: now, Statistics: Statistics{kinds: map[statementKind]*statementSums{}, reset: now}}
}

// Activity is what one session is doing. It is safe for concurrent use.
type Activity struct {
	sessions   *Sessions
	processID  uint32
	connection backend.Connection // nil for a session without one
	role       catalog.OID
	identity   row
	// Progress is that of the running statement.
	Progress exec.Progress

	mutex                     sync.Mutex
	application, state, query string
	transaction, began, moved time.Time
}

// Open lists a session until its activity is closed.
func (s *Sessions) Open(processID uint32, role *catalog.Object, database string, connection backend.Connection) *Activity {
	a := &Activity{sessions: s, processID: processID, state: "idle", role: role.OID, connection: connection, identity: row{
		"datid": catalog.TheDatabase, "datname": database, "pid": processID, "usesysid": role.OID, "usename": role.Name,
		"backend_start": timeCell(time.Now()), "backend_type": "client backend",
	}}
	if connection != nil {
		version, cipher := connection.Encryption()
		a.identity.with(row{"ssl": version != "", "version": when(version != "", version),
			"cipher": when(cipher != "", cipher)})
		client, server := connection.Addresses()
		a.identity.with(addressCells("client", client)).with(addressCells("server", server))
	}
	s.open.Store(processID, a)
	return a
}

func addressCells(end, hostAndPort string) row {
	at, err := netip.ParseAddrPort(hostAndPort)
	if err != nil {
		return nil
	}
	address, err := types.Inet.Codec.ParseValue(at.Addr().Unmap().WithZone("").String(), nil)
	return row{end + "_addr": when(err == nil, address), end + "_port": at.Port()}
}

// Close takes the session off the list.
func (a *Activity) Close() { a.sessions.open.Delete(a.processID) }

const longestQuery = 1023

// Shown returns as much of a query as may be shown or logged: no password, and at most some bytes.
func Shown(query string, longest int) string {
	return password.Redact(strings.ToValidUTF8(query[:min(len(query), longest)], ""))
}

// States are those that a session can be in.
var States = []string{"active", "idle", "idle in transaction", "idle in transaction (aborted)"}

// Count returns the number of sessions that are in a state.
func (s *Sessions) Count(state string) (count int) {
	for _, open := range s.open.Range {
		a := open.(*Activity)
		if a.mutex.Lock(); a.state == state {
			count++
		}
		a.mutex.Unlock()
	}
	return count
}

// Run notes that the session works on a statement.
func (a *Activity) Run(query string) {
	if len(query) > longestQuery {
		query = strings.Clone(query[:longestQuery])
	}
	a.Progress.RowsScanned.Store(0)
	a.Progress.RowsToScan.Store(0)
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
		"application_name": a.application, "state": a.state, "query": Shown(a.query, longestQuery),
		"xact_start": timeCell(a.transaction), "query_start": timeCell(a.began),
		"state_change": timeCell(a.moved), "wait_event_type": when(a.state != "active", "Client"),
		"wait_event":   when(a.state != "active", "ClientRead"),
		"elapsed":      types.IntervalValue{Micros: time.Since(a.began).Microseconds()},
		"rows_scanned": a.Progress.RowsScanned.Load(), "rows_to_scan": a.Progress.RowsToScan.Load(),
	}.with(a.identity)
}

// activityRows shows of other roles' sessions only whose they are.
func activityRows(s *Snapshot, add adder) {
	rows, waits := map[uint32]row{}, s.lockWaits()
	for id, open := range s.Sessions.open.Range {
		a := open.(*Activity)
		r := a.row()
		if lockType, isWaiting := waits[id.(uint32)]; isWaiting {
			r.with(row{"wait_event_type": "Lock", "wait_event": lockType})
		}
		if !s.rights().ActsAs(a.role) && !s.rights().ActsAs(catalog.ReadAllStats) {
			maps.DeleteFunc(r, func(column string, _ any) bool {
				return !slices.Contains([]string{"datid", "datname", "pid", "usesysid", "usename", "application_name"}, column)
			})
			r["query"] = "<insufficient privilege>"
		}
		rows[id.(uint32)] = r
	}
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		add(rows[id])
	}
}

func runningRows(s *Snapshot, add adder) {
	activityRows(s, func(r row) {
		if r["state"] == "active" {
			add(r)
		}
	})
}

// signal returns the body of a function that acts on another session's connection.
func signal(act func(backend.Connection)) func(*ext.Context, int32) (bool, error) {
	return func(c *ext.Context, processID int32) (bool, error) {
		s := snapshotOf(c)
		a, found := s.Sessions.open.Load(uint32(processID))
		if found = found && a.(*Activity).connection != nil; found {
			target := s.Catalog.Rights(a.(*Activity).role)
			if own := s.rights(); target.Superuser && !own.Superuser ||
				!own.ActsAs(target.Role) && !own.ActsAs(catalog.SignalBackend) {
				return false, pgerr.New(pgerr.InsufficientPrivilege,
					"permission denied to cancel or terminate the session of another role")
			}
			act(a.(*Activity).connection)
		}
		return found, nil
	}
}
