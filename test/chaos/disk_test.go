//go:build linux

package chaos

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/roostmq/roost/test/rig"
)

// inNamespace runs a script where it may mount file systems that nobody else sees. It needs no root.
func inNamespace(script string, args ...string) *exec.Cmd {
	return exec.Command("unshare", append([]string{"--map-root-user", "--mount", "sh", "-ec", script}, args...)...)
}

// noSmallDisks says why this machine cannot make them, or returns nil.
var noSmallDisks = sync.OnceValue(func() error {
	if out, err := inNamespace("mount -t tmpfs roost /tmp").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot mount a file system in a user namespace: %w: %s", err, bytes.TrimSpace(out))
	}
	return nil
})

// smallDisk returns a directory on a file system of its own. That ends with the shell that
// holds it, which ends with this program.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	shell := inNamespace(`mount -t tmpfs -o size=240m roost "$0"; echo; read -r line`, dir)
	hold, inErr := shell.StdinPipe()
	mounted, outErr := shell.StdoutPipe()
	if err := errors.Join(inErr, outErr, shell.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		hold.Close()
		_ = shell.Wait() // Its read fails.
	})
	if _, err := bufio.NewReader(mounted).ReadByte(); err != nil {
		t.Fatal("mount a small disk: ", err)
	}
	return fmt.Sprintf("/proc/%d/root%s", shell.Process.Pid, dir)
}

// fillDisk takes every free block of a node's disk, and mostly each block that the node then frees.
func (r *round) fillDisk() {
	n, greedy, restart := r.pick(1)[0], !r.oneIn(3), r.oneIn(4)
	r.note("fill the disk of %s (greedily: %t, with a restart: %t)", n.Name, greedy, restart)
	r.disturb(n)
	ballast, err := os.Create(filepath.Join(filepath.Dir(n.DataDir), "ballast"))
	r.must(err)
	var size int64
	fill := func() {
		for step := int64(64 << 20); step >= 4096; step /= 2 {
			for syscall.Fallocate(int(ballast.Fd()), 0, size, step) == nil {
				size += step
			}
		}
	}
	fill()
	for i := range 20 + r.random.IntN(60) {
		if time.Sleep(50 * time.Millisecond); restart && i == 10 {
			r.kill(n)
			r.start(n)
		}
		if greedy {
			fill()
		}
	}
	r.must(errors.Join(ballast.Close(), os.Remove(ballast.Name())))
}

// damage spoils one of a node's files, while it runs or while it is down.
func (r *round) damage() {
	n, running := r.pick(1)[0], r.oneIn(3)
	// What there is to damage depends on timing, which must not steer the schedule.
	random := rand.New(rand.NewPCG(r.random.Uint64(), 0))
	// Stores that were set aside before would fill a small disk.
	aside, err := filepath.Glob(filepath.Join(n.DataDir, "damaged-*"))
	for _, dir := range aside {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	r.must(err)
	r.damaged[n.Name] = true
	r.disturb(n)
	if !running {
		r.kill(n)
	}
	r.note("damage %s (running: %t): %s", n.Name, running, r.spoil(n, random))
	if running {
		r.sleepUpTo(time.Second)
		r.kill(n)
	}
	r.start(n)
}

// spoil overwrites some bytes of a segment or of the index, or cuts a file short, or deletes it.
func (r *round) spoil(n *rig.Node, random *rand.Rand) string {
	pattern := []string{"segments/*.seg", "segments/*.seg", "index/*"}[random.IntN(3)]
	for {
		files, err := filepath.Glob(filepath.Join(n.DataDir, "store", pattern))
		r.must(err)
		if slices.Sort(files); random.IntN(2) == 0 && pattern != "index/*" {
			files = files[max(0, len(files)-2):] // These have the entries that are yet to be checkpointed.
		}
		path := files[random.IntN(len(files))]
		content, _ := os.ReadFile(path) // A running node may have deleted it.
		used := len(bytes.TrimRight(content, "\x00"))
		if used == 0 {
			continue
		}
		at, how := random.IntN(used), "overwrite"
		switch random.IntN(8) {
		case 0:
			how, err = "cut", os.Truncate(path, int64(at))
		case 1:
			how, err = "delete", os.Remove(path)
		default:
			err = invert(path, content[at:min(used, at+1<<random.IntN(13))], at)
		}
		if !errors.Is(err, os.ErrNotExist) {
			r.must(err)
			return fmt.Sprintf("%s %s at %d of %d", how, filepath.Base(path), at, used)
		}
	}
}

func invert(path string, old []byte, at int) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for i := range old {
		old[i] = ^old[i]
	}
	_, err = file.WriteAt(old, int64(at))
	return errors.Join(err, file.Close())
}
