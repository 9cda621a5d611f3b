package dispatch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/internal/wait"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/queue/message"
	"github.com/roostmq/roost/raftlog"
)

const (
	// bodyCacheBytes is the size of each of the cache's two generations.
	bodyCacheBytes = 2 << 20
	// A node with no replica asks for up to so much at once.
	fetchAheadBlobs = 32
	fetchAheadBytes = 1 << 20
	// fetchPatience outlasts any failover.
	fetchPatience = 30 * time.Second
)

type blobKey struct {
	group catalog.GroupID
	ref   raftlog.Ref
}

type loaded struct {
	blobKey
	blob []byte
}

func (p *pending) blobKey() blobKey { return blobKey{p.Queue.Group(), p.Chunk[0]} }

// bodyCache keeps chunks that are delivered a few messages at a time, so that each is read and checked once.
type bodyCache struct {
	mu         sync.RWMutex
	young, old map[blobKey][]byte
	bytes      int
}

func (c *bodyCache) get(key blobKey) []byte {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if blob := c.young[key]; blob != nil {
		return blob
	}
	return c.old[key]
}

// put keeps a copy, because a blob may be part of a much larger entry, or lie in a buffer that is reused.
func (c *bodyCache) put(key blobKey, blob []byte) {
	blob = slices.Clone(blob)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += len(blob) + 128; c.young == nil || c.bytes > bodyCacheBytes {
		c.young, c.old, c.bytes = map[blobKey][]byte{}, c.young, len(blob)
	}
	c.young[key] = blob
}

// load reads the first grant's chunk from this node, without the channel's
// lock. If the node lacks it, it starts a fetch and returns nothing. The
// chunk may lie in scratch.
func (ch *Channel) load(p *pending, scratch []byte) loaded {
	b, key := ch.client.broker, p.blobKey()
	if ch.outbox.fetching {
		return loaded{}
	}
	partial := 4*(p.Tally().Bytes+64*int64(p.IDs.Len())) < int64(key.ref.Length)
	ch.mu.Unlock()
	blob := b.bodies.get(key)
	if blob == nil {
		if blob, _ = b.node.LocalBlob(key.group, key.ref, scratch); partial && blob != nil {
			b.bodies.put(key, blob)
		}
	}
	ch.mu.Lock()
	if blob == nil {
		ch.fetch()
	}
	return loaded{key, blob}
}

// fetch gets the chunks of the first few grants from wherever they are, and then wakes the writer.
func (ch *Channel) fetch() {
	var wanted []pending
	bytes := 0
	for _, p := range ch.outbox.all() {
		if p.IDs.Empty() || len(wanted) == fetchAheadBlobs || bytes > fetchAheadBytes {
			break
		}
		if len(wanted) == 0 || wanted[len(wanted)-1].blobKey() != p.blobKey() {
			wanted, bytes = append(wanted, p), bytes+int(p.Chunk[0].Length)
		}
	}
	if len(wanted) == 0 {
		ch.drainDue = true
		return
	}
	ch.outbox.fetching = true
	b, first := ch.client.broker, wanted[0]
	go func() {
		var ahead sync.WaitGroup
		for _, p := range wanted[1:] {
			ahead.Go(func() {
				if blob, err := b.node.FetchBlob(ch.client.session.ctx, p.Queue.Group(), p.Chunk[0], p.consumer.route.leaderNode()); err == nil {
					b.bodies.put(p.blobKey(), blob)
				}
			})
		}
		blob, err := first.consumer.route.read(ch.client.session.ctx, first.Queue, first.Chunk[0])
		if err == nil {
			b.bodies.put(first.blobKey(), blob)
			ahead.Wait()
		}
		ch.fetched(loaded{first.blobKey(), blob}, err)
	}()
}

func (ch *Channel) fetched(body loaded, err error) {
	ch.mu.Lock()
	defer ch.unlock(flushing)
	out := &ch.outbox
	out.fetching, ch.drainDue = false, true
	if out.len() == 0 || out.front().IDs.Empty() || out.front().blobKey() != body.blobKey {
		return
	}
	switch c := out.front().consumer; {
	case err == nil:
		out.fetched = body
	case errors.Is(err, errQueueGone) && c.get == nil:
		c.withdraw()
	default:
		ch.client.broker.Logger.Error("cannot read a message", "group", body.group, "error", err)
		ch.fail(catalog.Errorf(catalog.InternalError, "cannot read the next message: %v", err))
	}
}

var errQueueGone = errors.New("the queue has been deleted")

// read gets a blob of a queue from any replica, waiting out a change of leader.
func (r *route) read(ctx context.Context, id catalog.QueueID, ref raftlog.Ref) ([]byte, error) {
	b := r.session.broker
	ctx, cancel := context.WithTimeout(ctx, fetchPatience)
	defer cancel()
	for {
		blob, err := b.node.FetchBlob(ctx, r.group, ref, r.leaderNode())
		if err == nil || errors.Is(err, cluster.ErrDamaged) {
			return blob, err
		}
		if b.View().QueueByID(id) == nil {
			return nil, errQueueGone
		}
		if !wait.Pause(ctx, nil, 20*time.Millisecond) {
			return nil, err
		}
	}
}

// readMessages visits n messages of a chunk. A large message's body is read as far as maxBody.
func (r *route) readMessages(ctx context.Context, id catalog.QueueID, chunk queue.Chunk, skip, n, maxBody int, visit func(i int, m *message.Message) error) error {
	key := blobKey{r.group, chunk[0]}
	blob := r.session.broker.bodies.get(key)
	if blob == nil {
		var err error
		if blob, err = r.read(ctx, id, chunk[0]); err != nil {
			return err
		}
		if n < 16 && len(chunk) == 1 {
			r.session.broker.bodies.put(key, blob)
		}
	}
	rest, err := message.Skip(blob[raftlog.BlobHeader:], skip)
	for i := 0; i < n && err == nil; i++ {
		var m message.Message
		if rest, err = message.Parse(rest, &m); err != nil {
			break
		}
		for _, ref := range chunk[1:] {
			if len(m.Body) < maxBody {
				part, err := r.read(ctx, id, ref)
				if err != nil {
					return err
				}
				m.Body = append(m.Body, part[raftlog.BlobHeader:]...)
			}
		}
		err = visit(i, &m)
	}
	return err
}

// Stream is a large message's body, read a piece at a time as the socket takes it.
type Stream struct {
	consumer *consumer
	tag      uint64
	parts    queue.Chunk
}

// Next returns the next piece, or nil at the end. It must not be called during Drain.
func (s *Stream) Next(ctx context.Context) ([]byte, error) {
	c := s.consumer
	if len(s.parts) == 0 {
		if c.NoAck {
			c.channel.mu.Lock()
			defer c.channel.unlock(flushing)
			c.channel.settle(span.Of(s.tag, 1), queue.Ack, nil)
		}
		return nil, nil
	}
	blob, err := c.route.read(ctx, c.queue, s.parts[0])
	if err != nil {
		return nil, err
	}
	s.parts = s.parts[1:]
	return blob[raftlog.BlobHeader:], nil
}
