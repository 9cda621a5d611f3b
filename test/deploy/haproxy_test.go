//go:build deploy

package deploy

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/test/rig"
)

const (
	// outsider is an address of this namespace that stands for another machine.
	outsider = "198.51.100.7"
	proxyURL = "amqp://app:secret@127.0.0.1:5672/"
)

func dialerFrom(source string) *net.Dialer {
	return &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
}

func httpStatus(t *testing.T, source, url string) int {
	t.Helper()
	client := http.Client{Timeout: rig.Patience, Transport: &http.Transport{DialContext: dialerFrom(source).DialContext, DisableKeepAlives: true}}
	response, err := client.Get(url)
	ok(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// startHAProxy runs the shipped file, changed as its comments say for nodes on loopback.
func startHAProxy(t *testing.T, c *rig.Cluster) {
	const shipped = "deploy/haproxy/haproxy.cfg"
	run(t, root, "haproxy", "-c", "-dW", "-f", shipped)
	config := read(t, root, shipped)
	for i, n := range c.Nodes {
		config = strings.NewReplacer(
			fmt.Sprintf("192.0.2.%d:5672", i+1), n.AMQPAddr+" source 127.0.0.2",
			fmt.Sprintf("192.0.2.%d:15672", i+1), n.HTTPAddr+" source 127.0.0.2",
		).Replace(config)
	}
	path := filepath.Join(t.TempDir(), "haproxy.cfg")
	ok(t, os.WriteFile(path, []byte(config+"\nlisten stats\n mode http\n bind 127.0.0.1:8404\n no log\n stats uri /\n"), 0o600))
	daemon(t, "haproxy", "-db", "-f", path)
}

// awaitServers waits until HAProxy's checks have given the AMQP servers these states.
func awaitServers(t *testing.T, want string) {
	t.Helper()
	state := regexp.MustCompile(`(?m)^amqp,mq\d,(?:[^,]*,){15}([^,]*),`)
	eventually(t, func() error {
		table, err := try(".", "curl", "-sS", "--noproxy", "*", "http://127.0.0.1:8404/;csv")
		var states []string
		for _, row := range state.FindAllStringSubmatch(table, -1) {
			states = append(states, row[1])
		}
		if got := strings.Join(states, " "); got != want {
			return errors.Join(fmt.Errorf("the servers are %q, want %q", got, want), err)
		}
		return nil
	})
}

func TestHAProxy(t *testing.T) {
	run(t, ".", "ip", "address", "replace", outsider+"/32", "dev", "lo")
	c := rig.New(t, rig.Options{Flags: []string{"--proxy-protocol-from", "127.0.0.2"}})
	ok(t, c.Nodes[0].API("PUT", "/users/app", map[string]string{"password": "secret", "tags": "management"}, nil))
	ok(t, c.Nodes[0].API("PUT", "/permissions/%2F/app", map[string]string{"configure": ".*", "write": ".*", "read": ".*"}, nil))
	startHAProxy(t, c)
	awaitServers(t, "UP UP UP")
	fromOutside := amqp.Config{Dial: dialerFrom(outsider).Dial}

	t.Run("guest stays local", func(t *testing.T) {
		if _, err := amqp.DialConfig("amqp://guest:guest@127.0.0.1:5672/", fromOutside); !errors.Is(err, amqp.ErrCredentials) {
			t.Errorf("guest's AMQP login through the proxy gave %v", err)
		}
		for login, want := range map[string]int{"guest:guest": 401, "app:secret": 200} {
			if got := httpStatus(t, outsider, "http://"+login+"@127.0.0.1:15672/api/whoami"); got != want {
				t.Errorf("%s through the proxy got %d, want %d", login, got, want)
			}
		}
		connect(t, c.Nodes[0].URL()).Hangup()
	})

	t.Run("the client's address is passed on", func(t *testing.T) {
		conn, err := amqp.DialConfig(proxyURL, fromOutside)
		ok(t, err)
		defer conn.Close()
		eventually(t, func() error {
			var connections []struct {
				PeerHost string `json:"peer_host"`
			}
			err := c.Nodes[0].API("GET", "/connections", nil, &connections)
			if err == nil && (len(connections) != 1 || connections[0].PeerHost != outsider) {
				err = fmt.Errorf("the connections are %+v", connections)
			}
			return err
		})
	})

	t.Run("a drained node is left out", func(t *testing.T) {
		ok(t, c.Nodes[0].API("POST", "/cluster/nodes/n1/drain", nil, nil))
		awaitServers(t, "UP DOWN UP")
		ok(t, c.Nodes[0].API("POST", "/cluster/nodes/n1/undrain", nil, nil))
		awaitServers(t, "UP UP UP")
	})

	t.Run("a killed node costs no message and no new connection", func(t *testing.T) {
		fill(t, proxyURL, "jobs")
		leader, err := c.Leader("jobs")
		ok(t, err)
		leader.Kill()
		// The dead node has the fewest connections, and HAProxy's checks have yet to notice.
		for range 6 {
			defer connect(t, proxyURL).Hangup()
		}
		drain(t, proxyURL, "jobs")
		states := []string{"UP", "UP", "UP"}
		states[leader.Index] = "DOWN"
		awaitServers(t, strings.Join(states, " "))
		ok(t, leader.Start())
		awaitServers(t, "UP UP UP")
	})
}
