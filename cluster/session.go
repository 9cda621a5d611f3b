package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/link"
	"github.com/roostmq/roost/internal/wait"
)

const (
	// settleTime is how long Ready waits for the node to lead its own groups.
	settleTime = 5 * time.Second
	// farewellTime is how long a node that stops tries to tell the cluster.
	farewellTime = 500 * time.Millisecond

	reasonFenced = "the cluster presumed this node dead"
	reasonFailed = "this node cannot go on; its log says why"
	reasonCutOff = "this node is cut off from the majority of the cluster"
)

// Session returns the node's current session, whose Epoch is zero if there is none.
func (n *Node) Session() catalog.Session { return catalog.Session{Node: n.id, Epoch: n.epoch.Load()} }

// serve runs one session after another.
func (n *Node) serve(ctx context.Context) {
	err := n.findCluster(ctx)
	for err == nil && ctx.Err() == nil && !n.broken.Load() {
		if err = n.join(ctx); err == nil {
			err = n.runSession(ctx)
		}
	}
	if err != nil && ctx.Err() == nil {
		n.fail(err)
	}
}

// join has the catalog's leader admit the node, and catches up with the
// catalog. Writes wait for every node in session, so that comes first.
func (n *Node) join(ctx context.Context) error {
	for {
		joined := n.identity.get().Joined
		v, err := n.request(ctx, change{Kind: changeJoin, Self: n.card().Self, Joined: joined})
		switch {
		case err != nil:
			return err
		case v.NotFound:
			return ErrRemoved
		case v.Refusal != "":
			return errors.New(v.Refusal)
		case !joined:
			if err := n.identity.update(func(self *identity) { self.Joined = true }); err != nil {
				return err
			}
		}
		if err := n.reach(ctx, v.At); !errors.Is(err, errBehind) {
			return err
		}
	}
}

func (n *Node) runSession(ctx context.Context) error {
	n.lease.revoke("")
	result, stretch := n.writeInTouch(ctx, catalog.BeginSession{Node: n.id})
	if stretch == 0 || result.Err != nil {
		return nil
	}
	session := catalog.Session{Node: n.id, Epoch: result.Index}
	// From here on, applying the session's end revokes the lease.
	n.epoch.Store(session.Epoch)
	defer n.epoch.Store(0)
	view := n.View()
	if !view.Serving(session) {
		return nil
	}
	local, err := n.openLocalGroup(view.Node(n.id).LocalGroup, session.Epoch)
	if err != nil {
		return err
	}
	n.lease.grant(stretch)
	n.logger.Info("session began", "epoch", session.Epoch)
	n.app.SessionBegan(session)
	n.settleBy.Store(int64(link.Now() + settleTime))
	n.changed.notify()

	reason := n.keepLease(ctx, session)
	leased := n.Leased()
	n.settleBy.Store(0)
	n.lease.revoke(reason)
	n.logger.Info("session ended", "epoch", session.Epoch, "reason", reason)
	n.app.SessionEnded(reason)
	if leased {
		farewell, cancel := context.WithTimeout(n.ctx, farewellTime)
		defer cancel()
		_, _ = n.Write(farewell, catalog.EndSession{Session: session, Force: true}) // Otherwise the node is fenced.
	}
	return local.close()
}

// keepLease renews the session after each lapse, and returns why it ended.
func (n *Node) keepLease(ctx context.Context, session catalog.Session) string {
	for {
		changed := n.changed.next()
		_, left := n.lease.check()
		if reason := n.lease.revocation(); reason != "" {
			return reason
		}
		if ctx.Err() != nil {
			return ErrClosed.Error()
		}
		if n.Leased() {
			wait.Pause(ctx, changed, min(left, time.Minute))
			continue
		}
		n.logger.Warn("out of touch with the majority; deliveries are paused")
		result, stretch := n.writeInTouch(ctx, catalog.RenewSession{Session: session})
		switch {
		case ctx.Err() != nil:
		case stretch == 0:
			return reasonCutOff
		case result.Err != nil:
			return reasonFenced
		case n.lease.grant(stretch):
			n.app.Leased()
			n.changed.notify()
		}
	}
}

// writeInTouch writes c during a stretch in touch with the majority, and
// returns that stretch. It returns zero once the node has been out of touch
// for the failure timeout, or the write takes too long.
func (n *Node) writeInTouch(ctx context.Context, c catalog.Command) (catalog.Result, uint64) {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.patience())
	defer cancel()
	for giveUp := link.Now() + n.cfg.FailureTimeout; ctx.Err() == nil; {
		changed := n.changed.next()
		stretch, _ := n.lease.check()
		if stretch == 0 {
			if link.Now() >= giveUp {
				break
			}
			wait.Pause(ctx, changed, giveUp-link.Now())
			continue
		}
		attempt, stop := context.WithCancel(ctx)
		n.tasks.Go(func() {
			defer stop()
			n.awaitBreak(attempt, stretch)
		})
		result, err := n.Write(attempt, c)
		stop()
		if err == nil {
			return result, stretch
		}
		giveUp = link.Now() + n.cfg.FailureTimeout
	}
	return catalog.Result{}, 0
}

func (n *Node) awaitBreak(ctx context.Context, stretch uint64) {
	for {
		changed := n.changed.next()
		if current, left := n.lease.check(); current != stretch || !wait.Pause(ctx, changed, min(left, time.Minute)) {
			return
		}
	}
}
