// Package batchrelease reconciles BatchReleases: observe, decide, record, act.
//
// The status is recorded before anything is done on its strength. The write carries the resource
// version that was read, so a decision made from a stale release is never acted on, and no pod of a
// batch moves before the cluster knows that the batch has begun.
package batchrelease

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/controller/leftover"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/inventory"
	"github.com/kiln-operator/kiln/internal/metrics"
	"github.com/kiln-operator/kiln/internal/notify/sender"
	"github.com/kiln-operator/kiln/internal/release"
	"github.com/kiln-operator/kiln/internal/rights"
	"github.com/kiln-operator/kiln/internal/workload"
)

// +kubebuilder:rbac:groups=release.kiln.dev,resources=batchreleases,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=release.kiln.dev,resources=batchreleases/status;batchreleases/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

const (
	// passTimeout bounds the requests of a pass, so that a cluster which stops answering frees its worker.
	passTimeout              = 30 * time.Second
	firstRetry, slowestRetry = 20 * time.Millisecond, 5 * time.Second
)

type reconciler struct {
	// ctx outlives a pass, as the watches do.
	ctx     context.Context
	client  client.Client
	live    client.Reader
	shard   labels.Selector
	pool    *cluster.Pool
	checks  *check.Runner
	sender  *sender.Sender
	events  record.EventRecorder
	metrics *metrics.Recorder

	inventory *inventory.Inventory
	services  leftover.Services
	catalog   *catalog.Catalog

	rights  *rights.Policies
	retries supervisor.Retries[types.NamespacedName]

	// busy counts the releases that are waiting for pods. The more there are, the less often each has a pass or writes its counts.
	busy atomic.Int32

	mu       sync.Mutex
	queue    queue
	memories map[types.NamespacedName]*memory
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	br := &api.BatchRelease{}
	err := r.client.Get(ctx, request.NamespacedName, br)
	switch {
	case apierrors.IsNotFound(err), err == nil && !r.inShard(br):
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	m := r.memoryOf(br)
	wake, err := r.pass(ctx, m, m.latest(br))
	result := r.retries.Result(ctx, request.NamespacedName, wake, err)
	result.Priority = new(m.priority())
	return result, nil
}

// routine errors mean that the pass worked from an outdated read.
func routine(err error) bool { return workload.IsStale(err) || apierrors.IsNotFound(err) }

func (r *reconciler) pass(ctx context.Context, m *memory, br *api.BatchRelease) (wake time.Time, err error) {
	seen, states, err := r.observe(ctx, m, br)
	if err != nil {
		return wake, err
	}
	decision := release.Decide(m.withProgress(br), seen, time.Now())
	var vetErr error
	if decision.Vet {
		seen.Vetting, vetErr = r.vet(ctx, m, br, states)
		decision = release.Decide(br, seen, time.Now())
	}
	m.rollingBack.Store(decision.Status.Phase == api.PhaseRollingBack)
	r.setBusy(m, decision.Status.Progress != nil && !meta.IsStatusConditionTrue(decision.Status.Conditions, api.ConditionWaiting))
	deliveries, err := r.addNotifications(ctx, br, seen.Targets, &decision)
	if err != nil {
		return wake, err
	}
	br, wake, err = r.record(ctx, m, br, decision)
	if err != nil {
		return wake, err
	}
	r.sender.Send(br, deliveries)
	wake = supervisor.Earliest(wake, decision.Wake)
	for _, state := range states {
		wake = supervisor.Earliest(wake, state.Wake)
	}
	r.checks.Ask(client.ObjectKeyFromObject(br), decision.Questions)
	if br.Finished() {
		expires, err := r.cleanUp(ctx, m, br, decision.Settled)
		return supervisor.Earliest(wake, expires), err
	}
	wake = supervisor.Earliest(wake, r.postNotices(m, br, states))
	return wake, errors.Join(vetErr, m.act(ctx, br, states, decision))
}

// inShard reports whether a release is in this manager's shard. The others are cached all the same, since
// releases of one target queue behind each other whichever manager has them.
func (r *reconciler) inShard(br *api.BatchRelease) bool {
	return r.shard.Matches(labels.Set(br.Labels))
}
