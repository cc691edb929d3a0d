package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Release is a release at a moment, but for its batches: see BatchesAround.
type Release struct {
	Name   string
	Action api.Action
	State  State
	// Position is "batch 2 of 5", and Elapsed "3m12s". Each is empty before the start.
	Position, Elapsed string
	// Progress is nil until the operator has looked at the targets.
	Progress  *Progress
	Targets   []Target
	EndChecks []State
	Message   string
	// Authors is a sentence, or empty if nobody is known.
	Authors string
	// Class is such as "Class standard", or empty.
	Class     string
	Decisions []Decision
}

// Progress counts pods, or for a Scale batches. Those that are done count as started too.
type Progress struct {
	Started, Done, Total int32
	Text                 string
}

// Target is one workload of a release.
type Target struct {
	Name string
	// Change is all that changes, in a few words. Details has the change of template at length, if the operator
	// has recorded it, and Besides is what that leaves out, such as a new size.
	Change, Besides string
	Details         []string
	// Routing says how its requests are split now, if they are.
	Routing string
	// Weight is the percentage of requests that routes send to the new pods now. It is nil while no route splits them.
	Weight *int32
	// Counted is false until the operator has looked at it.
	Counted         bool
	Old, New, Ready int32
}

// ReleaseOf describes a release.
func ReleaseOf(br *api.BatchRelease, now time.Time) Release {
	s := &br.Status
	r := Release{Name: br.Name, Action: br.Spec.Action, State: stateOf(br), Progress: progressOf(br), Message: Message(br)}
	r.Authors, r.Decisions = authorsOf(br), decisionsOf(br)
	if s.Class != nil {
		r.Class = classOf(s.Class.Name, s.Class.RequiredBy)
	}
	if s.CurrentBatch > 0 {
		r.Position = fmt.Sprintf("batch %d of %d", s.CurrentBatch, s.TotalBatches)
	}
	if s.CompletionTime != nil {
		now = s.CompletionTime.Time
	}
	if s.StartTime != nil {
		r.Elapsed = brief(now.Sub(s.StartTime.Time).Truncate(time.Second))
	}
	for i, target := range br.Spec.Targets {
		t := releasestatus.Target(s, i)
		r.Targets = append(r.Targets, Target{
			Name: target.String(), Change: change(br.Spec.Action, target, t), Besides: besides(br.Spec.Action, target, t), Details: changeLines(t.Change),
			Counted: i < len(s.Targets), Old: t.Old, New: t.Updated, Ready: t.Ready, Routing: routingInForce(br, t.Routing),
			Weight: weightInForce(br, t.Routing),
		})
	}
	for _, check := range s.EndChecks {
		r.EndChecks = append(r.EndChecks, checkState(check))
	}
	return r
}

// Summary is a release as one row of a list.
type Summary struct {
	Name, Target, Batch, Age, Change string
	Action                           api.Action
	State                            State
}

// SummaryOf names the target at an index, and only counts the others.
func SummaryOf(br *api.BatchRelease, i int, now time.Time) Summary {
	target := br.Spec.Targets[i]
	return Summary{
		Name: br.Name, Action: br.Spec.Action, State: stateOf(br), Batch: br.Status.Summary.Batch,
		Target: target.String() + phrase.More(len(br.Spec.Targets)-1),
		Age:    duration.HumanDuration(max(now.Sub(br.CreationTimestamp.Time), 0)),
		Change: change(br.Spec.Action, target, releasestatus.Target(&br.Status, i)),
	}
}

// Message is what the operator says of a release.
func Message(br *api.BatchRelease) string {
	switch {
	case br.Status.ObservedGeneration <= 0:
		return "Waiting for the operator, which has not seen this release yet"
	case br.Status.ObservedGeneration != br.Generation && !br.Finished():
		return "Waiting for the operator, which has not seen the last change to this release yet"
	}
	return br.Status.Message
}

func stateOf(br *api.BatchRelease) State {
	switch result, waiting := br.Status.Result, releasestatus.WaitingReason(br); {
	case result == api.ResultSucceeded:
		return State{string(result), MarkPassed}
	case result == api.ResultSuperseded:
		return State{string(result), MarkStopped}
	case result != "":
		return State{string(result), MarkFailed}
	case waiting == "":
		return State{string(cmp.Or(br.Status.Phase, api.PhasePending)), MarkRunning}
	case waiting == api.ReasonFailure:
		return State{"Stalled", MarkFailed}
	case waiting == api.ReasonPaused:
		return State{"Paused", MarkWaiting}
	case waiting == api.ReasonFrozen:
		return State{"Frozen", MarkWaiting}
	}
	return State{"Awaiting approval", MarkWaiting}
}

func progressOf(br *api.BatchRelease) *Progress {
	s, p := &br.Status, &Progress{}
	if len(s.Targets) == 0 {
		return nil
	}
	for _, t := range s.Targets {
		p.Total, p.Started, p.Done = p.Total+t.Size, p.Started+t.Updated, p.Done+t.Ready
	}
	p.Text = fmt.Sprintf("%d of %d new, %d ready", p.Started, p.Total, p.Done)
	if br.Spec.Action == api.ActionScale {
		// Sizes may go up and down, so only the batches measure the way.
		p = &Progress{Text: fmt.Sprintf("size %d", p.Total), Total: s.TotalBatches, Started: s.BegunBatches, Done: s.BegunBatches}
		if batch := s.Batch(); batch != nil && batch.StartTime != nil && batch.EndTime == nil {
			p.Done--
		}
	}
	if p.Total <= 0 && s.Result == api.ResultSucceeded {
		// A release of no pods that has succeeded is complete, not at zero.
		p.Total, p.Started, p.Done = 1, 1, 1
	}
	return p
}

func change(action api.Action, target api.Target, t api.TargetStatus) string {
	rest := besides(action, target, t)
	switch {
	case t.Change == nil:
		return rest
	case rest == "":
		return changeInBrief(t.Change)
	}
	return changeInBrief(t.Change) + ", " + rest
}

// asked is what the spec tells of a change of template, for a release that has not recorded it.
func asked(target api.Target, t api.TargetStatus) (parts []string) {
	for _, name := range slices.Sorted(maps.Keys(target.Images)) {
		parts = append(parts, name+"="+string(target.Images[name]))
	}
	if len(parts) == 0 && t.NewRevision != t.StableRevision {
		parts = append(parts, "revision "+t.NewRevision)
	}
	if target.Patch != "" {
		parts = append(parts, "patch")
	}
	return parts
}

// besides is what a release does to a target that its recorded change does not tell.
func besides(action api.Action, target api.Target, t api.TargetStatus) string {
	var parts []string
	if t.Change == nil {
		parts = asked(target, t)
	}
	switch {
	case target.Replicas != nil && t.UID != "":
		parts = append(parts, fmt.Sprintf("size %d → %d", t.StartSize, *target.Replicas))
	case target.Replicas != nil:
		parts = append(parts, fmt.Sprintf("size %d", *target.Replicas))
	case action == api.ActionRestart && len(target.Pods) > 0:
		parts = append(parts, phrase.Plural(len(target.Pods), "named pod", "named pods"))
	}
	return strings.Join(parts, ", ")
}
