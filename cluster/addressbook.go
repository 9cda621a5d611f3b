package cluster

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/roostmq/roost/internal/wait"
	"github.com/roostmq/roost/raftlog"
)

const addressBookFile = "peers.json"

// addressBook says where the other members last were. It is kept outside the
// store, to be readable when the store is not.
type addressBook struct {
	Cluster uint64
	Peers   []string
}

func readAddressBook(cfg Config) (book addressBook, err error) {
	content, found, err := raftlog.ReadFile(cfg.FS, cfg.DataDir, addressBookFile)
	if err != nil || !found {
		return book, err
	}
	if err := json.Unmarshal(content, &book); err != nil {
		cfg.Logger.Warn("ignoring a damaged list of peers", "path", cfg.FS.PathJoin(cfg.DataDir, addressBookFile), "error", err)
		return addressBook{}, nil
	}
	return book, nil
}

func writeAddressBook(cfg Config, book addressBook) error {
	content, _ := json.Marshal(book) // Numbers and strings: cannot fail.
	return raftlog.WriteFile(cfg.FS, cfg.DataDir, addressBookFile, append(content, '\n'))
}

// rememberPeers keeps the mesh's members and the address book in step with the catalog.
func (n *Node) rememberPeers() {
	var written []string
	for {
		changed := n.changed.next()
		peers := without(members(n.View(), catalogGroup), n.id)
		n.mesh.SetMembers(peers)
		var addrs []string
		for _, id := range peers {
			if addr := n.mesh.State(id).Addr; addr != "" {
				addrs = append(addrs, addr)
			}
		}
		if (len(addrs) > 0 || len(peers) == 0) && !slices.Equal(addrs, written) {
			if err := writeAddressBook(n.cfg, addressBook{Cluster: n.identity.get().Cluster, Peers: addrs}); err != nil {
				n.logger.Warn("cannot save the list of peers", "error", err)
			} else {
				written = addrs
			}
		}
		if !wait.Pause(n.ctx, changed, time.Minute) {
			return
		}
	}
}
