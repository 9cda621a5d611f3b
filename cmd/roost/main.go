package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/alecthomas/kong"

	"github.com/roostmq/roost/cmd/roost/console"
	"github.com/roostmq/roost/cmd/roost/demo"
	"github.com/roostmq/roost/cmd/roost/local"
	"github.com/roostmq/roost/cmd/roost/migrate"
	"github.com/roostmq/roost/cmd/roost/operate"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

type commands struct {
	Serve serveCommand `cmd:"" group:"Run:" help:"Run one node."`
	Dev   local.Dev    `cmd:"" group:"Run:" help:"Run a cluster on this machine, for development."`
	Demo  demo.Command `cmd:"" group:"Run:" help:"Take a short tour of a throwaway cluster."`

	Status      operate.Status      `cmd:"" group:"Operate:" help:"Show the cluster's nodes, totals and work under way."`
	Health      operate.Health      `cmd:"" group:"Operate:" help:"Exit with status 0 if a node is ready. Needs no login."`
	Queues      operate.Queues      `cmd:"" group:"Operate:" help:"List, show, declare, purge and delete queues."`
	Consumers   operate.Consumers   `cmd:"" group:"Operate:" help:"List consumers, and what holds each back."`
	Connections operate.Connections `cmd:"" group:"Operate:" help:"List and close client connections."`
	Users       operate.Users       `cmd:"" group:"Operate:" help:"Manage users and their permissions."`
	Vhosts      operate.Vhosts      `cmd:"" group:"Operate:" help:"Manage virtual hosts."`
	Policies    operate.Policies    `cmd:"" group:"Operate:" help:"Manage policies."`
	Definitions operate.Definitions `cmd:"" group:"Operate:" help:"Export and import definitions, in RabbitMQ's form."`
	Cluster     clusterCommand      `cmd:"" group:"Operate:" help:"Drain and remove nodes, move leaders, rebalance and recover."`

	Publish operate.Publish `cmd:"" group:"Messages:" help:"Publish messages, and wait until they are confirmed."`
	Consume operate.Consume `cmd:"" group:"Messages:" help:"Print a queue's messages, and remove them."`
	Peek    operate.Peek    `cmd:"" group:"Messages:" help:"Show a queue's messages, and change nothing."`
	Migrate migrate.Command `cmd:"" group:"Messages:" help:"Move waiting messages here from another AMQP broker."`

	Completion completionCommand `cmd:"" group:"Other:" help:"Print the line that sets up completion in your login shell."`
	Version    versionCommand    `cmd:"" group:"Other:" help:"Print the version and commit."`

	ShowVersion kong.VersionFlag `name:"version" help:"Print the version and commit."`
}

type clusterCommand struct {
	operate.Cluster
	Recover recoverCommand `cmd:"" help:"Make a stopped node a cluster of one, when the majority is lost for good."`
}

type recoverCommand struct {
	Config string `env:"ROOST_CONFIG" placeholder:"FILE" predictor:"file" help:"The node's TOML file, for its data-dir."`
	operate.Recover
}

// BeforeResolve is kong's hook for adding a source of values.
func (*recoverCommand) BeforeResolve(ctx *kong.Context) error { return useConfigFile(ctx) }

func newParser(into *commands) *kong.Kong {
	return kong.Must(into,
		kong.Name("roost"),
		kong.Description("A clustered AMQP 0-9-1 message broker."),
		kong.PostBuild(limitVariables),
		kong.DefaultEnvars("ROOST"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"state": filepath.Join(xdg.StateHome, "roost"), "version": versionLine()},
	)
}

// limitVariables leaves a variable for every flag only to serve and dev. Other
// commands have those that they name: no ROOST_YES can answer for the user.
func limitVariables(k *kong.Kong) error {
	return kong.Visit(k.Model, func(item kong.Visitable, next kong.Next) error {
		if node, ok := item.(*kong.Node); ok && (node.Name == "serve" || node.Name == "dev") {
			return nil
		}
		if flag, ok := item.(*kong.Flag); ok && len(flag.Envs) == 0 && flag.Name != "help" {
			flag.Envs = []string{"-"}
		}
		return next(nil)
	})
}

func main() {
	args := os.Args[1:]
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(1, len(args)):], "--help")
	}
	parser := newParser(new(commands))
	answerCompletion(parser)
	selected, err := parser.Parse(args)
	if usage, ok := errors.AsType[*kong.ParseError](err); ok && usage.Context != nil {
		command := parser.Model.Node
		if usage.Context.Selected() != nil {
			command = usage.Context.Selected()
		}
		err = fmt.Errorf("%w\nSee `%s --help`.", err, command.FullPath()) //nolint:staticcheck // It is the last that is printed.
	}
	exitOn(err, exitUsage)
	exitOn(selected.Run(), exitFailure)
}

func exitOn(err error, status int) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "roost: error:", console.EscapeLines(err.Error()))
		os.Exit(status)
	}
}
