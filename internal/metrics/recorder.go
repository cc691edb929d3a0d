// Package metrics reports on releases and policies to Prometheus.
package metrics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

var (
	actions = []api.Action{api.ActionUpdate, api.ActionRollback, api.ActionRestart, api.ActionScale, api.ActionCreate}
	results = []api.Result{api.ResultSucceeded, api.ResultRolledBack, api.ResultCanceled, api.ResultSuperseded, api.ResultFailed}
)

// Recorder counts what happens to releases.
type Recorder struct {
	outcomes outcomes
	finished *prometheus.CounterVec
	batches  *prometheus.HistogramVec

	notifications notifications
}

// Register adds the metrics of releases to a registry. Gauges are read from reader, which should be a cache,
// at each scrape. They cover the releases for which inShard is true (it must not change them), and are
// reported only once elected is closed, so that a standby adds nothing.
func Register(registry prometheus.Registerer, reader client.Reader, inShard func(*api.BatchRelease) bool, elected <-chan struct{}) (*Recorder, error) {
	r := &Recorder{
		outcomes: newOutcomes(),
		finished: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kiln_releases_finished_total",
			Help: "Releases that have finished.",
		}, []string{"action", "result"}),
		batches: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "kiln_batch_duration_seconds",
			Help:    "Time from a batch's start until it passed or was skipped, with its bake and gates.",
			Buckets: []float64{5, 15, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 24 * 3600},
		}, []string{"result"}),
		notifications: newNotifications(),
	}
	// increase() misses the first event of a series that did not start at zero.
	for _, action := range actions {
		for _, result := range results {
			r.finished.WithLabelValues(string(action), string(result))
		}
	}
	r.batches.WithLabelValues(string(api.BatchPassed))
	r.batches.WithLabelValues(string(api.BatchSkipped))
	for _, collector := range []prometheus.Collector{r.finished, r.batches, r.notifications, &gauges{reader: reader, inShard: inShard, elected: elected}} {
		if err := registry.Register(collector); err != nil {
			return nil, fmt.Errorf("registering metrics: %w", err)
		}
	}
	return r, r.outcomes.register(registry)
}

// Observe counts what a successful write of a release's status has changed.
func (r *Recorder) Observe(before, after *api.BatchRelease) {
	r.notifications.observe(before, after)
	if !before.Finished() && after.Finished() {
		r.finished.WithLabelValues(string(cmp.Or(after.Spec.Action, api.ActionUpdate)), string(after.Status.Result)).Inc()
	}
	r.outcomes.observe(before, after)
	for _, batch := range after.Status.Batches {
		counted := slices.ContainsFunc(before.Status.Batches, func(b api.BatchStatus) bool {
			return b.Number == batch.Number && b.EndTime != nil
		})
		if !counted && batch.StartTime != nil && batch.EndTime != nil {
			// The two times may come from different machines' clocks.
			r.batches.WithLabelValues(string(batch.Result)).Observe(max(0, batch.EndTime.Sub(batch.StartTime.Time).Seconds()))
		}
	}
}
