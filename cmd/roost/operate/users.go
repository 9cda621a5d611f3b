package operate

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// Users lists and changes users and their permissions.
type Users struct {
	Session
	List        listUsers       `cmd:"" default:"withargs" help:"List users. This is the default."`
	Add         addUser         `cmd:"" help:"Add a user. The password is asked for, or read from standard input."`
	Password    setPassword     `cmd:"" help:"Change a user's password, which is given in the same way."`
	Tags        setTags         `cmd:"" help:"Replace a user's tags."`
	Delete      deleteUser      `cmd:"" help:"Delete a user, and close the user's connections."`
	Permissions listPermissions `cmd:"" help:"List permissions."`
	Grant       grant           `cmd:"" help:"Set what a user may do in a vhost. The default is everything."`
	Revoke      revoke          `cmd:"" help:"Take away a user's permissions in a vhost."`
}

type listUsers struct{}

type user struct {
	Name string
	Tags []string
}

func (listUsers) Run(s *Session) error {
	return list(s, remote.Path("users"), console.NewTable("NAME", "TAGS"), func(u user) []any {
		return []any{u.Name, strings.Join(u.Tags, ",")}
	})
}

// OneUser holds the argument that names a user.
type OneUser struct {
	Name string `arg:"" help:"The user's name."`
}

func (u OneUser) route() remote.Route { return remote.Path("users", u.Name) }

func (u OneUser) orMissing(err error) error {
	return remote.OrMissing(err, "there is no user %q; see `roost users`", u.Name)
}

// mustExist keeps a PUT from making a user out of a mistyped name.
func (u OneUser) mustExist(s *Session) error { return u.orMissing(s.api.Get(u.route())) }

func (u OneUser) newPassword() (string, error) {
	if !console.Interactive() {
		password, err := console.ReadPassword("-")
		if err != nil {
			return "", fmt.Errorf("give the new password on standard input: %w", err)
		}
		return password, nil
	}
	password, err := console.AskPassword(fmt.Sprintf("New password of %s:", u.Name))
	if err != nil {
		return "", err
	}
	if again, err := console.AskPassword("Again:"); err != nil || again != password || password == "" {
		return "", errors.Join(errors.New("the passwords are empty or differ; nothing was changed"), err)
	}
	return password, nil
}

type addUser struct {
	OneUser
	Tags []string `placeholder:"TAG" help:"Of management, policymaker, monitoring, administrator and impersonator."`
}

func (c *addUser) Run(s *Session) error {
	if err := s.api.Get(c.route()); err == nil {
		return fmt.Errorf("user %q exists; use `roost users password` or `roost users tags`", c.Name)
	} else if !remote.IsNotFound(err) {
		return err
	}
	password, err := c.newPassword()
	if err != nil {
		return err
	}
	if err := s.api.Do(http.MethodPut, c.route(), map[string]string{"password": password, "tags": strings.Join(c.Tags, ",")}); err != nil {
		return err
	}
	return s.done("Added user %q, with no permissions yet: see `roost users grant`.", c.Name)
}

type setPassword struct{ OneUser }

func (c *setPassword) Run(s *Session) error {
	if err := c.mustExist(s); err != nil {
		return err
	}
	password, err := c.newPassword()
	if err != nil {
		return err
	}
	if err := s.api.Do(http.MethodPut, c.route(), map[string]string{"password": password}); err != nil {
		return err
	}
	return s.done("Changed the password of %q.", c.Name)
}

type setTags struct {
	OneUser
	Tags []string `arg:"" optional:"" help:"The new tags. With none, the user has none."`
}

func (c *setTags) Run(s *Session) error {
	if err := c.mustExist(s); err != nil {
		return err
	}
	if err := s.api.Do(http.MethodPut, c.route(), map[string]string{"tags": strings.Join(c.Tags, ",")}); err != nil {
		return err
	}
	return s.done("Set the tags of %q to %v.", c.Name, c.Tags)
}

type deleteUser struct {
	OneUser
	Consent
}

func (c *deleteUser) Run(s *Session) error {
	if err := c.ask("delete user %q", c.Name); err != nil {
		return err
	}
	if err := s.api.Do(http.MethodDelete, c.route(), nil); err != nil {
		return c.orMissing(err)
	}
	return s.done("Deleted user %q.", c.Name)
}

type listPermissions struct {
	Name string `arg:"" optional:"" help:"Only this user's."`
}

type permission struct{ User, Vhost, Configure, Write, Read string }

func (c *listPermissions) Run(s *Session) error {
	route := remote.Path("permissions")
	if c.Name != "" {
		route = remote.Path("users", c.Name, "permissions")
	}
	return OneUser{c.Name}.orMissing(list(s, route, console.NewTable("USER", "VHOST", "CONFIGURE", "WRITE", "READ"), func(p permission) []any {
		return []any{p.User, p.Vhost, p.Configure, p.Write, p.Read}
	}))
}

type grant struct {
	OneUser
	Scope
	Configure string `default:".*" help:"Regular expression of the names that the user may declare and delete. Empty is none."`
	Write     string `default:".*" help:"Of those that the user may publish and bind to."`
	Read      string `default:".*" help:"Of those that the user may consume and bind from."`
}

func (c *grant) Run(s *Session) error {
	if err := c.mustExist(s); err != nil {
		return err
	}
	body := map[string]string{"configure": c.Configure, "write": c.Write, "read": c.Read}
	if err := s.api.Do(http.MethodPut, remote.Path("permissions", c.vhost(), c.Name), body); err != nil {
		return c.orNoVhost(err)
	}
	return s.done("In vhost %q, %q may configure %q, write %q and read %q.", c.vhost(), c.Name, c.Configure, c.Write, c.Read)
}

type revoke struct {
	OneUser
	Scope
}

func (c *revoke) Run(s *Session) error {
	if err := s.api.Do(http.MethodDelete, remote.Path("permissions", c.vhost(), c.Name), nil); err != nil {
		return remote.OrMissing(err, "%q has no permissions in vhost %q; see `roost users permissions`", c.Name, c.vhost())
	}
	return s.done("Revoked the permissions of %q in vhost %q.", c.Name, c.vhost())
}
