package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/copies"
	"github.com/kiln-operator/kiln/internal/workload/patch"
	"github.com/kiln-operator/kiln/internal/workload/saved"
)

// Config is a workload's ConfigMaps and Secrets as they were read, and what should become of their copies.
type Config struct {
	podconfig.Situation
	podconfig.Plan
	// Refusal says why the plan cannot be carried out.
	Refusal string
}

// ChangesTemplate reports whether the template is to get other copies.
func (c *Config) ChangesTemplate() bool { return !maps.Equal(c.Want, c.Present) }

// Outstanding reports whether something must be written before the template is released.
func (c *Config) Outstanding() bool {
	return c.ChangesTemplate() || len(c.Create)+len(c.Adopt) > 0 || c.changesNote()
}

// changesNote is false for a workload that has never had a copy.
func (c *Config) changesNote() bool {
	return len(c.Want)+len(c.Situation.Seen) > 0 && !maps.Equal(c.Plan.Seen, c.Situation.Seen)
}

// ConfigStore is the workload's.
func (s *Session) ConfigStore() copies.Store {
	return copies.Store{Cluster: s.Cluster, Namespace: s.Namespace, Workload: s.workloadName()}
}

// ConfigRequest is what a policy asks for.
type ConfigRequest struct {
	Config *api.Config
	// MaySecrets means that the operator has the rights to write Secrets. Fixed is as in podconfig.Situation.
	MaySecrets, Fixed bool
}

// ReadConfig reads the originals that a policy's spec.config covers, and the workload's copies.
func (s *Session) ReadConfig(ctx context.Context, state *State, request ConfigRequest) (c *Config, err error) {
	config, maySecrets := request.Config, request.MaySecrets
	c = &Config{Situation: s.situation(state, config)}
	c.Fixed = request.Fixed
	withSecrets := maySecrets || slices.ContainsFunc(c.Present.Originals(), isSecret)
	if c.Copies, err = s.ConfigStore().List(ctx, withSecrets); err != nil {
		return nil, err
	}
	ids := c.ToRead()
	if len(ids) > api.MaxConfigCopies {
		c.Refusal = fmt.Sprintf("its template refers to %d ConfigMaps and Secrets, and at most %d can be copied; add some to spec.config.exclude", len(ids), api.MaxConfigCopies)
		return c, nil
	}
	for _, id := range ids {
		if isSecret(id) && !maySecrets && podconfig.Covers(config, id) {
			c.Refusal = fmt.Sprintf("Kiln may not copy %s; set the chart value rbac.copySecrets, or take it out of spec.config.secrets", id)
			return c, nil
		}
		if c.Originals[id], err = s.ConfigStore().Get(ctx, id); err != nil {
			return nil, err
		}
	}
	c.Plan = podconfig.Decide(c.Situation)
	forbidden := func(o *podconfig.Object) bool { return isSecret(o.ID) && !maySecrets }
	c.Adopt, c.Delete = slices.DeleteFunc(c.Adopt, forbidden), slices.DeleteFunc(c.Delete, forbidden)
	if !state.Synced {
		// Its revisions and pods may not all be known to be its own yet.
		c.Delete = nil
	}
	if state.InPlaceOnly && c.ChangesTemplate() {
		c.Refusal = "it may be updated in place only, and other config needs new pods; use InPlaceIfPossible, or add its ConfigMaps to spec.config.exclude"
	}
	return c, nil
}

func isSecret(id podconfig.ID) bool { return id.Kind == podconfig.Secret }

func (s *Session) situation(state *State, config *api.Config) podconfig.Situation {
	notes, stable := state.Notes(), state.FindStable()
	situation := podconfig.Situation{
		Config: config, Workload: s.workloadName(), UID: state.UID, Kept: state.keptCopies(),
		Seen: podconfig.ParseCopies(notes[api.AnnotationConfigSeen]), Originals: map[podconfig.ID]*podconfig.Object{},
		// Any other template is held as rejected, once it has its copies.
		Rejected: func(c podconfig.Copies) bool {
			with, err := s.withCopies(state, c)
			return err == nil && state.HasTemplate(stable) && notes.Rejected(with.Revision)
		},
	}
	situation.References, situation.Present = state.Object.Template.Config()
	_, situation.Stable = state.Saved.Stable().Template.Config()
	// A manifest that is applied gets the stable copies, and one that is created again has none. Any others were chosen.
	chosen := len(situation.Present) > 0 && (!maps.Equal(situation.Present, situation.Stable) || state.Recent(state.Revision, stable))
	situation.MayHaveGoneBack = chosen || state.HasTemplate(stable) || notes.Stopped(state.Revision)
	return situation
}

func (s *Session) withCopies(state *State, c podconfig.Copies) (template.Template, error) {
	return state.Object.Template.WithCopies(c, s.Adapter.InPlace != nil)
}

// keptCopies lists those of the template, of every revision that can be gone back to, and of every pod.
func (s *State) keptCopies() (kept []podconfig.Copies) {
	templates := []template.Template{s.Object.Template}
	for _, r := range s.History {
		templates = append(templates, r.Template)
	}
	for _, r := range s.Saved.Templates() {
		templates = append(templates, r.Template)
	}
	for _, t := range templates {
		_, c := t.Config()
		kept = append(kept, c)
	}
	ofPods := sets.New[string]()
	for _, pod := range s.All {
		ofPods.Insert(pod.Copies)
	}
	for _, text := range sets.List(ofPods) {
		kept = append(kept, podconfig.ParseCopies(text))
	}
	return kept
}

