package lock

import (
	"cmp"
	"slices"
	"time"

	"github.com/pgsparkd/pgsparkd/catalog"
)

// Listed is a lock that is held or waited for, as the system catalogs show it.
type Listed struct {
	Process     uint32
	Transaction int64
	// Object is 0 for the lock that a transaction has on itself, and for a wait on another's rows or keys, which is
	// shown as one for that transaction. Awaited is then its number.
	Object  catalog.OID
	Mode    Mode
	Awaited int64
	// Advisory is set for such a lock.
	Advisory *AdvisoryKey
	// Since is set for a request that waits, and Blockers are the processes that it waits for.
	Since    time.Time
	Blockers []uint32
}

// List returns all locks, by process.
func (m *Manager) List() (list []Listed) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	list = m.listAdvisory()
	for o := range m.owners {
		if len(o.held) > 0 {
			list = append(list, Listed{Process: o.Process, Transaction: o.Number(), Mode: Exclusive, Awaited: o.Number()})
		}
		for _, g := range o.held {
			if held, isObject := g.(*objectLock); isObject && held.tag.OID != 0 {
				list = append(list, Listed{Process: o.Process, Transaction: o.Number(), Object: held.tag.OID, Mode: held.mode})
			}
		}
	}
	for _, r := range m.line {
		waiting := Listed{
			Process: r.owner.Process, Transaction: r.owner.Number(), Object: r.tag.OID, Mode: r.mode, Since: r.since,
		}
		waiting.Advisory = r.advisory
		for _, blocker := range r.blockers() {
			if !slices.Contains(waiting.Blockers, blocker.Process) {
				waiting.Blockers = append(waiting.Blockers, blocker.Process)
			}
			if r.tag.OID == 0 && r.advisory == nil {
				waiting.Mode, waiting.Awaited = Share, blocker.Number()
			}
		}
		list = append(list, waiting)
	}
	slices.SortStableFunc(list, func(a, b Listed) int { return cmp.Compare(a.Process, b.Process) })
	return list
}
