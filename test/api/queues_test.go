package api

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestEveryNodeDescribesAQueue(t *testing.T) {
	t.Parallel()
	near, far := Open(t, 0), Open(t, 1)
	q := near.Declare(QueueName(t), amqp.Table{"x-max-length": 50})
	guest(t, 2).get(queuePath(q)).has("messages", "0", "oldest_message_age_ms", "null", "local_share", "null", "consumer_details", "[]")
	near.Put(q, "a", "bb", "ccc", "dddd", "eeeee", "ffffff")
	near.Prefetch(3)
	OK(t, near.Subscribe(q, nil).Expect("a", "bb", "ccc")[0].Ack(false))
	guest(t, 0).awaits(queuePath(q), "messages_ready", "2", "message_stats.ack", "1")
	far.Prefetch(1)
	far.Subscribe(q, nil).Expect("eeeee")
	for node := range 3 {
		got := guest(t, node).get(queuePath(q)).has(
			"leader", `"n0"`, "members", `["n0","n1","n2"]`, "online", `["n0","n1","n2"]`, "state", `"running"`, "arguments.x-max-length", "50",
			"messages", "5", "messages_ready", "1", "messages_unacknowledged", "4", "message_bytes_ready", "6", "message_bytes", "20",
			"consumers", "2", "consumer_details.#", "2", "message_stats.publish", "6", "message_stats.deliver_get", "5",
			"message_stats.deliver_local", "4", "message_stats.deliver_remote", "1")
		if share, age := got.number("local_share"), got.number("oldest_message_age_ms"); share > 0.81 || age > 60_000 {
			t.Errorf("the local share is %v, and the oldest message is %v ms old", share, age)
		}
		Equal(t, "missing nodes", got.header.Get("Roost-Missing-Nodes"), "")
	}
	guest(t, 1).awaits(queuePath(q)+"?lengths_age=60",
		"messages_details.samples.0.sample", "5", "message_stats.publish_details.samples.0.sample", "6")
	guest(t, 1).awaits("/api/overview?lengths_age=1", "missing_nodes", "[]")
	Eventually(t, "the overview has history", true, func() bool {
		return guest(t, 2).get("/api/overview?lengths_age=60").at("queue_totals.messages_details.samples.0.timestamp") != "absent"
	})
}

// These are the requests of KEDA's RabbitMQ scaler.
func TestKEDA(t *testing.T) {
	t.Parallel()
	vhost, v := newVhost(t)
	ch := openIn(t, 0, vhost, "guest", "guest")
	for _, name := range []string{"jobs.1", "jobs.2", "other"} {
		ch.Put(ch.Declare(name, nil), "a", "b", "c")
	}
	ch.Take("jobs.1", "a")
	_, keda := newUser(t, "management", v, "")
	got := keda.get("/api/queues/"+v+"/jobs.1").has("messages", "3", "messages_ready", "2", "messages_unacknowledged", "1")
	if in, out := got.number("message_stats.publish_details.rate"), got.number("message_stats.deliver_get_details.rate"); in <= 0 || out <= 0 {
		t.Errorf("the rates are %v and %v", in, out)
	}
	pattern := "/api/queues/" + v + "?page=1&use_regex=true&pagination=false&page_size=100&name="
	keda.get(pattern+url.QueryEscape(`^jobs\.\d+$`)).has("items.*.messages_ready", "[2,3]", "page_count", "1")
	keda.get(pattern+"none").has("items", "[]", "page_count", "0")
}

func TestQueueLists(t *testing.T) {
	t.Parallel()
	vhost, v := newVhost(t)
	for i, depth := range []int{2, 0, 5, 0, 3} {
		ch := openIn(t, i%3, vhost, "guest", "guest")
		ch.Put(ch.Declare(fmt.Sprint("Q", i), nil), make([]string, depth)...)
	}
	c, list := guest(t, 1), "/api/queues/"+v+"/?"
	c.get(list+"page=2&page_size=2").has("items.*.name", `["Q2","Q3"]`, "items.*.messages", "[5,0]",
		"page", "2", "page_count", "3", "item_count", "2", "total_count", "5", "missing_nodes", "[]")
	c.get(list+"page=1&page_size=4&sort=messages&sort_reverse=true").has("items.*.name", `["Q2","Q4","Q0","Q1"]`)
	c.get(list+"sort=message_stats.publish").has("*.messages", "[0,0,2,3,5]")
	c.get(list+"sort=leader").has("*.name", `["Q0","Q3","Q1","Q4","Q2"]`, "*.leader", `["n0","n0","n1","n1","n2"]`)
	c.get(list+"page=1&name=q4&columns=name,message_stats.publish").has(
		"items", `[{"message_stats":{"publish":3},"name":"Q4"}]`, "filtered_count", "1", "total_count", "5")
	c.get(list+"disable_stats=true&sort_reverse=true").has("0.name", `"Q4"`, "0.messages", "absent")
	c.get("/api/exchanges/"+v+"?sort=type&sort_reverse=true&page=1&page_size=3").has("items.*.name", `["amq.topic","amq.headers","amq.match"]`)
	for _, bad := range []string{"page=0", "page=2", "page=x", "page=1&page_size=501", "sort=colour", "use_regex=true&name=(", "sort_reverse=yes"} {
		c.do("GET "+list+bad, "").is(400)
	}
}

