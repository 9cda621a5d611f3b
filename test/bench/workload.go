package main

import (
	"context"
	_ "embed"
	"encoding/csv"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/roostmq/roost/test/load/generator"
)

var (
	//go:embed workloads.tsv
	coreWorkloads string
	//go:embed wide.tsv
	wideWorkloads string
)

// workloads makes a case of each row of a table.
func workloads(table string) (cases []*benchCase, err error) {
	reader := csv.NewReader(strings.NewReader(table))
	reader.Comma, reader.Comment, reader.FieldsPerRecord = '\t', '#', 6
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		c, err := workload(row[0], row[1], row[2], row[3], row[4], row[5])
		if err != nil {
			return nil, fmt.Errorf("workload %s: %w", row[0], err)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

func workload(name, nodes, queueType, figure, times, flags string) (_ *benchCase, err error) {
	c := &benchCase{name: name, goals: []goal{{figure: figure, kind: timesBetter}}}
	if c.shape.nodes, err = strconv.Atoi(nodes); err != nil {
		return nil, err
	}
	if c.goals[0].bound, err = strconv.ParseFloat(times, 64); err != nil {
		return nil, err
	}
	if c.shape.tls, err = applyFlags(new(generator.Defaults()), flags); err != nil {
		return nil, err
	}
	c.run = func(ctx context.Context, t *trial) (figures, error) {
		config := t.load()
		if t.broker == rabbitMQ {
			config.Type = queueType
		}
		if _, err := applyFlags(&config, flags); err != nil {
			return nil, err
		}
		if c.shape.tls {
			config.URLs, config.Trust = []string{"amqps://guest:guest@" + t.tlsAddr + "/"}, t.trust
		}
		for _, n := range []*int{&config.Queues, &config.Publishers, &config.Consumers} {
			if *n > 1 { // Several stay several, since that changes what is checked.
				*n = max(2, t.scaled(*n))
			}
		}
		return generator.Measure(ctx, config)
	}
	return c, nil
}

// applyFlags changes config as test/load would, and says whether -tls was given.
func applyFlags(config *generator.Config, flags string) (tls bool, err error) {
	set := flag.NewFlagSet("load", flag.ContinueOnError)
	config.Bind(set)
	set.BoolVar(&tls, "tls", false, "connect with TLS")
	if err := set.Parse(strings.Fields(flags)); err != nil {
		return false, err
	}
	return tls, config.Validate()
}
