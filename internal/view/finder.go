package view

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Workload is a workload, read after the releases that it is compared with. The zero value is none.
type Workload struct {
	UID      types.UID
	Revision string
	Hold     api.Hold
	Labels   map[string]string
	// These are what Kiln has noted of the revision.
	Rejected, Stopped, Bypassed bool

	Policy string
	// PolicyBehind means that the operator has not seen the policy's spec.
	PolicyBehind bool
	// PolicyFault says why the policy makes no release of it, if it makes none.
	PolicyFault string
	// InPolicy is the workload's entry in the policy's status.
	InPolicy api.WorkloadStatus
	policy   *api.ReleasePolicy
}

// Finder finds the release of a workload's template, and then stays with it.
type Finder struct {
	Ref api.TargetRef
	// Followed is the release that was found.
	Followed types.UID
	// awaited is the revision whose release did not exist at the last call, and before the releases that had ended by then.
	awaited string
	before  []types.UID
}

// Find takes the workload's releases, oldest first.
func (f *Finder) Find(releases []*api.BatchRelease, w Workload) Snapshot {
	found := f.find(releases, w)
	held := w.Hold == api.HoldHeld && found.Verdict != Superseded || w.InPolicy.State == api.WorkloadMutated && found.Verdict == Succeeded
	if held && !slices.ContainsFunc(releases, func(br *api.BatchRelease) bool { return !br.Finished() }) {
		found.Held = heldOf(f.Ref, w, found)
	}
	return found
}

func (f *Finder) find(releases []*api.BatchRelease, w Workload) Snapshot {
	if i := slices.IndexFunc(releases, func(br *api.BatchRelease) bool { return br.UID == f.Followed }); i >= 0 {
		if snapshot := SnapshotOf(releases[i]); snapshot.Verdict != Superseded || !f.carriesOn(releases[i], releases[i+1:], w) {
			return snapshot
		}
		f.Followed = ""
	}
	releases = slices.DeleteFunc(slices.Clone(releases), func(br *api.BatchRelease) bool {
		uid := f.target(br).UID
		return uid != "" && uid != w.UID || br.Restored()
	})
	if f.awaited != "" && f.awaited != w.Revision {
		return f.replaced(releases)
	}
	if br := f.running(releases, w); br != nil {
		return f.follow(br)
	}
	unfinished := slices.ContainsFunc(releases, func(br *api.BatchRelease) bool { return !br.Finished() })
	// A change of config is not in the template until it has been copied.
	switch state := w.InPolicy.State; {
	case unfinished || w.PolicyBehind:
	case state == api.WorkloadConfigBlocked:
		return Snapshot{Verdict: Failed, Final: true, Note: w.InPolicy.Message}
	case state == api.WorkloadPending && w.Hold == api.HoldWatching:
		return Snapshot{Note: w.InPolicy.Message}
	}
	if !unfinished && len(releases) > 0 && f.stillApplies(releases[len(releases)-1], w) {
		return f.follow(releases[len(releases)-1])
	}
	switch {
	case w.UID == "":
		return Snapshot{Verdict: Untracked, Final: true}
	case w.Hold == api.HoldOff:
		return f.end(Failed, "%s was taken over by hand; remove its label "+api.LabelHold+" to release it again")
	case w.Rejected:
		return f.end(Failed, rejectedNote)
	case w.Stopped && !unfinished:
		return f.end(Failed, stoppedNote)
	case w.Bypassed && !unfinished:
		return f.end(Failed, bypassedNote)
	case waitsForResume(w.InPolicy.State) && !unfinished:
		return Snapshot{Note: w.InPolicy.Message}
	case w.Hold == api.HoldHeld && w.heldByPolicyFault():
		return Snapshot{Verdict: Failed, Final: true, Note: fmt.Sprintf("The template of %s gets no release until policy %s is corrected. %s", f.Ref, w.Policy, w.PolicyFault)}
	case unfinished || w.Hold == api.HoldHeld:
		return f.await(releases, w)
	case w.Hold == api.HoldWatching && !w.PolicyBehind:
		return f.end(Succeeded, "%s has no change to release")
	case w.InPolicy.State == api.WorkloadUnprotected:
		return Snapshot{Verdict: Failed, Final: true, Note: w.InPolicy.Message}
	case w.Policy != "":
		return Snapshot{Note: fmt.Sprintf("Waiting for the operator to act on policy %s, which has %s", w.Policy, f.Ref)}
	}
	return f.end(Untracked, "%s is not held, and its present template has no release; make one with kubectl kiln start, or use kubectl rollout status")
}

func (f *Finder) follow(br *api.BatchRelease) Snapshot {
	f.Followed, f.awaited = br.UID, ""
	return SnapshotOf(br)
}

