package catalog

import "testing"

func TestPasswords(t *testing.T) {
	f := newFixture(t)
	// The two fixed hashes have the salt 908DC60A, and were made with Python's hashlib.
	f.do(PutUser{Name: "sha256", PasswordHash: "kI3GCqW5JLMJa4iX1lo7X4D6XbYqlLgxIs30+P6tENUV2POR"},
		PutUser{Name: "sha512", HashingAlgorithm: SHA512, PasswordHash: "kI3GChuNuIYf8lRbCCxZjgjKwsY19ns6+uFO0zcXRBGA/XGJPYD8OWMy7EB8TaOmAzjP2azv84GbINYwX2cDWb4DHnc="},
		PutUser{Name: "own", PasswordHash: HashPassword("test12")}, PutUser{Name: "blank", PasswordHash: HashPassword("")})
	for user, known := range map[string]bool{"sha256": true, "sha512": true, "own": true, "blank": false, "u": false, "nobody": false} {
		want(t, user, f.View().Authenticate(user, "test12") != nil, known)
		want(t, user+" with a wrong password", f.View().Authenticate(user, "test1"), nil)
		want(t, user+" with no password", f.View().Authenticate(user, ""), nil)
	}
	first, second := HashPassword("a"), HashPassword("a")
	want(t, "two hashes share a salt", first == second, false)
}

func TestPermissionPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, resource string
		permitted         bool
	}{
		{"", "q", false},
		{"", "", false},
		{".*", "", true},
		{"^amq\\.default$", "", true},
		{"ob", "jobs", true},
		{"^{username}-", "a.b-q", true},
		{"^{username}-", "aXb-q", false},
		{`^(?!amq\.).*`, "amq.topic", false},
		{`^(?!amq\.).*`, "my.amq.topic", true},
		{`^(?!(a|b)\))(?!c).+z`, "b)z", false},
		{`^(?!(a|b)\))(?!c).+z`, "cz", false},
		{`^(?!(a|b)\))(?!c).+z`, "bz", true},
	} {
		f := newFixture(t)
		f.do(PutUser{Name: "a.b"}, PutPermission{User: "a.b", Vhost: "/", Write: c.pattern})
		want(t, c.pattern+" on "+c.resource, f.View().Permits("a.b", "/", Write, c.resource), c.permitted)
		want(t, "another access", f.View().Permits("a.b", "/", Read, c.resource), false)
		want(t, "another user", f.View().Permits("u", "/", Write, c.resource), false)
	}
	newFixture(t).refused(PutPermission{User: "u", Vhost: "/", Read: "^(?!a)b|c"}, PreconditionFailed, "invalid read pattern")
}

func TestTopicPermissions(t *testing.T) {
	f := newFixture(t)
	f.do(PutTopicPermission{"u", "/", "amq.topic", `^{username}\.`, ""}, PutTopicPermission{"u", "/", "amq.direct", "", ""})
	v := f.View()
	want(t, "own key", v.PermitsTopic("u", "/", "amq.topic", Write, "u.a"), true)
	want(t, "another's key", v.PermitsTopic("u", "/", "amq.topic", Write, "w.a"), false)
	want(t, "binding", v.PermitsTopic("u", "/", "amq.topic", Read, "u.a"), false)
	want(t, "not a topic exchange", v.PermitsTopic("u", "/", "amq.direct", Write, "a"), true)
	want(t, "no topic permission", v.PermitsTopic("w", "/", "amq.topic", Write, "a"), true)
}

func TestDeletedUserLeavesNoPermissions(t *testing.T) {
	f := newFixture(t)
	f.do(PutUser{Name: "u2"}, PutPermission{User: "u2", Vhost: "/"}, PutTopicPermission{User: "u2", Vhost: "/"}, PutTopicPermission{User: "u", Vhost: "/"})
	index := f.do(PutPermission{User: "u", Vhost: "/"}, DeleteUser{"u"}, PutUser{Name: "u"}).Index
	want(t, "may open", f.View().MayOpen("u", "/"), false)
	want(t, "topic permission", f.View().TopicPermission("u", "/", ""), nil)
	want(t, "a longer name keeps its own", f.View().MayOpen("u2", "/") && f.View().TopicPermission("u2", "/", "") != nil, true)
	want(t, "created", f.View().User("u").Created, index)
	want(t, "access index", f.View().AccessIndex(), index)
}
