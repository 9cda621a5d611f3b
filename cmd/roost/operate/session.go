package operate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// Session holds the flags that every command has, and the client that they describe.
type Session struct {
	remote.Login
	JSON bool `help:"Print JSON."`

	api *remote.Client
}

// AfterApply is kong's hook. It hands the session to the command's Run.
func (s *Session) AfterApply(ctx *kong.Context) (err error) {
	ctx.Bind(s)
	s.api, err = s.Client()
	return err
}

func printJSON(value any) error { return console.JSON(os.Stdout, value, "  ") }

// show fetches one answer, and prints it as it came or by describe.
func show[T any](s *Session, route remote.Route, describe func(T) error) error {
	var raw json.RawMessage
	var value T
	if err := s.api.Get(route, &raw, &value); err != nil {
		return err
	}
	if s.JSON {
		return printJSON(raw)
	}
	return describe(value)
}

// list is show for an array, with a row for each item.
func list[T any](s *Session, route remote.Route, table *console.Table, row func(T) []any) error {
	return show(s, route, func(items []T) error {
		for _, item := range items {
			table.Row(row(item)...)
		}
		return table.Print()
	})
}

// done reports a change that has no other result.
func (s *Session) done(format string, a ...any) error {
	if s.JSON {
		return printJSON(map[string]string{"result": fmt.Sprintf(format, a...)})
	}
	return console.Say(format, a...)
}

// Scope holds the flag of commands that work in a vhost.
type Scope struct {
	Vhost string `short:"p" env:"ROOST_VHOST" placeholder:"NAME" help:"The vhost. Default: / for one object, and all for a list."`
}

func (v Scope) vhost() string { return cmp.Or(v.Vhost, "/") }

// all is the route of a list.
func (v Scope) all(kind string) remote.Route {
	if v.Vhost == "" {
		return remote.Path(kind)
	}
	return remote.Path(kind, v.Vhost)
}

func (v Scope) orNoVhost(err error) error { return orNoVhost(err, v.vhost()) }

func orNoVhost(err error, name string) error {
	return remote.OrMissing(err, "there is no vhost %q for this user; see `roost vhosts`", name)
}

func (v Scope) orNoQueue(err error, name string) error {
	return remote.OrMissing(err, "there is no queue %q in vhost %q; see `roost queues`", name, v.vhost())
}

// Consent holds the flag of commands that destroy something.
type Consent struct {
	Yes bool `short:"y" help:"Do not ask."`
}

func (c Consent) ask(format string, a ...any) error {
	if c.Yes {
		return nil
	}
	action := fmt.Sprintf(format, a...)
	if !console.Interactive() {
		return fmt.Errorf("this would %s; add --yes to go ahead", action)
	}
	if answer := strings.ToLower(console.Ask("This will " + action + ". Go ahead? [y/N]")); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}
