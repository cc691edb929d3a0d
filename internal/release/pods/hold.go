package pods

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
)

// Record writes into the status where each target stands and where it is going.
func (g *Group) Record(vetted []target.Revisions) {
	g.release.Status.Targets = make([]api.TargetStatus, len(g.Targets))
	for i, t := range g.Targets {
		t.Status = &g.release.Status.Targets[i]
		*t.Status = api.TargetStatus{
			TargetRef: t.Ref, UID: t.UID, Size: vetted[i].Size, StartSize: t.Size,
			StableRevision: vetted[i].Stable, StartRevision: t.Revision, NewRevision: vetted[i].New,
			StartUnavailable: count(t.Pods, func(pod target.Pod) bool { return pod.Revision == vetted[i].Stable && !pod.Available && !pod.NodeDown }),
		}
		t.setChange(vetted[i].Change)
		t.GoneConfig = slices.Concat(t.GoneConfig, vetted[i].GoneConfig)
		if t.Size > 0 && count(t.Pods, available) == 0 {
			t.Status.StartUnavailable = t.Size
		}
		if (!g.changesTemplate || g.rollback) && len(t.Pods) > 0 {
			newest := slices.MaxFunc(t.Pods, func(a, b target.Pod) int { return a.Changed.Compare(b.Changed) })
			t.Status.FreshFrom = &metav1.Time{Time: newest.Changed.Add(time.Second)}
		}
	}
}

// RecordCreated fills in the status of a workload that the release has made, once that is seen.
func (t *Target) RecordCreated() {
	if s := t.Status; t.Locked() && s.UID == "" {
		s.UID, s.StableRevision, s.StartRevision, s.NewRevision = t.UID, t.Revision, t.Revision, t.Revision
	}
}

// Unchanged reports whether every target already is what the release asks for.
func (g *Group) Unchanged() bool { return !g.Any(func(t *Target) bool { return !t.mover.unchanged() }) }

// AlreadyExists reports whether the release is to create the workload, and someone else has done so.
func (t *Target) AlreadyExists() bool {
	return t.group.creates && t.Presence == target.Present && !t.Locked()
}

// AwaitsHold reports whether the target is an existing workload whose lock the release has yet to take.
func (t *Target) AwaitsHold() bool {
	return !t.group.creates && t.Presence == target.Present && !t.Locked()
}

// ChangedSinceRecorded reports whether the release would no longer start from what it has recorded.
func (t *Target) ChangedSinceRecorded() bool {
	return t.Revision != t.Status.StartRevision || t.group.CountsSize && t.Size != t.Status.StartSize
}

// TakeHold is the goal that holds and locks the target. startsAtOnce means that nothing stands before the first batch.
func (t *Target) TakeHold(startsAtOnce bool) target.Goal {
	if t.Presence == target.Missing {
		return target.Goal{Intent: target.Create}
	}
	return t.mover.hold(target.Goal{Intent: target.Drive, Stable: t.Status.StableRevision, Halt: true, New: t.Size}, startsAtOnce)
}

// Halt is the goal that keeps the target as it is, with any new pods that run beside its old ones.
func (t *Target) Halt() target.Goal {
	if !t.Locked() {
		return target.Goal{}
	}
	return t.mover.halt(target.Goal{
		Intent: target.Drive, Stable: t.Status.StableRevision, Halt: true, ReadinessGate: t.Gating, New: t.Size,
		Old:    count(t.Pods, func(pod target.Pod) bool { return pod.Revision != t.Revision && !pod.Canary }),
		Canary: t.existingCanary(count(t.Pods, isCanary)),
	})
}
