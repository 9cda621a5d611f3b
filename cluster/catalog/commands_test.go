package catalog

import (
	"strings"
	"testing"

	"github.com/roostmq/roost/cluster/catalog/field"
)

func TestRefusals(t *testing.T) {
	f := newFixture(t)
	f.do(queue("q", field.Table{"x-max-length": 5}), exchange("x", Direct, nil), exchange("hash", ConsistentHash, nil), bind("x", "q", "", nil),
		DeclareQueue{Vhost: "/", Name: "mine", Owner: f.owner})
	long, other := strings.Repeat("n", MaxNameBytes+1), Owner{f.owner.Session, 8}
	for code, cases := range map[uint16][]struct {
		command Command
		text    string
	}{
		NotFound: {
			{DeclareQueue{Vhost: "v", Name: "q"}, "no vhost 'v'"},
			{DeclareExchange{Vhost: "v", Name: "x", Type: Direct}, "no vhost 'v'"},
			{PutPolicy{Vhost: "v", Name: "p"}, "no vhost 'v'"},
			{PutPermission{User: "u", Vhost: "v"}, "no vhost 'v'"},
			{PutTopicPermission{User: "w", Vhost: "/"}, "no user 'w'"},
			{bind("none", "q", "", nil), "no exchange 'none' in vhost '/'"},
			{bind("x", "none", "", nil), "no queue 'none' in vhost '/'"},
			{link("x", "none", ""), "no exchange 'none'"},
			{BeginSession{9}, "not a member"},
			{PlaceGroup{ID: 9}, "no group 9"},
		},
		AccessRefused: {
			{exchange("", Direct, nil), "default exchange"},
			{exchange("amq.new", Direct, nil), "reserved prefix"},
			{DeleteExchange{Vhost: "/"}, "default exchange"},
			{DeleteExchange{Vhost: "/", Name: "amq.topic"}, "not allowed"},
			{bind("", "q", "q", nil), "default exchange"},
			{Unbind(link("x", "", "")), "default exchange"},
			{bind(FlowExchange, "q", "", nil), "reserved"},
		},
		ResourceLocked: {
			{queue("mine", nil), "locked queue 'mine'"},
			{DeclareQueue{Vhost: "/", Name: "mine", Owner: other}, "locked"},
			{DeclareQueue{Vhost: "/", Name: "q", Owner: other}, "locked"},
			{Bind{bind("x", "mine", "", nil).Binding, other}, "locked"},
			{Unbind{bind("x", "mine", "", nil).Binding, other}, "locked"},
		},
		ConnectionForced: {
			{RenewSession{Session{1, 1}}, "has ended"},
			{DeclareQueue{Vhost: "/", Name: "late", Owner: Owner{Session{1, 1}, 1}}, "has ended"},
		},
		InternalError: {{DeclareQueue{Vhost: "/", Name: "new", Group: 9}, "no group 9"}},
		PreconditionFailed: {
			{queue("q", nil), "inequivalent arg 'x-max-length' for queue 'q' in vhost '/': received none"},
			{queue("q", field.Table{"x-max-length": 6}), "received '6' but current is '5'"},
			{queue("q", field.Table{"x-max-length": 5, "x-expires": 1}), "'x-expires'"},
			{queue("q", field.Table{"x-max-length": 5, QueueTypeArgument: Quorum}), "'x-queue-type'"},
			{DeclareQueue{Vhost: "/", Name: "q"}, "'durable'"},
			{DeclareQueue{Vhost: "/", Name: "q", Durable: true, AutoDelete: true}, "'auto_delete'"},
			{queue("", nil), "empty"},
			{queue(long, nil), "the limit is 255"},
			{queue("big", field.Table{"a": strings.Repeat("a", MaxTableBytes)}), "the limit is 65536"},
			{exchange("x", Fanout, nil), "'type'"},
			{DeclareExchange{Vhost: "/", Name: "x", Type: Direct}, "'durable'"},
			{DeclareExchange{Vhost: "/", Name: "x", Type: Direct, Durable: true, AutoDelete: true}, "'auto_delete'"},
			{DeclareExchange{Vhost: "/", Name: "x", Type: Direct, Durable: true, Internal: true}, "'internal'"},
			{exchange("x", Direct, field.Table{alternateExchange: "y"}), "inequivalent arg 'alternate-exchange'"},
			{exchange("y", Direct, field.Table{alternateExchange: 1}), "invalid arg 'alternate-exchange'"},
			{exchange("y", "x-delayed-message", nil), "'x-delayed-message'"},
			{exchange("y", ConsistentHash, field.Table{"hash-property": "message_id"}), "'hash-property'"},
			{DeleteExchange{Vhost: "/", Name: "x", IfUnused: true}, "in use"},
			{bind("x", "q", long, nil), "binding key"},
			{bind("hash", "q", "heavy", nil), "integer weight"},
			{bind("amq.headers", "q", "", field.Table{"x-match": "some"}), "x-match"},
			{policy("p", "(", 0, nil), "invalid policy pattern"},
			{policy("p", "", 0, field.Table{"ha-mode": "all"}), "unsupported key 'ha-mode'"},
			{policy("p", "", 0, field.Table{"max-priority": 1}), "unsupported key 'max-priority'"},
			{PutPolicy{Vhost: "/", Name: "p", ApplyTo: "topics"}, "apply-to 'topics'"},
			{PutPermission{User: "u", Vhost: "/", Read: "(?<=a)b"}, "invalid read pattern"},
			{PutUser{Name: "u", PasswordHash: "c2hvcnQ="}, "password hash"},
			{PutUser{Name: "u", HashingAlgorithm: "md5"}, "'md5'"},
			{PutUser{Name: "u", Tags: make([]string, MaxTags+1)}, "too many"},
			{PutVhost{Name: "v", DefaultQueueType: "stream"}, "'stream'"},
			{PutParameter{Name: "p", Value: []byte("{")}, "not JSON"},
			{PutNode{ID: 2}, "empty"},
			{PlaceGroup{ID: testGroup}, "at least one member"},
			{Batch{[]Command{queue("new", nil), queue("q", nil)}}, "inequivalent"},
		},
	} {
		for _, c := range cases {
			f.refused(c.command, code, c.text)
		}
	}
	want(t, "item at fault", f.apply(Batch{[]Command{queue("new", nil), queue("", nil)}}).Item, 1)
}

