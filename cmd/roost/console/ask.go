package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Interactive reports whether somebody can answer a question.
func Interactive() bool { return isTerminal(os.Stdin) }

// Ask returns a line typed at the terminal.
func Ask(question string) string {
	fmt.Fprint(os.Stderr, Escape(question)+" ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a refusal.
	return strings.TrimSpace(answer)
}

// AskPassword is Ask without the echo.
func AskPassword(question string) (string, error) {
	fmt.Fprint(os.Stderr, Escape(question)+" ")
	defer fmt.Fprintln(os.Stderr)
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(password), err
}

// Open opens a file, or standard input if the path is "-".
func Open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path)
}

// ReadPassword returns the first line of what Open opens, without a byte-order mark or line end.
func ReadPassword(path string) (string, error) {
	file, err := Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if !lines.Scan() || lines.Text() == "" {
		return "", errors.Join(errors.New("the first line holds no password"), lines.Err())
	}
	return lines.Text(), nil
}

// UntilInterrupt returns a context that ends at Ctrl-C, SIGTERM or the loss of
// the terminal. A second signal ends the process.
func UntilInterrupt() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
