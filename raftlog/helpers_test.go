package raftlog

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

const (
	testDir          = "/data"
	testSegmentBytes = 16 << 10
)

func testOptions(fs vfs.FS) Options {
	return Options{FS: fs, Dir: testDir, SegmentBytes: testSegmentBytes, CacheBytes: 4 << 10, Logger: slog.New(slog.DiscardHandler), manual: true}
}

func openStore(t testing.TB, fs vfs.FS) *Store { return openWith(t, testOptions(fs)) }

func openWith(t testing.TB, o Options) *Store {
	t.Helper()
	s, err := Open(o)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func logOf(t testing.TB, s *Store, group uint32) *Log {
	t.Helper()
	l, err := s.Log(group)
	check(t, err)
	return l
}

// blobEntry returns an entry that is one blob, with contents that follow from its other arguments.
func blobEntry(index, term uint64, size int) *raft.Log {
	data, rng := make([]byte, size), rand.NewPCG(index, term)
	for i := range data {
		data[i] = byte(rng.Uint64())
	}
	SealBlob(data)
	return &raft.Log{Index: index, Term: term, Data: data}
}

func refOf(e *raft.Log) Ref { return Ref{Index: e.Index, Term: e.Term, Length: uint32(len(e.Data))} }

// appendBlobs appends and syncs entries of term 1.
func appendBlobs(t testing.TB, l *Log, count, size int) (refs []Ref) {
	t.Helper()
	last, _ := l.Last()
	for range count {
		last++
		e := blobEntry(last, 1, size)
		check(t, l.StoreLog(e))
		refs = append(refs, refOf(e))
	}
	check(t, l.Sync(last))
	return refs
}

// checkpoint commits a checkpoint at the end of the log, and changes the pins on refs by delta.
func checkpoint(t testing.TB, l *Log, delta int, refs ...Ref) {
	t.Helper()
	index, term := l.Last()
	c := l.Checkpoint(Position{Index: index, Term: term})
	for _, ref := range refs {
		c.Pin(ref, delta)
	}
	check(t, c.Commit())
}

func wantBlobs(t testing.TB, l *Log, refs ...Ref) {
	t.Helper()
	for _, ref := range refs {
		got, err := l.Blob(ref, nil)
		if err != nil || !bytes.Equal(got, blobEntry(ref.Index, ref.Term, int(ref.Length)).Data) {
			t.Fatalf("blob %+v: got %d bytes that are not its own, error %v", ref, len(got), err)
		}
	}
}

// tidy does the background work that some minutes would bring.
func tidy(t testing.TB, s *Store) {
	t.Helper()
	now := time.Now()
	for range 4 {
		now = now.Add(time.Minute)
		check(t, s.syncAndRewrite(now))
		check(t, s.maintain(now))
	}
}

func segmentFiles(t testing.TB, fs vfs.FS) int {
	t.Helper()
	names, err := fs.List(fs.PathJoin(testDir, segmentsDir))
	check(t, err)
	return len(names)
}

func flipByte(t testing.TB, fs vfs.FS, path string, offset int64) {
	t.Helper()
	f, err := fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	check(t, err)
	b := make([]byte, 1)
	_, err = f.ReadAt(b, offset)
	check(t, err)
	b[0] ^= 0x40
	_, err = f.WriteAt(b, offset)
	check(t, errors.Join(err, f.Sync(), f.Close()))
}

func slotOf(l *Log, index uint64) slot {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return *l.slot(index)
}

// sendSnapshot does what Raft does on a leader and its follower.
func sendSnapshot(from, to *Log) error {
	meta, stream, err := from.Open(checkpointID)
	if err != nil {
		return err
	}
	sink, err := to.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, nil)
	if err != nil {
		return errors.Join(err, stream.Close())
	}
	n, err := io.Copy(sink, stream)
	if err == nil && n != meta.Size {
		err = errors.New("the stream is not of the size announced")
	}
	if err != nil {
		return errors.Join(err, sink.Cancel(), stream.Close())
	}
	return errors.Join(sink.Close(), stream.Close())
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
