//go:build ui

package ui

import (
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/roostmq/roost/test/conformance/harness"
)

// These states depend on rates, which a real queue cannot be made to hold, so the modules get them as data.
func TestDiagnosesAndRates(t *testing.T) {
	b := openTab(t, Cluster(t).Nodes[0])
	call := func(module, expression string) string {
		t.Helper()
		result, err := chromedp.Run(b.ctx,
			chromedp.Evaluate[string](`import('/lib/`+module+`').then((m) => `+expression+`)`, chromedp.EvalAwaitPromise))
		OK(t, err)
		return result
	}
	const busy = `consumers: 1, consumers_eligible: 1, message_stats: {deliver_get_details: {rate: 50}}, `
	for _, c := range [][2]string{
		{busy + `messages_ready: 3, messages_ready_details: {rate: 1}`, "Flowing: Consumers keep up with what is published."},
		{busy + `messages_ready: 900, messages_ready_details: {rate: 20}`, "Growing: 900 messages waiting. The backlog grows by 20/s, while 50/s are delivered."},
		{busy + `messages_ready: 900, messages_ready_details: {rate: 0}`, "Steady: 900 messages waiting. They arrive as fast as they leave, at 50/s."},
		{busy + `messages_ready: 900, messages_ready_details: {rate: -10}`, "Draining: 900 messages waiting. At this pace none will be left in 1 min 30 s."},
		{`messages_ready: 2, consumers: 1, consumers_eligible: 0`, "Consumers paused: 2 messages waiting, and every consumer is paused or on stand-by."},
		{`messages_ready: 0, messages_unacknowledged: 1`, "Awaiting acks: Consumers hold 1 message, and acknowledged none in the last few seconds."},
		{`dead_letters_held: 2`, "Dead letters held: 2 dead letters cannot be forwarded for now. Check the dead-letter exchange and the queues bound to it."},
		{`state: 'down', members: ['a', 'b', 'c'], online: ['a']`,
			"No leader: No leader answers for this queue, so its counts are not known. It needs most of its replicas, and 1 of 3 can be reached."},
	} {
		Equal(t, c[0], call("diagnosis.js", `((d) => d.label + ': ' + d.summary)(m.diagnose({`+c[0]+`}))`), c[1])
	}

	const restarted = `[[15, 70], [10, 20], [5, 600], [0, 500]].map(([s, sample]) => ({timestamp: s * 1000, sample}))`
	Equal(t, "rates across a change of leader", call("samples.js", `JSON.stringify(m.rates({samples: `+restarted+`}))`), "[[5,20],[10,null],[15,10]]")
}
