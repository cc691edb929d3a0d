package leftover

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/routing"
)

// A Cleanup gives routes back, waits for proxies, and then deletes Kiln's Services. The zero value has not begun.
type Cleanup struct {
	// returned is since when none of the routes has been split. After a restart, the wait begins again.
	returned time.Time
}

// Step takes the next step for those of some Services whose release has ended. It returns how long to wait before the
// next, or 0 once they are gone. live must not be a cache, which cannot prove that a release is over: it may be a moment old.
func (c *Cleanup) Step(ctx context.Context, live client.Reader, in *cluster.Cluster, remains []routing.Remains) (time.Duration, error) {
	var (
		abandoned []routing.Remains
		longest   time.Duration
	)
	for _, left := range remains {
		ended, settle, err := HasEnded(ctx, live, types.NamespacedName{Namespace: left.Namespace, Name: left.Release})
		if err != nil {
			return 0, err
		}
		// Services that are marked remote in the local cluster, or the other way round, are those of another Kiln.
		if ended && left.Remote == in.Remote {
			abandoned, longest = append(abandoned, left), max(longest, settle)
		}
	}
	for _, left := range abandoned {
		changed, err := routing.GiveBack(ctx, in, left.Subject)
		if len(changed) > 0 || err != nil || c.returned.IsZero() {
			log.FromContext(ctx).Info("Returning the routes of a release that has ended", "service", left.Service, "routes", changed)
			c.returned = time.Now()
		}
		if err != nil {
			return 0, err
		}
	}
	if wait := time.Until(c.returned.Add(longest)); wait > 0 {
		return wait, nil
	}
	for _, left := range abandoned {
		if err := left.Delete(ctx, in); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// HasEnded reports whether a release no longer looks after its Services, and how long proxies get to stop using them.
func HasEnded(ctx context.Context, reader client.Reader, name types.NamespacedName) (ended bool, settle time.Duration, err error) {
	br := &api.BatchRelease{}
	if err := reader.Get(ctx, name, br); err != nil || br.EffectiveStrategy().Routing == nil {
		return true, api.DefaultSettle, client.IgnoreNotFound(err)
	}
	return br.Finished(), br.EffectiveStrategy().Routing.Settle.Or(api.DefaultSettle), nil
}
