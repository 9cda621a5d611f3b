package api

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	. "github.com/roostmq/roost/test/conformance/harness"
)

func TestMain(m *testing.M) { Main(m) }

var web = &http.Client{
	Timeout:       time.Minute,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A caller sends requests to one node.
type caller struct {
	t      *testing.T
	node   int
	login  string // user:password
	header map[string]string
}

func guest(t *testing.T, node int) caller { return caller{t: t, node: node, login: "guest:guest"} }

// with adds headers, given as names and values.
func (c caller) with(pairs ...string) caller {
	c.header = map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		c.header[pairs[i]] = pairs[i+1]
	}
	return c
}

type answer struct {
	t      *testing.T
	asked  string
	status int
	header http.Header
	body   string
}

// do sends a request such as "GET /api/overview".
func (c caller) do(request, body string) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, "http://"+Cluster(c.t).Nodes[c.node].HTTPAddr+path, strings.NewReader(body))
	OK(c.t, err)
	if user, password, ok := strings.Cut(c.login, ":"); ok {
		r.SetBasicAuth(user, password)
	}
	for name, value := range c.header {
		r.Header.Set(name, value)
	}
	r.Host = cmp.Or(c.header["Host"], r.Host)
	response, err := web.Do(r)
	OK(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	OK(c.t, err)
	return answer{c.t, fmt.Sprintf("%s as %q", request, c.login), response.StatusCode, response.Header, string(text)}
}

func (c caller) get(path string) answer {
	c.t.Helper()
	return c.do("GET "+path, "").is(http.StatusOK)
}

// is checks the status, that the body has some words, and that an error has the API's form.
func (a answer) is(status int, words ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: %d %.500s; want %d", a.asked, a.status, a.body, status)
	}
	for _, word := range words {
		if !strings.Contains(a.body, word) {
			a.t.Fatalf("%s: %.2000s lacks %s", a.asked, a.body, word)
		}
	}
	if status >= 400 && (a.at("reason") == "absent" || a.at("error")+a.at("status") == "absentabsent") {
		a.t.Fatalf("%s: %s is not an error in the API's form", a.asked, a.body)
	}
	return a
}

// at returns the JSON at a dotted path, or "absent". "*" maps over an array, and "#" counts it.
func (a answer) at(path string) string {
	a.t.Helper()
	var value any
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		a.t.Fatalf("%s: %d %.500q: %v", a.asked, a.status, a.body, err)
	}
	value, found := walk(value, strings.Split(path, "."))
	if !found {
		return "absent"
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	OK(a.t, encoder.Encode(value))
	return strings.TrimSpace(encoded.String())
}

func walk(value any, path []string) (_ any, found bool) {
	if len(path) == 0 {
		return value, true
	}
	list, _ := value.([]any)
	object, _ := value.(map[string]any)
	switch i, err := strconv.Atoi(path[0]); {
	case path[0] == "#":
		return len(list), list != nil
	case path[0] == "*":
		all := []any{}
		for _, item := range list {
			inner, _ := walk(item, path[1:])
			all = append(all, inner)
		}
		return all, list != nil
	case err == nil && i < len(list):
		return walk(list[i], path[1:])
	}
	if value, found = object[path[0]]; !found {
		return nil, false
	}
	return walk(value, path[1:])
}

// text returns the string at a path.
func (a answer) text(path string) (s string) {
	a.t.Helper()
	OK(a.t, json.Unmarshal([]byte(a.at(path)), &s))
	return s
}

func (a answer) number(path string) float64 {
	a.t.Helper()
	n, err := strconv.ParseFloat(a.at(path), 64)
	OK(a.t, err)
	return n
}

// has checks pairs of a path and the JSON there.
func (a answer) has(pairs ...string) answer {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		Equal(a.t, a.asked+": "+pairs[i], a.at(pairs[i]), pairs[i+1])
	}
	return a
}

// awaits polls a path until its answer has each pair of a path and JSON.
func (c caller) awaits(path string, pairs ...string) {
	c.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		Eventually(c.t, path+": "+pairs[i], pairs[i+1], func() string { return c.do("GET "+path, "").at(pairs[i]) })
	}
}

// newVhost makes a vhost whose name needs escaping, and returns it in both forms.
func newVhost(t *testing.T) (name, escaped string) {
	t.Helper()
	name = "v/" + rand.Text()[:10] + " é"
	guest(t, 0).do("PUT /api/vhosts/"+url.PathEscape(name), "").is(201)
	return name, url.PathEscape(name)
}

// newUser makes a user with a pattern for all three permissions in an escaped vhost, if that is not empty.
func newUser(t *testing.T, tags, vhost, pattern string) (name string, as caller) {
	t.Helper()
	name = "u" + rand.Text()[:10]
	guest(t, 0).do("PUT /api/users/"+name, fmt.Sprintf(`{"password":"pw","tags":%q}`, tags)).is(201)
	if vhost != "" {
		guest(t, 0).do("PUT /api/permissions/"+vhost+"/"+name, fmt.Sprintf(`{"configure":%q,"write":%[1]q,"read":%[1]q}`, pattern)).is(201)
	}
	return name, caller{t: t, node: 1, login: name + ":pw"}
}

// openIn opens a channel in a vhost, on a connection named after the test.
func openIn(t *testing.T, node int, vhost, user, password string) *Chan {
	t.Helper()
	conn, err := DialConfig(t, URL(t, node), amqp.Config{
		Vhost: vhost, SASL: []amqp.Authentication{&amqp.PlainAuth{Username: user, Password: password}},
		Properties: amqp.Table{"connection_name": t.Name()},
	})
	OK(t, err)
	return conn.Open()
}

func queuePath(name string) string { return "/api/queues/%2F/" + url.PathEscape(name) }
