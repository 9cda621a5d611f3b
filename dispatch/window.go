package dispatch

import (
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

// window is a consumer's own flow control, counted in messages since it began.
type window struct {
	on       bool
	limit    int64 // How many it may be sent.
	reported int64 // How many it says it has taken.
}

func (w *window) open(size int64) { w.on, w.limit = size >= 0, size }

// flowUpdate is the headers of a publish to amq.flow.
type flowUpdate struct {
	received, window int64 // Negative when absent.
	extend           bool
}

func parseFlowUpdate(headers field.Raw) (u flowUpdate, err error) {
	if v, set := headers.Get("extend"); set {
		var ok bool
		if u.extend, ok = v.(bool); !ok {
			return u, badFlowHeader("extend", "must be a boolean")
		}
	}
	_, hasReceived := headers.Find("received")
	_, hasWindow := headers.Find("window")
	if u.extend && !hasReceived && !hasWindow {
		return flowUpdate{-1, -1, true}, nil
	}
	if u.received, err = flowCount(headers, "received"); err == nil {
		u.window, err = flowCount(headers, "window")
	}
	return u, err
}

func flowCount(headers field.Raw, name string) (int64, error) {
	v, set := headers.Find(name)
	if !set {
		return 0, badFlowHeader(name, "is missing")
	}
	n, ok := v.Int()
	if !ok || n < 0 {
		return 0, badFlowHeader(name, "must be a whole number, 0 or more")
	}
	return min(n, maxWindow), nil
}

func badFlowHeader(name, problem string) error {
	return catalog.Errorf(catalog.PreconditionFailed, "invalid publish to %s: header '%s' %s", catalog.FlowExchange, name, problem)
}

// updateFlow takes a publish to amq.flow. One for a consumer that has just been cancelled does nothing.
func (ch *Channel) updateFlow(tag string, headers field.Raw) error {
	u, err := parseFlowUpdate(headers)
	if err != nil {
		return err
	}
	ch.mu.Lock()
	defer ch.unlock(flushing)
	c := ch.consumers[tag]
	switch {
	case c == nil || c.route == nil:
		return nil
	case u.received > c.sent:
		return badFlowHeader("received", "is more than the consumer was sent")
	case u.extend:
		c.extendedAt = time.Now()
	}
	if u.received >= c.window.reported {
		c.setWindow(window{true, u.received + u.window, u.received})
		ch.watchBy(time.Now().Add(c.patience()))
	}
	return nil
}

func (c *consumer) setWindow(w window) {
	if c.window = w; c.sent+c.waiting().Count > w.limit {
		c.withdraw()
	}
	c.channel.share.changed = true
	c.touch()
}
