package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/roostmq/roost/test/load/generator"
	"github.com/roostmq/roost/test/load/process"
)

// rabbitProcesses drives RabbitMQ through its launcher script.
type rabbitProcesses struct {
	launcher, home string
	port           int
	tlsAddr        string // Empty unless the case needs TLS.
	env            []string
	members        []member
	running        []int // Process ids; 0 for a node that is down.
	started        bool
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func (c *cluster) prepareRabbitMQ(s shape, o options) error {
	r := &rabbitProcesses{launcher: o.launcher, home: c.home, port: o.port, running: make([]int, s.nodes)}
	for i := range s.nodes {
		m := member{
			name: fmt.Sprintf("r%d@localhost", i), dataDir: filepath.Join(c.home, fmt.Sprintf("n%d", i), "data"),
			amqpAddr: loopback(o.port + i), httpAddr: loopback(o.port + 100 + i), metricsAddr: loopback(o.port + 150 + i),
		}
		if conn, err := net.Dial("tcp", m.amqpAddr); err == nil {
			conn.Close()
			return fmt.Errorf("%s is in use: choose another -port", m.amqpAddr)
		}
		c.members = append(c.members, m)
	}
	c.processes, r.members = r, c.members
	if !s.tls {
		return nil
	}
	c.tlsAddr = loopback(o.port + 50)
	r.tlsAddr = c.tlsAddr
	file := filepath.Join(c.home, "tls.conf")
	r.env = []string{"RABBITMQ_CONFIG_FILES=" + file}
	return os.WriteFile(file, fmt.Appendf(nil,
		"listeners.ssl.1 = %s\nssl_options.certfile = %s\nssl_options.keyfile = %[2]s\nssl_options.verify = verify_none\n",
		c.tlsAddr, c.certificateFile()), 0o600)
}

func (r *rabbitProcesses) script(ctx context.Context, verb string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, r.launcher, append([]string{verb, r.home}, args...)...)
	command.Env, command.Stderr = append(os.Environ(), r.env...), os.Stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", r.launcher, verb, err)
	}
	return strings.TrimSpace(string(out)), nil
}

func (r *rabbitProcesses) pids() []int { return r.running }

// revive is not cut short by ctx: until a node has written its process id, nothing could stop it.
func (r *rabbitProcesses) revive(ctx context.Context) (err error) {
	if !slices.Contains(r.running, 0) {
		return nil
	}
	ctx, r.started = context.WithoutCancel(ctx), true
	if slices.Max(r.running) == 0 {
		_, err = r.script(ctx, "start", strconv.Itoa(len(r.running)), strconv.Itoa(r.port))
	} else {
		for node, pid := range r.running {
			if pid == 0 && err == nil {
				_, err = r.script(ctx, "node", strconv.Itoa(node))
			}
		}
	}
	if err != nil {
		return err
	}
	list, err := r.script(ctx, "pids")
	if err != nil {
		return err
	}
	pids, err := generator.ParsePIDs(list)
	if err != nil || len(pids) != len(r.running) {
		return fmt.Errorf("want the ids of %d processes, got %q", len(r.running), list)
	}
	r.running = pids
	return r.awaitTLS(ctx)
}

// awaitTLS waits for the listener that RabbitMQ opens last, and the launcher knows nothing of.
func (r *rabbitProcesses) awaitTLS(ctx context.Context) error {
	if r.tlsAddr == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return retry(ctx, 50*time.Millisecond, func() error {
		conn, err := net.Dial("tcp", r.tlsAddr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (r *rabbitProcesses) end(ctx context.Context, signal syscall.Signal, nodes ...int) error {
	for _, node := range nodes {
		if err := signalNode(r, node, signal); err != nil {
			return err
		}
	}
	return retry(ctx, 20*time.Millisecond, func() error {
		for _, node := range nodes {
			if !process.Ended(r.running[node]) {
				return fmt.Errorf("%s has not exited", r.members[node].name)
			}
			r.running[node] = 0
		}
		return nil
	})
}

func signalNode(p processes, node int, signal syscall.Signal) error {
	pid := p.pids()[node]
	if pid <= 0 { // To kill, these numbers mean groups of processes.
		return fmt.Errorf("node %d is not running", node)
	}
	return syscall.Kill(pid, signal)
}

func (r *rabbitProcesses) kill(ctx context.Context, nodes ...int) error {
	return r.end(ctx, syscall.SIGKILL, nodes...)
}

func (r *rabbitProcesses) terminate(ctx context.Context, node int) error {
	return r.end(ctx, syscall.SIGTERM, node)
}

func (r *rabbitProcesses) crashes() error {
	for node, pid := range r.running {
		if pid != 0 && process.Ended(pid) {
			return fmt.Errorf("%s exited by itself", r.members[node].name)
		}
	}
	return nil
}

func (r *rabbitProcesses) logs() string {
	var b strings.Builder
	for _, m := range r.members {
		text, err := os.ReadFile(filepath.Join(filepath.Dir(m.dataDir), "log", m.name+".log"))
		if err != nil { // It did not get as far as logging.
			text, _ = os.ReadFile(filepath.Join(filepath.Dir(m.dataDir), "out"))
		}
		fmt.Fprintf(&b, "--- end of the log of %s\n%s", m.name, text[max(0, len(text)-1500):])
	}
	return b.String()
}

func (r *rabbitProcesses) stop() (err error) {
	if r.started {
		_, err = r.script(context.Background(), "stop")
	}
	return err
}
