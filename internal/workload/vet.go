package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,verbs=list

// Vet tries an operation out, changing nothing, and returns the revisions that it would go between.
func (s *Session) Vet(ctx context.Context, state *State, op Operation) (target.Revisions, error) {
	x := executor{s, state}
	if err := s.Adapter.Vet(op); err != nil {
		return target.Revisions{}, err
	}
	if op.Action == api.ActionCreate {
		return x.vetCreate(ctx)
	}
	if state.Presence != target.Present {
		return target.Revisions{}, x.vetMissing(ctx)
	}
	stable := state.FindStable()
	wanted, err := x.wanted(op, stable)
	if err == nil {
		err = x.vetPods(ctx, op, stable)
	}
	if err != nil {
		// A refusal is final, so it must not rest on a watch that lags.
		if _, tried := x.tryOut(ctx, state.Object.Template); errors.Is(tried, ErrStale) {
			err = tried
		}
		return target.Revisions{}, err
	}
	op.Template, err = x.asStored(ctx, op, wanted, stable)
	if err != nil {
		return target.Revisions{}, err
	}
	to := op.Template.Revision
	s.readChangedKeys(ctx, state, stable, op.Template)
	revisions := target.Revisions{
		Stable: stable, New: to, Recent: state.Recent(to, stable), Change: s.shipped(state, stable, state.Revision, to), GoneConfig: s.findGone(ctx, state, stable),
	}
	return revisions, x.run(ctx, state.driver.Vet(op))
}

func (x executor) vetCreate(ctx context.Context) (target.Revisions, error) {
	u, size, err := x.emptyWorkload()
	if err != nil {
		return target.Revisions{}, Refusal(err.Error())
	}
	u, err = x.submit(ctx, u, patch.DryRun.DryRun)
	if err != nil {
		return target.Revisions{}, Rejection(err)
	}
	if HoldRuleMissed(u.ManagedFields) {
		err = RulesMissing
	}
	return target.Revisions{Size: size}, err
}

// vetMissing names the workloads that do exist. Its list is live, so a watch that lags refuses nothing.
func (x executor) vetMissing(ctx context.Context) error {
	list, err := x.Client().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var names []string
	for _, item := range list.Items {
		if item.DeletionTimestamp == nil {
			names = append(names, item.Name)
		}
	}
	switch {
	case slices.Contains(names, x.Name):
		return ErrStale
	case len(names) == 0:
		return refuse("it does not exist, and namespace %s has no %s", x.Namespace, x.Adapter.Title)
	}
	return refuse("it does not exist; namespace %s has %s", x.Namespace, phrase.List(names, api.MaxNamesListed))
}

