package operate

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// maxBody is the largest body that a node takes.
const maxBody = 128 << 20

// Publish sends messages, and waits until they are confirmed.
type Publish struct {
	Session
	remote.AMQP
	Scope
	Key         string        `arg:"" help:"The routing key. With no --exchange, that is a queue's name."`
	Body        *verbatim     `arg:"" optional:"" help:"The body. Default: all of standard input."`
	Exchange    string        `short:"e" placeholder:"NAME" help:"The exchange."`
	Lines       bool          `short:"l" help:"Send each line of standard input as a message."`
	Header      []string      `short:"H" sep:"none" placeholder:"KEY=VALUE" help:"A header, whose value is text. Can be repeated."`
	ContentType string        `placeholder:"TYPE" help:"Such as application/json."`
	Priority    uint8         `placeholder:"N" help:"From 0 to 255."`
	TTL         time.Duration `placeholder:"DURATION" help:"How long the message may wait, such as 30s."`
}

// verbatim is an argument's exact bytes. In a plain string, kong would replace any that are not UTF-8.
type verbatim string

// Decode is kong's hook.
func (v *verbatim) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("body")
	*v = verbatim(token.String())
	return err
}

func (c *Publish) message() (amqp.Publishing, error) {
	message := amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: c.ContentType, Priority: c.Priority, Headers: amqp.Table{}}
	// The library would cut a longer name short, and send the message elsewhere.
	names := []string{c.Key, c.Exchange, c.ContentType}
	for _, header := range c.Header {
		key, value, ok := strings.Cut(header, "=")
		if !ok {
			return message, fmt.Errorf("--header: %q is not KEY=VALUE", header)
		}
		message.Headers[key], names = value, append(names, key)
	}
	switch {
	case slices.ContainsFunc(names, func(name string) bool { return len(name) > 255 }):
		return message, errors.New("a key, exchange, content type or header name can be at most 255 bytes long")
	case c.Lines && c.Body != nil:
		return message, errors.New("--lines reads standard input, so give no body")
	case c.PasswordFile == "-" && c.Body == nil:
		return message, errors.New("standard input cannot hold both the password and the messages; use a file or ROOST_PASSWORD")
	case c.TTL >= time.Millisecond:
		message.Expiration = fmt.Sprint(c.TTL.Milliseconds())
	case c.TTL != 0:
		return message, errors.New("--ttl: want at least 1ms")
	}
	return message, nil
}

func (c *Publish) Run(s *Session) error {
	message, err := c.message()
	if err != nil {
		return err
	}
	conn, err := s.api.Dial(c.AMQP, c.Vhost, "publish")
	if err != nil {
		return err
	}
	defer conn.Close()
	publisher, err := remote.NewPublisher(conn)
	if err != nil {
		return err
	}
	confirmed, progress := 0, console.NewLive(os.Stderr)
	settle := func() error {
		safe, err := publisher.Settle()
		confirmed += len(slices.DeleteFunc(safe, func(ok bool) bool { return !ok }))
		if c.Lines && !console.Interactive() {
			progress.Show(console.Count(confirmed, "message") + " confirmed")
		}
		return err
	}
	err = c.eachBody(func(body []byte, more bool) error {
		message.Body = body
		if err := publisher.Send(c.Exchange, c.Key, message); err != nil || more && publisher.Pending() < remote.MaxBatch {
			return err
		}
		return settle()
	})
	if last := settle(); err == nil {
		err = last
	}
	progress.Clear()
	switch {
	case errors.Is(err, remote.ErrUnroutable) && c.Exchange == "":
		err = fmt.Errorf("there is no queue %q; make it with `roost queues declare`", c.Key)
	case errors.Is(err, remote.ErrUnroutable):
		err = fmt.Errorf("exchange %q routes the key %q to no queue; check its bindings", c.Exchange, c.Key)
	}
	switch {
	case err != nil && confirmed > 0:
		return fmt.Errorf("after %s: %w", console.Count(confirmed, "confirmed message"), err)
	case err != nil:
		return err
	case s.JSON:
		return printJSON(map[string]int{"confirmed": confirmed})
	}
	return console.Say("Published %s.", console.Count(confirmed, "message"))
}

// eachBody also says whether more input is at hand, so that a slow writer's lines are confirmed one by one.
func (c *Publish) eachBody(send func(body []byte, more bool) error) error {
	if c.Body != nil {
		return send([]byte(*c.Body), false)
	}
	if console.Interactive() {
		console.Note("Reading from the terminal. End with Ctrl-D.")
	}
	tooLong := fmt.Errorf("a message can be at most %s long", console.Size(maxBody))
	if !c.Lines {
		body, err := io.ReadAll(io.LimitReader(os.Stdin, maxBody+1))
		if err != nil {
			return err
		}
		if len(body) > maxBody {
			return tooLong
		}
		return send(body, false)
	}
	lines, more := bufio.NewScanner(os.Stdin), false
	lines.Buffer(make([]byte, 64<<10), maxBody)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		more = advance < len(data)
		return advance, line, err
	})
	for lines.Scan() {
		if err := send(lines.Bytes(), more); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLong
	}
	return lines.Err()
}
