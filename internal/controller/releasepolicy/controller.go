// Package releasepolicy reconciles ReleasePolicies: observe, decide, record, act.
//
// A pass over a sound and idle policy reads only caches, and writes nothing. A workload is opened when there is
// something to do to it or to learn of it, and closed again within the pass.
package releasepolicy

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/inventory"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/workload"
)

// +kubebuilder:rbac:groups=release.kiln.dev,resources=releasepolicies,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=release.kiln.dev,resources=releasepolicies/status,verbs=update
// +kubebuilder:rbac:groups=release.kiln.dev,resources=batchreleases,verbs=create;delete

const (
	passTimeout              = time.Minute
	firstRetry, slowestRetry = 50 * time.Millisecond, 10 * time.Second
)

// errRequeue asks for another pass, for a change that no watch would report.
var errRequeue = errors.New("something is still to be looked at again")

// asksForPass reports whether an error is no failure, and only asks for another pass.
func asksForPass(err error) bool { return workload.IsStale(err) || errors.Is(err, errRequeue) }

func routine(err error) bool { return asksForPass(err) || apierrors.IsNotFound(err) }

type reconciler struct {
	client        client.Client
	live          client.Reader
	shard         labels.Selector
	cluster       *cluster.Cluster
	inventory     *inventory.Inventory
	catalog       *catalog.Catalog
	destinations  egress.Guard
	events        record.EventRecorder
	retries       supervisor.Retries[types.NamespacedName]
	configWatches *configWatches
	copySecrets   bool

	mu       sync.Mutex
	memories map[types.NamespacedName]*memory
	// lastProbe has, by namespace, when an unheld write was last probed for without finding the hold rule missing.
	lastProbe map[string]time.Time
	// polling has the policies that are to look at a fault again.
	polling sets.Set[types.NamespacedName]
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	if err := r.inventory.Await(ctx); err != nil {
		return reconcile.Result{}, err
	}
	rp := &api.ReleasePolicy{}
	switch err := r.client.Get(ctx, request.NamespacedName, rp); {
	case apierrors.IsNotFound(err):
		r.forget(request.NamespacedName)
		return reconcile.Result{}, r.unlabelOrphans(ctx, request.NamespacedName)
	case err != nil:
		return reconcile.Result{}, err
	case !r.shard.Matches(labels.Set(rp.Labels)):
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	wake, err := r.pass(ctx, rp, r.memoryOf(rp))
	return r.retries.Result(ctx, request.NamespacedName, wake, err), nil
}

func (r *reconciler) pass(ctx context.Context, rp *api.ReleasePolicy, m *memory) (wake time.Time, err error) {
	if rp.Generation != rp.Status.ObservedGeneration {
		// A new sync token comes with the workloads' manifests. A tool that applies the policy first must not see it
		// Ready for the new token while the Deployment still has its old template.
		quietAt := m.since.Add(policy.QuietPeriod(rp))
		if rp.Spec.SyncToken != "" && rp.Generation > 1 && rp.DeletionTimestamp == nil && time.Now().Before(quietAt) {
			return quietAt, nil
		}
		// With a broken watch the policy is not Ready in any case, and the pass goes on to say so in the status.
		if err := r.refresh(ctx, rp); err != nil && r.watchError(rp) == nil {
			return wake, err
		}
	}
	seen, err := r.observe(ctx, rp, m)
	if err != nil {
		return wake, err
	}
	r.watchConfig(rp, m)
	again := r.findFaults(ctx, rp, m, &seen)
	decision := policy.Decide(rp, seen, time.Now())
	if err := r.record(ctx, rp, decision); err != nil {
		return wake, err
	}
	m.forgetIfSound(rp, seen.Workloads, again)
	err = r.act(ctx, rp, m, seen, decision)
	if err == nil && changesUnwatched(rp, seen) {
		err = errRequeue
	}
	return supervisor.Earliest(supervisor.Earliest(decision.Wake, again), r.probeDue(rp.Namespace, m)), err
}

// unlabelOrphans lets go of workloads that carry the label of a policy which is gone, as after its finalizer was removed by hand.
func (r *reconciler) unlabelOrphans(ctx context.Context, name types.NamespacedName) error {
	gone := &api.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, DeletionTimestamp: &metav1.Time{}}}
	m := &memory{}
	seen, err := r.observe(ctx, gone, m)
	if err != nil {
		return err
	}
	decision := policy.Decide(gone, seen, time.Now())
	if len(decision.Goals) == 0 {
		return nil
	}
	// The cache may only be trailing a policy that has just been created.
	if err := r.live.Get(ctx, name, &api.ReleasePolicy{}); !apierrors.IsNotFound(err) {
		return err
	}
	if err := r.act(ctx, gone, m, seen, decision); !workload.IsStale(err) {
		return err
	}
	return nil
}