func (x executor) vetPods(ctx context.Context, op Operation, stable string) error {
	if op.ChangesTemplate() {
		return nil
	}
	if !x.state.AtRest(stable) {
		return refuse("it has a template that is not fully released, which new pods could get; release or roll back that first")
	}
	for _, name := range op.Target.Pods {
		switch named := x.state.Named([]string{name}); {
		case len(named) == 0:
			return refuse("%s is not one of its pods", name)
		case named[0].NodeDown:
			return refuse("%s is on node %s, which is down", name, named[0].Node)
		}
	}
	if op.Action != api.ActionScale {
		return nil
	}
	if leaving := int(x.state.Size - op.Smallest); len(op.Target.Pods) > max(leaving, 0) {
		return refuse("%d pods are named for removal, but its size falls by %d", len(op.Target.Pods), max(leaving, 0))
	}
	autoscalers, err := x.Cluster.Autoscaling.HorizontalPodAutoscalers(x.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, hpa := range autoscalers.Items {
		ref := hpa.Spec.ScaleTargetRef
		if ref.Name == x.Name && (api.TargetRef{APIVersion: ref.APIVersion, Kind: ref.Kind}).GroupKind() == x.Adapter.GroupKind {
			return refuse("its size belongs to the autoscaler %s", hpa.Name)
		}
	}
	return nil
}

// wanted is the template that an operation leads to, before the API server fills in its defaults.
func (x executor) wanted(op Operation, stable string) (template.Template, error) {
	present := x.state.Object.Template
	switch {
	case op.Action == api.ActionUpdate:
		changed, err := present.Change(op.Target)
		if err != nil {
			return changed, Refusal(err.Error())
		}
		// The API server checks the fields of its own kinds, but keeps whatever is in a custom resource's template.
		for _, unknown := range changed.UnknownFields() {
			if x.Adapter.GroupKind.Group != api.GroupApps && !slices.Contains(present.UnknownFields(), unknown) {
				return changed, refuse("patch has an %s", unknown)
			}
		}
		return changed, nil
	case op.Action != api.ActionRollback:
		return present, nil
	case op.Target.Revision != nil:
		var numbers []string
		for _, r := range slices.Backward(x.state.History) {
			if r.Number == *op.Target.Revision {
				return r.Template, nil
			}
			numbers = append(numbers, fmt.Sprint(r.Number))
		}
		return present, refuse("it has no revision %d; its history has %s", *op.Target.Revision, phrase.List(numbers, api.MaxNamesListed))
	case !x.state.AtRest(stable) && !x.state.OnlyMutated():
		return x.Template(x.state, stable)
	}
	if previous, ok := x.state.before(stable); ok {
		return previous, nil
	}
	return present, refuse("it has no earlier template that was fully released; name a revision")
}

// asStored is the template that the API server would store. It refuses if admission rules would have the release
// roll out a change that it has no batches for, or a new one with each of its writes.
func (x executor) asStored(ctx context.Context, op Operation, wanted template.Template, stable string) (template.Template, error) {
	stored, err := x.tryOut(ctx, wanted)
	switch {
	case err != nil || stored.Revision == wanted.Revision:
		return stored, err
	case !op.ChangesTemplate():
		return stored, refuse("an admission rule would change its template in any write; release that first, with action Update")
	case op.Action != api.ActionRollback || wanted.Revision != stable:
	case op.Strategy.Style != api.StyleRolling || op.DeferTraffic:
		return stored, refuse("an admission rule would change its stable template, and Kiln can then return to that only with style Rolling and no deferred traffic")
	default:
		// The stable pods are to stay, as when a release goes back.
		return wanted, nil
	}
	again, err := x.tryOut(ctx, stored)
	if err == nil && again.Revision != stored.Revision {
		err = refuse("an admission rule changes its template anew in every write, so no release could ever finish")
	}
	return stored, err
}

// tryOut sends the hold and the template as a dry run, and returns the template as it would be stored.
func (x executor) tryOut(ctx context.Context, wanted template.Template) (template.Template, error) {
	// No workload has this size, so the write always changes something.
	edits := x.state.Object.SetLabels(map[string]string{api.LabelHold: string(api.HoldHeld), api.LabelSize: "unknown"})
	if wanted.Revision != x.state.Revision {
		edits = append(edits, patch.Set("/spec/template", wanted))
	}
	result, err := x.patch(ctx, edits, patch.DryRun)
	if err != nil {
		return wanted, Rejection(err)
	}
	if HoldRuleMissed(result.ManagedFields) {
		return wanted, RulesMissing
	}
	stored, err := template.Parse(result.Spec["template"])
	if err == nil {
		x.templates[stored.Revision] = stored
	}
	return stored, err
}

// Vet refuses what no workload of the kind can do.
func (a *Adapter) Vet(op Operation) error {
	switch {
	case !slices.Contains(a.Actions, op.Action):
		return refuse("the kind %s cannot do action %s", a.Title, op.Action)
	case !slices.Contains(a.Styles, op.Strategy.Style):
		return refuse("the kind %s cannot do style %s", a.Title, op.Strategy.Style)
	case op.Target.Replicas != nil && !slices.Contains(a.Actions, api.ActionScale):
		return refuse("the kind %s has no replicas", a.Title)
	case op.ByNodes && !a.PerNode:
		return refuse("the kind %s cannot be in a batch with a nodeSelector, which is for DaemonSets", a.Title)
	}
	return nil
}
