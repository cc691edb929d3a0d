package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// takeStock runs when no release does. Every workload must be handed back whole, or be held for a stated reason.
func (s *story) takeStock(ctx context.Context) error {
	events, err := s.events(ctx)
	if err != nil {
		return err
	}
	if s.remote && slices.ContainsFunc(events, leftOutOfReach) {
		s.report.count("known limits", "releases stopped with their cluster out of reach")
		if err := s.judge(ctx); err != nil {
			return err
		}
		return errLeftToAPerson
	}
	for _, w := range s.existing() {
		if s.midway(w) {
			err = s.checkHeld(ctx, w, events)
		} else {
			err = s.checkHandedBack(ctx, w)
		}
		if err == nil {
			err = s.checkRejected(ctx, w, events)
		}
		if err != nil {
			return err
		}
	}
	if err := s.awaitSettled(ctx); err != nil {
		return err
	}
	if s.config {
		if err := s.checkConfig(ctx, !slices.ContainsFunc(events, wentWrong)); err != nil {
			return err
		}
	}
	if err := s.judge(ctx); err != nil {
		return err
	}
	s.ailing = false
	for _, w := range s.existing() {
		s.ailing = s.ailing || s.everAiled && s.midway(w) || !healthy(imageOf(s.cached(w).Spec.Template.Spec))
		if w.kind.PerNode() {
			s.deeds.fewestNodes[w.name] = len(w.nodes)
		}
		if !s.midway(w) {
			w.excess = 0
		}
	}
	return nil
}

// errLeftToAPerson ends a story early. No operator looks after a workload that a release has left in another cluster.
var errLeftToAPerson = errors.New("a workload is left to a person")

func leftOutOfReach(event record.Event) bool {
	r, ok := event.Object.(*api.BatchRelease)
	return ok && r.Finished() && strings.Contains(r.Status.Message, "could not be reached")
}

// wentWrong reports whether an event is of a release that ends without success.
func wentWrong(event record.Event) bool {
	r, ok := event.Object.(*api.BatchRelease)
	return ok && (event.Unsure || r.Status.Ending != nil && r.Status.Ending.Result != api.ResultSucceeded && r.Status.Ending.Result != api.ResultSuperseded)
}

// awaitSettled waits until the workloads have their pods, and the routes are as they were written.
func (s *story) awaitSettled(ctx context.Context) error {
	for _, w := range s.existing() {
		if err := s.await(ctx, 3, func() string { return s.unsettled(w) }); err != nil {
			return err
		}
	}
	return s.await(ctx, 4, s.routeTraces)
}

// unsettled says what a workload that no release drives still lacks.
func (s *story) unsettled(w *workload) string {
	now, pods := s.cached(w), s.pods(w)
	size := now.Size()
	if w.kind.PerNode() {
		size = len(w.nodes)
		pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !slices.Contains(w.nodes, pod.Spec.NodeName) })
	}
	image, held := imageOf(now.Spec.Template.Spec), now.Hold() == api.HoldHeld
	ready := len(slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		// Under OnDelete, nothing replaces the pod of a node that was down during the release.
		return !record.Serving(pod) || !held && imageOf(pod.Spec) != image && (!w.has("OnDelete") || !s.deeds.wasDown[pod.Spec.NodeName])
	}))
	switch {
	case !healthy(image) || held && s.everAiled || held && slices.ContainsFunc(pods, harness.WaitsForTraffic):
		return ""
	case ready < size || !held && len(pods) > size || now.Size() != size:
		return fmt.Sprintf("%s, which no release drives, has %d ready pods of %d at size %d", w.ref(), ready, len(pods), size)
	}
	return ""
}

// checkHeld expects that the last release to hold a workload said that it stays so, unless a person has edited it since.
func (s *story) checkHeld(ctx context.Context, w *workload, events []record.Event) error {
	claimed := func() string {
		if claim := s.cached(w).Labels[api.LabelRelease]; claim != "" {
			return fmt.Sprintf("%s is still claimed by release %s, which has ended", w.ref(), claim)
		}
		return ""
	}
	if lack := claimed(); lack != "" && !mayHaveGivenUp(events, s.cached(w).Labels[api.LabelRelease]) {
		return s.broke(4, "%s", lack)
	}
	if err := s.await(ctx, 4, claimed); err != nil {
		return err
	}
	stated := false
	for _, event := range events {
		switch object := event.Object.(type) {
		case *record.Workload:
			if object.Name == w.name {
				stated = object.Hold() == api.HoldHeld && (stated || s.deeds.edits[event.Version])
			}
		case *api.BatchRelease:
			targeted := slices.ContainsFunc(object.Spec.Targets, func(t api.Target) bool { return t.Name == w.name })
			// The last words of a deleted release may be lost in a gap of the record.
			stated = stated || targeted && (event.Unsure && event.Deleted || object.Finished() && strings.Contains(object.Status.Message, " held"))
		}
	}
	if !stated && !slices.ContainsFunc(s.policyStatus.Workloads, func(status api.WorkloadStatus) bool { return status.Name == w.name }) {
		return s.broke(5, "%s is left held, and no release says so", w.ref())
	}
	s.report.count("workloads found", "held for a stated reason")
	return nil
}

