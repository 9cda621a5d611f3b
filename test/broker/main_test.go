package broker

import (
	"maps"
	"strconv"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

func TestMain(m *testing.M) { Main(m) }

// queueOn declares a queue through a node, which then leads it, and leaves no connection there.
func queueOn(t *testing.T, node int, args amqp.Table) string {
	t.Helper()
	ch := Open(t, node)
	q := ch.Queue(args)
	OK(t, ch.Conn.Close())
	return q
}

// deadLettersTo adds to args what sends a queue's dead letters to another queue.
func deadLettersTo(queue string, args amqp.Table) amqp.Table {
	all := amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
	maps.Copy(all, args)
	return all
}

// numbers returns the bodies from first up to, but not including, end.
func numbers(first, end int) (bodies []string) {
	for i := first; i < end; i++ {
		bodies = append(bodies, strconv.Itoa(i))
	}
	return bodies
}

func numbered(i int) amqp.Publishing { return Text(strconv.Itoa(i)) }

// fill puts the bodies "0", "1" and so on in a queue, through a node, and leaves no connection there.
func fill(t *testing.T, node int, queue string, n int) {
	t.Helper()
	ch := Open(t, node)
	ch.Flood(queue, n, numbered)
	OK(t, ch.Conn.Close())
}

func expiring(body string, ttl time.Duration) amqp.Publishing {
	return amqp.Publishing{Body: []byte(body), Expiration: strconv.FormatInt(ttl.Milliseconds(), 10)}
}

// ack settles deliveries one by one.
func ack(t *testing.T, deliveries ...amqp.Delivery) {
	t.Helper()
	for _, d := range deliveries {
		OK(t, d.Ack(false))
	}
}

// byConsumer counts deliveries by consumer tag.
func byConsumer(deliveries []amqp.Delivery) map[string]int {
	counts := map[string]int{}
	for _, d := range deliveries {
		counts[d.ConsumerTag]++
	}
	return counts
}

func leaderOf(t *testing.T, queue string) int {
	t.Helper()
	n, err := Cluster(t).Leader(queue)
	OK(t, err)
	return n.Index
}

// A scenario sets something up and then calls next, which returns true once the next fault
// has happened, and false when there are no more.
type scenario func(t *testing.T, next func() bool)

// together runs scenarios as subtests side by side, so that they share the cost of a cluster and its faults.
// Each fault happens once every scenario has called next or ended.
func together(t *testing.T, scenarios map[string]scenario, faults ...func() error) {
	arrived := make([]sync.WaitGroup, len(faults))
	happened := make([]chan struct{}, len(faults))
	errs := make([]error, len(faults))
	for i := range faults {
		arrived[i].Add(len(scenarios))
		happened[i] = make(chan struct{})
	}
	var running sync.WaitGroup
	for name, run := range scenarios {
		running.Go(func() {
			step := 0
			t.Run(name, func(t *testing.T) {
				run(t, func() bool {
					t.Helper()
					if step == len(faults) {
						return false
					}
					i := step
					step++
					arrived[i].Done()
					<-happened[i]
					t.Logf("after fault %d of %d", step, len(faults))
					OK(t, errs[i])
					return true
				})
			})
			for ; step < len(faults); step++ {
				arrived[step].Done()
			}
		})
	}
	for i, fault := range faults {
		arrived[i].Wait()
		if errs[i] = fault(); errs[i] != nil {
			t.Errorf("fault %d: %v", i+1, errs[i])
		}
		close(happened[i])
	}
	running.Wait()
}

// kill is the fault of SIGKILL to a node.
func kill(n *rig.Node) func() error {
	return func() error {
		n.Kill()
		return nil
	}
}

// restart is the fault of SIGKILL to a node and a new start with these flags.
func restart(n *rig.Node, flags ...string) func() error {
	return func() error {
		n.Kill()
		return n.Start(flags...)
	}
}
