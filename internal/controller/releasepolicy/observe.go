package releasepolicy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/attribution"
	"github.com/kiln-operator/kiln/internal/inventory"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

const (
	// openAtOnce bounds the workloads that one pass has open, and so its watches.
	openAtOnce  = 8
	openTimeout = 15 * time.Second
)

// refresh has the inventory show the policy's workloads as they are now, so that the first status of a
// generation cannot describe a template from before it.
func (r *reconciler) refresh(ctx context.Context, rp *api.ReleasePolicy) error {
	if rp.Spec.Selector != nil {
		return r.inventory.RefreshAll(ctx, rp.Namespace)
	}
	for _, ref := range rp.Spec.Targets {
		if err := r.inventory.Refresh(ctx, inventory.KeyOf(rp.Namespace, ref)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciler) observe(ctx context.Context, rp *api.ReleasePolicy, m *memory) (seen policy.Observation, err error) {
	seen = policy.Observation{Since: m.since, Problem: m.problem}
	seen.Shard, _ = r.shard.Requirements()
	if err := r.watchError(rp); err != nil {
		seen.WatchError = err.Error()
	}
	if rp.Spec.ClassName != "" {
		if seen.Class, err = r.catalog.Class(ctx, rp.Spec.ClassName); err != nil {
			return seen, err
		}
	}
	if seen.Releases, err = r.releases(ctx, rp.Namespace, byPolicy, rp.Name); err != nil {
		return seen, err
	}
	seen.Releases = slices.DeleteFunc(seen.Releases, func(br *api.BatchRelease) bool { return !metav1.IsControlledBy(br, rp) })
	if seen.Workloads, err = r.observeWorkloads(ctx, rp, m); err != nil {
		return seen, err
	}
	seen.Unprotected, err = r.probe(ctx, rp, m, seen.Workloads)
	return seen, err
}

// observeWorkloads also forgets the workloads that are no longer the policy's.
func (r *reconciler) observeWorkloads(ctx context.Context, rp *api.ReleasePolicy, m *memory) ([]policy.Workload, error) {
	found := r.workloadsOf(rp)
	workloads := make([]policy.Workload, len(found))
	kept := map[types.UID]*workloadMemory{}
	var group errgroup.Group
	group.SetLimit(openAtOnce)
	for i, known := range found {
		w, err := r.describe(ctx, rp, known)
		if err != nil {
			return nil, errors.Join(err, group.Wait())
		}
		wm := m.update(rp, w, known.Generation)
		workloads[i], kept[w.UID] = w, wm
		if w.HasConfig(rp) {
			group.Go(func() error { return r.readConfig(ctx, rp, known, w, wm) })
		} else {
			wm.config = nil
		}
		if w.OwningPolicy() == rp.Name && w.Armed(rp.Name) && w.NeedsTemplate() {
			group.Go(func() error { return r.readTemplate(ctx, known, &workloads[i], wm) })
			continue
		}
		workloads[i].Problem = wm.problem
		if w.Hold() != api.HoldHeld {
			wm.template = nil
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, w := range workloads {
		if c := kept[w.UID].config; c != nil {
			workloads[i].Config = &c.Config
		}
	}
	m.workloads = kept
	return workloads, nil
}

// changesUnwatched reports whether the observation can change with no event: a watch or the hold rule may come
// back, a template may become readable, and a workload that has nothing to release may turn out to have.
func changesUnwatched(rp *api.ReleasePolicy, seen policy.Observation) bool {
	return seen.WatchError != "" || seen.Unprotected != "" || slices.ContainsFunc(seen.Workloads, func(w policy.Workload) bool {
		return w.OwningPolicy() == rp.Name && w.NeedsTemplate() && (w.Template == nil || w.Template.AtRest)
	})
}

func (r *reconciler) watchError(rp *api.ReleasePolicy) error {
	if rp.Spec.Selector != nil {
		return r.inventory.WatchError(rp.Namespace, nil)
	}
	for _, ref := range rp.Spec.Targets {
		if err := r.inventory.WatchError(rp.Namespace, &ref); err != nil {
			return err
		}
	}
	return nil
}

// workloadsOf lists a policy's targets, in order and whether or not they exist, and then what else it matches or has labelled.
func (r *reconciler) workloadsOf(rp *api.ReleasePolicy) (found []*inventory.Workload) {
	for _, ref := range rp.Spec.Targets {
		key := inventory.KeyOf(rp.Namespace, ref)
		found = append(found, cmp.Or(r.inventory.Get(key), &inventory.Workload{Key: key}))
	}
	return append(found, r.inventory.List(rp.Namespace, func(w *inventory.Workload) bool {
		if rp.Spec.Selector != nil && rp.Spec.Selector.Matches(w.Labels) {
			return true
		}
		return w.Labels[api.LabelPolicy] == rp.Name && !slices.ContainsFunc(rp.Spec.Targets, w.Ref.Same)
	})...)
}

func (r *reconciler) describe(ctx context.Context, rp *api.ReleasePolicy, known *inventory.Workload) (w policy.Workload, err error) {
	w = policy.Workload{Ref: known.Ref, UID: known.UID, Labels: known.Labels, Authors: attribution.Authors(known.Authors), TakenOverBy: known.TakenOverBy}
	if w.Policies, err = r.policiesFor(ctx, known); err != nil {
		return w, err
	}
	// The cache may have moved on since this pass read the policy.
	w.Policies = slices.DeleteFunc(w.Policies, func(other *api.ReleasePolicy) bool { return other.Name == rp.Name })
	if policy.Wants(rp, w.Ref, w.Labels) {
		w.Policies = append(w.Policies, rp)
	}
	w.Releases, err = r.releases(ctx, rp.Namespace, byTarget, w.Ref.String())
	return w, err
}

// open reads a workload afresh. The session is valid within use only.
func (r *reconciler) open(ctx context.Context, key inventory.Key, use func(context.Context, *workload.Session, *workload.State) error) error {
	return r.openFor(ctx, key, workload.Change{}, use)
}

func (r *reconciler) openFor(ctx context.Context, key inventory.Key, change workload.Change, use func(context.Context, *workload.Session, *workload.State) error) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	session, state, err := workload.LoadFor(ctx, r.cluster, kinds.For(key.Ref.GroupKind()), key.Namespace, key.Ref.Name, change)
	if err != nil {
		return err
	}
	defer session.Close()
	switch {
	case state.Presence == target.Missing:
		return workload.ErrStale
	case state.Presence != target.Present:
		return errors.New(state.Trouble)
	}
	return use(ctx, session, state)
}

// readTemplate opens a held workload, unless nothing has changed since the last time.
func (r *reconciler) readTemplate(ctx context.Context, known *inventory.Workload, w *policy.Workload, wm *workloadMemory) error {
	key := templateKey{generation: known.Generation, lock: w.Labels[api.LabelRelease], ownPause: w.Labels[api.LabelBorrowedPaused], ownPartition: known.OwnPartition}
	if last := w.LastFinished(); last != nil {
		key.lastRelease = last.UID
	}
	if wm.template != nil && wm.templateKey == key && !wm.template.AtRest {
		w.Template = wm.template
		return nil
	}
	err := r.open(ctx, known.Key, func(_ context.Context, _ *workload.Session, state *workload.State) error {
		if state.UID != w.UID || state.Hold != api.HoldHeld || state.LockedBy != key.lock || state.Object.Annotations[api.AnnotationAuthor] != known.Authors {
			return workload.ErrStale
		}
		if !state.Synced {
			return errors.New("its controller has not seen its template yet")
		}
		t := templateOf(state)
		if wm.template != nil && wm.template.Revision == t.Revision {
			t.Since = wm.template.Since
		}
		wm.template, wm.templateKey, w.Template = t, key, t
		return nil
	})
	if workload.IsStale(err) {
		return errors.Join(err, r.inventory.Refresh(ctx, known.Key))
	}
	if err != nil {
		w.Problem = err.Error()
	}
	return nil
}

func templateOf(state *workload.State) *policy.Template {
	stable, notes := state.FindStable(), state.Notes()
	return &policy.Template{
		Revision: state.Revision, Stable: stable, Since: time.Now(), AtRest: state.Idle(stable),
		Rejected: notes.Rejected(state.Revision) && state.Revision != stable,
		Stopped:  notes.Stopped(state.Revision), Bypassed: notes.Bypassed(state.Revision), OnlyMutated: state.OnlyMutated(),
		Previous: state.Previous(stable) == state.Revision || state.Recent(state.Revision, stable), Paused: state.PausedByOwner(),
	}
}
