package remote

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/roostmq/roost/cmd/roost/console"
)

// AMQP holds the flag of the commands that carry messages. They use AMQP
// because the HTTP API removes a message before the caller has it.
type AMQP struct {
	AMQPURL string `group:"Connection" name:"amqp-url" env:"ROOST_AMQP_URL" placeholder:"URL" help:"Any node's AMQP address. Default: that of the node that --url names."`
}

// ParseAMQP reads the value of a flag, and returns the vhost that it names, if any.
func ParseAMQP(flag, text string) (_ *url.URL, vhost string, _ error) {
	u, err := url.Parse(text)
	// The error would quote the URL, which may hold a password.
	if err != nil || u.Host == "" || u.Scheme != "amqp" && u.Scheme != "amqps" {
		return nil, "", fmt.Errorf("%s: want a URL such as amqp://USER@HOST:5672/VHOST, with any special characters percent-encoded", flag)
	}
	if len(u.Path) > 1 {
		vhost = u.Path[1:]
	}
	return u, vhost, nil
}

// Dial connects to Roost. An empty vhost means the URL's, or else "/".
func (c *Client) Dial(flags AMQP, vhost, purpose string) (*amqp.Connection, error) {
	u, err := c.amqpURL(flags)
	if err != nil {
		return nil, err
	}
	switch {
	case u.User != nil:
		u.User, err = c.login.credentials(u.User)
	case c.user != nil:
		u.User = c.user
	default:
		u.User, err = c.login.credentials(c.base.User)
	}
	if err != nil {
		return nil, err
	}
	conn, err := amqp.DialConfig(u.String(), amqp.Config{
		Vhost: vhost, TLSClientConfig: c.tls.Clone(), Properties: amqp.Table{"connection_name": "roost " + purpose},
	})
	exception, _ := errors.AsType[*amqp.Error](err)
	switch {
	case errors.Is(err, amqp.ErrCredentials):
		return nil, fmt.Errorf("%s refused the login of %q; %s", u.Host, u.User.Username(), loginAdvice)
	case exception != nil && exception.Code == amqp.NotAllowed:
		return nil, fmt.Errorf("%w; see `roost vhosts` and `roost users grant`", Plain(err))
	case err != nil:
		return nil, fmt.Errorf("no AMQP connection to %s: %w; %s", u.Host, Plain(err),
			dialAdvice(err, "start a node with `roost serve`, or name one with --amqp-url"))
	}
	go reportAlarms(conn.NotifyBlocked(make(chan amqp.Blocking, 1)))
	return conn, nil
}

func reportAlarms(changes <-chan amqp.Blocking) {
	for change := range changes {
		if change.Active {
			console.Note("Waiting: the cluster blocks publishers (%s). See `roost status`.", change.Reason)
		}
	}
}

func (c *Client) amqpURL(flags AMQP) (*url.URL, error) {
	if flags.AMQPURL != "" {
		u, _, err := ParseAMQP("--amqp-url", flags.AMQPURL)
		return u, err
	}
	if c.login.URL == "" {
		return &url.URL{Scheme: "amqp", Host: ownListener("ROOST_AMQP_ADDR", "127.0.0.1:5672")}, nil
	}
	var overview struct {
		Node      string
		Listeners []struct {
			Node, Protocol string
			Port           int
		}
	}
	if err := c.Get(Path("overview"), &overview); err != nil {
		return nil, fmt.Errorf("look up the AMQP port, which --amqp-url can give instead: %w", err)
	}
	// Who asked for HTTPS does not want the password sent in the clear.
	scheme, protocol := "amqp", "amqp"
	if c.base.Scheme == "https" {
		scheme, protocol = "amqps", "amqp/ssl"
	}
	for _, l := range overview.Listeners {
		if l.Node == overview.Node && l.Protocol == protocol {
			return &url.URL{Scheme: scheme, Host: net.JoinHostPort(c.base.Hostname(), strconv.Itoa(l.Port))}, nil
		}
	}
	return nil, fmt.Errorf("%s shows this user no %s listener; name one with --amqp-url", c.address(), scheme)
}

// Plain rewords an AMQP exception as the broker's own sentence.
func Plain(err error) error {
	if exception, ok := errors.AsType[*amqp.Error](err); ok {
		return &Refusal{Status: exception.Code, Reason: console.Escape(exception.Reason)}
	}
	return err
}