func TestDeclarePurgeAndDelete(t *testing.T) {
	t.Parallel()
	vhost, v := newVhost(t)
	const name = "a/b %41 <é>?"
	c, path, ch := guest(t, 1), "/api/queues/"+v+"/"+url.PathEscape(name), openIn(t, 0, vhost, "guest", "guest")
	c.do("PUT "+path, `{"durable":"true","arguments":{"x-queue-type":"quorum"}}`).is(201)
	c.do("PUT "+path, `{"arguments":{"x-queue-type":"quorum"}}`).is(204)
	c.do("PUT "+path, `{"durable":false}`).is(400, "durable")
	c.do("PUT /api/queues/"+v+"/amq.mine", "").is(401, "reserved")
	c.get(path).has("name", `"`+name+`"`, "type", `"quorum"`)
	ch.Put(name, "a")
	c.do("DELETE "+path+"?if-empty=true", "").is(400, "not empty")
	c.do("DELETE "+path+"?if-empty=ture", "").is(400, "if-empty")
	c.do("DELETE "+path+"/contents", "").is(204)
	ch.Ready(name, 0)
	ch.Subscribe(name, nil)
	c.do("DELETE "+path+"?if-unused=true", "").is(400, "in use")
	c.do("DELETE "+path, "").is(204)
	c.do("DELETE "+path, "").is(404)

	c.do("PUT /api/queues/"+v+"/contents", "").is(201)
	c.do("DELETE /api/queues/"+v+"//contents", "").is(404)

	_, err := ch.QueueDeclare("private", false, false, true, false, nil)
	OK(t, err)
	ch.Put("private", "a")
	path = "/api/queues/" + v + "/private"
	c.get(path).has("exclusive", "true", "leader", `"n0"`, "members", `["n0"]`, "messages", "1")
	for _, request := range []string{"DELETE " + path, "DELETE " + path + "/contents", "GET " + path + "/messages", "POST " + path + "/get"} {
		c.do(request, `{"ackmode":"ack_requeue_false"}`).is(400, "exclusive")
	}
}

