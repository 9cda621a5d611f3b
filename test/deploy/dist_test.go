//go:build deploy

package deploy

import (
	"cmp"
	"debug/buildinfo"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// TestDist passes $TARGETS on to make dist. They must include this machine's.
func TestDist(t *testing.T) {
	const version = "9.8.7-rc1"
	dir := freshCopy(t)
	ok(t, os.WriteFile(filepath.Join(dir, "deploy", ".env"), []byte("ROOST_DEFAULT_PASS=private\n"), 0o600))
	run(t, dir, "make", "dist", "VERSION="+version)
	dist := filepath.Join(dir, "dist")
	summed := run(t, dist, "sha256sum", "--check", "SHA256SUMS")
	commit := strings.TrimSpace(run(t, dir, "git", "rev-parse", "--short=12", "HEAD"))

	for target := range strings.FieldsSeq(cmp.Or(os.Getenv("TARGETS"), "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64")) {
		goos, arch, _ := strings.Cut(target, "/")
		name := "roost-" + version + "-" + goos + "-" + arch
		contains(t, summed, name+".tar.gz: OK")
		if files := run(t, dist, "tar", "-xvf", name+".tar.gz"); strings.Contains(files, "/.env") {
			t.Errorf("%s holds deploy/.env", name)
		}
		checkUnpacked(t, filepath.Join(dist, name), goos, arch)
		if goos == runtime.GOOS && arch == runtime.GOARCH {
			contains(t, run(t, dist, name+"/roost", "version"), "roost "+version, commit)
		}
	}

	deb := "roost_9.8.7~rc1_" + runtime.GOARCH + ".deb"
	contains(t, summed, deb+": OK")
	t.Run("lintian", func(t *testing.T) { run(t, dist, "lintian", "--fail-on", "error,warning", deb) })
	t.Run("systemd", func(t *testing.T) { installUnderSystemd(t, filepath.Join(dist, deb)) })
}

// checkUnpacked holds the notices against the modules that the binary says it has.
func checkUnpacked(t *testing.T, dir, goos, arch string) {
	info, err := buildinfo.ReadFile(filepath.Join(dir, "roost"))
	ok(t, err)
	for key, value := range map[string]string{"GOOS": goos, "GOARCH": arch, "CGO_ENABLED": "0"} {
		if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
			t.Errorf("%s was not built with %s=%s", dir, key, value)
		}
	}
	wanted := []string{"== Go go1.", "== preact (web UI): LICENSE"}
	for _, module := range info.Deps {
		wanted = append(wanted, "== "+module.Path+"@"+module.Version+": ")
	}
	contains(t, read(t, dir, "THIRD-PARTY-NOTICES"), wanted...)
	contains(t, read(t, dir, "LICENSE"), "Apache License")
}

// installUnderSystemd boots a throwaway Debian system, which runs testdata/lifecycle and halts.
func installUnderSystemd(t *testing.T, deb string) {
	system := filepath.Join(t.TempDir(), "system")
	run(t, ".", "cp", "-a", installed(t, "debian"), system)
	run(t, ".", "cp", deb, filepath.Join(system, "roost.deb"))
	run(t, ".", "cp", "testdata/lifecycle", system)
	console, err := try(".", "timeout", "300", "unshare", "--mount", "systemd-nspawn", "--quiet", "--directory", system,
		"--register=no", "--keep-unit", "--link-journal=no", "--private-network", "--console=read-only",
		"--boot", "systemd.run=/lifecycle")
	log, _ := os.ReadFile(filepath.Join(system, "lifecycle.log")) // There is none if the boot failed.
	if err != nil || !strings.HasSuffix(string(log), "\npassed\n") {
		t.Fatalf("%v\n%s\n%s", err, log, console)
	}
}
