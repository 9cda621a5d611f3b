package raftlog

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// quotaFS is a disk of limited size. A write that does not fit is made in part.
type quotaFS struct {
	vfs.FS
	starved atomic.Bool // compactions find it full

	mu    sync.Mutex
	free  int64
	sizes map[string]*int64
}

func newQuotaFS(fs vfs.FS) *quotaFS {
	return &quotaFS{FS: fs, free: 1 << 30, sizes: map[string]*int64{}}
}

func (q *quotaFS) setFree(n int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.free = n
}

func (q *quotaFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return vfs.DiskUsage{AvailBytes: uint64(q.free)}, nil
}

func (q *quotaFS) wrap(name string, c vfs.DiskWriteCategory, f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.sizes[name] == nil {
		q.sizes[name] = new(int64)
	}
	return &quotaFile{File: f, fs: q, size: q.sizes[name], category: c}, nil
}

func (q *quotaFS) Create(name string, c vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := q.FS.Create(name, c)
	return q.wrap(name, c, f, err)
}

func (q *quotaFS) OpenReadWrite(name string, c vfs.DiskWriteCategory, _ ...vfs.OpenOption) (vfs.File, error) {
	f, err := q.FS.OpenReadWrite(name, c)
	return q.wrap(name, c, f, err)
}

func (q *quotaFS) Rename(from, to string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sizes[to], q.sizes[from] = q.sizes[from], nil
	return q.FS.Rename(from, to)
}

func (q *quotaFS) Remove(name string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if size := q.sizes[name]; size != nil {
		q.free, q.sizes[name] = q.free+*size, nil
	}
	return q.FS.Remove(name)
}

type quotaFile struct {
	vfs.File
	fs       *quotaFS
	size     *int64
	offset   int64
	category vfs.DiskWriteCategory
}

// allocate returns how many of length bytes fit at offset.
func (f *quotaFile) allocate(offset, length int64) (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	growth := max(0, min(offset+length-*f.size, f.fs.free))
	*f.size, f.fs.free = *f.size+growth, f.fs.free-growth
	if fits := *f.size - offset; fits < length {
		return max(fits, 0), syscall.ENOSPC
	}
	return length, nil
}

func (f *quotaFile) Preallocate(offset, length int64) error {
	_, err := f.allocate(offset, length)
	return err
}

func (f *quotaFile) WriteAt(b []byte, offset int64) (int, error) {
	fits, full := f.allocate(offset, int64(len(b)))
	n, err := f.File.WriteAt(b[:fits], offset)
	return n, errors.Join(err, full)
}

func (f *quotaFile) Write(b []byte) (int, error) {
	if f.category == compactionCategory && f.fs.starved.Load() {
		return 0, syscall.ENOSPC
	}
	fits, full := f.allocate(f.offset, int64(len(b)))
	n, err := f.File.Write(b[:fits])
	f.offset += int64(n)
	return n, errors.Join(err, full)
}

// fillDisk returns with a Sync waiting for room.
func fillDisk(t *testing.T, fs *quotaFS, l *Log) (unsynced []Ref, synced <-chan error) {
	fs.setFree(0)
	last, _ := l.Last()
	for i := range uint64(100) {
		e := blobEntry(last+1+i, 1, 1000)
		check(t, l.StoreLog(e))
		unsynced = append(unsynced, refOf(e))
	}
	result := make(chan error, 1)
	go func() { result <- l.Sync(last + 100) }()
	eventually(t, "the reserve is used up", func() bool {
		return l.store.Usage().Full && l.store.freeBytes() == 0
	})
	return unsynced, result
}

func TestFullDiskWaitsForRoom(t *testing.T) {
	disk := vfs.NewCrashableMem()
	fs := newQuotaFS(disk)
	s := openStore(t, fs)
	l := logOf(t, s, 1)
	refs := appendBlobs(t, l, 50, 1000)
	more, synced := fillDisk(t, fs, l)
	voted := make(chan error, 1)
	go func() { voted <- s.SetMeta("large", make([]byte, 5<<20)) }()
	eventually(t, "the index waits too", func() bool { return s.room.indexWaiters.Load() > 0 })

	refs = append(refs, more...)
	wantBlobs(t, l, refs...)
	if len(synced)+len(voted) > 0 {
		t.Fatal("a write returned while the disk was full")
	}
	fs.setFree(1 << 30)
	check(t, errors.Join(<-synced, <-voted))
	if tidy(t, s); s.Usage().Full {
		t.Fatal("the disk is still reported full")
	}
	wantBlobs(t, logOf(t, openStore(t, disk.CrashClone(vfs.CrashCloneCfg{})), 1), refs...)
}

func TestSettlingMakesRoomOnAFullDisk(t *testing.T) {
	fs := newQuotaFS(vfs.NewMem())
	s := openStore(t, fs)
	l := logOf(t, s, 1)
	refs := appendBlobs(t, l, 40, 8000)
	checkpoint(t, l, 1, refs...)
	tidy(t, s)
	more, synced := fillDisk(t, fs, l)
	c := l.Checkpoint(Position{Index: 40, Term: 1})
	for _, ref := range refs {
		c.Pin(ref, -1)
	}
	check(t, c.Commit())
	check(t, s.maintain(time.Now()))
	check(t, <-synced)
	wantBlobs(t, l, more...)
}

func TestCloseOnAFullDiskKeepsWhatWasSynced(t *testing.T) {
	disk := vfs.NewMem()
	fs := newQuotaFS(disk)
	l := logOf(t, openStore(t, fs), 1)
	refs := appendBlobs(t, l, 50, 1000)
	_, synced := fillDisk(t, fs, l)
	if closed, err := l.store.Close(), <-synced; !errors.Is(closed, ErrDiskFull) || err == nil {
		t.Fatalf("Close returned %v and Sync %v", closed, err)
	}
	wantBlobs(t, logOf(t, openStore(t, disk), 1), refs...)
}

func TestCompactionLeavesTheReservesAlone(t *testing.T) {
	fs := newQuotaFS(vfs.NewMem())
	s := openStore(t, fs)
	fs.starved.Store(true)
	for range 2 {
		check(t, s.SetMeta("k", []byte("v")))
		check(t, s.db.Flush())
	}
	compacted := make(chan error, 1)
	go func() { compacted <- s.db.Compact(context.Background(), []byte{0}, []byte{0xff}, false) }()
	eventually(t, "the compaction waits", func() bool { return s.room.indexWaiters.Load() > 0 })
	if s.room.short() {
		t.Error("the compaction took a reserve")
	}
	fs.starved.Store(false)
	check(t, <-compacted)
}
