package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/raftlog"
)

// Recovery says what a forced recovery keeps, and so what it may lose.
type Recovery struct {
	// Node is the survivor, and Dropped the members that the cluster forgets.
	Node    string           `json:"node"`
	Dropped []string         `json:"dropped"`
	Groups  []RecoveredGroup `json:"groups"`
}

// RecoveredGroup is the fate of one queue group.
type RecoveredGroup struct {
	ID GroupID `json:"id"`
	// Held says that the survivor has a replica. The queues then lose whatever
	// was committed after LastIndex. Otherwise they come back empty.
	Held      bool        `json:"held"`
	LastIndex uint64      `json:"last_index"`
	Queues    []QueueName `json:"queues"`
}

// QueueName names a queue.
type QueueName struct {
	Vhost string `json:"vhost"`
	Name  string `json:"name"`
}

// Recover turns a stopped node into a cluster of one, for when the majority is
// gone for good. It uses only cfg's DataDir, FS and Logger, and unless apply is
// set it only reports. The cluster gets a new id, so the dropped nodes are
// refused until they are wiped. An interrupted recovery can be run again.
func Recover(cfg Config, apply bool) (_ Recovery, err error) {
	cfg = Config{DataDir: cfg.DataDir, FS: cfg.FS, Logger: cfg.Logger}
	if cfg.FS == nil {
		cfg.FS = vfs.Default
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	options := storeOptions(cfg)
	if _, err := cfg.FS.Stat(options.Dir); err != nil {
		return Recovery{}, fmt.Errorf("%s is not a node's data directory: %w", cfg.DataDir, err)
	}
	store, err := raftlog.Open(options)
	if err != nil {
		return Recovery{}, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	var self identity
	if _, err := readMeta(store, identityKey, &self); err != nil {
		return Recovery{}, err
	}
	view, err := replayCatalog(store)
	if err != nil {
		return Recovery{}, err
	}
	if view.Node(self.Node) == nil {
		return Recovery{}, fmt.Errorf("the node in %s is not a member of a cluster", cfg.DataDir)
	}
	recovery, err := assess(store, view, self.Node)
	if err != nil || !apply {
		return recovery, err
	}
	self.Cluster, self.Founders = randomID(), nil
	if err := writeMeta(store, identityKey, self); err != nil {
		return recovery, err
	}
	if err := writeAddressBook(cfg, addressBook{Cluster: self.Cluster}); err != nil {
		return recovery, err
	}
	return recovery, secede(store, view, self.Node)
}

// replayCatalog applies the whole of the catalog's log, committed or not, as
// the recovered node will.
func replayCatalog(store *raftlog.Store) (*catalog.View, error) {
	log, err := store.Log(uint32(catalogGroup))
	if err != nil {
		return nil, err
	}
	state, err := loadCatalog(log)
	for index := log.Applied().Index + 1; err == nil && index <= endOf(log).Index; index++ {
		var e raft.Log
		if err = log.GetLog(index, &e); err == nil && e.Type == raft.LogCommand {
			_, err = applyCommands(state, index, e.Data, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	return state.View(), nil
}

func assess(store *raftlog.Store, view *catalog.View, self NodeID) (Recovery, error) {
	recovery := Recovery{Node: nameOf(view, self)}
	for _, id := range without(members(view, catalogGroup), self) {
		recovery.Dropped = append(recovery.Dropped, nameOf(view, id))
	}
	slices.Sort(recovery.Dropped)
	for _, g := range view.Groups() {
		group := RecoveredGroup{ID: g.ID}
		if slices.Contains(store.Groups(), uint32(g.ID)) {
			log, err := store.Log(uint32(g.ID))
			if err != nil {
				return Recovery{}, err
			}
			group.LastIndex = endOf(log).Index
			group.Held = group.LastIndex > 0
		}
		for q := range view.QueuesOf(g.ID) {
			group.Queues = append(group.Queues, QueueName{Vhost: q.Vhost, Name: q.Name})
		}
		recovery.Groups = append(recovery.Groups, group)
	}
	return recovery, nil
}

// secede makes self the only voter of every group, the catalog last.
func secede(store *raftlog.Store, view *catalog.View, self NodeID) error {
	for _, g := range store.Groups() {
		// The catalog will give out the id of a group that it never heard of.
		if GroupID(g) != catalogGroup && view.Group(GroupID(g)) == nil {
			if err := store.Drop(g); err != nil {
				return err
			}
		}
	}
	commands := []catalog.Command{withStatus(view.Node(self), catalog.Active)}
	for _, g := range view.Groups() {
		if err := seize(store, g.ID, self, nil); err != nil {
			return fmt.Errorf("recover group %d: %w", g.ID, err)
		}
		commands = append(commands, catalog.PlaceGroup{ID: g.ID, Home: self, Members: []NodeID{self}})
	}
	for _, id := range without(members(view, catalogGroup), self) {
		commands = append(commands, catalog.RemoveNode{ID: id})
	}
	return seize(store, catalogGroup, self, appendCommand(nil, catalog.Encode(catalog.Batch{Commands: commands})))
}

// seize ends a group's log with a configuration of one voter, in a new term,
// and then with data if there is any.
func seize(store *raftlog.Store, g GroupID, self NodeID, data []byte) error {
	log, err := store.Log(uint32(g))
	if err != nil {
		return err
	}
	term, err := log.GetUint64([]byte(currentTermKey))
	if err != nil {
		return err
	}
	end := endOf(log)
	term = max(term, end.Term) + 1
	if err := errors.Join(log.SetUint64([]byte(currentTermKey), term), writeMeta(store, floorKey(g), logEnd{})); err != nil {
		return err
	}
	entries := []*raft.Log{
		{Index: end.Index + 1, Term: term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(configurationOf([]NodeID{self}))},
		{Index: end.Index + 2, Term: term, Type: raft.LogCommand, Data: data},
	}
	if err := log.StoreLogs(entries); err != nil {
		return err
	}
	return log.Sync(end.Index + 2)
}
