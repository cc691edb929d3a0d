package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/view"
)

// always is the choice of a verb that can mean only one thing.
func always(what string, change edit) func(*api.BatchRelease) (intent, error) {
	return func(*api.BatchRelease) (intent, error) { return intent{what: what, edit: change}, nil }
}

// steerable refuses a release that is ending. One that is about to succeed may still have pods to move.
func (e *env) steerable(br *api.BatchRelease) error {
	switch {
	case br.Finished():
		return fmt.Errorf("release %s has finished as %s, which is final; make another with kubectl kiln start or rollback", br.Name, br.Status.Result)
	case br.Status.Ending != nil && br.Status.Ending.Reason != api.ReasonReleased || br.Spec.Cancel != "" || br.DeletionTimestamp != nil:
		return fmt.Errorf("release %s is ending already; see %s", br.Name, e.command("status", br.Name))
	}
	return nil
}

// notNow refuses a verb that the release's state does not call for.
func (e *env) notNow(br *api.BatchRelease, format string, args ...any) error {
	next := append(view.Next(br, e.scope()), e.command("status", br.Name))
	return fmt.Errorf("release %s %s\n%s\nNext: %s", br.Name, fmt.Sprintf(format, args...), render.Clean(view.Message(br)), next[0])
}

func newPromote(e *env) *cobra.Command {
	return steering(e, &cobra.Command{
		Use: "promote", Short: "Finish now, with no more gates, bakes, checks or schedule",
	}, always("finish with no more gates, bakes, checks or schedule", func(br *api.BatchRelease) (string, error) {
		switch {
		case br.Spec.Promote && br.Status.Freeze != nil:
			return fmt.Sprintf("promoted already, but stopped by freeze %s; to go past that, use override", br.Status.Freeze.Name), nil
		case br.Spec.Promote:
			return "promoted already", nil
		}
		br.Spec.Promote = true
		said := "promoted"
		if br.Spec.Paused {
			said += ", but paused until " + e.command("resume", br.Name)
		} else if batch := failedBatch(br); batch != nil && batch.Reason != api.ReasonCheckFailed {
			said += fmt.Sprintf(", but batch %d has failed and still needs retry or skip", batch.Number)
		}
		return said, e.steerable(br)
	}))
}

func newOverride(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "override", Short: "Let a release go on in spite of any freeze, as for a hotfix",
		Long: `Let a release go on in spite of any freeze, as for a hotfix. It keeps its gates and checks.

This needs the RBAC verb override on batchreleases and a --reason, and cannot be withdrawn. To go
without the batches of a required class, create the release with start --override.`,
		Example: `  kubectl kiln override deployment/web --reason INC-204`,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return needsReason(cmd, "an override") },
	}
	return steering(e, cmd, always("go on in spite of any freeze", func(br *api.BatchRelease) (string, error) {
		if br.Spec.Override {
			return "has an override already", nil
		}
		br.Spec.Override = true
		return "no freeze stops it now", e.steerable(br)
	}))
}

func needsReason(cmd *cobra.Command, what string) error {
	if cmd.Flags().Lookup("reason").Value.String() == "" {
		return usageError(cmd, fmt.Errorf("%s needs a --reason, for those who read of it later", what))
	}
	return nil
}

func newPause(e *env, pause bool) *cobra.Command {
	cmd, done, already := &cobra.Command{Use: "pause", Short: "Move no further pod"}, "paused", "paused already"
	if !pause {
		cmd, done, already = &cobra.Command{Use: "resume", Short: "Go on after a pause"}, "resumed", "not paused"
	}
	return steering(e, cmd, always(cmd.Use, func(br *api.BatchRelease) (string, error) {
		if br.Spec.Paused == pause {
			return already, nil
		}
		br.Spec.Paused = pause
		return done, e.steerable(br)
	}))
}

func failedBatch(br *api.BatchRelease) *api.BatchStatus {
	if batch := br.Status.Batch(); batch != nil && batch.Result == api.BatchFailed {
		return batch
	}
	return nil
}

func newRetry(e *env) *cobra.Command {
	return steering(e, &cobra.Command{
		Use: "retry", Short: "Try the failed batch again, with a new deadline and fresh checks",
	}, func(seen *api.BatchRelease) (intent, error) {
		return intent{what: fmt.Sprintf("try batch %d again", seen.Status.CurrentBatch), edit: func(br *api.BatchRelease) (string, error) {
			switch batch, err := failedBatch(br), e.steerable(br); {
			case err != nil:
				return "", err
			case br.Spec.Retries > seen.Status.ObservedRetries, batch == nil && br.Status.Batch() != nil && br.Status.Batch().Retries > 0:
				return "being retried already", nil
			case batch == nil || batch.Number != seen.Status.CurrentBatch || slices.Contains(br.Spec.Skip, batch.Number):
				return "", e.notNow(br, "has no failed batch to retry")
			}
			br.Spec.Retries++
			return fmt.Sprintf("trying batch %d again", br.Status.CurrentBatch), nil
		}}, nil
	})
}

func newCancel(e *env) *cobra.Command {
	var stop bool
	cmd := &cobra.Command{
		Use: "cancel", Short: "End a release and go back at once",
		Long: "End a release and go back at once, without gates. A Restart or a Create just stops. This cannot be withdrawn.",
	}
	cmd.Flags().BoolVar(&stop, "stop", false, "End here without going back; the workloads stay held for a later release")
	return steering(e, cmd, func(br *api.BatchRelease) (intent, error) {
		const stopping = "canceled, and stopping where it is"
		switch {
		case stop:
			return intent{what: "stop where it is", edit: e.cancel(api.CancelStop, stopping)}, nil
		case br.Spec.Action == api.ActionRestart || br.Spec.Action == api.ActionCreate:
			return intent{what: "stop where it is", edit: e.cancel(api.CancelRollback, stopping)}, nil
		}
		return intent{what: "cancel, and go back", edit: e.cancel(api.CancelRollback, "canceled, and going back")}, nil
	})
}

func (e *env) cancel(mode api.CancelMode, done string) edit {
	return func(br *api.BatchRelease) (string, error) {
		said := done
		switch {
		case br.Spec.Cancel == mode:
			return "canceled already", nil
		case br.Finished():
			return "", e.steerable(br)
		case br.Spec.Cancel == api.CancelStop:
			return "", fmt.Errorf("release %s was told to stop, which cannot be withdrawn; go back with %s", br.Name, e.command("rollback", br.Name))
		case br.Status.Phase == api.PhaseFinalizing:
			said = "canceled, perhaps too late, as it is finishing; see " + e.command("status", br.Name)
		}
		br.Spec.Cancel = mode
		return said, nil
	}
}
