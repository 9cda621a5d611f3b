package raftlog

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

func TestTailIsCutOnlyIfNothingVouchesForIt(t *testing.T) {
	for _, offset := range []int64{0, 9, frameBytes + 3, frameBytes + entryHeaderBytes + 20} {
		disk := vfs.NewCrashableMem()
		s := openStore(t, disk)
		l := logOf(t, s, 1)
		for range 3 {
			appendBlobs(t, l, 1, 100)
		}
		damaged := func(index uint64) vfs.FS {
			fs, at := disk.CrashClone(vfs.CrashCloneCfg{}), slotOf(l, index).at
			flipByte(t, fs, s.segmentPath(at.segment()), at.offset()+offset)
			return fs
		}
		torn := logOf(t, openStore(t, damaged(3)), 1)
		wantRange(t, torn, 1, 2)
		wantBlobs(t, torn, appendBlobs(t, torn, 1, 70)...)

		_, err := Open(testOptions(damaged(2)))
		if damage, ok := errors.AsType[*DamageError](err); !ok || damage.Offset != slotOf(l, 2).at.offset() {
			t.Fatalf("damage at byte %d of a synced record: %v", offset, err)
		}
	}
}

func TestDamagedBlobIsReportedAndRepaired(t *testing.T) {
	for _, name := range []string{"in the log", "rewritten", "file missing"} {
		t.Run(name, func(t *testing.T) {
			fs := vfs.NewMem()
			s := openStore(t, fs)
			l := logOf(t, s, 1)
			ref := appendBlobs(t, l, 20, 1000)[1]
			checkpoint(t, l, 1, ref)
			at := slotOf(l, ref.Index).at
			check(t, s.Close())
			if path := s.segmentPath(at.segment()); name == "file missing" {
				check(t, fs.Remove(path))
			} else {
				flipByte(t, fs, path, at.offset()+500)
			}
			s = openStore(t, fs)
			if l = logOf(t, s, 1); name == "rewritten" {
				appendBlobs(t, l, 100, 1000)
				checkpoint(t, l, 0)
				tidy(t, s)
			}

			_, err := l.Blob(ref, nil)
			if damage, ok := errors.AsType[*DamageError](err); !ok || damage.Ref != ref || damage.Group != 1 {
				t.Fatalf("reading it: %v", err)
			}
			if err := l.GetLog(ref.Index, new(raft.Log)); !errors.Is(err, raft.ErrLogNotFound) {
				t.Fatalf("reading its entry: %v", err)
			}
			if err := sendSnapshot(l, logOf(t, s, 2)); !isDamage(err) {
				t.Fatalf("sending it in a snapshot: %v", err)
			}
			if l.Repair(ref, bytes.Repeat([]byte{1}, 1000)) == nil {
				t.Fatal("a damaged replacement was accepted")
			}
			check(t, l.Repair(ref, blobEntry(ref.Index, ref.Term, 1000).Data))
			wantBlobs(t, l, ref)
			check(t, sendSnapshot(l, logOf(t, s, 2)))
		})
	}
}

func TestLostFilesAreNotTakenForATornTail(t *testing.T) {
	for dir, suffix := range map[string]string{indexDir: ".log", segmentsDir: segmentSuffix} {
		t.Run(dir, func(t *testing.T) {
			disk := vfs.NewCrashableMem()
			s := openStore(t, disk)
			appendBlobs(t, logOf(t, s, 1), 1, 100)
			check(t, s.Close())
			s = openStore(t, disk)
			l := logOf(t, s, 1)
			appendBlobs(t, l, 1, 100)
			checkpoint(t, l, 0)
			check(t, s.syncPebble())
			appendBlobs(t, l, 1, 100)

			fs := disk.CrashClone(vfs.CrashCloneCfg{})
			names, err := fs.List(fs.PathJoin(testDir, dir))
			check(t, err)
			names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, suffix) })
			check(t, fs.Remove(fs.PathJoin(testDir, dir, slices.Max(names))))
			if _, err := Open(testOptions(fs)); !isDamage(err) {
				t.Fatalf("the store opened without its last synced entry: %v", err)
			}
		})
	}
}

