package local

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// stopTimeout is how long a node has between SIGTERM and SIGKILL.
const stopTimeout = 20 * time.Second

// Node is one child process. Its settings go in a file, so that
// the secret is on no command line and a user can start the node again by hand.
type Node struct {
	Name string

	dir      string
	env      []string
	settings map[string]any
	process  *exec.Cmd
}

func (n *Node) configFile() string { return filepath.Join(n.dir, "roost.toml") }
func (n *Node) logFile() string    { return filepath.Join(n.dir, "roost.log") }

func (n *Node) commandLine() string {
	return fmt.Sprintf("%q serve --config %q", n.process.Path, n.configFile())
}

// start runs the node until ctx ends, or this process does.
func (n *Node) start(ctx context.Context) error {
	config, err := toml.Marshal(n.settings)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(n.dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(n.configFile(), config, 0o600); err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(n.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	n.process = exec.CommandContext(ctx, binary, "serve", "--config", n.configFile(), "--supervised")
	n.process.Env = slices.DeleteFunc(slices.Clone(n.env), n.overrides)
	n.process.Stdout, n.process.Stderr = log, log
	// In its own process group the node misses the terminal's Ctrl-C, and so gets one signal and not two.
	n.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	n.process.Cancel = func() error { return n.process.Process.Signal(syscall.SIGTERM) }
	n.process.WaitDelay = stopTimeout
	// The Cmd holds the pipe open until the node exits. The system closes it if this process dies first.
	if _, err := n.process.StdinPipe(); err != nil {
		return err
	}
	return n.process.Start()
}

// overrides reports whether a NAME=value variable would replace one of the node's own settings.
func (n *Node) overrides(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	name, ours := strings.CutPrefix(name, "ROOST_")
	return ours && n.settings[strings.ToLower(strings.ReplaceAll(name, "_", "-"))] != nil
}

// wait leaves the outcome in process.ProcessState.
func (n *Node) wait() { _ = n.process.Wait() }

func (n *Node) ready() bool {
	client := http.Client{Timeout: time.Second}
	response, err := client.Get(fmt.Sprintf("http://%s/readyz", n.settings["http-addr"]))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (n *Node) lastLogLine() string {
	log, _ := os.ReadFile(n.logFile())
	text := strings.TrimSpace(string(log))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// AMQPAddr is the node's AMQP listener.
func (n *Node) AMQPAddr() string { return fmt.Sprint(n.settings["amqp-addr"]) }

// HTTPAddr is the node's HTTP listener.
func (n *Node) HTTPAddr() string { return fmt.Sprint(n.settings["http-addr"]) }

// Kill sends SIGKILL.
func (n *Node) Kill() error { return n.process.Process.Kill() }
