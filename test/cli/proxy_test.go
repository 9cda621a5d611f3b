package cli

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"testing"

	"github.com/pires/go-proxyproto"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

// asProxy connects as a proxy on loopback does, and sends its header.
func asProxy(t *testing.T, addr, header string) net.Conn {
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = conn.Write([]byte(header))
	must(t, err)
	return conn
}

func amqpLogin(t *testing.T, node *rig.Node, header, user string) bool {
	_, err := amqp.Open(asProxy(t, node.AMQPAddr, header), amqp.Config{
		Vhost: "/", Locale: "en_US", SASL: []amqp.Authentication{&amqp.PlainAuth{Username: user, Password: user}},
	})
	return err == nil
}

func httpLogin(t *testing.T, node *rig.Node, header, user string) bool {
	conn := asProxy(t, node.HTTPAddr, header)
	request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s:%[1]s@localhost/api/whoami", user), nil)
	must(t, err)
	request.SetBasicAuth(user, user)
	if request.Write(conn) != nil {
		return false
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func TestProxyProtocol(t *testing.T) {
	t.Parallel()
	// The addresses in these headers are only text: nothing connects to them.
	const remote, local = "PROXY TCP4 192.0.2.7 192.0.2.1 40000 5672\r\n", "PROXY TCP4 127.0.0.1 127.0.0.1 40001 5672\r\n"
	binary, err := proxyproto.HeaderProxyFromAddrs(2,
		&net.TCPAddr{IP: net.ParseIP("2001:db8::7"), Port: 40002}, &net.TCPAddr{IP: net.ParseIP("2001:db8::1"), Port: 5672}).Format()
	must(t, err)
	check, err := proxyproto.HeaderProxyFromAddrs(2, nil, nil).Format()
	must(t, err)

	node, sh := lone(t)
	sh.feeding("ann").ok("users", "add", "ann", "--tags", "administrator")
	sh.ok("users", "grant", "ann")
	type admitted struct{ amqpGuest, amqpAnn, httpGuest, httpAnn bool }
	try := func(header string) admitted {
		return admitted{amqpLogin(t, node, header, "guest"), amqpLogin(t, node, header, "ann"), httpLogin(t, node, header, "guest"), httpLogin(t, node, header, "ann")}
	}
	restart := func(proxies string) {
		must(t, node.Stop())
		must(t, node.Start("--proxy-protocol-from", proxies))
	}
	equal(t, "a header by default", try(remote), admitted{})
	restart("127.0.0.2, 10.0.0.0/8")
	equal(t, "a header from an unlisted address", try(remote), admitted{})
	equal(t, "no header from an unlisted address", try(""), admitted{true, true, true, true})

	restart("127.0.0.0/8")
	asProxy(t, node.AMQPAddr, "") // A silent proxy must hold nobody up.
	for header, want := range map[string]admitted{
		remote:              {amqpAnn: true, httpAnn: true},
		string(binary):      {amqpAnn: true, httpAnn: true},
		string(check):       {amqpAnn: true, httpAnn: true},
		"PROXY UNKNOWN\r\n": {amqpAnn: true, httpAnn: true},
		local:               {amqpGuest: true, amqpAnn: true, httpAnn: true},
		"":                  {httpAnn: true},
		remote + local:      {},
		"PROXY TCP4 x\r\n":  {},
	} {
		equal(t, fmt.Sprintf("the header %q", header), try(header), want)
	}
	sh.ok("health")
	sh.with("ROOST_USER=ann", "ROOST_PASSWORD=ann").shows(`(?s)192\.0\.2\.7:40000 -> 192\.0\.2\.1:5672.*\[2001:db8::7\]:40002`, "connections")
}
