package cli

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/roostmq/roost/test/rig"
)

// shell runs commands that end by themselves, with these variables and this standard input.
type shell struct {
	t     *testing.T
	env   []string
	input string
}

// at points commands at a node. No test relies on the default address.
func at(t *testing.T, node *rig.Node) shell {
	return shell{t: t, env: []string{"ROOST_URL=" + node.HTTPAddr}}
}

func lone(t *testing.T, flags ...string) (*rig.Node, shell) {
	node := rig.New(t, rig.Options{Nodes: 1, Flags: flags}).Nodes[0]
	return node, at(t, node)
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) feeding(input string) shell {
	s.input = input
	return s
}

func (s shell) command(args ...string) *exec.Cmd {
	binary, err := rig.Binary()
	must(s.t, err)
	ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = append([]string{}, s.env...) // A nil Env would inherit the ROOST_* variables of whoever runs the tests.
	cmd.Stdin = strings.NewReader(s.input)
	return cmd
}

// run also checks, for every command, that nothing it prints can steer a terminal.
func (s shell) run(args ...string) (stdout, stderr string, err error) {
	s.t.Helper()
	var out, errOut strings.Builder
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err = cmd.Run()
	steers := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) || r == unicode.ReplacementChar }
	if all := out.String() + errOut.String(); !slices.Contains(args, "--raw") && strings.ContainsFunc(all, steers) {
		s.t.Errorf("roost %q printed control characters: %q", args, all)
	}
	return out.String(), errOut.String(), err
}

func (s shell) ok(args ...string) string {
	s.t.Helper()
	stdout, stderr, err := s.run(args...)
	if err != nil {
		s.t.Fatalf("roost %q: %v\n%s%s", args, err, stdout, stderr)
	}
	return stdout
}

func (s shell) shows(pattern string, args ...string) {
	s.t.Helper()
	if stdout := s.ok(args...); !regexp.MustCompile(pattern).MatchString(stdout) {
		s.t.Fatalf("roost %q: want %s in\n%s", args, pattern, stdout)
	}
}

// comesToShow waits for a figure that follows an ack or a close.
func (s shell) comesToShow(pattern string, args ...string) {
	s.t.Helper()
	eventually(s.t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(s.ok(args...)) })
}

func (s shell) fails(pattern string, args ...string) (stdout string) {
	s.t.Helper()
	stdout, stderr, err := s.run(args...)
	if err == nil || !regexp.MustCompile(pattern).MatchString(stderr) {
		s.t.Fatalf("roost %q: %v; want a failure that matches %s\n%s%s", args, err, pattern, stdout, stderr)
	}
	return stdout
}

func (s shell) json(into any, args ...string) {
	s.t.Helper()
	must(s.t, json.Unmarshal([]byte(s.ok(append(args, "--json")...)), into))
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
