package policy

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// classify gives a workload its state, and a goal if its labels have to change.
func (p *pass) classify(e *entry) {
	name := p.policy.Name
	switch owner := e.OwningPolicy(); {
	case e.Workload.UID == "":
		e.setState(api.WorkloadMissing, "does not exist; it will be watched once it does")
	case !e.WantedBy(name):
		e.Release = nil
		if e.Labels[api.LabelPolicy] == name && e.Hold() != api.HoldOff {
			// Another policy that wants it gets it in one write, so that no change slips through between.
			p.Goals = append(p.Goals, Goal{Ref: e.Ref, Policy: owner, Forget: e.running() == nil})
			e.setState(api.WorkloadLeaving, "is being let go%s", because(e.Problem))
		} else if owner == "" && LeavesOut(p.policy, e.Ref) && Wants(p.policy, e.Ref, e.Labels) {
			e.setState(api.WorkloadUnprotected, "is not watched, as the policy's author may not patch OpenKruise's workloads; "+
				"someone who may must remove the annotation %s", api.AnnotationWithoutKruise)
		}
	case owner != name && e.claimants()[0].Required() && !p.policy.Required():
		e.Release = nil
		e.setState(api.WorkloadConflict, "belongs to ClusterReleasePolicy %s, which is required; take it out of this policy", e.claimants()[0].ManagedBy())
	case owner != name:
		e.Release = nil
		e.setState(api.WorkloadConflict, "belongs to policy %s, which had it first; take it out of one of the two", owner)
	case e.Hold() == api.HoldOff:
		e.Release = nil
		e.setState(api.WorkloadTakenOver, "was taken over by %s, and its changes are not held; to watch it again, remove its label %s",
			cmp.Or(phrase.Clip(e.TakenOverBy, api.MaxUserNameLength), "hand"), api.LabelHold)
	case !e.Armed(name):
		p.Goals = append(p.Goals, Goal{Ref: e.Ref, Policy: name, Earlier: p.stableBeforeDeletion(e.Ref)})
		e.setState(api.WorkloadArming, "is about to be watched")
		if e.Problem != "" {
			e.setState(api.WorkloadUnprotected, "cannot be watched: %s", e.Problem)
		}
	default:
		p.Status.Watched++
		p.classifyWatched(e)
		p.classifyConfig(e)
		p.noteHeld(e)
	}
}

// classifyWatched goes by the releases of a workload that has the policy's labels, and then by its template.
func (p *pass) classifyWatched(e *entry) {
	var known *api.BatchRelease
	if e.Release != nil {
		known = releasestatus.Named(e.Releases, e.Release.Name)
		if known == nil && !e.Release.Created {
			e.setState(api.WorkloadPending, "is held, and release %s is being created%s", e.Release.Name, because(p.seen.Problem))
			e.mayBecomeDue = true
			return
		}
	}
	switch running := e.running(); {
	case known != nil && !known.Finished():
		p.classifyReleasing(e, known)
	case running != nil && e.Hold() == api.HoldHeld && running.Status.StartTime == nil && e.Release != nil:
		// Release 1 was stopped, and a person has made release 2, which has not started. If 2 is refused, the policy
		// must still know that 1 was stopped, so 2 is reported but does not replace the record.
		p.recordOutcome(e, known)
		e.State, e.active = api.WorkloadReleasing, running
	case running != nil && e.Hold() == api.HoldHeld:
		e.Release = &api.ReleaseRecord{Name: running.Name, WorkloadUID: e.Workload.UID, PolicyGeneration: p.policy.Generation}
		p.classifyReleasing(e, running)
	case e.Hold() == api.HoldHeld:
		p.recordOutcome(e, known)
		p.classifyHeld(e, known)
	default:
		p.recordOutcome(e, known)
		p.classifyIdle(e, known)
	}
}

// classifyReleasing is for a workload with an unfinished release.
func (p *pass) classifyReleasing(e *entry, r *api.BatchRelease) {
	record, target := e.Release, e.statusIn(r)
	record.Created, record.Outcome = true, ""
	switch {
	case r.Status.Phase == api.PhaseRollingBack:
		// If a person stops the rollback from v2 to v1, it is v1 that must not be released again by itself.
		record.Revision = target.StableRevision
	case r.Status.Ending == nil && e.revisionIn(r) != "":
		record.Revision = e.revisionIn(r)
	}
	e.State, e.active = api.WorkloadReleasing, r
	e.mayBecomeDue = r.Status.Ending != nil && metav1.IsControlledBy(r, p.policy)

	// The release of v2 waits at a gate, and v3 is applied. The release is about to end, so the policy does not report its gate.
	has := func(revision string) bool { return e.Template.Revision == revision }
	if e.Template != nil && record.Revision != "" && !has(record.Revision) && releasestatus.TemplateEdited(target, has) {
		e.setState(api.WorkloadPending, "has a new template, which ends release %s", r.Name)
		e.active, e.mayBecomeDue = nil, true
	}
}

// recordOutcome notes how the recorded release ended. r is nil if it has been deleted.
func (p *pass) recordOutcome(e *entry, r *api.BatchRelease) {
	record := e.Release
	if record == nil || record.Outcome != "" {
		return
	}
	record.Created = true
	switch {
	case r == nil || r.Status.Result == api.ResultCanceled || r.Restored() && metav1.IsControlledBy(r, p.policy):
		record.Outcome = api.WorkloadStopped
	case r.Status.Result == api.ResultSucceeded, r.Status.Result == api.ResultSuperseded, !metav1.IsControlledBy(r, p.policy):
		e.Release = nil
	case r.Status.Ending != nil && r.Status.Ending.Reason == api.ReasonRefused:
		record.Outcome = api.WorkloadRefused
	default:
		record.Outcome, record.PolicyGeneration = api.WorkloadRolledBack, p.policy.Generation
	}
}

