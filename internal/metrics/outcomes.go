package metrics

import (
	"errors"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
)

var batchFailureReasons = []string{
	api.ReasonBadPods, api.ReasonDeadlineExceeded, api.ReasonCheckFailed, api.ReasonCanaryDeleted, api.ReasonSizeChanged,
	api.ReasonNoNodes, api.ReasonInvalidStrategy,
}

// outcomes counts how long releases took, why batches failed, and what checks answered.
type outcomes struct {
	durations     *prometheus.HistogramVec
	batchFailures *prometheus.CounterVec
	attempts      *prometheus.CounterVec
}

func newOutcomes() outcomes {
	o := outcomes{
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "kiln_release_duration_seconds",
			Help:    "Time from a release's start until it finished, with its gates.",
			Buckets: []float64{15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 2 * 3600, 4 * 3600, 12 * 3600, 24 * 3600, 7 * 24 * 3600},
		}, []string{"result"}),
		batchFailures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kiln_batch_failures_total",
			Help: "Times that a batch has failed.",
		}, []string{"reason"}),
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kiln_check_attempts_total",
			Help: "Attempts of checks that Passed, Failed or ended in an Error.",
		}, []string{"kind", "result"}),
	}
	for _, result := range results {
		o.durations.WithLabelValues(string(result))
	}
	for _, reason := range batchFailureReasons {
		o.batchFailures.WithLabelValues(reason)
	}
	for _, kind := range check.Kinds {
		o.addAttempts(kind.Field, api.CheckStatus{}, api.CheckStatus{})
	}
	return o
}

func (o outcomes) register(registry prometheus.Registerer) error {
	return errors.Join(registry.Register(o.durations), registry.Register(o.batchFailures), registry.Register(o.attempts))
}

func (o outcomes) observe(before, after *api.BatchRelease) {
	if s := after.Status; !before.Finished() && after.Finished() && s.StartTime != nil && s.CompletionTime != nil {
		o.durations.WithLabelValues(string(s.Result)).Observe(max(0, s.CompletionTime.Sub(s.StartTime.Time).Seconds()))
	}
	for _, batch := range after.Status.Batches {
		// A retry starts the batch's record again.
		var was api.BatchStatus
		if i := slices.IndexFunc(before.Status.Batches, func(b api.BatchStatus) bool { return b.Number == batch.Number && b.Retries == batch.Retries }); i >= 0 {
			was = before.Status.Batches[i]
		}
		if batch.Result == api.BatchFailed && was.Result != api.BatchFailed {
			o.batchFailures.WithLabelValues(batch.Reason).Inc()
		}
		o.observeChecks(after, was.Checks, batch.Checks)
	}
	o.observeChecks(after, before.Status.EndChecks, after.Status.EndChecks)
}

func (o outcomes) observeChecks(r *api.BatchRelease, before, after []api.CheckStatus) {
	for _, is := range after {
		var was api.CheckStatus
		if i := slices.IndexFunc(before, func(s api.CheckStatus) bool { return s.Name == is.Name && s.At == is.At && s.Asked <= is.Asked }); i >= 0 {
			was = before[i]
		}
		if i := slices.IndexFunc(r.EffectiveStrategy().Checks, func(c api.Check) bool { return c.Name == is.Name }); i >= 0 {
			o.addAttempts(check.FieldOf(r.EffectiveStrategy().Checks[i]), was, is)
		}
	}
}

func (o outcomes) addAttempts(kind string, was, is api.CheckStatus) {
	for result, more := range map[string]int32{"Passed": is.Passes - was.Passes, "Failed": is.Failures - was.Failures, "Error": is.Errors - was.Errors} {
		o.attempts.WithLabelValues(kind, result).Add(float64(max(more, 0)))
	}
}
