package api

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestPoliciesApplyAtOnce(t *testing.T) {
	t.Parallel()
	vhost, v := newVhost(t)
	ch, c, policy := openIn(t, 0, vhost, "guest", "guest"), guest(t, 1), "/api/policies/"+v+"/"
	ch.Declare("dead", nil)
	ch.Put(ch.Declare("q", nil), "a", "b", "c", "d")
	c.do("PUT "+policy+"cap", `{"pattern":"^q$","definition":{"max-length":2,"dead-letter-exchange":"","dead-letter-routing-key":"dead"}}`).is(201)
	ch.Ready("dead", 2)
	ch.Drain("dead", "a", "b")

	// Only the policy of the highest priority counts.
	c.do("PUT "+policy+"slow", `{"pattern":"^q","priority":1,"apply-to":"queues","definition":{"max-unacked":1,"locality":"off"}}`).is(201)
	c.get("/api/queues/"+v+"/q").has("policy", `"slow"`, "effective_policy_definition.max-unacked", "1",
		"settings", `{"locality":"off","max-unacked":1,"overflow":"drop-head"}`)
	ch.Put("q", "e")
	consumer := openIn(t, 2, vhost, "guest", "guest").Subscribe("q", nil)
	consumer.Only("c")
	c.do("PUT "+policy+"slow", `{"pattern":"^q","priority":1,"definition":{"max-unacked":2}}`).is(204)
	consumer.Only("d")
	c.do("DELETE "+policy+"slow", "").is(204)
	consumer.Expect("e")
	c.get("/api/queues/"+v+"/q").has("policy", `"cap"`)
}

func TestPolicyAgainstArguments(t *testing.T) {
	t.Parallel()
	vhost, v := newVhost(t)
	ch, c := openIn(t, 0, vhost, "guest", "guest"), guest(t, 2)
	ch.Declare("q", amqp.Table{"x-max-length": 5, "x-message-ttl": 900_000, "x-dead-letter-exchange": "own"})
	c.do("PUT /api/policies/"+v+"/p", `{"pattern":"q","definition":{"max-length":9,"message-ttl":1000,"dead-letter-exchange":"other"}}`).is(201)
	c.get("/api/queues/"+v+"/q").has("settings.max-length", "5", "settings.message-ttl", "1000", "settings.dead-letter-exchange", `"own"`)
	for _, bad := range []string{
		`{"pattern":"q"}`, `{"definition":{"expires":1}}`, `{"pattern":"(","definition":{"expires":1}}`, `{"pattern":"q","definition":{"ha-mode":"all"}}`,
		`{"pattern":"q","definition":{"max-length":-1}}`, `{"pattern":"q","apply-to":"things","definition":{"expires":1}}`,
	} {
		c.do("PUT /api/policies/"+v+"/p", bad).is(400)
	}
	c.get("/api/policies/"+v+"/p").has("definition.max-length", "9", "apply-to", `"all"`)
}

func TestAlternateExchangeByPolicy(t *testing.T) {
	t.Parallel()
	vhost, v := newVhost(t)
	ch := openIn(t, 0, vhost, "guest", "guest")
	ch.Bind(ch.Declare("strays", nil), "amq.fanout", "", nil)
	Equal(t, "routed before", ch.Routes("amq.direct", "k", Text("a")), false)
	guest(t, 1).do("PUT /api/policies/"+v+"/ae", `{"pattern":"direct","apply-to":"exchanges","definition":{"alternate-exchange":"amq.fanout"}}`).is(201)
	Equal(t, "routed after", ch.Routes("amq.direct", "k", Text("b")), true)
	ch.Drain("strays", "b")
	guest(t, 2).get("/api/exchanges/"+v+"/amq.direct").has("policy", `"ae"`)
}
