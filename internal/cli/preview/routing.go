package preview

import (
	"context"
	"fmt"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/routing"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload"
)

// vetRouting tries out the routing of a target that has been vetted itself, and notes the routes in its entry.
func (p *previewer) vetRouting(ctx context.Context, session *workload.Session, state *workload.State, i int, revisions target.Revisions, entry *view.PlannedTarget) (err error) {
	if revisions.New == unknown {
		// Few changes touch the labels by which a Service selects.
		revisions.New = revisions.Stable
	}
	request, _ := routing.RequestFor(p.client.Namespace, "plan", p.br.EffectiveSpec(), i, session, state, revisions)
	if entry.Routes, err = routing.Vet(ctx, session.Cluster, request); err != nil {
		return p.warnIfForbidden(err, fmt.Sprintf("The routing of %s was not tried out", entry.Name))
	}
	entry.RoutesUnknown = false
	return nil
}

// recordRoutes puts the routes into the status, where the operator would have them once it had looked.
func (p *previewer) recordRoutes() {
	for i, entry := range p.report.Targets {
		p.br.Status.Targets[i].Routing = nil
		if entry.Service != "" && !entry.RoutesUnknown {
			p.br.Status.Targets[i].Routing = &api.RoutingStatus{Service: entry.Service, Routes: entry.Routes}
		}
	}
}

// heavyLoad is how many times its usual requests a pod must get for a warning. Few services keep that much in reserve.
const heavyLoad = 2

// warnOfLoad names, for each side of a target whose requests are split, the batch that is hardest on its pods.
func (p *previewer) warnOfLoad() error {
	batches, err := plan.FromStatus(p.br.EffectiveSpec(), &p.br.Status, nil)
	if err != nil {
		return err
	}
	for i, entry := range p.report.Targets {
		if entry.Service == "" || len(entry.Routes) == 0 && !entry.RoutesUnknown {
			continue
		}
		sides := []struct {
			name, advice string
			load         float64
			batch        int32
		}{{name: "stable", advice: "fewer replicas or a higher weight"}, {name: "new", advice: "more replicas or fewer requests"}}
		for n := int32(1); n <= batches.Total(); n++ {
			onStable, onNew := batches.Load(n, i, p.seen.Targets[i].CountsSurge)
			for side, load := range []float64{onStable, onNew} {
				if load > sides[side].load && batches.Batch(n).Steps[i].Moves {
					sides[side].load, sides[side].batch = load, n
				}
			}
		}
		for _, side := range sides {
			if side.load >= heavyLoad {
				p.warn("In batch %d each %s pod of %s would get %.1f times its usual requests; give that batch %s", side.batch, side.name, entry.Name, side.load, side.advice)
			}
		}
	}
	return nil
}
