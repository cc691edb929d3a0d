package clusterreleasepolicy

import (
	"context"
	"maps"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
)

// debounce gathers the changes of many namespaces into one write of the status.
const debounce = 500 * time.Millisecond

// byClusterPolicy indexes ReleasePolicies by the ClusterReleasePolicy whose own would have their name.
const byClusterPolicy = "clusterPolicy"

func clusterPolicyOf(rp client.Object) []string {
	if name, prefixed := strings.CutPrefix(rp.GetName(), api.ManagedPolicyPrefix); prefixed {
		return []string{name}
	}
	return nil
}

// Setup adds the controller to a manager that works in some namespaces, or in all if none is given.
func Setup(ctx context.Context, mgr manager.Manager, shard labels.Selector, namespaces []string, c *catalog.Catalog, s supervisor.Supervisor) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &api.ReleasePolicy{}, byClusterPolicy, clusterPolicyOf); err != nil {
		return err
	}
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	changed := func(rp client.Object, q queue, after time.Duration) {
		for _, name := range clusterPolicyOf(rp) {
			q.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}, after)
		}
	}
	all := c.EnqueueAll(&api.ClusterReleasePolicyList{})
	return builder.ControllerManagedBy(mgr).
		// A pass after each write of the status would defeat the debounce.
		For(&api.ClusterReleasePolicy{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
			before, after := e.ObjectOld, e.ObjectNew
			return before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() ||
				!maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations())
		}})).
		Watches(&api.ReleasePolicy{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { changed(e.Object, q, debounce) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { changed(e.ObjectNew, q, debounce) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { changed(e.Object, q, 0) },
		}).
		Watches(&api.ReleaseClass{}, all, catalog.SpecChanged).
		Watches(catalog.NamespaceMetadata(), all).
		Complete(supervisor.Wrap(s, &reconciler{
			client: mgr.GetClient(), shard: shard, catalog: c, namespaces: namespaces, memories: map[string]*memory{},
			retries: supervisor.NewRetries[types.NamespacedName](s, firstRetry, slowestRetry, routine),
		}))
}
