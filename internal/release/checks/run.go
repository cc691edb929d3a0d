// Package checks decides when a check is asked, and what its answers add up to. It is pure, and the same for every
// kind of check; internal/check does the asking.
package checks

import (
	"cmp"
	"time"

	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/release/clock"
)

const (
	defaultInterval   = 10 * time.Second
	defaultTimeout    = 10 * time.Minute
	defaultEndTimeout = time.Minute
	defaultErrorLimit = 3
	valueDigits       = 4
)

// Bake is when the present bake began, and when it is due to end.
type Bake struct{ Start, End time.Time }

// Run is one check in one batch, or at the end of a release. Its methods update Status.
type Run struct {
	Check  api.Check
	Status *api.CheckStatus
	Clock  *clock.Clock
	// Batch is the number of the batch. It is 0 at End.
	Batch int32
	// AtGate is set for a Bake check that goes on at a gate. The bake has passed, and a person decides what follows. So
	// only answers that say no can fail it: a night without requests, or a monitoring outage, must not.
	AtGate bool
	// Bake is set for a Bake check, which must pass once at or after its end.
	Bake Bake
	// InSightSince is since when the operator has seen every target without a break.
	InSightSince time.Time
}

// Passed reports whether a check lets the batch go on, as far as its answers so far go.
func Passed(s api.CheckStatus) bool {
	return s.Result == api.CheckPassed || s.Result == api.CheckIgnored || s.ReportOnly && s.Asked > 0
}

// FailsBatch reports whether the check has failed, and the batch with it.
func (r Run) FailsBatch() bool { return r.Status.Result == api.CheckFailed && !r.Check.ReportOnly }

// Awaited reports whether the batch has to wait for the check.
func (r Run) Awaited() bool { return !r.Settled() && (!r.Check.ReportOnly || r.Status.Asked == 0) }

// Settled reports whether the check need not be asked again.
func (r Run) Settled() bool {
	result := r.Status.Result
	return result == api.CheckFailed || result != api.CheckRunning && !r.AtGate && !r.Status.LastAnswerTime.Time.Before(r.bakeEnd())
}

// Advance takes in the answer to the open question, which has no verdict if none has come. It returns the answer as
// it was judged, and whether a question is open afterwards.
func (r Run) Advance(answer question.Answer) (judged question.Answer, open bool) {
	status := r.Status
	if status.OpenSince != nil && status.SuspendedSince != nil {
		status.OpenSince.Time = status.OpenSince.Add(r.Clock.Now.Sub(status.SuspendedSince.Time))
	}
	status.SuspendedSince, status.ReportOnly = nil, r.Check.ReportOnly
	if r.Settled() {
		return answer, false
	}
	if r.Check.Delay != "" && status.DelayStartTime == nil && status.Asked == 0 {
		status.DelayStartTime = r.Clock.Stamp()
	}
	r.openComparison()
	if answer.Verdict == question.Pending {
		status.Message, answer.Verdict = phrase.Clip(answer.Message, phrase.DetailLength), ""
	}
	if expired := status.OpenSince != nil && r.Clock.Reached(r.Expiry()); expired || answer.Verdict != "" {
		answer = r.takeIn(answer, expired)
	}
	if r.Settled() || !r.Clock.Reached(r.nextQuestion()) {
		return answer, false
	}
	status.OpenSince = cmp.Or(status.OpenSince, r.Clock.Stamp())
	r.Clock.WakeAt(r.Expiry())
	return answer, true
}

// takeIn ends the open question, which has been answered or has expired.
func (r Run) takeIn(answer question.Answer, expired bool) (judged question.Answer) {
	r.noteUnwatched()
	counted := answer.Verdict == question.Counted
	switch {
	case counted && r.Check.Compare == nil:
		answer = question.Answer{Verdict: question.Undecided, Message: "the check has been edited"}
	case counted:
		answer = Compare(r.Check.Compare, r.Batch, r.Status.Comparison, answer)
	}
	// Requests may take the whole bake to add up.
	gathering := counted && r.Clock.Now.Before(r.bakeEnd())
	switch {
	case r.AtGate:
		r.recordAtGate(answer)
	case expired && answer.Verdict != question.Pass && !gathering && (!counted || answer.Verdict != question.Fail):
		r.timeOut(answer)
	default:
		r.record(answer)
	}
	if gathering {
		r.Status.OpenSince = nil
	}
	return answer
}

// FirstQuestion is the end of the check's delay or of its first window. It is the zero time if it has neither, or has
// been answered.
func (r Run) FirstQuestion() time.Time {
	if r.Status.Asked > 0 {
		return time.Time{}
	}
	if r.Status.DelayStartTime == nil {
		return r.windowComplete()
	}
	return clock.Latest(r.Status.DelayStartTime.Add(r.Check.Delay.Or(0)), r.windowComplete())
}

