package pods

import (
	"cmp"
	"fmt"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/target"
)

// Move is the goal of a stage of a batch. halted means that no further pod may be moved, and atGate that the release
// waits for an approval.
func (t *Target) Move(stage Stage, halted, atGate bool) target.Goal {
	if !t.Locked() {
		return target.Goal{}
	}
	outOfTraffic := stage == Smoke && *t.status.DeferTraffic
	shrunk := t.capped && t.Status.Size < max(t.Status.StartSize, t.Status.BatchStartSize)
	// Scaled from 10 to 2 at the gate after a batch of two, all pods are due. A StatefulSet would open its partition
	// fully, and when the size grew again, every pod that came back would be new.
	wouldOpenFully := atGate && shrunk && t.Due == t.Status.Size && !t.RunsAnyRevision
	goal := target.Goal{
		Intent: target.Drive, Stable: t.Status.StableRevision, Batch: t.status.BegunBatches,
		Halt:          halted || wouldOpenFully || !t.Begun || !t.Synced,
		ReadinessGate: outOfTraffic && t.Begun,
		New:           t.Due, Limit: t.Due, Capped: t.capped, Shrunk: shrunk,
	}
	if !t.Synced {
		goal.ReadinessGate = t.Gating
		return goal
	}
	if !t.Begun {
		goal.New = t.Size
		return goal
	}

	goal.Label, goal.LetServe = t.Unlabelled(), t.mayServe(outOfTraffic)
	if t.group.Skipping() {
		goal.Batch = t.status.CurrentBatch
	}
	if t.step.Moves {
		goal.Nodes = t.group.Plan.Batch(t.status.BegunBatches).Nodes
	}
	if !goal.Halt {
		goal.Replace = names(slices.Concat(t.new, t.canaries), t.beingRetried)
	}
	goal = t.mover.move(goal, stage, t.allowed(stage))
	if t.group.changesTemplate && goal.Template == "" && !t.HasTemplate(t.Status.NewRevision) && (goal.Canary == nil || !goal.Canary.Growing) {
		// It is halted before its template is written, as while routes are prepared. The pods that are made now are stable.
		goal.ReadinessGate = false
	}
	return t.spareStablePods(goal)
}

// wantIn is how many new pods there should be at the end of a stage.
func (t *Target) wantIn(stage Stage) int32 {
	if stage != Smoke || !*t.status.DeferTraffic {
		return t.want
	}
	return min(t.want, t.had+t.mover.sample())
}

// allowed is how many new pods there may be now. With 10 wanted, 3 started and maxInFlight 2, it is 5. Pods that
// exist already are never taken back.
func (t *Target) allowed(stage Stage) int32 {
	allowed := t.wantIn(stage)
	if window := t.step.MaxInFlight; window > 0 {
		allowed = min(allowed, max(t.started+t.lost()+window, t.had))
	}
	return max(allowed, min(length(t.new), t.want))
}

// mayServe names the pods whose readiness gate can be opened. While the batch is kept out of traffic, those are only
// the replacements for pods of earlier batches.
func (t *Target) mayServe(outOfTraffic bool) []string {
	waiting := names(t.new, gated)
	if outOfTraffic {
		waiting = firstN(waiting, t.had-(length(t.new)-length(waiting)))
	}
	return append(waiting, names(t.canaries, gated)...)
}

// Lacks says what keeps the target from being done with a stage of a batch, if spare of its pods may be missing.
// Empty means done.
func (t *Target) Lacks(stage Stage, spare int32) string {
	if stage == Smoke {
		return cmp.Or(t.mover.unwritten(), t.notStarted(spare))
	}
	switch surplus := t.mover.surplus(stage); {
	case t.good < t.want-spare:
		return fmt.Sprintf("%d of %s available", t.good, phrase.Plural(t.want, "new pod", "new pods"))
	case slices.ContainsFunc(t.new, gated):
		return "new pods are being let into traffic"
	case surplus != "":
		return surplus
	case len(t.Unlabelled()) > 0:
		return "new pods are being labelled"
	}
	return ""
}

func (t *Target) notStarted(spare int32) string {
	want := t.wantIn(Smoke)
	// However many are tolerated, one of the batch's own pods has to start.
	enough := max(want-spare, min(want, t.had+1-t.lost()))
	if t.started >= enough {
		return ""
	}
	if *t.status.DeferTraffic && t.started > t.had {
		// No more can start until these are let into traffic.
		waiting := count(t.new, func(pod target.Pod) bool { return pod.Gated && pod.Started })
		// A disruption budget counts them as unavailable too, and may allow fewer than maxUnavailable does.
		budgetUsedUp := t.BudgetRefuses && waiting > 0 && t.started == length(t.new) && length(t.Pods) >= t.Size
		if waiting >= t.mover.sample() || budgetUsedUp || t.started+t.mover.withoutRoom(want) >= enough {
			return ""
		}
	}
	return fmt.Sprintf("%d of %s started", t.started, phrase.Plural(want, "new pod", "new pods"))
}

// Interference finds what someone else has done to the target that fails the batch. It notes it in the status, so that
// it is found only once and a retry can go on. The reason is empty if there is nothing.
func (t *Target) Interference() (reason, message string) {
	if !t.Visible() {
		return "", ""
	}
	s, canary := t.Status, t.Status.CanaryUID
	s.CanaryUID = t.CanaryUID
	switch {
	case canary != "" && canary != t.CanaryUID:
		return api.ReasonCanaryDeleted, fmt.Sprintf("the canary of %s was deleted", t.Ref)
	case t.group.changesTemplate || t.AskedSize == nil || *t.AskedSize == t.Size:
		s.ForeignSize = nil
	case s.ForeignSize == nil || *s.ForeignSize != t.Size:
		s.ForeignSize = new(t.Size)
		return api.ReasonSizeChanged, fmt.Sprintf("someone else changed the size of %s from %d to %d", t.Ref, *t.AskedSize, t.Size)
	}
	return "", ""
}