// TestIndexDamageIsReportedByOpen allows one run to find it first, since Open does not read it all.
func TestIndexDamageIsReportedByOpen(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := openStore(t, disk)
	l := logOf(t, s, 1)
	refs := appendBlobs(t, l, 2000, 20)
	checkpoint(t, l, 1, refs...)
	tidy(t, s)
	check(t, s.Close())
	check(t, openStore(t, disk).Close())

	names, err := disk.List(disk.PathJoin(testDir, indexDir))
	check(t, err)
	for _, name := range names {
		path := disk.PathJoin(testDir, indexDir, name)
		info, err := disk.Stat(path)
		check(t, err)
		for at := int64(-1); at < info.Size(); at += 1 + info.Size()/8 {
			fs := disk.CrashClone(vfs.CrashCloneCfg{})
			if at < 0 {
				check(t, fs.Remove(path))
			} else {
				flipByte(t, fs, path, at)
			}
			s, err := Open(testOptions(fs))
			if err == nil {
				for i := 0; i < len(refs) && err == nil; i += 20 {
					_, err = logOf(t, s, 1).Blob(refs[i], nil)
				}
				if _ = s.Close(); err == nil {
					continue
				}
				_, err = Open(testOptions(fs))
			}
			if !isDamage(err) {
				t.Errorf("with %s damaged at %d, Open gave %v", name, at, err)
			}
		}
	}
}

func TestADamagedManifestLosesNothingUnnoticed(t *testing.T) {
	disk := vfs.NewCrashableMem()
	keys := []string{"a", "b", "c"}
	s := openStore(t, disk)
	for _, key := range keys {
		check(t, s.db.Flush())
		check(t, s.SetMeta(key, []byte(key)))
		appendBlobs(t, logOf(t, s, 1), 1, 100)
		checkpoint(t, logOf(t, s, 1), 0)
	}
	check(t, s.Close())

	names, err := disk.List(disk.PathJoin(testDir, indexDir))
	check(t, err)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "MANIFEST") })
	path := disk.PathJoin(testDir, indexDir, slices.Max(names))
	info, err := disk.Stat(path)
	check(t, err)
	for at := int64(0); at < info.Size(); at += 7 {
		fs := disk.CrashClone(vfs.CrashCloneCfg{})
		flipByte(t, fs, path, at)
		s, err := Open(testOptions(fs))
		if isDamage(err) {
			continue
		}
		check(t, err)
		for _, key := range keys {
			if value, err := s.Meta(key); err != nil || string(value) != key {
				t.Errorf("with damage at %d the store opened, and %q is %q: %v", at, key, value, err)
			}
		}
		check(t, s.Close())
	}
}

func TestADeletedSpareIsNoLoss(t *testing.T) {
	fs := vfs.NewMem()
	s := openStore(t, fs)
	l := logOf(t, s, 1)
	appendBlobs(t, l, 100, 1000)
	checkpoint(t, l, 0)
	check(t, s.maintain(time.Now()))
	if len(s.spares) == 0 {
		t.Fatal("there is no spare")
	}
	for _, file := range s.spares {
		check(t, fs.Remove(s.segmentPath(file.number)))
	}
	wantBlobs(t, l, appendBlobs(t, l, 40, 1000)...)
}

func FuzzRecord(f *testing.F) {
	const salt = 1 << 31
	e := blobEntry(3, 2, 20)
	record := append(make([]byte, frameBytes+entryHeaderBytes), e.Data...)
	putEntryHeader(record[frameBytes:], 1, e)
	frame{kind: kindEntry, length: uint32(len(record) - frameBytes), bodySum: checksum(record[frameBytes:])}.put(record, salt, startOf(1))
	f.Add(record)
	f.Add(record[:frameBytes+5])
	f.Fuzz(func(t *testing.T, b []byte) {
		again := make([]byte, frameBytes+entryHeaderBytes)
		if parsed, ok := parseFrame(b, salt, startOf(1)); ok {
			if parsed.put(again, salt, startOf(1)); !bytes.HasPrefix(b, again[:frameBytes]) {
				t.Fatal("the frame does not encode to what it was parsed from")
			}
		}
		body := b[min(frameBytes, len(b)):]
		if group, e, ok := parseEntry(body); ok {
			putEntryHeader(again, group, &e)
			if !bytes.Equal(body, bytes.Join([][]byte{again[:entryHeaderBytes], e.Data, e.Extensions}, nil)) {
				t.Fatal("the entry does not encode to what it was parsed from")
			}
		}
	})
}
