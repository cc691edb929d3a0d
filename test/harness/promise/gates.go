package promise

import (
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

func (j *judge) checkGates(r *release) {
	if approved := r.Spec.Approved; approved != nil {
		r.opened = max(r.opened, position(approved.Batch, approved.Gate))
	}
	r.promoted = r.promoted || r.Spec.Promote
	reached := position(r.Status.BegunBatches, api.GateStart)
	if succeeds(r.BatchRelease) {
		reached = position(r.Status.BegunBatches, api.GateFinish)
	}
	for batch := max(1, int32(r.passed/len(gateOrder))); batch <= r.Status.BegunBatches && !r.promoted; batch++ {
		for _, gate := range gatesOf(*r.EffectiveStrategy(), batch) {
			skipped := gate != api.GateStart && slices.Contains(r.Spec.Skip, batch)
			if at := position(batch, gate); at > max(r.passed, r.opened) && at <= reached && !skipped {
				j.breach(1, "release %s went past the %s gate of batch %d, which nobody opened", r.Name, gate, batch)
			}
		}
	}
	r.passed = max(r.passed, reached)
}

var gateOrder = []api.Gate{api.GateStart, api.GateTraffic, api.GateFinish}

// position numbers the gates of all batches in the order in which a release meets them.
func position(batch int32, gate api.Gate) int {
	if gate == "" {
		gate = api.GateFinish
	}
	return int(batch)*len(gateOrder) + slices.Index(gateOrder, gate)
}

func gatesOf(strategy api.Strategy, batch int32) []api.Gate {
	if int(batch) <= len(strategy.Batches) {
		return strategy.Batches[batch-1].Gates
	}
	if strategy.Rest != nil {
		return strategy.Rest.Gates
	}
	return nil
}
