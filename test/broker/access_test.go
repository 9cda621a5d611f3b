//go:build pending

package broker

import (
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
	"github.com/roostmq/roost/test/rig"
)

// management returns the node whose HTTP API the test uses: the one at $HTTP_ADDR, if set.
func management(t *testing.T) *rig.Node {
	if addr := os.Getenv("HTTP_ADDR"); addr != "" {
		return &rig.Node{HTTPAddr: addr}
	}
	return Cluster(t).Nodes[0]
}

type object = map[string]string

// tenant is a user with a vhost of the same name, to which guest has full access.
type tenant struct {
	t    *testing.T
	name string
}

func newTenant(t *testing.T, configure, write, read string) tenant {
	t.Helper()
	u := tenant{t, "tenant-" + rand.Text()}
	u.put("/vhosts/"+u.name, object{})
	u.put("/users/"+u.name, object{"password": "secret", "tags": ""})
	t.Cleanup(func() { // The test may have deleted either.
		_ = management(t).API(http.MethodDelete, "/vhosts/"+u.name, nil, nil)
		_ = management(t).API(http.MethodDelete, "/users/"+u.name, nil, nil)
	})
	u.permit(configure, write, read)
	return u
}

func (u tenant) put(path string, body object) {
	u.t.Helper()
	OK(u.t, management(u.t).API(http.MethodPut, path, body, nil))
}

func (u tenant) permit(configure, write, read string) {
	u.t.Helper()
	u.put("/permissions/"+u.name+"/"+u.name, object{"configure": configure, "write": write, "read": read})
}

func (u tenant) dial(user, password, vhost string) (*Conn, error) {
	uri := URI(u.t, 1)
	uri.Username, uri.Password, uri.Vhost = user, password, vhost
	return DialConfig(u.t, uri.String(), amqp.Config{})
}

func (u tenant) openAs(user, password string) *Chan {
	u.t.Helper()
	conn, err := u.dial(user, password, u.name)
	OK(u.t, err)
	return conn.Open()
}

func (u tenant) open() *Chan  { return u.openAs(u.name, "secret") }
func (u tenant) admin() *Chan { return u.openAs("guest", "guest") }

func TestVhostsAreApart(t *testing.T) {
	t.Parallel()
	u, root := newTenant(t, ".*", ".*", ".*"), Open(t, 0)
	ch := u.open()
	q := ch.Declare(root.Queue(nil), nil)
	ch.Bind(q, "amq.direct", q, nil)
	Equal(t, "routed in the other vhost", root.Routes("amq.direct", q, Text("a")), false)
	ch.Put(q, "tenant's")
	root.Drain(q)
	ch.Drain(q, "tenant's")
	_, err := u.dial(u.name, "secret", "/")
	Refused(t, err, 530)
}

func TestPermissions(t *testing.T) {
	t.Parallel()
	u := newTenant(t, "^c", "^.w", "^..r")
	admin := u.admin()
	// Each name spells what the user may do to the queue and the exchange of that name.
	for _, name := range []string{"cwr", "-wr", "c-r", "cw-"} {
		admin.Declare(name, nil)
		OK(t, admin.ExchangeDeclare(name, "fanout", true, false, false, false, nil))
	}
	declare := func(name string, args amqp.Table) func(*Chan) error {
		return func(ch *Chan) error { _, err := ch.QueueDeclare(name, true, false, false, false, args); return err }
	}
	for name, use := range map[string]func(*Chan) error{
		"declare a queue":     declare("-new", nil),
		"dead-letter":         declare("cwr2", amqp.Table{"x-dead-letter-exchange": "c-r"}),
		"delete a queue":      func(ch *Chan) error { _, err := ch.QueueDelete("-wr", false, false, false); return err },
		"declare an exchange": func(ch *Chan) error { return ch.ExchangeDeclare("-new", "direct", true, false, false, false, nil) },
		"delete an exchange":  func(ch *Chan) error { return ch.ExchangeDelete("-wr", false, false) },
		"bind a queue":        func(ch *Chan) error { return ch.QueueBind("c-r", "", "cwr", false, nil) },
		"bind to an exchange": func(ch *Chan) error { return ch.QueueBind("cwr", "", "cw-", false, nil) },
		"link exchanges":      func(ch *Chan) error { return ch.ExchangeBind("c-r", "", "cwr", false, nil) },
		"get":                 func(ch *Chan) error { _, _, err := ch.Get("cw-", true); return err },
		"purge":               func(ch *Chan) error { _, err := ch.QueuePurge("cw-", false); return err },
		"consume":             func(ch *Chan) error { _, err := ch.Consume("cw-", "", true, false, false, false, nil); return err },
	} {
		t.Log(name)
		Refused(t, use(u.open()), 403)
	}
	for _, exchange := range []string{"c-r", ""} {
		ch := u.open()
		OK(t, ch.Publish(exchange, "cwr", false, false, Text("refused")))
		ch.Fails(403)
	}
	ch := u.open()
	ch.Bind("cwr", "cwr", "", nil)
	ch.Send("cwr", "", Text("allowed"))
	ch.Drain("cwr", "allowed")
}