// mayHaveGivenUp reports whether a release was stopped or superseded with a deadline that a fault can outlast.
// It then ends without waiting for a target, and the operator drops the claim once it can.
func mayHaveGivenUp(events []record.Event, name string) bool {
	for _, event := range slices.Backward(events) {
		if r, ok := event.Object.(*api.BatchRelease); ok && r.Name == name {
			stopped := r.Spec.Cancel == api.CancelStop || r.DeletionTimestamp != nil || r.Status.Result == api.ResultSuperseded
			return stopped && r.EffectiveStrategy().Deadline == shortDeadline
		}
	}
	return false
}

func (s *story) checkHandedBack(ctx context.Context, w *workload) error {
	var now *unstructured.Unstructured
	var gates appsv1.ControllerRevisionList
	err := s.call(ctx, func() (err error) {
		if now, err = w.client.Get(ctx, w.name, metav1.GetOptions{}); err != nil {
			return err
		}
		return s.client.List(ctx, &gates, client.InNamespace(s.namespace), client.MatchingLabels{api.LabelGate: "true", api.LabelWorkload: string(now.GetUID())})
	})
	if err != nil {
		return err
	}
	if w.baseline == nil {
		if w.baseline, err = s.asCreatedByHand(ctx, w); err != nil {
			return err
		}
	}
	// The policy has had a status once it is in force.
	var own []string
	if s.policyStatus.Watched > 0 {
		own = []string{api.LabelHold, api.LabelPolicy, api.LabelHasConfigCopies}
	} else if w.watching {
		own = []string{api.LabelHold}
	}
	traces := slices.DeleteFunc(harness.MarksOn(now), func(mark string) bool {
		return slices.ContainsFunc(own, func(label string) bool { return strings.Contains(mark, " label "+label+"=") })
	})
	if len(own) > 0 && now.GetLabels()[api.LabelHold] != string(api.HoldWatching) {
		traces = append(traces, "it has lost its own label hold=watching")
	}
	if slices.ContainsFunc(now.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == api.FieldManager }) {
		traces = append(traces, "Kiln manages fields")
	}
	if diff := cmp.Diff(settingsOf(w.baseline), settingsOf(now)); diff != "" {
		traces = append(traces, "its spec has changed (-before +now):\n"+diff)
	}
	if len(gates.Items) > 0 {
		traces = append(traces, "its gate object is still there")
	}
	for _, set := range s.recorder.Cached(record.ReplicaSets) {
		if metav1.IsControlledBy(set, now) {
			// A set has the labels of its pod template.
			traces = append(traces, slices.DeleteFunc(harness.MarksOn(set), func(mark string) bool { return s.config && strings.Contains(mark, api.LabelConfig+"=") })...)
		}
	}
	if slices.ContainsFunc(s.recorder.Cached(record.Deployments), func(d metav1.Object) bool { return d.GetName() == w.name+"-kiln-canary" }) {
		traces = append(traces, "its canary is still there")
	}
	if len(traces) > 0 {
		return s.broke(4, "%s was handed back, but %s", w.ref(), strings.Join(traces, "; "))
	}
	s.report.count("workloads found", "handed back")
	return nil
}

// asCreatedByHand is the baseline of a workload that a release created.
func (s *story) asCreatedByHand(ctx context.Context, w *workload) (created *unstructured.Unstructured, err error) {
	manifest, err := w.manifest(w.template(harness.V1), 1, "")
	if err != nil {
		return nil, err
	}
	manifest.SetName("by-hand")
	err = s.call(ctx, func() (err error) {
		created, err = w.client.Create(ctx, manifest, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	return created, err
}

func settingsOf(workload *unstructured.Unstructured) *unstructured.Unstructured {
	settings := workload.DeepCopy()
	for _, path := range [][]string{{"metadata"}, {"status"}, {"spec", "template"}, {"spec", "replicas"}} {
		unstructured.RemoveNestedField(settings.Object, path...)
	}
	return settings
}

func (s *story) events(ctx context.Context) (events []record.Event, err error) {
	err = s.call(ctx, func() (err error) {
		events, err = s.recorder.Events(ctx)
		return err
	})
	if s.remote {
		asIfLocal(events)
	}
	return events, err
}