// WriteConfig carries out what is outstanding. The copies come first, so that no pod can lack one.
func (s *Session) WriteConfig(ctx context.Context, state *State, c *Config) error {
	store, owner := s.ConfigStore(), state.Object.Reference()
	if state.Hold == api.HoldWatching || state.Stable == "" {
		if !state.Synced {
			return ErrStale
		}
		if err := s.Adopt(ctx, state, state.FindStable()); err != nil {
			return err
		}
	}
	// These may be taking the room in a quota.
	if err := s.deleteCopies(ctx, c); err != nil {
		return err
	}
	for _, o := range c.Adopt {
		if err := store.Adopt(ctx, o, owner); err != nil {
			return err
		}
	}
	for _, o := range c.Create {
		if err := store.CreateCopy(ctx, o, owner); err != nil {
			// The list was live, so a name that is taken is someone else's.
			return errors.New(err.Error())
		}
	}
	if c.ChangesTemplate() {
		if err := (executor{s, state}).giveCopies(ctx, c.Want); err != nil {
			return err
		}
	}
	if !c.changesNote() {
		return nil
	}
	return state.Saved.AnnotateStable(ctx, saved.Notes{api.AnnotationConfigSeen: c.Plan.Seen.String()})
}

// giveCopies changes the template, and closes the hold in that write, as the hold rule does for anyone else's change. It leaves
// the volume to the keep-config rule: to a server-side apply, a Kruise workload's volumes are one field, which must stay its owner's.
func (x executor) giveCopies(ctx context.Context, c podconfig.Copies) error {
	o := x.state.Object
	wanted, err := x.withCopies(x.state, c)
	if err != nil {
		return err
	}
	metadata, err := wanted.Metadata()
	if err != nil {
		return err
	}
	edits := slices.Concat(
		[]patch.Edit{patch.Set("/spec/template/metadata", metadata)},
		o.SetLabels(map[string]string{api.LabelHold: string(api.HoldHeld), api.LabelAfterRelease: string(api.HoldWatching), api.LabelHasConfigCopies: "true"}),
		o.SetAnnotations(map[string]string{api.AnnotationPartition: "", api.AnnotationNodes: ""}),
	)
	tried, err := x.patch(ctx, edits, patch.DryRun)
	if err != nil {
		return Rejection(err)
	}
	stored, err := template.Parse(tried.Spec["template"])
	if err != nil {
		return err
	}
	if whole, err := stored.WithCopies(c, x.Adapter.InPlace != nil); err != nil || whole.Revision != stored.Revision || HoldRuleMissed(tried.ManagedFields) {
		return cmp.Or(err, error(RulesMissing))
	}
	patched, err := x.patch(ctx, edits, patch.Options)
	if err != nil {
		return err
	}
	return x.wrote(ctx, patched)
}

// Untidy reports whether TidyConfig has something to do.
func (c *Config) Untidy(state *State) bool {
	return len(c.Delete) > 0 || len(c.Copies)+len(c.Present) == 0 && state.Object.Labels[api.LabelHasConfigCopies] != ""
}

// TidyConfig deletes the copies that nothing needs, and with the last of them the workload's label.
func (s *Session) TidyConfig(ctx context.Context, state *State, c *Config) error {
	if err := s.deleteCopies(ctx, c); err != nil {
		return err
	}
	edits := state.Object.SetLabels(map[string]string{api.LabelHasConfigCopies: ""})
	if len(c.Copies)+len(c.Present) > len(c.Delete) || len(edits) == 0 || state.Hold == api.HoldHeld {
		return nil
	}
	// The label is not worth a rollout of what another admission rule would change in this write.
	x := executor{s, state}
	tried, err := x.patch(ctx, edits, patch.DryRun)
	if err != nil || tried.Generation != state.Object.Generation {
		return err
	}
	return x.send(ctx, edits, "")
}

func (s *Session) deleteCopies(ctx context.Context, c *Config) error {
	for _, o := range c.Delete {
		if err := s.ConfigStore().Delete(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// PruneConfig is TidyConfig for a workload that has no policy. The error is ErrStale for as long as more copies may come to be
// unneeded with no change of the workload's spec: until its old pods have gone, and its controller has trimmed its history.
func (s *Session) PruneConfig(ctx context.Context, state *State, maySecrets bool) (err error) {
	if !state.Synced {
		return ErrStale
	}
	c := &Config{Situation: s.situation(state, nil)}
	if c.Copies, err = s.ConfigStore().List(ctx, maySecrets); err != nil {
		return err
	}
	c.Delete = podconfig.Unneeded(c.Copies, c.Kept)
	if err := s.TidyConfig(ctx, state, c); err != nil {
		return err
	}
	common, err := Decode[Common](state.Object)
	old := slices.DeleteFunc(slices.Clone(state.History), func(r Revision) bool { return r.Template.Revision == state.Revision })
	oldPod := func(pod Pod) bool { return pod.Revision != state.Revision && !pod.Ended }
	if err == nil && (len(old) > int(ptr.Deref(common.Spec.RevisionHistoryLimit, 10)) || slices.ContainsFunc(state.All, oldPod)) {
		return ErrStale
	}
	return err
}
