package raftlog

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
)

func TestOldBlobsAndIdleGroupsPinNoSegments(t *testing.T) {
	fs := vfs.NewMem()
	s := openStore(t, fs)
	busy, idle := logOf(t, s, 1), logOf(t, s, 2)
	var old, waiting []Ref
	for range 30 { // Each segment gets a little that stays live.
		waiting = append(waiting, appendBlobs(t, idle, 1, 20)...)
		refs := append(appendBlobs(t, busy, 1, 50), appendBlobs(t, busy, 16, 1000)...)
		checkpoint(t, busy, 1, refs...)
		checkpoint(t, busy, -1, refs[1:]...)
		old = append(old, refs[0])
	}
	if tidy(t, s); segmentFiles(t, fs) > windowSegments+2 {
		t.Fatalf("%d segment files remain", segmentFiles(t, fs))
	}
	check(t, s.Close())
	s = openStore(t, fs)
	wantBlobs(t, logOf(t, s, 1), old...)
	wantBlobs(t, logOf(t, s, 2), waiting...)
}

func TestRetainKeepsTheLogUpToACap(t *testing.T) {
	l := logOf(t, openStore(t, vfs.NewMem()), 1)
	l.Retain(5)
	for _, kept := range []bool{true, false} {
		appendBlobs(t, l, 10*16, 1000)
		checkpoint(t, l, 0)
		tidy(t, l.store)
		if err := l.GetLog(5, new(raft.Log)); (err == nil) != kept {
			t.Fatalf("want kept = %v, got %v", kept, err)
		}
	}
}

func TestBacklogCostsNoIndexAndNoStartUp(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := openStore(t, disk)
	l := logOf(t, s, 1)
	var backlog []Ref
	for range 50 {
		refs := appendBlobs(t, l, 400, 64)
		checkpoint(t, l, 1, refs...)
		check(t, s.maintain(time.Now()))
		backlog = append(backlog, refs...)
		if limit := 2 * windowSegments * testSegmentBytes / 64; cap(l.slots) > limit || s.cache.bytes > s.cache.limit {
			t.Fatalf("room for %d entries and %d cached bytes, with %d pins", cap(l.slots), s.cache.bytes, len(backlog))
		}
	}
	tail := appendBlobs(t, l, 10, 64)

	var reads atomic.Int32
	s = openStore(t, watchSegments(disk.CrashClone(vfs.CrashCloneCfg{}), func(kind errorfs.OpKind) error {
		if kind == errorfs.OpFileReadAt {
			reads.Add(1)
		}
		return nil
	}))
	if int(reads.Load()) > 4*len(tail) {
		t.Fatalf("Open took %d reads for a tail of %d entries", reads.Load(), len(tail))
	}
	wantBlobs(t, logOf(t, s, 1), append(backlog, tail...)...)
}
