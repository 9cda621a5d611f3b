package cli

import (
	"fmt"
	"os"
	"testing"

	"github.com/roostmq/roost/test/rig"
)

func TestClusterCommands(t *testing.T) {
	t.Parallel()
	cluster := rig.New(t, rig.Options{})
	sh := at(t, cluster.Nodes[0])
	// A node leads four groups, so eight queues go two to a group.
	var first, other struct{ Group int }
	for i := range 8 {
		sh.ok("queues", "declare", fmt.Sprint("q", i))
	}
	sh.json(&first, "queues", "show", "q0")
	companion := ""
	for i := 1; i < 8; i++ {
		if sh.json(&other, "queues", "show", fmt.Sprint("q", i)); other == first {
			companion = fmt.Sprint("q", i)
		}
	}
	sh.ok("publish", "q0", "kept")

	sh.shows(`"`+companion+`" in vhost`, "cluster", "move-leader", "q0", "n1", "--dry-run")
	sh.shows(`(?s)other queue.*"`+companion+`".*n1 now leads`, "cluster", "move-leader", "q0", "n1")
	sh.comesToShow(`Leader +n1\n`, "queues", "show", companion)
	sh.fails(`no node "n9"`, "cluster", "move-leader", "q0", "n9")

	drained := at(t, cluster.Nodes[1])
	sh.shows("Drained n1", "cluster", "drain", "n1")
	sh.shows(`n1 +drained +- +\S+ +\S+ +0 `, "status")
	drained.fails("drained", "health")
	sh.fails("cannot lead", "cluster", "move-leader", "q0", "n1")
	drained.ok("cluster", "undrain", "n1")
	drained.ok("health")
	sh.ok("cluster", "rebalance")
	sh.shows(`(n\d +running +- +\S+ +\S+ +4 .*\n){3}`, "status")

	cluster.Nodes[2].Kill()
	sh.comesToShow(`(?s)n2 +down.*replica offline.*n2 \(offline\)`, "status", "--groups")
	sh.fails("majority", "cluster", "remove", "n1", "--yes")
	sh.fails("another node", "cluster", "remove", "n0", "--yes")
	sh.fails("add --yes", "cluster", "remove", "n2")
	sh.shows("Removed n2", "cluster", "remove", "n2", "--yes")
	var status struct{ Cluster struct{ Nodes []any } }
	sh.json(&status, "status")
	equal(t, "nodes", len(status.Cluster.Nodes), 2)
	equal(t, "the message", sh.ok("consume", "q0", "-n1"), "kept\n")
}

func TestRecoverFromALostMajority(t *testing.T) {
	t.Parallel()
	cluster := rig.New(t, rig.Options{})
	survivor := cluster.Nodes[0]
	sh := at(t, survivor)
	put(t, survivor.URL(), "kept")
	cluster.Nodes[1].Kill()
	cluster.Nodes[2].Kill()
	sh.comesToShow(`n1 +down.*\nn2 +down`, "status")

	command := []string{"cluster", "recover", "--config", tempFile(t, fmt.Sprintf("data-dir = %q\nreplicas = 3", survivor.DataDir))}
	sh.fails("stop the surviving node", append(command, "--accept-data-loss")...)
	survivor.Kill()
	sh.fails("not a node's data directory", "cluster", "recover", "--data-dir", t.TempDir())
	sh.with("ROOST_ACCEPT_DATA_LOSS=true").feeding("n0\n").fails("nothing was changed; add --accept-data-loss", command...)
	sh.shows(`(?s)\["n1" "n2"\].*is lost.*/ +jobs .*may lose`, append(command, "--dry-run")...)
	sh.shows(`\["n1" "n2"\]`, append(command, "--accept-data-loss")...)
	must(t, survivor.Start())
	take(t, survivor.URL(), "kept")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	shell{t: t}.with("TMPDIR="+scratch, "ROOST_DEFAULT_USER=ann").shows(
		`(?s)1\. .*leader +[1-9].*2\. .*at once: [1-6] of 6.*3\. .*killed.*4\. .*MISSING[^\n]*\n +[1-9]\d* +\d+ +0 `, "demo", "--step", "200ms")
	left, err := os.ReadDir(scratch)
	must(t, err)
	equal(t, "files left behind", len(left), 0)
}
