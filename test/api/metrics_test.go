package api

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	model "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	names "github.com/prometheus/common/model"

	"github.com/roostmq/roost/admin/metrics"
	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

type scraped map[string]*model.MetricFamily

func scrape(t *testing.T, node int) scraped {
	t.Helper()
	parser := expfmt.NewTextParser(names.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(guest(t, node).get("/metrics").body))
	OK(t, err)
	return families
}

// value returns a queue's series, or with "" the first. It is -1 if there is none.
func (s scraped) value(name, queue string) float64 {
	for _, series := range s[name].GetMetric() {
		if queue == "" || series.GetLabel()[0].GetValue() == queue {
			return series.GetGauge().GetValue() + series.GetCounter().GetValue()
		}
	}
	return -1
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	Own(t, rig.Options{Nodes: 1})
	ch := Open(t, 0)
	q, binary := ch.Declare("a\"b\\\n} 1", nil), ch.Declare("\xff", nil)
	ch.Put(q, "a", "b", "c", "d")
	ch.Put(binary, "a", "b")
	OK(t, ch.Take(q, "a").Ack(false))
	ch.Take(q, "b")
	Eventually(t, "settled", 1, func() float64 { return scrape(t, 0).value("roost_queue_settled_total", q) })
	s := scrape(t, 0)
	for name, want := range map[string]float64{"messages_ready": 2, "messages_unacked": 1, "published_total": 4, "local_deliveries_total": 2} {
		Equal(t, name, s.value("roost_queue_"+name, q), want)
	}
	Equal(t, "a name that is not UTF-8", s.value("roost_queue_messages_ready", `"\xff"`), 2.0)
	for name, want := range map[string]float64{"ready": 1, "connections": 1, "published_total": 6, "confirmed_total": 6, "acked_total": 1, "messages_ready": 4} {
		Equal(t, name, s.value("roost_"+name, ""), want)
	}

	t.Run("what the dashboard, the rules and the manual name exists", func(t *testing.T) {
		files, err := filepath.Glob("../../deploy/monitoring/*.*")
		OK(t, err)
		for _, file := range append(files, "../../docs/operations.md") {
			text, err := os.ReadFile(file)
			OK(t, err)
			for _, name := range regexp.MustCompile(`\broost_[a-z_]+`).FindAllString(string(text), -1) {
				if s[strings.TrimSuffix(name, "_bucket")] == nil {
					t.Errorf("%s names %s", file, name)
				}
			}
		}
	})

	guest(t, 0).do("POST /api/definitions/%2F", fannedOut(metrics.MaxQueues+50)).is(204)
	ch.Send("amq.fanout", "", Text("a"))
	s = scrape(t, 0)
	Equal(t, "series", len(s["roost_queue_messages_ready"].GetMetric()), metrics.MaxQueues)
	Equal(t, "unlisted", s.value("roost_queues_unlisted", ""), 52.0)
	Equal(t, "the fullest is listed", s.value("roost_queue_messages_ready", q), 2.0)
	Equal(t, "the total", s.value("roost_messages_ready", ""), float64(metrics.MaxQueues+54))

	guest(t, 0).do("DELETE "+queuePath(q), "").is(204)
	Equal(t, "a total outlives its queue", scrape(t, 0).value("roost_local_deliveries_total", ""), 2.0)
}
