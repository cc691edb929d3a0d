package pods

import (
	"slices"

	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/target"
)

// This file is for a caller that gives the pods their requests. It says what the pods can take, and keeps those that are in use.

// Replaces reports whether the present batch removes old pods as its new ones come, and not only once it is accepted.
func (t *Target) Replaces() bool { return !t.group.RemovesOnAccept && !t.mover.inCanary() }

// dueBesideOld is the most pods that can be due while KeepsOld is set.
func (t *Target) dueBesideOld() int32 {
	if t.KeepsOld && t.Replaces() {
		return max(t.Status.Size-1, 0)
	}
	return plan.AnySize
}

// Growth is how many new pods there should be before the present batch, and after it.
func (t *Target) Growth() (from, to int32) { return t.had, t.want }

// Serving reports whether the batch's pods are available and in traffic, apart from those that are tolerated.
func (t *Target) Serving() bool {
	return t.good >= t.want-t.Tolerance && !slices.ContainsFunc(t.new, gated)
}

// MayLack is how many pods the target may be short of while pods are replaced, those that were unavailable from the start included.
func (t *Target) MayLack() int32 {
	if t.surgesPastKept() {
		return t.MaxUnavailable + t.Status.StartUnavailable
	}
	return max(t.MaxUnavailable, 1) + t.Status.StartUnavailable
}

// surgesPastKept reports whether all of the target's pods can be on the template while another is kept beside them.
func (t *Target) surgesPastKept() bool { return t.RunsAnyRevision && t.MaxSurge > 0 }

// Reverting is the goal that replaces some pods with stable ones, and moves no other.
func (t *Target) Reverting(pods []string) target.Goal {
	return target.Goal{Intent: target.Drive, Stable: t.Status.StableRevision, Halt: true, New: t.Size, Revert: pods}
}

// keepInUse changes a goal that goes back, so that InUse new pods stay.
func (t *Target) keepInUse(goal target.Goal) target.Goal {
	switch canaries := count(t.Pods, isCanary); {
	case t.InUse == 0:
	case canaries > 0:
		goal.Canary = t.existingCanary(canaries)
	case t.CountsSurge && !t.HasTemplate(goal.Template) && length(t.Pods) > t.Size:
		// With a new template and a full hold, such a controller would shed the stable pods. The next pass keeps the pod.
	case t.surgesPastKept():
		goal.Old = t.InUse
	default:
		goal.Old = min(t.InUse, max(t.Size-1, 0))
		goal.New = t.Size - goal.Old
	}
	return goal
}
