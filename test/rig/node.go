package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Node is one member of a cluster, running or not.
type Node struct {
	Index                           int
	Name                            string
	AMQPAddr, HTTPAddr, ClusterAddr string
	DataDir, LogFile                string
	// Binary, Flags and Env apply from the node's next start.
	Binary     string
	Flags, Env []string
	// JoinFlags say how the node finds the others.
	JoinFlags []string

	mu      sync.Mutex
	current *process // The latest run; nil before the first.
	unasked error    // The first exit that nobody asked for.
}

type process struct {
	*os.Process
	ending atomic.Bool
	exited chan struct{}
	status error // Set before exited closes.
}

// URL returns the node's AMQP URL, for the guest user.
func (n *Node) URL() string { return "amqp://guest:guest@" + n.AMQPAddr + "/" }

// Start starts the node with these flags added for this run, and waits until it is ready.
func (n *Node) Start(flags ...string) error {
	if err := n.Launch(flags...); err != nil {
		return err
	}
	return n.AwaitReady()
}

// Launch is Start without the wait.
func (n *Node) Launch(flags ...string) error {
	if n.Running() {
		return fmt.Errorf("%s is already running", n.Name)
	}
	log, err := os.OpenFile(n.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(n.Binary, slices.Concat([]string{
		"serve", "--node-name", n.Name, "--data-dir", n.DataDir,
		"--amqp-addr", n.AMQPAddr, "--http-addr", n.HTTPAddr, "--cluster-addr", n.ClusterAddr,
	}, n.JoinFlags, n.Flags, flags)...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ROOST") })
	cmd.Env, cmd.Stdout, cmd.Stderr = append(inherited, n.Env...), log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", n.Name, err)
	}
	guard, err := atExit("kill", "-9", strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return err
	}
	p := &process{Process: cmd.Process, exited: make(chan struct{})}
	n.mu.Lock()
	n.current = p
	n.mu.Unlock()
	go func() {
		p.status = cmd.Wait()
		guard.dismiss()
		n.mu.Lock()
		if !p.ending.Load() && n.unasked == nil {
			n.unasked = fmt.Errorf("%s exited by itself: %v", n.Name, cmd.ProcessState)
		}
		n.mu.Unlock()
		close(p.exited)
	}()
	return nil
}

// running returns the node's process, or nil.
func (n *Node) running() *process {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.current == nil {
		return nil
	}
	select {
	case <-n.current.exited:
		return nil
	default:
		return n.current
	}
}

// Running reports whether the node's process exists.
func (n *Node) Running() bool { return n.running() != nil }

// PID returns the node's process id, or 0 when it is not running.
func (n *Node) PID() int {
	if p := n.running(); p != nil {
		return p.Pid
	}
	return 0
}

// Kill sends SIGKILL, if the node is running, and waits until it is gone.
func (n *Node) Kill() {
	if p := n.sendKill(); p != nil {
		<-p.exited
	}
}

func (n *Node) sendKill() *process {
	p := n.running()
	if p != nil {
		p.ending.Store(true)
		_ = p.Kill() // Fails only if the process has just exited.
	}
	return p
}

// Stop sends SIGTERM, and checks that the node exits with status 0.
func (n *Node) Stop() error {
	p := n.running()
	if p == nil {
		return fmt.Errorf("%s is not running", n.Name)
	}
	p.ending.Store(true)
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.exited:
		if p.status != nil {
			return fmt.Errorf("stop %s: %w", n.Name, p.status)
		}
		return nil
	case <-time.After(Patience):
		n.Kill()
		return fmt.Errorf("%s was still running %v after SIGTERM", n.Name, Patience)
	}
}

// Freeze suspends the node. Its sockets stay open.
func (n *Node) Freeze() error { return n.signal(syscall.SIGSTOP) }

// Thaw resumes a frozen node.
func (n *Node) Thaw() error { return n.signal(syscall.SIGCONT) }

func (n *Node) signal(s os.Signal) error {
	p := n.running()
	if p == nil {
		return fmt.Errorf("%s is not running", n.Name)
	}
	return p.Signal(s)
}

// Log returns all that the node has written, over all its runs.
func (n *Node) Log() string {
	text, _ := os.ReadFile(n.LogFile) // There is no file before the first start.
	return string(text)
}

var crashLine = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE).*`)

func (n *Node) crash() error {
	if line := crashLine.FindString(n.Log()); line != "" {
		return fmt.Errorf("%s: %s", n.Name, line)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.unasked
}

// DiskBytes returns the space that the node's files take. Files that go while it counts are left out.
func (n *Node) DiskBytes() (total int64) {
	_ = filepath.WalkDir(n.DataDir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			total += stat.Blocks * 512
		}
		return nil
	})
	return total
}

// MemoryBytes returns the node's resident anonymous memory (RssAnon). It works only on Linux.
func (n *Node) MemoryBytes() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.PID()))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), "RssAnon:")
	var kib int64
	if _, err := fmt.Sscan(value, &kib); err != nil {
		return 0, fmt.Errorf("read RssAnon of %s: %w", n.Name, err)
	}
	return kib << 10, nil
}
