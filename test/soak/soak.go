// Package soak runs random releases on a sandbox while it injects faults, and checks Kiln's promises.
//
// The work is divided into stories. A story is a namespace with a few workloads and a few releases of them,
// drawn from the seed and the story's number. Several lanes play stories at once, beside one source of
// faults that hits them all.
package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// Options bound a run.
type Options struct {
	Seed uint64
	// Releases is how many to make. The stories under way at that count are played to their end.
	Releases int
	Lanes    int
	// MostPods is the greatest size of a workload.
	MostPods int
	// Webhook has the admission rules run as a webhook, as on Kubernetes 1.35.
	Webhook bool
	// Story, if not 0, is the only one to play, again and again.
	Story int
	// Patience is how long a story waits with nothing happening before it calls that stuck.
	Patience time.Duration
	// Transcripts, if set, is a directory that gets the whole record of each story with a finding.
	Transcripts string
	// Log gets each finding as it is made, and a line now and then.
	Log io.Writer
}

// Run plays stories until enough releases are made. An error means that the run itself broke down, or that
// the context ended first.
func Run(ctx context.Context, options Options) (report *Report, err error) {
	report = newReport(options)
	if options.MostPods < 3 {
		return report, fmt.Errorf("workloads need room for 3 pods, and have %d", options.MostPods)
	}
	r, err := newRig(ctx, options, report)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, r.close()) }()

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	played := make(chan struct{})
	var faults, lanes sync.WaitGroup
	faults.Go(func() {
		if err := r.injectFaults(ctx, played); err != nil {
			abort(err)
		}
	})
	var stories atomic.Int64
	for range options.Lanes {
		lanes.Go(func() {
			for ctx.Err() == nil && report.Count(releasesMade) < options.Releases {
				newStory(r, int(stories.Add(1))).play(ctx)
			}
		})
	}
	lanes.Wait()
	close(played)
	faults.Wait()
	return report, context.Cause(ctx)
}
