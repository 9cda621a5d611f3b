package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/roostmq/roost/test/load/generator"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}

func run() error {
	config := generator.Defaults()
	config.Bind(flag.CommandLine)
	patience := flag.Duration("timeout", 9*time.Minute, "time allowed beyond -warmup and -time")
	flag.Parse()
	if config.Mode == generator.Both && !config.Keep {
		config.Name += strconv.Itoa(os.Getpid()) // Several generators may share a broker.
	}
	ctx, cancel := context.WithTimeout(context.Background(), config.Warmup+config.Length+*patience)
	defer cancel()
	figures, err := generator.Measure(ctx, config)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(figures)
}
