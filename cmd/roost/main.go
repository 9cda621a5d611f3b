package main

import (
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/alecthomas/kong"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run one node."`
	Dev     devCommand     `cmd:"" help:"Run a cluster on this machine, for development."`
	Version versionCommand `cmd:"" help:"Print the version and commit."`

	ShowVersion kong.VersionFlag `name:"version" env:"-" help:"Print the version and commit."`
}

func newParser(into *commands) *kong.Kong {
	return kong.Must(into,
		kong.Name("roost"),
		kong.Description("A clustered AMQP 0-9-1 message broker."),
		kong.DefaultEnvars("ROOST"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"state": filepath.Join(xdg.StateHome, "roost"), "version": versionLine()},
	)
}

func main() {
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parser := newParser(new(commands))
	selected, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	parser.FatalIfErrorf(selected.Run())
}
