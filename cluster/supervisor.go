package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/roostmq/roost/internal/wait"
	"github.com/roostmq/roost/raftlog"
)

// logEnd is the last entry of a log.
type logEnd struct{ Term, Index uint64 }

func (e logEnd) compare(other logEnd) int {
	return cmp.Or(cmp.Compare(e.Term, other.Term), cmp.Compare(e.Index, other.Index))
}

func endOf(log *raftlog.Log) logEnd {
	index, term := log.Last()
	return logEnd{Term: term, Index: index}
}

func floorKey(g GroupID) string { return fmt.Sprintf("floor/%d", g) }

// supervise opens the replicas that belong on this node, and stops the rest.
func (n *Node) supervise() {
	defer func() {
		var stops sync.WaitGroup
		for _, r := range *n.replicas.Swap(&map[GroupID]*replica{}) {
			stops.Go(r.stop)
		}
		stops.Wait()
	}()
	// A replica that the catalog no longer places here may still be a voter.
	stored := n.store.Groups()
	for {
		changed := n.changed.next()
		if err := n.alignReplicas(stored); err != nil {
			n.fail(err)
			<-n.ctx.Done()
		}
		stored = nil
		if !wait.Pause(n.ctx, changed, time.Minute) {
			return
		}
	}
}

func (n *Node) alignReplicas(stored []uint32) error {
	self := n.identity.get()
	if self.Cluster == 0 {
		return nil
	}
	if err := n.alignReplica(catalogGroup, founderIDs(self.Founders), true); err != nil {
		return err
	}
	for _, g := range n.View().Groups() {
		wanted := slices.Contains(g.Members, n.id) || slices.Contains(stored, uint32(g.ID))
		if err := n.alignReplica(g.ID, g.Founders, wanted); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) alignReplica(g GroupID, founders []NodeID, wanted bool) error {
	if r := n.replica(g); r != nil {
		fate := r.fate.Load()
		if fate == fateRun {
			return nil
		}
		n.publishReplica(g, nil)
		r.stop()
		if fate == fateDiscard {
			if err := n.discard(g); err != nil {
				return err
			}
		}
		wanted = wanted || fate == fateReopen
	}
	if !wanted || n.ctx.Err() != nil {
		return nil
	}
	r, err := n.openReplica(g, founders)
	if isDamage(err) && n.hasOtherCopies(g) {
		n.logger.Error("a replica is damaged; rebuilding it from the others", "group", g, "error", err)
		if err = n.discard(g); err == nil {
			r, err = n.openReplica(g, founders)
		}
	}
	if err != nil {
		return fmt.Errorf("open group %d: %w", g, err)
	}
	n.publishReplica(g, r)
	go r.run()
	return nil
}

func (n *Node) publishReplica(g GroupID, r *replica) {
	replicas := maps.Clone(*n.replicas.Load())
	if replicas[g] = r; r == nil {
		delete(replicas, g)
	}
	n.replicas.Store(&replicas)
	n.changed.notify()
}

func (n *Node) hasOtherCopies(g GroupID) bool {
	return len(without(members(n.View(), g), n.id)) > 0
}

// discard deletes a replica. Others may have counted its entries toward a
// commit, so where its log ended is kept, and it never votes for a shorter one.
func (n *Node) discard(g GroupID) error {
	log, err := n.store.Log(uint32(g))
	if err != nil {
		return err
	}
	var floor logEnd
	if _, err := readMeta(n.store, floorKey(g), &floor); err != nil {
		return err
	}
	if end := endOf(log); end.compare(floor) > 0 {
		if err := writeMeta(n.store, floorKey(g), end); err != nil {
			return err
		}
	}
	return n.store.Drop(uint32(g))
}
