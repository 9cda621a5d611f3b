package raftlog

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
)

var crashSeeds = flag.Uint64("crash-seeds", 25, "number of seeds for TestPowerCuts")

// savedState is what one checkpoint holds.
type savedState struct {
	index, term uint64
	keys        map[string]string
	pins        map[Ref]int
}

// groupModel says what a group may hold after a crash.
type groupModel struct {
	entries []Ref // consecutive
	synced  uint64
	states  []savedState // a crash may return to any; the last is current
	term    uint64       // in the stable store
}

func newGroupModel(term uint64) groupModel {
	return groupModel{states: []savedState{{keys: map[string]string{}, pins: map[Ref]int{}}}, term: term}
}

func (m groupModel) clone() groupModel {
	m.entries, m.states = slices.Clone(m.entries), slices.Clone(m.states)
	return m
}

func (m groupModel) current() savedState { return m.states[len(m.states)-1] }

func (m groupModel) last() uint64 {
	if len(m.entries) == 0 {
		return m.current().index
	}
	return m.entries[len(m.entries)-1].Index
}

func (m groupModel) through(index uint64) []Ref {
	return slices.DeleteFunc(slices.Clone(m.entries), func(r Ref) bool { return r.Index > index })
}

// match returns the model of what l holds, if m allows it.
func (m groupModel) match(l *Log) (groupModel, error) {
	applied := l.Applied()
	i := slices.IndexFunc(m.states, func(s savedState) bool { return s.index == applied.Index && s.term == applied.Term })
	if i < 0 {
		return m, fmt.Errorf("unexpected checkpoint %d", applied.Index)
	}
	state, keys := m.states[i], map[string]string{}
	err := l.Space().Scan(nil, nil, func(k, v []byte) bool {
		keys[string(k)] = string(v)
		return true
	})
	if err != nil || !maps.Equal(keys, state.keys) {
		return m, fmt.Errorf("keys %v, want %v: %w", keys, state.keys, err)
	}
	for ref := range state.pins {
		if b, err := l.Blob(ref, nil); err != nil || !bytes.Equal(b, blobEntry(ref.Index, ref.Term, int(ref.Length)).Data) {
			return m, fmt.Errorf("pinned blob %+v is wrong: %w", ref, err)
		}
	}
	first, _ := l.FirstIndex()
	last, _ := l.Last()
	if last < m.synced || last > m.last() || first > applied.Index+1 {
		return m, fmt.Errorf("log %d to %d with checkpoint %d; synced %d, appended %d", first, last, applied.Index, m.synced, m.last())
	}
	if first != 0 && (len(m.entries) == 0 || first < m.entries[0].Index) {
		return m, fmt.Errorf("entry %d has revived", first)
	}
	for _, ref := range m.through(last) {
		var e raft.Log
		if first == 0 || ref.Index < first {
			continue
		}
		if err := l.GetLog(ref.Index, &e); err != nil || e.Term != ref.Term || !bytes.Equal(e.Data, blobEntry(ref.Index, ref.Term, int(ref.Length)).Data) {
			return m, fmt.Errorf("entry %+v is wrong (term %d): %w", ref, e.Term, err)
		}
	}
	if term, err := l.GetUint64([]byte("CurrentTerm")); err != nil || term != m.term {
		return m, fmt.Errorf("term %d, want %d: %w", term, m.term, err)
	}
	return groupModel{entries: m.through(last), synced: last, states: []savedState{state}, term: m.term}, nil
}

// powerCut copies the disk as a crash would leave it, just before some write or sync.
type powerCut struct {
	mu        sync.Mutex
	disk      *vfs.MemFS
	config    vfs.CrashCloneCfg
	countdown int
	remains   *vfs.MemFS
}

func (p *powerCut) fs() vfs.FS {
	return errorfs.Wrap(p.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			if p.countdown--; p.countdown == 0 {
				p.remains = p.disk.CrashClone(p.config)
			}
		}
		return nil
	}))
}

func (p *powerCut) result() *vfs.MemFS {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.remains
}

type crashRun struct {
	t      *testing.T
	rng    *rand.Rand
	store  *Store
	groups [3]groupModel
	term   uint64
	now    time.Time
}

// The power goes at any file operation, recovery's included. The step that it interrupts may or
// may not have happened; every earlier one has.
func TestPowerCuts(t *testing.T) {
	for seed := range *crashSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := &crashRun{t: t, rng: rand.New(rand.NewPCG(seed, 0)), term: 1, now: time.Now()}
			for i := range r.groups {
				r.groups[i] = newGroupModel(0)
			}
			disk := vfs.NewCrashableMem()
			for range 5 {
				disk = r.runUntilCut(disk)
			}
			r.settleEverything(disk)
		})
	}
}

func (r *crashRun) cutAfter(disk *vfs.MemFS, operations int) *powerCut {
	config := vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * r.rng.IntN(3), RNG: rand.New(rand.NewPCG(r.rng.Uint64(), 0))}
	return &powerCut{disk: disk, config: config, countdown: operations}
}

func (r *crashRun) runUntilCut(disk *vfs.MemFS) *vfs.MemFS {
	cut := r.cutAfter(disk, 1+r.rng.IntN(600))
	r.store = openStore(r.t, cut.fs())
	before := r.groups
	for cut.result() == nil {
		for i, m := range r.groups {
			before[i] = m.clone()
		}
		r.step()
	}
	check(r.t, r.store.Close())

	disk = cut.result()
	// Recovery is repeatable, so a copy shows what the next round will find.
	s := openStore(r.t, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: r.rng}))
	for i, after := range r.groups {
		l := logOf(r.t, s, uint32(i))
		found, errAfter := after.match(l)
		if errAfter != nil {
			var errBefore error
			if found, errBefore = before[i].match(l); errBefore != nil {
				r.t.Fatalf("group %d: %v; before the last step: %v", i, errAfter, errBefore)
			}
		}
		r.groups[i] = found
	}
	check(r.t, s.Close())
	return disk
}