func TestTopicPermissions(t *testing.T) {
	t.Parallel()
	u := newTenant(t, ".*", ".*", ".*")
	u.put("/topic-permissions/"+u.name+"/"+u.name, object{"exchange": "amq.topic", "write": `^{username}\.`, "read": `^{username}\.`})
	ch := u.open()
	ch.Bind(ch.Declare("q", nil), "amq.topic", u.name+".#", nil)
	ch.Send("amq.topic", u.name+".news", Text("a"))
	ch.Drain("q", "a")
	Refused(t, u.open().QueueBind("q", "#", "amq.topic", false, nil), 403)
	OK(t, ch.Publish("amq.topic", "other.news", false, false, Text("b")))
	ch.Fails(403)
}

func TestRevokedPermissionReachesOpenChannels(t *testing.T) {
	t.Parallel()
	u := newTenant(t, ".*", ".*", ".*")
	ch := u.open()
	ch.Put(ch.Declare("q", nil), "a")
	u.permit(".*", "^$", ".*")
	ch.Post("q", "b")
	ch.Fails(403)
}

func TestWindowNeedsNoWritePermission(t *testing.T) {
	t.Parallel()
	u := newTenant(t, "^$", "^$", ".*")
	admin, ch := u.admin(), u.open()
	admin.Put(admin.Declare("q", nil), "a", "b")
	c := ch.Subscribe("q", amqp.Table{"x-window": 1})
	c.Only("a")
	reopen(ch, c, 1, 1)
	c.Only("b")
}

func TestChangedPassword(t *testing.T) {
	t.Parallel()
	u := newTenant(t, ".*", ".*", ".*")
	u.put("/users/"+u.name, object{"password": "changed", "tags": ""})
	_, err := u.dial(u.name, "secret", u.name)
	Equal(t, "the old password is refused", errors.Is(err, amqp.ErrCredentials), true)
	u.openAs(u.name, "changed").Sync()
}

func TestImpersonatorMaySetAnyUserID(t *testing.T) {
	t.Parallel()
	u := newTenant(t, ".*", ".*", ".*")
	u.put("/users/"+u.name, object{"password": "secret", "tags": "impersonator"})
	ch := u.open()
	ch.Send("", ch.Declare("q", nil), amqp.Publishing{UserId: "other", Body: []byte("a")})
	Equal(t, "user-id", ch.Drain("q", "a")[0].UserId, "other")
}

func TestDeletionClosesConnections(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"users", "vhosts"} {
		t.Run(kind, func(t *testing.T) {
			u, bystander := newTenant(t, ".*", ".*", ".*"), Open(t, 1)
			ch := u.open()
			OK(t, management(t).API(http.MethodDelete, "/"+kind+"/"+u.name, nil, nil))
			ch.FailsConnection(320)
			bystander.Sync()
			_, err := u.dial(u.name, "secret", u.name)
			Equal(t, "a new connection is refused", err != nil, true)
		})
	}
}
