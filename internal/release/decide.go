// Package release is the sequencer: a pure function from a release, an observation and the time to the next status and
// what each target should look like. It decides when things happen: the queue, phases, gates, checks, deadlines, and what
// follows from a failure. How pods move is up to package pods, and how requests do to package routes.
package release

import (
	"fmt"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release/clock"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/schedule"
	"github.com/kiln-operator/kiln/internal/target"
)

// Decide runs the release as far as it can go now. It does not change its arguments.
func Decide(release *api.BatchRelease, seen Observation, now time.Time) Decision {
	p := newPass(release, seen, now)
	p.decide()
	p.Status, p.Wake = *p.status, p.clock.Wake
	return p.Decision
}

// Nodes has, for each target, the labels of the nodes that a release's batches divide.
func Nodes(release *api.BatchRelease, seen Observation) [][]map[string]string {
	return newPass(release, seen, time.Time{}).pods.Nodes()
}

// pass is the state of one call of Decide. What only some phases need is in starting, running and ending.
type pass struct {
	// release is as it was read, and status the next one. spec has the strategy that the release runs with.
	release *api.BatchRelease
	spec    *api.BatchReleaseSpec
	status  *api.BatchReleaseStatus
	seen    Observation
	clock   *clock.Clock

	Decision
	pods   *pods.Group
	routes routing
	// counted is all targets once their pods have been counted against a plan, and empty until then.
	counted  []*pods.Target
	deadline deadline
	// checksRun names the checks that this pass has got to.
	checksRun []string
	// brokenAtGate says which Bake check is broken while it goes on at a gate.
	brokenAtGate string
}

func newPass(release *api.BatchRelease, seen Observation, now time.Time) *pass {
	next := &api.BatchRelease{ObjectMeta: release.ObjectMeta, Spec: release.EffectiveSpec(), Status: *release.Status.DeepCopy()}
	c := &clock.Clock{Now: now.Truncate(time.Microsecond), Since: seen.Since}
	p := &pass{
		release: release, spec: &next.Spec, status: &next.Status, seen: seen, clock: c,
		Decision: Decision{Goals: make([]target.Goal, len(release.Spec.Targets)), Routing: make([]target.RoutingGoal, len(release.Spec.Targets))},
		pods:     pods.NewGroup(next, seen.Targets, c),
		deadline: deadline{length: next.Spec.Strategy.Deadline.Or(defaultDeadline), status: &next.Status, clock: c},
	}
	p.routes = newRouting(p, next)
	return p
}

func (p *pass) decide() {
	if !p.release.Finished() {
		// A release that has not started can be canceled without a look at its targets.
		needsTargets := p.status.StartTime != nil || p.cancelMode() == ""
		if result, message := restoredAs(p.release); result != "" {
			p.end(result, api.ReasonRestored, message)
			p.finish()
		} else if needsTargets && (p.pods.Any(func(t *pods.Target) bool { return t.Presence == target.Loading }) || p.routes.loading()) {
			return
		} else {
			people{p}.record()
			p.noteFreeze()
		}
		report{p}.write(p.run())
		for i, step := range p.routes.steps {
			p.Routing[i] = step.Goal
		}
	} else {
		report{p}.revise()
	}
	if p.status.Phase == api.PhaseFinished {
		// kubectl wait ignores a condition that is about an earlier generation.
		p.status.ObservedGeneration = p.release.Generation
		for i := range p.status.Conditions {
			p.status.Conditions[i].ObservedGeneration = p.release.Generation
		}
		p.Settled = p.status.Ending.Reason == api.ReasonRestored || asking{p}.atEnd()
	}
}

// run takes steps until one has to wait.
func (p *pass) run() outcome {
	if p.status.Phase != api.PhaseFinished {
		interrupts{p}.apply()
	}
	for {
		var o outcome
		switch p.status.Phase {
		case "", api.PhasePending, api.PhaseInitializing:
			o = starting{p}.step()
		case api.PhaseRollingBack:
			o = ending{p}.goBack()
		case api.PhaseFinalizing:
			o = ending{p}.finalize()
		case api.PhaseFinished:
			o = working("%s", report{p}.result())
		default:
			o = runBatch(p)
		}
		if o.state == waiting {
			return o
		}
		clear(p.Goals)
		clear(p.routes.steps)
		p.Questions, p.deadline.runs = nil, false
	}
}

