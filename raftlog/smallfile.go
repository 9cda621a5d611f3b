package raftlog

import (
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// ReadFile returns the content of a small file, and whether there is such a file.
func ReadFile(from vfs.FS, dir, name string) (content []byte, found bool, err error) {
	f, err := from.Open(from.PathJoin(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	content, err = io.ReadAll(f)
	return content, true, errors.Join(err, f.Close())
}

// WriteFile durably replaces a small file. A crash leaves the old content or the new.
func WriteFile(to vfs.FS, dir, name string, content []byte) error {
	path := to.PathJoin(dir, name)
	f, err := to.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = f.Write(slices.Clone(content)) // Write may alter its argument.
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := to.Rename(path+".new", path); err != nil {
		return err
	}
	return syncDir(to, dir)
}

func syncDir(in vfs.FS, path string) error {
	dir, err := in.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
