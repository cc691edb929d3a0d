package batchrelease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/release"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
)

// byTarget indexes unfinished releases by their targets.
const byTarget = "unfinishedTarget"

func unfinishedTargets(object client.Object) []string {
	br, ok := object.(*api.BatchRelease)
	if !ok || br.Finished() {
		return nil
	}
	return releasestatus.TargetNames(br.Spec)
}

// rivals lists the other unfinished releases of a release's targets. They are the cache's own, not to be changed.
func (r *reconciler) rivals(ctx context.Context, br *api.BatchRelease) ([]*api.BatchRelease, error) {
	var rivals []*api.BatchRelease
	for _, target := range br.Spec.Targets {
		var list api.BatchReleaseList
		err := r.client.List(ctx, &list, client.InNamespace(br.Namespace), client.MatchingFields{byTarget: target.String()}, client.UnsafeDisableDeepCopy)
		if err != nil {
			return nil, err
		}
		for i, other := range list.Items {
			if other.Name != br.Name && releasestatus.Named(rivals, other.Name) == nil {
				rivals = append(rivals, &list.Items[i])
			}
		}
	}
	return rivals, nil
}

func (r *reconciler) observe(ctx context.Context, m *memory, br *api.BatchRelease) (release.Observation, []*workload.State, error) {
	seen := release.Observation{Since: m.since, Answers: r.checks.Answers(client.ObjectKeyFromObject(br)), ClassNamespace: r.catalog.Namespace}
	if br.Finished() {
		seen.Freed = r.freed(ctx, br)
		return seen, nil, nil
	}
	var err error
	if seen.Rivals, err = r.rivals(ctx, br); err != nil {
		return seen, nil, err
	}
	states := m.observe(br)
	if !m.loaded {
		m.since, m.loaded = time.Now(), !slices.ContainsFunc(states, func(state *workload.State) bool { return state.Presence == target.Loading })
	}
	seen.Routing, seen.Since, seen.InSightSince = m.observeRouting(br, states), m.since, m.visibleSince
	for i, state := range states {
		if lock := state.LockedBy; lock != "" && lock != br.Name && !state.Foreign && releasestatus.Named(seen.Rivals, lock) == nil {
			if err := r.readLockHolder(ctx, br, br.Spec.Targets[i].TargetRef, state, &seen); err != nil {
				return seen, nil, err
			}
		}
		seen.Targets = append(seen.Targets, state.Target)
	}
	seen.Classes, seen.Freezes, err = r.readCatalog(ctx, br, states)
	return seen, states, err
}

// readLockHolder looks up the release that has locked a target, and that the cache does not show as a rival. A lock is
// taken over only if its release is over, and the cache cannot prove that: the release may be a moment old.
func (r *reconciler) readLockHolder(ctx context.Context, br *api.BatchRelease, ref api.TargetRef, state *workload.State, seen *release.Observation) error {
	holder, remote := &api.BatchRelease{}, ref.Cluster != ""
	switch err := r.live.Get(ctx, client.ObjectKey{Namespace: br.Namespace, Name: state.LockedBy}, holder); {
	case apierrors.IsNotFound(err):
		// In another cluster, the lock may be that of a Kiln which runs elsewhere.
		state.Foreign = remote
	case err != nil:
		return err
	case slices.Contains(unfinishedTargets(holder), ref.String()):
		seen.Rivals = append(seen.Rivals, holder)
	default:
		// Two kubeconfigs may lead to one cluster, so that the holder's web@east is this release's web@prod.
		state.Foreign = remote && !holder.Finished()
	}
	return nil
}

// vet tries the release out on every target. An error means that it is to be tried again.
func (r *reconciler) vet(ctx context.Context, m *memory, br *api.BatchRelease, states []*workload.State) (*release.Vetting, error) {
	targets, err := r.revisions(ctx, m, br, states)
	switch {
	case errors.As(err, new(workload.Refusal)):
		return &release.Vetting{Refusal: err.Error()}, nil
	case err != nil:
		return &release.Vetting{Trouble: err.Error()}, err
	}
	return &release.Vetting{Targets: targets}, nil
}

func (r *reconciler) revisions(ctx context.Context, m *memory, br *api.BatchRelease, states []*workload.State) ([]target.Revisions, error) {
	if err := r.checks.Validate(br.EffectiveStrategy().Checks); err != nil {
		return nil, workload.Refusal(err.Error())
	}
	all := make([]target.Revisions, len(states))
	for i, state := range states {
		op, err := workload.OperationOf(br.EffectiveSpec(), i, state.Size)
		if err != nil {
			return nil, err
		}
		if all[i], err = m.targets[i].session.Vet(ctx, state, op); err == nil {
			err = r.clearRemains(ctx, m.targets[i], state)
		}
		if err == nil {
			err = m.targets[i].vetRouting(ctx, br, i, state, all[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", br.Spec.Targets[i].TargetRef, err)
		}
	}
	return all, nil
}
