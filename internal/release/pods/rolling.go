package pods

import (
	"cmp"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
)

// rolling replaces old pods with pods of another template, within the workload's maxUnavailable and maxSurge.
// It serves the actions Update and Rollback.
type rolling struct {
	base
	rollback bool
}

func (r rolling) traits() Traits {
	traits := Traits{Verb: "Released", Reversible: true, OnDelete: api.CancelRollback, changesTemplate: true, rollback: r.rollback}
	if r.rollback {
		traits.Verb = "Returned"
	}
	return traits
}

func (r rolling) isNew(pod target.Pod) bool { return r.Runs(pod, r.Status.NewRevision) }

// sizeToWrite is the target's replicas in the spec, until that has been written once. After that the size is free again.
func (r rolling) sizeToWrite() *int32 {
	if r.AskedSize == nil || !r.Locked() {
		return r.asked.Replicas
	}
	return nil
}

func (r rolling) size() int32 { return *cmp.Or(r.sizeToWrite(), &r.Size) }

func (r rolling) unchanged() bool {
	return r.Status.NewRevision == r.Status.StableRevision && r.whollyOn(r.Status.StableRevision) && *cmp.Or(r.asked.Replicas, &r.Size) == r.Size
}

func (r rolling) hold(goal target.Goal, startsAtOnce bool) target.Goal {
	if startsAtOnce && !r.ReplacesWithNewest {
		// Writing the template together with the hold saves a request. Where a missing pod would come back on it, the batch begins first.
		goal.Template, goal.Restore = r.Status.NewRevision, r.returnsTo()
	}
	return goal
}

func (r rolling) sample() int32 { return r.sampleWithin(r.MaxUnavailable + r.MaxSurge) }

// withoutRoom counts surge pods that the cluster has no room for. Six pods with required anti-affinity on six nodes,
// maxUnavailable 1 and maxSurge 2: the sample is 3, and only the one that took an old pod's node can be scheduled.
// That one is smoked, and the other two are not waited for.
func (r rolling) withoutRoom(want int32) int32 {
	if slices.ContainsFunc(r.Terminating, func(pod target.Pod) bool { return pod.GraceEnd.After(r.clock.Now) }) {
		// That pod is about to make room.
		return 0
	}
	waiting := count(r.new, unschedulable)
	if waiting > 0 || r.CreateFailure != "" {
		waiting += max(want-length(r.new), 0)
	}
	return min(waiting, r.MaxSurge)
}

func (r rolling) unwritten() string {
	switch {
	case !r.Status.Written && !r.mover.inCanary():
		return "the template is not written yet"
	case r.sizeToWrite() != nil:
		return "the size is not written yet"
	}
	return ""
}

func (r rolling) move(goal target.Goal, _ Stage, allowed int32) target.Goal {
	goal.New, goal.Old = allowed, r.Status.Size-allowed
	if !goal.Halt {
		goal.Size, goal.Template, goal.Restore = r.sizeToWrite(), r.Status.NewRevision, r.returnsTo()
	}
	// A canary stays until the target's own pods have been released.
	goal.Canary = r.existingCanary(r.dueBefore)
	return goal
}

func (r rolling) complete(goal target.Goal) Step {
	if size := r.sizeToWrite(); size != nil && *size != r.Size {
		goal.Size = size
		return Step{goal, "is getting its size"}
	}
	return r.replaceRest(goal)
}
