//go:build ui

package ui

import (
	"net/url"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

const markup = `<img src=x onerror=alert(1)><b id=injected>"'&amp;/?#%2F`

func TestNamesAndBodiesStayText(t *testing.T) {
	escaped := url.PathEscape(markup)
	conn, err := DialConfig(t, URL(t, 0), amqp.Config{Properties: amqp.Table{"connection_name": markup, markup: markup}})
	OK(t, err)
	ch := conn.Open()
	ch.Declare(markup, amqp.Table{markup: "value"})
	ch.Bind(markup, "amq.direct", markup, nil)
	for range 2 {
		ch.Send("amq.direct", markup, amqp.Publishing{Body: []byte("<script>alert(2)</script>"), Type: markup, Headers: amqp.Table{markup: 1}})
	}
	ch.Prefetch(1)
	_, err = ch.Consume(markup, "tag"+markup, false, false, false, false, nil)
	OK(t, err)
	for path, body := range map[string]object{
		"/users/":         {"password": "x", "tags": []string{markup}},
		"/vhosts/":        {"description": markup},
		"/exchanges/%2F/": {"type": "fanout"},
		"/policies/%2F/":  {"pattern": "^<b id=injected>", "definition": object{"dead-letter-exchange": markup}},
	} {
		api(t, "PUT", path+escaped, body, nil)
		t.Cleanup(func() { api(t, "DELETE", path+escaped, nil, nil) })
	}

	b := asGuest(t, "")
	staysText := func(phrases ...string) {
		t.Helper()
		b.sees(phrases...)
		Equal(t, "elements made from text", script[int](b, "return document.querySelectorAll('#injected, [onerror], body script').length"), 0)
	}
	for _, section := range []string{"", "connections", "policies"} {
		b.visit(section)
		staysText(markup)
	}
	for _, page := range [][2]string{{"users", "User "}, {"vhosts", "Vhost "}, {"exchanges", "Exchange in / "}, {"queues", "Queue in / "}} {
		b.visit(page[0])
		b.click(markup)
		staysText(page[1] + markup)
		b.click("Delete")
		staysText(markup + " ")
		b.submit("Cancel")
	}
	b.click("Browse")
	b.click("<script>alert(2)</script>")
	staysText("tag"+markup, "Routing key "+markup, markup+" 1", markup+` "value"`)
	b.screenshot("hostile")
	b.click("Unbind")
	b.submit("Unbind")
	Equal(t, "routed after unbinding", ch.Routes("amq.direct", markup, Text("lost")), false)

	b.expectFailures("TrustedHTML")
	Equal(t, "what assigning markup does", script[string](b, `try { document.body.innerHTML = a } catch (e) { return e.name }`, markup), "TypeError")
}

func TestNamesThatCouldPassForOthers(t *testing.T) {
	ch := Open(t, 0)
	ch.Declare("jobs\u202egol", nil)
	ch.Declare(".", nil)
	b := asGuest(t, "queues")
	b.sees(`jobs\u202egol`)
	// A browser would turn the purge of this queue into the deletion of one named "contents".
	b.click(".")
	b.sees(`A browser cannot ask for anything named "." or "..".`)
}
