//go:build linux

package chaos

import (
	"time"

	"github.com/roostmq/roost/test/rig"
)

func (r *round) killOne() { r.crash(r.pick(1)) }
func (r *round) killTwo() { r.crash(r.pick(2)) }
func (r *round) killAll() { r.crash(r.pick(len(r.members))) }

func (r *round) crash(victims []*rig.Node) {
	r.note("kill %v", names(victims))
	r.disturb(victims...)
	r.kill(victims...)
	if len(victims) == 1 {
		r.hold(victims...)
	}
	for _, n := range victims {
		r.sleepUpTo(700 * time.Millisecond)
		r.start(n)
	}
}

func (r *round) restart() {
	n := r.pick(1)[0]
	r.note("SIGTERM %s", n.Name)
	r.disturb(n)
	if err := n.Stop(); err != nil {
		r.stall(err)
	}
	r.ended(n)
	r.sleepUpTo(time.Second)
	r.start(n)
}

func (r *round) freezeOne()  { r.freeze(r.pick(1)) }
func (r *round) freezeMany() { r.freeze(r.pick(2 + r.random.IntN(len(r.members)-1))) }

func (r *round) freeze(victims []*rig.Node) {
	r.note("freeze %v", names(victims))
	r.disturb(victims...)
	for _, n := range victims {
		r.must(n.Freeze())
	}
	r.hold(victims...)
	for _, n := range victims {
		r.sleepUpTo(300 * time.Millisecond)
		r.must(n.Thaw())
	}
}
