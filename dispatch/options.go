package dispatch

import (
	"math"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/cluster/catalog/field"
)

// Subscription is what a client asks for in basic.consume.
type Subscription struct {
	Tag              string
	NoAck, Exclusive bool
	Args             field.Table
}

// options are a consumer's arguments, checked.
type options struct {
	priority      int64
	autoPrefetch  bool
	windowSize    int64         // Negative for none.
	windowTimeout time.Duration // Zero is off.
	timeout       time.Duration // Zero is off; negative leaves it to the queue or the node.
}

const (
	defaultWindowTimeout = 30 * time.Second
	maxWindow            = 1 << 48
)

func parseOptions(args field.Table) (o options, err error) {
	whole := func(name string, lowest, highest, unset int64) int64 {
		v, set := args[name]
		if !set {
			return unset
		}
		n, ok := field.Int(v)
		if !ok || n < lowest || n > highest {
			err = catalog.Errorf(catalog.PreconditionFailed, "invalid arg '%s' for consumer: want a whole number from %d to %d", name, lowest, highest)
		}
		return n
	}
	o.priority = whole("x-priority", math.MinInt32, math.MaxInt32, 0)
	o.windowSize = whole("x-window", 0, maxWindow, -1)
	o.windowTimeout = time.Duration(whole("x-window-timeout", 0, catalog.MaxMillis, defaultWindowTimeout.Milliseconds())) * time.Millisecond
	o.timeout = time.Duration(whole("x-consumer-timeout", 0, catalog.MaxMillis, -1)) * time.Millisecond
	if v, set := args["x-prefetch"]; set {
		if text, _ := v.(string); text != "auto" {
			err = catalog.Errorf(catalog.PreconditionFailed, `invalid arg 'x-prefetch' for consumer: the only value is "auto"; use basic.qos for a number`)
		}
		o.autoPrefetch = true
	}
	return o, err
}
