package main

import (
	"context"
	"errors"
	"io/fs"

	"github.com/roostmq/roost/test/load/generator"
)

func coldDrainCase() *benchCase {
	return &benchCase{name: "cold-drain", shape: threeNodes, run: coldDrain, goals: []goal{{"msgs_per_s", timesBetter, 1}}}
}

// coldDrain consumes a backlog of about 500 MB after dropping the nodes' files from the page cache.
func coldDrain(ctx context.Context, t *trial) (figures, error) {
	config := t.filling(t.scaled(30_000), 16<<10)
	if _, err := t.fill(ctx, config, int(config.Count)); err != nil {
		return nil, err
	}
	var failure error
	for _, m := range t.members {
		m.eachFile(func(path string) {
			if err := evict(path); !errors.Is(err, fs.ErrNotExist) {
				failure = errors.Join(failure, err)
			}
		})
	}
	if failure != nil {
		return nil, failure
	}
	config.Mode, config.Prefetch, config.AckEvery = generator.Drain, 500, 50
	measured, err := generator.Measure(ctx, config)
	if err != nil {
		return nil, err
	}
	return measured, errors.Join(t.awaitDepth(ctx, config.Queue(0), 0), config.Delete(ctx))
}
