package leader

import (
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/proto"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/span"
)

// peer is a node's session, as the leader knows it.
type peer struct {
	session  catalog.Session
	envelope proto.Envelope
	out      codec.Writer

	reported bool // It has answered the latest Sync.
	synced   bool // And its batches up to reportSeq are applied.
	known    bool // It has been synced in this term, so all it holds is known.
	advanced bool // It is owed Progress.

	reportSeq uint64
	unlisted  []proto.Holding // Granted to it, but not in its report.
	parked    []request       // Until it is synced and the leader is active.
	consumers map[proto.ID]*consumer
	holds     map[*station]*span.Set
}

// sendBytes is the size at which a peer's message goes without waiting for more items.
const sendBytes = 256 << 10

// item starts an item in the peer's next message.
func (p *peer) item(kind proto.Kind) *codec.Writer {
	if len(p.out.B) == 0 {
		p.out.B = p.envelope.Append(p.out.B)
	}
	p.out.Byte(byte(kind))
	return &p.out
}

func (l *Leader) flush(p *peer) {
	if len(p.out.B) > 0 {
		l.env.Send(p.session.Node, p.out.B)
		p.out.B = p.out.B[:0]
	}
}

func (l *Leader) peer(node catalog.NodeID) *peer {
	for _, p := range l.peers {
		if p.session.Node == node {
			return p
		}
	}
	return nil
}

// ViewChanged follows the catalog: it fences sessions that ended and greets new ones.
func (l *Leader) ViewChanged(now time.Time) {
	l.now = now
	view := l.env.View()
	sessions := slices.Collect(l.state.Sessions())
	for _, p := range l.peers {
		sessions = append(sessions, p.session)
	}
	for _, n := range view.Nodes() {
		if n.Serving {
			sessions = append(sessions, catalog.Session{Node: n.ID, Epoch: n.Epoch})
		}
	}
	for _, s := range sessions {
		// A view that is behind says nothing about a session that began after it.
		if view.Index() >= s.Epoch && !view.Serving(s) {
			l.fence(s)
		} else {
			l.greet(s)
		}
	}
	l.reconciler.notice(view, now)
	l.run()
}

func (l *Leader) greet(s catalog.Session) {
	if l.state.Fenced(s) || l.fencing[s] {
		return
	}
	if p := l.peer(s.Node); p != nil {
		if p.session.Epoch >= s.Epoch {
			return
		}
		l.fence(p.session)
	}
	p := &peer{session: s, consumers: map[proto.ID]*consumer{}, holds: map[*station]*span.Set{}}
	l.peers = append(l.peers, p)
	l.sync(p)
}

// LinkUp starts afresh with a node, since messages to and from it may have been lost.
func (l *Leader) LinkUp(now time.Time, node catalog.NodeID) {
	if p := l.peer(node); p != nil {
		l.now = now
		l.sync(p)
		l.run()
	}
}

func (l *Leader) sync(p *peer) {
	p.envelope = proto.Envelope{Group: l.Group, Epoch: p.session.Epoch, Term: l.Term, Round: l.env.NextRound()}
	p.reported, p.synced, p.parked, p.out.B = false, false, nil, p.out.B[:0]
	for _, c := range p.consumers {
		l.review(c)
	}
	p.item(proto.KindSync)
	l.flush(p)
}

// Receive takes a message from a node. It does not keep items.
func (l *Leader) Receive(now time.Time, from catalog.NodeID, e proto.Envelope, items []byte) error {
	p := l.peer(from)
	if p == nil || p.envelope != e || !p.reported && proto.Kind(items[0]) != proto.KindReport {
		return nil
	}
	l.now = now
	if proto.Kind(items[0]) == proto.KindBatch {
		return l.batch(p, items)
	}
	r := codec.Reader{B: items}
	for r.More() {
		switch proto.Kind(r.Byte()) {
		case proto.KindReport:
			l.report(p, proto.ReadReport(&r))
		case proto.KindRequest:
			l.handle(request{proto.ReadRequest(&r), p, e.Round})
		case proto.KindCredit:
			if c, credit := p.consumers[proto.ID(r.Uint())], proto.ReadCredit(&r); c != nil {
				l.credit(c, credit)
			}
		case proto.KindDecline:
			l.decline(p, proto.ReadHolding(&r))
		default:
			r.Fail()
		}
	}
	l.run()
	return r.Err()
}

func (l *Leader) batch(p *peer, item []byte) error {
	h, commands, ok := proto.OpenBatch(item)
	if !ok {
		return codec.ErrMalformed
	}
	// The Progress that followed its report has answered a batch that is already applied.
	if h.Seq > l.state.Progress(p.session).Seq {
		first, heldUntil := len(l.log.open.B) == 0, l.log.heldUntil
		l.admit()
		l.commands().Batch(p.session, h.Seq, h.Known, len(commands))
		if l.log.add(commands); l.canWait(h.Haste) {
			if first {
				heldUntil = l.now.Add(holdTime)
			}
			l.log.hold(heldUntil)
		}
	}
	return nil
}
