package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Member is one of a policy's workloads, as it was read.
type Member struct {
	Ref api.TargetRef
	Workload
}

// Under fills in what a workload's policy says of it.
func (w *Workload) Under(policy *api.ReleasePolicy, ref api.TargetRef) {
	w.policy, w.Policy, w.PolicyBehind = policy, policy.Name, behind(policy)
	if i := slices.IndexFunc(policy.Status.Workloads, func(s api.WorkloadStatus) bool { return s.Same(ref) }); i >= 0 {
		w.InPolicy = policy.Status.Workloads[i]
	}
	w.PolicyFault = faultOf(policy, w.InPolicy)
}

// heldByPolicyFault reports whether the policy has seen the change and makes no release of it. A return to the stable
// template gets one all the same.
func (w Workload) heldByPolicyFault() bool {
	return w.PolicyFault != "" && w.InPolicy.State == api.WorkloadPending && w.Revision != w.InPolicy.StableRevision
}

func behind(policy *api.ReleasePolicy) bool {
	return policy.Status.ObservedGeneration != policy.Generation
}

// stalledBy is the Stalled condition of the policy's present spec, if that is true.
func stalledBy(policy *api.ReleasePolicy) *metav1.Condition {
	if behind(policy) {
		return nil
	}
	return releasestatus.TrueCondition(policy.Status.Conditions, api.ConditionStalled)
}

// ownStall is stalledBy, unless the policy only repeats the trouble of a workload, or that of a release, which makes it
// Waiting too.
func ownStall(policy *api.ReleasePolicy) *metav1.Condition {
	stalled := stalledBy(policy)
	if stalled == nil || meta.IsStatusConditionTrue(policy.Status.Conditions, api.ConditionWaiting) ||
		slices.ContainsFunc(policy.Status.Workloads, func(w api.WorkloadStatus) bool { return string(w.State) == stalled.Reason }) {
		return nil
	}
	return stalled
}

// faultOf says why a policy makes no release of a workload's change, if it makes none until it is corrected.
func faultOf(policy *api.ReleasePolicy, entry api.WorkloadStatus) string {
	stalled := ownStall(policy)
	if stalled == nil || stalled.Reason != api.ReasonInvalidStrategy && stalled.Reason != api.ReasonMissingDependency {
		return ""
	}
	// An earlier Kiln has neither the field nor the condition Misconfigured, and holds every change while it is stalled.
	if entry.Misconfigured || !meta.IsStatusConditionTrue(policy.Status.Conditions, api.ConditionMisconfigured) {
		return stalled.Message
	}
	return ""
}

// PolicySnapshot gives the verdict on all of a policy's changes. A failure counts at once; a gate only when nothing else
// moves, so that whoever approves finds every release at its gate.
//
// The policy's status trails an apply, and may still be Ready from the last one. So held workloads are judged one by one,
// and must have been read after the releases, which are oldest first, and before the policy.
func PolicySnapshot(policy *api.ReleasePolicy, releases []*api.BatchRelease, members []Member) Snapshot {
	parts := policyParts(policy, releases, members)
	has := func(verdict Verdict) bool {
		return slices.ContainsFunc(parts, func(part Snapshot) bool { return part.Verdict == verdict })
	}
	s := Snapshot{Policy: policy, Listing: policyListing(policy, releases)}
	s.Final = !slices.ContainsFunc(parts, func(part Snapshot) bool { return !part.Final })
	switch ready := meta.IsStatusConditionTrue(policy.Status.Conditions, api.ConditionReady); {
	case behind(policy):
		s.Final, s.Note = false, "Waiting for the operator, which has not seen the last change to policy "+policy.Name+" yet"
	case has(Failed):
		s.Verdict = Failed
	case has(Running):
	case has(Awaiting):
		s.Verdict = Awaiting
	case ready:
		s.Verdict = Succeeded
	case stalledBy(policy) != nil && !slices.ContainsFunc(policy.Status.Workloads, func(w api.WorkloadStatus) bool { return w.State == api.WorkloadReleasing }):
		s.Verdict = Failed
	default:
		s.Final = false
	}
	switch {
	case s.Note != "":
	case s.Verdict == Succeeded && policy.Status.Watched > 0:
		s.Note = "Policy " + policy.Name + " has no change left to release"
	case len(s.Listing.Rows) > 0:
	case s.Verdict == Running:
		s.Note = "Waiting for the operator to act on policy " + policy.Name
	default:
		s.Note = "Policy " + policy.Name + ": " + policy.Status.Message
	}
	return s
}

