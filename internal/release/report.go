package release

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/next"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/target"
)

// report derives all that people read in a status.
type report struct{ *pass }

// write fills in the status for the wait that ends the pass.
func (r report) write(o outcome) {
	s := r.status
	s.ObservedGeneration, s.WaitingFor = r.release.Generation, o.gate
	if s.Ending != nil && o.person != api.ReasonFrozen {
		s.Freeze = nil
	}
	if !r.deadline.runs {
		s.Progress = nil
	}
	for _, t := range r.counted {
		t.WriteCounts()
	}
	for _, t := range r.pods.Targets {
		t.RecordChange()
	}
	if batch := s.Batch(); batch != nil && batch.Result == "" && s.Ending == nil {
		r.countBatch()
		asking(r).suspendOthers()
		asking(r).trimEarlierBatches()
	}
	if s.StartTime != nil && (s.Ending == nil || s.Ending.Reason != api.ReasonNoChange) {
		for _, t := range r.pods.Targets {
			for _, warning := range t.Warnings(r.release.Status.StartTime == nil && len(r.counted) > 0) {
				r.addWarning(warning)
			}
		}
	}
	r.reportRouting()
	s.Message, s.Summary = clip(o.message+r.remarks()), r.summary(o)
	r.setConditions(o, s.Message)
	r.setNext()
	// A tool that shows only a condition or an event shows the command with it.
	hint := next.Hint(s.Next)
	hinted := phrase.Clip(s.Message, api.MaxMessageLength-len(hint)) + hint
	r.setConditions(o, hinted)

	was := meta.FindStatusCondition(r.release.Status.Conditions, api.ConditionWaiting)
	sameWait := was != nil && was.Reason == o.person && equality.Semantic.DeepEqual(r.release.Status.WaitingFor, o.gate)
	switch {
	case sameWait || o.person == "":
	case o.person != api.ReasonFailure:
		r.event("Waiting", hinted)
	case o.stalled == api.ReasonBlocked:
		r.warn(api.ReasonBlocked, s.Message)
	case s.Ending != nil:
		r.warn("Stuck", s.Message)
	}
}

// setNext goes by the rest of the status, as the plugin does.
func (r report) setNext() {
	now := &api.BatchRelease{ObjectMeta: r.release.ObjectMeta, Spec: *r.spec, Status: *r.status}
	r.status.Next = next.OfRelease(now, next.In(now.Namespace))
}

func (r report) setConditions(o outcome, message string) {
	s := r.status
	finished, succeeded := s.Phase == api.PhaseFinished, s.Result == api.ResultSucceeded
	stalled := o.stalled
	if finished && !succeeded {
		stalled = string(s.Result)
	}
	reason := cmp.Or(string(s.Result), stalled, o.person, "Progressing")
	set := releasestatus.ConditionSetter(&s.Conditions, r.release.Generation, message, r.clock.Now)
	set(api.ConditionReady, succeeded, reason)
	set(api.ConditionReconciling, !finished && o.person == "", reason)
	set(api.ConditionStalled, stalled != "", reason)
	set(api.ConditionWaiting, o.person != "", cmp.Or(o.person, reason))
}

// addWarning adds a warning that is new to the status, with an event. It stays there for good.
func (r report) addWarning(warning pods.Warning) {
	if warning.In(r.status) || len(r.status.Warnings) >= api.MaxNamesListed {
		return
	}
	text := warning.Subject
	if warning.Detail != "" {
		text += ": " + phrase.Clip(warning.Detail, phrase.DetailLength)
	}
	r.status.Warnings = pods.WithWarning(r.status.Warnings, text)
	r.warn(warning.Reason, text)
}

func (r report) countBatch() {
	if len(r.counted) == 0 {
		return
	}
	batch := r.status.Batch()
	batch.Due, batch.Ready = 0, 0
	var early int32
	for i, t := range r.counted {
		batch.Ready += t.Available()
		if batch.StartTime == nil {
			batch.Due += r.pods.Plan.Batch(batch.Number).Steps[i].Due
			continue
		}
		batch.Due += t.Due
		if t.Begun && *r.status.DeferTraffic && r.stage() == pods.Smoke {
			early += t.EarlyTraffic()
		}
	}
	if early > batch.EarlyTraffic {
		batch.EarlyTraffic = early
		r.warn("EarlyTraffic", r.inBatch("has %s the readiness gate", phrase.Plural(early, "pod that missed", "pods that missed")))
	}
	batch.BadPods = r.badPods((*pods.Target).BadOrDown)
}

func (r report) badPods(of func(*pods.Target) []target.Pod) (found []api.BadPod) {
	for _, t := range r.counted {
		for _, pod := range of(t) {
			if len(found) < api.MaxNamesListed {
				found = append(found, api.BadPod{Name: pod.Name, Reason: phrase.Clip(pods.Reason(pod), 64), Message: phrase.Clip(pod.Message, phrase.DetailLength)})
			}
		}
	}
	return found
}

func (r report) totals() (size, updated, ready int32) {
	for _, t := range r.status.Targets {
		size, updated, ready = size+t.Size, updated+t.Updated, ready+t.Ready
	}
	return size, updated, ready
}
