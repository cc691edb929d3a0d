// Package policy decides for a ReleasePolicy: a pure function from the policy, what is seen of its
// workloads and their releases, and the time, to its next status and what to do.
package policy

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Observation is the world as one pass sees it.
type Observation struct {
	// Workloads are those that the policy names or matches, and those that still carry its label.
	Workloads []Workload
	// Releases are the policy's own.
	Releases []*api.BatchRelease
	// Since is when the policy's present generation was first seen.
	Since time.Time
	// WatchError says why some workloads may be missing from the list.
	WatchError string
	// Unprotected says why the hold rule does not act.
	Unprotected string
	// Problem says why a release could not be created.
	Problem string
	// Shard is what the labels of this manager's policies and releases must meet.
	Shard labels.Requirements
	// Class is that of spec.className, or the zero value.
	Class class.Class
	// Faults are those of the strategy that take the operator's settings or a request to find.
	Faults []Fault
	// Rehearsals has an entry for each workload that has had one.
	Rehearsals map[api.TargetRef]Rehearsal
}

// Workload is a workload of any kind.
type Workload struct {
	Ref api.TargetRef
	// UID is empty if it does not exist.
	UID    types.UID
	Labels map[string]string
	// Authors are those who have changed its template since it was last held. The latest is last.
	Authors []string
	// TakenOverBy is who has labelled it kiln.dev/hold=off, if that is known.
	TakenOverBy string
	// Policies are all that name or match it, and are not being deleted.
	Policies []*api.ReleasePolicy
	// Releases are all that have it as a target, whoever made them.
	Releases []*api.BatchRelease
	// Template is known if NeedsTemplate, unless there is a Problem.
	Template *Template
	// Config is known if HasConfig.
	Config *Config
	// Problem says why it could not be read or written.
	Problem string
}

// Template is what a closer look at a held workload shows.
type Template struct {
	Revision, Stable string
	// Rejected means that the revision was rolled back, and AtRest that it is the stable one and has every pod.
	Rejected, AtRest bool
	// Stopped means that a person stopped its release, and Bypassed that it reached every pod with none.
	Stopped, Bypassed bool
	// OnlyMutated means that every pod is stable, and the template is what an admission rule made of the stable one.
	OnlyMutated bool
	// Previous means that it is the one that was released before the stable one, or another recent one.
	Previous bool
	// Paused says how the workload's owner keeps it from going out, if they do.
	Paused string
	// Since is when the revision was first seen.
	Since time.Time
}

// Hold is the state of the workload's hold.
func (w Workload) Hold() api.Hold { return api.Hold(w.Labels[api.LabelHold]) }

// Armed reports whether the workload's changes are held for a policy.
func (w Workload) Armed(policy string) bool {
	return w.Labels[api.LabelPolicy] == policy &&
		(w.Hold() == api.HoldWatching || w.Hold() == api.HoldHeld && w.Labels[api.LabelAfterRelease] == string(api.HoldWatching))
}

// NeedsTemplate reports whether the decision depends on the template. It does not while a release is at
// work: that ends by itself if the template is edited, and until then the policy is not Ready either way.
// A release counts as waiting here even if its status is older than its spec, which at worst costs one read.
func (w Workload) NeedsTemplate() bool {
	return w.Hold() == api.HoldHeld && w.Labels[api.LabelRemote] != "true" &&
		!slices.ContainsFunc(w.Releases, func(r *api.BatchRelease) bool {
			return !r.Finished() && !meta.IsStatusConditionTrue(r.Status.Conditions, api.ConditionWaiting)
		})
}

// LastFinished returns the release that most recently ended on this workload, of those that knew a template of it.
func (w Workload) LastFinished() *api.BatchRelease {
	var last *api.BatchRelease
	for _, r := range w.Releases {
		if r.Finished() && !r.Restored() && w.revisionIn(r) != "" && (last == nil || byAge(r, last) > 0) {
			last = r
		}
	}
	return last
}

// running returns the unfinished release that has the workload, or else the one that is next.
func (w Workload) running() *api.BatchRelease {
	var first *api.BatchRelease
	for _, r := range w.Releases {
		switch {
		case r.Finished():
		case r.Name == w.Labels[api.LabelRelease]:
			return r
		case first == nil || byAge(r, first) < 0:
			first = r
		}
	}
	return first
}

// statusIn is the workload's entry in a release's status, which is empty before the start.
func (w Workload) statusIn(r *api.BatchRelease) api.TargetStatus {
	if i := slices.IndexFunc(r.Status.Targets, func(t api.TargetStatus) bool { return t.Same(w.Ref) && t.UID == w.UID }); i >= 0 {
		return r.Status.Targets[i]
	}
	return api.TargetStatus{}
}

// revisionIn is the revision that a release takes the workload to, if that is known.
func (w Workload) revisionIn(r *api.BatchRelease) string {
	if len(r.Status.Targets) > 0 {
		return w.statusIn(r).NewRevision
	}
	return releasestatus.MadeFor(r, w.Ref)
}
