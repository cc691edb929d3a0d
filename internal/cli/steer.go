package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/steer"
)

func (e *env) verbs() steer.Verbs { return steer.Verbs{Scope: e.scope()} }

func newPromote(e *env) *cobra.Command {
	return steering(e, &cobra.Command{
		Use: "promote", Short: "Finish now, with no more gates, bakes, checks or schedule",
	}, func(*api.BatchRelease) (intent, error) { return intent{Intent: e.verbs().Promote()}, nil })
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
	return steering(e, cmd, func(*api.BatchRelease) (intent, error) { return intent{Intent: e.verbs().Override()}, nil })
}

func needsReason(cmd *cobra.Command, what string) error {
	if cmd.Flags().Lookup("reason").Value.String() == "" {
		return usageError(cmd, fmt.Errorf("%s needs a --reason, for those who read of it later", what))
	}
	return nil
}

func newPause(e *env, pause bool) *cobra.Command {
	cmd := &cobra.Command{Use: "pause", Short: "Move no further pod"}
	if !pause {
		cmd = &cobra.Command{Use: "resume", Short: "Go on after a pause"}
	}
	return steering(e, cmd, func(*api.BatchRelease) (intent, error) { return intent{Intent: e.verbs().Pause(pause)}, nil })
}

func newRetry(e *env) *cobra.Command {
	return steering(e, &cobra.Command{
		Use: "retry", Short: "Try the failed batch again, with a new deadline and fresh checks",
	}, func(seen *api.BatchRelease) (intent, error) {
		return intent{Intent: e.verbs().Retry(seen.Status.CurrentBatch, seen.Status.ObservedRetries)}, nil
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
		mode := api.CancelRollback
		if stop {
			mode = api.CancelStop
		}
		return intent{Intent: e.verbs().Cancel(mode, br.Spec.Action)}, nil
	})
}
