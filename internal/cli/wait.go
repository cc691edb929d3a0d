package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kiln-operator/kiln/internal/view"
)

func newWait(e *env) *cobra.Command {
	var w waiter
	cmd := &cobra.Command{
		Use:   "wait (RELEASE | KIND/NAME | policy/NAME)",
		Short: "Wait until a release ends or needs a person",
		Long: fmt.Sprintf(`Wait until a release ends or needs a person. Given a workload, it follows the release of the
workload's present template, and waits for that release to exist. Given a policy, it waits until
all of its changes are released, one has failed, or all that are left wait for a person.

Exit codes:
  %d  succeeded
  %d  error: the release could not be followed
  %d  failed: a failed batch, or rolled back, canceled or refused
  %d  awaiting approval, paused or frozen
  %d  superseded
  %d  timeout`, ExitOK, ExitError, ExitFailed, ExitAwaiting, ExitSuperseded, ExitTimeout),
		Example: "  kubectl apply -f web.yaml && kubectl kiln wait deployment/web --timeout 30m",
		Args:    subjects(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return w.wait(cmd.Context(), e, e.tracker(args[0]))
		},
	}
	w.bind(cmd)
	return cmd
}

type waiter struct {
	timeout time.Duration
	toEnd   bool
}

func (w *waiter) bind(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&w.timeout, "timeout", 0, "Stop waiting after this long; the release goes on (default: no limit)")
	cmd.Flags().BoolVar(&w.toEnd, "to-end", false, "Keep waiting at gates, pauses and failed batches, for someone else to steer")
}

func (w waiter) wait(ctx context.Context, e *env, open opener) error {
	if w.timeout != 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, w.timeout)
		defer stop()
	}
	last, err := e.follow(ctx, open, func(s view.Snapshot) (bool, error) { return s.Final || !w.toEnd && s.Verdict != view.Running, nil })
	timedOut := err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
	if err != nil && !timedOut {
		return err
	}
	if object := objectOf(last); object != nil {
		if err := e.print(object); err != nil {
			return err
		}
	}
	switch {
	case timedOut:
		fmt.Fprintf(e.ErrOut, "Timed out after %s. Nothing was canceled.\n", w.timeout)
		return exitCode(ExitTimeout)
	case last.Verdict == view.Succeeded:
		return nil
	case last.Verdict == view.Awaiting:
		return exitCode(ExitAwaiting)
	case last.Verdict == view.Superseded:
		return exitCode(ExitSuperseded)
	}
	return exitCode(ExitFailed)
}
