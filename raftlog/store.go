package raftlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/roostmq/roost/internal/wait"
)

// Options configures a Store. Only Dir is required.
type Options struct {
	FS  vfs.FS
	Dir string
	// SegmentBytes is the size at which a segment file ends: 64 MiB by default, from 4 KiB to 1 GiB.
	// The log's trailing window, the cap on Retain and the disk reserve are multiples of it.
	SegmentBytes int64
	// CacheBytes bounds the cache of recent entries: 16 MiB by default.
	CacheBytes int64
	Logger     *slog.Logger
	Registerer prometheus.Registerer

	// manual leaves maintenance and rewriting to the caller, which makes tests repeatable.
	manual bool
}

// Store is one node's disk. Its methods, and those of its Logs, are safe for concurrent use.
//
// Locks are taken in this order: stateMu, writer.mu, mu. Nothing waits for a segment write
// while it holds stateMu, so a full disk cannot hold up the deletions that make room.
type Store struct {
	fs           vfs.FS
	dir          string
	segmentBytes int64
	salt         uint32
	logger       *slog.Logger
	metrics      *metrics
	lock         io.Closer
	segmentDir   vfs.File
	indexDir     vfs.File
	db           *pebble.DB
	room         room
	writer       writer

	failure     atomic.Pointer[error]
	pebbleDirty atomic.Bool
	indexBytes  atomic.Int64 // see measureIndex
	closing     chan struct{}
	wakeWriter  wait.Bell
	wakeJanitor wait.Bell
	users       sync.WaitGroup // background goroutines, and calls that touch files or Pebble
	closeOnce   sync.Once
	closeErr    error

	// stateMu orders the Pebble batches that change the index, pins and checkpoints.
	stateMu sync.Mutex
	covered position // the index in Pebble has every entry before this

	// mu guards what follows, and the mutable fields of Logs and segments. No I/O happens under it.
	mu           sync.Mutex
	progress     sync.Cond // written or synced moved, a sync ended, or the store failed or closed
	closed       bool
	logs         map[uint32]*Log
	segments     map[uint32]*segment
	spares       []spare
	cache        tailCache
	pending      []record
	pendingBytes int64
	head         position // where the next record goes
	written      position
	synced       position
	unsynced     []*segment
	syncBegan    time.Time // zero unless a sync is under way
	lastSpace    spaceID
	garbage      []*garbage
	streams      map[*snapshotStream]struct{}
	sizing       int // snapshots that have yet to learn which segments they need
}

// Open locks the directory, creating it if need be, and recovers what it holds.
func Open(o Options) (*Store, error) {
	s := &Store{
		fs:           cmp.Or(o.FS, vfs.Default),
		dir:          o.Dir,
		segmentBytes: cmp.Or(o.SegmentBytes, 64<<20),
		logger:       cmp.Or(o.Logger, slog.Default()),
		closing:      make(chan struct{}),
		wakeWriter:   wait.NewBell(),
		wakeJanitor:  wait.NewBell(),
		logs:         map[uint32]*Log{},
		segments:     map[uint32]*segment{},
		streams:      map[*snapshotStream]struct{}{},
		cache:        tailCache{limit: cmp.Or(o.CacheBytes, 16<<20)},
	}
	s.progress.L = &s.mu
	if s.segmentBytes < 4<<10 || s.segmentBytes > 1<<30 {
		return nil, fmt.Errorf("raftlog: a segment size of %d bytes is not between 4 KiB and 1 GiB", s.segmentBytes)
	}
	err := s.openDirectory()
	if err == nil {
		s.metrics, err = newMetrics(s, o.Registerer)
	}
	if err != nil {
		if isDamage(s.Err()) { // It reaches the reader as one of Pebble's own errors.
			err = s.Err()
		}
		return nil, errors.Join(err, s.releaseFiles())
	}
	s.users.Go(s.runWriter)
	if !o.manual {
		s.users.Go(func() { s.repeat(s.wakeJanitor, janitorInterval, s.maintain) })
		s.users.Go(func() { s.repeat(nil, janitorInterval, s.measureIndex) })
		s.users.Go(func() { s.repeat(nil, rewriteInterval, s.syncAndRewrite) })
	}
	return s, nil
}

// repeat runs work at every interval and wake-up, until the store closes or fails.
func (s *Store) repeat(wake <-chan struct{}, interval time.Duration, work func(now time.Time) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for s.Err() == nil {
		select {
		case <-s.closing:
			return
		case <-wake:
		case <-ticker.C:
		}
		if err := work(time.Now()); err != nil && !errors.Is(err, ErrClosed) {
			s.logger.Error("disk maintenance failed", "error", err)
		}
	}
}

