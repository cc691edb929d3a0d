package releasepolicy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/inventory"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/workload"
)

// configMemory is the last look at a workload's config. It has no content.
type configMemory struct {
	policy.Config
	// key and versions are what it holds for: a pass reads nothing while both are unchanged.
	key      configKey
	versions map[podconfig.ID]string
	// untidy means that there is something to remove.
	untidy bool
	// polls means that no event will say when to look again.
	polls bool
	// writeFailure is why what is outstanding could not be written.
	writeFailure string
}

// configKey is all of the workload and the policy that bears on it.
type configKey struct {
	policyGeneration int64
	// generation is zero unless it is held. A watched workload that is only resized costs nothing.
	generation  int64
	lock        string
	lastRelease types.UID
	fixed       bool
}

// readConfig brings wm.config up to date.
func (r *reconciler) readConfig(ctx context.Context, rp *api.ReleasePolicy, known *inventory.Workload, w policy.Workload, wm *workloadMemory) error {
	key := configKey{policyGeneration: rp.Generation, lock: w.Labels[api.LabelRelease], fixed: w.KeepsCopies(rp)}
	if w.Hold() == api.HoldHeld {
		key.generation = known.Generation
	}
	if last := w.LastFinished(); last != nil {
		key.lastRelease = last.UID
	}
	last := cmp.Or(wm.config, &configMemory{polls: true})
	changed, broken := r.configWatches.compare(rp.Namespace, last.versions)
	if last.key == key && !changed && !broken && !last.polls && !last.Outstanding {
		return nil
	}
	next := &configMemory{key: key, polls: broken}
	err := r.openConfig(ctx, rp, w, func(_ context.Context, _ *workload.Session, state *workload.State, c *workload.Config) error {
		next.note(state, c)
		return nil
	})
	switch {
	case workload.IsStale(err):
		return errors.Join(err, r.inventory.Refresh(ctx, known.Key))
	case err != nil:
		next.Problem, next.polls = "its config cannot be read: "+err.Error(), true
		// It may be what the policy's other targets have just got.
		next.Changed = changed || last.Changed
	case next.Outstanding:
		next.writeFailure = last.writeFailure
		next.Problem = cmp.Or(next.Problem, next.writeFailure)
	}
	if next.Problem != "" {
		next.Since = cmp.Or(last.Since, time.Now())
	}
	wm.config = next
	return nil
}

func (m *configMemory) note(state *workload.State, c *workload.Config) {
	m.References, m.versions = c.References, map[podconfig.ID]string{}
	m.Problem = c.Refusal
	if m.Problem != "" {
		// Only an edit of the policy or of the workload changes that, and one of a watched workload's strategy is not in the key.
		m.polls = m.polls || state.InPlaceOnly
		return
	}
	m.Live = len(c.Present) == 0
	m.Changed, m.Outstanding, m.Gone, m.Undone, m.untidy = c.ChangesTemplate(), c.Outstanding(), c.Gone, c.Undone, c.Untidy(state)
	if len(c.Missing) > 0 {
		m.Problem = fmt.Sprintf("%s does not exist", c.Missing[0])
	}
	watch := func(id podconfig.ID, o *podconfig.Object) {
		m.versions[id] = cmp.Or(o, &podconfig.Object{}).ResourceVersion
	}
	for id, original := range c.Originals {
		watch(id, original)
		if made := c.Want.Used(id); made != id {
			watch(made, c.Copies[made])
		}
	}
}

func (r *reconciler) openConfig(
	ctx context.Context, rp *api.ReleasePolicy, w policy.Workload, use func(context.Context, *workload.Session, *workload.State, *workload.Config) error,
) error {
	return r.open(ctx, inventory.KeyOf(rp.Namespace, w.Ref), func(ctx context.Context, s *workload.Session, state *workload.State) error {
		if state.UID != w.UID || state.Hold != w.Hold() || state.Policy != rp.Name || state.LockedBy != w.Labels[api.LabelRelease] {
			return workload.ErrStale
		}
		c, err := s.ReadConfig(ctx, state, workload.ConfigRequest{Config: rp.Spec.Config, MaySecrets: r.copySecrets, Fixed: w.KeepsCopies(rp)})
		if err != nil {
			return err
		}
		return use(ctx, s, state, c)
	})
}

// watchConfig opens the watches that the policy's workloads need, and closes the others.
func (r *reconciler) watchConfig(rp *api.ReleasePolicy, m *memory) {
	kinds := sets.New[podconfig.Kind]()
	for _, wm := range m.workloads {
		if wm.config == nil {
			continue
		}
		for id := range wm.config.versions {
			kinds.Insert(id.Kind)
		}
	}
	r.configWatches.use(client.ObjectKeyFromObject(rp), kinds)
}

// writeConfig makes and removes copies, and gives them to templates. It reads afresh, so that no content is kept between passes.
func (r *reconciler) writeConfig(ctx context.Context, rp *api.ReleasePolicy, m *memory, seen policy.Observation) error {
	var first, repeats []func() error
	for _, w := range seen.Workloads {
		switch c := m.workloads[w.UID].config; {
		case c == nil:
		case c.writeFailure != "":
			repeats = append(repeats, func() error { return r.writeOneConfig(ctx, rp, w, c) })
		case c.Outstanding || c.untidy:
			first = append(first, func() error { return r.writeOneConfig(ctx, rp, w, c) })
		case c.polls:
			repeats = append(repeats, func() error { return errRequeue })
		}
	}
	return runSome(append(first, repeats...))
}

func (r *reconciler) writeOneConfig(ctx context.Context, rp *api.ReleasePolicy, w policy.Workload, m *configMemory) error {
	err := r.openConfig(ctx, rp, w, func(ctx context.Context, s *workload.Session, state *workload.State, c *workload.Config) error {
		switch {
		case c.Refusal != "":
			return nil
		case c.Outstanding():
			m.Outstanding = true
			return s.WriteConfig(ctx, state, c)
		}
		return s.TidyConfig(ctx, state, c)
	})
	m.writeFailure = ""
	if err != nil && !workload.IsStale(err) {
		m.writeFailure = "its config cannot be copied: " + err.Error()
		return fmt.Errorf("%s: %w", w.Ref, err)
	}
	m.untidy = m.untidy && err != nil
	if m.Outstanding {
		err = errors.Join(errRequeue, r.inventory.Refresh(ctx, inventory.KeyOf(rp.Namespace, w.Ref)))
	}
	return err
}
