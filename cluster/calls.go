package cluster

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/codec"
)

// The methods that nodes call on each other. Their numbers are part of link.ProtocolVersion.
const (
	methodApp uint8 = iota
	methodCard
	methodPledge
	methodWrite
	methodReach
	methodWitness
	methodManage
	methodReport
	methodBlob
	// These start with a group id, and go to that group's replica.
	methodAppend
	methodVote
	methodPoll
	methodTakeOver
)

// Errors that callers on other nodes recognise.
const (
	errNoReplica = link.RemoteError("the node has no running replica of the group")
	errNotLeader = link.RemoteError("the node does not lead the catalog")
	errBehind    = link.RemoteError("the node cannot keep up with the catalog")
)

type handlerFunc = func(ctx context.Context, from NodeID, req []byte) ([]byte, error)

// Send queues a copy of msg on the data link to another node. It never blocks.
// Messages arrive in order, and are lost only if the link is or goes down.
func (n *Node) Send(to NodeID, msg []byte) bool { return n.mesh.Send(to, msg) }

// Handle registers what answers Call under a name. Each call has its own
// goroutine, and its ctx ends with the caller's link.
func (n *Node) Handle(name string, h func(ctx context.Context, from NodeID, req []byte) ([]byte, error)) {
	n.handlers.Store(name, h)
}

// Call runs a handler on a node, which may be this one. It fails at once if
// there is no link. Only the text of another node's error is kept.
func (n *Node) Call(ctx context.Context, to NodeID, name string, req []byte) ([]byte, error) {
	if to == n.id {
		return n.runHandler(ctx, to, name, req)
	}
	head := append(binary.AppendUvarint(nil, uint64(len(name))), name...)
	return n.mesh.Call(ctx, to, link.Bulk, methodApp, head, req)
}

func (n *Node) runHandler(ctx context.Context, from NodeID, name string, req []byte) ([]byte, error) {
	h, _ := n.handlers.Load(name)
	if handler, ok := h.(handlerFunc); ok {
		return handler(ctx, from, req)
	}
	return nil, fmt.Errorf("node %q has no handler for %q", n.cfg.Name, name)
}

// linkHandler is the node as the mesh sees it.
type linkHandler Node

func (h *linkHandler) Receive(from NodeID, msg []byte) { h.app.Receive(from, msg) }
func (h *linkHandler) LinkUp(peer NodeID)              { h.app.LinkUp(peer) }
func (h *linkHandler) Answered()                       { h.lease.check() }

func (h *linkHandler) Changed() {
	h.lease.check()
	h.changed.notify()
}

func (h *linkHandler) ServeStream(ctx context.Context, from NodeID, s *link.Stream) {
	(*Node)(h).receiveSnapshot(ctx, from, s)
}

func (h *linkHandler) Serve(ctx context.Context, from NodeID, method uint8, req []byte) ([]byte, error) {
	n := (*Node)(h)
	switch method {
	case methodApp:
		d := codec.Reader{B: req}
		name := d.Bytes()
		if d.Err() != nil {
			return nil, d.Err()
		}
		return n.runHandler(ctx, from, string(name), d.B)
	case methodCard:
		return json.Marshal(n.card())
	case methodPledge:
		return serveJSON(req, n.servePledge)
	case methodWrite:
		return n.serveWrite(ctx, req)
	case methodReach:
		return nil, n.serveReach(ctx, req)
	case methodWitness:
		return serveJSON(req, func(id NodeID) (bool, error) { return n.presumesDead(id), nil })
	case methodManage:
		return serveJSON(req, func(c change) (verdict, error) { return n.decide(ctx, c) })
	case methodReport:
		return json.Marshal(n.report())
	case methodBlob:
		return n.serveBlob(req)
	default:
		return n.serveGroup(ctx, from, method, req)
	}
}

func (n *Node) serveGroup(ctx context.Context, from NodeID, method uint8, req []byte) ([]byte, error) {
	if len(req) < groupPrefixBytes {
		return nil, codec.ErrMalformed
	}
	r := n.replica(GroupID(binary.BigEndian.Uint32(req)))
	if r == nil {
		return nil, errNoReplica
	}
	req = req[groupPrefixBytes:]
	switch method {
	case methodAppend:
		return r.serveAppend(ctx, from, req)
	case methodVote:
		return serveJSON(req, func(b ballot) (vote, error) { return r.serveVote(ctx, from, b) })
	case methodPoll:
		return serveJSON(req, func(q question) (standing, error) { return r.servePoll(from, q), nil })
	case methodTakeOver:
		return serveJSON(req, func(term uint64) (struct{}, error) { return struct{}{}, r.serveTakeOver(from, term) })
	}
	return nil, fmt.Errorf("unknown method %d", method)
}

// callJSON makes one of the small, infrequent calls.
func callJSON[T any](ctx context.Context, n *Node, to NodeID, method uint8, req any, prefix ...byte) (answer T, err error) {
	body, err := json.Marshal(req)
	if err != nil {
		return answer, err
	}
	if body, err = n.mesh.Call(ctx, to, link.Control, method, prefix, body); err != nil {
		return answer, err
	}
	return answer, json.Unmarshal(body, &answer)
}

func serveJSON[Req, Answer any](body []byte, serve func(Req) (Answer, error)) ([]byte, error) {
	var req Req
	if err := json.Unmarshal(body, &req); err != nil {
		return nil, errors.Join(codec.ErrMalformed, err)
	}
	answer, err := serve(req)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}
