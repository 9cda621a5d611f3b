//go:build linux

package chaos

import (
	"errors"
	"time"

	"github.com/roostmq/roost/test/chaos/firewall"
	"github.com/roostmq/roost/test/chaos/history"
	"github.com/roostmq/roost/test/rig"
)

type rules = map[firewall.Route]firewall.Action

// between gives the rules for what some nodes send to others, and for what comes back.
func between(these, those []*rig.Node, out, back firewall.Action) rules {
	set := rules{}
	for _, a := range these {
		for _, b := range those {
			set[firewall.Route{From: a.Index, To: b.Index}], set[firewall.Route{From: b.Index, To: a.Index}] = out, back
		}
	}
	return set
}

func (r *round) block() firewall.Action { return firewall.Drop + firewall.Action(r.random.IntN(2)) }

func (r *round) heal() { r.must(r.firewall.SetRules(nil)) }

// cutOff parts a minority from the rest while during runs.
func (r *round) cutOff(victims []*rig.Node, out, in firewall.Action, during func()) {
	r.note("cut off %v: %v what they send, %v what they are sent", names(victims), out, in)
	r.disturb(victims...)
	r.must(r.firewall.SetRules(between(victims, r.others(victims...), out, in)))
	// Each group has three replicas, so only a lone node is sure to have no majority of any.
	if len(victims) == 1 {
		r.log.Add(history.Event{Kind: history.Isolate, Node: victims[0].Name})
	}
	during()
	r.log.Add(history.Event{Kind: history.Rejoin})
	r.heal()
}

func (r *round) partition() {
	victims := r.pick(1 + r.random.IntN(len(r.members)/2))
	r.cutOff(victims, r.block(), r.block(), func() { r.hold(victims...) })
}

// longPartition lasts until the majority serves and the minority has given up.
func (r *round) longPartition() { r.outage(0) }

// outage is a long partition that then goes on for a time.
func (r *round) outage(further time.Duration) {
	victims := r.pick(1)
	r.cutOff(victims, firewall.Drop, firewall.Drop, func() {
		since := len(r.log.Events())
		r.serve(r.others(victims...))
		r.await("close the minority's clients and fail /readyz", func() error {
			for _, e := range r.log.Events()[since:] {
				if e.Kind == history.Fail && e.Node == victims[0].Name && victims[0].Ready() != nil {
					return nil
				}
			}
			return errors.New("it still serves")
		})
		time.Sleep(further)
	})
}

func (r *round) oneWay() {
	victims, out, in := r.pick(1), r.block(), firewall.Pass
	if r.oneIn(2) {
		out, in = in, out
	}
	r.cutOff(victims, out, in, func() { r.hold(victims...) })
}

// partial parts two nodes that both still reach the rest, so no client may notice.
func (r *round) partial() {
	pair, out, back := r.pick(2), r.block(), firewall.Action(r.random.IntN(3))
	r.note("between %v: %v one way, %v the other", names(pair), out, back)
	r.disturb()
	r.must(r.firewall.SetRules(between(pair[:1], pair[1:], out, back)))
	r.hold()
	r.heal()
}

// flap cuts a node, or one of its links, again and again.
func (r *round) flap() {
	pair := r.pick(2)
	victims, peers := pair[:1], r.others(pair[0])
	if r.oneIn(3) {
		victims, peers = nil, pair[1:]
	}
	set := between(pair[:1], peers, r.block(), r.block())
	r.note("flap between %s and %v", pair[0].Name, names(peers))
	r.disturb(victims...)
	for range 4 {
		r.sleepUpTo(300 * time.Millisecond)
		r.must(r.firewall.SetRules(set))
		r.sleepUpTo(time.Duration(1+r.random.IntN(5)) * 500 * time.Millisecond)
		r.heal()
	}
}

// scramble blocks routes at random.
func (r *round) scramble() {
	set := rules{}
	for _, a := range r.members {
		for _, b := range r.others(a) {
			if r.oneIn(3) {
				set[firewall.Route{From: a.Index, To: b.Index}] = r.block()
			}
		}
	}
	r.note("block %v", set)
	r.disturb(r.members...)
	r.must(r.firewall.SetRules(set))
	r.hold(r.members...)
	r.heal()
}
