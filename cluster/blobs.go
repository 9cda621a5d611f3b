package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/codec"
	"github.com/roostmq/roost/internal/wait"
	"github.com/roostmq/roost/raftlog"
)

const (
	// blobPatience is how long a replica waits for an entry that is on its way.
	blobPatience = 50 * time.Millisecond
	mendPatience = time.Minute

	errBlobMissing = link.RemoteError("the node does not have the blob")
)

// ErrDamaged is wrapped by FetchBlob's error when every replica has answered
// and those that have the blob have it damaged. Asking again will not help.
var ErrDamaged = errors.New("no replica has a good copy")

// LocalBlob returns this node's copy of a blob, which is read-only and may lie in
// scratch, or raftlog.ErrMissing. If the copy is damaged it returns a
// *raftlog.DamageError, and the replica gives up leading and is repaired.
func (n *Node) LocalBlob(g GroupID, ref raftlog.Ref, scratch []byte) ([]byte, error) {
	if l := n.local.Load(); l != nil && l.group == g {
		return l.log.Blob(ref, scratch)
	}
	r := n.replica(g)
	if r == nil {
		return nil, raftlog.ErrMissing
	}
	blob, err := r.log.Blob(ref, scratch)
	if isDamage(err) {
		r.mend(ref, err)
	}
	return blob, err
}

// FetchBlob returns a blob from this node, the leader or any other replica. Its
// error wraps raftlog.ErrMissing if no replica has the blob, and ErrDamaged if
// none has it whole. Any other error may pass.
func (n *Node) FetchBlob(ctx context.Context, g GroupID, ref raftlog.Ref, leader NodeID) ([]byte, error) {
	blob, err := n.LocalBlob(g, ref, nil)
	if r := n.replica(g); r != nil && errors.Is(err, raftlog.ErrMissing) {
		r.awaitEntry(ctx, ref)
		blob, err = n.LocalBlob(g, ref, nil)
	}
	if err == nil {
		return blob, nil
	}
	return n.remoteBlob(ctx, g, ref, leader, err)
}

// awaitEntry spares the leader from sending the same bytes twice.
func (r *replica) awaitEntry(ctx context.Context, ref raftlog.Ref) {
	for giveUp := link.Now() + blobPatience; link.Now() < giveUp; {
		appended := r.log.Appended()
		last := endOf(r.log).Index
		if last >= ref.Index || last+nearEntries < ref.Index || !wait.Pause(ctx, appended, giveUp-link.Now()) {
			return
		}
	}
}

// remoteBlob asks the other nodes. own is why this node's copy will not do.
func (n *Node) remoteBlob(ctx context.Context, g GroupID, ref raftlog.Ref, first NodeID, own error) ([]byte, error) {
	view := n.View()
	holders := members(view, g)
	if r := n.replica(g); r != nil {
		voters, _ := r.seats() // During a move, these have what the new members lack.
		holders = slices.Concat(voters, holders)
	}
	var damaged, unknown []error
	if isDamage(own) {
		damaged = append(damaged, fmt.Errorf("node %s: %w", n.cfg.Name, own))
	} else if !errors.Is(own, raftlog.ErrMissing) {
		unknown = append(unknown, own)
	}
	req := appendNumbers(nil, uint64(g), ref.Index, ref.Term, uint64(ref.Offset), uint64(ref.Length))
	asked := []NodeID{0, n.id}
	for _, id := range slices.Concat([]NodeID{first}, holders) {
		if slices.Contains(asked, id) {
			continue
		}
		asked = append(asked, id)
		answer, err := n.mesh.Call(ctx, id, link.Bulk, methodBlob, req)
		switch {
		case errors.Is(err, errBlobMissing):
		case err != nil:
			unknown = append(unknown, fmt.Errorf("node %s: %w", nameOf(view, id), err))
		case len(answer) == int(ref.Length) && raftlog.BlobIntact(answer):
			return answer, nil
		default:
			damaged = append(damaged, fmt.Errorf("node %s: %s", nameOf(view, id), answer))
		}
	}
	what := fmt.Sprintf("read %d bytes at byte %d of entry %d (term %d) of group %d", ref.Length, ref.Offset, ref.Index, ref.Term, g)
	switch {
	case len(unknown) > 0:
		return nil, fmt.Errorf("%s: %w", what, errors.Join(append(unknown, damaged...)...))
	case len(damaged) > 0:
		return nil, fmt.Errorf("%s: %w: %w", what, ErrDamaged, errors.Join(damaged...))
	}
	return nil, fmt.Errorf("%s: %w", what, raftlog.ErrMissing)
}

// serveBlob answers with the blob or, if it is damaged, with the text that says where.
func (n *Node) serveBlob(req []byte) ([]byte, error) {
	d := codec.Reader{B: req}
	g := GroupID(d.Uint())
	ref := raftlog.Ref{Index: d.Uint(), Term: d.Uint(), Offset: uint32(d.Uint()), Length: uint32(d.Uint())}
	if d.Err() != nil {
		return nil, d.Err()
	}
	blob, err := n.LocalBlob(g, ref, nil)
	switch {
	case isDamage(err):
		return []byte(err.Error()), nil
	case errors.Is(err, raftlog.ErrMissing):
		return nil, errBlobMissing
	}
	return blob, err
}

// mend replaces a damaged blob with another replica's copy, in the background.
func (r *replica) mend(ref raftlog.Ref, damage error) {
	if _, begun := r.mending.LoadOrStore(ref, nil); begun {
		return
	}
	n := r.node
	n.metrics.damaged.Inc()
	n.logger.Error("stored messages are damaged; repairing them from another replica", "group", r.group, "error", damage)
	r.shun()
	go func() {
		defer r.mending.Delete(ref)
		ctx, cancel := context.WithTimeout(r.ctx, mendPatience)
		defer cancel()
		blob, err := n.remoteBlob(ctx, r.group, ref, r.leader(), damage)
		if err == nil {
			err = r.log.Repair(ref, blob)
		}
		if err == nil {
			n.logger.Info("repaired damaged messages", "group", r.group, "index", ref.Index)
		} else if r.ctx.Err() == nil {
			n.logger.Error("cannot repair damaged messages", "group", r.group, "error", err)
			// Replicas that all have the damage would otherwise ask each other for ever.
			wait.Pause(ctx, nil, n.cfg.FailureTimeout)
		}
	}()
}
