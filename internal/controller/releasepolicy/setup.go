package releasepolicy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/inventory"
)

const workers = 16

// Options is what the controller needs from the manager's command.
type Options struct {
	// Shard selects the policies that this manager works on. The others are cached all the same, since
	// two policies may want one workload whichever managers have them.
	Shard     labels.Selector
	Cluster   *cluster.Cluster
	Inventory *inventory.Inventory
	Catalog   *catalog.Catalog
	Events    record.EventRecorder
	// Checks says where checks and notifications may connect.
	Checks egress.Guard
	// CopySecrets means that the manager has the rights for spec.config.secrets.
	CopySecrets bool

	Supervisor supervisor.Supervisor
}

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr manager.Manager, o Options) error {
	r := &reconciler{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), shard: o.Shard, cluster: o.Cluster, inventory: o.Inventory, events: o.Events, destinations: o.Checks,
		catalog: o.Catalog, memories: map[types.NamespacedName]*memory{}, lastProbe: map[string]time.Time{}, polling: sets.New[types.NamespacedName](),
		retries:       supervisor.NewRetries[types.NamespacedName](o.Supervisor, firstRetry, slowestRetry, routine),
		configWatches: &configWatches{ctx: ctx, cluster: o.Cluster, open: map[watchKey]*configWatch{}}, copySecrets: o.CopySecrets,
	}
	indexer := mgr.GetFieldIndexer()
	if err := errors.Join(
		indexer.IndexField(ctx, &api.ReleasePolicy{}, byTarget, targetsOf),
		indexer.IndexField(ctx, &api.ReleasePolicy{}, byClass, classOf),
		indexer.IndexField(ctx, &api.BatchRelease{}, byTarget, targetsOf),
		indexer.IndexField(ctx, &api.BatchRelease{}, byPolicy, policyOf),
	); err != nil {
		return fmt.Errorf("watching ReleasePolicies (are the CRDs installed?): %w", err)
	}
	return builder.ControllerManagedBy(mgr).
		For(&api.ReleasePolicy{}).
		WatchesRawSource(source.Kind(mgr.GetCache(), &api.ReleasePolicy{}, handler.TypedEnqueueRequestsFromMapFunc(r.forPolicy),
			// Labels and annotations bear on which policy has a workload.
			predicate.Or[*api.ReleasePolicy](predicate.TypedGenerationChangedPredicate[*api.ReleasePolicy]{},
				predicate.TypedLabelChangedPredicate[*api.ReleasePolicy]{}, predicate.TypedAnnotationChangedPredicate[*api.ReleasePolicy]{}))).
		Watches(&api.ReleaseClass{}, handler.EnqueueRequestsFromMapFunc(r.forClass), catalog.SpecChanged).
		WatchesRawSource(source.Kind(mgr.GetCache(), &api.BatchRelease{}, handler.TypedEnqueueRequestsFromMapFunc(r.forRelease))).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.configWatches.wake = func(name types.NamespacedName) { queue.Add(reconcile.Request{NamespacedName: name}) }
			r.inventory.Subscribe(func(before, after *inventory.Workload) {
				// The subscription outlives ctx, which covers only the start.
				for _, request := range r.forWorkloads(context.WithoutCancel(ctx), before, after) {
					queue.Add(request)
				}
			})
			r.inventory.OnOutage(func() {
				for _, name := range r.known() {
					queue.Add(reconcile.Request{NamespacedName: name})
				}
			})
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(supervisor.Wrap(o.Supervisor, r))
}

// forWorkloads lists the policies that want some workloads, or have labelled them.
func (r *reconciler) forWorkloads(ctx context.Context, workloads ...*inventory.Workload) (requests []reconcile.Request) {
	for _, w := range workloads {
		if w == nil {
			continue
		}
		policies, err := r.policiesFor(ctx, w)
		if err != nil {
			// A list from the cache fails only before it has started, and every policy is then about to have a pass.
			log.FromContext(ctx).Error(err, "Could not list the policies of a workload")
		}
		for _, rp := range policies {
			requests = append(requests, requestFor(w.Namespace, rp.Name))
		}
		if name := w.Labels[api.LabelPolicy]; name != "" {
			requests = append(requests, requestFor(w.Namespace, name))
		}
	}
	return requests
}

// forPolicy lists the policies that have a workload in common with one.
func (r *reconciler) forPolicy(ctx context.Context, rp *api.ReleasePolicy) []reconcile.Request {
	return r.forWorkloads(ctx, r.workloadsOf(rp)...)
}

// forClass lists the policies that name a class.
func (r *reconciler) forClass(ctx context.Context, rc client.Object) (requests []reconcile.Request) {
	var list api.ReleasePolicyList
	if err := r.client.List(ctx, &list, client.MatchingFields{byClass: rc.GetName()}, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Could not list the policies of a class")
	}
	for i := range list.Items {
		requests = append(requests, requestFor(list.Items[i].Namespace, list.Items[i].Name))
	}
	return requests
}

// forRelease lists the policy that made a release, and those of its targets.
func (r *reconciler) forRelease(_ context.Context, br *api.BatchRelease) (requests []reconcile.Request) {
	for _, name := range policyOf(br) {
		requests = append(requests, requestFor(br.Namespace, name))
	}
	for _, target := range br.Spec.Targets {
		if w := r.inventory.Get(inventory.KeyOf(br.Namespace, target.TargetRef)); w != nil && w.Labels[api.LabelPolicy] != "" {
			requests = append(requests, requestFor(br.Namespace, w.Labels[api.LabelPolicy]))
		}
	}
	return requests
}

func requestFor(namespace, name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}}
}
