package admin

import (
	"cmp"
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/admin/survey"
	"github.com/roostmq/roost/cluster/catalog"
	"github.com/roostmq/roost/dispatch/status"
	"github.com/roostmq/roost/queue"
	"github.com/roostmq/roost/queue/message"
)

const (
	maxPublishBytes = 24 << 20 // A body of 16 MiB in base64, with room to spare.
	maxMessages     = 1000
	maxBrowseBytes  = 32 << 20
)

func (a *api) publish(r *request) (any, error) {
	var body struct {
		RoutingKey *string `json:"routing_key"`
		Properties definitions.Arguments
		Payload    *string
		Encoding   string `json:"payload_encoding"`
	}
	x := r.exchange()
	if x == nil {
		return nil, errNotFound
	}
	if err := errors.Join(r.may(catalog.Write, "exchange", x.Name), r.decode(&body)); err != nil {
		return nil, err
	}
	switch {
	case body.RoutingKey == nil || body.Payload == nil:
		return nil, badRequest(`"routing_key" and "payload" are needed`)
	case len(*body.RoutingKey) > catalog.MaxNameBytes:
		return nil, badRequest("routing_key may be at most %d bytes long", catalog.MaxNameBytes)
	}
	m := &message.Message{Exchange: []byte(x.Name), Key: []byte(*body.RoutingKey)}
	var err error
	if m.Properties, err = encodeProperties(body.Properties); err != nil {
		return nil, err
	}
	switch body.Encoding {
	case "string", "":
		m.Body = []byte(*body.Payload)
	case "base64":
		if m.Body, err = base64.StdEncoding.DecodeString(*body.Payload); err != nil {
			return nil, badRequest("payload is not base64: %v", err)
		}
	default:
		return nil, badRequest("payload_encoding must be string or base64")
	}
	routed, err := a.Broker.Publish(r.Context(), r.user.Name, x.Vhost, m)
	return map[string]bool{"routed": routed}, err
}

type messageInfo struct {
	Exchange    string                `json:"exchange"`
	RoutingKey  string                `json:"routing_key"`
	Redelivered bool                  `json:"redelivered"`
	Properties  definitions.Arguments `json:"properties"`
	Payload     string                `json:"payload"`
	Encoding    string                `json:"payload_encoding"`
	Bytes       int64                 `json:"payload_bytes"`
}

func describeMessage(m *status.Message, encoding string) messageInfo {
	info := messageInfo{
		Exchange: string(m.Exchange), RoutingKey: string(m.Key), Redelivered: m.Redelivered,
		Properties: decodeProperties(m.Properties), Encoding: "string", Bytes: m.Size,
	}
	text := m.Body
	// Text stays text when the cut fell inside a character.
	for cut := 1; int64(len(m.Body)) < m.Size && cut < utf8.UTFMax && cut <= len(m.Body); cut++ {
		if tail := m.Body[len(m.Body)-cut:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			text = m.Body[:len(m.Body)-cut]
		}
	}
	if encoding == "base64" || !utf8.Valid(text) {
		info.Payload, info.Encoding = base64.StdEncoding.EncodeToString(m.Body), "base64"
	} else {
		info.Payload = string(text)
	}
	return info
}

func checkEncoding(encoding string) error {
	if encoding != "" && encoding != "auto" && encoding != "base64" {
		return badRequest("encoding must be auto or base64")
	}
	return nil
}

var ackModes = map[string]queue.Verdict{
	"ack_requeue_true": queue.Requeue, "reject_requeue_true": queue.Requeue,
	"ack_requeue_false": queue.Ack, "reject_requeue_false": queue.Reject,
}

func (a *api) getMessages(r *request) (any, error) {
	body := struct {
		Count, Truncate   loose[int]
		AckMode, Encoding string
	}{Count: loose[int]{1}, Truncate: loose[int]{math.MaxInt32}}
	q, err := r.usableQueue(catalog.Read)
	if err != nil {
		return nil, err
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	verdict, known := ackModes[body.AckMode]
	switch {
	case !known:
		return nil, badRequest("ackmode must be ack_requeue_true, ack_requeue_false, reject_requeue_true or reject_requeue_false")
	case body.Count.value < 0 || body.Count.value > maxMessages:
		return nil, badRequest("count must be from 0 to %d", maxMessages)
	case body.Truncate.value < 0:
		return nil, badRequest("truncate must not be negative")
	}
	if err := checkEncoding(body.Encoding); err != nil {
		return nil, err
	}
	got, err := a.Broker.Fetch(r.Context(), r.user.Name, q, body.Count.value, body.Truncate.value, verdict)
	if err != nil && len(got) == 0 { // What was taken before a failure may be gone from the queue, so it is sent.
		return nil, err
	}
	return array{len(got), func(i int) any {
		return struct {
			messageInfo
			Left int64 `json:"message_count"`
		}{describeMessage(&got[i], body.Encoding), got[i].Left}
	}}, nil
}

type browsedInfo struct {
	ID          uint64 `json:"id,string"` // JavaScript's numbers cannot hold all ids.
	Unacked     bool   `json:"unacked"`
	Returns     int    `json:"returns"`
	PublishedAt int64  `json:"published_at"`
	ExpiresAt   *int64 `json:"expires_at"`
	messageInfo
}

func (a *api) browse(r *request) (any, error) {
	q, err := r.usableQueue(catalog.Read)
	if err != nil {
		return nil, err
	}
	from, err := strconv.ParseUint(cmp.Or(r.query.Get("from"), "0"), 10, 64)
	if err != nil {
		return nil, badRequest("from must be the id of a message")
	}
	count, countErr := r.number("count", 20, 1, maxMessages)
	truncate, truncateErr := r.number("truncate", 50_000, 0, math.MaxInt32)
	if err := errors.Join(countErr, truncateErr, checkEncoding(r.query.Get("encoding"))); err != nil {
		return nil, err
	}
	// One message more tells whether there is a next page.
	found, err := a.survey.Browse(r.Context(), survey.Browsing{Queue: q.ID, From: from, Count: count + 1, MaxBody: min(truncate, maxBrowseBytes/(count+1))})
	if err != nil {
		return nil, err
	}
	answer := struct {
		Items []browsedInfo `json:"items"`
		Next  *string       `json:"next"`
	}{Items: []browsedInfo{}}
	size := 0
	for i := range found {
		// Large properties can make the leader stop short, with the message that passed the limit.
		if size += len(found[i].Body) + len(found[i].Properties); i == count || (i > 0 && size > maxBrowseBytes) {
			found, answer.Next = found[:i], new(strconv.FormatUint(found[i].ID, 10))
			break
		}
	}
	for i := range found {
		m := &found[i]
		info := browsedInfo{ID: m.ID, Unacked: m.Unacked, Returns: m.Returns, PublishedAt: m.Stamp, messageInfo: describeMessage(m, r.query.Get("encoding"))}
		if m.Deadline != 0 {
			info.ExpiresAt = &m.Deadline
		}
		answer.Items = append(answer.Items, info)
	}
	return answer, nil
}
