package link

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"
)

const (
	pingsPerSilence = 6
	// A firewall can lose one lane and pass the rest, so each lane sends a
	// keepalive every so many pings, and may miss so many of them.
	pingsPerKeepalive = 20
	missedKeepalives  = 6
	// A ping is the time it was sent, the cluster id, a count of direct
	// peers (2 bytes), their ids, and the notice.
	pingHeader = 18
)

var (
	errSilent    = errors.New("the node is silent")
	errLaneStuck = errors.New("one of the link's connections is silent")
	errBadPing   = errors.New("malformed ping")
)

// report is what a peer's pings say of it.
type report struct {
	direct []ID
	notice []byte
}

// Announce sets the notice that pings carry, and sends it at once if it is new.
func (m *Mesh) Announce(notice []byte) {
	if old := m.notice.Swap(&notice); !bytes.Equal(*old, notice) {
		m.pingAll()
	}
}

func (m *Mesh) pingAll() {
	// The lock keeps an older notice from being queued after a newer one.
	m.mu.Lock()
	defer m.mu.Unlock()
	var links []*link
	var direct []byte
	for id, p := range *m.peers.Load() {
		if l := p.link.Load(); l != nil {
			links = append(links, l)
			if !l.relayed {
				direct = binary.BigEndian.AppendUint64(direct, uint64(id))
			}
		}
	}
	head := binary.BigEndian.AppendUint64(make([]byte, 0, pingHeader), uint64(Now()))
	head = binary.BigEndian.AppendUint64(head, m.cluster.Load())
	head = binary.BigEndian.AppendUint16(head, uint16(len(direct)/8))
	for _, l := range links {
		l.send(&l.lanes[Control], framePing, 0, 0, head, direct, *m.notice.Load())
	}
}

func (l *link) pinged(kind uint8, payload []byte) error {
	m := l.peer.mesh
	if kind == framePong && len(payload) == 8 {
		l.answered.Store(int64(binary.BigEndian.Uint64(payload)))
		m.handler.Answered()
		return nil
	}
	if len(payload) < pingHeader {
		return errBadPing
	}
	cluster, count := binary.BigEndian.Uint64(payload[8:]), int(binary.BigEndian.Uint16(payload[16:]))
	rest := payload[pingHeader:]
	if len(rest) < 8*count {
		return errBadPing
	}
	l.cluster.Store(cluster)
	if m.foreign(cluster) {
		return errForeign
	}
	l.send(&l.lanes[Control], framePong, 0, 0, payload[:8])
	r := &report{notice: rest[8*count:]}
	for i := range count {
		r.direct = append(r.direct, ID(binary.BigEndian.Uint64(rest[8*i:])))
	}
	if old := l.report.Swap(r); !bytes.Equal(old.notice, r.notice) {
		m.handler.Changed()
	}
	return nil
}

// watch pings every link and closes the silent ones.
func (m *Mesh) watch() {
	interval := m.cfg.Silence / pingsPerSilence
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for round, last := 1, Now(); ; round++ {
		select {
		case <-tick.C:
		case <-m.ctx.Done():
			return
		}
		now := Now()
		stalled := now - last - interval
		last = now
		for _, p := range *m.peers.Load() {
			heard := p.heard.Load()
			if stalled > interval/2 {
				// This process did not run, so what the peer said may be unread.
				p.heard.CompareAndSwap(heard, min(heard+int64(stalled), int64(now)))
				heard = p.heard.Load()
			}
			switch l := p.link.Load(); {
			case l == nil:
			case now-time.Duration(heard) > m.cfg.Silence:
				l.close(errSilent)
			case round%pingsPerKeepalive == 0:
				l.keepAlive()
			}
		}
		m.pingAll()
	}
}

func (l *link) keepAlive() {
	for i := range l.lanes {
		n := &l.lanes[i]
		if idle := n.idle.Load(); idle >= 0 && n.idle.CompareAndSwap(idle, idle+1) && idle >= missedKeepalives {
			l.close(errLaneStuck)
			return
		}
		l.peer.mesh.tasks.Go(func() { l.send(n, frameKeepalive, 0, 0) })
	}
}
