package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	idleFor = 5 * time.Second
	// idleBytes is the most that an idle operator allocates in that time: a scrape of its metrics, and a few watch events.
	idleBytes = 1 << 20
	// worthFreeing is how much must have been allocated since the last time.
	worthFreeing = 4 << 20
)

// freeMemoryWhenIdle gives back to the system what a spell of work has left. Go would keep twice the live heap for good, and
// after a burst of releases it would take minutes to come down to that.
func freeMemoryWhenIdle(ctx context.Context) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastTick, atLastFree uint64
	for ticks := time.Tick(idleFor); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-atLastTick < idleBytes && allocated-atLastFree > worthFreeing {
			debug.FreeOSMemory()
			atLastFree = allocated
		}
		atLastTick = allocated
	}
}