// Err returns the failed write or fsync that stopped the store, if there was one.
func (s *Store) Err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// fail stops the store for good: after a failed fsync the kernel may have dropped the pages, so a
// later success would prove nothing. It returns the first failure.
func (s *Store) fail(cause error) error {
	err := fmt.Errorf("raftlog: storage in %s failed: %w", s.dir, cause)
	if s.failure.CompareAndSwap(nil, &err) {
		s.logger.Error("storage failed", "dir", s.dir, "error", cause)
		if isDamage(cause) {
			s.markDamaged(cause)
		}
		s.mu.Lock()
		s.progress.Broadcast()
		s.mu.Unlock()
	}
	return s.Err()
}

// enter keeps files and Pebble open until leave.
func (s *Store) enter() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	s.users.Add(1)
	return nil
}

func (s *Store) leave() { s.users.Done() }

// Log returns a group's log, creating it if need be. Every call returns the same Log until Drop.
func (s *Store) Log(group uint32) (*Log, error) { return s.openLog(group, false) }

// Scratch is Log for a group that need not survive a restart: Sync returns at once, Groups does not
// list it, and Open erases it. Each call returns a new, empty Log and drops the previous one.
func (s *Store) Scratch(group uint32) (*Log, error) { return s.openLog(group, true) }

func (s *Store) openLog(group uint32, scratch bool) (*Log, error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	s.stateMu.Lock()
	defer s.stateMu.Unlock()

	s.mu.Lock()
	old := s.logs[group]
	switch {
	case old != nil && old.scratch != scratch:
		s.mu.Unlock()
		return nil, fmt.Errorf("raftlog: group %d cannot be both durable and scratch", group)
	case old != nil && !scratch:
		s.mu.Unlock()
		return old, nil
	case old != nil:
		old.erase()
	}
	l := s.addLog(group, s.newSpaceID(), scratch)
	s.mu.Unlock()

	b := s.newBatch()
	l.stageGroup(b, l.space.id, Position{})
	if err := s.commit(b, pebble.NoSync); err != nil {
		return nil, err
	}
	return l, nil
}

// Groups lists the durable groups, in order.
func (s *Store) Groups() []uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	var groups []uint32
	for group, l := range s.logs {
		if !l.scratch {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return groups
}

// Drop erases a group's log, state and pins. It keeps the term and vote, so that the node cannot
// vote twice in one term if the group comes back.
func (s *Store) Drop(group uint32) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	s.mu.Lock()
	l := s.logs[group]
	if l == nil {
		s.mu.Unlock()
		return nil
	}
	l.dropped = true
	s.mu.Unlock()

	return l.rewind(func(b batch) error {
		if s.logs[group] == l {
			l.erase()
			l.stageChunks(b)
			b.delete(numberedKey(prefixGroup, group))
		}
		return nil
	})
}

// Meta returns a value saved by SetMeta, or nil.
func (s *Store) Meta(key string) ([]byte, error) {
	value, _, err := s.get(append([]byte{prefixMeta}, key...))
	return value, err
}

// SetMeta durably saves a value that belongs to the node rather than to a group.
func (s *Store) SetMeta(key string, value []byte) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	b := s.newBatch()
	b.set(append([]byte{prefixMeta}, key...), value)
	return s.commit(b, pebble.Sync)
}

// Close makes everything durable and unlocks the directory. On a full disk it gives up with
// ErrDiskFull, losing only what was never synced; if it is Pebble that lacks room, the directory
// stays locked until there is some or the process ends.
func (s *Store) Close() error {
	s.closeOnce.Do(func() {
		s.mu.Lock()
		s.closed = true
		s.progress.Broadcast()
		s.mu.Unlock()
		close(s.closing)
		s.metrics.unregister()

		done := make(chan error, 1)
		go func() { done <- s.shutDown() }()
		patience := time.NewTicker(time.Second)
		defer patience.Stop()
		for {
			select {
			case s.closeErr = <-done:
				return
			case <-patience.C:
				if s.room.indexWaiters.Load() > 0 {
					s.closeErr = ErrDiskFull
					return
				}
			}
		}
	})
	return s.closeErr
}

func (s *Store) shutDown() error {
	s.users.Wait()
	for _, stream := range s.openStreams() {
		_ = stream.Close()
	}
	err := s.syncAll()
	if err == nil {
		err = s.saveIndex()
	}
	if err == nil {
		err = s.syncPebble()
	}
	return errors.Join(err, s.dropSpares(time.Time{}), s.releaseFiles())
}

func (s *Store) releaseFiles() error {
	var errs []error
	if s.db != nil {
		errs = append(errs, s.db.Close())
	}
	for _, seg := range s.segments {
		errs = append(errs, seg.closeFile())
	}
	for _, held := range []io.Closer{s.segmentDir, s.indexDir, s.lock} {
		if held != nil {
			errs = append(errs, held.Close())
		}
	}
	return errors.Join(errs...)
}
