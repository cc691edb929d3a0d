package release

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/schedule"
	"github.com/kiln-operator/kiln/internal/target"
)

// starting is the phases Pending and Initializing.
type starting struct{ *pass }

func (s starting) step() outcome {
	if s.status.StartTime == nil {
		return s.prepare()
	}
	return s.takeHold()
}

// prepare waits for the release's turn and checks all targets. Nothing has been touched yet.
func (s starting) prepare() outcome {
	s.status.Phase = api.PhasePending
	if _, err := schedule.Parse(s.spec.Strategy.Schedule); err != nil {
		return s.refuse(err.Error())
	}
	if hidesAuthor(s.release) {
		return s.refuse("approval.byOthers needs to know the author, which a changed copy of an earlier release does not tell; " +
			"create it again without the annotation " + api.AnnotationStartedAs)
	}
	if s.spec.Paused {
		return outcome{message: "Paused before the start; set spec.paused to false to go on", person: api.ReasonPaused}
	}
	blocker, leaving := queue(s.release, s.seen.Rivals)
	if blocker != nil {
		return outcome{message: fmt.Sprintf("Queued behind release %s; set spec.preempt to supersede it", blocker.Name), shown: api.StateQueued}
	}
	if i := editedSinceMade(s.release, s.seen.Targets); i >= 0 {
		return s.endEdited(s.pods.Targets[i])
	}
	if o := s.vet(); o.stops() {
		return o
	}
	if o := s.settleStrategy(); o.stops() {
		return o
	}

	s.pods.Record(s.seen.Vetting.Targets)
	s.routes.record(s.spec)
	if err := s.count(); err != nil {
		return s.refuse(err.Error())
	}
	for n := range int32(len(s.spec.Strategy.Batches)) {
		if s.pods.MatchesNoNode(n + 1) {
			return s.refuse(noNodeMessage(s.spec, n+1))
		}
	}
	if s.status.Freeze != nil {
		// It would be superseding another release for nothing, and its class may change before the freeze ends.
		s.status.Targets, s.status.TotalBatches, s.counted = nil, 0, nil
		return s.frozen(frozenAtStart)
	}
	if leaving != nil {
		s.status.Phase, s.status.Targets, s.status.TotalBatches, s.counted = api.PhaseInitializing, nil, 0, nil
		return working("Taking over from release %s", leaving.Name)
	}
	s.status.StartTime, s.status.DeferTraffic = s.clock.StampSecond(), new(plan.DefersTraffic(s.spec.Strategy))
	if s.pods.Unchanged() && !s.pods.Any(func(t *pods.Target) bool { return t.Hold == api.HoldHeld }) {
		s.end(api.ResultSucceeded, api.ReasonNoChange, "")
		return s.finish()
	}
	return s.enter(api.PhaseInitializing)
}

// editedSinceMade returns the first target whose template is not the one that a policy made the release
// for, or -1. Such a release must not start: its strategy was chosen for that template, and has no
// batches at all if that was the stable one.
func editedSinceMade(release *api.BatchRelease, targets []target.Target) int {
	revisions := strings.Split(release.Annotations[api.AnnotationRevisions], ",")
	if len(revisions) != len(targets) || slices.Contains(revisions, "") {
		return -1
	}
	for i, t := range targets {
		if t.Presence == target.Present && t.Revision != revisions[i] {
			return i
		}
	}
	return -1
}

// vet passes once every target is known to be fit for the release.
func (s starting) vet() outcome {
	for _, t := range s.pods.Targets {
		switch {
		case t.Presence == target.Unusable:
			return s.refuse(fmt.Sprintf("%s cannot be used: %s", t.Ref, t.Trouble))
		case t.AlreadyExists():
			return s.refuse(fmt.Sprintf("%s already exists", t.Ref))
		case t.Hold == api.HoldOff:
			return s.refuse(fmt.Sprintf("%s was taken over by hand; remove its label %s to release it again", t.Ref, api.LabelHold))
		}
	}
	for _, t := range s.pods.Targets {
		if obstacle := s.obstacle(t); obstacle != "" {
			return s.waitToStart(obstacle, s.lockedElsewhere(t))
		}
	}
	switch vetting := s.seen.Vetting; {
	case vetting == nil:
		s.Vet = true
		return working("Checking the targets")
	case vetting.Trouble != "":
		return s.waitToStart(vetting.Trouble, false)
	case vetting.Refusal != "":
		if s.status.Strategy == nil {
			// The release's own strategy may be sound only with its class, as weights on one pod are with the class's Surge.
			if o := s.copyClass(class.Forward); o.stops() {
				return o
			}
		}
		return s.refuse(vetting.Refusal)
	}
	return goOn
}

