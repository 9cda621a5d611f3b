package link

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// ProtocolVersion numbers everything that nodes say to each other.
const ProtocolVersion = 1

// purpose says what a new connection is for.
type purpose string

const (
	forKnock  purpose = "knock"
	forLane   purpose = "lane"
	forStream purpose = "stream"
	forTunnel purpose = "tunnel"
)

// hello opens a connection in each direction. It is JSON so that any release
// can read the version of any other.
type hello struct {
	Version int
	Cluster uint64 // Zero until the node belongs to one.
	Node    uint64
	Boot    uint64
	Addr    string

	Purpose purpose `json:",omitempty"`
	Lane    Lane    `json:",omitempty"`
	Link    uint64  `json:",omitempty"` // Shared by the lanes of one link.
	Target  uint64  `json:",omitempty"` // The node wanted: at this end, or beyond a tunnel.
	Relayed bool    `json:",omitempty"`
	Refusal string  `json:",omitempty"`
}

// errOtherNode means that the address now belongs to another node.
var errOtherNode = errors.New("another node answers at that address")

// refusal is a failed handshake that an operator should hear about.
type refusal string

func (r refusal) Error() string { return string(r) }

func (m *Mesh) hello() hello {
	return hello{
		Version: ProtocolVersion,
		Cluster: m.cluster.Load(),
		Node:    uint64(m.cfg.ID),
		Boot:    m.cfg.Boot,
		Addr:    m.addr,
	}
}

// admit checks the other end's hello.
func (m *Mesh) admit(h hello) error {
	if h.Version != ProtocolVersion {
		return refusal(fmt.Sprintf("cluster protocol version %d is not supported: node %s speaks version %d",
			h.Version, m.cfg.ID, ProtocolVersion))
	}
	if m.foreign(h.Cluster) {
		return refusal(fmt.Sprintf("node %s belongs to cluster %016x, and node %s to cluster %016x",
			ID(h.Node), h.Cluster, m.cfg.ID, m.cluster.Load()))
	}
	return nil
}

func (m *Mesh) foreign(cluster uint64) bool {
	own := m.cluster.Load()
	return own != 0 && cluster != 0 && own != cluster
}

func writeHello(c *conn, h hello) error {
	body, err := json.Marshal(h)
	if err != nil {
		return err
	}
	_, err = c.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(body))), body...))
	return err
}

func readHello(r io.Reader) (h hello, err error) {
	var size [2]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return h, err
	}
	body := make([]byte, binary.BigEndian.Uint16(size[:]))
	if _, err := io.ReadFull(r, body); err != nil {
		return h, err
	}
	return h, json.Unmarshal(body, &h)
}
