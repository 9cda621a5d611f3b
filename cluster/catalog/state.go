package catalog

import "cmp"

// Command is one change to the catalog: a value of one of the types listed in encoding.go.
type Command interface {
	apply(t *transaction) *Error
}

// Result is the outcome of a Command.
type Result struct {
	Err     *Error
	Item    int     // if a Batch or Seed was refused, the position of the command at fault
	Index   uint64  // where the command was applied; for BeginSession, the new epoch
	Changed bool    // whether anything changed
	Created bool    // whether the command made something that did not exist
	Queue   QueueID // for DeclareQueue
}

// State is the catalog's state machine. It is for one goroutine at a time.
type State struct {
	view     *View
	dirty    map[string]message // records changed since the last Flush; nil for a deleted one
	settings settingsPool
}

// NewState returns an empty catalog.
func NewState() *State { return &State{view: &View{}, dirty: map[string]message{}} }

// View returns the catalog as it is now.
func (s *State) View() *View { return s.view }

// Apply carries out c, which is the log's entry at index. It keeps no reference to c.
func (s *State) Apply(index uint64, c Command) Result {
	t := transaction{View: *s.view, settings: &s.settings}
	t.index = index
	result := t.run(c)
	next := *s.view
	if result.Err == nil {
		next = t.View
		for _, change := range t.changes {
			s.dirty[change.key] = change.record
		}
	}
	next.index = index
	s.view = &next
	return result
}

// Try returns what Apply would return for c if it came next, and changes nothing.
// It lets a DeclareQueue leave Group at 0, so that a caller can check a declare
// before it chooses a group.
func (v *View) Try(c Command) Result {
	t := transaction{View: *v, settings: &settingsPool{}, trial: true}
	t.index++
	return t.run(c)
}

// Check is Try for callers that want to spare a Raft round: noop reports that
// c would succeed and change nothing.
func (v *View) Check(c Command) (noop bool, err *Error) {
	result := v.Try(c)
	return result.Err == nil && !result.Changed, result.Err
}

// A transaction derives the next View from a copy of the last. A command may
// fail at any point, since a refused transaction is thrown away whole. For the
// same reason it may change a map while it iterates over it.
type transaction struct {
	View
	settings *settingsPool
	trial    bool
	depth    int

	changes []change
	result  Result
}

type change struct {
	key    string
	record message
}

func (t *transaction) run(c Command) Result {
	before := t.meta
	if err := c.apply(t); err != nil {
		return Result{Err: err, Item: t.result.Item, Index: t.index}
	}
	if after := t.meta; after != before {
		t.store(metaRecord, "", &after)
	}
	t.result.Index, t.result.Changed = t.index, len(t.changes) > 0
	return t.result
}

func (t *transaction) store(kind recordKind, key string, record message) {
	t.changes = append(t.changes, change{string([]byte{byte(kind)}) + key, record})
}

func (t *transaction) erase(kind recordKind, key string) { t.store(kind, key, nil) }

// Batch applies its commands in order: all of them, or none if one is refused.
type Batch struct{ Commands []Command }

func (c Batch) apply(t *transaction) *Error {
	if t.depth++; len(c.Commands) > MaxBatch || t.depth > maxCommandDepth {
		return Errorf(PreconditionFailed, "a batch may hold %d commands, nested %d deep", MaxBatch, maxCommandDepth)
	}
	for i, command := range c.Commands {
		if err := command.apply(t); err != nil {
			t.result.Item = i
			return err
		}
	}
	t.depth--
	t.result = Result{}
	return nil
}

// Seed is a Batch that does nothing if any Seed has succeeded before.
type Seed struct{ Commands []Command }

func (c Seed) apply(t *transaction) *Error {
	if t.meta.seeded {
		return nil
	}
	t.meta.seeded = true
	err := Batch(c).apply(t)
	t.result.Created = true
	return err
}

// firstError returns the first refusal among several checks.
func firstError(errs ...*Error) *Error { return cmp.Or(errs...) }
