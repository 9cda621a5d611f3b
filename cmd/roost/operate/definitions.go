package operate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/remote"
)

// Definitions exports and imports users, vhosts, queues and the rest, in RabbitMQ's form.
type Definitions struct {
	Session
	Export exportDefinitions `cmd:"" help:"Write the definitions, password hashes included."`
	Import importDefinitions `cmd:"" help:"Add and update what a file defines, all or nothing."`
}

// Part holds the flag that narrows definitions. It has no variable, unlike
// Scope: a forgotten one would make a backup of a single vhost.
type Part struct {
	Vhost string `short:"p" placeholder:"NAME" help:"Only the queues, exchanges, bindings and policies, from or into this vhost."`
}

type exportDefinitions struct {
	Part
	File string `arg:"" default:"-" predictor:"file" help:"The file to write. Default: standard output."`
}

func (c *exportDefinitions) Run(s *Session) error {
	var document json.RawMessage
	s.api.Timeout = remote.LongTimeout
	if err := console.While("Exporting", func() error { return s.api.Get(Scope(c.Part).all("definitions"), &document) }); err != nil {
		return orNoVhost(err, c.Vhost)
	}
	if c.File == "-" {
		return printJSON(document)
	}
	if err := saveJSON(c.File, document); err != nil {
		return fmt.Errorf("write %s: %w", c.File, err)
	}
	return s.done("Wrote %s.", c.File)
}

// saveJSON replaces a file whole, so that a failure spares the last backup. Only its owner can read it.
func saveJSON(path string, document json.RawMessage) error {
	// A link or a device, such as /dev/stdout, is to be written to, not replaced.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		return errors.Join(console.JSON(file, document, "  "), file.Close())
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".definitions-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(console.JSON(file, document, "  "), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

type importDefinitions struct {
	Part
	File   string `arg:"" predictor:"file" help:"The file to read, or - for standard input."`
	DryRun bool   `help:"Check the file against the cluster, and change nothing."`
}

func (c *importDefinitions) Run(s *Session) error {
	file, err := console.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	// The node gets the file as it is, so that its errors name the right lines.
	var content bytes.Buffer
	document, err := definitions.Parse(io.TeeReader(file, &content))
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	route := Scope(c.Part).all("definitions")
	route.Query.Set("dry_run", fmt.Sprint(c.DryRun))
	result := struct {
		Unsupported []string `json:"unsupported"`
	}{[]string{}}
	s.api.Timeout = remote.LongTimeout
	if err := console.While("Importing", func() error { return s.api.Do(http.MethodPost, route, content.Bytes(), &result) }); err != nil {
		return fmt.Errorf("%s: %w", c.File, orNoVhost(err, c.Vhost))
	}
	if s.JSON {
		return printJSON(result)
	}
	for _, item := range result.Unsupported {
		console.Note("warning: %s", item)
	}
	outcome := "Imported"
	if c.DryRun {
		outcome = "Nothing was changed. Checked"
	}
	return console.Say("%s a file of %s, %s, %s, %s and %s, with %s.", outcome,
		console.Count(len(document.Vhosts), "vhost"), console.Count(len(document.Users), "user"), console.Count(len(document.Queues), "queue"),
		console.Count(len(document.Exchanges), "exchange"), console.Count(len(document.Bindings), "binding"), console.Count(len(result.Unsupported), "warning"))
}
