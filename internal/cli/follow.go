package cli

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/cli/track"
	"github.com/kiln-operator/kiln/internal/view"
)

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

// redrawEvery moves the ages on, and collects the changes of a busy cluster.
const redrawEvery = 250 * time.Millisecond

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
