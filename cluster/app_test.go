package cluster

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/raftlog"
)

// testApp records what the node tells it.
type testApp struct {
	mu       sync.Mutex
	machines map[GroupID]*testMachine
	heard    events
}

type events struct {
	began, leased, linkUps, alarms, restores int
	ended, received                          []string
}

func (a *testApp) record(change func(*events)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.heard)
}

func (a *testApp) events() (e events) {
	a.record(func(heard *events) { e = *heard })
	return e
}

func (a *testApp) machine(g GroupID) *testMachine {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.machines[g]
}

func (a *testApp) OpenMachine(r Replica) (Machine, error) {
	m := &testMachine{app: a, replica: r}
	if err := m.load(r.Space()); err != nil {
		return nil, err
	}
	a.record(func(*events) { a.machines[r.Group()] = m })
	return m, nil
}

func (a *testApp) Receive(_ NodeID, msg []byte) {
	a.record(func(e *events) { e.received = append(e.received, string(msg)) })
}
func (a *testApp) SessionEnded(reason string) {
	a.record(func(e *events) { e.ended = append(e.ended, reason) })
}
func (a *testApp) LinkUp(NodeID)                { a.record(func(e *events) { e.linkUps++ }) }
func (a *testApp) SessionBegan(catalog.Session) { a.record(func(e *events) { e.began++ }) }
func (a *testApp) Leased()                      { a.record(func(e *events) { e.leased++ }) }
func (a *testApp) AlarmsChanged()               { a.record(func(e *events) { e.alarms++ }) }
func (a *testApp) ViewChanged()                 {}

// testMachine pins every entry, a blob that starts with a number, once for each number.
type testMachine struct {
	app     *testApp
	replica Replica

	mu      sync.Mutex
	term    uint64
	refs    map[uint64]raftlog.Ref
	unsaved []uint64
}

func (m *testMachine) load(space *raftlog.Space) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refs, m.unsaved = map[uint64]raftlog.Ref{}, nil
	scanErr := space.Scan(nil, nil, func(k, v []byte) bool {
		var ref raftlog.Ref
		err = json.Unmarshal(v, &ref)
		m.refs[binary.BigEndian.Uint64(k)] = ref
		return err == nil
	})
	if scanErr != nil {
		return scanErr
	}
	return err
}

func (m *testMachine) Apply(index, term uint64, data []byte) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	number := binary.BigEndian.Uint64(data[raftlog.BlobHeader:])
	if _, repeated := m.refs[number]; !repeated {
		m.refs[number] = raftlog.Ref{Index: index, Term: term, Length: uint32(len(data))}
		m.unsaved = append(m.unsaved, number)
	}
	return false
}

func (m *testMachine) Checkpoint(cp *raftlog.Checkpoint) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, number := range m.unsaved {
		value, err := json.Marshal(m.refs[number])
		if err != nil {
			return false, err
		}
		cp.Set(binary.BigEndian.AppendUint64(nil, number), value)
		cp.Pin(m.refs[number], 1)
	}
	m.unsaved = nil
	return false, cp.Commit()
}

func (m *testMachine) Restore(space *raftlog.Space) error {
	m.app.record(func(e *events) { e.restores++ })
	return m.load(space)
}

func (m *testMachine) Lead(term uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.term = term
}

func (m *testMachine) Follow() { m.Lead(0) }
func (m *testMachine) Close()  {}

func (m *testMachine) leading() uint64 {
	if m == nil {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.term
}

func (m *testMachine) ref(number uint64) (raftlog.Ref, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ref, ok := m.refs[number]
	return ref, ok
}

func (m *testMachine) numbers() []uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.refs))
}
