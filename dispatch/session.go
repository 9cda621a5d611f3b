package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/roostmq/roost/cluster/catalog"
)

// session is one stretch of this node's service. Its clients and routes end with it.
type session struct {
	catalog.Session
	broker *Broker
	ctx    context.Context
	end    context.CancelCauseFunc
	// replyTo has the direct reply-to consumers, by address.
	replyTo sync.Map

	mu          sync.RWMutex
	routes      map[routeKey]*route
	clients     map[*Client]struct{}
	accessIndex uint64
}

// routeKey names a group. A node's local group starts empty in each of its
// sessions, so there the owner is part of the name.
type routeKey struct {
	group catalog.GroupID
	owner catalog.Session
}

// SessionBegan implements cluster.App.
func (b *Broker) SessionBegan(id catalog.Session) {
	s := &session{Session: id, broker: b, routes: map[routeKey]*route{}, clients: map[*Client]struct{}{}}
	s.ctx, s.end = context.WithCancelCause(b.ctx)
	b.mu.Lock()
	b.session.Store(s)
	offers := slices.Collect(maps.Values(b.offers))
	b.mu.Unlock()
	for _, o := range offers {
		s.answer(o)
	}
}

// SessionEnded implements cluster.App.
func (b *Broker) SessionEnded(reason string) {
	s := b.session.Swap(nil)
	if s == nil {
		return
	}
	err := catalog.Errorf(catalog.ConnectionForced, "%s; connect to another node", reason)
	s.end(err)
	s.mu.Lock()
	routes := slices.Collect(maps.Values(s.routes))
	s.mu.Unlock()
	for _, r := range routes {
		r.close()
	}
	for _, c := range s.allClients() {
		c.peer.Evict(err)
	}
}

// Leased implements cluster.App.
func (b *Broker) Leased() {
	if s := b.session.Load(); s != nil {
		for _, c := range s.allClients() {
			c.wakeChannels()
		}
	}
}

func (s *session) allClients() []*Client {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.clients))
}

func (s *session) routeTo(q *catalog.Queue) *route {
	return s.route(routeKey{q.ID.Group(), q.Owner.Session})
}

// routeFor finds the route that a leader's message is for, or nil if that group has ended.
func (s *session) routeFor(o offer) *route {
	view, key := s.broker.View(), routeKey{group: o.Group}
	if n := view.Node(o.from); n != nil && n.LocalGroup == o.Group {
		key.owner = catalog.Session{Node: o.from, Epoch: o.Term}
	}
	if key.ended(view) {
		return nil
	}
	return s.route(key)
}

func (k routeKey) ended(view *catalog.View) bool {
	return k.owner != catalog.Session{} && view.Index() >= k.owner.Epoch && !view.Serving(k.owner)
}

func (s *session) route(key routeKey) *route {
	s.mu.RLock()
	r := s.routes[key]
	s.mu.RUnlock()
	if r != nil {
		return r
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r = s.routes[key]; r == nil {
		r = newRoute(s, key)
		r.abandoned = key.ended(s.broker.View())
		if r.closed = r.abandoned || s.ctx.Err() != nil; !r.closed {
			s.routes[key] = r
		}
	}
	return r
}

func (s *session) answer(o offer) {
	if o.Epoch == s.Epoch {
		if r := s.routeFor(o); r != nil {
			r.report(o)
		}
	}
}

func (s *session) viewChanged(view *catalog.View) {
	var ended []*route
	s.mu.Lock()
	for key, r := range s.routes {
		if key.ended(view) {
			delete(s.routes, key)
			ended = append(ended, r)
		}
	}
	accessChanged := view.AccessIndex() != s.accessIndex
	s.accessIndex = view.AccessIndex()
	s.mu.Unlock()

	for _, r := range ended {
		r.abandon()
	}
	if accessChanged {
		for _, c := range s.allClients() {
			if err := c.stillAllowed(view); err != nil {
				c.peer.Evict(err)
			}
		}
	}
}
