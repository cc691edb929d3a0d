package view

import (
	"cmp"
	"fmt"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/next"
)

// Held is a workload that Kiln holds while no release of it runs.
type Held struct {
	Ref   api.TargetRef
	State State
	Why   string
	// Last is the release that left it so, if that is known.
	Last *api.BatchRelease

	// These decide what a person can do. policy is nil if the workload has none, or if that could not be read.
	policy *api.ReleasePolicy
	entry  api.WorkloadStatus
	labels map[string]string
}

// Next lists the commands of which a person is to choose one.
func (h Held) Next(scope string) []string {
	switch {
	case h.policy != nil:
		return commandsOf(next.OfWorkload(h.policy, h.entry, h.labels, next.Scope(scope)))
	case h.entry.State != api.WorkloadReleasing:
		return commandsOf(next.OfHeld(h.Ref, h.entry.State, h.labels, next.Scope(scope)))
	}
	return nil
}

// heldOf explains the hold of a workload that has no unfinished release. found is what the Finder made of it. What is noted
// beside the workload counts before the word of its policy, which may not have seen the present template.
func heldOf(ref api.TargetRef, w Workload, found Snapshot) *Held {
	h := &Held{Ref: ref, Why: found.Note, Last: found.Release, policy: w.policy, entry: w.InPolicy, labels: w.Labels}
	because := func(state api.WorkloadState, why string) *Held {
		h.State, h.Why, h.entry.TargetRef, h.entry.State = workloadState(state), cmp.Or(h.Why, why), ref, state
		return h
	}
	switch last := found.Release; {
	case w.Labels[api.LabelRemote] == "true":
		h.Why, h.Last = "", nil
		return because(api.WorkloadReleasing, remoteNote(ref, w.Labels[api.LabelRelease]))
	case w.Rejected:
		return because(api.WorkloadRejected, fmt.Sprintf(rejectedNote, ref))
	case w.Bypassed:
		return because(api.WorkloadBypassed, fmt.Sprintf(bypassedNote, ref))
	case w.Stopped, last != nil && last.Status.Result == api.ResultCanceled && w.InPolicy.State != api.WorkloadMutated:
		return because(api.WorkloadStopped, fmt.Sprintf(stoppedNote, ref))
	case w.InPolicy.State == api.WorkloadMutated:
		h.Why, h.Last = "", nil
		return because(api.WorkloadMutated, w.InPolicy.Message)
	case w.heldByPolicyFault():
		because(api.WorkloadPending, w.InPolicy.Message).State = policyFault
	case w.Policy == "":
		because("", unreleasedNote(ref)).State = noRelease
	case waitsForResume(w.InPolicy.State), w.InPolicy.State == api.WorkloadConfigBlocked, w.InPolicy.State == api.WorkloadRefused && last != nil:
		return because(w.InPolicy.State, w.InPolicy.Message)
	case w.InPolicy.State == api.WorkloadPending:
		return because(api.WorkloadPending, w.InPolicy.Message)
	default:
		return because(api.WorkloadPending, fmt.Sprintf("%s is held, and policy %s has not acted on it yet", ref, w.Policy))
	}
	return h
}

// The states of a held workload that a policy's status does not have.
var (
	policyFault = State{"PolicyFault", MarkFailed}
	noRelease   = State{"Unreleased", MarkWaiting}
)

const (
	rejectedNote = "The template of %s was rolled back before, so no pod moves to it; apply another, or release it by hand with kubectl kiln start"
	stoppedNote  = "The release of the template of %s was stopped; apply another, or release it by hand with kubectl kiln start"
	bypassedNote = "%s was restored or created again, and its pods got its template with no batch or gate; apply another, or accept it with kubectl kiln start"
)

func unreleasedNote(ref api.TargetRef) string {
	return ref.String() + " is held with no release, so a change of its template moves no pod"
}

func remoteNote(ref api.TargetRef, release string) string {
	return fmt.Sprintf("%s is held by release %s of another cluster", ref, release)
}

func workloadState(state api.WorkloadState) State {
	switch state {
	case api.WorkloadArming, api.WorkloadPending, api.WorkloadReleasing, api.WorkloadLeaving:
		return State{string(state), MarkRunning}
	case api.WorkloadPaused, api.WorkloadSuspended, api.WorkloadMutated, api.WorkloadMissing:
		return State{string(state), MarkWaiting}
	}
	return State{string(state), MarkFailed}
}

// waitsForResume reports whether a change gets no release until someone resumes the workload or its policy.
func waitsForResume(state api.WorkloadState) bool {
	return state == api.WorkloadPaused || state == api.WorkloadSuspended
}