func (r *crashRun) step() {
	t, group := r.t, uint32(r.rng.IntN(len(r.groups)))
	l, m := logOf(t, r.store, group), &r.groups[group]
	switch n := r.rng.IntN(100); {
	case n < 45:
		for range 1 + r.rng.IntN(4) {
			e := blobEntry(m.last()+1, r.term, BlobHeader+r.rng.IntN(1<<r.rng.IntN(15)))
			check(t, l.StoreLog(e))
			m.entries = append(m.entries, refOf(e))
		}
	case n < 60:
		check(t, l.Sync(m.last()))
		m.synced = m.last()
	case n < 65:
		if committed := m.current().index; m.last() > committed {
			keep := committed + r.rng.Uint64N(m.last()-committed)
			check(t, l.DeleteRange(keep+1, m.last()))
			m.entries, m.synced = m.through(keep), keep
			r.term++
		}
	case n < 80:
		r.checkpoint(l, m)
	case n < 92:
		r.now = r.now.Add(2 * time.Second)
		check(t, errors.Join(r.store.syncAndRewrite(r.now), r.store.maintain(r.now)))
	case n < 94:
		check(t, l.SetUint64([]byte("CurrentTerm"), r.term))
		m.term = r.term
	case n < 97:
		from := (group + 1) % uint32(len(r.groups))
		if state := r.groups[from].current(); state.index > m.current().index {
			check(t, sendSnapshot(logOf(t, r.store, from), l))
			*m = groupModel{synced: state.index, states: []savedState{state}, term: m.term}
			l.Space()
			r.term++
		}
	case n < 98:
		check(t, r.store.Drop(group))
		*m = newGroupModel(m.term)
		r.term++
	default:
		scratch, err := r.store.Scratch(99)
		check(t, err)
		checkpoint(t, scratch, 1, appendBlobs(t, scratch, 3, 900)...)
	}
}

func (r *crashRun) checkpoint(l *Log, m *groupModel) {
	old := m.current()
	if m.last() == old.index {
		return
	}
	next := savedState{index: old.index + 1 + r.rng.Uint64N(m.last()-old.index), keys: maps.Clone(old.keys), pins: maps.Clone(old.pins)}
	next.term = m.entries[next.index-m.entries[0].Index].Term
	c := l.Checkpoint(Position{Index: next.index, Term: next.term})
	for _, ref := range slices.SortedFunc(maps.Keys(old.pins), func(a, b Ref) int { return int(a.Index) - int(b.Index) }) {
		if r.rng.IntN(4) == 0 {
			c.Pin(ref, -1)
			if next.pins[ref]--; next.pins[ref] == 0 {
				delete(next.pins, ref)
			}
		}
	}
	for _, ref := range m.through(next.index) {
		if ref.Index > old.index && r.rng.IntN(3) == 0 {
			next.pins[ref] = 1 + r.rng.IntN(2)
			c.Pin(ref, next.pins[ref])
		}
	}
	set, deleted := fmt.Sprint(r.rng.IntN(8)), fmt.Sprint(r.rng.IntN(8))
	c.Delete([]byte(deleted))
	delete(next.keys, deleted)
	next.keys[set] = fmt.Sprint(next.index)
	c.Set([]byte(set), []byte(next.keys[set]))
	check(r.t, c.Commit())
	m.states, m.synced = append(m.states, next), max(m.synced, next.index)
}

// settleEverything shows that no crash leaked a byte: with the groups gone, nothing is live.
func (r *crashRun) settleEverything(disk *vfs.MemFS) {
	s := openStore(r.t, disk)
	for _, group := range s.Groups() {
		check(r.t, s.Drop(group))
	}
	tidy(r.t, s)
	if live, files := s.Usage().LiveBytes, segmentFiles(r.t, disk); live != 0 || files > 1 {
		r.t.Fatalf("%d bytes are live in %d files", live, files)
	}
}

// Opening creates or replaces several of Pebble's files, and a crash may keep any of the new names.
func TestPowerCutsWhileOpening(t *testing.T) {
	var refs []Ref
	disk := vfs.NewCrashableMem()
	for range 2 { // An empty directory, then a used one.
		for _, remains := range cutsWhileOpening(t, disk) {
			s := openStore(t, remains)
			wantBlobs(t, logOf(t, s, 1), refs...)
			check(t, s.Close())
		}
		s := openStore(t, disk)
		refs = appendBlobs(t, logOf(t, s, 1), 3, 100)
		checkpoint(t, logOf(t, s, 1), 1, refs...)
		check(t, s.Close())
	}
}

// cutsWhileOpening opens and closes a store, and returns what crashes before each sync might leave.
func cutsWhileOpening(t *testing.T, disk *vfs.MemFS) (remains []*vfs.MemFS) {
	var mu sync.Mutex
	half := vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: rand.New(rand.NewPCG(1, 0))}
	s := openStore(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind == errorfs.OpFileSync {
			for range 8 {
				remains = append(remains, disk.CrashClone(half))
			}
		}
		return nil
	})))
	check(t, s.Close())
	return remains
}
