package runner

import (
	"sync"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// takenValues is what a session has done to sequences. Workers share it.
type takenValues struct {
	mutex sync.Mutex
	// last has the last value of each, and under 0 that of any.
	last map[catalog.OID]int64
	// moved has those whose positions the next commit must make durable. It is true for those that the log lacks.
	moved map[catalog.OID]bool
}

// sequences implements [expr.Sequences].
type sequences struct{ *env }

func (e *env) Sequences() expr.Sequences { return sequences{e} }

func (s sequences) find(oid uint32, enough catalog.Privileges) (*catalog.Object, error) {
	o := s.catalog.Object(catalog.OID(oid))
	if o == nil || o.Kind != catalog.Sequence {
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a sequence`, s.ObjectName("regclass", oid))
	}
	return o, s.catalog.Rights(s.role()).Check(o, enough)
}

func (s sequences) findToMove(oid uint32, enough catalog.Privileges) (*catalog.Object, error) {
	o, err := s.find(oid, enough)
	switch {
	case err != nil || o.IsTemporary():
		return o, err
	case s.values.ReadOnly:
		return nil, pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot move a sequence in a read-only transaction")
	}
	return s.tx.HoldSequence(s.locking(), o)
}

func (s sequences) note(o *catalog.Object, value int64, as ...catalog.OID) {
	taken := &s.runner.taken
	taken.mutex.Lock()
	defer taken.mutex.Unlock()
	for _, oid := range as {
		taken.last[oid] = value
	}
	taken.moved[o.OID] = true
}

func (s sequences) Next(oid uint32) (int64, error) {
	o, err := s.findToMove(oid, catalog.Usage|catalog.Update)
	if err != nil {
		return 0, err
	}
	value, err := o.Sequence().Counter.Next(o.Name)
	if err == nil {
		s.note(o, value, o.OID, 0)
	}
	return value, err
}

func (s sequences) Current(oid uint32) (int64, error) {
	if _, err := s.find(oid, catalog.Usage|catalog.Select); err != nil && oid != 0 {
		return 0, err
	}
	taken := &s.runner.taken
	taken.mutex.Lock()
	defer taken.mutex.Unlock()
	if value, ok := taken.last[catalog.OID(oid)]; ok {
		return value, nil
	}
	return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "the sequence's value is not yet defined in this session")
}

func (s sequences) Set(oid uint32, value int64, called bool) error {
	o, err := s.findToMove(oid, catalog.Update)
	if err == nil {
		err = o.Sequence().Counter.Set(o.Name, value, called)
	}
	if err == nil && called {
		s.note(o, value, o.OID)
	} else if err == nil {
		s.note(o, value)
	}
	return err
}

// touchMoved returns the changes that store the positions of the sequences that were moved.
func (t *takenValues) touchMoved() (changes []catalog.Change) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for oid := range t.moved {
		changes = append(changes, func(e *catalog.Editor) error {
			e.Touch(oid)
			return nil
		})
	}
	return changes
}

func (t *takenValues) forgetMoved() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	clear(t.moved)
}

// recordSequences logs the positions that no commit has,
// since the client may have seen values that a rollback does not take back.
func (r *Runner) recordSequences() {
	r.taken.mutex.Lock()
	defer r.taken.mutex.Unlock()
	var oids []catalog.OID
	for oid, isUnlogged := range r.taken.moved {
		if isUnlogged {
			oids = append(oids, oid)
			r.taken.moved[oid] = false
		}
	}
	if r.block == nil {
		clear(r.taken.moved)
	}
	if oids == nil {
		return
	}
	if err := r.Transactions.Store.Record(oids); err != nil {
		r.Log.Error().Err(err).Msg("could not record the position of a sequence")
	}
}
