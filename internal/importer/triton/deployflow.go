// Package triton turns a Triton DeployFlow, which is one operation on a CloneSet, into a BatchRelease.
package triton

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
	"github.com/kiln-operator/kiln/internal/plan"
)

// Group is the API group of Triton.
const Group = "apps.triton.io"

// actions has Kiln's action for each of Triton's. A rollback of Triton's carries the template to return to.
var actions = map[string]api.Action{
	"create": api.ActionCreate, "update": api.ActionUpdate, "rollback": api.ActionUpdate, "restart": api.ActionRestart,
	"scale": api.ActionScale, "scale_in": api.ActionScale, "scale_out": api.ActionScale,
}

// Translate imports a DeployFlow.
func Translate(o *source.Object, _ source.Input) []draft.Object {
	flow := source.Bind[deployFlow](o)
	meta, app := flow.Metadata.Carry(), flow.Spec.Application
	if len(meta.Name) > validation.LabelValueMaxLength {
		flow.Metadata.Name.Refuse("a release's name has at most %d characters", validation.LabelValueMaxLength)
	}
	if flow.Status.Finished.Get() {
		flow.Status.Lose("the flow has finished, and applying the release would carry it out again")
	} else if flow.Status.Phase.Get() != "" {
		flow.Status.Refuse("the flow is under way; let it finish first")
	}
	flow.Status.Skip()
	action, known := actions[flow.Spec.Action.Get()]
	if !known {
		flow.Spec.Action.Refuse("is %q, and must be create, update, rollback, restart, scale, scale_in or scale_out", flow.Spec.Action.Get())
		return nil
	}
	if kind := app.ApplicationType.Get(); kind != "" && !strings.EqualFold(kind, "cloneset") {
		app.ApplicationType.Refuse("is %q, and only a CloneSet's flow is imported", kind)
	}
	o.Note("a BatchRelease is one operation, and starts when it is applied")

	target := api.Target{TargetRef: api.TargetRef{Kind: "CloneSet", Name: draft.Name(app.InstanceName)}}
	s := flow.Spec.UpdateStrategy
	if action == api.ActionRestart || action == api.ActionScale {
		s = flow.Spec.NonUpdateStrategy
		for _, pod := range s.PodsToDelete.Items {
			if name := draft.Name(pod); !slices.Contains(target.Pods, name) {
				target.Pods = append(target.Pods, name)
			}
		}
		if len(target.Pods) > maxNamedPods {
			s.PodsToDelete.Refuse("names %d pods, and a release names at most %d", len(target.Pods), maxNamedPods)
		}
	}
	app.describe(action, &target)
	spec := api.BatchReleaseSpec{Action: action, Targets: []api.Target{target}, Paused: s.Paused.Get(), Strategy: s.translate(action, app)}
	return []draft.Object{draft.NewObject(api.GroupVersion, "BatchRelease", meta, spec)}
}

// maxNamedPods is the CRD's limit on a target's pods.
const maxNamedPods = 500

// translate turns increments into Kiln's totals, and the places where a flow waits into gates.
func (s strategy) translate(action api.Action, app application) api.Strategy {
	if s.Canceled.Get() {
		s.Canceled.Refuse("the flow is canceled")
	}
	if s.Batches.Get() > 1 {
		s.Batches.Lose("is an approval, which is not carried over; approve the release's gates again")
	}
	if stage := s.Stage.Get(); stage != "" && stage != "Smoked" {
		s.Stage.Lose("is an approval, which is not carried over; approve the release's gates again")
	}
	mode := s.Mode.Get()
	if mode != "" && mode != "auto" && mode != "manual" {
		s.Mode.Refuse("is %q, and must be auto or manual", mode)
	}
	result := api.Strategy{Interval: draft.Duration(draft.Seconds(s.BatchIntervalSeconds))}
	rest := api.Rest{BatchSize: s.size(app)}
	if action == api.ActionCreate || action == api.ActionUpdate {
		if s.NoPullIn.Get() {
			s.NoPullIn.Lose("new pods get requests once they are Ready; only those of a canary wait, at its Traffic gate")
		}
		if canary := draft.Within(s.Canary, 0, draft.MaxPods); canary > 0 {
			result.Batches = []api.Batch{{Replicas: new(intstr.FromInt32(canary)), Gates: []api.Gate{api.GateTraffic, api.GateFinish}}}
			// Even a flow that goes by itself waits before the batch after its canary.
			if replicas := app.Replicas.Get(); mode == "auto" && canary < replicas {
				second := replicas
				if rest.BatchSize != nil {
					second = min(canary+rest.BatchSize.IntVal, replicas)
				}
				result.Batches = append(result.Batches, api.Batch{Replicas: new(intstr.FromInt32(second)), Gates: []api.Gate{api.GateStart}})
			}
		}
	}
	// A manual flow runs its first batch unasked, and waits before each of the others.
	if mode != "auto" && (rest.BatchSize != nil || len(result.Batches) > 0) {
		rest.Gates = []api.Gate{api.GateStart}
		if action == api.ActionScale {
			s.Mode.Note("the present size is not known, so the first batch waits for approval too")
		} else if len(result.Batches) == 0 {
			result.Batches = []api.Batch{{Replicas: rest.BatchSize}}
		}
	}
	if rest.BatchSize != nil || rest.Gates != nil {
		result.Rest = &rest
	}
	return result
}

// size is how many pods each batch adds, or nil for all. A percentage is of the final size, also where Kiln's would be
// of the pods that change.
func (s strategy) size(app application) *intstr.IntOrString {
	size := draft.Pods(s.BatchSize)
	if size == nil || plan.Count(size, 100) == 0 {
		return nil
	}
	if replicas := app.Replicas.Get(); replicas > 0 {
		return new(intstr.FromInt32(plan.Count(size, replicas)))
	}
	return size
}
