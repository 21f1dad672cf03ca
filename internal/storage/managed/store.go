package managed

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/internal/storage"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Snapshot is the catalog, and with it all rows, after some commit.
type Snapshot struct {
	*catalog.Catalog
	// Number is higher for each later commit.
	Number uint64
	// epoch changes when a failed sync takes commits back.
	epoch int
}

// Store commits changes to the catalog, and keeps them in a folder if it has one.
type Store struct {
	folder Folder
	budget *memory.Budget
	cache  *storage.Cache
	lastID atomic.Uint64

	// newest has commits that are not yet synced. Only writers, whose own commits must follow those, may build on it.
	newest, lasting atomic.Pointer[Snapshot]

	// syncing is held for a sync, which serves all the commits before it. It is taken before mutex.
	syncing, mutex sync.Mutex
	log            *logFile // nil after a failure, until a new one has been written
	generation     int
	// lost are snapshots that were taken back. The log may have them all the same, so their files must stay until it is replaced.
	lost []*Snapshot
	// lastedUpTo has, for each epoch that has ended, its last commit that lasted.
	lastedUpTo map[int]uint64
	closed     bool

	removing   sync.Mutex
	keepsFiles bool
}

// Open reads a folder, or starts one that is empty. Without a folder, nothing outlasts the process.
func Open(folder Folder, budget *memory.Budget, cache *storage.Cache) (*Store, error) {
	s := &Store{folder: folder, budget: budget, cache: cache, generation: 1, lastedUpTo: map[int]uint64{}}
	s.start(catalog.New())
	if folder == nil {
		return s, nil
	}
	names, err := folder.List()
	switch {
	case err != nil:
	case slices.Contains(names, logName):
		err = s.recover(names)
	case slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, segmentSuffix) }):
		err = damaged(logName, "it is missing")
	default:
		err = s.replaceLog()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) start(c *catalog.Catalog) {
	s.newest.Store(&Snapshot{Catalog: c})
	s.lasting.Store(s.newest.Load())
}

func (s *Store) recover(names []string) error {
	log, payloads, err := openLog(s.folder)
	if err != nil {
		return err
	}
	c, lastID, err := replay(payloads, s.generation)
	if err != nil {
		return errors.Join(err, log.file.Close())
	}
	s.log = log
	s.start(c)
	s.lastID.Store(lastID)
	live := map[string]bool{}
	for _, seg := range filesOf(c) {
		live[seg.fileName()] = true
		s.watch(seg)
	}
	for _, name := range names {
		if name == newLogName || strings.HasSuffix(name, segmentSuffix) && !live[name] {
			if err := s.folder.Remove(name); err != nil {
				return ioError(name, err)
			}
		}
	}
	return nil
}

func filesOf(c *catalog.Catalog) (segments []*segment) {
	for _, o := range c.All(func(o *catalog.Object) bool { return o.Rows != nil }) {
		for _, p := range partsOf(o) {
			if p.InFile {
				segments = append(segments, p.segment)
			}
		}
	}
	return segments
}

func (s *Store) newID() logged { return logged{ID: s.lastID.Add(1)} }

// Lasting returns the newest snapshot that would survive a crash.
func (s *Store) Lasting() *Snapshot { return s.lasting.Load() }

// Newest returns the snapshot that the next commit builds on.
func (s *Store) Newest() *Snapshot { return s.newest.Load() }

var errTakenBack = pgerr.New(pgerr.SerializationFailure, "could not serialize access: an earlier commit could not be made to last")

// Commit applies changes, which were made on base, to the newest snapshot. It
// calls ordered as soon as later commits are sure to follow, and returns once this one lasts.
func (s *Store) Commit(base *Snapshot, changes []catalog.Change, ordered func()) error {
	next, frees, err := s.append(base, changes)
	if ordered(); err == nil {
		err = s.sync(next)
	}
	if frees && err == nil {
		go runtime.GC() // which removes the files
	}
	return err
}

func (s *Store) append(base *Snapshot, changes []catalog.Change) (next *Snapshot, frees bool, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	newest := s.Newest()
	if s.closed {
		return nil, false, pgerr.New(pgerr.AdminShutdown, "the server is shutting down")
	}
	if s.outcome(base) != nil {
		return nil, false, errTakenBack
	}
	c, touched, err := newest.Apply(changes...)
	if err != nil {
		return nil, false, err
	}
	next = &Snapshot{c, newest.Number + 1, newest.epoch}
	touched = slices.DeleteFunc(touched, func(oid catalog.OID) bool {
		o := cmp.Or(c.Object(oid), newest.Object(oid))
		return o == nil || o.IsTemporary()
	})
	if s.folder != nil && len(touched) > 0 {
		if frees, err = s.write(newest, next, touched); err != nil {
			return nil, false, err
		}
	}
	s.newest.Store(next)
	return next, frees, nil
}

