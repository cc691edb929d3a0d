package argo

import (
	"bytes"
	"encoding/json"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
)

// hashLabel is the label by which Argo Rollouts tells the versions' pods apart.
const hashLabel = "rollouts-pod-template-hash"

// deployment writes the Deployment that takes over the Rollout's pods, and makes it the policy's target.
func (t *translation) deployment() {
	r := t.rollout.Spec
	meta, spec := t.Meta, appsv1.DeploymentSpec{}
	if r.WorkloadRef.Has() {
		var found bool
		meta, spec, found = t.referenced()
		if !found {
			return
		}
	} else {
		spec.Selector, spec.Template = r.Selector.Get(), r.Template.Get()
		t.Targets = []api.TargetRef{{Kind: "Deployment", Name: meta.Name}}
		// Annotations describe the workload, as a change-cause or a reloader's do.
		t.Meta.Annotations = nil
		if len(spec.Template.Spec.Containers) == 0 {
			r.Template.Refuse("has no containers, and there is no workloadRef")
		}
		selector, err := metav1.LabelSelectorAsSelector(spec.Selector)
		if err != nil || selector.Empty() || !selector.Matches(labels.Set(spec.Template.Labels)) {
			r.Selector.Refuse("must select the pod template's labels")
		}
	}
	if written, err := json.Marshal(spec.Template); err == nil && bytes.Contains(written, []byte(hashLabel)) {
		r.Template.Lose("names the label %s, which a Deployment's pods do not have; write pod-template-hash", hashLabel)
	}
	spec.Replicas, spec.Paused = nil, false
	if r.Replicas.Has() {
		spec.Replicas = new(draft.Within(r.Replicas, 0, draft.MaxPods))
	} else {
		r.Replicas.Note("is not given, so the Deployment starts with one pod; scale it to the Rollout's size before you scale that down")
	}
	if r.RevisionHistoryLimit.Has() {
		spec.RevisionHistoryLimit = new(draft.Within(r.RevisionHistoryLimit, 0, draft.MaxPods))
	}
	spec.MinReadySeconds = int32(draft.Seconds(r.MinReadySeconds).Seconds())
	spec.ProgressDeadlineSeconds = nil
	if r.ProgressDeadlineSeconds.Has() {
		spec.ProgressDeadlineSeconds = new(r.ProgressDeadlineSeconds.Get())
	}
	if r.ProgressDeadlineSeconds.Or(600) <= spec.MinReadySeconds {
		r.ProgressDeadlineSeconds.Refuse("must be more than minReadySeconds")
	}
	spec.Strategy = t.rollingUpdate()
	t.Beside = append(t.Beside, draft.NewObject(appsv1.SchemeGroupVersion, "Deployment", meta, spec))
}

// rollingUpdate has the Rollout's limits. Both kinds default to 25%.
func (t *translation) rollingUpdate() appsv1.DeploymentStrategy {
	c := t.rollout.Spec.Strategy.Canary
	limits := appsv1.RollingUpdateDeployment{MaxSurge: draft.Pods(c.MaxSurge), MaxUnavailable: draft.Pods(c.MaxUnavailable)}
	if b := t.rollout.Spec.Strategy.BlueGreen; b.Has() {
		limits.MaxUnavailable = draft.Pods(b.MaxUnavailable)
		if limits.MaxUnavailable == nil {
			limits.MaxUnavailable = draft.Percent(0)
		}
	}
	if limits == (appsv1.RollingUpdateDeployment{}) {
		return appsv1.DeploymentStrategy{}
	}
	return appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &limits}
}

// referenced returns the Deployment that lends the Rollout its template, if that is in the input.
func (t *translation) referenced() (meta metav1.ObjectMeta, spec appsv1.DeploymentSpec, found bool) {
	r := t.rollout.Spec
	target := r.WorkloadRef.Target()
	t.Targets = []api.TargetRef{target}
	// This says how the Deployment was emptied on the way in.
	r.WorkloadRef.ScaleDown.Skip()
	o := t.in.Find(api.GroupApps, "Deployment", t.Meta.Namespace, target.Name)
	if target.Kind != "Deployment" || o == nil {
		r.WorkloadRef.Refuse("must name a Deployment that is in the input, since that has to get the Rollout's size; add it with -f")
		return meta, spec, false
	}
	meta, spec = draft.Take[appsv1.DeploymentSpec](o)
	if own := r.Selector.Get(); own != nil && (spec.Selector == nil || len(own.MatchExpressions) > 0 || !maps.Equal(own.MatchLabels, spec.Selector.MatchLabels)) {
		r.Selector.Lose("differs from the selector of Deployment %s, which cannot be changed", target.Name)
	}
	r.WorkloadRef.Note("Deployment %s gets the Rollout's size and limits in place of its own; the Rollout may scale it down again unless scaleDown is never", target.Name)
	return meta, spec, true
}
