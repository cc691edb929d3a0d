package pods

import (
	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/target"
)

// tally is a target's pods, counted against the batches begun. Group.Count fills it in.
//
// Ten pods, batches of 2 and 5, in the second batch: Due and want are 5, dueBefore and had are 2. The pairs differ
// only where a batch's number is not a number of new pods. A Scale from 4 to 6 has Due 6 and want 2.
type tally struct {
	// Begun means that a batch has been let to move this target.
	Begun bool
	// Due is the number of the latest batch begun, in pods, and dueBefore that of the batch before.
	Due, dueBefore int32
	// want is how many new pods there should be after this batch, and had how many after the one before.
	want, had int32
	// Tolerance is how many of those may be bad or missing.
	Tolerance int32
	// step is the target's part in the latest batch begun.
	step plan.Step
	// capped means that if the size grew, not every added pod would be due.
	capped bool

	// old are the pods still to be replaced. canaries are the canary's pods once the last batch has begun; until then
	// those are among new.
	new, old, canaries []target.Pod
	// started and good count the new pods that have started, and that are available. An excused pod counts as both.
	started, good int32
	// bad are the new pods whose trouble is the version's fault, and down those on a node that is down.
	bad, down []target.Pod
	// justEnded are the new pods that the kubelet has rejected or stopped in this try of the batch.
	justEnded []target.Pod
}

func (t *Target) count(mostDue int32) {
	begun, inCanary := t.status.BegunBatches, t.mover.inCanary()
	t.tally = tally{step: t.StepIn(begun), Begun: begun >= t.group.Plan.First(t.index)}
	// A pod is large, and this runs many times in a pass.
	isNew := count(t.Pods, t.mover.isNew)
	t.new, t.old = make([]target.Pod, 0, isNew), make([]target.Pod, 0, length(t.Pods)-isNew)
	for _, pod := range t.Pods {
		switch {
		case pod.NodeDown && !t.labelled(pod):
		case pod.Canary && !inCanary:
			t.canaries = append(t.canaries, pod)
		case t.mover.isNew(pod):
			t.new = append(t.new, pod)
		case t.mover.covers(pod) && !pod.NodeDown:
			t.old = append(t.old, pod)
		}
	}

	leftAlone := min(t.Status.LeftAlone, t.Status.Size)
	t.Due = max(min(t.step.Due, mostDue), leftAlone)
	t.dueBefore = max(min(t.StepIn(max(begun-1, 0)).Due, mostDue), leftAlone)
	if selector := t.group.Plan.Batch(begun).Nodes; len(selector) > 0 && t.step.Moves {
		t.Due = max(t.Due, min(t.step.Limit, t.dueOnNodes(selector)))
	}
	t.want, t.had = t.mover.wanted()
	if tolerate := t.spec.Strategy.Tolerate; tolerate != nil {
		t.Tolerance = min(plan.Count(tolerate.Pods, t.want), max(t.want-1, 0))
	}
	t.judge()
}

// dueOnNodes is how many pods are new once a batch has taken all the nodes of its selector: one for each of those
// nodes, and those that earlier batches have made elsewhere.
func (t *Target) dueOnNodes(selector api.NodeSelector) int32 {
	elsewhere := func(pod target.Pod) bool { return !pod.NodeDown && !selector.Matches(pod.NodeLabels) }
	due := count(t.new, elsewhere)
	for _, labels := range t.mover.nodes() {
		if selector.Matches(labels) {
			due++
		}
	}
	return min(due, t.Status.Size-count(t.old, elsewhere))
}

// Score measures a batch's progress: it grows as new pods appear, start and turn available, and as old ones go.
func (t *tally) Score() int32 {
	return min(length(t.new), t.want) + min(t.started, t.want) + min(t.good, t.want) - length(t.old) - max(length(t.new)-t.want, 0)
}

// Available counts the new pods that are available.
func (t *tally) Available() int32 { return count(t.new, available) }

// Unavailable is how many more should be.
func (t *tally) Unavailable() int32 { return max(t.want-t.Available(), 0) }

// WriteCounts puts the counts into the target's status.
func (t *Target) WriteCounts() {
	s := t.Status
	if !t.Visible() || t.UID != s.UID {
		return
	}
	s.Due, s.Updated, s.Ready, s.Old, s.Excess = t.Due, length(t.new), count(t.new, serving), length(t.old), 0
	if s.NewRevision != s.StableRevision {
		s.Excess = max(count(t.new, nodeUp)-t.Due, 0)
	}
	s.DownNodes = firstN(t.DownNodes, api.MaxNamesListed)
	if t.status.Ending != nil {
		s.CanaryUID = t.CanaryUID
	}
}

// EarlyTraffic counts the pods of the batch being smoked that were made without the readiness gate.
func (t *Target) EarlyTraffic() int32 {
	batch := t.status.CurrentBatch
	ungated := count(t.new, func(pod target.Pod) bool { return !pod.HasGate && (!t.labelled(pod) || pod.Batch == batch) })
	// A pod that replaces one of an earlier batch may serve at once.
	replacements := max(t.had-count(t.new, func(pod target.Pod) bool { return t.labelled(pod) && pod.Batch < batch }), 0)
	return max(ungated-replacements, 0)
}
