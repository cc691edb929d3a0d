package batchrelease

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/workload"
)

// readCatalog finds the freezes that select one of a release's targets and, until it has started, its classes.
func (r *reconciler) readCatalog(ctx context.Context, br *api.BatchRelease, states []*workload.State) (classes class.Seen, freezes []*api.ReleaseFreeze, err error) {
	labels := make([]map[string]string, len(states))
	for i, state := range states {
		if state.Object != nil {
			labels[i] = state.Object.Labels
		}
	}
	if freezes, err = r.catalog.Freezes(ctx, br.Namespace, labels); err != nil || br.Status.StartTime != nil {
		return classes, freezes, err
	}
	classes, err = r.catalog.ClassesFor(ctx, br, labels)
	return classes, freezes, err
}

// unfinished asks for a pass of the unfinished releases that a change to a cluster-wide object may affect.
func (r *reconciler) unfinished(affected func(br *api.BatchRelease, changed client.Object) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
		var list api.BatchReleaseList
		if err := r.client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
			// A list from the cache fails only before it has started, and every release is then about to have a pass.
			log.FromContext(ctx).Error(err, "Could not list the releases")
		}
		for i := range list.Items {
			if br := &list.Items[i]; !br.Finished() && affected(br, changed) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(br)})
			}
		}
		return requests
	})
}

func anywhere(*api.BatchRelease, client.Object) bool { return true }

func notStarted(br *api.BatchRelease, _ client.Object) bool { return br.Status.StartTime == nil }

func inNamespace(br *api.BatchRelease, namespace client.Object) bool {
	return br.Namespace == namespace.GetName()
}
