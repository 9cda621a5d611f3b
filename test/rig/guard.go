package rig

import (
	"fmt"
	"os/exec"
	"syscall"
)

// guard is a shell that runs a command when this program ends, even by SIGKILL:
// it waits for the end of a pipe that only this program holds open.
type guard struct{ shell *exec.Cmd }

func atExit(command ...string) (*guard, error) {
	shell := exec.Command("sh", append([]string{"-c", `read -r line; "$@"`, "guard"}, command...)...)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Out of reach of Ctrl-C.
	if _, err := shell.StdinPipe(); err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, fmt.Errorf("start a guard: %w", err)
	}
	return &guard{shell}, nil
}

// dismiss ends the guard without running its command.
func (g *guard) dismiss() {
	_ = g.shell.Process.Kill()
	_ = g.shell.Wait()
}
