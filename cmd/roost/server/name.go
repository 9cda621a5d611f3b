package server

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/roostmq/roost/cluster"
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
	file, err := member.FS.Open(member.FS.PathJoin(member.DataDir, nameFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("--data-dir: %w", err)
	}
	defer file.Close()
	name, err := io.ReadAll(file)
	return strings.TrimSuffix(string(name), "\n"), err
}

// rememberName is called with the data directory locked. It writes only when the
// name changes, so that a restart needs no free space.
func rememberName(member cluster.Config) error {
	if name, err := savedName(member); name == member.Name || err != nil {
		return err
	}
	path := member.FS.PathJoin(member.DataDir, nameFile)
	file, err := member.FS.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write([]byte(member.Name + "\n"))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := member.FS.Rename(path+".new", path); err != nil {
		return err
	}
	dir, err := member.FS.OpenDir(member.DataDir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
