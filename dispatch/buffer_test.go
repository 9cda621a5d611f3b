package dispatch

import (
	"testing"
	"testing/synctest"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/queue/message"
)

// While nothing commits, small publishes wait in a batch each. None may sit in the buffer of an earlier, large one.
func TestWaitingBatchesTakeLittleMoreThanTheirSize(t *testing.T) {
	synctest.Test(t, checkWaitingBatches)
}

func checkWaitingBatches(t *testing.T) {
	m := &model{sim: newSim(t, 0)}
	m.write(catalog.DeclareQueue{Vhost: "/", Name: "q", Group: m.groups[0].id})
	c := m.connect(0)
	r := c.client.session.routeTo(m.view.Queue("/", "q"))
	publish := func(times, size int) (used, taken int) {
		for range times {
			_, err := c.Publish(t.Context(), &message.Message{Key: []byte("q"), Properties: []byte{0, 0}, Body: make([]byte, size)}, nil)
			m.check(err)
			m.check(c.client.Flush(t.Context()))
			r.flushLazy() // It seals the batch even before the route has met its leader.
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, b := range r.batches {
			used, taken = used+len(b.B), taken+cap(b.B)
		}
		return used, taken
	}
	for _, size := range []int{100_000, 300, 20_000, 1000} {
		used, taken := publish(20, size)
		if used < 20*size || taken > growth*used {
			t.Fatalf("20 waiting messages of %d bytes fill %d bytes of buffers that take %d", size, used, taken)
		}
		m.rest(func() bool { return false })
	}
}
