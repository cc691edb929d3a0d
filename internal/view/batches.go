package view

import (
	"fmt"
	"slices"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Batch is a batch of a release that has started.
type Batch struct {
	Number int32
	State  State
	// Pods is how many are done once the batch is. Where that depends on nodes, it is "?" or "all".
	Pods string
	// Requests is what the new pods get, or empty with no routing.
	Requests string
	// Plan is its gates, checks and bake.
	Plan string
	// Checks leaves out those that passed before the previous batch.
	Checks  []Check
	BadPods []api.BadPod
}

// BatchesAround describes up to limit batches around the current one, and counts those after them.
// A release may have a batch for each of thousands of pods.
func BatchesAround(br *api.BatchRelease, limit int32, now time.Time) (batches []Batch, more int32) {
	s := &br.Status
	if s.TotalBatches <= 0 || len(s.Targets) == 0 {
		return nil, 0
	}
	// A strategy that was edited into one with no plan still has the batches that have run.
	outline, err := outlineOf(br, nil)
	first := max(min(s.CurrentBatch-limit/2, s.TotalBatches-limit+1), 1)
	last := min(first+limit-1, s.TotalBatches)
	for n := first; n <= last; n++ {
		var planned PlannedBatch
		batch := Batch{Number: n}
		if err == nil {
			planned = outline.batch(n)
			batch.Pods, batch.Requests, batch.Plan = outline.pods(n), planned.requests(), planned.Describe()
		}
		if i := slices.IndexFunc(s.Batches, func(b api.BatchStatus) bool { return b.Number == n }); i >= 0 {
			reached := s.Batches[i]
			batch.State, batch.Pods, batch.BadPods = batchState(s, reached, planned.Bake.Duration, now), fmt.Sprint(reached.Due), reached.BadPods
			for _, check := range reached.Checks {
				if n >= s.CurrentBatch-1 || check.Result != api.CheckPassed {
					batch.Checks = append(batch.Checks, Check{checkState(check), valuesOf(check, br.EffectiveStrategy().Checks)})
				}
			}
		} else if n < s.CurrentBatch {
			batch.State.Text = "Done"
		}
		batches = append(batches, batch)
	}
	return batches, s.TotalBatches - last
}

func batchState(s *api.BatchReleaseStatus, b api.BatchStatus, bake time.Duration, now time.Time) State {
	state := State{string(s.Phase), MarkRunning}
	switch {
	case b.Result == api.BatchPassed:
		state = State{"Passed", MarkPassed}
		if b.StartTime != nil && b.EndTime != nil {
			state.Text += " in " + brief(b.EndTime.Sub(b.StartTime.Time).Round(time.Second))
		}
	case b.Result == api.BatchSkipped:
		state = State{"Skipped", MarkSkipped}
	case b.Result == api.BatchFailed:
		state = State{"Failed: " + b.Reason, MarkFailed}
	case s.Ending != nil:
		state = State{"Stopped", MarkStopped}
	case s.WaitingFor != nil:
		state = State{fmt.Sprintf("At the %s gate", s.WaitingFor.Gate), MarkWaiting}
	case b.BakeStartTime != nil && b.BakeEndTime == nil && b.BakeStartTime.Add(bake).After(now):
		// This machine's clock may be behind the operator's.
		left := min(b.BakeStartTime.Add(bake).Sub(now), bake)
		state.Text = "Baking, " + brief((left + time.Second - 1).Truncate(time.Second)) + " left"
	}
	if b.Retries > 0 {
		state.Text += fmt.Sprintf(" (try %d)", b.Retries+1)
	}
	return state
}
