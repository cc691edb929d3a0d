// Package releasefreeze writes the status of ReleaseFreezes. That is for people only: releases go by a freeze's spec, so
// it acts as soon as it exists.
package releasefreeze

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/freeze"
)

// +kubebuilder:rbac:groups=release.kiln.dev,resources=releasefreezes/status,verbs=update

const firstRetry, slowestRetry = 50 * time.Millisecond, 10 * time.Second

type reconciler struct {
	client  client.Client
	shard   labels.Selector
	catalog *catalog.Catalog
	retries supervisor.Retries[types.NamespacedName]
}

// Setup adds the controller to a manager.
func Setup(mgr manager.Manager, shard labels.Selector, c *catalog.Catalog, s supervisor.Supervisor) error {
	r := &reconciler{mgr.GetClient(), shard, c, supervisor.NewRetries[types.NamespacedName](s, firstRetry, slowestRetry, supervisor.Outdated)}
	return builder.ControllerManagedBy(mgr).
		For(&api.ReleaseFreeze{}).
		Watches(catalog.NamespaceMetadata(), c.EnqueueAll(&api.ReleaseFreezeList{})).
		Complete(supervisor.Wrap(s, r))
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	f := &api.ReleaseFreeze{}
	if err := r.client.Get(ctx, request.NamespacedName, f); err != nil || !r.shard.Matches(labels.Set(f.Labels)) {
		r.retries.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	wake, err := r.pass(ctx, f)
	return r.retries.Result(ctx, request.NamespacedName, wake, err), nil
}

func (r *reconciler) pass(ctx context.Context, f *api.ReleaseFreeze) (wake time.Time, err error) {
	namespaces, err := r.catalog.Namespaces(ctx)
	if err != nil {
		return wake, err
	}
	matching := 0
	for _, labels := range namespaces {
		if f.Spec.InNamespace(labels) {
			matching++
		}
	}
	status, wake := freeze.Status(f, matching, time.Now())
	if equality.Semantic.DeepEqual(status, f.Status) {
		return wake, nil
	}
	wasActive := meta.IsStatusConditionTrue(f.Status.Conditions, api.ConditionActive)
	f.Status = status
	if err := r.client.Status().Update(ctx, f, client.FieldOwner(api.FieldManager)); err != nil {
		return wake, fmt.Errorf("writing the status: %w", err)
	}
	if wasActive != meta.IsStatusConditionTrue(status.Conditions, api.ConditionActive) {
		log.FromContext(ctx).Info(status.Message, "why", f.Spec.Reason)
	}
	return wake, nil
}
