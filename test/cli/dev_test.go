package cli

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/roostmq/roost/test/rig"
)

// devCluster is a state directory and ports for three nodes of roost dev.
type devCluster struct {
	state string
	addrs [12]string // Three for AMQP, three for HTTP, six for the cluster.
	pids  [3]int
}

func newDevCluster(t *testing.T) *devCluster {
	d, ports := &devCluster{state: t.TempDir()}, reservePorts(t)
	for i := range d.addrs {
		d.addrs[i] = ports.Next()
	}
	return d
}

func (d *devCluster) launch(t *testing.T) *process {
	port := func(i int) string {
		_, port, _ := net.SplitHostPort(d.addrs[i])
		return port
	}
	return launch(t, d.state, "dev", "--nodes", "3", "--amqp-port", port(0), "--http-port", port(3), "--cluster-port", port(6))
}

func (d *devCluster) start(t *testing.T) *process {
	p := d.launch(t)
	p.await("is ready")
	for i := range d.pids {
		row := p.await(fmt.Sprintf(`n%d +%s +http://%s/ +(\d+)\n`, i+1, guestURL(d.addrs[i]), d.addrs[3+i]))
		d.pids[i], _ = strconv.Atoi(row[1])
	}
	return p
}

// released reports whether every node has closed its ports, the cluster's last of all.
func (d *devCluster) released() bool {
	for _, addr := range d.addrs {
		if listening(addr) {
			return false
		}
	}
	return true
}

func TestDevOutlivesANodeAndStopsCleanly(t *testing.T) {
	t.Parallel()
	d := newDevCluster(t)
	dev := d.start(t)
	put(t, guestURL(d.addrs[0]), "first")
	take(t, guestURL(d.addrs[1]), "first")
	d.launch(t).fails("--amqp-port")

	must(t, syscall.Kill(d.pids[0], syscall.SIGKILL))
	config := dev.await(`n1 has stopped.*\n.* serve --config "(.*)"`)[1]
	put(t, guestURL(d.addrs[2]), "second")
	revived := launch(t, d.state, "serve", "--config", config)
	eventually(t, "n1 to be back", func() bool { return (&rig.Node{HTTPAddr: d.addrs[3]}).Ready() == nil })
	revived.stop(syscall.SIGTERM)

	dev.stop(syscall.SIGINT)
	for _, pid := range d.pids {
		if syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d outlived roost dev", pid)
		}
	}

	dev = d.start(t)
	take(t, guestURL(d.addrs[0]), "second")
	dev.stop(syscall.SIGTERM)
}

func TestKilledDevLeavesNoOrphans(t *testing.T) {
	t.Parallel()
	d := newDevCluster(t)
	must(t, d.start(t).Process.Kill())
	eventually(t, "the nodes to stop", d.released)
	for i := range d.pids {
		log := &process{t: t, log: filepath.Join(d.state, "roost", "dev-3", fmt.Sprintf("n%d", i+1), "roost.log")}
		log.await("msg=stopped")
	}
}

func TestDevSaysWhyANodeDidNotStart(t *testing.T) {
	t.Parallel()
	d := newDevCluster(t)
	home := filepath.Join(d.state, "roost", "dev-3", "n2")
	must(t, os.MkdirAll(home, 0o700))
	must(t, os.WriteFile(filepath.Join(home, "data"), nil, 0o600))
	dev := d.launch(t)
	dev.fails("not a directory")
	if !d.released() {
		t.Error("a node outlived roost dev")
	}
}
