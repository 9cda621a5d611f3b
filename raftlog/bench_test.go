package raftlog

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func BenchmarkCommit(b *testing.B) {
	for _, size := range []int{128, 256 << 10} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			l := logOf(b, openWith(b, Options{Dir: b.TempDir()}), 1)
			entries := []*raft.Log{blobEntry(0, 1, size)}
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				entries[0].Index++
				check(b, l.StoreLogs(entries))
				check(b, l.Sync(entries[0].Index))
				if entries[0].Index%256 == 0 {
					checkpoint(b, l, 0)
				}
			}
		})
	}
}

func BenchmarkBlob(b *testing.B) {
	for name, cacheBytes := range map[string]int64{"recent": 1 << 20, "from the file": 1} {
		b.Run(name, func(b *testing.B) {
			l := logOf(b, openWith(b, Options{Dir: b.TempDir(), CacheBytes: cacheBytes}), 1)
			ref := appendBlobs(b, l, 1, 1024)[0]
			b.ReportAllocs()
			for b.Loop() {
				if _, err := l.Blob(ref, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkBacklog pins one small blob in each entry. Run it with -benchtime 1000000x.
func BenchmarkBacklog(b *testing.B) {
	s := openWith(b, Options{Dir: b.TempDir()})
	l, e := logOf(b, s, 1), blobEntry(0, 1, 128)
	var refs []Ref
	for b.Loop() {
		e.Index++
		if err := l.StoreLog(e); err != nil {
			b.Fatal(err)
		}
		if refs = append(refs, refOf(e)); len(refs) == 4096 {
			checkpoint(b, l, 1, refs...)
			refs = refs[:0]
		}
	}
	check(b, s.maintain(time.Now()))
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapAlloc)/(1<<20), "heap-MiB")
}
