package catalog

import (
	"fmt"
	"runtime"
	"testing"
	"time"
)

// populated has a topic binding for every tenth queue.
func populated(t testing.TB, queues int) *fixture {
	f := newFixture(t)
	for i := range queues {
		name := fmt.Sprintf("service.queue.%06d", i)
		if f.do(queue(name, nil)); i%10 == 0 {
			f.do(bind("amq.topic", name, fmt.Sprintf("events.%d.#", i), nil))
		}
	}
	f.flush()
	return f
}

func (f *fixture) flush() (records int) {
	f.Flush(func(_, _ []byte) { records++ }, func([]byte) { records++ })
	return records
}

// churn declares, binds and deletes a queue, and returns the number of records written.
func (f *fixture) churn() int {
	id := f.do(queue("new", nil)).Queue
	f.do(bind("amq.topic", "new", "events.new.#", nil), DeleteQueues{[]QueueID{id}})
	return f.flush()
}

// Allocations stand for work: a write may copy a path through each tree, but never a whole one.
func TestWritesDoNotGrowWithTheCatalog(t *testing.T) {
	small, large := populated(t, 10), populated(t, 20_000)
	want(t, "records written", large.churn(), small.churn())
	if few, many := testing.AllocsPerRun(20, func() { small.churn() }), testing.AllocsPerRun(20, func() { large.churn() }); many > 3*few {
		t.Errorf("%v allocations in a large catalog, %v in a small one", many, few)
	}
}

// A scan of all permissions allocates nothing, so this test must go by time.
func TestDeletingManyUsersCostsNoMoreThanAddingThem(t *testing.T) {
	f := newFixture(t)
	var add, remove Batch
	for i := range 20_000 {
		name := fmt.Sprint("u", i)
		add.Commands = append(add.Commands, PutUser{Name: name}, PutPermission{User: name, Vhost: "/"})
		remove.Commands = append(remove.Commands, DeleteUser{name})
	}
	timed := func(c Command) time.Duration {
		start := time.Now()
		f.do(c)
		return time.Since(start)
	}
	if adding, deleting := timed(add), timed(remove); deleting > 3*adding {
		t.Errorf("deleting took %v, and adding %v", deleting, adding)
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, queues := range []int{10, 100_000} {
		b.Run(fmt.Sprint(queues), func(b *testing.B) {
			before := heapBytes()
			f := populated(b, queues)
			size := heapBytes() - before
			for b.Loop() {
				f.churn()
			}
			b.ReportMetric(size/float64(queues), "heap-B/queue")
		})
	}
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkRouteTopic(b *testing.B) {
	v, key := populated(b, 100_000).View(), []byte("events.5000.created")
	var router Router
	b.ReportAllocs()
	for b.Loop() {
		if queues, _ := router.Route(v, v.Exchange("/", "amq.topic"), key, nil, nil); len(queues) != 1 {
			b.Fatal(queues)
		}
	}
}
