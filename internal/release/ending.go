package release

import (
	"cmp"
	"fmt"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/release/routes"
	"github.com/kiln-operator/kiln/internal/schedule"
	"github.com/kiln-operator/kiln/internal/target"
)

// refillGrace is how long missing pods are waited for before a hand-back; they may never come. It is cut to a quarter
// of a short deadline, which must leave time for the hand-back itself.
const refillGrace = 5 * time.Second

// ending is the phases RollingBack and Finalizing.
type ending struct{ *pass }

// goBack returns the targets to where they started, the last one moved first. It carries on past one
// that is unreachable, and after the deadline past one that is stuck.
func (e ending) goBack() outcome {
	// turn has the batch that first moved each target. Without a plan, all go back together.
	turn, planned := make([]int32, len(e.pods.Targets)), e.count() == nil
	var score int32
	for i, t := range e.pods.Targets {
		score += t.BackScore()
		if planned {
			turn[i] = e.pods.Plan.First(i)
		}
	}
	overdue := e.deadline.overdue(score, e.expectedWait(func(t *pods.Target) bool { return t.NotBack(false) != "" }))

	var active int32
	lack, unreachable := "", ""
	for i, t := range e.pods.Targets {
		if t.OutOfReach() {
			unreachable = e.obstacle(t)
		} else if missing := t.NotBack(overdue); missing != "" && turn[i] >= active {
			active, lack = turn[i], explain(t, missing)
		}
	}
	lack = cmp.Or(lack, unreachable)
	if lack == "" {
		return e.enter(api.PhaseFinalizing)
	}
	for i, t := range e.pods.Targets {
		e.Goals[i] = t.Halt()
		if !t.Locked() || turn[i] < active && !overdue {
			e.routes.take(i, e.routes.targets[i].Hold())
			continue
		}
		if routed := e.routes.take(i, e.routes.targets[i].GoBack(overdue)); routed.HoldsPods {
			lack = fmt.Sprintf("%s keeps its new pods for now: %s", t.Ref, routed.Wait.Text)
		} else {
			e.Goals[i] = t.GoBack()
		}
	}
	if overdue {
		return e.deadline.stuck("Going back", lack)
	}
	return working("Going back (%s): %s", phrase.Clip(e.status.Ending.Message, 2*phrase.DetailLength), lack)
}

// finalize settles every target for the result that was chosen, and then hands all back. Giving up the
// lock is the last write to a target, so one whose lock this release no longer has is done.
func (e ending) finalize() outcome {
	if e.status.StartTime == nil {
		return e.finish()
	}
	for _, t := range e.pods.Targets {
		t.RecordCreated()
	}
	chosen := e.status.Ending
	wentBack := chosen.Result == api.ResultRolledBack || chosen.Reason == api.ReasonTargetLost && e.goesBackIfLost()
	if wentBack && e.pods.Any((*pods.Target).HasStrayPod) {
		e.enter(api.PhaseRollingBack)
		// An edit that no longer mattered while finishing must not be written over now.
		interrupts(e).apply()
		return startOver
	}

	windows, invalid := schedule.Parse(e.spec.Strategy.Schedule)
	invalid = cmp.Or(e.count(), invalid)
	succeeded := chosen.Result == api.ResultSucceeded
	completing := succeeded && invalid == nil
	if completing && e.pods.Any((*pods.Target).Incomplete) {
		if o := e.permission(windows); o.stops() {
			e.haltAll()
			return o
		}
	}
	var score int32
	for _, t := range e.pods.Targets {
		score += t.EndScore()
	}
	overdue := e.deadline.overdue(score, e.expectedWait(func(t *pods.Target) bool { return succeeded && t.Locked() && t.Behind() }))

	lack := e.settle(invalid, overdue)
	if lack == "" {
		if batch := e.status.Batch(); completing && batch != nil && batch.Result == api.BatchSkipped && e.mayOverrule(api.CancelStop) {
			// Pods have moved since the result was chosen.
			chosen.Message = clip(report(e).caveats())
		}
		lack = e.handBack(overdue)
	}
	switch {
	case lack == "":
		return e.finish()
	case overdue:
		return e.deadline.stuck("Finishing", lack)
	}
	return working("Finishing: %s", lack)
}

