package notify

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// ReasonStuck is the reason of a Failed notification about a rollback, or an end, that makes no progress.
const ReasonStuck = "Stuck"

// A transition is one write of a release's status. It may cover many steps, such as a start, a batch and the end.
type transition struct {
	// release is as it was read, with the status from before the write.
	release *api.BatchRelease
	after   *api.BatchReleaseStatus
	now     time.Time
}

// A wait tells one wait for a person from another. It is the zero value if nobody is awaited.
type wait struct {
	reason, stalled string
	gate            api.Approval
	ending          bool
}

func waitOf(s *api.BatchReleaseStatus) (w wait) {
	waiting := releasestatus.TrueCondition(s.Conditions, api.ConditionWaiting)
	if waiting == nil {
		return w
	}
	w.reason, w.ending = waiting.Reason, s.Ending != nil
	if stalled := releasestatus.TrueCondition(s.Conditions, api.ConditionStalled); stalled != nil {
		w.stalled = stalled.Reason
	}
	// A pause is the same one whichever gate the batch comes to meanwhile.
	if s.WaitingFor != nil && w.reason == api.ReasonApproval {
		w.gate = *s.WaitingFor
	}
	return w
}

func (t transition) waitChanged() bool { return waitOf(&t.release.Status) != waitOf(t.after) }

// due lists what has happened, in order. A newcomer is a receiver that has just been added: it is not told of the
// past, except that the release is waiting for a person now.
func (t transition) due(newcomer bool) (due []api.Notification) {
	before, after := &t.release.Status, t.after
	if before.CurrentBatch == 0 && after.CurrentBatch > 0 {
		targets := phrase.List(releasestatus.TargetNames(t.release.Spec), 3)
		due = append(due, t.notification(api.NotifyStarted, "", 0,
			fmt.Sprintf("%s of %s in %s", t.release.Spec.Action, targets, phrase.Plural(after.TotalBatches, "batch", "batches"))))
	}
	w := waitOf(after)
	atFailedBatch := w.reason == api.ReasonFailure && !w.ending && w.stalled != api.ReasonBlocked
	for _, batch := range after.Batches {
		known := slices.ContainsFunc(before.Batches, func(b api.BatchStatus) bool {
			return b.Number == batch.Number && b.Retries == batch.Retries && b.Result == batch.Result
		})
		awaited := atFailedBatch && batch.Number == after.CurrentBatch
		if !known || newcomer && awaited {
			due = append(due, t.ofBatch(batch, awaited)...)
		}
	}
	switch {
	case w.reason == "" || atFailedBatch || !newcomer && !t.waitChanged():
	case w.reason != api.ReasonFailure:
		due = append(due, t.notification(api.NotifyWaiting, w.reason, after.CurrentBatch, after.Message+weights(after)))
	case w.ending:
		due = append(due, t.notification(api.NotifyFailed, ReasonStuck, after.CurrentBatch, after.Message))
	default:
		due = append(due, t.notification(api.NotifyFailed, api.ReasonBlocked, after.CurrentBatch, after.Message))
	}
	if after.Phase == api.PhaseFinished && !t.release.Finished() {
		if after.Result == api.ResultFailed {
			due = append(due, t.notification(api.NotifyFailed, after.Ending.Reason, after.CurrentBatch, after.Message))
		}
		due = append(due, t.notification(api.NotifyFinished, after.Ending.Reason, after.CurrentBatch, after.Message))
	}
	return due
}

// weights is the weights in force, to follow a message. It is empty if no requests are split.
func weights(s *api.BatchReleaseStatus) string {
	var all []string
	for _, t := range s.Targets {
		if r := t.Routing; r != nil && r.Weight != nil && len(r.Routes) > 0 {
			all = append(all, fmt.Sprintf("%d%% of the requests for Service %s", *r.Weight, r.Service))
		}
	}
	if len(all) == 0 {
		return ""
	}
	return "; new pods get " + phrase.FirstFew(all)
}

// ofBatch tells of a batch's result. awaited means that it has failed, and that the release waits for a person.
func (t transition) ofBatch(batch api.BatchStatus, awaited bool) []api.Notification {
	event, what := api.NotifyBatchPassed, ""
	switch {
	case batch.Result == api.BatchPassed:
		what = "passed"
	case batch.Result == api.BatchSkipped:
		what = "was accepted although it failed: " + batch.Message
	// A failure that spec.skip has accepted in advance needs nobody, unless it cannot be skipped, as with an invalid strategy.
	case batch.Result != api.BatchFailed || slices.Contains(t.release.Spec.Skip, batch.Number) && !awaited:
		return nil
	case t.after.Ending != nil && t.after.Ending.Result == api.ResultRolledBack:
		event, what = api.NotifyFailed, "failed, so the release goes back: "+batch.Message
	default:
		event, what = api.NotifyFailed, "failed: "+batch.Message
	}
	message := fmt.Sprintf("Batch %d of %d %s", batch.Number, t.after.TotalBatches, what)
	return []api.Notification{t.notification(event, batch.Reason, batch.Number, message)}
}

func (t transition) notification(event api.NotifyEvent, reason string, batch int32, message string) api.Notification {
	// Only one write can follow a resource version, so no two notifications that are stored share all of these.
	sum := sha256.Sum256(fmt.Appendln(nil, t.release.UID, t.release.ResourceVersion, event, reason, batch))
	n := api.Notification{
		ID: fmt.Sprintf("%.16x", sum), Event: event, Reason: reason, Time: metav1.NewMicroTime(t.now), Batch: batch,
		Message: phrase.Clip(message, api.MaxMessageLength),
	}
	if event == api.NotifyFailed {
		atFault := slices.IndexFunc(t.after.Targets, func(target api.TargetStatus) bool { return !target.Blameless })
		n.Target = t.release.Spec.Targets[max(atFault, 0)].String()
	}
	return n
}
