package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/leader"
	"github.com/roostmq/roost/internal/span"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/queue/message"
)

// forwarder publishes one job's dead letters, as a client's messages are published.
type forwarder struct {
	job      *leader.Job
	session  *session
	view     *catalog.View
	source   *catalog.Queue
	exchange *catalog.Exchange

	router catalog.Router
	stage  stage
	queues []*catalog.Queue // Of the last letter, and its legs.
	legs   []leg
	sent   span.Set
}

// forward fills in a job's outcome.
func (b *Broker) forward(job *leader.Job) {
	f := forwarder{job: job, session: b.session.Load(), view: b.View()}
	if f.source = f.view.QueueByID(job.Queue); f.source == nil || f.session == nil || !b.node.Leased() {
		job.Blocked = true
		return
	}
	settings := f.source.Settings
	if f.exchange = f.view.Exchange(f.source.Vhost, settings.DeadLetterExchange); f.exchange == nil || !settings.DeadLetter {
		job.Blocked = true
		return
	}
	b.forwarders <- struct{}{}
	for _, letters := range job.Letters {
		if err := f.add(f.session.ctx, letters); err != nil {
			b.Logger.Warn("cannot read dead letters", "vhost", f.source.Vhost, "queue", f.source.Name, "error", err)
			job.Blocked = true
			break
		}
	}
	<-b.forwarders

	p, s, landed := f.stage.take(), &shipment{}, make(chan struct{})
	p.follow(s, func() { close(landed) })
	if p.ship(nil); await(f.session.ctx, landed) != nil {
		job.Blocked = true
		return
	}
	for _, ids := range s.refused {
		f.sent.Remove(ids)
		job.Blocked = true
	}
	for _, ids := range f.sent.Ranges() {
		job.Done.Add(ids)
	}
}

func (f *forwarder) add(ctx context.Context, letters leader.Letters) error {
	settings := f.source.Settings
	death := message.Death{
		Queue: f.source.Name, Reason: letters.Reason.String(), At: time.UnixMilli(letters.Stamp),
		Exchange: settings.DeadLetterExchange, Key: settings.DeadLetterKey, HasKey: settings.HasDeadLetterKey,
	}
	r := f.session.routeTo(f.source)
	return r.readMessages(ctx, f.source.ID, letters.Chunk, letters.Skip, letters.IDs.Len(), MaxBodyBytes, func(i int, m *message.Message) error {
		id := letters.IDs.Start + uint64(i)
		dead, keys, cycle, err := message.DeadLetter(m, death)
		var p message.Properties
		if err == nil {
			err = p.Parse(dead.Properties)
		}
		if err != nil {
			return err
		}
		queues, _ := f.router.Route(f.view, f.exchange, dead.Key, keys[1:], p.Headers)
		if len(queues) == 0 && (settings.DeadLetterExchange == "" || settings.AtLeastOnce) {
			f.job.Unroutable = f.job.Unroutable.Plus(queue.Tally{Count: 1, Bytes: letters.Sizes.At(i)})
			return nil
		}
		if queues = slices.DeleteFunc(queues, func(q *catalog.Queue) bool { return slices.Contains(cycle, q.Name) }); len(queues) == 0 {
			f.job.Done.Add(span.Of(id, 1))
			f.job.Dropped++
			return nil
		}
		if !slices.Equal(queues, f.queues) {
			f.queues, f.legs = slices.Clone(queues), f.session.legsOf(queues)
		}
		f.stage.add(f.legs, &item{Message: dead, tag: id, priority: p.Priority, ttl: -1, origin: queue.Origin{Queue: f.source.ID, Born: f.job.Born, First: id, Floor: f.job.Floor}})
		f.sent.Add(span.Of(id, 1))
		return nil
	})
}
