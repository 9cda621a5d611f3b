package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/roostmq/roost/cmd/roost/console"
)

const maxNodes = 9

// Dev is roost dev.
type Dev struct {
	Layout
	DataDir string `placeholder:"DIR" type:"path" predictor:"dir" default:"${state}" help:"The cluster keeps its data in dev-NODES under this directory. Default: ${default}."`
}

// Validate is kong's hook.
func (d *Dev) Validate() error {
	if d.Nodes < 1 || d.Nodes > maxNodes {
		return fmt.Errorf("--nodes: want 1 to %d", maxNodes)
	}
	return nil
}

func (d *Dev) Run() error {
	ctx, stop := console.UntilInterrupt()
	defer stop()
	// Each size has its own directory: a cluster cannot restart with most of its members missing.
	dir := filepath.Join(d.DataDir, fmt.Sprintf("dev-%d", d.Nodes))
	fmt.Printf("Starting %s. Data and logs are in %s\n", console.Count(d.Nodes, "node"), dir)
	cluster, err := Start(ctx, d.Layout, dir, os.Environ())
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer cluster.Stop()
	printURLs(cluster.Nodes)

	for range cluster.Nodes {
		node := <-cluster.exits
		if ctx.Err() != nil {
			fmt.Println("Stopping.")
			return nil
		}
		fmt.Printf("%s has stopped (%s). To bring it back:\n  %s\n", node.Name, node.process.ProcessState, node.commandLine())
	}
	return errors.New("every node has stopped")
}

func printURLs(nodes []*Node) {
	login := "guest:guest"
	if user := os.Getenv("ROOST_DEFAULT_USER"); user != "" {
		login = user + ":PASSWORD"
	}
	table := console.NewTable("NODE", "AMQP", "WEB UI AND API", "PID")
	for _, node := range nodes {
		table.Row(node.Name, "amqp://"+login+"@"+node.AMQPAddr()+"/", "http://"+node.HTTPAddr()+"/", node.process.Process.Pid)
	}
	fmt.Printf("\n%s\nThe cluster is ready. Press Ctrl-C to stop it.\n", table)
}
