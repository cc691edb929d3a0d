package view

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// PlannedBatches describes every batch of a release whose status has its targets. nodes is as for plan.FromStatus.
func PlannedBatches(br *api.BatchRelease, nodes [][]map[string]string) ([]PlannedBatch, error) {
	o, err := outlineOf(br, nodes)
	if err != nil {
		return nil, err
	}
	batches := make([]PlannedBatch, o.plan.Total())
	for i := range batches {
		batches[i] = o.batch(int32(i + 1))
	}
	return batches, nil
}

// outline describes a release's batches one at a time.
type outline struct {
	br   *api.BatchRelease
	plan plan.Plan
}

func outlineOf(br *api.BatchRelease, nodes [][]map[string]string) (outline, error) {
	made, err := plan.FromStatus(br.EffectiveSpec(), &br.Status, nodes)
	return outline{br, made}, err
}

// pods is how many are done once a batch is, over all targets. After a node selector that depends on the nodes,
// which a status does not have.
func (o outline) pods(number int32) string {
	listed := o.br.EffectiveStrategy().Batches
	if slices.ContainsFunc(listed[:min(int(number), len(listed))], func(b api.Batch) bool { return len(b.NodeSelector) > 0 }) {
		if number == o.br.Status.TotalBatches {
			return "all"
		}
		return "?"
	}
	var due int32
	for i := range o.br.Spec.Targets {
		due += o.due(number, i)
	}
	return fmt.Sprint(due)
}

// due never falls below the pods that were new from the start, as in a release that was stopped and is taken up again.
func (o outline) due(number int32, target int) int32 {
	status := releasestatus.Target(&o.br.Status, target)
	return max(o.plan.Batch(number).Steps[target].Due, min(status.LeftAlone, status.Size))
}

// weighted reports whether a target's weights count. They do not with no new version, or with no route.
func (o outline) weighted(target int) bool {
	status := releasestatus.Target(&o.br.Status, target)
	return o.plan.Routed(target) && status.NewRevision != status.StableRevision && (status.Routing == nil || len(status.Routing.Routes) > 0)
}

// batch describes the batch with a number.
func (o outline) batch(number int32) PlannedBatch {
	planned := o.plan.Batch(number)
	batch := PlannedBatch{
		Number: number, Implicit: planned.Implicit, Bake: metav1.Duration{Duration: planned.Bake},
		Gates: planned.Gates, NodeSelector: planned.Nodes,
	}
	for _, check := range o.br.EffectiveStrategy().Checks {
		if check.At != api.AtEnd && plan.Asks(*o.br.EffectiveStrategy(), check, number) {
			batch.Checks = append(batch.Checks, PlannedCheck{check.Name, check.At})
		}
	}
	for i, step := range planned.Steps {
		if !step.Moves {
			continue
		}
		shown := Step{Target: o.br.Spec.Targets[i].String(), From: o.due(number-1, i), To: o.due(number, i), MaxInFlight: step.MaxInFlight}
		if o.weighted(i) {
			shown.Weight, batch.Match, batch.Mirror = &step.Weight, planned.Match, planned.Mirror
		}
		batch.Steps = append(batch.Steps, shown)
	}
	return batch
}
