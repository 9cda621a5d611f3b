package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/roostmq/roost/raftlog"
)

const (
	identityKey = "identity"
	storeDir    = "store"
)

// identity is what a node knows of itself apart from the catalog.
type identity struct {
	Node NodeID
	Boot uint64
	// Cluster is zero until the node has founded a cluster or found one.
	Cluster  uint64
	Founders []founder
	// Pledge binds the node to a founding that another node has proposed.
	Pledge pledge
	// Joined says that the catalog has, or had, this node.
	Joined bool
}

type identityStore struct {
	store *raftlog.Store

	mu       sync.Mutex
	current  identity
	proposal uint64 // The id of the cluster that this node is trying to found.
}

// open reads or makes the identity, and counts this start.
func (s *identityStore) open(store *raftlog.Store, known addressBook) (identity, error) {
	s.store = store
	found, err := readMeta(store, identityKey, &s.current)
	if err != nil {
		return identity{}, err
	}
	err = s.update(func(self *identity) {
		if !found {
			// A node whose store was set aside still belongs to its cluster,
			// and so can never found another.
			*self = identity{Node: NodeID(randomID()), Cluster: known.Cluster}
		}
		self.Boot++
	})
	return s.get(), err
}

func (s *identityStore) get() identity {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// update makes a change durable before anyone can see it.
func (s *identityStore) update(change func(*identity)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.current
	change(&next)
	if err := writeMeta(s.store, identityKey, next); err != nil {
		return err
	}
	s.current = next
	return nil
}

func randomID() uint64 { return rand.Uint64N(1<<64-1) + 1 }

func readMeta(store *raftlog.Store, key string, into any) (found bool, err error) {
	value, err := store.Meta(key)
	if found = value != nil; err == nil && found {
		err = json.Unmarshal(value, into)
	}
	if err != nil {
		return false, fmt.Errorf("read %s: %w", key, err)
	}
	return found, nil
}

func writeMeta(store *raftlog.Store, key string, value any) error {
	encoded, err := json.Marshal(value)
	if err == nil {
		err = store.SetMeta(key, encoded)
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", key, err)
	}
	return nil
}

func storeOptions(cfg Config) raftlog.Options {
	return raftlog.Options{
		FS: cfg.FS, Dir: cfg.FS.PathJoin(cfg.DataDir, storeDir), SegmentBytes: cfg.SegmentBytes, Logger: cfg.Logger, Registerer: cfg.Registerer,
	}
}

// openStore opens the store. A damaged one may have lost entries or votes that
// others count on, so a node with peers sets it aside and returns as a new member.
func openStore(cfg Config, known addressBook) (*raftlog.Store, error) {
	options := storeOptions(cfg)
	store, err := raftlog.Open(options)
	if !isDamage(err) {
		return store, err
	}
	if len(known.Peers) == 0 {
		return nil, fmt.Errorf("%w; no other node has a copy, so restore %s from a backup", err, cfg.DataDir)
	}
	aside := cfg.FS.PathJoin(cfg.DataDir, "damaged-"+time.Now().UTC().Format("20060102-150405.000"))
	cfg.Logger.Error("the store is damaged; setting it aside and rejoining as a new member", "error", err, "moved_to", aside)
	if err := cfg.FS.Rename(options.Dir, aside); err != nil {
		return nil, fmt.Errorf("set the damaged store aside: %w", err)
	}
	return raftlog.Open(options)
}

func isDamage(err error) bool {
	var damage *raftlog.DamageError
	return errors.As(err, &damage)
}