func TestPublishAndGet(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	q, dead := ch.DeadLettered(nil)
	publish := func(rest string) answer {
		return guest(t, 1).do("POST /api/exchanges/%2F/amq.default/publish", fmt.Sprintf(`{"routing_key":%q,%s}`, q, rest))
	}
	get := func(body string) answer { return guest(t, 2).do("POST "+queuePath(q)+"/get", body).is(200) }
	const properties = `{"app_id":"a","content_encoding":"e","content_type":"t","correlation_id":"c","delivery_mode":2,"expiration":"600000",` +
		`"headers":{"list":[1,"x"],"n":1.5},"message_id":"m","priority":3,"reply_to":"r","timestamp":1800000000,"type":"y","user_id":"guest"}`
	publish(`"payload":"héé","properties":`+properties).is(200, `"routed":true`)
	publish(`"payload":"/wA=","payload_encoding":"base64","properties":[]`).is(200)
	publish(`"payload":"last"`).is(200)
	guest(t, 0).do("POST /api/exchanges/%2F//publish", `{"routing_key":"no such queue","payload":""}`).is(200, `"routed":false`)
	for _, bad := range []string{
		`"payload":5`, `"payload":"*","payload_encoding":"base64"`, `"payload":"","payload_encoding":"hex"`, `"properties":{}`,
		`"payload":"","properties":{"colour":1}`, `"payload":"","properties":{"priority":256}`, `"payload":"","properties":{"headers":3}`,
		`"payload":"","properties":{"expiration":"soon"}`, `"payload":"","properties":{"type":"` + strings.Repeat("x", 256) + `"}`,
		"\"payload\":\"\xff\"",
	} {
		publish(bad).is(400)
	}

	get(`{"count":2,"ackmode":"ack_requeue_true","truncate":4}`).has("*.payload", `["hé","/wA="]`, "*.payload_encoding", `["string","base64"]`,
		"*.payload_bytes", "[5,2]", "*.message_count", "[2,1]", "*.redelivered", "[false,false]", "0.properties", properties)
	d := ch.Take(q, "héé")
	Equal(t, "as a client gets it", fmt.Sprint(d.Redelivered, d.Priority, d.Timestamp.Unix(), d.Headers["n"]), "true 3 1800000000 1.5")
	OK(t, d.Ack(false))
	get(`{"ackmode":"ack_requeue_false"}`).has("*.payload", `["/wA="]`)
	get(`{"count":9,"ackmode":"reject_requeue_false","encoding":"base64"}`).has("*.payload", `["bGFzdA=="]`)
	get(`{"ackmode":"ack_requeue_false"}`).has("#", "0")
	ch.Drain(dead, "last")
	guest(t, 0).do("POST "+queuePath(q)+"/get", `{"count":1}`).is(400, "ackmode")

	large := strings.Repeat("0123456789", 300_000)
	publish(`"payload":"` + large + `"`).is(200)
	Equal(t, "a large body comes back whole", get(`{"ackmode":"ack_requeue_false"}`).text("0.payload") == large, true)

	q = ch.Queue(amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	ch.Offer("", q, false, Text("a"))
	publish(`"payload":"b"`).is(400, "full")
}

func TestBrowseChangesNothing(t *testing.T) {
	t.Parallel()
	ch := Open(t, 0)
	q := ch.Queue(amqp.Table{"x-max-priority": 5, "x-delivery-limit": 0, "x-message-ttl": 600_000})
	began := time.Now()
	ch.Put(q, "a", "b", "c", "d")
	ch.Send("", q, amqp.Publishing{Body: []byte("urgent"), Priority: 5})
	ch.Take(q, "urgent")
	path := queuePath(q) + "/messages?count=3"
	first := guest(t, 1).get(path).has("items.*.payload", `["urgent","a","b"]`, "items.*.unacked", "[true,false,false]")
	if at := first.number("items.1.published_at"); at < float64(began.UnixMilli()-1000) || first.number("items.1.expires_at") != at+600_000 {
		t.Errorf("the times are wrong: %s", first.at("items.1"))
	}
	guest(t, 2).get(path+"&from="+first.text("next")).has("items.*.payload", `["c","d"]`, "next", "null")
	guest(t, 0).get(path+"&truncate=2").has("items.0.payload", `"ur"`, "items.0.payload_bytes", "6")
	for _, d := range ch.Drain(q, "a", "b", "c", "d") {
		Equal(t, "redelivered", d.Redelivered, false)
	}
}

func TestWhatHoldsAConsumerBack(t *testing.T) {
	t.Parallel()
	for limit, c := range map[string]struct {
		queue, consumer amqp.Table
		prefetch        int
		global          bool
		shown           []string
	}{
		"":                       {consumer: amqp.Table{"x-priority": 4}, shown: []string{"effective_priority", "4", "window", "null", "local", "false"}},
		"prefetch_count":         {prefetch: 2, shown: []string{"prefetch_count", "2", "messages_unacknowledged", "2"}},
		"channel_prefetch":       {prefetch: 2, global: true, shown: []string{"channel_prefetch_count", "2"}},
		"x-window":               {consumer: amqp.Table{"x-window": 1}, shown: []string{"window", "0", "arguments.x-window", "1"}},
		"x-max-unacked":          {queue: amqp.Table{"x-max-unacked": 3}, shown: []string{"messages_unacknowledged", "3"}},
		"x-consumer-max-unacked": {queue: amqp.Table{"x-consumer-max-unacked": 1}, shown: []string{"messages_unacknowledged", "1"}},
	} {
		t.Run(limit, func(t *testing.T) {
			owner, sub := Open(t, 0), Open(t, 1)
			q := owner.Queue(c.queue)
			owner.Put(q, "a", "b", "c", "d")
			OK(t, sub.Qos(c.prefetch, 0, c.global))
			sub.Subscribe(q, c.consumer).Next()
			pairs := append(c.shown, "held_by", `"`+limit+`"`, "channel_details.node", `"n1"`)
			for i := 0; i < len(pairs); i += 2 {
				guest(t, 2).awaits(queuePath(q), "consumer_details.0."+pairs[i], pairs[i+1])
			}
		})
	}
	t.Run("stand-by and boost", func(t *testing.T) {
		near, far := Open(t, 0), Open(t, 1)
		q := near.Queue(amqp.Table{"x-single-active-consumer": true, "x-locality-boost": 7})
		active, waiting := near.Subscribe(q, nil), far.Subscribe(q, nil)
		find := func(c *Consumer) string {
			return "/api/consumers/%2F?use_regex=true&name=" + url.QueryEscape("^"+c.Tag+"$")
		}
		guest(t, 2).awaits(find(active), "0.activity_status", `"single_active"`, "0.local", "true", "0.effective_priority", "7")
		guest(t, 2).awaits(find(waiting), "0.activity_status", `"waiting"`, "0.active", "false", "0.held_by", `"x-single-active-consumer"`)
	})
}
