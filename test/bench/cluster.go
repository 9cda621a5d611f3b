package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/roostmq/roost/test/load/client"
	"github.com/roostmq/roost/test/load/process"
)

// The brokers.
const (
	roost    = "roost"
	rabbitMQ = "rabbitmq"
)

// processes starts and ends one broker's nodes.
type processes interface {
	pids() []int
	// revive starts the nodes that are not running, and waits until all serve.
	revive(ctx context.Context) error
	// kill and terminate send SIGKILL and SIGTERM, and wait for the exit.
	kill(ctx context.Context, nodes ...int) error
	terminate(ctx context.Context, node int) error
	crashes() error
	logs() string
	stop() error
}

// member says where a node is.
type member struct {
	name, dataDir                   string
	amqpAddr, httpAddr, metricsAddr string
}

// cluster is the nodes of either broker.
type cluster struct {
	processes
	broker  string
	home    string
	members []member
	tlsAddr string
	trust   *tls.Config
	crowd   int // How many idle queues it holds.
}

// newCluster prepares a cluster, and starts nothing.
func newCluster(broker string, s shape, o options) (_ *cluster, err error) {
	c := &cluster{broker: broker}
	if c.home, err = os.MkdirTemp(o.dir, "roost-bench-"); err != nil {
		return nil, err
	}
	if c.home, err = filepath.Abs(c.home); err == nil && s.tls {
		c.trust, err = writeCertificate(c.certificateFile())
	}
	if err == nil && broker == roost {
		err = c.prepareRoost(s)
	} else if err == nil {
		err = c.prepareRabbitMQ(s, o)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(c.home))
	}
	return c, nil
}

func (c *cluster) close() error { return errors.Join(c.stop(), os.RemoveAll(c.home)) }

// certificateFile holds the key too.
func (c *cluster) certificateFile() string { return filepath.Join(c.home, "server.pem") }

func (c *cluster) urls() (urls []string) {
	for _, m := range c.members {
		urls = append(urls, "amqp://guest:guest@"+m.amqpAddr+"/")
	}
	return urls
}

// queueType is the x-queue-type that gives RabbitMQ's queues as many replicas as Roost's.
func (c *cluster) queueType() string {
	if c.broker == rabbitMQ && len(c.members) > 1 {
		return "quorum"
	}
	return "classic"
}

// channel connects amqp091-go to a node, counting round the cluster.
func (c *cluster) channel(ctx context.Context, node int) (*client.Channel, error) {
	return client.Library(ctx, c.urls()[node%len(c.members)], nil)
}

// fetch makes an HTTP request as guest, and returns the body of a successful answer.
func fetch(ctx context.Context, method, address string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true // A kept connection could be to a node that was since killed.
	request.SetBasicAuth("guest", "guest")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %.200s", method, address, response.Status, answer)
	}
	return answer, err
}

// api reads a path below /api from the first node.
func (c *cluster) api(ctx context.Context, path string, reply any) error {
	answer, err := fetch(ctx, http.MethodGet, c.members[0].httpAddr+"/api"+path, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, reply)
}

// metric sums a counter or gauge over its series and over the nodes.
func (c *cluster) metric(ctx context.Context, name string) (sum float64, err error) {
	for _, m := range c.members {
		text, err := fetch(ctx, http.MethodGet, m.metricsAddr+"/metrics", nil)
		if err != nil {
			return 0, err
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
		if err != nil {
			return 0, err
		}
		if families[name] == nil {
			return 0, fmt.Errorf("%s has no metric %s", m.name, name)
		}
		for _, series := range families[name].GetMetric() {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return sum, nil
}

// leader waits until a queue has a replica on every node, and says which node leads it.
func (c *cluster) leader(ctx context.Context, queue string) (node int, err error) {
	err = retry(ctx, 100*time.Millisecond, func() error {
		var placement struct {
			Leader  string
			Members []string
		}
		if err := c.api(ctx, "/queues/%2F/"+url.PathEscape(queue), &placement); err != nil {
			return err
		}
		node = slices.IndexFunc(c.members, func(m member) bool { return m.name == placement.Leader })
		if node < 0 || len(placement.Members) != len(c.members) {
			return fmt.Errorf("%s has the leader %q and the members %q", queue, placement.Leader, placement.Members)
		}
		return nil
	})
	return node, err
}

// leaderFirst returns the nodes' URLs, starting with that of the leader.
func (c *cluster) leaderFirst(leader int) []string {
	return slices.Concat(c.urls()[leader:], c.urls()[:leader])
}

// awaitDepth waits until a queue has exactly want ready messages.
func (c *cluster) awaitDepth(ctx context.Context, queue string, want int) error {
	ch, err := c.channel(ctx, 0)
	if err != nil {
		return err
	}
	defer ch.Hangup()
	patience, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return retry(patience, 100*time.Millisecond, func() error {
		got, err := depth(ch, queue)
		if err == nil && got != want {
			err = fmt.Errorf("%s has %d ready messages, want %d", queue, got, want)
		}
		return err
	})
}

func depth(ch *client.Channel, queue string) (int, error) {
	q, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
	return q.Messages, err
}

// usage reads each node's use of CPU and memory.
func (c *cluster) usage() (each []process.Usage, err error) {
	for _, pid := range c.pids() {
		used, err := process.Read(pid)
		if err != nil {
			return nil, err
		}
		each = append(each, used)
	}
	return each, nil
}

// memoryMiB is the memory of the node that has most.
func (c *cluster) memoryMiB() (most float64, err error) {
	each, err := c.usage()
	for _, used := range each {
		most = max(most, mebibytes(used.MemoryBytes))
	}
	return most, err
}

// peakMiB runs work, and returns the most memory that a node had meanwhile.
func (c *cluster) peakMiB(work func() error) (peak float64, err error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for {
		now, err := c.memoryMiB()
		if err != nil {
			return 0, errors.Join(err, <-done)
		}
		peak = max(peak, now)
		select {
		case err := <-done:
			return peak, err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// eachFile visits a node's data files. One may be gone by the time it is visited.
func (m member) eachFile(visit func(path string)) {
	_ = filepath.WalkDir(m.dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			visit(path)
		}
		return nil
	})
}

// diskMB is the disk space of the node that takes most.
func (c *cluster) diskMB() (most float64) {
	for _, m := range c.members {
		var blocks int64
		m.eachFile(func(path string) {
			var stat syscall.Stat_t
			if syscall.Stat(path, &stat) == nil {
				blocks += stat.Blocks
			}
		})
		most = max(most, float64(blocks)*512/1e6)
	}
	return most
}
