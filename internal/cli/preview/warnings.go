package preview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/freeze"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/schedule"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload"
)

func (p *previewer) warn(format string, args ...any) {
	p.report.Warnings = append(p.report.Warnings, fmt.Sprintf(format, args...))
}

func (p *previewer) warnOfTarget(wanted api.Target, state *workload.State, revisions target.Revisions) {
	if state.Presence != target.Present {
		return
	}
	ref, action := wanted.TargetRef, p.br.Spec.Action
	if state.Size == 0 && action != api.ActionScale && wanted.Replicas == nil {
		p.warn("%s has no pods, so nothing would be tested", ref)
	}
	if n := len(slices.DeleteFunc(slices.Clone(state.Pods), func(pod target.Pod) bool { return pod.Available || pod.NodeDown })); n > 0 {
		p.warn("%s has %d of %d pods unavailable already", ref, n, len(state.Pods))
	}
	if len(state.DownNodes) > 0 {
		p.warn("%s has nodes that are down and would not be waited for: %s", ref,
			strings.Join(state.DownNodes[:min(len(state.DownNodes), api.MaxNamesListed)], ", "))
	}
	if action == api.ActionUpdate && state.Revision != revisions.Stable && revisions.New != state.Revision && revisions.New != revisions.Stable && !p.policy {
		p.warn("The template of %s is not fully released, and this change would be made on top of it", ref)
	}
	if state.Notes().Rejected(revisions.New) {
		p.warn("This template of %s was rolled back before", ref)
	}
}

func (p *previewer) warnOfStrategy() {
	batches, spec := p.report.Batches, p.br.EffectiveSpec()
	if len(batches) == 1 && spec.Strategy.Style == api.StyleRolling && spec.Action != api.ActionScale {
		for _, step := range batches[0].Steps {
			if step.To-step.From > 1 {
				p.warn("All %d pods of %s would go in one batch", step.To-step.From, step.Target)
			}
		}
	}
	var empty []string
	for _, batch := range batches {
		if !batch.Implicit && !slices.ContainsFunc(batch.Steps, func(s view.Step) bool { return s.From != s.To || s.Weight != nil }) {
			empty = append(empty, fmt.Sprint(batch.Number))
		}
	}
	switch {
	case len(empty) == 1:
		p.warn("Batch %s would move no pod, and still keep its gates and bake", empty[0])
	case len(empty) > 1:
		p.warn("Batches %s would move no pod, and still keep their gates and bakes", phrase.List(empty, api.MaxNamesListed))
	}
	for _, check := range spec.Strategy.Checks {
		if len(check.Batches) > 0 && int(slices.Min(check.Batches)) > len(batches) {
			p.warn("Check %s would never be asked: the last batch is %d", check.Name, len(batches))
		}
	}
	switch {
	case spec.Promote:
		p.warn("spec.promote is set, so no gate, bake, check or schedule would be waited for")
		return
	case spec.Approved != nil:
		p.warn("spec.approved has opened the gates up to batch %d already", spec.Approved.Batch)
	}
	// release.Decide has refused a schedule that does not parse.
	windows, _ := schedule.Parse(spec.Strategy.Schedule)
	if open, changes := windows.At(p.now); !open {
		p.warn("The schedule is closed until %s", changes.Format("2006-01-02 15:04 MST"))
	}
}

func (p *previewer) warnOfFreeze(ctx context.Context) error {
	if s := &p.br.Status; s.Overridden || releasestatus.GoesBack(&p.br.Spec, s) {
		return nil
	}
	all, err := p.client.Freezes().List(ctx, metav1.ListOptions{})
	if kube.Hidden(err) || err == nil && len(all.Items) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	if active, _ := freeze.Active(freeze.Covering(all.Items, p.client.NamespaceLabels(ctx), p.labels), p.now); active != nil {
		p.warn("It would be stopped by %s", freeze.Describe(active))
	}
	return nil
}
