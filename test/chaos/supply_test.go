package chaos

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// supply powers some disks. While it is locked no sync completes, so their copies show one instant.
type supply struct {
	sync.RWMutex
	skipSyncs bool // For the proof that the checker notices.
}

// sync is slow, so that a cut often falls between a write and its sync.
func (s *supply) sync(do func() error) error {
	time.Sleep(rand.N(8 * time.Millisecond))
	s.RLock()
	defer s.RUnlock()
	if s.skipSyncs {
		return nil
	}
	return do()
}

// poweredFS passes the syncs of every file that can be written through its supply.
type poweredFS struct {
	vfs.FS
	supply *supply
}

func (fs poweredFS) wrap(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return poweredFile{f, fs.supply}, nil
}

func (fs poweredFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.wrap(fs.FS.Create(name, category))
}

func (fs poweredFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return fs.wrap(fs.FS.OpenReadWrite(name, category, options...))
}

func (fs poweredFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.wrap(fs.FS.ReuseForWrite(old, name, category))
}

func (fs poweredFS) OpenDir(name string) (vfs.File, error) { return fs.wrap(fs.FS.OpenDir(name)) }

type poweredFile struct {
	vfs.File
	supply *supply
}

func (f poweredFile) Sync() error     { return f.supply.sync(f.File.Sync) }
func (f poweredFile) SyncData() error { return f.supply.sync(f.File.SyncData) }