// classifyIdle is for a workload that is not held. After a rollback it is at rest, but not on the template that
// was applied, so the policy is not Ready until something is applied again.
func (p *pass) classifyIdle(e *entry, r *api.BatchRelease) {
	last := e.LastFinished()
	succeededSince := r != nil && last != nil && last != r && last.Status.Result == api.ResultSucceeded
	if e.Release == nil || e.Release.Outcome != api.WorkloadRolledBack || e.Release.PolicyGeneration != p.policy.Generation || succeededSince {
		e.Release = nil
		return
	}
	e.setState(api.WorkloadRolledBack, "is back on its stable template, as release %s was rolled back%s; apply a new template, or change spec.syncToken to accept this one",
		e.Release.Name, endingCause(r))
}

// classifyHeld is for a workload that is held with no unfinished release.
func (p *pass) classifyHeld(e *entry, r *api.BatchRelease) {
	t, lock := e.Template, e.Labels[api.LabelRelease]
	switch {
	case e.Labels[api.LabelRemote] == "true":
		e.setState(api.WorkloadReleasing, "is held by release %s of another cluster", lock)
		return
	case lock != "":
		e.setState(api.WorkloadPending, "is being let go by release %s", lock)
		e.mayBecomeDue = true
		return
	case t == nil:
		e.setState(api.WorkloadPending, "is held, and cannot be read%s", because(e.Problem))
		e.mayBecomeDue = true
		return
	}
	if t.OnlyMutated && !t.Rejected {
		p.classifyIdle(e, r)
		if e.State == "" {
			e.setState(api.WorkloadMutated, "stays held, as an admission rule has changed its template in a write of Kiln's; that goes out with its next change, or release it now")
		}
		return
	}
	if e.Release != nil && e.Release.Revision != t.Revision {
		e.Release = nil
	}
	last := e.LastFinished()
	if e.Release == nil && stoppedAt(e.Workload, last, t.Revision) {
		e.Release = &api.ReleaseRecord{Name: last.Name, Created: true, WorkloadUID: e.Workload.UID, Revision: t.Revision, Outcome: api.WorkloadStopped}
	}
	switch record := e.Release; {
	case t.Bypassed:
		e.Release = nil
		e.setState(api.WorkloadBypassed, "was restored or created again with a template that was not known to be released, and its pods got that with no batch or gate; "+
			"apply another template, or accept this one")
	case t.AtRest:
		e.Release = nil
		e.setState(api.WorkloadPending, "has nothing to release, and is being let go")
	case t.Rejected:
		e.Release = nil
		if last == nil || e.revisionIn(last) != t.Revision || last.Status.Result != api.ResultRolledBack {
			last = nil
		}
		e.setState(api.WorkloadRejected, "is held: its template was rolled back before%s; %s", endingCause(last), byHand)
	case record != nil && record.Outcome == api.WorkloadStopped:
		e.setState(api.WorkloadStopped, "is held: release %s was stopped; %s", record.Name, byHand)
		if !t.Stopped {
			p.Goals = append(p.Goals, Goal{Ref: e.Ref, Policy: p.policy.Name, Stopped: t.Revision})
		}
	case t.Stopped:
		e.Release = nil
		e.setState(api.WorkloadStopped, "is held: its release was stopped; %s", byHand)
	case record != nil && record.Outcome == api.WorkloadRefused && record.PolicyGeneration == p.policy.Generation:
		e.setState(api.WorkloadRefused, "is held: release %s was refused%s; mend that, and change the policy or its spec.syncToken to try again", record.Name, endingCause(r))
	case t.Paused != "" && t.Revision != t.Stable:
		e.Release = nil
		e.setState(api.WorkloadPaused, "has a change that is held: %s", t.Paused)
	case p.policy.Spec.Suspend:
		e.Release = nil
		e.setState(api.WorkloadSuspended, "has a change that is held while the policy is suspended; resume that")
	default:
		e.Release, e.due = nil, true
		e.setState(api.WorkloadPending, "has a change that is held, and about to be released")
	}
}

// stoppedAt reports whether a person ended a release while the workload had this template.
func stoppedAt(w Workload, r *api.BatchRelease, revision string) bool {
	if r == nil || r.Status.Result != api.ResultCanceled || w.revisionIn(r) != revision {
		return false
	}
	target := w.statusIn(r)
	return (r.Spec.Action == api.ActionUpdate || r.Spec.Action == api.ActionRollback) && (target.Written || target.StartRevision == target.NewRevision)
}

const byHand = "apply another template, or release this one"

// endingCause quotes why a release ended, if it is still there to ask.
func endingCause(r *api.BatchRelease) string {
	if r == nil || r.Status.Ending == nil || r.Status.Ending.Message == "" {
		return ""
	}
	text := phrase.Clip(r.Status.Ending.Message, api.MaxMessageLength/3)
	if len(r.Status.Warnings) > 0 {
		text += "; warning: " + phrase.Clip(r.Status.Warnings[0], api.MaxMessageLength/3)
	}
	return " (" + text + ")"
}
