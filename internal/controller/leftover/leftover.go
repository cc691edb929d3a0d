// Package leftover gives back the routes, and removes the Services, of a release that cannot do so itself: one that was
// deleted without its finalizer, restored from a backup, or stopped while a route could not be changed.
package leftover

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/routing"
)

const (
	passTimeout              = 30 * time.Second
	firstRetry, slowestRetry = 200 * time.Millisecond, 30 * time.Second
)

// reconciler has one worker. A request names a release, which may not exist.
type reconciler struct {
	cached, live client.Reader
	cluster      *cluster.Cluster
	cleanups     map[types.NamespacedName]Cleanup
}

// Setup adds the controller to a manager. Every shard looks after all of Kiln's Services; they come to the same writes.
func Setup(mgr manager.Manager, local *cluster.Cluster, services Services, s supervisor.Supervisor) error {
	service := &metav1.PartialObjectMetadata{}
	service.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Service"))
	releaseOf := func(_ context.Context, service *metav1.PartialObjectMetadata) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: service.Namespace, Name: service.Labels[api.LabelRelease]}}}
	}
	routed := func(br *api.BatchRelease) bool { return br.EffectiveStrategy().Routing != nil }
	ends := predicate.TypedFuncs[*api.BatchRelease]{
		CreateFunc: func(event.TypedCreateEvent[*api.BatchRelease]) bool { return false },
		DeleteFunc: func(e event.TypedDeleteEvent[*api.BatchRelease]) bool { return routed(e.Object) },
		UpdateFunc: func(e event.TypedUpdateEvent[*api.BatchRelease]) bool {
			return routed(e.ObjectOld) && !e.ObjectOld.Finished() && (e.ObjectNew.Finished() || e.ObjectNew.UID != e.ObjectOld.UID)
		},
	}
	r := &reconciler{cached: mgr.GetClient(), live: mgr.GetAPIReader(), cluster: local, cleanups: map[types.NamespacedName]Cleanup{}}
	return builder.ControllerManagedBy(mgr).Named("leftover").
		WatchesRawSource(source.Kind(services.cache, service, handler.TypedEnqueueRequestsFromMapFunc(releaseOf))).
		WatchesRawSource(source.Kind(mgr.GetCache(), &api.BatchRelease{}, &handler.TypedEnqueueRequestForObject[*api.BatchRelease]{}, ends)).
		WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, slowestRetry)}).
		Complete(supervisor.Wrap(s, r))
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	name := request.NamespacedName
	// The cache is asked first to save requests.
	if ended, _, err := HasEnded(ctx, r.cached, name); err != nil || !ended {
		return reconcile.Result{}, err
	}
	all, err := routing.FindRemains(ctx, r.cluster, name.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	cleanup := r.cleanups[name]
	wait, err := cleanup.Step(ctx, r.live, r.cluster, slices.DeleteFunc(all, func(left routing.Remains) bool { return left.Release != name.Name }))
	r.cleanups[name] = cleanup
	if err == nil && wait == 0 {
		delete(r.cleanups, name)
	}
	return reconcile.Result{RequeueAfter: wait}, err
}
