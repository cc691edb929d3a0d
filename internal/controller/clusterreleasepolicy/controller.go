// Package clusterreleasepolicy reconciles ClusterReleasePolicies: observe, decide, record, act. It only writes
// ReleasePolicies, which do all else.
package clusterreleasepolicy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/clusterpolicy"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
)

// +kubebuilder:rbac:groups=release.kiln.dev,resources=clusterreleasepolicies/status;clusterreleasepolicies/finalizers,verbs=update
// +kubebuilder:rbac:groups=release.kiln.dev,resources=releasepolicies,verbs=create;patch;delete

const (
	passTimeout              = time.Minute
	firstRetry, slowestRetry = 200 * time.Millisecond, 10 * time.Second
	writesAtOnce             = 8
)

// reconciler has one worker.
type reconciler struct {
	client  client.Client
	shard   labels.Selector
	catalog *catalog.Catalog
	// namespaces are those that the manager works in, or none for all.
	namespaces []string
	retries    supervisor.Retries[types.NamespacedName]
	memories   map[string]*memory
}

// memory is what is kept of one generation of a policy between passes.
type memory struct {
	uid        types.UID
	generation int64
	since      time.Time
	failures   map[string]clusterpolicy.Failure
}

// routine errors mean that the cache is behind, as after the pass's own write.
func routine(err error) bool {
	return supervisor.Outdated(err) || apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	crp := &api.ClusterReleasePolicy{}
	if err := r.client.Get(ctx, request.NamespacedName, crp); err != nil || crp.DeletionTimestamp != nil || !r.shard.Matches(labels.Set(crp.Labels)) {
		delete(r.memories, request.Name)
		r.retries.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if m := r.memories[crp.Name]; m == nil || m.uid != crp.UID || m.generation != crp.Generation {
		r.memories[crp.Name] = &memory{uid: crp.UID, generation: crp.Generation, since: time.Now()}
	}
	wake, err := r.pass(ctx, crp, r.memories[crp.Name])
	return r.retries.Result(ctx, request.NamespacedName, wake, err), nil
}

func (r *reconciler) pass(ctx context.Context, crp *api.ClusterReleasePolicy, m *memory) (wake time.Time, err error) {
	seen, err := r.observe(ctx, crp, m)
	if err != nil {
		return wake, err
	}
	decision := clusterpolicy.Decide(crp, seen, time.Now())
	if !equality.Semantic.DeepEqual(crp.Status, decision.Status) {
		crp.Status = decision.Status
		if err := r.client.Status().Update(ctx, crp, client.FieldOwner(api.FieldManager)); err != nil {
			return wake, fmt.Errorf("writing the status: %w", err)
		}
	}
	return decision.Wake, r.act(ctx, m, seen, decision)
}

func (r *reconciler) observe(ctx context.Context, crp *api.ClusterReleasePolicy, m *memory) (seen clusterpolicy.Observation, err error) {
	seen = clusterpolicy.Observation{Since: m.since, Failures: m.failures, Policies: map[string]*api.ReleasePolicy{}}
	seen.Shard, _ = r.shard.Requirements()
	if seen.Class, err = r.catalog.Class(ctx, crp.Spec.ClassName); err != nil {
		return seen, err
	}
	if seen.Namespaces, err = r.catalog.Namespaces(ctx); err != nil {
		return seen, err
	}
	if len(r.namespaces) > 0 {
		maps.DeleteFunc(seen.Namespaces, func(name string, _ map[string]string) bool { return !slices.Contains(r.namespaces, name) })
	}
	var list api.ReleasePolicyList
	err = r.client.List(ctx, &list, client.MatchingFields{byClusterPolicy: crp.Name}, client.UnsafeDisableDeepCopy)
	for i := range list.Items {
		seen.Policies[list.Items[i].Namespace] = &list.Items[i]
	}
	return seen, err
}

// act tries every namespace, so that one whose quota or admission rule refuses holds up no other.
func (r *reconciler) act(ctx context.Context, m *memory, seen clusterpolicy.Observation, decision clusterpolicy.Decision) error {
	policies, owner := slices.Concat(decision.Create, decision.Update, decision.Delete), client.FieldOwner(api.FieldManager)
	errs := make([]error, len(policies))
	workqueue.ParallelizeUntil(context.Background(), writesAtOnce, len(policies), func(i int) {
		switch rp := policies[i].DeepCopy(); {
		case i < len(decision.Create):
			errs[i] = r.client.Create(ctx, rp, owner)
		case i < len(decision.Create)+len(decision.Update):
			errs[i] = r.client.Patch(ctx, rp, client.MergeFromWithOptions(seen.Policies[rp.Namespace], client.MergeFromWithOptimisticLock{}), owner)
		default:
			errs[i] = r.client.Delete(ctx, rp, client.Preconditions{UID: &rp.UID})
		}
	})
	failures := map[string]clusterpolicy.Failure{}
	for i, rp := range policies {
		if errs[i] != nil && !routine(errs[i]) {
			failures[rp.Namespace] = clusterpolicy.Failure{Cause: errs[i].Error(), Since: cmp.Or(m.failures[rp.Namespace].Since, time.Now())}
			errs[i] = fmt.Errorf("namespace %s: %w", rp.Namespace, errs[i])
		}
	}
	m.failures = failures
	return supervisor.WorstError(errs, routine)
}
