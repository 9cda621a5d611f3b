package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/roostmq/roost/test/rig"
)

const shopDefinitions = `{
"vhosts": [{"name": "shop"}],
"users": [{"name": "ann", "password": "ann-secret", "tags": ["monitoring"]}],
"permissions": [{"user": "ann", "vhost": "shop", "configure": ".*", "write": ".*", "read": ".*"}],
"queues": [
  {"name": "café", "vhost": "shop", "arguments": {"x-max-length": 5}},
  {"name": "log", "vhost": "shop", "arguments": {"x-queue-type": "stream"}}
]}
`

var conflicting = strings.Replace(shopDefinitions, `: 5`, `: 6`, 1)

func asWindowsSavesIt(text string) string {
	text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	return text
}

func TestDefinitionsGoOutAsTheyCameIn(t *testing.T) {
	t.Parallel()
	_, sh := lone(t)
	file := tempFile(t, asWindowsSavesIt(shopDefinitions))
	sh.shows("Nothing was changed.*1 warning", "definitions", "import", file, "--dry-run")
	sh.fails("no vhost", "queues", "-p", "shop")
	var result struct{ Unsupported []string }
	sh.json(&result, "definitions", "import", file)
	equal(t, "left out", len(result.Unsupported), 1)
	sh.feeding("\ufeff"+shopDefinitions).shows("Imported", "definitions", "import", "-")
	sh.feeding(conflicting).fails("line 6", "definitions", "import", "-")
	sh.feeding("{\n[").fails("line 2", "definitions", "import", "-")

	backup := filepath.Join(t.TempDir(), "backup.json")
	sh.with("ROOST_VHOST=/").ok("definitions", "export", backup)
	info, err := os.Stat(backup)
	must(t, err)
	equal(t, "mode", info.Mode(), 0o600)
	_, other := lone(t)
	other.ok("definitions", "import", backup)
	other.shows("shop +café", "queues")
	equal(t, "the second export", other.ok("definitions", "export"), sh.ok("definitions", "export"))
}

func TestDefinitionsAtStart(t *testing.T) {
	t.Parallel()
	file := tempFile(t, asWindowsSavesIt(shopDefinitions))
	cluster := rig.New(t, rig.Options{Flags: []string{"--definitions", file}})
	for _, node := range cluster.Nodes {
		at(t, node).with("ROOST_USER=ann", "ROOST_PASSWORD=ann-secret").ok("publish", "-p", "shop", "café", node.Name)
	}
	node := cluster.Nodes[0]
	if !strings.Contains(node.Log(), "stream") {
		t.Error("the log does not say what was left out")
	}
	must(t, node.Stop())
	must(t, node.Start())
	at(t, node).comesToShow(`Ready +3\n`, "queues", "show", "-p", "shop", "café")
}

func TestBadDefinitionsStopTheNode(t *testing.T) {
	t.Parallel()
	node, _ := lone(t, "--definitions", tempFile(t, shopDefinitions))
	must(t, node.Stop())
	for content, want := range map[string]string{conflicting: "line 6", "{\n,": "line 2", "": "empty"} {
		shell{t: t}.fails("--definitions: .*"+want, "serve", "--data-dir", node.DataDir, "--amqp-addr", node.AMQPAddr, "--http-addr", "off",
			"--definitions", tempFile(t, content))
	}
}
