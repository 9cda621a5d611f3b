package admin

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster/catalog"
)

// listQueues filters, sorts and pages before it asks for figures, so that a page costs little however many queues there are.
func (a *api) listQueues(r *request) (any, error) {
	l, err := r.listing()
	bare, bareErr := r.flag("disable_stats")
	totals, totalsErr := r.flag("enable_queue_totals")
	if err := errors.Join(err, bareErr, totalsErr); err != nil {
		return nil, err
	}
	queues := make([]*catalog.Queue, 0, r.view.NumQueues()) // Growing it would be most of a page's cost.
	for _, vhost := range r.vhosts() {
		queues = slices.AppendSeq(queues, r.view.QueuesIn(vhost))
	}
	queues, err = filter(l, queues, func(q *catalog.Queue) string { return q.Name })
	if err != nil {
		return nil, err
	}
	if err := a.sortQueues(l, queues); err != nil {
		return nil, err
	}
	shown, err := cut(l, queues)
	if err != nil {
		return nil, err
	}
	ids := make([]catalog.QueueID, len(shown))
	for i, q := range shown {
		ids[i] = q.ID
	}
	live := a.survey.Queues(r.Context(), ids, survey.Detail{})
	r.lacks(live.Missing)
	return present(l, shown, len(queues), a.queueDescriber(r, live, !bare || totals)), nil
}

var queueTexts = map[string]func(*catalog.Queue) string{
	"name":    func(q *catalog.Queue) string { return q.Name },
	"vhost":   func(q *catalog.Queue) string { return q.Vhost },
	"type":    func(q *catalog.Queue) string { return q.Type },
	"policy":  func(q *catalog.Queue) string { return q.Policy },
	"durable": func(q *catalog.Queue) string { return strconv.FormatBool(q.Durable) },
}

var queueMeasures = func() map[string]survey.Measure {
	measures := map[string]survey.Measure{
		"messages":                {Kind: survey.Depth},
		"messages_ready":          {Kind: survey.Count, Figure: survey.Ready},
		"messages_unacknowledged": {Kind: survey.Count, Figure: survey.Unacked},
		"message_bytes":           {Kind: survey.Bytes},
		"consumers":               {Kind: survey.Consumers},
		"oldest_message_age_ms":   {Kind: survey.Age},
	}
	for name, figure := range map[string]survey.Figure{
		"publish": survey.Published, "deliver_get": survey.Delivered, "deliver": survey.Delivered, "redeliver": survey.Redelivered,
		"ack": survey.Acked, "deliver_local": survey.Local, "deliver_remote": survey.Remote, "dead_letter": survey.DeadLettered,
	} {
		measures["message_stats."+name] = survey.Measure{Kind: survey.Count, Figure: figure}
		measures["message_stats."+name+"_details.rate"] = survey.Measure{Kind: survey.Rate, Figure: figure}
	}
	return measures
}()

func (a *api) sortQueues(l *listing, queues []*catalog.Queue) error {
	rank := func(by survey.Measure) survey.Ranks {
		ranks := a.survey.Rank(l.r.Context(), by)
		l.r.lacks(ranks.Missing)
		return ranks
	}
	switch measure, measured := queueMeasures[l.sort]; {
	case measured:
		values := rank(measure).Values
		sortBy(l, queues, func(q *catalog.Queue) float64 { return values[q.ID] }, cmp.Compare)
	case queueTexts[l.sort] != nil:
		sortBy(l, queues, queueTexts[l.sort], cmp.Compare)
	case l.sort == "node", l.sort == "leader":
		leaders := rank(survey.Measure{Kind: survey.Consumers}).Leaders
		sortBy(l, queues, func(q *catalog.Queue) string { return leaders[q.ID.Group()] }, cmp.Compare)
	case l.sort == "group":
		sortBy(l, queues, func(q *catalog.Queue) catalog.GroupID { return q.ID.Group() }, cmp.Compare)
	case l.sort != "":
		return badRequest("Queues cannot be sorted by '%s'", l.sort)
	case l.reverse:
		slices.Reverse(queues)
	}
	return nil
}
