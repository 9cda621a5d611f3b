package server

import (
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/raftlog"
)

// nameFile keeps the node's name in its data directory, because a host's name
// changes when a container is recreated or a laptop joins another network.
const nameFile = "node-name"

const usualClusterPort = "25672"

// defaultName is the name that the node had before, or else the host's. Nodes
// that share a host differ in their cluster port, so an unusual port is added.
func defaultName(member cluster.Config) (string, error) {
	if name, err := savedName(member); name != "" || err != nil {
		return name, err
	}
	name, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf("set --node-name: %w", err)
	}
	if _, port, err := net.SplitHostPort(member.ClusterAddr); err == nil && port != usualClusterPort {
		name += "-" + port
	}
	return name, nil
}

func savedName(member cluster.Config) (string, error) {
	name, _, err := raftlog.ReadFile(member.FS, member.DataDir, nameFile)
	if err != nil {
		return "", fmt.Errorf("--data-dir: %w", err)
	}
	return strings.TrimSuffix(string(name), "\n"), nil
}

// rememberName is called with the data directory locked. It writes only when the
// name changes, so that a restart needs no free space.
func rememberName(member cluster.Config) error {
	if name, err := savedName(member); name == member.Name || err != nil {
		return err
	}
	return raftlog.WriteFile(member.FS, member.DataDir, nameFile, []byte(member.Name+"\n"))
}
