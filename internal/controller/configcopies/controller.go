// Package configcopies deletes the copies of config that a workload no longer needs, once it has left its policy.
package configcopies

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/inventory"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

const (
	passTimeout              = 30 * time.Second
	firstRetry, slowestRetry = 200 * time.Millisecond, 5 * time.Minute
)

type reconciler struct {
	cluster     *cluster.Cluster
	inventory   *inventory.Inventory
	copySecrets bool
	retries     supervisor.Retries[inventory.Key]
}

// Setup adds the controller to a manager. Such a workload belongs to no shard, so every manager looks after all.
func Setup(mgr manager.Manager, local *cluster.Cluster, workloads *inventory.Inventory, copySecrets bool, s supervisor.Supervisor) error {
	r := &reconciler{local, workloads, copySecrets, supervisor.NewRetries[inventory.Key](s, firstRetry, slowestRetry, workload.IsStale)}
	return builder.TypedControllerManagedBy[inventory.Key](mgr).
		Named("configcopies").
		WatchesRawSource(source.TypedFunc[inventory.Key](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[inventory.Key]) error {
			workloads.Subscribe(func(_, after *inventory.Workload) {
				if hasLeft(after) {
					queue.Add(after.Key)
				}
			})
			return nil
		})).
		Complete(supervisor.Wrap(s, r))
}

func hasLeft(w *inventory.Workload) bool {
	return w != nil && w.Labels[api.LabelHasConfigCopies] != "" && w.Labels[api.LabelPolicy] == "" && w.Hold() == api.HoldNone
}

func (r *reconciler) Reconcile(ctx context.Context, key inventory.Key) (reconcile.Result, error) {
	if !hasLeft(r.inventory.Get(key)) {
		r.retries.Forget(key)
		return reconcile.Result{}, nil
	}
	return r.retries.Result(ctx, key, time.Time{}, r.prune(ctx, key)), nil
}

func (r *reconciler) prune(ctx context.Context, key inventory.Key) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	session, state, err := workload.Load(ctx, r.cluster, kinds.For(key.Ref.GroupKind()), key.Namespace, key.Ref.Name)
	if err != nil {
		return err
	}
	defer session.Close()
	switch {
	case state.Presence == target.Missing || state.Hold != api.HoldNone:
		return nil
	case state.Presence != target.Present:
		return errors.New(state.Trouble)
	}
	return session.PruneConfig(ctx, state, r.copySecrets)
}
