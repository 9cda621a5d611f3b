package raftlog

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
)

func wantRange(t *testing.T, l *Log, first, last uint64) {
	t.Helper()
	gotFirst, _ := l.FirstIndex()
	gotLast, _ := l.LastIndex()
	if gotFirst != first || gotLast != last {
		t.Fatalf("the log is %d to %d, want %d to %d", gotFirst, gotLast, first, last)
	}
}

// watchSegments calls hook before each operation on a segment file.
func watchSegments(fs vfs.FS, hook func(kind errorfs.OpKind) error) vfs.FS {
	return errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.HasSuffix(op.Path, segmentSuffix) {
			return hook(op.Kind)
		}
		return nil
	}))
}

func TestEntriesKeepEveryField(t *testing.T) {
	o := testOptions(nil)
	o.Dir = t.TempDir()
	s := openWith(t, o)
	entries := []*raft.Log{
		{Index: 7, Term: 2, Type: raft.LogConfiguration, Data: []byte("data"), Extensions: []byte("ext"), AppendedAt: time.Unix(5, 6)},
		{Index: 8, Term: 3, Type: raft.LogNoop},
		blobEntry(9, 3, 3*testSegmentBytes),
	}
	check(t, logOf(t, s, 1).StoreLogs(entries))
	for range 2 {
		for _, want := range entries {
			var got raft.Log
			if check(t, logOf(t, s, 1).GetLog(want.Index, &got)); !reflect.DeepEqual(&got, want) {
				t.Fatalf("entry %d differs", want.Index)
			}
		}
		check(t, s.Close())
		s = openWith(t, o)
	}
}

func TestDeleteRange(t *testing.T) {
	l := logOf(t, openStore(t, vfs.NewMem()), 1)
	wantRange(t, l, 0, 0)
	appendBlobs(t, l, 300, 10)
	if l.StoreLog(blobEntry(302, 1, 10)) == nil || l.StoreLog(blobEntry(300, 1, 10)) == nil || l.DeleteRange(5, 6) == nil {
		t.Fatal("a gap or an overlap was accepted")
	}
	check(t, l.DeleteRange(1, 130))
	check(t, l.DeleteRange(200, 300))
	wantRange(t, l, 131, 199)
	for _, index := range []uint64{0, 130, 200} {
		if err := l.GetLog(index, new(raft.Log)); err != raft.ErrLogNotFound { //nolint:errorlint // Raft compares it so.
			t.Fatalf("entry %d: %v", index, err)
		}
	}
	check(t, l.StoreLog(blobEntry(200, 2, 10)))
	if _, err := l.Blob(Ref{Index: 200, Term: 1, Length: 10}, nil); !errors.Is(err, ErrMissing) {
		t.Fatalf("a blob of the entry that was cut: %v", err)
	}
	check(t, l.DeleteRange(131, 200))
	check(t, l.StoreLog(blobEntry(900, 2, 10)))
	wantRange(t, l, 900, 900)
}

func TestVoteIsOneWrite(t *testing.T) {
	disk := vfs.NewCrashableMem()
	l := logOf(t, openStore(t, disk), 1)
	if _, err := l.Get([]byte(keyVoteCandidate)); err == nil || err.Error() != "not found" {
		t.Fatalf("a missing key: %v", err)
	}
	check(t, l.SetUint64([]byte(keyVoteTerm), 4))
	check(t, l.Set([]byte(keyVoteCandidate), []byte("a")))
	check(t, l.SetUint64([]byte(keyVoteTerm), 5))
	check(t, l.store.SetMeta("id", []byte("node")))

	s := openStore(t, disk.CrashClone(vfs.CrashCloneCfg{}))
	term, _ := logOf(t, s, 1).GetUint64([]byte(keyVoteTerm))
	candidate, _ := logOf(t, s, 1).Get([]byte(keyVoteCandidate))
	if id, _ := s.Meta("id"); term != 4 || string(candidate) != "a" || string(id) != "node" {
		t.Fatalf("got a vote for %q in term %d, and id %q", candidate, term, id)
	}
}

func TestSmallCommitIsOneWriteAndOneSync(t *testing.T) {
	var ops []errorfs.OpKind
	o := testOptions(watchSegments(vfs.NewMem(), func(kind errorfs.OpKind) error {
		ops = append(ops, kind)
		return nil
	}))
	o.SegmentBytes = 1 << 20
	l := logOf(t, openWith(t, o), 1)
	appendBlobs(t, l, 1, 100)
	size := l.store.writer.fileSize
	ops = nil
	wantBlobs(t, l, appendBlobs(t, l, 3, 100)...)
	if !slices.Equal(ops, []errorfs.OpKind{errorfs.OpFileWriteAt, errorfs.OpFileSyncData}) || l.store.writer.fileSize != size {
		t.Fatalf("operations %v; the file went from %d to %d bytes", ops, size, l.store.writer.fileSize)
	}
}

