//go:build linux

package chaos

import (
	"errors"
	"fmt"
	"time"

	"github.com/roostmq/roost/test/rig"
)

// operate makes an operator's call, again if need be: the API may answer that it cannot say.
func (r *round) operate(via *rig.Node, method, path string, request any) {
	r.await(method+" "+path, func() error { return via.API(method, "/cluster"+path, request, nil) })
}

// meddle, one time in three, kills and restarts a node while replicas are moving.
func (r *round) meddle() {
	if !r.oneIn(3) {
		return
	}
	r.sleepUpTo(500 * time.Millisecond)
	n := r.pick(1)[0]
	r.note("and kill %s", n.Name)
	r.disturb(n)
	r.kill(n)
	r.start(n)
}

func (r *round) wipeOne() {
	n := r.pick(1)[0]
	r.note("wipe %s", n.Name)
	r.disturb(n)
	r.kill(n)
	r.wipe(n)
	r.sleepUpTo(time.Second)
	r.start(n)
	r.meddle()
}

func (r *round) grow() {
	n := without(r.cluster.Nodes, r.members...)[0]
	r.note("add %s", n.Name)
	r.members = append(r.members, n)
	r.disturb(n)
	r.start(n)
	r.clients.SetNodes(r.addrs())
	r.meddle()
}

func (r *round) shrink() {
	pair, dead := r.pick(2), r.oneIn(2)
	n, via := pair[0], pair[1]
	r.note("remove %s (dead: %t)", n.Name, dead)
	r.disturb(n)
	if dead {
		r.kill(n)
	}
	r.operate(via, "DELETE", "/nodes/"+n.Name, nil)
	r.members = r.others(n)
	r.clients.SetNodes(r.addrs())
	r.meddle()
	r.await(n.Name+" leaves", func() error {
		if n.Running() {
			return errors.New("it is still running")
		}
		return r.whole()
	})
	r.kill(n)
	r.wipe(n)
}

func (r *round) drain() {
	pair := r.pick(2)
	n, via := pair[0], pair[1]
	r.note("drain %s", n.Name)
	r.disturb(n)
	r.operate(via, "POST", "/nodes/"+n.Name+"/drain", nil)
	r.serve(r.others(n))
	r.operate(via, "POST", "/nodes/"+n.Name+"/undrain", nil)
}

// moveLeaders gives the queues to one node.
func (r *round) moveLeaders() {
	pair := r.pick(2)
	to, via := pair[0], pair[1]
	r.note("move the leaders to %s", to.Name)
	r.disturb()
	status, err := r.status(via)
	r.must(err)
	for _, g := range status.Groups {
		if g.Queues > 0 && g.ID != 0 {
			r.operate(via, "PUT", fmt.Sprintf("/groups/%d/leader", g.ID), map[string]string{"node": to.Name})
		}
	}
	r.meddle()
	r.recover()
	r.note("and rebalance")
	r.disturb()
	r.operate(via, "POST", "/rebalance", nil)
}
