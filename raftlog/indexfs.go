package raftlog

import (
	"errors"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// compactionCategory is how Pebble labels the files that its compactions write.
const compactionCategory vfs.DiskWriteCategory = "pebble-compaction"

// indexFS is Pebble's view of the disk. Writes wait for room, and any other failure fails the store.
type indexFS struct {
	vfs.FS
	store *Store
}

func (fs indexFS) Unwrap() vfs.FS { return fs.FS }

// Create makes the file's name durable. Pebble creates a manifest, then a marker that names it,
// then removes the old marker, and only then syncs the directory: a power cut could otherwise keep
// a marker without its manifest, or no marker at all.
func (fs indexFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.open(name, category, func() (vfs.File, error) { return fs.FS.Create(name, category) })
	if err != nil {
		return nil, err
	}
	if err := fs.store.indexDir.Sync(); err != nil {
		return nil, errors.Join(fs.store.fail(err), f.Close())
	}
	return f, nil
}

func (fs indexFS) ReuseForWrite(oldName, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.open(name, category, func() (vfs.File, error) { return fs.FS.ReuseForWrite(oldName, name, category) })
}

func (fs indexFS) Rename(oldName, name string) error {
	return fs.store.withIndexRoom(func() error { return fs.FS.Rename(oldName, name) })
}

func (fs indexFS) open(name string, category vfs.DiskWriteCategory, open func() (vfs.File, error)) (vfs.File, error) {
	f := &indexFile{store: fs.store, wal: strings.HasSuffix(name, ".log"), compaction: category == compactionCategory}
	err := fs.store.withIndexRoom(func() (err error) {
		f.File, err = open()
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// indexFile hides a failure of Pebble's write-ahead log from Pebble, which would panic. The file
// takes no more writes, as if the power had gone, and Store.commit reports the failure.
type indexFile struct {
	vfs.File
	store      *Store
	wal        bool
	compaction bool
}

func (f *indexFile) do(operation func() error) error {
	if f.wal && f.store.Err() != nil {
		return nil
	}
	err := operation()
	if err != nil {
		_ = f.store.fail(err)
	}
	if f.wal {
		return nil
	}
	return err
}

func (f *indexFile) Write(b []byte) (int, error) {
	rest := b
	write := func() error {
		n, err := f.File.Write(rest)
		rest = rest[n:]
		return err
	}
	err := f.do(func() error {
		if f.compaction {
			return f.store.withSpareRoom(int64(len(b)), write)
		}
		return f.store.withIndexRoom(write)
	})
	if err != nil {
		return len(b) - len(rest), err
	}
	return len(b), nil
}

// Preallocate does nothing on a full disk, where it would take the whole reserve for one file.
func (f *indexFile) Preallocate(offset, length int64) error {
	if f.store.room.short() {
		return nil
	}
	return f.File.Preallocate(offset, length)
}

func (f *indexFile) Sync() error     { return f.do(f.File.Sync) }
func (f *indexFile) SyncData() error { return f.do(f.File.SyncData) }

func (f *indexFile) SyncTo(length int64) (fullSync bool, err error) {
	err = f.do(func() (err error) {
		fullSync, err = f.File.SyncTo(length)
		return err
	})
	return fullSync, err
}
