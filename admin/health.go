package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/roostmq/roost/cluster"
)

// health is the outcome of a check. A check that fails sets Reason.
type health struct {
	Status string  `json:"status"`
	Reason string  `json:"reason,omitempty"`
	Alarms []alarm `json:"alarms,omitempty"`
}

type alarm struct {
	Node     string `json:"node"`
	Resource string `json:"resource"`
}

type healthCheck func(*request) (health, error)

func failed(format string, a ...any) (health, error) {
	return health{Reason: fmt.Sprintf(format, a...)}, nil
}

func (check healthCheck) handle(r *request) (any, error) {
	h, err := check(r)
	if h.Status = "ok"; h.Reason == "" {
		return h, err
	}
	h.Status = "failed"
	return reply{http.StatusServiceUnavailable, h}, err
}

func (a *api) healthChecks() map[string]healthCheck {
	return map[string]healthCheck{
		"alarms":                            a.checkAlarms(""),
		"local-alarms":                      a.checkAlarms(a.Name),
		"is-in-service":                     a.checkReady,
		"ready-to-serve-clients":            a.checkReady,
		"virtual-hosts":                     a.checkLeaders,
		"node-is-quorum-critical":           a.checkQuorum,
		"port-listener/{port}":              a.checkPort,
		"protocol-listener/{protocol}":      a.checkProtocol,
		"certificate-expiration/{n}/{unit}": a.checkCertificate,
	}
}

// checkAlarms checks one node, or all if it is empty.
func (a *api) checkAlarms(node string) healthCheck {
	return func(r *request) (h health, _ error) {
		for _, n := range a.status(r).Nodes {
			for _, resource := range n.Alarms {
				if cmp.Or(node, n.Name) == n.Name {
					h.Reason, h.Alarms = "Publishers are blocked by an alarm", append(h.Alarms, alarm{n.Name, resource})
				}
			}
		}
		return h, nil
	}
}

func (a *api) checkReady(*request) (health, error) {
	if err := a.Broker.Ready(); err != nil {
		return failed("%v", err)
	}
	return health{}, nil
}

func (a *api) checkLeaders(r *request) (health, error) {
	for _, g := range a.status(r).Groups {
		if g.Leader == "" {
			return failed("Group %d, with %d queues, has no leader", g.ID, g.Queues)
		}
	}
	return health{}, nil
}

func (a *api) checkQuorum(r *request) (health, error) {
	for _, g := range a.status(r).Groups {
		votes := slices.ContainsFunc(g.Replicas, func(r cluster.ReplicaStatus) bool { return r.Voter && r.Node == a.Name })
		voters, others := 0, 0
		for _, replica := range g.Replicas {
			if replica.Voter {
				if voters++; replica.Online && replica.Node != a.Name {
					others++
				}
			}
		}
		if votes && others <= voters/2 {
			return failed("Without this node, group %d would have %d of its %d voters", g.ID, others, voters)
		}
	}
	return health{}, nil
}

func (a *api) checkPort(r *request) (health, error) {
	for _, l := range a.Listeners() {
		if _, port := hostAndPort(l.Addr); strconv.Itoa(port) == r.name("port") {
			return health{}, nil
		}
	}
	return failed("The node does not listen on port %s", r.name("port"))
}

// protocolAliases are the other names by which RabbitMQ's tools ask for a listener.
var protocolAliases = map[string]string{"amqp091": "amqp", "amqp0-9-1": "amqp", "amqp-091": "amqp", "amqps": "amqp/ssl"}

func (a *api) checkProtocol(r *request) (health, error) {
	protocol := cmp.Or(protocolAliases[r.name("protocol")], r.name("protocol"))
	if !slices.ContainsFunc(a.Listeners(), func(l Listener) bool { return l.Protocol == protocol }) {
		return failed("The node has no listener for %s", protocol)
	}
	return health{}, nil
}

func (a *api) checkCertificate(r *request) (health, error) {
	n, err := strconv.ParseUint(r.name("n"), 10, 16)
	days := map[string]int{"days": 1, "weeks": 7, "months": 30, "years": 365}[r.name("unit")]
	if err != nil || days == 0 {
		return health{}, badRequest("Give a whole number, and days, weeks, months or years")
	}
	if a.TLS != nil {
		for _, c := range a.TLS.Certificates {
			if c.Leaf != nil && c.Leaf.NotAfter.Before(time.Now().AddDate(0, 0, int(n)*days)) {
				return failed("The certificate expires at %s", c.Leaf.NotAfter.UTC().Format(time.RFC3339))
			}
		}
	}
	return health{}, nil
}
