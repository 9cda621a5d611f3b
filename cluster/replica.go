package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/raftlog"
)

const (
	// raftTimeout is for Raft's own elections, which are only the fallback.
	// Heartbeats come every one to two tenths of it.
	raftTimeout = 10 * time.Second
	// proposalBuffer is how many proposals wait without blocking the proposer.
	proposalBuffer = 16
	// idleCheck is how often a replica with nothing to do looks again.
	idleCheck = 2 * time.Second
	// currentTermKey is where Raft keeps its term in the stable store.
	currentTermKey = "CurrentTerm"
)

// replica is this node's copy of a Raft group.
type replica struct {
	applier
	raft   *raft.Raft
	prefix []byte // The group's id, as calls start with it.
	inbox  chan raft.RPC
	opened time.Duration
	// floor is the end of a log that this node once had and discarded. It
	// votes as if it still had it.
	floor logEnd

	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
	wake   chan raft.Observation

	// contact is when the leader was last known to lead; zero once it is known not to.
	contact atomic.Int64
	// campaignEnds is when the current campaign counts as lost.
	campaignEnds atomic.Int64
	// shunnedUntil keeps a replica that found damage from leading.
	shunnedUntil atomic.Int64
	// stranded says that the leader wants to hand over and nobody can take over.
	stranded atomic.Bool
	// received counts bytes since the machine's backlog was last checked.
	received atomic.Int64
	// fate is what the supervisor is asked to do with the replica.
	fate atomic.Int32

	mending   sync.Map // The raftlog.Refs that are being repaired.
	followers sync.Map // NodeID to *follower, while leading.
	// stayUntil delays the next handover. Only run's goroutine uses it.
	stayUntil time.Duration
}

// What becomes of a replica that stops.
const (
	fateRun int32 = iota
	fateReopen
	fateDiscard
)

func (n *Node) openReplica(g GroupID, founders []NodeID) (_ *replica, err error) {
	log, err := n.store.Log(uint32(g))
	if err != nil {
		return nil, err
	}
	r := &replica{
		applier: applier{node: n, group: g, log: log},
		prefix:  binary.BigEndian.AppendUint32(nil, uint32(g)),
		inbox:   make(chan raft.RPC, 4),
		opened:  link.Now(),
		done:    make(chan struct{}),
		wake:    make(chan raft.Observation, 1),
	}
	r.beforeCheckpoint = r.prepareCheckpoint
	if _, err := readMeta(n.store, floorKey(g), &r.floor); err != nil {
		return nil, err
	}
	if slices.Contains(founders, n.id) {
		if err := bootstrap(log, founders); err != nil {
			return nil, err
		}
	}
	r.rewind()
	// Raft panics on an entry that it cannot read.
	for index, end := r.at.Index+1, endOf(log); index <= end.Index; index++ {
		if err := log.GetLog(index, new(raft.Log)); err != nil {
			return nil, err
		}
	}
	if g == catalogGroup {
		r.machine, err = n.catalog.open(r)
	} else {
		r.machine, err = n.app.OpenMachine(r)
	}
	if err != nil {
		return nil, err
	}
	r.ctx, r.cancel = context.WithCancel(n.ctx)
	stores := raftStores{Log: log, replica: r}
	if r.raft, err = raft.NewRaft(n.raftConfig(g), (*fsm)(r), stores, stores, stores, (*transport)(r)); err != nil {
		r.cancel()
		r.closeMachine(false)
		return nil, err
	}
	r.raft.RegisterObserver(raft.NewObserver(r.wake, false, nil))
	return r, nil
}

func (n *Node) raftConfig(g GroupID) *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID = serverOf(n.id).ID
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = raftTimeout, raftTimeout, raftTimeout
	c.CommitTimeout = raftTimeout / 2
	c.MaxAppendEntries, c.BatchApplyCh = proposalBuffer, true
	c.SnapshotThreshold, c.SnapshotInterval = math.MaxUint64, 24*time.Hour
	c.NoSnapshotRestoreOnStart, c.ShutdownOnRemove, c.NoLegacyTelemetry = true, false, true
	c.Logger = hclog.New(&hclog.LoggerOptions{
		Name:        "raft",
		Level:       hclog.Warn,
		DisableTime: true,
		Output:      slog.NewLogLogger(n.logger.With("group", g).Handler(), slog.LevelDebug).Writer(),
	})
	return c
}