func (s *Store) write(before, next *Snapshot, touched []catalog.OID) (frees bool, err error) {
	if s.log == nil {
		if err := s.replaceLog(); err != nil {
			return false, err
		}
	}
	r := newRecord(next.Catalog, touched, s.generation)
	frees = r.Segments == nil && slices.ContainsFunc(touched, func(oid catalog.OID) bool {
		old, now := before.Object(oid), next.Object(oid)
		return old != nil && (now == nil || len(partsOf(now)) < len(partsOf(old)))
	})
	payload, err := json.Marshal(r)
	if err == nil && slices.ContainsFunc(r.Segments, func(seg *segment) bool { return seg.InFile }) {
		err = ioError(".", s.folder.Sync())
	}
	if err == nil {
		err = s.log.makeRoom(len(payload), frees)
	}
	if err != nil {
		return false, err
	}
	if err := s.log.append(payload); err != nil {
		s.takeBack(next) // the frame may be there in part, or even whole
		return false, err
	}
	for _, thing := range r.fresh {
		thing.generation = s.generation
	}
	return frees, nil
}

// takeBack gives up a log that has failed, and the commits that were not synced.
func (s *Store) takeBack(failed *Snapshot) {
	lasting := *s.Lasting()
	s.lastedUpTo[lasting.epoch] = lasting.Number
	lasting.epoch, lasting.Number = s.Newest().epoch+1, failed.Number+1
	s.lost = append(s.lost, failed, s.Newest())
	s.lasting.Store(&lasting)
	s.newest.Store(&lasting)
	s.closeLog()
}

func (s *Store) closeLog() {
	if s.log != nil {
		_ = s.log.file.Close() // all that counts has been synced
		s.log = nil
	}
}

// replaceLog writes a new log of the newest snapshot, which then lasts.
func (s *Store) replaceLog() error {
	r := wholeRecord(s.Newest().Catalog, s.generation+1)
	payload, err := json.Marshal(r)
	if err != nil {
		return err
	}
	log, replaced, err := createLog(s.folder, payload)
	if err != nil && replaced {
		s.takeBack(s.Newest())
	}
	if err != nil {
		return err
	}
	s.closeLog()
	s.log, s.generation, s.lost = log, s.generation+1, nil
	for _, thing := range r.fresh {
		thing.generation = s.generation
	}
	s.lasting.Store(s.Newest())
	return nil
}

func (s *Store) sync(wanted *Snapshot) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if wanted.epoch != s.Lasting().epoch || wanted.Number <= s.Lasting().Number {
		return s.outcome(wanted)
	}
	newest, log := s.Newest(), s.log
	if log != nil && log.end > log.synced {
		end := log.end
		s.mutex.Unlock() // others append meanwhile, for the next sync
		err := log.file.Sync()
		s.mutex.Lock()
		if s.log != log {
			return s.outcome(wanted)
		}
		if err != nil {
			s.takeBack(s.Newest())
			return ioError(logName, err)
		}
		log.synced = end
	}
	if s.lasting.Store(newest); log != nil && log.isLong() {
		_ = s.replaceLog() // the long one serves until this succeeds
	}
	return nil
}

// outcome reports whether a commit that others have dealt with lasts.
func (s *Store) outcome(commit *Snapshot) error {
	if last, failed := s.lastedUpTo[commit.epoch]; failed && commit.Number > last {
		return ioError(logName, errors.New("a write or a sync failed"))
	}
	return nil
}

// Backup writes the lasting snapshot into an empty folder, as a data folder of its own.
func (s *Store) Backup(to Folder) error {
	if s.folder == nil {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "the server has no data folder")
	}
	snapshot := s.Lasting()
	defer runtime.KeepAlive(snapshot)
	for _, seg := range filesOf(snapshot.Catalog) {
		last := seg.Columns[len(seg.Columns)-1]
		data, err := readAt(s.folder, seg.fileName(), 0, last.Offset+last.Size)
		if err == nil {
			err = writeFile(to, seg.fileName(), data)
		}
		if err != nil {
			return ioError(seg.fileName(), err)
		}
	}
	s.mutex.Lock()
	r := wholeRecord(snapshot.Catalog, -1)
	s.mutex.Unlock()
	payload, err := json.Marshal(r)
	if err != nil {
		return err
	}
	log, _, err := createLog(to, payload)
	if err != nil {
		return err
	}
	return log.file.Close()
}

// Close ends the log with a frame which says that all before it was synced, so that damage to the last commit is not taken for a crash.
func (s *Store) Close() error {
	s.removing.Lock()
	s.keepsFiles = true
	s.removing.Unlock()
	if s.folder == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.log != nil && s.log.makeRoom(2, true) == nil && s.log.append([]byte("{}")) == nil {
		_ = s.log.file.Sync() // nothing is lost without it
	}
	s.closeLog()
	s.closed = true
	if err := s.folder.Close(); err != nil {
		return fmt.Errorf("closing the data folder: %w", err)
	}
	return nil
}