// waitToStart waits for an obstacle, and at the deadline stalls. If another release has a target it gives up
// instead, or two releases that each hold one target could wait for each other for good.
func (s starting) waitToStart(obstacle string, contended bool) outcome {
	switch {
	case s.status.StartTime == nil && s.status.Freeze != nil && releasestatus.WaitingReason(s.release) == api.ReasonFrozen:
		// It could not start anyway, and a freeze uses up no deadline.
		return s.frozen(frozenAtStart)
	case !s.deadline.overdueUnscored(pods.Environment(obstacle)):
		return working("Waiting to start: %s", obstacle)
	case contended:
		return s.refuse(fmt.Sprintf("after %s, %s", &s.deadline, obstacle))
	}
	return s.deadline.blocked("The start has been", obstacle)
}

func (s starting) refuse(cause string) outcome {
	s.copyClassIfAble()
	if s.status.StartTime == nil {
		s.status.Targets, s.counted = nil, nil
	}
	return s.end(api.ResultFailed, api.ReasonRefused, cause)
}

// takeHold holds and locks every target before any pod moves.
func (s starting) takeHold() outcome {
	if s.pods.Any(s.overtaken) {
		return s.requeue()
	}
	if err := s.count(); err != nil {
		return s.refuse(err.Error())
	}
	strategy := s.spec.Strategy
	atOnce := len(s.spec.Targets) == 1 && !s.spec.Paused && s.status.Freeze == nil && len(strategy.Schedule) == 0 &&
		len(strategy.Checks) == 0 && !*s.status.DeferTraffic && !slices.Contains(s.pods.Plan.Batch(1).Gates, api.GateStart)
	obstacle, contended := "", false
	for i, t := range s.pods.Targets {
		switch rival := releasestatus.Named(s.seen.Rivals, t.LockedBy); {
		case t.Locked():
			t.RecordCreated()
			s.Goals[i] = t.TakeHold(atOnce)
		case t.AlreadyExists():
			return s.refuse(fmt.Sprintf("%s was created by someone else meanwhile", t.Ref))
		case s.obstacle(t) != "":
			obstacle, contended = s.obstacle(t), contended || s.lockedElsewhere(t)
		case rival != nil && !t.Foreign:
			obstacle, contended = fmt.Sprintf("%s is held by release %s", t.Ref, rival.Name), true
		default:
			obstacle = fmt.Sprintf("taking hold of %s%s", t.Ref, phrase.Because(t.Problem))
			s.Goals[i] = t.TakeHold(atOnce)
		}
	}
	if obstacle != "" {
		return s.waitToStart(obstacle, contended)
	}
	if s.pods.Unchanged() {
		return s.end(api.ResultSucceeded, api.ReasonNoChange, "")
	}
	s.event("Started", report(s).started())
	return s.openBatch(1)
}

// overtaken reports whether a target that is not held yet has gone to another release, or changed, since it was vetted.
func (s starting) overtaken(t *pods.Target) bool {
	rival := releasestatus.Named(s.seen.Rivals, t.LockedBy)
	// Releases of different clusters cannot see each other, so between them the name decides.
	foreignFirst := s.lockedElsewhere(t) && t.LockedBy <= s.release.Name
	return t.AwaitsHold() && (rival != nil && ahead(rival, s.release) || foreignFirst || t.ChangedSinceRecorded())
}

// requeue lets go of the targets held so far, and joins the queue again.
func (s starting) requeue() outcome {
	for i, t := range s.pods.Targets {
		if t.Locked() {
			s.Goals[i] = t.HandBack()
		}
	}
	if !s.pods.Any((*pods.Target).Locked) {
		s.enter(api.PhasePending)
		s.status.StartTime, s.status.DeferTraffic, s.status.Targets, s.counted = nil, nil, nil, nil
		s.clock.Wake = s.clock.Now
	} else if s.deadline.overdueUnscored(pods.Cause{}) {
		return s.refuse("a target changed while it was being taken, and the others could not be let go")
	}
	return working("A target changed while it was being taken; starting again")
}