// nextQuestion is when the check is due: after its interval, or at the end of the bake if that is sooner. A compare
// check also waits for a whole window.
func (r Run) nextQuestion() time.Time {
	last := r.Status.LastAnswerTime
	if last == nil {
		return r.FirstQuestion()
	}
	next := last.Add(r.Check.Interval.Or(defaultInterval))
	if end := r.bakeEnd(); last.Time.Before(end) && end.Before(next) {
		next = end
	}
	return clock.Latest(next, r.windowComplete())
}

// bakeEnd is the end of the bake, put off by the time for which the check could not be asked.
func (r Run) bakeEnd() time.Time {
	return r.Bake.End.Add(time.Duration(r.Status.UnwatchedSeconds) * time.Second)
}

func (r Run) timeout() time.Duration {
	if r.Check.At == api.AtEnd {
		return r.Check.Timeout.Or(defaultEndTimeout)
	}
	return r.Check.Timeout.Or(defaultTimeout)
}

// Expiry is when the open question times out.
func (r Run) Expiry() time.Time { return r.Clock.Expiry(r.Status.OpenSince.Time, r.timeout()) }

func (r Run) timeOut(last question.Answer) {
	message := "no pass within " + phrase.Duration(r.timeout()) + phrase.Because(cmp.Or(r.Status.Message, last.Message))
	r.record(question.Answer{Verdict: question.Broken, Message: message})
	r.Status.Result, r.Status.OpenSince = r.brokenResult(), nil
	if last.Verdict == question.Fail || r.hasFailed() {
		r.Status.Result = api.CheckFailed
	}
}

// noteUnwatched makes the bake longer for a question that was late. If it was due at 12:02, and the operator came back at
// 12:50, the bake is 48 minutes longer.
func (r Run) noteUnwatched() {
	if r.Check.At != api.AtBake || r.AtGate {
		return
	}
	if due := clock.Latest(r.nextQuestion(), r.Bake.Start); due.Before(r.bakeEnd()) && due.Before(r.InSightSince) {
		r.Status.UnwatchedSeconds += int32(r.InSightSince.Sub(due).Seconds())
	}
}

// recordAtGate counts an answer, or that there was none in time. It changes the result only if the check has said no
// too often.
func (r Run) recordAtGate(answer question.Answer) {
	if answer.Verdict == "" {
		answer = question.Answer{Verdict: question.Broken, Message: "no answer within " + phrase.Duration(r.timeout())}
	}
	if answer.Verdict != question.Pass {
		answer.Message = "at the gate, " + answer.Message
	}
	before := r.Status.Result
	r.record(answer)
	if answer.Verdict != question.Pass && (answer.Verdict != question.Fail || r.Status.Result != api.CheckFailed) {
		r.Status.Result = before
	}
	r.Status.OpenSince = nil
}

func (r Run) record(answer question.Answer) {
	check, status := r.Check, r.Status
	// The answer can come before the status that says when the question was opened has been written.
	status.OpenSince = cmp.Or(status.OpenSince, r.Clock.Stamp())
	status.Asked++
	if answer.Value != nil {
		status.Values = append(status.Values, phrase.Round(*answer.Value, valueDigits))
		status.Values = status.Values[max(len(status.Values)-api.MaxCheckValues, 0):]
	}
	status.Result, status.Message, status.LastAnswerTime = api.CheckRunning, phrase.Clip(answer.Message, phrase.DetailLength), r.Clock.Stamp()
	switch answer.Verdict {
	case question.Undecided:
		// It does not end a row of errors, or a Bake check that is broken and undecided by turns would never end.
		return
	case question.Pass:
		status.Passes, status.ConsecutiveErrors, status.Result = status.Passes+1, 0, api.CheckPassed
	case question.Fail:
		status.Failures, status.ConsecutiveErrors = status.Failures+1, 0
		if status.Failures > check.FailureLimit {
			status.Result = api.CheckFailed
		}
	default:
		status.Errors, status.ConsecutiveErrors = status.Errors+1, status.ConsecutiveErrors+1
		if status.ConsecutiveErrors > r.errorLimit() && (check.OnError != api.OnErrorIgnore || !r.hasFailed()) {
			status.Result = r.brokenResult()
		}
	}
	if check.At == api.AtBake || status.Result != api.CheckRunning {
		status.OpenSince = nil
	}
}

// hasFailed reports whether the check has said no and not yet passed, so that it cannot be ignored once it breaks.
// A Bake check's failures are samples, which count against its failureLimit alone.
func (r Run) hasFailed() bool { return r.Status.Failures > 0 && r.Check.At != api.AtBake }

func (r Run) brokenResult() api.CheckResult {
	if r.Check.OnError == api.OnErrorIgnore {
		return api.CheckIgnored
	}
	return api.CheckFailed
}

func (r Run) errorLimit() int32 {
	// An earlier Kiln counted broken answers against failureLimit, so a check with failureLimit 5 still puts up with 5.
	return ptr.Deref(r.Check.ErrorLimit, max(defaultErrorLimit, r.Check.FailureLimit))
}
