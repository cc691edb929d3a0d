package release

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/blame"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/release/checks"
	"github.com/kiln-operator/kiln/internal/release/pods"
)

// ask passes once every check at a point of the batch has passed. If one fails, so does the batch.
func (r running) ask(at api.CheckPoint, bake checks.Bake) outcome {
	a, o := asking{r.pass}, goOn
	for _, check := range a.at(at, r.batch) {
		run, answer := a.advance(r.batch, checks.Run{Check: check, Bake: bake})
		if run.FailsBatch() {
			return r.failFor(run, answer)
		}
		if run.Awaited() && !o.stops() {
			note := run.Status.Message
			if first := run.FirstQuestion(); first.After(r.clock.Now) {
				note = "first asked at " + phrase.Time(first)
			}
			o = outcome{message: r.inBatch("waits for its %s check %s%s", at, check.Name, phrase.Because(note))}
		}
	}
	return o
}

// checkAtGate goes on with the Bake checks of a batch that has baked, for as long as a gate of the current batch is
// shut. It passes unless one of them fails the current batch.
func (r running) checkAtGate(gate api.Gate, baked *api.BatchStatus) outcome {
	if !r.gate(gate).stops() || baked.Result == api.BatchSkipped {
		return goOn
	}
	a := asking{r.pass}
	for _, check := range a.at(api.AtBake, baked) {
		if baked != r.batch && !check.ReportOnly {
			// If it failed at this gate before, the current batch has been retried since.
			baked.Checks = slices.DeleteFunc(baked.Checks, failedAs(check))
		}
		run, answer := a.advance(baked, checks.Run{Check: check, AtGate: true})
		if run.FailsBatch() {
			return r.failFor(run, answer)
		}
		if run.Status.ConsecutiveErrors > 0 && !check.ReportOnly {
			r.brokenAtGate = brokenNote(*run.Status)
		}
	}
	return goOn
}

func failedAs(check api.Check) func(api.CheckStatus) bool {
	return func(s api.CheckStatus) bool { return s.Name == check.Name && s.Result == api.CheckFailed }
}

func brokenNote(s api.CheckStatus) string {
	return fmt.Sprintf("check %s is broken: %s", s.Name, s.Message)
}

// failFor fails the current batch for a check. It blames the target that the answer is about, or those whose lack of
// requests made the check time out, or else all that the check's batch moved.
func (r running) failFor(run checks.Run, answer question.Answer) outcome {
	f := failure{reason: api.ReasonCheckFailed, message: fmt.Sprintf("check %s: %s", run.Check.Name, run.Status.Message), class: blame.Version}
	isMeant := func(t *pods.Target) bool { return answer.Target == t.Ref }
	if answer.Target.Name == "" {
		isMeant = func(t *pods.Target) bool { return run.LacksRequests(t.Ref) }
	}
	all := !r.pods.Any(isMeant)
	for i, step := range r.pods.Plan.Batch(run.Batch).Steps {
		if t := r.pods.Targets[i]; step.Moves && (all || isMeant(t)) {
			f.atFault = append(f.atFault, t)
		}
	}
	r.brokenAtGate = ""
	return r.fail(f)
}

// asking turns the release's checks into questions, and hands them their answers.
type asking struct{ *pass }

// at lists the checks that apply at a point of a batch. At End the batch is nil.
func (a asking) at(at api.CheckPoint, batch *api.BatchStatus) []api.Check {
	if a.spec.Promote && at != api.AtEnd {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.spec.Strategy.Checks), func(c api.Check) bool {
		return c.At != at || batch != nil && !plan.Asks(a.spec.Strategy, c, batch.Number)
	})
}

func (a asking) allPassed(at api.CheckPoint) bool {
	batch := a.status.Batch()
	return !slices.ContainsFunc(a.at(at, batch), func(c api.Check) bool {
		return !slices.ContainsFunc(batch.Checks, func(s api.CheckStatus) bool {
			return s.Name == c.Name && s.At == at && s.ReportOnly == c.ReportOnly && checks.Passed(s)
		})
	})
}

// atEnd tells the End checks the result, and reports whether all have heard it or given up.
func (a asking) atEnd() bool {
	done := true
	for _, check := range a.at(api.AtEnd, nil) {
		run, _ := a.advance(nil, checks.Run{Check: check})
		done = done && run.Settled()
	}
	return done
}

