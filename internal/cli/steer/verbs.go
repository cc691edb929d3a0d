package steer

import (
	"fmt"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// GateName is such as "the Finish gate of batch 1".
func GateName(at api.Approval) string {
	return fmt.Sprintf("the %s gate of batch %d", at.Gate, at.Batch)
}

// Approve opens one gate, if the release waits there.
func (v Verbs) Approve(meant api.Approval) Intent {
	return Intent{"open " + GateName(meant), func(br *api.BatchRelease) (string, error) {
		name := GateName(meant)
		if br.Spec.Promote || br.Spec.Approved.Opens(meant.Batch, meant.Gate) {
			return name + " is open already", nil
		}
		if err := v.Steerable(br); err != nil {
			return "", err
		}
		if at := br.Status.WaitingFor; at == nil || *at != meant {
			return "", v.NotNow(br, "is not waiting at %s", name)
		}
		br.Spec.Approved = &meant
		if br.Spec.Paused {
			name += ", but paused until " + v.command("resume", br.Name)
		}
		return "approved " + name, nil
	}}
}

// Promote opens every gate.
func (v Verbs) Promote() Intent {
	return Intent{"finish with no more gates, bakes, checks or schedule", func(br *api.BatchRelease) (string, error) {
		switch {
		case br.Spec.Promote && br.Status.Freeze != nil:
			return fmt.Sprintf("promoted already, but stopped by freeze %s; to go past that, use override", br.Status.Freeze.Name), nil
		case br.Spec.Promote:
			return "promoted already", nil
		}
		br.Spec.Promote = true
		said := "promoted"
		if br.Spec.Paused {
			said += ", but paused until " + v.command("resume", br.Name)
		} else if batch := failedBatch(br); batch != nil && batch.Reason != api.ReasonCheckFailed {
			said += fmt.Sprintf(", but batch %d has failed and still needs retry or skip", batch.Number)
		}
		return said, v.Steerable(br)
	}}
}

// Override exempts the release from freezes.
func (v Verbs) Override() Intent {
	return Intent{"go on in spite of any freeze", func(br *api.BatchRelease) (string, error) {
		if br.Spec.Override {
			return "has an override already", nil
		}
		br.Spec.Override = true
		return "no freeze stops it now", v.Steerable(br)
	}}
}

// Pause pauses, or with false resumes.
func (v Verbs) Pause(pause bool) Intent {
	what, done, already := "pause", "paused", "paused already"
	if !pause {
		what, done, already = "resume", "resumed", "not paused"
	}
	return Intent{what, func(br *api.BatchRelease) (string, error) {
		if br.Spec.Paused == pause {
			return already, nil
		}
		br.Spec.Paused = pause
		return done, v.Steerable(br)
	}}
}

func failedBatch(br *api.BatchRelease) *api.BatchStatus {
	if batch := br.Status.Batch(); batch != nil && batch.Result == api.BatchFailed {
		return batch
	}
	return nil
}

// Retry tries a failed batch again. retries is the status.observedRetries at which the failure was seen, so that two people
// who answer one failure cause one retry.
func (v Verbs) Retry(number, retries int32) Intent {
	return Intent{fmt.Sprintf("try batch %d again", number), func(br *api.BatchRelease) (string, error) {
		switch batch, err := failedBatch(br), v.Steerable(br); {
		case err != nil:
			return "", err
		case br.Spec.Retries > retries, batch == nil && br.Status.Batch() != nil && br.Status.Batch().Retries > 0:
			return "being retried already", nil
		case batch == nil || batch.Number != number || slices.Contains(br.Spec.Skip, batch.Number):
			return "", v.NotNow(br, "has no failed batch to retry")
		}
		br.Spec.Retries++
		return fmt.Sprintf("trying batch %d again", br.Status.CurrentBatch), nil
	}}
}

// Skip accepts a failed batch.
func (v Verbs) Skip(meant int32) Intent {
	return Intent{fmt.Sprintf("accept batch %d although it failed", meant), func(br *api.BatchRelease) (string, error) {
		switch batch, err := failedBatch(br), v.Steerable(br); {
		case slices.Contains(br.Spec.Skip, meant):
			return fmt.Sprintf("batch %d is skipped already", meant), nil
		case err != nil:
			return "", err
		case batch == nil || br.Spec.Retries > br.Status.ObservedRetries:
			return "", v.NotNow(br, "has no failed batch to skip")
		case batch.Number != meant:
			return "", v.NotNow(br, "has failed in batch %d, not %d", batch.Number, meant)
		case batch.Reason == api.ReasonInvalidStrategy:
			return "", v.NotNow(br, "has a strategy that must be corrected, which a skip does not do")
		}
		br.Spec.Skip = append(br.Spec.Skip, meant)
		return fmt.Sprintf("accepted batch %d although it failed", meant), nil
	}}
}

// CanGoBack reports whether a cancel undoes an action. Otherwise the release just stops.
func CanGoBack(action api.Action) bool {
	return action != api.ActionRestart && action != api.ActionCreate
}

// Cancel ends a release that has some action.
func (v Verbs) Cancel(mode api.CancelMode, action api.Action) Intent {
	what, done := "cancel, and go back", "canceled, and going back"
	if mode == api.CancelStop || !CanGoBack(action) {
		what, done = "stop where it is", "canceled, and stopping where it is"
	}
	return Intent{what, func(br *api.BatchRelease) (string, error) {
		said := done
		switch {
		case br.Spec.Cancel == mode:
			return "canceled already", nil
		case br.Finished():
			return "", v.Steerable(br)
		case br.Spec.Cancel == api.CancelStop:
			return "", fmt.Errorf("release %s was told to stop, which cannot be withdrawn; go back with %s", br.Name, v.command("rollback", br.Name))
		case br.Status.Phase == api.PhaseFinalizing:
			said = "canceled, perhaps too late, as it is finishing; see " + v.command("status", br.Name)
		}
		br.Spec.Cancel = mode
		return said, nil
	}}
}
