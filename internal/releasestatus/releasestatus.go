// Package releasestatus answers the questions about a BatchRelease that the operator and the plugin must answer alike,
// and reads and writes the conditions that all of Kiln's kinds have in common.
package releasestatus

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// WaitingReason is why a release waits for a person, or empty if it does not. A status that is older than the
// spec proves nothing: generation 3 may approve the very gate at which the status of generation 2 waits.
func WaitingReason(br *api.BatchRelease) string {
	waiting := TrueCondition(br.Status.Conditions, api.ConditionWaiting)
	if waiting == nil || br.Status.ObservedGeneration != br.Generation {
		return ""
	}
	return waiting.Reason
}

// EndsEarly reports whether a release has ended, or is ending, for another cause than having released every pod.
func EndsEarly(br *api.BatchRelease) bool {
	return br.Status.Ending != nil && br.Status.Ending.Reason != api.ReasonReleased
}

// MadeByPolicy reports whether a policy has created the release, and not a person or a pipeline.
func MadeByPolicy(br *api.BatchRelease) bool { return br.Annotations[api.AnnotationRevisions] != "" }

// RollingBack reports whether a release's rollback is under way, and waits for nobody.
func RollingBack(br *api.BatchRelease) bool {
	return !br.Finished() && br.Status.Ending != nil && br.Status.Ending.Result == api.ResultRolledBack &&
		!meta.IsStatusConditionTrue(br.Status.Conditions, api.ConditionWaiting)
}

// TemplateEdited reports whether someone else has changed a target's template. has says whether the workload
// has a revision now. In a release from v1 to v2, v3 is an edit, and so is v1 once the release has written v2.
func TemplateEdited(status api.TargetStatus, has func(revision string) bool) bool {
	return !has(status.NewRevision) && (status.Written || !has(status.StartRevision))
}

// Reverts reports whether an Update only takes pods back to the stable template, as when that is applied again in
// mid-release.
func Reverts(spec *api.BatchReleaseSpec, status *api.BatchReleaseStatus) bool {
	return spec.Action == api.ActionUpdate &&
		slices.ContainsFunc(status.Targets, func(t api.TargetStatus) bool { return t.Change != nil }) &&
		!slices.ContainsFunc(status.Targets, func(t api.TargetStatus) bool { return t.NewRevision != t.StableRevision })
}

// GoesBack reports whether a release has started, and takes its targets only to their stable templates or to recently
// released ones. No freeze stops it.
func GoesBack(spec *api.BatchReleaseSpec, status *api.BatchReleaseStatus) bool {
	onlyResizes := Resizes(spec) && !slices.ContainsFunc(status.Targets, func(t api.TargetStatus) bool { return t.StartRevision != t.NewRevision })
	return status.StartTime != nil && (spec.Action == api.ActionUpdate || spec.Action == api.ActionRollback) && !onlyResizes &&
		(status.ReturnsToRecent || !slices.ContainsFunc(status.Targets, func(t api.TargetStatus) bool { return t.NewRevision != t.StableRevision }))
}

// Resizes reports whether a release gives a target a number of replicas.
func Resizes(spec *api.BatchReleaseSpec) bool {
	return slices.ContainsFunc(spec.Targets, func(t api.Target) bool { return t.Replicas != nil })
}

// LeftHeld reports whether a finished release has left the target at an index held, for a person to release or roll back.
func LeftHeld(br *api.BatchRelease, i int) bool {
	s, t := &br.Status, Target(&br.Status, i)
	if s.Summary.State != "" {
		return t.LeftHeld
	}
	// The status is from an earlier Kiln, which recorded neither a state nor leftHeld. A release that was stopped has left
	// the target held unless its template is the stable one.
	stopped := s.Result == api.ResultCanceled && s.StartTime != nil && s.Ending != nil && s.Ending.Reason != api.ReasonTakenOver
	return stopped && (t.Written && t.NewRevision != t.StableRevision || t.StartRevision != t.StableRevision)
}

// TargetIndex is a workload's place among a release's targets, or -1.
func TargetIndex(br *api.BatchRelease, ref api.TargetRef) int {
	return slices.IndexFunc(br.Spec.Targets, func(t api.Target) bool { return t.Same(ref) })
}

// HasTarget reports whether a workload is among a release's targets.
func HasTarget(br *api.BatchRelease, ref api.TargetRef) bool { return TargetIndex(br, ref) >= 0 }

// Refs lists a release's targets.
func Refs(spec api.BatchReleaseSpec) []api.TargetRef {
	refs := make([]api.TargetRef, len(spec.Targets))
	for i, t := range spec.Targets {
		refs[i] = t.TargetRef
	}
	return refs
}

// TargetNames lists a release's targets as text, such as deployment/web.
func TargetNames(spec api.BatchReleaseSpec) []string {
	names := make([]string, len(spec.Targets))
	for i, t := range spec.Targets {
		names[i] = t.String()
	}
	return names
}

// Target is the status of the target at an index. It is empty until the operator has looked at the workload.
func Target(status *api.BatchReleaseStatus, i int) api.TargetStatus {
	if i < len(status.Targets) {
		return status.Targets[i]
	}
	return api.TargetStatus{}
}

// MadeFor is the revision of a workload that a policy made the release for, or empty.
func MadeFor(br *api.BatchRelease, ref api.TargetRef) string {
	revisions := strings.Split(br.Annotations[api.AnnotationRevisions], ",")
	if i := TargetIndex(br, ref); i >= 0 && i < len(revisions) {
		return revisions[i]
	}
	return ""
}

// Named returns the release with a name, or nil.
func Named(releases []*api.BatchRelease, name string) *api.BatchRelease {
	if i := slices.IndexFunc(releases, func(br *api.BatchRelease) bool { return br.Name == name }); i >= 0 {
		return releases[i]
	}
	return nil
}

// RestartedAtPath is how a change lists the field that kubectl rollout restart sets.
const RestartedAtPath = "metadata.annotations[kubectl.kubernetes.io/restartedAt]"
