package harness

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/roostmq/roost/test/rig"
)

var (
	// strict turns off the allowances made for races between the nodes of a RabbitMQ cluster.
	strict bool

	shared     *rig.Cluster // Nil with AMQP_URLS.
	sharedURLs []string
	own        sync.Map // Test name to *rig.Cluster.
)

// Main runs the tests on the one to three nodes that AMQP_URLS names. Without it, it starts three of its own.
func Main(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // The tests mostly wait. The command line overrides this.
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	sharedURLs = strings.Fields(strings.ReplaceAll(os.Getenv("AMQP_URLS"), ",", " "))
	strict = len(sharedURLs) == 0 || os.Getenv("AMQP_STRICT") == "1"
	if len(sharedURLs) > 3 {
		return fmt.Errorf("AMQP_URLS names %d nodes; the most is three", len(sharedURLs))
	}
	if len(sharedURLs) > 0 {
		m.Run()
		return nil
	}
	if shared, err = rig.Start(rig.Options{}); err != nil {
		return err
	}
	defer shared.Close()
	sharedURLs = shared.URLs()
	code := m.Run()
	if err = shared.Crashes(); err != nil || code != 0 {
		fmt.Fprint(os.Stderr, shared.Logs())
	}
	return err
}

// Own starts a cluster for this test alone. The test's node numbers then refer to it.
func Own(t *testing.T, options rig.Options) *rig.Cluster {
	t.Helper()
	c := OwnIdle(t, options)
	OK(t, c.StartAll())
	return c
}

// OwnIdle is Own with no node started.
func OwnIdle(t *testing.T, options rig.Options) *rig.Cluster {
	t.Helper()
	if shared == nil {
		t.Skip("this test starts its own nodes, and AMQP_URLS is set")
	}
	c := rig.Idle(t, options)
	own.Store(t.Name(), c)
	t.Cleanup(func() { own.Delete(t.Name()) })
	return c
}

// Cluster returns the test's cluster. It skips the test when the nodes come from AMQP_URLS.
func Cluster(t *testing.T) *rig.Cluster {
	t.Helper()
	if c := owned(t); c != nil {
		return c
	}
	if shared == nil {
		t.Skip("this test needs more than AMQP access to its nodes, and AMQP_URLS is set")
	}
	return shared
}

// owned returns the cluster that the test or one of its parents started, or nil.
func owned(t *testing.T) *rig.Cluster {
	for name := t.Name(); name != ""; name = name[:max(0, strings.LastIndex(name, "/"))] {
		if c, ok := own.Load(name); ok {
			return c.(*rig.Cluster)
		}
	}
	return nil
}

func urlsOf(t *testing.T) []string {
	if c := owned(t); c != nil {
		return c.URLs()
	}
	return sharedURLs
}

// URL returns the address of a node.
func URL(t *testing.T, node int) string {
	urls := urlsOf(t)
	return urls[node%len(urls)]
}

// tidy runs remove when the test ends, unless the whole cluster ends with it.
func tidy(t *testing.T, remove func(*Chan)) {
	if owned(t) == nil {
		t.Cleanup(func() { remove(Open(t, 0)) })
	}
}
