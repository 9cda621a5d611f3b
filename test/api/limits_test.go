package api

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestBadRequests(t *testing.T) {
	t.Parallel()
	_, v := newVhost(t)
	c := guest(t, 0)
	c.do("GET /api", "").is(404)
	c.do("GET /api/absent", "").is(404)
	Equal(t, "Allow", c.do("POST /api/queues/"+v+"/q", "").is(405).header.Get("Allow"), "GET, HEAD, PUT, DELETE")
	c.do("PUT /api/queues/"+v+"/"+strings.Repeat("x", 256), "").is(400, "255")
	c.do("PUT /api/vhost-limits/"+v+"/max-queues", `{"value":1}`).is(400, "no vhost limits")
	for _, body := range []string{
		"{", "[1]", `"text"`, `{"durable":"perhaps"}`, `{"arguments":7}`, `{"arguments":{"x-max-length":"many"}}`, "{} {}",
		`{"arguments":{"a":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + "}}",
	} {
		if got := c.do("PUT /api/queues/"+v+"/q", body).is(400); strings.Contains(got.body, "Go ") || strings.Contains(got.body, "struct") {
			t.Errorf("%s speaks of Go", got.body)
		}
	}
	c.get("/api/queues/"+v).has("#", "0")
}

func TestFieldOfTheWrongTypeIsNamed(t *testing.T) {
	t.Parallel()
	_, v := newVhost(t)
	for _, c := range [][3]string{
		{"POST /api/users/bulk-delete", `{"users":"a,b"}`, `"users" must be an array, found string`},
		{"PUT /api/queues/" + v + "/q", `{"durable":"perhaps"}`, `"durable" must be true or false, found string`},
		{"PUT /api/queues/" + v + "/q", `{"auto_delete":1}`, `"auto_delete" must be true or false, found number`},
		{"PUT /api/policies/" + v + "/p", `{"priority":"high"}`, `"priority" must be a whole number, found string`},
		{"PUT /api/policies/" + v + "/p", `{"pattern":7}`, `"pattern" must be a string, found number`},
	} {
		Equal(t, c[1], guest(t, 0).do(c[0], c[1]).is(400).text("reason"), "The body is not valid: "+c[2])
	}
}

// status sends raw bytes and returns the answer's status. It does not wait for the node to read them all.
func status(t *testing.T, request string) int {
	t.Helper()
	conn, err := net.Dial("tcp", Cluster(t).Nodes[0].HTTPAddr)
	OK(t, err)
	defer conn.Close()
	go func() { _, _ = conn.Write([]byte(request)) }()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	OK(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestOversizedRequests(t *testing.T) {
	t.Parallel()
	const head = " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n"
	// The refusal comes before any of the body is sent.
	for request, limit := range map[string]int{
		"POST /api/login": 1 << 20, "PUT /api/users/u": 1 << 20, "POST /api/exchanges/%2F/amq.direct/publish": 24 << 20, "POST /api/definitions": 64 << 20,
	} {
		Equal(t, request, status(t, fmt.Sprintf("%s%sContent-Length: %d\r\n\r\n", request, head, limit+1)), 413)
	}
	endless := "Transfer-Encoding: chunked\r\n\r\nfffffff\r\n" + strings.Repeat(" ", 1<<20+1<<19)
	Equal(t, "a body of no stated length", status(t, "PUT /api/users/u"+head+endless), 413)
	Equal(t, "a long header", status(t, "GET /api/whoami"+head+"X: "+strings.Repeat("x", 40<<10)+"\r\n\r\n"), 431)
}