// advance gives a check its answer, if one has come, and asks again when that is due. It adds the check's entry to
// the batch, which is nil at End, and drops those of checks that were edited away. It returns the run filled in, and
// the answer as it was judged.
func (a asking) advance(batch *api.BatchStatus, run checks.Run) (checks.Run, question.Answer) {
	check, list, try := run.Check, &a.status.EndChecks, int32(0)
	if batch != nil {
		list, run.Batch, try = &batch.Checks, batch.Number, batch.Retries
		if current := a.status.Batch(); current != batch {
			// At the next batch's Start gate, a retry of that batch starts the check again.
			try += current.Retries
		}
	}
	*list = slices.DeleteFunc(*list, func(s api.CheckStatus) bool {
		return !slices.ContainsFunc(a.spec.Strategy.Checks, func(c api.Check) bool { return c.Name == s.Name && c.At == s.At })
	})
	hadFailed := slices.ContainsFunc(*list, failedAs(check))
	i := slices.IndexFunc(*list, func(s api.CheckStatus) bool { return s.Name == check.Name })
	if i < 0 {
		i, *list = len(*list), append(*list, api.CheckStatus{Name: check.Name, At: check.At, Result: api.CheckRunning})
	}
	a.checksRun = append(a.checksRun, check.Name)

	run.Status, run.Clock, run.InSightSince = &(*list)[i], a.clock, a.seen.InSightSince
	_, id := a.identify(run, try)
	answer, open := run.Advance(a.seen.Answers[id])
	if open {
		a.Questions = append(a.Questions, a.question(run, try))
	}
	switch {
	case hadFailed || run.Status.Result != api.CheckFailed:
	case check.At == api.AtEnd:
		a.warn(api.ReasonCheckFailed, fmt.Sprintf("End check %s: %s", check.Name, run.Status.Message))
	case check.ReportOnly:
		a.warn(api.ReasonCheckFailed, fmt.Sprintf("Check %s, which only reports, failed in batch %d: %s", check.Name, run.Batch, run.Status.Message))
	}
	return run, answer
}

// caveats is what a person should know about the checks of a release that has succeeded.
func (a asking) caveats() (notes string) {
	for _, check := range a.spec.Strategy.Checks {
		var failed, ran, compared bool
		for _, batch := range a.status.Batches {
			for _, s := range batch.Checks {
				if s.Name == check.Name {
					failed = failed || s.ReportOnly && s.Result == api.CheckFailed
					ran, compared = ran || s.Comparison != nil, compared || s.Comparison != nil && s.Comparison.Windows > 0
				}
			}
		}
		if failed {
			notes += fmt.Sprintf("; check %s failed, but only reports", check.Name)
		} else if ran && !compared {
			notes += fmt.Sprintf("; check %s compared nothing, as new and stable pods never both had requests", check.Name)
		}
	}
	return notes
}

// trimEarlierBatches drops the bulky parts of the checks that will not be asked again, to keep the status small.
func (a asking) trimEarlierBatches() {
	for _, batch := range a.status.Batches[:max(len(a.status.Batches)-2, 0)] {
		for i := range batch.Checks {
			batch.Checks[i].Values = nil
			if state := batch.Checks[i].Comparison; state != nil {
				state.Targets = nil
			}
		}
	}
}

// interruptComparisons has compare checks leave out the requests from now until they are next asked. Those of the batch
// before may be going on at a gate.
func (a asking) interruptComparisons() {
	for _, batch := range a.status.Batches[max(len(a.status.Batches)-2, 0):] {
		for _, check := range batch.Checks {
			if check.Comparison != nil {
				check.Comparison.Interrupted = true
			}
		}
	}
}

// suspendOthers stops the timeouts of the open checks that this pass did not get to. They are not begun
// again, or a pod that comes and goes could keep a batch waiting for ever.
func (a asking) suspendOthers() {
	all := a.status.Batch().Checks
	for i, status := range all {
		if status.OpenSince != nil && status.SuspendedSince == nil && !slices.Contains(a.checksRun, status.Name) {
			all[i].SuspendedSince = a.clock.Stamp()
		}
	}
}

// identify gives a check's next question its Key and ID. Each sample of a Bake check has a key of its own.
func (a asking) identify(run checks.Run, try int32) (key, id string) {
	var sample int32
	if run.Check.At == api.AtBake {
		sample = run.Status.Passes + run.Status.Failures + run.Status.Errors
	}
	key = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s/%d/%d/%s/%s/%d", a.release.UID, run.Batch, try, run.Check.At, run.Check.Name, sample)))
	return key, fmt.Sprintf("%s/%d", key, run.Status.Asked)
}

func (a asking) question(run checks.Run, try int32) question.Question {
	q := question.Question{
		Attempt: run.Status.Failures + run.Status.Errors, Expires: run.Expiry(), Check: run.Check,
		Namespace: a.release.Namespace, SourceNamespace: a.sourceOf(run.Check), Release: a.release.Name, ReleaseUID: a.release.UID, Action: a.spec.Action,
		Batch: cmp.Or(run.Batch, a.status.CurrentBatch), TotalBatches: a.status.TotalBatches, Window: run.Window(),
	}
	q.Key, q.ID = a.identify(run, try)
	atEnd := run.Check.At == api.AtEnd
	if atEnd {
		q.Result, q.Message = a.status.Result, a.status.Message
	}
	for i, t := range a.pods.Targets {
		subject := question.Subject{Ref: t.Ref}
		if i < len(a.status.Targets) {
			subject.StableRevision, subject.NewRevision, subject.Size, subject.Due = t.Status.StableRevision, t.Status.NewRevision, t.Status.Size, t.Status.Due
		}
		switch {
		case atEnd:
		case !a.pods.Plan.Batch(q.Batch).Steps[i].Moves:
			continue
		default:
			t.AddBatchTo(&subject, q.Batch, run.Check.At != api.AtStart)
		}
		q.Targets = append(q.Targets, subject)
	}
	return q
}
