//go:build deploy

package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Roost ignores a variable that it does not know, so a misspelt one would go unnoticed.
func TestFilesNameRealSettings(t *testing.T) {
	manual := read(t, root, "docs/configuration.md")
	for _, file := range []string{"Dockerfile", "compose.yaml", "kubernetes/roost.yaml", "systemd/secrets.env"} {
		for _, variable := range regexp.MustCompile(`ROOST_[A-Z_]+`).FindAllString(read(t, root, "deploy", file), -1) {
			if !strings.Contains(manual, "| `"+variable+"` |") {
				t.Errorf("%s sets %s, which is no setting", file, variable)
			}
		}
	}
	for _, key := range regexp.MustCompile(`(?m)^#?([a-z-]+) = `).FindAllStringSubmatch(read(t, root, "deploy/systemd/roost.toml"), -1) {
		if !strings.Contains(manual, "| `--"+key[1]+"` |") {
			t.Errorf("roost.toml has the key %s, which is no setting", key[1])
		}
	}
}

func TestScripts(t *testing.T) {
	run(t, root, "bash", "-c", `shellcheck -x $(grep -rlE '^#(!| shellcheck)' deploy test/deploy)`)
}

func TestUnitIsHardened(t *testing.T) {
	run(t, root, "systemd-analyze", "security", "--offline=true", "--threshold=15", "deploy/systemd/roost.service")
}

func TestGoInstall(t *testing.T) {
	dir, elsewhere := freshCopy(t), t.TempDir()
	commit := strings.TrimSpace(run(t, dir, "git", "rev-parse", "--short=12", "HEAD"))
	run(t, dir, "env", "GOBIN="+elsewhere, "go", "install", "-buildvcs=auto", "./cmd/roost")
	ok(t, os.RemoveAll(dir))
	binary := filepath.Join(elsewhere, "roost")
	contains(t, run(t, elsewhere, binary, "version"), commit)
	daemon(t, "env", "--chdir", elsewhere, binary, "serve", "--data-dir", "data")
	eventually(t, func() error {
		_, err := try(elsewhere, binary, "health")
		return err
	})
	contains(t, run(t, elsewhere, "curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:15672/"), "<title>Roost")
	fill(t, "amqp://guest:guest@127.0.0.1:5672/", "jobs")
}
