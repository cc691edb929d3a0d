package batchrelease

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/routing"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
)

// observeRouting reads the routing of every target that has it. Its watches are opened once the release has started.
func (m *memory) observeRouting(br *api.BatchRelease, states []*workload.State) []target.Routing {
	if br.EffectiveStrategy().Routing == nil {
		return nil
	}
	seen := make([]target.Routing, len(states))
	for i, c := range m.targets {
		switch {
		case releasestatus.Target(&br.Status, i).Routing == nil:
		case c.session == nil:
			seen[i] = target.Routing{Loaded: states[i].Presence != target.Loading, Trouble: states[i].Trouble}
		case c.routes == nil:
			c.routes = c.connectRoutes(c.session.Cluster, routing.SubjectOf(br.Namespace, br.Name, br.EffectiveSpec(), i))
		default:
			seen[i] = c.routes.Observe()
		}
	}
	return seen
}

// vetRouting tries out the routing of a target that has been vetted itself.
func (c *connection) vetRouting(ctx context.Context, br *api.BatchRelease, i int, state *workload.State, revisions target.Revisions) error {
	if revisions.New == revisions.Stable {
		return nil
	}
	request, routed := routing.RequestFor(br.Namespace, br.Name, br.EffectiveSpec(), i, c.session, state, revisions)
	if !routed {
		return nil
	}
	_, err := routing.Vet(ctx, c.session.Cluster, request)
	return err
}

// clearRemains cleans up after an earlier release that left the target's routes split, as when it was stopped with its
// cluster out of reach. Replacing the pods behind such a split would leave its requests with none. It fails until that is done.
func (r *reconciler) clearRemains(ctx context.Context, c *connection, state *workload.State) error {
	if state.Presence != target.Present || !c.session.Cluster.Remote && r.services.NoneIn(ctx, c.session.Namespace) {
		return nil
	}
	remains, err := routing.RemainsFor(ctx, c.session.Cluster, c.session.Namespace, state.Object)
	if apierrors.IsForbidden(err) && c.session.Cluster.Remote {
		// A kubeconfig with no rights on Services has split no route.
		return nil
	} else if err != nil {
		return err
	}
	wait, err := c.cleanup.Step(ctx, r.live, c.session.Cluster, remains)
	if wait > 0 {
		return fmt.Errorf("proxies are learning that the routes of an earlier release have returned to Service %s", remains[0].Service)
	}
	return err
}
