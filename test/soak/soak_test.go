package soak_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kiln-operator/kiln/test/soak"
)

var (
	options = soak.Options{Log: os.Stdout}
	limit   = flag.Duration("soak.limit", 10*time.Minute, "the time after which the run is given up")
)

func init() {
	flag.Uint64Var(&options.Seed, "soak.seed", 1, "the seed of all random choices")
	flag.IntVar(&options.Releases, "soak.releases", 12, "how many releases to make")
	flag.IntVar(&options.Lanes, "soak.lanes", 4, "how many stories to play at once")
	flag.IntVar(&options.MostPods, "soak.pods", 7, "the greatest size of a workload")
	flag.BoolVar(&options.Webhook, "soak.webhook", false, "run the admission rules as a webhook")
	flag.IntVar(&options.Story, "soak.story", 0, "the only story to play")
	flag.DurationVar(&options.Patience, "soak.patience", 3*time.Minute, "how long to wait before calling anything stuck")
	flag.StringVar(&options.Transcripts, "soak.transcripts", "", "a directory for the whole record of each story with a finding")
}

// TestSoak is a short run by default. make soak gives it the flags of a long one.
func TestSoak(t *testing.T) {
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
	ctx, cancel := context.WithTimeoutCause(t.Context(), *limit, fmt.Errorf("the run was given up after %s", *limit))
	defer cancel()

	report, err := soak.Run(ctx, options)
	fmt.Print("\n", report)
	if err != nil {
		t.Error(err)
	}
	for _, finding := range report.Findings() {
		t.Error(finding)
	}
}
