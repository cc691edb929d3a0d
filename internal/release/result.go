package release

import (
	"cmp"
	"fmt"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/target"
)

// end chooses the result. The targets have yet to be settled.
func (p *pass) end(result api.Result, reason, cause string) outcome {
	p.status.Ending = &api.Ending{Result: result, Reason: reason, Message: clip(cause)}
	return p.enter(api.PhaseFinalizing)
}

func (p *pass) endEdited(t *pods.Target) outcome {
	what := "the template of %s was edited"
	switch {
	case t.MutatedFrom != "" && t.MutatedFrom == t.Status.NewRevision:
		what = "the template of %s was changed by an admission rule"
	case t.Revision == t.Status.StableRevision:
		what = "the template of %s was edited back to the stable one"
	}
	return p.end(api.ResultSuperseded, api.ReasonTemplateEdited, fmt.Sprintf(what, t.Ref)+p.afterFailure())
}

// afterFailure is what had gone wrong before a cause from outside ended the release, to follow that cause. Whoever
// reads the result later wants to know why the release was canceled, and not only that it was.
func (p *pass) afterFailure() string {
	switch batch, ending := p.status.Batch(), p.status.Ending; {
	case batch != nil && batch.Result == api.BatchFailed:
		return fmt.Sprintf(" after batch %d failed: %s", batch.Number, phrase.Clip(batch.Message, 2*phrase.DetailLength))
	case ending != nil && ending.Reason == api.ReasonTargetLost:
		return " after " + ending.Message
	}
	return ""
}

// abort goes back, or stops if there is nothing to go back to.
func (p *pass) abort(reason, cause string) outcome {
	if !p.pods.Reversible {
		return p.end(api.ResultCanceled, reason, cause)
	}
	p.end(api.ResultRolledBack, reason, cause)
	return p.turnBack()
}

func (p *pass) turnBack() outcome {
	for _, t := range p.pods.Targets {
		t.Status.Written = false
		if undone := t.Undone(); undone != "" {
			p.status.Ending.Message = clip(p.status.Ending.Message + "; " + undone)
		}
	}
	p.warn("RollingBack", "Going back: "+p.status.Ending.Message)
	return p.enter(api.PhaseRollingBack)
}

func (p *pass) finish() outcome {
	p.status.Result, p.status.CompletionTime = p.status.Ending.Result, p.clock.StampSecond()
	for _, t := range p.pods.Targets {
		t.Status.LeftHeld = report{p}.remainderOf(t).forPerson
	}
	p.Events = append(p.Events, Event{Warning: p.status.Result != api.ResultSucceeded, Reason: string(p.status.Result), Message: report{p}.result()})
	return p.enter(api.PhaseFinished)
}

// goesBackIfLost reports whether the loss of one target takes the others back.
func (p *pass) goesBackIfLost() bool {
	return p.spec.Strategy.OnFailure == api.OnFailureRollback && p.pods.Reversible
}

// cancelMode is how the release has been asked to end, if it has.
func (p *pass) cancelMode() api.CancelMode {
	// A policy that is deleted in the foreground has its releases deleted at once. It waits for their rollbacks all the same.
	if p.release.DeletionTimestamp == nil || releasestatus.MadeByPolicy(p.release) && releasestatus.RollingBack(p.release) {
		return p.spec.Cancel
	}
	return cmp.Or(p.spec.Cancel, p.spec.DeletionPolicy, p.pods.OnDelete)
}

// mayOverrule reports whether the result already chosen, if any, can still give way.
func (p *pass) mayOverrule(mode api.CancelMode) bool {
	switch {
	case p.status.Ending == nil:
		return true
	case p.status.Phase == api.PhaseRollingBack:
		return mode == api.CancelStop
	}
	// Success stands once a target has been handed back.
	return p.status.Ending.Result == api.ResultSucceeded && !p.pods.Any(func(t *pods.Target) bool { return t.Presence == target.Present && !t.Locked() })
}