// An outcome is how a step ended. Only one that waits has the other fields.
type outcome struct {
	state   state
	message string
	// person is the reason of the Waiting condition, if a person is awaited, and stalled that of the Stalled condition.
	person, stalled string
	gate            *api.Approval
	// shown is the state of a wait that neither the phase nor the conditions tell from others.
	shown api.State
}

type state int

const (
	// waiting ends the pass.
	waiting state = iota
	// passed lets the caller go on with the next thing in its phase.
	passed
	// changed means that the phase or the batch is another now, so the pass starts over.
	changed
)

var (
	goOn      = outcome{state: passed}
	startOver = outcome{state: changed}
)

func working(format string, args ...any) outcome {
	return outcome{message: fmt.Sprintf(format, args...)}
}

// stops reports whether the caller must return the outcome instead of going on.
func (o outcome) stops() bool { return o.state != passed }

// enter moves to a phase, which is progress.
func (p *pass) enter(phase api.Phase) outcome {
	p.status.Phase, p.status.Progress = phase, nil
	return startOver
}

// count works out the batches at the present sizes, and counts every target against them.
func (p *pass) count() error {
	for i, t := range p.pods.Targets {
		t.KeepsOld = p.routes.targets[i].NeedsOldPod()
		if t.Measure() {
			p.deadline.restart()
		}
	}
	if err := p.pods.Count(); err != nil {
		return err
	}
	p.counted = p.pods.Targets
	return nil
}

// haltAll keeps every target as it is.
func (p *pass) haltAll() {
	for i, t := range p.pods.Targets {
		p.routes.take(i, p.routes.targets[i].Hold())
		p.Goals[i] = t.Halt()
	}
}

// permission passes if pods may be moved now. Otherwise it waits for the end of a pause or a freeze, or for the schedule.
func (p *pass) permission(windows schedule.Schedule) outcome {
	if p.spec.Paused {
		return outcome{message: p.inBatch("is paused; set spec.paused to false to go on"), person: api.ReasonPaused}
	}
	if p.status.Freeze != nil {
		return p.frozen(p.inBatch("is stopped"))
	}
	if p.spec.Promote {
		return goOn
	}
	open, changes := windows.At(p.clock.Now)
	p.clock.WakeAt(changes)
	if open {
		return goOn
	}
	return outcome{message: p.inBatch("waits for the schedule, which opens at %s", changes.Format("2006-01-02 15:04 MST")), shown: api.StateOutsideSchedule}
}

// obstacle says why a target cannot be worked on just now.
func (p *pass) obstacle(t *pods.Target) string {
	switch {
	case t.OutOfReach():
		return fmt.Sprintf("%s is unreachable: %s", t.Ref, t.Trouble)
	case t.Presence != target.Present:
		return ""
	case p.lockedElsewhere(t):
		return fmt.Sprintf("%s is held by release %s of another cluster (spec.preempt supersedes it)", t.Ref, t.LockedBy)
	case !t.Synced:
		return fmt.Sprintf("the controller of %s has not seen its template yet", t.Ref)
	}
	return ""
}

// lockedElsewhere reports whether a release of another cluster has a target's lock, and may keep it.
func (p *pass) lockedElsewhere(t *pods.Target) bool { return t.Foreign && !p.spec.Preempt }

func (p *pass) event(reason, message string) {
	p.Events = append(p.Events, Event{Reason: reason, Message: clip(message)})
}

func (p *pass) warn(reason, message string) {
	p.Events = append(p.Events, Event{Warning: true, Reason: reason, Message: clip(message)})
}

func (p *pass) inBatch(format string, args ...any) string {
	return fmt.Sprintf("Batch %d of %d ", p.status.CurrentBatch, p.status.TotalBatches) + fmt.Sprintf(format, args...)
}

func clip(message string) string { return phrase.Clip(message, api.MaxMessageLength) }