// heldOrTakenOverStates are those that a workload has only while it is held or taken over.
var heldOrTakenOverStates = []api.WorkloadState{
	api.WorkloadTakenOver, api.WorkloadRejected, api.WorkloadStopped, api.WorkloadRefused, api.WorkloadBypassed, api.WorkloadPaused,
	api.WorkloadSuspended,
}

// policyParts has a verdict for each workload that is not at rest.
func policyParts(policy *api.ReleasePolicy, releases []*api.BatchRelease, members []Member) (parts []Snapshot) {
	// Named targets go out together, so all wait for one that its owner has paused.
	allPaused := policy.Spec.Selector == nil &&
		slices.ContainsFunc(policy.Status.Workloads, func(w api.WorkloadStatus) bool { return w.State == api.WorkloadPaused })
	for _, m := range members {
		if m.Hold != api.HoldHeld {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(releases), func(br *api.BatchRelease) bool { return !releasestatus.HasTarget(br, m.Ref) })
		part := (&Finder{Ref: m.Ref}).Find(own, m.Workload)
		if part.Verdict == Running && part.Release == nil && (waitsForResume(m.InPolicy.State) || allPaused && m.InPolicy.State == api.WorkloadPending) {
			part.Verdict = Awaiting
		}
		parts = append(parts, part)
	}
	for _, entry := range policy.Status.Workloads {
		switch i := slices.IndexFunc(members, func(m Member) bool { return m.Ref.Same(entry.TargetRef) }); {
		case i >= 0 && members[i].Hold == api.HoldHeld:
		case i >= 0 && members[i].Hold != api.HoldOff && slices.Contains(heldOrTakenOverStates, entry.State):
			// The label has just changed, and the policy has not seen that yet.
			parts = append(parts, Snapshot{})
		case entry.State == api.WorkloadMissing:
			// It keeps the policy from being Ready, but has no change that a gate or a failure should wait for.
		case i < 0 && entry.State == api.WorkloadPending && faultOf(policy, entry) != "":
			parts = append(parts, Snapshot{Verdict: Failed, Final: true})
		default:
			parts = append(parts, entryVerdict(entry, releases, allPaused))
		}
	}
	return parts
}

// entryVerdict goes by the policy's word, for a workload that is not held or could not be read.
func entryVerdict(entry api.WorkloadStatus, releases []*api.BatchRelease, allPaused bool) Snapshot {
	switch state := entry.State; {
	case state == api.WorkloadReleasing && entry.Release != nil:
		if br := releasestatus.Named(releases, entry.Release.Name); br != nil && !br.Finished() {
			return SnapshotOf(br)
		}
	case state == api.WorkloadMutated:
		return Snapshot{Verdict: Succeeded, Final: true}
	case waitsForResume(state), state == api.WorkloadPending && allPaused:
		return Snapshot{Verdict: Awaiting}
	case workloadState(state).Mark == MarkFailed:
		return Snapshot{Verdict: Failed, Final: true}
	}
	return Snapshot{}
}

// policyListing has the rows of a policy, and of the releases that it has made or reports on.
func policyListing(policy *api.ReleasePolicy, releases []*api.BatchRelease) Listing {
	own := slices.DeleteFunc(slices.Clone(releases), func(br *api.BatchRelease) bool {
		return br.Labels[api.LabelPolicy] != policy.Name && !ReportsOn(policy, br)
	})
	return Fleet{Releases: own, Policies: []*api.ReleasePolicy{policy}}.List(Filter{})
}

// ReportsOn reports whether a release has a workload that the policy's status lists, whoever has made the release.
func ReportsOn(policy *api.ReleasePolicy, br *api.BatchRelease) bool {
	return slices.ContainsFunc(policy.Status.Workloads, func(w api.WorkloadStatus) bool { return releasestatus.HasTarget(br, w.TargetRef) })
}

// PolicyFault is the whole message of a followed policy that is at fault itself, or empty.
func (s Snapshot) PolicyFault() string {
	if s.Policy != nil {
		if stalled := ownStall(s.Policy); stalled != nil {
			return "Policy " + s.Policy.Name + ": " + stalled.Message
		}
	}
	return ""
}
