package batchrelease

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	controllermetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/source"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/controller/leftover"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/inventory"
	"github.com/kiln-operator/kiln/internal/metrics"
	"github.com/kiln-operator/kiln/internal/notify/sender"
)

// workers is generous because a worker mostly waits for an API server, and one that waits for a
// cluster that is going away must not hold up other releases.
const workers = 64

// Options is what the controller needs from the manager's command.
type Options struct {
	// Shard selects the releases that this manager works on.
	Shard  labels.Selector
	Pool   *cluster.Pool
	Events record.EventRecorder
	// Checks says where checks and notifications may connect.
	Checks egress.Guard

	Inventory  *inventory.Inventory
	Services   leftover.Services
	Catalog    *catalog.Catalog
	Supervisor supervisor.Supervisor
}

// Setup adds the controller to a manager. The watches of targets end with ctx.
func Setup(ctx context.Context, mgr manager.Manager, o Options) error {
	r := &reconciler{
		ctx: ctx, client: mgr.GetClient(), live: mgr.GetAPIReader(), shard: o.Shard, pool: o.Pool, events: o.Events,
		memories: map[types.NamespacedName]*memory{}, rights: o.Supervisor.Rights, inventory: o.Inventory, services: o.Services, catalog: o.Catalog,
		retries: supervisor.NewRetries[types.NamespacedName](o.Supervisor, firstRetry, slowestRetry, routine),
	}
	uncached, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	wake := func(name types.NamespacedName) { r.enqueue(name, 0) }
	r.checks, r.sender = check.NewRunner(o.Checks, uncached, wake), sender.New(ctx, o.Checks, uncached, wake)
	if err := mgr.Add(r.checks); err != nil {
		return err
	}
	if r.metrics, err = metrics.Register(controllermetrics.Registry, mgr.GetCache(), r.inShard, mgr.Elected()); err != nil {
		return err
	}
	indexer := mgr.GetFieldIndexer()
	if err := errors.Join(
		indexer.IndexField(ctx, &api.BatchRelease{}, byTarget, unfinishedTargets),
		indexer.IndexField(ctx, &api.BatchRelease{}, byNotifying, notifying),
	); err != nil {
		return fmt.Errorf("watching BatchReleases (are the CRDs installed?): %w", err)
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &api.BatchRelease{}, byLeftHeld, leftHeld); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).
		Named("batchrelease").
		Watches(&api.BatchRelease{}, r.handler()).
		Watches(&api.ReleaseClass{}, r.unfinished(notStarted), catalog.SpecChanged).
		Watches(&api.ClusterReleasePolicy{}, r.unfinished(notStarted), catalog.SpecChanged).
		Watches(&api.ReleaseFreeze{}, r.unfinished(anywhere), catalog.SpecChanged).
		Watches(catalog.NamespaceMetadata(), r.unfinished(inNamespace), catalog.Relabelled).
		WatchesRawSource(source.Func(func(_ context.Context, queue queue) error {
			r.mu.Lock()
			r.queue = queue
			r.mu.Unlock()
			r.inventory.Subscribe(r.heldChanged)
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, UsePriorityQueue: new(true)}).
		Complete(supervisor.Wrap(o.Supervisor, r))
}
