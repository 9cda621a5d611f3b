package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of CPU time in /proc, the same on all of Linux's usual targets.
const tick = 10 * time.Millisecond

// Usage is what one process, or several together, have used.
type Usage struct {
	CPU         time.Duration // Since the process began.
	MemoryBytes int64         // RssAnon: resident memory, page cache aside.
}

// stat returns the fields of /proc/PID/stat from the state on.
func stat(pid int) ([]string, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return nil, err
	}
	return strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:])), nil
}

// Read sums the usage of the processes.
func Read(pids ...int) (total Usage, err error) {
	for _, pid := range pids {
		fields, err := stat(pid)
		if err != nil {
			return total, err
		}
		for _, field := range fields[11:13] { // User and system time.
			ticks, err := strconv.Atoi(field)
			if err != nil {
				return total, err
			}
			total.CPU += time.Duration(ticks) * tick
		}
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if err != nil {
			return total, err
		}
		_, anon, _ := strings.Cut(string(status), "RssAnon:")
		var kib int64
		if _, err := fmt.Sscan(anon, &kib); err != nil {
			return total, fmt.Errorf("process %d has ended", pid)
		}
		total.MemoryBytes += kib << 10
	}
	return total, nil
}

// Descriptors counts a process's open files and sockets.
func Descriptors(pid int) (int, error) {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(entries), err
}

// Ended reports whether a process has exited and so holds no port or lock.
func Ended(pid int) bool {
	fields, err := stat(pid)
	const state, threads = 0, 17
	return err != nil || fields[state] == "Z" && fields[threads] == "1"
}
