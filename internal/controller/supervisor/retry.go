package supervisor

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Retries turns the outcome of a pass into the time of the next one.
//
// A reconciler that returns an error loses its RequeueAfter: with a deadline in 1s and a backoff that has grown
// to 5s, the deadline would be noticed 4s late. So the error is logged and counted here, and the earlier time wins.
type Retries[R comparable] struct {
	supervisor Supervisor
	// backoff is not the queue's own limiter, which every RequeueAfter resets.
	backoff workqueue.TypedRateLimiter[R]
	routine func(error) bool
}

// NewRetries doubles the delay from first to slowest. A routine error, such as a conflict, is retried
// like any other, but neither logged nor counted.
func NewRetries[R comparable](s Supervisor, first, slowest time.Duration, routine func(error) bool) Retries[R] {
	return Retries[R]{s, workqueue.NewTypedItemExponentialFailureRateLimiter[R](first, slowest), routine}
}

// Result asks for the next pass at wake, or sooner to retry after err. The zero time is never.
func (r Retries[R]) Result(ctx context.Context, request R, wake time.Time, err error) reconcile.Result {
	if err == nil {
		r.Forget(request)
	} else {
		wake = Earliest(wake, time.Now().Add(r.backoff.When(request)))
		if !r.routine(err) {
			r.supervisor.Errors.Inc()
			log.FromContext(ctx).Info("A pass failed and will be repeated", "error", err.Error())
		}
	}
	if wake.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(time.Until(wake), time.Microsecond)}
}

// Forget resets the backoff, as for an object that is gone.
func (r Retries[R]) Forget(request R) { r.backoff.Forget(request) }

// Outdated reports whether a write failed only because its object had changed or gone since it was read.
func Outdated(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// Earliest treats the zero time as never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// WorstError picks, of several errors, the first that is not routine. If all are, it joins them.
func WorstError(errs []error, routine func(error) bool) error {
	for _, err := range errs {
		if err != nil && !routine(err) {
			return err
		}
	}
	return errors.Join(errs...)
}
