package catalog

import (
	"fmt"
	"runtime"
	"testing"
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

// BenchmarkAddAndDeleteUsers should take ten times as long for ten times the users.
func BenchmarkAddAndDeleteUsers(b *testing.B) {
	for _, users := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(users), func(b *testing.B) {
			f := newFixture(b)
			var add, remove Batch
			for i := range users {
				name := fmt.Sprint("u", i)
				add.Commands = append(add.Commands, PutUser{Name: name}, PutPermission{User: name, Vhost: "/"})
				remove.Commands = append(remove.Commands, DeleteUser{name})
			}
			for b.Loop() {
				f.do(add, remove)
			}
		})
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
