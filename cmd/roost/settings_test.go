package main

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "ROOST_") {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

func parseServe(args ...string) (serveCommand, error) {
	var c commands
	_, err := newParser(&c).Parse(append([]string{"serve"}, args...))
	return c.Serve, err
}

func mustParse(t *testing.T, args ...string) serveCommand {
	t.Helper()
	s, err := parseServe(args...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "roost.toml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	t.Setenv("ROOST_CONFIG", writeFile(t, "zone = 'file'\nnode_name = 'file'\nreplicas = 5\n"))
	t.Setenv("ROOST_ZONE", "variable")
	t.Setenv("ROOST_NODE_NAME", "variable")
	s := mustParse(t, "--zone", "flag")
	if s.Zone != "flag" || s.NodeName != "variable" || s.Replicas != 5 || s.FailureTimeout != 2*time.Second {
		t.Errorf("got %+v", s)
	}
}

func TestFileAsEditorsSaveIt(t *testing.T) {
	const clean = "# é\nzone = \"zürich\"\njoin = [\n  \"a:1\",\n  \"b:2\",\n]\nmemory-limit = 0.5\ndisk-free-limit = 1_000\nconsumer-timeout = 0\n"
	want := mustParse(t, "--zone=zürich", "--join=a:1, b:2", "--memory-limit=50%", "--disk-free-limit=1kB", "--consumer-timeout=0s")
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, content := range map[string]string{"clean": clean, "CRLF": crlf, "BOM": "\ufeff" + crlf, "UTF-16": utf16} {
		got := mustParse(t, "--config", writeFile(t, content))
		if got.Config = ""; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestBadFlagsAreRefusedByName(t *testing.T) {
	for _, arg := range []string{
		"--no-such-flag=1", "--amqp-addr=5672", "--amqp-addr=", "--amqp-addr=off", "--http-addr=a:99999", "--cluster-addr=off",
		"--join=a:1,b", "--bootstrap-expect=-1", "--bootstrap-expect=three", "--replicas=0", "--data-dir=", "--node-name=a\nb",
		"--failure-timeout=2", "--failure-timeout=1ms", "--consumer-timeout=-1s", "--log-level=loud",
		"--memory-limit=0", "--memory-limit=101%", "--memory-limit=1.5", "--memory-limit=lots", "--memory-limit=1,5GiB",
		"--disk-free-limit=-1", "--disk-free-limit=0.1", "--disk-free-limit=10%", "--disk-free-limit=9EiB",
		"--debug-addr=:6060", "--debug-addr=0.0.0.0:6060", "--default-user=ann", "--default-pass=pw",
		"--proxy-protocol-from=proxy.example", "--proxy-protocol-from=10.0.0.0/33", "--amqps-addr=:5671", "--tls-cert=node.pem", "--tls-client-auth=maybe", "--config=/no/such/file",
	} {
		name, _, _ := strings.Cut(arg, "=")
		if _, err := parseServe(arg); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%q: %v", arg, err)
		}
	}
	t.Setenv("ROOST_REPLICAS", "many")
	if _, err := parseServe(); err == nil || !strings.Contains(err.Error(), "ROOST_REPLICAS") {
		t.Errorf("bad variable: %v", err)
	}
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	for content, want := range map[string]string{
		"amqp-adr = ':1'":                 `"amqp-adr"`,
		"[cluster]\njoin = 'a:1'":         `"cluster"`,
		"config = 'other.toml'":           `"config"`,
		"supervised = 'true'":             `"supervised"`,
		"data-dir = 'a'\ndata_dir = 'b'":  "data-dir is set twice",
		"consumer-timeout = 30":           "consumer-timeout",
		"replicas = 2.5":                  "replicas",
		"join = [1]":                      "join",
		"zone = true":                     "zone",
		"cluster-secret = ['hunter2']":    "cluster-secret",
		"default-pass = 1.50":             "default-pass",
		"\ncluster-secret = hunter2":      "roost.toml:2:",
		"cluster-secret = \"hunter2":      "roost.toml:1:",
		"cluster-secret = '\xe9 hunter2'": "UTF-8",
	} {
		_, err := parseServe("--config", writeFile(t, content))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v; want %s", content, err, want)
		}
	}
}

func TestHelpShowsNoSecret(t *testing.T) {
	t.Setenv("ROOST_CLUSTER_SECRET", "hunter2")
	t.Setenv("ROOST_DEFAULT_PASS", "hunter2")
	var help bytes.Buffer
	parser := newParser(new(commands))
	parser.Stdout, parser.Exit = &help, func(int) {}
	_, _ = parser.Parse([]string{"serve", "--help"})
	if text := help.String(); !strings.Contains(text, "ROOST_CLUSTER_SECRET") || strings.Contains(text, "hunter2") {
		t.Errorf("help is:\n%s", text)
	}
}

func TestMemoryLimit(t *testing.T) {
	limit := func(text string) int64 {
		n, err := mustParse(t, "--memory-limit", text).MemoryLimit.bytes()
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	if got := limit("512MiB"); got != 512<<20 {
		t.Errorf("512MiB is %d", got)
	}
	if all, half := limit("100%"), limit("0.5"); all < 64<<20 || half != all/2 {
		t.Errorf("all is %d, and half is %d", all, half)
	}
}
