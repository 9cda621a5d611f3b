package workload

import (
	"fmt"
	"maps"
	"slices"

	"github.com/roostmq/roost/test/chaos/history"
)

// Progress returns a test of whether these nodes serve. From now on, each must take and confirm a publish to
// every queue. After that, when no delivery can be a leftover, each node and each queue must deliver.
func (w *Workload) Progress(nodes []string) func() error {
	confirms, deliveries := map[string]bool{}, map[string]bool{}
	for _, node := range nodes {
		deliveries["on "+node] = true
		for _, r := range routes {
			confirms[r.queues[0]+" on "+node] = true
		}
	}
	for _, queue := range slices.Concat(channels...) {
		deliveries["from "+queue] = true
	}
	read, sentTo := len(w.log.Events()), map[history.Message]string{}
	return func() error {
		for _, e := range w.log.Events()[read:] {
			switch read++; {
			case e.Kind == history.Publish && sentTo[e.Message] == "":
				sentTo[e.Message] = e.Queue
			case e.Kind == history.Confirm:
				delete(confirms, sentTo[e.Message]+" on "+e.Node)
			case e.Kind == history.Deliver && len(confirms) == 0:
				delete(deliveries, "on "+e.Node)
				delete(deliveries, "from "+e.Queue)
			}
		}
		switch {
		case len(confirms) > 0:
			return fmt.Errorf("no confirm from %q", slices.Sorted(maps.Keys(confirms)))
		case len(deliveries) > 0:
			return fmt.Errorf("no delivery %q", slices.Sorted(maps.Keys(deliveries)))
		}
		return nil
	}
}
