package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/dispatch/status"
)

// MaxQueues is how many queues of one node have series of their own.
const MaxQueues = 250

func queueMetric[N int | int64 | float64](kind prometheus.ValueType, name, help string, value func(*status.Queue) N) metric[*status.Queue] {
	desc := prometheus.NewDesc("roost_queue_"+name, help, []string{"vhost", "queue"}, nil)
	return metric[*status.Queue]{desc, kind, func(q *status.Queue) float64 { return float64(value(q)) }}
}

const level, count = prometheus.GaugeValue, prometheus.CounterValue

var queueMetrics = []metric[*status.Queue]{
	queueMetric(level, "messages_ready", "Messages that wait for a consumer.", func(q *status.Queue) int64 { return q.Ready.Count }),
	queueMetric(level, "messages_unacked", "Messages that consumers hold.", func(q *status.Queue) int64 { return q.Unacked.Count }),
	queueMetric(level, "bytes", "Size of the bodies, ready and unacked.", func(q *status.Queue) int64 { return q.Ready.Bytes + q.Unacked.Bytes }),
	queueMetric(level, "oldest_age_seconds", "How long the oldest ready message has waited.",
		func(q *status.Queue) float64 { return survey.OldestAge(q, time.Now()).Seconds() }),
	queueMetric(level, "consumers", "Consumers, on any node.", func(q *status.Queue) int { return q.Consumers }),
	queueMetric(level, "consumers_eligible", "Consumers that have room or hold messages.", func(q *status.Queue) int { return q.Eligible }),
	queueMetric(level, "dead_letters_held", "Dead letters that cannot be forwarded for now.", func(q *status.Queue) int64 { return q.HeldDeadLetters }),
	queueMetric(count, "published_total", "Messages that came in.", func(q *status.Queue) int64 { return q.Published }),
	queueMetric(count, "local_deliveries_total", "Deliveries to consumers on the leader's node.", func(q *status.Queue) int64 { return q.Local }),
	queueMetric(count, "remote_deliveries_total", "Deliveries to consumers on other nodes.", func(q *status.Queue) int64 { return q.Remote }),
	queueMetric(count, "redelivered_total", "Deliveries that were marked redelivered.", func(q *status.Queue) int64 { return q.Redelivered }),
	queueMetric(count, "settled_total", "Messages that were acked or rejected.", func(q *status.Queue) int64 { return q.Settled }),
	queueMetric(count, "dead_lettered_total", "Messages that were dead-lettered.", func(q *status.Queue) int64 { return q.DeadLettered }),
}

// fullest picks the queues that an alert could be about. Among equally full ones it
// prefers those that have carried most, which keeps the choice steady between scrapes.
func fullest(queues []status.Queue) []*status.Queue {
	picked := make([]*status.Queue, len(queues))
	for i := range queues {
		picked[i] = &queues[i]
	}
	held := func(q *status.Queue) int64 { return q.Ready.Count + q.Unacked.Count + q.DeadLetters }
	slices.SortFunc(picked, func(a, b *status.Queue) int {
		return cmp.Or(cmp.Compare(held(b), held(a)), cmp.Compare(b.Published, a.Published), cmp.Compare(a.ID, b.ID))
	})
	return picked[:min(len(picked), MaxQueues)]
}

// label quotes a name that is not UTF-8, which a label must be.
func label(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}