func (f *Finder) end(verdict Verdict, format string) Snapshot {
	return Snapshot{Verdict: verdict, Final: true, Note: fmt.Sprintf(format, f.Ref)}
}

func (f *Finder) await(releases []*api.BatchRelease, w Workload) Snapshot {
	if f.awaited == "" {
		f.awaited, f.before = w.Revision, nil
		for _, br := range releases {
			if br.Finished() {
				f.before = append(f.before, br.UID)
			}
		}
	}
	next := "make one with kubectl kiln start"
	if w.Policy != "" {
		next = "waiting for the operator to make one under policy " + w.Policy
	}
	if w.InPolicy.State == api.WorkloadPending && w.InPolicy.Message != "" {
		// Only the policy knows if something keeps it from creating the release.
		next += " (" + w.InPolicy.Message + ")"
	}
	return Snapshot{Note: fmt.Sprintf("The template of %s (revision %s) has no release yet; %s", f.Ref, w.Revision, next)}
}

// replaced is for an awaited template that is no longer the workload's. It may have had its release all the same:
// between two calls, v2 can be released, fail, and be rolled back to v1.
func (f *Finder) replaced(releases []*api.BatchRelease) Snapshot {
	for _, br := range slices.Backward(releases) {
		if f.target(br).NewRevision == f.awaited && !slices.Contains(f.before, br.UID) {
			return f.follow(br)
		}
	}
	return f.end(Superseded, "The template of %s was replaced before it had a release")
}

// running returns the newest unfinished release that is about the template, or is going to change it.
func (f *Finder) running(releases []*api.BatchRelease, w Workload) (found *api.BatchRelease) {
	has := func(revision string) bool { return w.Revision == revision }
	for _, br := range releases {
		t := f.target(br)
		rollingBack := br.Status.Ending != nil && br.Status.Ending.Result == api.ResultRolledBack && w.Revision == t.StableRevision
		current := t.NewRevision == "" || !releasestatus.TemplateEdited(t, has) || rollingBack
		if !br.Finished() && current && (found == nil || changesTemplate(br) || !changesTemplate(found)) {
			found = br
		}
	}
	return found
}

// stillApplies reports whether the result of a workload's last release, which has finished, is still the workload's.
func (f *Finder) stillApplies(br *api.BatchRelease, w Workload) bool {
	t, held := f.target(br), w.Hold == api.HoldHeld
	switch br.Status.Result {
	case api.ResultSucceeded:
		return !held && t.NewRevision == w.Revision
	case api.ResultSuperseded:
		return false
	case api.ResultRolledBack:
		// A change to a policy accepts the template that its release went back to.
		if w.Policy != "" && br.Labels[api.LabelPolicy] == w.Policy && !held && (w.PolicyBehind || w.InPolicy.State == "") {
			return false
		}
		// The rollback of v2 restores v1. The earlier success of v1 must not hide that failure.
		return t.NewRevision == w.Revision || !held && t.StableRevision == w.Revision
	}
	if held && br.Status.Result == api.ResultFailed && (w.PolicyBehind || w.InPolicy.State == api.WorkloadPending) {
		// A policy that has been mended tries again.
		return false
	}
	if t.NewRevision == "" {
		// It ended before it had looked at the template. If it brought none of its own, it was about the held one.
		return !held || !f.bringsTemplate(br)
	}
	return t.NewRevision == w.Revision || !held && t.StartRevision == w.Revision
}

// carriesOn reports whether the template of a superseded release passes to another release.
func (f *Finder) carriesOn(br *api.BatchRelease, later []*api.BatchRelease, w Workload) bool {
	return f.target(br).NewRevision == w.Revision && !slices.ContainsFunc(later, f.bringsTemplate) && (len(later) > 0 || w.Policy != "")
}

func (f *Finder) bringsTemplate(br *api.BatchRelease) bool {
	t := br.Spec.Targets[releasestatus.TargetIndex(br, f.Ref)]
	return br.Spec.Action == api.ActionRollback || len(t.Images) > 0 || t.Patch != ""
}

// target is empty until the operator has looked at the workload, but for the revision that a policy made the release for.
func (f *Finder) target(br *api.BatchRelease) api.TargetStatus {
	if i := releasestatus.TargetIndex(br, f.Ref); i < len(br.Status.Targets) {
		return br.Status.Targets[i]
	}
	return api.TargetStatus{NewRevision: releasestatus.MadeFor(br, f.Ref)}
}

func changesTemplate(br *api.BatchRelease) bool {
	return br.Spec.Action != api.ActionRestart && br.Spec.Action != api.ActionScale
}
