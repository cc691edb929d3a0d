// Package argo turns an Argo Rollout and its analysis templates into a Deployment and a ReleasePolicy.
package argo

import (
	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

// Group is the API group of Argo Rollouts.
const Group = "argoproj.io"

type translation struct {
	*draft.Policy
	in      source.Input
	rollout *rollout
	// managed has the Services whose selectors Argo Rollouts narrows to one version.
	managed []string
	// roleLabels says that the Rollout marks its pods as stable or new.
	roleLabels bool
}

// Translate imports a Rollout.
func Translate(o *source.Object, in source.Input) []draft.Object {
	r := source.Bind[rollout](o)
	t := &translation{Policy: draft.NewPolicy(r.Metadata), in: in, rollout: r}
	if stable := r.Status.StableRS.Get(); stable != "" && stable != r.Status.CurrentPodHash.Get() {
		r.Status.Refuse("the Rollout is in mid-update or aborted, so a Deployment would start every pod on a template that has not passed; promote or undo it first")
	}
	r.Status.Skip()
	t.deployment()
	t.Suspend = r.Spec.Paused.Get()
	t.Strategy.Deadline = draft.Duration(draft.Seconds(r.Spec.ProgressDeadlineSeconds))
	if r.Spec.ProgressDeadlineAbort.Get() {
		t.Strategy.OnFailure = api.OnFailureRollback
	}
	t.rollbackWindow(r.Spec.RollbackWindow.Revisions)
	strategy := r.Spec.Strategy
	t.loseRoles(strategy.Canary.CanaryMetadata.Place, strategy.Canary.StableMetadata.Place, strategy.BlueGreen.ActiveMetadata.Place, strategy.BlueGreen.PreviewMetadata.Place)
	switch {
	case strategy.Canary.Has() == strategy.BlueGreen.Has():
		strategy.Refuse("must have either canary or blueGreen")
	case strategy.Canary.Has():
		t.canary(strategy.Canary)
	default:
		t.blueGreen(strategy.BlueGreen)
	}
	t.noteNeighbours(o)
	return t.Objects()
}

func (t *translation) rollbackWindow(revisions number) {
	switch n := revisions.Get(); {
	case n > api.RecentTemplates:
		revisions.Note("revert: Fast covers only the last %d templates", api.RecentTemplates)
		fallthrough
	case n == api.RecentTemplates:
		t.Revert = api.RevertFast
	case n > 0:
		revisions.Lose("revert: Fast would skip the gates for the last %d templates, so it is not set", api.RecentTemplates)
	}
}

func (t *translation) loseRoles(metadata ...source.Place) {
	for _, role := range metadata {
		if role.Has() {
			role.Lose("Kiln does not mark pods by their role, so a Service or a query that selects on this will find none")
			t.roleLabels = true
		}
	}
}

// noteNeighbours names what else in the input stops working without the Rollout.
func (t *translation) noteNeighbours(o *source.Object) {
	type ref struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	}
	for _, other := range t.in {
		spec := source.Peek[struct {
			Spec struct {
				ScaleTargetRef ref `json:"scaleTargetRef"`
				TargetRef      ref `json:"targetRef"`
			} `json:"spec"`
		}](other).Spec
		if own := (ref{o.Kind, o.Name}); other.In(o.Namespace) && (spec.ScaleTargetRef == own || spec.TargetRef == own) {
			other.Note("points to the Rollout; point it to Deployment %s before you scale the Rollout down", t.Targets[0].Name)
		}
	}
}

// manages notes a Service that selects on Argo's hash, and returns its name.
func (t *translation) manages(service text) string {
	name := draft.ServiceName(service)
	t.managed = append(t.managed, name)
	service.Note("Service %s selects no pod of the Deployment until %s is out of its selector, and then selects old and new pods alike", name, hashLabel)
	return name
}
