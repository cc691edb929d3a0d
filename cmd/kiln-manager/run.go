package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/admission"
	"github.com/kiln-operator/kiln/internal/caching"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/controller/batchrelease"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/controller/clusterreleasepolicy"
	"github.com/kiln-operator/kiln/internal/controller/configcopies"
	"github.com/kiln-operator/kiln/internal/controller/hold"
	"github.com/kiln-operator/kiln/internal/controller/leftover"
	"github.com/kiln-operator/kiln/internal/controller/releaseclass"
	"github.com/kiln-operator/kiln/internal/controller/releasefreeze"
	"github.com/kiln-operator/kiln/internal/controller/releasepolicy"
	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/inventory"
)

// ownWatches is how many workloads can be open at once before further ones share a watch of each resource.
const ownWatches = 16

func run(ctx context.Context, o options) error {
	mgr, err := newManager(o)
	if err != nil {
		return err
	}
	local, err := cluster.New(ctx, mgr.GetConfig())
	if err != nil {
		return err
	}
	local.Watches = feed.NewShared(ctx, ownWatches, len(o.namespaces) == 0)
	workloads, err := inventory.New(mgr.GetConfig(), o.namespaces)
	if err != nil {
		return err
	}
	services, err := leftover.WatchServices(mgr, o.namespaces)
	if err != nil {
		return err
	}
	pool, events := cluster.NewPool(ctx, local, o.destinations), newRecorder(ctx, local, mgr.GetScheme())
	supervise, err := newSupervisors(ctx, mgr, o)
	if err != nil {
		return err
	}
	o.admission.Namespaces = o.namespaces
	checks := o.checkDestinations.Or(o.destinations)
	clusterWide := catalog.New(mgr.GetCache(), o.classNamespace, checks)
	if err := errors.Join(
		batchrelease.Setup(ctx, mgr, batchrelease.Options{
			Shard: o.shard, Pool: pool, Events: events, Checks: checks, Catalog: clusterWide, Supervisor: supervise("batchrelease"),
			Inventory: workloads, Services: services,
		}),
		releasepolicy.Setup(ctx, mgr, releasepolicy.Options{
			Shard: o.shard, Cluster: local, Inventory: workloads, Events: events, Checks: checks, Catalog: clusterWide,
			CopySecrets: o.copySecrets, Supervisor: supervise("releasepolicy"),
		}),
		clusterreleasepolicy.Setup(ctx, mgr, o.shard, o.namespaces, clusterWide, supervise("clusterreleasepolicy")),
		releaseclass.Setup(mgr, o.shard, clusterWide, checks, supervise("releaseclass")),
		releasefreeze.Setup(mgr, o.shard, clusterWide, supervise("releasefreeze")),
		hold.Setup(ctx, mgr, local, workloads, events, o.namespaces, supervise("hold")),
		configcopies.Setup(mgr, local, workloads, o.copySecrets, supervise("configcopies")),
		leftover.Setup(mgr, local, services, supervise("leftover")),
		mgr.Add(workloads),
		registerFleetMetrics(mgr, workloads, o),
		admission.Setup(mgr, o.admission),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("cache", cacheSynced(mgr.GetCache())),
	); err != nil {
		return err
	}
	go freeMemoryWhenIdle(ctx)
	return mgr.Start(ctx)
}

func newManager(o options) (manager.Manager, error) {
	restConfig, err := config.GetConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	// The API server is near, and would otherwise compress each event of a watch on its own.
	restConfig.DisableCompression = true
	scheme := runtime.NewScheme()
	if err := errors.Join(api.AddToScheme(scheme), corev1.AddToScheme(scheme), batchv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return manager.New(restConfig, manager.Options{
		Scheme:                        scheme,
		Cache:                         caching.Options(o.namespaces),
		Metrics:                       metricsserver.Options{BindAddress: o.metricsAddress},
		HealthProbeBindAddress:        o.probeAddress,
		PprofBindAddress:              o.pprofAddress,
		LeaderElection:                o.leaderElect,
		LeaderElectionID:              o.lease(),
		LeaderElectionNamespace:       o.leaseNamespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &o.leaseDuration,
		RenewDeadline:                 new(o.leaseDuration * 2 / 3),
		RetryPeriod:                   new(o.leaseDuration * 2 / 15),
	})
}

// newRecorder makes a recorder that keeps every event of a release. The stock one merges events
// with one reason, and drops them after the first 25.
func newRecorder(ctx context.Context, local *cluster.Cluster, scheme *runtime.Scheme) record.EventRecorder {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{
		LRUCacheSize: 64, BurstSize: 200, QPS: 1, MaxEvents: math.MaxInt32,
	}))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: local.Core.Events("")})
	return broadcaster.NewRecorder(scheme, corev1.EventSource{Component: "kiln"})
}

func cacheSynced(c cache.Cache) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
		defer cancel()
		if !c.WaitForCacheSync(ctx) {
			return errors.New("the releases have not been read yet")
		}
		return nil
	}
}
