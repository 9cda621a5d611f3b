package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// options are the command's flags.
type options struct {
	only, jsonPath, baselinePath, dir, launcher string
	runs, port                                  int
	scale                                       float64
	warmup, length, rest, soak                  time.Duration
	fresh, long, list                           bool
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseOptions() (o options, err error) {
	flag.StringVar(&o.only, "only", "", "run one `broker`: roost or rabbitmq")
	flag.StringVar(&o.jsonPath, "json", "bin/bench.json", "`file` for all figures, rewritten after each case")
	flag.StringVar(&o.baselinePath, "baseline", "", "run Roost alone, and take RabbitMQ's figures from this earlier -json `file`")
	flag.StringVar(&o.dir, "dir", "", "`directory` for the brokers' data (default: the one for temporary files)")
	flag.StringVar(&o.launcher, "rabbitmq", "test/peers/rabbitmq", "the `script` that starts RabbitMQ")
	flag.IntVar(&o.port, "port", 7500, "RabbitMQ uses ports from this one to 300 above it")
	flag.IntVar(&o.runs, "n", 1, "runs of each case")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the numbers of messages, queues and connections; goals are judged only at 1")
	flag.DurationVar(&o.warmup, "warmup", time.Second, "unmeasured time before each timed measurement")
	flag.DurationVar(&o.length, "time", 2*time.Second, "length of each timed measurement")
	flag.DurationVar(&o.rest, "rest", 3*time.Second, "time for nodes to come to rest before their idle use is read")
	flag.DurationVar(&o.soak, "soak", 30*time.Second, "length of the soak case")
	flag.BoolVar(&o.fresh, "fresh", false, "start a new cluster for every case")
	flag.BoolVar(&o.long, "long", false, "have RabbitMQ run the cases that take it minutes")
	flag.BoolVar(&o.list, "list", false, "list the cases and their goals, and run nothing")
	flag.Parse()
	switch {
	case !slices.Contains([]string{"", roost, rabbitMQ}, o.only):
		return o, errors.New("-only must be roost or rabbitmq")
	case o.runs < 1 || o.scale <= 0 || o.length <= 0 || o.soak <= 0:
		return o, errors.New("-n, -scale, -time and -soak must be above 0")
	case o.baselinePath != "" && o.only == rabbitMQ:
		return o, errors.New("-baseline runs Roost alone, so it cannot go with -only rabbitmq")
	case o.baselinePath != "":
		o.only = roost
	}
	return o, nil
}

func run() error {
	o, err := parseOptions()
	if err != nil {
		return err
	}
	names := flag.Args()
	if len(names) == 0 && o.list {
		names = []string{"all"}
	} else if len(names) == 0 {
		names = []string{"core"}
	}
	cases, err := choose(names)
	if err != nil {
		return err
	}
	if o.list {
		return list(os.Stdout, cases)
	}
	results, err := newReport(o, cases)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err = runAll(ctx, o, results)
	return errors.Join(err, results.print(os.Stdout), results.verdict())
}
