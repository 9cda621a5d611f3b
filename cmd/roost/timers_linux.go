package main

import (
	"syscall"
	"time"
)

const timerSlack = 500 * time.Microsecond

// relaxTimers lets the kernel fire this process's timers a little late.
//
// After each fsync, Go's monitor thread polls every 20 µs for a while. With the
// kernel's usual slack those wake-ups are a third of a busy node's context
// switches. Leases are checked against the clock, so a late timer breaks no guarantee.
// Only a call on all threads reaches the monitor, and a build with cgo cannot make one.
func relaxTimers() error {
	if _, _, errno := syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(timerSlack), 0); errno != 0 {
		return errno
	}
	return nil
}