// bootstrap gives a founder's new log its first entry. The term is written
// last and survives a dropped log, so this happens once, crashes included.
func bootstrap(log *raftlog.Log, founders []NodeID) error {
	if term, err := log.GetUint64([]byte(currentTermKey)); err != nil || term > 0 {
		return err
	}
	if endOf(log).Index == 0 {
		data := raft.EncodeConfiguration(configurationOf(founders))
		if err := log.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: data}); err != nil {
			return err
		}
	}
	if err := log.Sync(1); err != nil {
		return err
	}
	return log.SetUint64([]byte(currentTermKey), 1)
}

// run holds elections while the group has no leader, and does the leader's
// chores while this node is it.
func (r *replica) run() {
	defer close(r.done)
	var (
		reign     reign
		candidacy candidacy
	)
	for r.ctx.Err() == nil {
		changed := r.node.changed.next()
		if term := r.leadingTerm(); term != reign.term {
			reign = r.beginReign(term)
		}
		var wait time.Duration
		if reign.term != 0 {
			candidacy.reset()
			wait = r.lead(&reign)
		} else {
			wait = r.follow(&candidacy)
		}
		timer := time.NewTimer(wait)
		select {
		case <-r.wake:
		case <-changed:
		case <-timer.C:
		case <-r.ctx.Done():
		}
		timer.Stop()
	}
}

func (r *replica) nudge() {
	select {
	case r.wake <- raft.Observation{}:
	default:
	}
}

// stop ends the replica, keeping its state unless it is to be discarded.
func (r *replica) stop() {
	led := r.raft.State() == raft.Leader
	r.cancel()
	<-r.done
	_ = r.raft.Shutdown().Error() // Always nil.
	r.closeMachine(r.fate.Load() != fateDiscard)
	if led {
		voters, _ := r.seats()
		r.poll(r.node.ctx, voters, question{Leaderless: true})
	}
}

// retire asks the supervisor to stop the replica, and to open it again if it
// still belongs here.
func (r *replica) retire(fate int32) {
	r.fate.Store(fate)
	r.node.changed.notify()
}

// Propose does not watch the outcome. Raft refuses an entry only when this node
// is no longer the leader or is handing over, and the machine hears of both.
func (r *replica) Propose(term uint64, data []byte) {
	if term != 0 && term == r.leadTerm.Load() && term == r.raft.CurrentTerm() {
		r.raft.Apply(data, 0)
	}
}

// leadingTerm returns the term in which Raft has this node as leader, or zero.
func (r *replica) leadingTerm() uint64 {
	term := r.raft.CurrentTerm()
	if r.raft.State() != raft.Leader || r.raft.CurrentTerm() != term {
		return 0
	}
	return term
}

func (r *replica) leader() NodeID {
	_, id := r.raft.LeaderWithID()
	return nodeOf(id)
}

// seats returns the latest configuration, which may not be committed.
func (r *replica) seats() (voters, learners []NodeID) {
	return seatsOf(r.raft.GetConfiguration().Configuration())
}

// sync stops the node if the disk fails: what was written is then unknown.
func (r *replica) sync(index uint64) error {
	err := r.log.Sync(index)
	if err != nil && r.ctx.Err() == nil {
		r.node.fail(fmt.Errorf("sync the log of group %d: %w", r.group, err))
	}
	return err
}

func (r *replica) prepareCheckpoint() {
	_ = r.sync(r.at.Index) // The catalog applies ahead of its own disk. A failure stops the node.
	r.retainForFollowers()
}

// fsm is the replica as Raft's state machine.
type fsm replica

func (f *fsm) Apply(*raft.Log) any { panic("Raft applies through ApplyBatch") }

func (f *fsm) ApplyBatch(entries []*raft.Log) []any {
	r := (*replica)(f)
	if r.sync(entries[len(entries)-1].Index) == nil {
		for _, e := range entries {
			if e.Term == r.leadTerm.Load() && !e.AppendedAt.IsZero() {
				r.node.metrics.commitSeconds.Observe(time.Since(e.AppendedAt).Seconds())
			}
			r.apply(e)
		}
	}
	return make([]any, len(entries))
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	return nil, errors.New("checkpoints take the place of Raft's snapshots")
}

// Restore has nothing left to do: closing the snapshot's sink restored the machine.
func (f *fsm) Restore(io.ReadCloser) error { return nil }
