package workload

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/internal/feed"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/template"
)

// No stable pod can start if a ConfigMap or Secret that it needs is gone. That is only warned of, so what cannot be read is
// passed over, and so are other clusters, where Kiln has no rights on those kinds.

// releaseConfig is what a release has worked out of the config of its stable and its present template.
type releaseConfig struct {
	of [2]string
	// dropped is what only the stable one needs, and so what a deployment tool may prune at any moment.
	dropped   []podconfig.ID
	hasCopies bool
}

func needs(t template.Template) []podconfig.ID {
	references, copies := t.Config()
	return copies.Needed(references)
}

// findGone looks once for all that the stable template needs.
func (s *Session) findGone(ctx context.Context, state *State, stable string) (gone []string) {
	t, err := s.Template(state, stable)
	if err != nil || s.Cluster.Remote {
		return nil
	}
	for _, id := range needs(t) {
		if _, err := s.ConfigStore().Metadata(id.Kind).Get(ctx, id.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			gone = append(gone, id.String())
		}
	}
	return gone
}

// readConfig tells a release what is wrong with the config of the workload's pods.
func (r *Reader) readConfig(state *State) {
	if r.Change.Release == "" || r.loading {
		return
	}
	if of := [2]string{state.Stable, state.Revision}; r.config.of != of {
		references, copies := state.Object.Template.Config()
		kept := copies.Needed(references)
		dropped := slices.DeleteFunc(needs(state.Saved.Stable().Template), func(id podconfig.ID) bool { return r.Cluster.Remote || slices.Contains(kept, id) })
		r.config = releaseConfig{of, dropped, len(copies) > 0}
	}
	state.HasConfigCopies = r.config.hasCopies
	for _, id := range r.config.dropped {
		exists := func(*metav1.PartialObjectMetadata, bool) bool { return true }
		// The watch is not shared: that one would show Kiln the name of every Secret in the cluster.
		source := feed.Unshared(string(id.Kind), r.ConfigStore().Metadata(id.Kind))
		found, synced, err := open(r, source, feed.Filter{Fields: "metadata.name=" + id.Name}, exists).List()
		if synced && err == nil && len(found) == 0 {
			state.GoneConfig = append(state.GoneConfig, id.String())
		}
	}
	if missed := state.Live(func(pod Pod) bool { return pod.LiveConfig }); len(missed) > 0 && state.RuleFailure == "" {
		state.RuleFailure = "pod " + missed[0].Name + " has the original ConfigMaps and Secrets in place of its copies; delete it"
	}
}
