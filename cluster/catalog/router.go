package catalog

import (
	"cmp"
	"slices"

	"github.com/roostmq/roost/cluster/catalog/field"
	"github.com/roostmq/roost/cluster/catalog/internal/routing"
)

// Router finds the queues that a message goes to. It holds scratch space, so
// that routing allocates nothing once it is warm. The zero Router is ready, and
// is for one goroutine at a time.
type Router struct {
	matcher   routing.Matcher
	exchanges routing.Set[*Exchange] // reached so far, which ends cycles
	queues    []*Queue
}

// Route returns the queues for a message published to x, which must come from
// v: each queue once, in order of id, in a slice that is valid until the next
// call. extraKeys are the message's CC and BCC keys.
//
// It follows bindings between exchanges, and the alternate of each exchange
// that matches no binding. byKey reports that neither extraKeys nor headers
// played a part, so in v every message with this key and no extra keys goes the same way.
func (r *Router) Route(v *View, x *Exchange, key []byte, extraKeys []string, headers field.Raw) (queues []*Queue, byKey bool) {
	m := &r.matcher
	m.Keys = append(append(m.Keys[:0], borrow(key)), extraKeys...)
	if len(extraKeys) > 1 {
		// A repeated key would repeat its matches, which only a client's frame size bounds.
		slices.Sort(m.Keys[1:])
		m.Keys = slices.Compact(m.Keys)
	}
	m.Headers, m.UsedHeaders = headers, false
	r.queues = r.queues[:0]
	r.exchanges.Add(x)
	for i := 0; i < len(r.exchanges.Items); i++ {
		r.visit(v, r.exchanges.Items[i])
	}
	// Keep no hold on the caller's buffers or on the view's routes.
	r.exchanges.Reset()
	clear(m.Keys)
	m.Headers = nil

	if len(r.queues) > 1 {
		slices.SortFunc(r.queues, func(a, b *Queue) int { return cmp.Compare(a.ID, b.ID) })
		r.queues = slices.Compact(r.queues)
	}
	return r.queues, !m.UsedHeaders && len(extraKeys) == 0
}

func (r *Router) visit(v *View, x *Exchange) {
	m := &r.matcher
	if x.Name == "" {
		for _, key := range m.Keys {
			if q := v.Queue(x.Vhost, key); q != nil {
				r.queues = append(r.queues, q)
			}
		}
		return
	}
	m.Targets = m.Targets[:0]
	x.routes.Match(m)
	if len(m.Targets) == 0 && x.HasAlternate {
		m.Targets = append(m.Targets, routing.Target{Name: x.Alternate})
	}
	for _, target := range m.Targets {
		if target.Queue != 0 {
			if q := v.QueueByID(QueueID(target.Queue)); q != nil {
				r.queues = append(r.queues, q)
			}
		} else if next := v.Exchange(x.Vhost, target.Name); next != nil {
			r.exchanges.Add(next)
		}
	}
}