func TestEachCommandTakesEffectOnce(t *testing.T) {
	f := newFixture(t)
	b := bind("x", "q", "k", field.Table{"n": int8(1)})
	sameBinding := bind("x", "q", "k", field.Table{"n": int64(1)})
	steps := []struct {
		put, remove Command
		exists      func(*View) bool
	}{
		{PutVhost{Name: "v", Tags: []string{"t"}}, DeleteVhost{"v"}, func(v *View) bool { return v.Exchange("v", "amq.topic") != nil }},
		{PutUser{Name: "w"}, DeleteUser{"w"}, func(v *View) bool { return v.User("w") != nil }},
		{PutPermission{User: "w", Vhost: "v"}, DeletePermission{"w", "v"}, func(v *View) bool { return v.MayOpen("w", "v") }},
		{PutTopicPermission{User: "w", Vhost: "v", Exchange: "x"}, DeleteTopicPermission{"w", "v", ""}, func(v *View) bool { return v.TopicPermission("w", "v", "x") != nil }},
		{PutParameter{Name: "p", Value: []byte(`{ }`)}, DeleteParameter{"p"}, func(v *View) bool { return v.Parameter("p") != nil }},
		{policy("p", "", 1, field.Table{"expires": 5}), DeletePolicy{"/", "p"}, func(v *View) bool { return v.Policy("/", "p") != nil }},
		{exchange("x", Topic, nil), DeleteExchange{"/", "x", true}, func(v *View) bool { return v.Exchange("/", "x") != nil }},
		{queue("q", nil), DeleteQueues{[]QueueID{NewQueueID(testGroup, 1)}}, func(v *View) bool { return v.QueueCount(testGroup) == 1 }},
		{b, Unbind(sameBinding), func(v *View) bool { return v.bySource.Get(sameBinding.sourceKey()) != nil }},
		{PutNode{ID: 2, Name: "b"}, RemoveNode{2}, func(v *View) bool { return v.NodeNamed("b") != nil }},
	}
	for _, s := range steps {
		first, again := f.do(s.put), f.do(s.put)
		if !first.Created || !first.Changed || again.Created || again.Changed || first.Queue != again.Queue || !s.exists(f.View()) {
			t.Errorf("%T: %+v, then %+v", s.put, first, again)
		}
	}
	full := f.View()
	for i := range steps {
		s := steps[len(steps)-1-i]
		if first, again := f.do(s.remove), f.do(s.remove); !first.Changed || again.Changed || s.exists(f.View()) || !s.exists(full) {
			t.Errorf("%T: %+v, then %+v", s.remove, first, again)
		}
	}
	want(t, "id of a queue declared again", f.do(queue("q", nil)).Queue, NewQueueID(testGroup, 2))
}

