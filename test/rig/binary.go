package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// Binary returns the absolute path of the roost binary: $ROOST, or one built on the first call.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("ROOST"); path != "" {
		return filepath.Abs(path)
	}
	dir, err := os.MkdirTemp("", "roost-binary-")
	if err != nil {
		return "", err
	}
	guard, err := atExit("rm", "-rf", dir)
	if err != nil {
		return "", err
	}
	// Waiting keeps the guard reachable, or the collector would close its pipe and so delete the binary.
	go func() { _ = guard.shell.Wait() }()
	path := filepath.Join(dir, "roost")
	if out, err := exec.Command("go", "build", "-o", path, "github.com/roostmq/roost/cmd/roost").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build roost: %w\n%s", err, out)
	}
	return path, nil
})
