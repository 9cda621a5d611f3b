package admin

import (
	"errors"
	"math"
	"time"

	"github.com/roostmq/roost/admin/survey"
)

// details go with each count, under its name and "_details".
type details struct {
	Rate    float64  `json:"rate"`
	Samples []sample `json:"samples,omitempty"`
}

type sample struct {
	Sample    int64 `json:"sample"`
	Timestamp int64 `json:"timestamp"`
}

// detailsOf describes the sum of some figures.
func detailsOf(r *survey.Reading, figures ...survey.Figure) (d details) {
	for _, f := range figures {
		d.Rate += r.Rates[f]
	}
	if d.Rate = math.Round(d.Rate*100) / 100; d.Rate == 0 {
		d.Rate = 0 // Not -0, which JSON would show.
	}
	for _, s := range r.Samples {
		point := sample{Timestamp: s.At}
		for _, f := range figures {
			point.Sample += s.Figures[f]
		}
		d.Samples = append(d.Samples, point)
	}
	return d
}

// history returns how far back the request wants samples.
func (r *request) history() (time.Duration, error) {
	lengths, lengthsErr := r.number("lengths_age", 0, 0, math.MaxInt32)
	rates, ratesErr := r.number("msg_rates_age", 0, 0, math.MaxInt32)
	return time.Duration(max(lengths, rates)) * time.Second, errors.Join(lengthsErr, ratesErr)
}

type depth struct {
	Messages        int64   `json:"messages"`
	MessagesDetails details `json:"messages_details"`
	Ready           int64   `json:"messages_ready"`
	ReadyDetails    details `json:"messages_ready_details"`
	Unacked         int64   `json:"messages_unacknowledged"`
	UnackedDetails  details `json:"messages_unacknowledged_details"`
}

func depthOf(r *survey.Reading) depth {
	return depth{
		r.Now[survey.Ready] + r.Now[survey.Unacked], detailsOf(r, survey.Ready, survey.Unacked),
		r.Now[survey.Ready], detailsOf(r, survey.Ready),
		r.Now[survey.Unacked], detailsOf(r, survey.Unacked),
	}
}

// commonStats are the part of message_stats that both queues and channels count.
type commonStats struct {
	Publish           int64   `json:"publish"`
	PublishDetails    details `json:"publish_details"`
	DeliverGet        int64   `json:"deliver_get"`
	DeliverGetDetails details `json:"deliver_get_details"`
	Deliver           int64   `json:"deliver"`
	DeliverDetails    details `json:"deliver_details"`
	Redeliver         int64   `json:"redeliver"`
	RedeliverDetails  details `json:"redeliver_details"`
	Ack               int64   `json:"ack"`
	AckDetails        details `json:"ack_details"`
}

// leaderStats are the part that only queues count.
type leaderStats struct {
	Local             int64   `json:"deliver_local"`
	LocalDetails      details `json:"deliver_local_details"`
	Remote            int64   `json:"deliver_remote"`
	RemoteDetails     details `json:"deliver_remote_details"`
	DeadLetter        int64   `json:"dead_letter"`
	DeadLetterDetails details `json:"dead_letter_details"`
}

// publisherStats are the part that only channels count.
type publisherStats struct {
	Confirm           int64   `json:"confirm"`
	ConfirmDetails    details `json:"confirm_details"`
	Unroutable        int64   `json:"drop_unroutable"`
	UnroutableDetails details `json:"drop_unroutable_details"`
}

type queueStats struct {
	commonStats
	leaderStats
}

type channelStats struct {
	commonStats
	publisherStats
}

type clusterStats struct {
	queueStats
	publisherStats
}

func commonStatsOf(r *survey.Reading) commonStats {
	delivered := detailsOf(r, survey.Delivered)
	return commonStats{
		r.Now[survey.Published], detailsOf(r, survey.Published),
		r.Now[survey.Delivered], delivered, r.Now[survey.Delivered], delivered,
		r.Now[survey.Redelivered], detailsOf(r, survey.Redelivered),
		r.Now[survey.Acked], detailsOf(r, survey.Acked),
	}
}

func queueStatsOf(r *survey.Reading) queueStats {
	return queueStats{commonStatsOf(r), leaderStats{
		r.Now[survey.Local], detailsOf(r, survey.Local),
		r.Now[survey.Remote], detailsOf(r, survey.Remote),
		r.Now[survey.DeadLettered], detailsOf(r, survey.DeadLettered),
	}}
}

func publisherStatsOf(r *survey.Reading) publisherStats {
	return publisherStats{
		r.Now[survey.Confirmed], detailsOf(r, survey.Confirmed),
		r.Now[survey.Unroutable], detailsOf(r, survey.Unroutable),
	}
}