func TestSeedAndGroups(t *testing.T) {
	f := newFixture(t)
	f.do(Seed{[]Command{PutUser{Name: "first"}}}, Seed{[]Command{PutUser{Name: "second"}}})
	want(t, "only the first seed applies", f.View().User("first") != nil && f.View().User("second") == nil, true)
	want(t, "a stale AddGroup changes anything", f.do(AddGroup{Home: 1, Members: []NodeID{1}}).Changed, false)
	f.do(PlaceGroup{testGroup, 2, []NodeID{2, 3}})
	g := f.View().Group(testGroup)
	want(t, "home, members and founders", [3]int{int(g.Home), len(g.Members), len(g.Founders)}, [3]int{2, 2, 1})
}

func TestExclusiveQueuesEndWithTheirSession(t *testing.T) {
	session := newFixture(t).owner.Session
	for _, c := range []struct {
		command Command
		ends    bool
	}{
		{EndSession{Session: session}, false}, // It has been renewed since.
		{EndSession{Session: Session{1, 1}, Force: true}, false},
		{EndSession{Session: session, Renewals: 1}, true},
		{EndSession{Session: session, Force: true}, true},
		{BeginSession{1}, true},
		{RemoveNode{1}, true},
	} {
		f := newFixture(t)
		f.do(queue("shared", nil), DeclareQueue{Vhost: "/", Name: "mine", Owner: f.owner}, bind("amq.fanout", "mine", "", nil), RenewSession{session}, c.command)
		v := f.View()
		if v.Serving(session) == c.ends || (v.Queue("/", "mine") == nil) != c.ends || (v.bySource.Len() == 0) != c.ends || v.Queue("/", "shared") == nil {
			t.Errorf("%T%+v: want ended = %v", c.command, c.command, c.ends)
		}
	}
}

func TestDeletesCascade(t *testing.T) {
	f := newFixture(t)
	exchanges := f.View().NumExchanges()
	for _, name := range []string{"a", "b", "never bound"} {
		f.do(DeclareExchange{Vhost: "/", Name: name, Type: Fanout, AutoDelete: true})
	}
	id := f.do(queue("q", nil)).Queue
	f.do(link("a", "b", ""), bind("b", "q", "", nil), DeleteQueues{[]QueueID{id}})
	want(t, "exchanges left", f.View().NumExchanges(), exchanges+1)

	f.do(queue("q", nil), bind("amq.topic", "q", "#", nil), policy("p", "", 0, nil), PutPermission{User: "u", Vhost: "/"},
		PutTopicPermission{User: "u", Vhost: "/", Exchange: "amq.topic"}, DeleteVhost{"/"})
	v := f.View()
	want(t, "left of the vhost", v.NumExchanges()+v.NumQueues()+v.bySource.Len()+v.policies.Len()+v.permissions.Len()+v.topicPermissions.Len(), 0)
}

func TestEquivalentRedeclares(t *testing.T) {
	f := newFixture(t)
	f.do(queue("q", field.Table{"x-message-ttl": int16(5), "note": "a"}))
	noop, err := f.View().Check(queue("q", field.Table{"x-message-ttl": int64(5), "note": "b", QueueTypeArgument: Classic}))
	want(t, "another width, the default type and another unknown argument", noop && err == nil, true)

	f.do(PutVhost{Name: "/", DefaultQueueType: Quorum}, queue("durable", nil), DeclareQueue{Vhost: "/", Name: "transient", Group: testGroup})
	want(t, "type of a durable queue", f.View().Queue("/", "durable").Type, Quorum)
	want(t, "type of a transient queue", f.View().Queue("/", "transient").Type, Classic)
}
