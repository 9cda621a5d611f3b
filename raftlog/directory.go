package raftlog

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	formatName = "roost-raftlog 1"

	formatFile  = "FORMAT"
	damagedFile = "DAMAGED"
	lockFile    = "LOCK"
	indexDir    = "index"
	segmentsDir = "segments"
)

func (s *Store) openDirectory() error {
	if err := s.fs.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("raftlog: create the data directory: %w", err)
	}
	lock, err := s.fs.Lock(s.fs.PathJoin(s.dir, lockFile))
	if err != nil {
		return fmt.Errorf("raftlog: cannot lock %s (is another process using it?): %w", s.dir, err)
	}
	s.lock = lock
	formatted, err := s.checkFormat()
	if err != nil {
		return err
	}
	if _, err := s.fs.Stat(s.fs.PathJoin(s.dir, damagedFile)); err == nil {
		return s.indexDamage("part of the index", fmt.Errorf("an earlier run found that, and left the file %s", damagedFile))
	}
	for _, name := range []string{indexDir, segmentsDir} {
		if err := s.fs.MkdirAll(s.fs.PathJoin(s.dir, name), 0o700); err != nil {
			return err
		}
	}
	if err := s.syncAncestors(); err != nil {
		return err
	}
	segments, err := s.fs.OpenDir(s.fs.PathJoin(s.dir, segmentsDir))
	if err != nil {
		return err
	}
	s.segmentDir = segments
	index, err := s.fs.OpenDir(s.fs.PathJoin(s.dir, indexDir))
	if err != nil {
		return err
	}
	s.indexDir = index
	if err := s.openPebble(); err != nil {
		return err
	}
	if err := s.recover(formatted); err != nil {
		return err
	}
	// FORMAT comes last, so that it also vouches for the index: see loadHead.
	if !formatted {
		if err := WriteFile(s.fs, s.dir, formatFile, []byte(formatName+"\n")); err != nil {
			return fmt.Errorf("raftlog: initialise %s: %w", s.dir, err)
		}
	}
	s.checkRoom()
	return nil
}

func (s *Store) checkFormat() (formatted bool, err error) {
	text, found, err := ReadFile(s.fs, s.dir, formatFile)
	if err != nil || !found {
		return false, err
	}
	if name := strings.TrimSpace(string(text)); name != formatName {
		return false, fmt.Errorf("raftlog: %s has disk format %.100q, and this release reads only %q", s.dir, name, formatName)
	}
	return true, nil
}

// markDamaged has the next Open report damage to the index. Open reads little of the index, so
// the node would otherwise start, and fail at the same place, for ever.
func (s *Store) markDamaged(cause error) {
	f, err := s.fs.Create(s.fs.PathJoin(s.dir, damagedFile), vfs.WriteCategoryUnspecified)
	if err == nil {
		_, err = fmt.Fprintln(f, cause)
		err = errors.Join(err, f.Close(), syncDir(s.fs, s.dir))
	}
	if err != nil {
		s.logger.Warn("cannot record the damage", "error", err)
	}
}

// syncAncestors makes the data directory's own name durable. A directory further up that cannot
// be synced is one that this process did not create.
func (s *Store) syncAncestors() error {
	if err := syncDir(s.fs, s.dir); err != nil {
		return err
	}
	for dir := s.dir; s.fs.PathDir(dir) != dir; dir = s.fs.PathDir(dir) {
		if syncDir(s.fs, s.fs.PathDir(dir)) != nil {
			break
		}
	}
	return nil
}
