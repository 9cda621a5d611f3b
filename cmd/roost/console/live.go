package console

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const (
	redrawInterval = 100 * time.Millisecond
	logInterval    = 5 * time.Second
)

// Live shows figures that change. On a terminal each frame replaces the last.
// Elsewhere one is written every few seconds, so quick work writes none.
type Live struct {
	out      *os.File
	terminal bool
	lines    int
	drawn    time.Time
}

// NewLive draws on out, which nothing else may write to before Clear.
func NewLive(out *os.File) *Live {
	return &Live{out: out, terminal: isTerminal(out) && os.Getenv("TERM") != "dumb", drawn: time.Now()}
}

// Show draws a frame, unless the last is too recent.
func (l *Live) Show(frame string) {
	since := time.Since(l.drawn)
	if since < redrawInterval || !l.terminal && since < logInterval {
		return
	}
	frame, l.drawn = EscapeLines(strings.TrimSuffix(frame, "\n"))+"\n", time.Now()
	if !l.terminal {
		fmt.Fprint(l.out, frame)
		return
	}
	// Wrapping is off meanwhile, so that each line takes one row.
	fmt.Fprintf(l.out, "%s\x1b[?7l%s\x1b[?7h", l.erasure(), frame)
	l.lines = strings.Count(frame, "\n")
}

// Clear takes the last frame off a terminal.
func (l *Live) Clear() {
	fmt.Fprint(l.out, l.erasure())
	l.lines = 0
}

func (l *Live) erasure() string {
	if l.lines == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", l.lines)
}

// While shows a label and the time taken on standard error until work returns.
func While(label string, work func() error) error {
	live, start, done := NewLive(os.Stderr), time.Now(), make(chan error)
	defer live.Clear()
	go func() { done <- work() }()
	for tick := time.Tick(time.Second); ; {
		select {
		case err := <-done:
			return err
		case <-tick:
			live.Show(fmt.Sprintf("%s (%v)", label, time.Since(start).Round(time.Second)))
		}
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
