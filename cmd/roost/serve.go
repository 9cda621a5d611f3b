package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"syscall"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cmd/roost/server"
)

func (s *serveCommand) Run() error {
	config, err := s.serverConfig()
	if err != nil {
		return err
	}
	tuneRuntime(config)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if s.Supervised {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}
	node, err := server.Start(config)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case err = <-node.Failed():
	}
	stop() // A second signal ends the process at once.
	return errors.Join(err, node.Stop())
}

func (s *serveCommand) serverConfig() (server.Config, error) {
	memory, memoryErr := s.MemoryLimit.bytes()
	tlsConfig, tlsErr := s.TLS.load()
	logger, logErr := s.logger()
	document, definitionsErr := s.definitions()
	var proxies []netip.Prefix
	for _, n := range s.ProxyProtocolFrom {
		proxies = append(proxies, netip.Prefix(n))
	}
	return server.Config{
		Cluster: cluster.Config{
			Name:            s.NodeName,
			Zone:            s.Zone,
			DataDir:         s.DataDir,
			ClusterAddr:     s.ClusterAddr,
			AdvertiseAddr:   s.AdvertiseAddr,
			Join:            s.Join,
			BootstrapExpect: s.BootstrapExpect,
			Replicas:        s.Replicas,
			Secret:          s.ClusterSecret,
			FailureTimeout:  s.FailureTimeout,
			MemoryLimit:     memory,
			DiskFreeLimit:   int64(s.DiskFreeLimit),
			Version:         version,
			Logger:          logger,
		},
		Listen: server.Addrs{
			AMQP:  string(s.AMQPAddr),
			AMQPS: string(s.TLS.AMQPAddr),
			HTTP:  string(s.HTTPAddr),
			HTTPS: string(s.TLS.HTTPAddr),
			Debug: string(s.DebugAddr),
		},
		TLS:             tlsConfig,
		Proxies:         proxies,
		Definitions:     document,
		DefaultUser:     s.DefaultUser,
		DefaultPass:     s.DefaultPass,
		ConsumerTimeout: s.ConsumerTimeout,
	}, errors.Join(memoryErr, tlsErr, logErr, definitionsErr)
}

func (s *serveCommand) definitions() (*definitions.Document, error) {
	if s.Definitions == "" {
		return nil, nil
	}
	file, err := os.Open(s.Definitions)
	if err != nil {
		return nil, fmt.Errorf("--definitions: %w", err)
	}
	defer file.Close()
	document, err := definitions.Parse(file)
	if err != nil {
		return nil, fmt.Errorf("--definitions: %s: %w", s.Definitions, err)
	}
	return document, nil
}

func (s *serveCommand) logger() (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(s.LogLevel)); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: level}
	if s.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
}
