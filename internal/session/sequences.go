package session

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
	// moved lists those whose positions the next commit must store.
	moved map[catalog.OID]bool
}

// sequences implements [expr.Sequences].
type sequences struct{ *env }

func (e *env) Sequences() expr.Sequences { return sequences{e} }

func (s sequences) find(oid uint32, moves bool, enough catalog.Privileges) (*catalog.Object, error) {
	switch o := s.catalog.Object(catalog.OID(oid)); {
	case o == nil || o.Kind != catalog.Sequence:
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a sequence`, s.ObjectName("regclass", oid))
	case moves && s.values.ReadOnly && !o.IsTemporary():
		return nil, pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot move a sequence in a read-only transaction")
	default:
		return o, s.catalog.Rights(s.role()).Check(o, enough)
	}
}

func (s sequences) note(o *catalog.Object, value int64, as ...catalog.OID) {
	taken := &s.session.taken
	taken.mutex.Lock()
	defer taken.mutex.Unlock()
	for _, oid := range as {
		taken.last[oid] = value
	}
	taken.moved[o.OID] = true
}

func (s sequences) Next(oid uint32) (int64, error) {
	o, err := s.find(oid, true, catalog.Usage|catalog.Update)
	if err != nil {
		return 0, err
	}
	value, err := o.Counter.Next(o.Name)
	if err == nil {
		s.note(o, value, o.OID, 0)
	}
	return value, err
}

func (s sequences) Current(oid uint32) (int64, error) {
	if _, err := s.find(oid, false, catalog.Usage|catalog.Select); err != nil && oid != 0 {
		return 0, err
	}
	taken := &s.session.taken
	taken.mutex.Lock()
	defer taken.mutex.Unlock()
	if value, ok := taken.last[catalog.OID(oid)]; ok {
		return value, nil
	}
	return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "the sequence's value is not yet defined in this session")
}

func (s sequences) Set(oid uint32, value int64, called bool) error {
	o, err := s.find(oid, true, catalog.Update)
	if err == nil {
		err = o.Counter.Set(o.Name, value, called)
	}
	if err == nil && called {
		s.note(o, value, o.OID)
	} else if err == nil {
		s.note(o, value)
	}
	return err
}

// storeMoved returns the changes that store the positions of the sequences that were moved.
func (t *takenValues) storeMoved() (changes []catalog.Change) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for oid := range t.moved {
		changes = append(changes, func(e *catalog.Editor) error {
			e.Touch(oid)
			return nil
		})
	}
	clear(t.moved)
	return changes
}
