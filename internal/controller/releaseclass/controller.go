// Package releaseclass writes the status of ReleaseClasses. That is for people only: releases and policies judge a class
// for themselves, so they never go by a status that is behind.
package releaseclass

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/controller/catalog"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/notify/sender"
)

// +kubebuilder:rbac:groups=release.kiln.dev,resources=releaseclasses/status,verbs=update

const (
	passTimeout              = 30 * time.Second
	firstRetry, slowestRetry = 200 * time.Millisecond, 30 * time.Second
	// recheck is how often the Secrets and CronJobs of a sound class are read again. The operator does not watch them.
	recheck = 5 * time.Minute
)

// errMissing has a missing Secret or CronJob looked for again, more and more slowly.
var errMissing = errors.New("a dependency is missing")

type reconciler struct {
	client       client.Client
	live         client.Reader
	shard        labels.Selector
	catalog      *catalog.Catalog
	destinations egress.Guard
	retries      supervisor.Retries[types.NamespacedName]
}

// Setup adds the controller to a manager.
func Setup(mgr manager.Manager, shard labels.Selector, c *catalog.Catalog, destinations egress.Guard, s supervisor.Supervisor) error {
	routine := func(err error) bool { return errors.Is(err, errMissing) || supervisor.Outdated(err) }
	return builder.ControllerManagedBy(mgr).For(&api.ReleaseClass{}).Complete(supervisor.Wrap(s, &reconciler{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), shard: shard, catalog: c, destinations: destinations,
		retries: supervisor.NewRetries[types.NamespacedName](s, firstRetry, slowestRetry, routine),
	}))
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	rc := &api.ReleaseClass{}
	if err := r.client.Get(ctx, request.NamespacedName, rc); err != nil || !r.shard.Matches(labels.Set(rc.Labels)) {
		r.retries.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return r.retries.Result(ctx, request.NamespacedName, time.Now().Add(recheck), r.pass(ctx, rc)), nil
}

func (r *reconciler) pass(ctx context.Context, rc *api.ReleaseClass) error {
	validated, err := r.catalog.Class(ctx, rc.Name)
	if err != nil || validated.Generation != rc.Generation {
		// The event of that change is on its way.
		return err
	}
	var missing string
	findErr := r.findDependencies(ctx, rc.Spec.Strategy)
	switch {
	case errors.As(findErr, new(check.Missing)):
		missing, findErr = findErr.Error(), errMissing
	case findErr != nil && rc.Status.ObservedGeneration == rc.Generation && meta.IsStatusConditionTrue(rc.Status.Conditions, api.ConditionReady):
		// A read that fails says nothing against a class that was sound.
		return findErr
	case findErr != nil:
		missing = findErr.Error()
	}
	if status := class.Status(rc, validated, missing, time.Now()); !equality.Semantic.DeepEqual(status, rc.Status) {
		rc.Status = status
		if err := r.client.Status().Update(ctx, rc, client.FieldOwner(api.FieldManager)); err != nil {
			return fmt.Errorf("writing the status: %w", err)
		}
	}
	return findErr
}

func (r *reconciler) findDependencies(ctx context.Context, strategy api.Strategy) error {
	namespace := r.catalog.Namespace
	for _, c := range strategy.Checks {
		if err := check.FindDependencies(ctx, r.live, namespace, c); err != nil {
			return fmt.Errorf("check %s, in namespace %s: %w", c.Name, namespace, err)
		}
	}
	for _, receiver := range strategy.Notify {
		if err := sender.Inspect(ctx, r.destinations, r.live, namespace, receiver); err != nil {
			return fmt.Errorf("receiver %s, in namespace %s: %w", receiver.Name, namespace, err)
		}
	}
	return nil
}