func TestGroupsShareOneSync(t *testing.T) {
	var syncs atomic.Int32
	resume := make(chan struct{})
	s := openStore(t, watchSegments(vfs.NewMem(), func(kind errorfs.OpKind) error {
		if kind == errorfs.OpFileSyncData && syncs.Add(1) == 1 {
			<-resume
		}
		return nil
	}))
	var wg sync.WaitGroup
	for group := range uint32(10) {
		l := logOf(t, s, group)
		check(t, l.StoreLog(blobEntry(1, 1, 50)))
		wg.Go(func() {
			if err := l.Sync(1); err != nil {
				t.Error(err)
			}
		})
		eventually(t, "the first sync starts", func() bool { return syncs.Load() > 0 })
	}
	close(resume)
	if wg.Wait(); syncs.Load() != 2 {
		t.Fatalf("%d syncs, want one for the first group and one for the rest", syncs.Load())
	}
}

func TestFailedSyncStopsTheStore(t *testing.T) {
	var broken atomic.Bool
	l := logOf(t, openStore(t, watchSegments(vfs.NewMem(), func(kind errorfs.OpKind) error {
		if kind == errorfs.OpFileSyncData && broken.Swap(false) {
			return errorfs.ErrInjected
		}
		return nil
	})), 1)
	broken.Store(true)
	check(t, l.StoreLog(blobEntry(1, 1, 50)))
	for _, err := range []error{l.Sync(1), l.Sync(1), l.StoreLog(blobEntry(2, 1, 50)), l.store.SetMeta("k", nil)} {
		if !errors.Is(err, errorfs.ErrInjected) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestBadCheckpointChangesNothing(t *testing.T) {
	l := logOf(t, openStore(t, vfs.NewMem()), 1)
	refs := appendBlobs(t, l, 3, 50)
	for name, change := range map[string]pinDelta{
		"never pinned": {refs[0], -1},
		"a later one":  {refs[2], 1},
		"another term": {Ref{Index: 1, Term: 2, Length: 50}, 1},
		"too long":     {Ref{Index: 1, Term: 1, Offset: 1, Length: 50}, 1},
	} {
		c := l.Checkpoint(Position{Index: 2, Term: 1})
		c.Set([]byte("k"), nil)
		c.Pin(change.ref, int(change.delta))
		err := c.Commit()
		if _, set, _ := l.Space().Get([]byte("k")); err == nil || set || l.Applied().Index != 0 {
			t.Errorf("%s: error %v, key set %v", name, err, set)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	refused := func(t *testing.T, o Options, text string) {
		t.Helper()
		if _, err := Open(o); err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got %v, want an error with %q", err, text)
		}
	}
	t.Run("a directory in use", func(t *testing.T) {
		o := Options{Dir: t.TempDir(), SegmentBytes: testSegmentBytes}
		s := openWith(t, o)
		refused(t, o, "is another process using it?")
		appendBlobs(t, logOf(t, s, 1), 1, 10)
	})
	t.Run("an unknown format", func(t *testing.T) {
		fs := vfs.NewMem()
		check(t, openStore(t, fs).Close())
		flipByte(t, fs, testDir+"/"+formatFile, int64(len(formatName)-1))
		refused(t, testOptions(fs), `"roost-raftlog q"`)
	})
	t.Run("segments without their index", func(t *testing.T) {
		fs := vfs.NewMem()
		s := openStore(t, fs)
		appendBlobs(t, logOf(t, s, 1), 1, 10)
		check(t, errors.Join(s.Close(), fs.RemoveAll(testDir+"/"+indexDir)))
		refused(t, testOptions(fs), "the index, which is now missing")
		refused(t, testOptions(fs), "the index, which is now missing")
	})
}

// Writers, readers and the janitor all run at once. Its main use is under the race detector.
func TestConcurrentUse(t *testing.T) {
	s := openStore(t, vfs.NewMem())
	var running atomic.Int32
	var wg sync.WaitGroup
	for group := range uint32(3) {
		running.Add(1)
		wg.Go(func() {
			defer running.Add(-1)
			t.Run("group", func(t *testing.T) {
				l := logOf(t, s, group)
				var kept []Ref
				for range 60 {
					refs := appendBlobs(t, l, 12, 400)
					checkpoint(t, l, 1, refs...)
					checkpoint(t, l, -1, refs[1:]...)
					kept = append(kept, refs[0])
					wantBlobs(t, l, kept...)
				}
			})
		})
	}
	for _, work := range []func(time.Time) error{s.maintain, s.syncAndRewrite} {
		wg.Go(func() {
			for now := time.Now(); running.Load() > 0; now = now.Add(time.Minute) {
				if err := work(now); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
}
