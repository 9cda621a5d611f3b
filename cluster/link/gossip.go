package link

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/roostmq/roost/internal/wait"
)

const (
	firstJoinPause = 50 * time.Millisecond
	maxJoinPause   = 2 * time.Second
	metaBytes      = 24
)

var errForeign = errors.New("the node belongs to another cluster")

func (m *Mesh) listenGossip(bind *net.TCPAddr) (err error) {
	c := memberlist.DefaultLANConfig()
	// memberlist refuses a known name at a new address, so each start has a new name.
	c.Name = fmt.Sprintf("%s.%d", m.cfg.ID, m.cfg.Boot)
	c.BindPort, c.AdvertisePort = bind.Port, bind.Port
	if bind.IP != nil && !bind.IP.IsUnspecified() {
		c.BindAddr = bind.IP.String()
	}
	if addr := m.cfg.Advertise; addr != "" {
		advertised, err := net.ResolveTCPAddr("tcp", withPort(addr, bind.Port))
		if err != nil {
			return fmt.Errorf("advertise address: %w", err)
		}
		if advertised.IP == nil || advertised.IP.IsUnspecified() {
			return fmt.Errorf("advertise address %q: other nodes cannot dial it", addr)
		}
		c.AdvertiseAddr, c.AdvertisePort = advertised.IP.String(), advertised.Port
	}
	if c.SecretKey, err = deriveKey(m.cfg.Secret, "gossip"); err != nil {
		return err
	}
	// Links judge liveness, so gossip can be slow and cheap.
	c.GossipInterval, c.ProbeInterval, c.ProbeTimeout = time.Second, 5*time.Second, 2*time.Second
	c.TCPTimeout = 2 * time.Second
	c.EnableCompression = false
	c.Logger = slog.NewLogLogger(m.cfg.Logger.Handler(), slog.LevelDebug)
	d := gossipDelegate{m}
	c.Delegate, c.Alive = d, d
	if m.gossip, err = memberlist.Create(c); err != nil {
		return fmt.Errorf("open the cluster gossip port: %w", err)
	}
	self := m.gossip.LocalNode()
	m.addr = linkAddr(self)
	return nil
}

func withPort(addr string, port int) string {
	if _, _, err := net.SplitHostPort(addr); err == nil {
		return addr
	}
	return net.JoinHostPort(strings.Trim(addr, "[]"), strconv.Itoa(port))
}

func linkAddr(n *memberlist.Node) string {
	return net.JoinHostPort(n.Addr.String(), strconv.Itoa(int(n.Port)+1))
}

// join keeps asking one seed for as long as a node is missing, because
// memberlist forgets the nodes beyond a long partition.
func (m *Mesh) join(seed string) {
	if own, err := net.ResolveTCPAddr("tcp", m.addr); err == nil {
		seed = withPort(seed, own.Port-1)
	}
	for pause := firstJoinPause; ; pause = min(2*pause, maxJoinPause) {
		if m.incomplete() {
			_, err := m.gossip.Join([]string{seed})
			if err != nil && pause == maxJoinPause && len(m.Linked()) == 0 && m.ctx.Err() == nil {
				m.warn("cannot reach any other node; check the addresses and the cluster secret", "seed", seed, "error", err)
			}
		}
		if !wait.Pause(m.ctx, nil, pause) {
			return
		}
	}
}

func (m *Mesh) incomplete() bool {
	members := 0
	for _, p := range *m.peers.Load() {
		if p.member.Load() {
			if p.link.Load() == nil {
				return true
			}
			members++
		}
	}
	return members == 0
}

// gossipDelegate runs under memberlist's lock, and must not block.
type gossipDelegate struct{ mesh *Mesh }

func (d gossipDelegate) NodeMeta(int) []byte {
	meta := binary.BigEndian.AppendUint64(nil, uint64(d.mesh.cfg.ID))
	meta = binary.BigEndian.AppendUint64(meta, d.mesh.cfg.Boot)
	return binary.BigEndian.AppendUint64(meta, d.mesh.cluster.Load())
}

func (d gossipDelegate) NotifyAlive(n *memberlist.Node) error {
	if len(n.Meta) < metaBytes {
		return errors.New("the node's metadata is too short")
	}
	id, boot := ID(binary.BigEndian.Uint64(n.Meta)), binary.BigEndian.Uint64(n.Meta[8:])
	if d.mesh.foreign(binary.BigEndian.Uint64(n.Meta[16:])) {
		d.mesh.warn("ignoring a node of another cluster", "addr", n.Address())
		return errForeign
	}
	if id != d.mesh.cfg.ID {
		p := d.mesh.peer(id)
		if at := p.place.Load(); at == nil || at.boot < boot {
			p.locate(linkAddr(n), boot)
		}
	}
	return nil
}

func (gossipDelegate) NotifyMsg([]byte)                {}
func (gossipDelegate) GetBroadcasts(int, int) [][]byte { return nil }
func (gossipDelegate) LocalState(bool) []byte          { return nil }
func (gossipDelegate) MergeRemoteState([]byte, bool)   {}
