package releasepolicy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/inventory"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/routing"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
)

const (
	// rehearsalCost is about how many requests one takes. It is repeated that much less often than the read of a Secret.
	rehearsalCost = 10
	// rehearsalTimeout bounds what a pass's rehearsals add to it.
	rehearsalTimeout = 10 * time.Second
)

// rehearsal is the last one of a workload.
type rehearsal struct {
	policy.Rehearsal
	// uid and generation are the workload's at that time.
	uid        types.UID
	generation int64
	at         time.Time
	// unroutable is since when its Service or routes have been refused, or zero if they are not.
	unroutable time.Time
	// failures counts the tries since then that could not tell, and failed is the time of the last.
	failures int
	failed   time.Time
}

// due is when to rehearse again. Zero is never: a sound workload is left alone until a change of it is held, however
// often it is scaled. A fault may lie elsewhere, as in the labels of nodes, so it is looked at again from time to time.
// A Service or a route often comes a moment after the policy, so that is looked for as often as a missing Secret is,
// for as long as few policies poll.
func (h *rehearsal) due(w *inventory.Workload, now time.Time, polling int) time.Time {
	slowest := rehearsalCost * intervalFor(polling)
	switch changed := h.generation != w.Generation; {
	case h.failures > 0:
		return h.failed.Add(min(firstRetry<<min(h.failures, 16), slowest))
	case h.uid != w.UID, changed && (len(h.Faults) > 0 || h.TooFewBatches || w.Hold() == api.HoldHeld):
		return now
	case !h.unroutable.IsZero():
		return h.at.Add(min(max(h.at.Sub(h.unroutable)/4, soonestRead), intervalFor(rehearsalCost*polling)))
	case len(h.Faults) > 0:
		return h.at.Add(slowest)
	}
	return time.Time{}
}

// rehearse brings the rehearsals up to date, and returns when the next is due. A workload that a release has keeps its last.
func (r *reconciler) rehearse(ctx context.Context, rp *api.ReleasePolicy, fit map[api.TargetRef]*fitness, seen *policy.Observation) (again time.Time) {
	var free []*inventory.Workload
	for _, w := range seen.Workloads {
		if f := fit[w.Ref]; f == nil || f.rehearsal == nil || !w.Armed(rp.Name) || w.Labels[api.LabelRelease] != "" {
			continue
		}
		if known := r.inventory.Get(inventory.KeyOf(rp.Namespace, w.Ref)); known != nil {
			// The policy may spell the reference in another way than the inventory.
			asNamed := *known
			asNamed.Ref = w.Ref
			free = append(free, &asNamed)
		}
	}
	now, polling := time.Now(), r.countPolling()
	due := slices.DeleteFunc(slices.Clone(free), func(w *inventory.Workload) bool {
		at := fit[w.Ref].rehearsal.due(w, now, polling)
		return at.IsZero() || at.After(now)
	})
	ctx, cancel := context.WithTimeout(ctx, rehearsalTimeout)
	defer cancel()
	workqueue.ParallelizeUntil(ctx, openAtOnce, min(len(due), tasksPerPass), func(i int) {
		r.rehearseOne(ctx, rp, due[i], fit[due[i].Ref].rehearsal)
	})

	for _, w := range free {
		again = supervisor.Earliest(again, fit[w.Ref].rehearsal.due(w, now, polling))
	}
	seen.Rehearsals = map[api.TargetRef]policy.Rehearsal{}
	for ref, f := range fit {
		if f.rehearsal != nil {
			seen.Rehearsals[ref] = f.rehearsal.Rehearsal
		}
	}
	return again
}

// rehearseOne leaves the last result standing if it cannot tell.
func (r *reconciler) rehearseOne(ctx context.Context, rp *api.ReleasePolicy, w *inventory.Workload, h *rehearsal) {
	spec := policy.SpecFor(rp, w.Ref)
	change := workload.Change{Style: spec.Strategy.Style, Target: spec.Targets[0]}
	err := r.openFor(ctx, w.Key, change, func(ctx context.Context, s *workload.Session, state *workload.State) error {
		if !state.Synced || state.LockedBy != "" {
			return workload.ErrStale
		}
		refusal, ofRouting, err := vet(ctx, s, state, spec)
		if err != nil {
			return err
		}
		now := time.Now()
		next := rehearsal{Rehearsal: policy.Rehearse(spec, state.Target, refusal, now), uid: w.UID, generation: w.Generation, at: now}
		if refusal != "" && ofRouting {
			next.unroutable = cmp.Or(h.unroutable, now)
		}
		*h = next
		return nil
	})
	if err != nil {
		h.failures, h.failed = h.failures+1, time.Now()
	}
	if err != nil && !workload.IsStale(err) {
		log.FromContext(ctx).Info("Could not rehearse a release", "workload", w.Ref.String(), "error", err.Error())
	}
}

// vet tries the release out by dry runs. A held change is left to its own release. ofRouting means that the workload
// itself has passed.
func vet(ctx context.Context, s *workload.Session, state *workload.State, spec api.BatchReleaseSpec) (refusal string, ofRouting bool, err error) {
	if state.Hold != api.HoldWatching {
		return "", false, nil
	}
	var revisions target.Revisions
	op, err := workload.OperationOf(spec, 0, state.Size)
	if err == nil {
		revisions, err = s.Vet(ctx, state, op)
	}
	ofRouting = err == nil && spec.Strategy.Routing != nil
	if ofRouting {
		request, _ := routing.RequestFor(s.Namespace, "rehearsal", spec, 0, s, state, revisions)
		_, err = routing.Vet(ctx, s.Cluster, request)
	}
	switch refused, ok := errors.AsType[workload.Refusal](err); {
	case !ok:
		return "", false, err
	case refused == workload.RulesMissing, refused == workload.OwnPause:
		// These are states of the workload, and no fault of the strategy's.
		return "", false, nil
	default:
		return refused.Error(), ofRouting, nil
	}
}
