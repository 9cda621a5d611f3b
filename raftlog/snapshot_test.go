package raftlog

import (
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// leaderWith returns a log whose checkpoint has the key "k" and count pinned blobs.
func leaderWith(t *testing.T, count, size int) (*Log, []Ref) {
	o := testOptions(vfs.NewMem())
	o.SegmentBytes = int64(max(testSegmentBytes, 16*size))
	l := logOf(t, openWith(t, o), 1)
	refs := appendBlobs(t, l, count, size)
	servers := raft.Configuration{Servers: []raft.Server{{ID: "a", Address: "a"}}}
	c := l.Checkpoint(Position{Index: uint64(count), Term: 1, Configuration: servers, ConfigurationIndex: 1})
	c.Set([]byte("k"), []byte("leader"))
	for _, ref := range refs {
		c.Pin(ref, 1)
	}
	check(t, c.Commit())
	return l, refs
}

func TestSnapshotStreamsInSteps(t *testing.T) {
	leader, refs := leaderWith(t, 600, 10_000)
	want := leader.Applied()
	meta, stream, err := leader.Open(checkpointID)
	check(t, err)
	// The stream is of the moment it was opened, whatever is settled afterwards.
	appendBlobs(t, leader, 100, 10_000)
	checkpoint(t, leader, -1, refs...)
	tidy(t, leader.store)
	check(t, leader.GetLog(meta.Index+1, new(raft.Log)))

	disk := vfs.NewCrashableMem()
	follower := logOf(t, openStore(t, disk), 1)
	appendBlobs(t, follower, 5, 10)
	sink, err := follower.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, nil)
	check(t, err)
	for left := meta.Size; left > 0; {
		n, err := io.CopyN(sink, stream, min(left, 7001))
		check(t, err)
		left -= n
		if out, in := cap(stream.(*snapshotStream).buffer), sink.(*snapshotSink).bytes; out > 2*streamRefillBytes || in > copyStepBytes {
			t.Fatalf("%d bytes wait to be sent and %d to be stored", out, in)
		}
	}
	check(t, errors.Join(sink.Close(), sink.Close(), stream.Close()))

	follower = logOf(t, openStore(t, disk.CrashClone(vfs.CrashCloneCfg{})), 1)
	if value, _, _ := follower.Space().Get([]byte("k")); string(value) != "leader" || !reflect.DeepEqual(follower.Applied(), want) {
		t.Fatalf("the follower has %q at %+v", value, follower.Applied())
	}
	wantRange(t, follower, 0, 0)
	wantBlobs(t, follower, refs...)
}

func TestBrokenSnapshotLeavesNothing(t *testing.T) {
	leader, _ := leaderWith(t, 300, 10_000)
	meta, stream, err := leader.Open(checkpointID)
	check(t, err)
	whole, err := io.ReadAll(stream)
	check(t, errors.Join(err, stream.Close()))
	altered := slices.Clone(whole)
	altered[len(altered)-100]++

	s := openStore(t, vfs.NewMem())
	l := logOf(t, s, 1)
	own := appendBlobs(t, l, 1, 100)
	checkpoint(t, l, 1, own...)
	live := s.Usage().LiveBytes
	for name, b := range map[string][]byte{
		"cut short":      whole[:len(whole)-100],
		"without an end": whole[:len(whole)-itemOverheadBytes],
		"altered":        altered,
		"overlong":       append(slices.Clone(whole), 0),
		"newer format":   appendItem(nil, itemFormat, func(b []byte) []byte { return append(b, "roost-snapshot 2"...) }),
	} {
		sink, err := l.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, 1, nil)
		check(t, err)
		_, _ = sink.Write(b) // Close repeats its error.
		if sink.Close() == nil {
			t.Fatalf("%s: installed", name)
		}
		if tidy(t, s); s.Usage().LiveBytes != live || l.Applied().Index != 1 {
			t.Fatalf("%s: %d bytes are live, want %d; checkpoint %d", name, s.Usage().LiveBytes, live, l.Applied().Index)
		}
		wantBlobs(t, l, own...)
	}
}

func TestCheckpointOfReplacedStateSparesTheSnapshot(t *testing.T) {
	leader, refs := leaderWith(t, 10, 100)
	l := logOf(t, openStore(t, vfs.NewMem()), 1)
	own, old := appendBlobs(t, l, 2, 60), l.Space()
	check(t, sendSnapshot(leader, l))

	c := l.Checkpoint(Position{Index: 2, Term: 1})
	c.Set([]byte("k"), []byte("stale"))
	c.Pin(own[0], 1)
	check(t, c.Commit())
	tidy(t, l.store)
	before, _, _ := old.Get([]byte("k"))
	after, _, _ := l.Space().Get([]byte("k"))
	if string(before) != "stale" || string(after) != "leader" || l.Applied().Index != 10 {
		t.Fatalf("the old space has %q and the new one %q, at %d", before, after, l.Applied().Index)
	}
	wantBlobs(t, l, refs...)
}