// settle completes the targets of a success, and stops those of any other result. It says what one still lacks.
// invalid is why there is no plan to complete.
func (e ending) settle(invalid error, overdue bool) (lack string) {
	succeeded := e.status.Ending.Result == api.ResultSucceeded
	refillUntil := e.clock.Expiry(e.status.Progress.Time.Time, min(refillGrace, e.deadline.length/4))
	for i, t := range e.pods.Targets {
		var step pods.Step
		switch {
		case !t.Locked():
		case succeeded && invalid == nil:
			step = t.Complete()
		case succeeded && t.Behind():
			step = pods.Step{Goal: t.Halt(), Lacks: "has old pods still to replace" + phrase.Because(invalid.Error())}
		case !overdue:
			step = t.Stop()
		}
		routed := e.routes.take(i, e.routes.targets[i].End(routes.Ending{
			Succeeded: succeeded, Leaving: step.Goal.Revert, Overdue: overdue, Stopping: e.stopping(), RefillUntil: refillUntil,
		}))
		if routed.Wait.Text != "" && (!overdue || !e.stopping()) {
			e.Goals[i], lack = e.whileRouted(t, step.Goal, routed), fmt.Sprintf("%s: %s", t.Ref, routed.Wait.Text)
			continue
		}
		if step.Lacks == "" && !overdue && t.Refilling() && !e.clock.Reached(refillUntil) {
			step.Lacks = "has pods still to be made"
		}
		e.Goals[i] = step.Goal
		if step.Lacks != "" {
			lack = explain(t, step.Lacks)
		}
	}
	return lack
}

// whileRouted is the goal of a target whose routes have not been given back yet.
func (e ending) whileRouted(t *pods.Target, goal target.Goal, routed routes.Step) target.Goal {
	switch {
	case !t.Locked():
		// A person who has taken it over does not wait for the routes.
		return t.HandBack()
	case routed.HoldsPods:
		return t.Halt()
	case len(routed.Revert) > 0 && goal.Intent == target.Ignore:
		return t.Reverting(routed.Revert)
	case len(routed.Revert) > 0:
		goal.Revert = routed.Revert
	}
	return goal
}

// stopping reports whether someone is waiting for the release to get out of the way.
func (e ending) stopping() bool {
	return e.cancelMode() == api.CancelStop || successor(e.release, e.seen.Rivals) != nil
}

func (e ending) handBack(overdue bool) (lack string) {
	stopping := e.stopping()
	for i, t := range e.pods.Targets {
		if t.OutOfReach() {
			// Another cluster may never return, and must not keep a person from ending the release.
			if !stopping || t.Ref.Cluster == "" && !overdue {
				lack = e.obstacle(t)
			}
			continue
		}
		e.Goals[i] = t.HandBack()
		if e.Goals[i].Intent != target.Ignore && (!stopping || !overdue) {
			lack = fmt.Sprintf("letting go of %s%s", t.Ref, phrase.Because(t.CauseAtHandBack()))
		}
	}
	return lack
}

// expectedWait finds routing.settle, or a grace period or minReadySeconds that one of some targets is waiting for. Going
// back and finishing stall at the deadline whoever is at fault, so no other cause matters to their deadline.
func (e ending) expectedWait(among func(*pods.Target) bool) pods.Cause {
	if c := e.routes.settling(); c.Until.After(e.clock.Now) {
		return c
	}
	for _, t := range e.pods.Targets {
		if !among(t) {
			continue
		}
		if c := t.CauseAtEnd(); c.Until.After(e.clock.Now) {
			return c
		}
	}
	return pods.Cause{}
}

func explain(t *pods.Target, lacks string) string {
	return fmt.Sprintf("%s %s%s", t.Ref, lacks, phrase.Because(t.CauseAtEnd().Text))
}
