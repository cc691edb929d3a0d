package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/cli/track"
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

// opener starts to track something, until ctx ends.
type opener func(ctx context.Context) (*track.Tracker, error)

func (e *env) tracker(arg string) opener {
	return func(ctx context.Context) (*track.Tracker, error) {
		policy, err := kube.ParsePolicy(arg)
		if err != nil {
			return nil, err
		}
		if policy != "" {
			client, err := e.connect(ctx)
			if err != nil {
				return nil, err
			}
			return track.OfPolicy(ctx, client, policy, e.warn)
		}
		client, subject, err := e.resolve(ctx, arg)
		if err != nil {
			return nil, err
		}
		return track.Of(ctx, client, subject)
	}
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
	limited, stop := context.WithCancel(ctx)
	if w.timeout != 0 {
		stop()
		limited, stop = context.WithTimeout(ctx, w.timeout)
	}
	defer stop()
	last, err := e.follow(limited, open, func(s view.Snapshot) (bool, error) { return s.Final || !w.toEnd && s.Verdict != view.Running, nil })
	timedOut := err != nil && errors.Is(limited.Err(), context.DeadlineExceeded)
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

// refusalGrace is how long a refusal is put up with. An API server that is starting refuses everyone
// until it has read the roles.
const refusalGrace = 30 * time.Second

// refusal notes since when the API server has refused the user.
type refusal struct{ since time.Time }

// lasts takes the outcome of each request, and reports whether it is time to give up.
func (r *refusal) lasts(err error) bool {
	if !apierrors.IsUnauthorized(err) && !apierrors.IsForbidden(err) {
		r.since = time.Time{}
		return false
	}
	if r.since.IsZero() {
		r.since = time.Now()
	}
	return time.Since(r.since) > refusalGrace
}

const noAnswer = "The cluster does not answer, so this may be out of date; still trying"

func (e *env) display() render.Display {
	if e.renderOptions().Width > 0 && e.output == "" {
		return &render.Screen{Out: e.Out}
	}
	return &render.Log{Out: e.text()}
}

// follow shows each snapshot until done says so. Once it has had a first one, it outlasts an API server that is away.
func (e *env) follow(ctx context.Context, open opener, done func(view.Snapshot) (bool, error)) (last view.Snapshot, err error) {
	tracker, err := open(ctx)
	if err != nil {
		return last, err
	}
	display := e.display()
	// The clock moves the time left, and finds a new size of the window.
	clock := time.NewTicker(redrawEvery)
	defer clock.Stop()
	var refusal refusal
	for first := true; ; first = false {
		snapshot, err := tracker.Snapshot(ctx)
		switch {
		case err != nil && (first || ctx.Err() != nil), refusal.lasts(err):
			return last, err
		case err != nil:
			last.Note = noAnswer
		case snapshot.Verdict == view.Untracked:
			return last, errors.New(snapshot.Note)
		default:
			last = snapshot
		}
		display.Show(last, e.renderOptions())
		var again <-chan time.Time
		if err != nil {
			again = time.After(time.Second)
		} else if over, err := done(last); over || err != nil {
			return last, err
		}
		changes := tracker.Changed
		if last.Policy != nil {
			// Each snapshot reads all of the policy's workloads, so changes are collected until the clock's next tick.
			changes = nil
		}
		for changed := false; !changed; {
			select {
			case <-ctx.Done():
				return last, context.Cause(ctx)
			case <-clock.C:
				display.Show(last, e.renderOptions())
				changes = tracker.Changed
			case <-again:
				changed = true
			case <-changes:
				changed = true
			}
		}
	}
}
