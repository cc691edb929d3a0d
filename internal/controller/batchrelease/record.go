package batchrelease

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/release"
)

// countsInterval is the least time between writes of a status in which only counts and wording have changed.
// It grows with the releases that are moving pods, so that together they make about five such writes a second.
func (r *reconciler) countsInterval() time.Duration {
	return min(max(time.Duration(r.busy.Load())*200*time.Millisecond, time.Second), 15*time.Second)
}

// record writes the decision's status, and then its events. If the write is put off, it says until when.
func (r *reconciler) record(ctx context.Context, m *memory, br *api.BatchRelease, decision release.Decision) (_ *api.BatchRelease, due time.Time, err error) {
	// The finalizer is added before the first write to a target. A release that finishes without starting gets it
	// too, so that it is not deleted before its End checks have been asked.
	if !decision.Settled && br.DeletionTimestamp == nil && (decision.Status.StartTime != nil || decision.Status.Phase == api.PhaseFinished) {
		if br, err = r.setFinalizer(ctx, m, br, controllerutil.AddFinalizer); err != nil {
			return nil, due, err
		}
	}
	m.unwritten = nil
	if equality.Semantic.DeepEqual(br.Status, decision.Status) {
		return br, due, nil
	}
	due = m.writtenAt.Add(r.countsInterval())
	if time.Now().Before(due) && len(decision.Events) == 0 && release.Cosmetic(&br.Status, &decision.Status) {
		m.unwritten = &decision.Status
		return br, due, nil
	}
	next := br.DeepCopy()
	next.Status = *decision.Status.DeepCopy()
	if err := r.client.Status().Update(ctx, next, client.FieldOwner(api.FieldManager)); err != nil {
		return nil, time.Time{}, fmt.Errorf("writing the status: %w", err)
	}
	next.ManagedFields = nil
	m.written, m.writtenAt = next, time.Now()
	if !next.Restored() {
		r.metrics.Observe(br, next)
	}
	logger := log.FromContext(ctx)
	logger.V(1).Info("Recorded the status", "phase", next.Status.Phase, "message", next.Status.Message)
	for _, event := range decision.Events {
		kind := corev1.EventTypeNormal
		if event.Warning {
			kind = corev1.EventTypeWarning
		}
		r.events.Event(next, kind, event.Reason, event.Message)
		logger.Info(event.Message, "reason", event.Reason)
	}
	return next, time.Time{}, nil
}

// setFinalizer adds or removes the finalizer. The annotations that a restore is known by go in the same request.
func (r *reconciler) setFinalizer(ctx context.Context, m *memory, br *api.BatchRelease, change func(client.Object, string) bool) (*api.BatchRelease, error) {
	next := br.DeepCopy()
	next.Annotations = release.Annotations(br)
	if !change(next, api.Finalizer) && maps.Equal(next.Annotations, br.Annotations) {
		return br, nil
	}
	if err := r.client.Patch(ctx, next, client.MergeFromWithOptions(br, client.MergeFromWithOptimisticLock{}), client.FieldOwner(api.FieldManager)); err != nil {
		return nil, fmt.Errorf("changing the finalizer: %w", err)
	}
	next.ManagedFields = nil
	m.written = next
	return next, nil
}

// cleanUp ends the watches of a finished release, frees it for deletion once its End checks and notifications
// are settled, and deletes it when its time to live is over. It returns that time while it is still to come.
func (r *reconciler) cleanUp(ctx context.Context, m *memory, br *api.BatchRelease, settled bool) (expires time.Time, err error) {
	m.close()
	if !settled {
		return expires, nil
	}
	if br, err = r.setFinalizer(ctx, m, br, controllerutil.RemoveFinalizer); err != nil {
		return expires, err
	}
	ttl := br.Spec.TTLSecondsAfterFinished
	if ttl == nil || br.DeletionTimestamp != nil {
		return expires, nil
	}
	expires = br.Status.CompletionTime.Add(time.Duration(*ttl) * time.Second)
	if time.Now().Before(expires) {
		return expires, nil
	}
	return time.Time{}, client.IgnoreNotFound(r.client.Delete(ctx, br, client.Preconditions{UID: &br.UID, ResourceVersion: &br.ResourceVersion}))
}
