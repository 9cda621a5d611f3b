package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/roostmq/roost/cmd/roost/server"
)

const (
	// softLimitPercent makes the garbage collector work harder before the memory alarm is reached.
	softLimitPercent = 85
	// minSoftLimit keeps a tiny --memory-limit from having the collector run without pause.
	minSoftLimit = 48 << 20

	// With the profiler on, so much blocking, and so many contended locks, make one sample.
	blockSample = 100 * time.Microsecond
	mutexSample = 10
)

// tuneRuntime makes the settings that belong to the whole process.
func tuneRuntime(config server.Config) {
	logger := config.Cluster.Logger
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(config.Cluster.MemoryLimit/100*softLimitPercent, minSoftLimit))
	}
	logger.Debug("garbage collector", "soft_limit", debug.SetMemoryLimit(-1))
	if err := relaxTimers(); err != nil {
		logger.Debug("timer slack is unchanged", "error", err)
	}
	if config.Listen.Debug != "" {
		runtime.SetBlockProfileRate(int(blockSample))
		runtime.SetMutexProfileFraction(mutexSample)
	} else {
		runtime.MemProfileRate = 0 // Otherwise nearly every large entry records a stack that nobody can read.
	}
}
