package soak

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/promise"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// sketch is the record of a sound release of a Deployment of one pod, in parts that a test can spoil.
type sketch struct {
	before, held, handedBack *record.Workload
	old, fresh               *corev1.Pod
	running, finished        *api.BatchRelease
	oldStays                 bool
}

func newSketch() *sketch {
	w := &workload{shape: shape{kind: harness.Deployment}, name: "a"}
	deployment := func(image string, labels map[string]string) *record.Workload {
		return &record.Workload{
			TypeMeta: metav1.TypeMeta{Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a", Labels: labels},
			Spec: record.WorkloadSpec{Replicas: new(int32(1)), Template: w.template(image), Paused: labels != nil},
		}
	}
	pod := func(image string) *corev1.Pod {
		template := w.template(image)
		template.Name, template.UID = image, types.UID(image)
		return &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: corev1.PodStatus{
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{Image: image}},
		}}
	}
	release := func(status api.BatchReleaseStatus) *api.BatchRelease {
		status.Message, status.Targets = "something", make([]api.TargetStatus, 1)
		return &api.BatchRelease{ObjectMeta: metav1.ObjectMeta{Name: "r", UID: "r"}, Status: status, Spec: api.BatchReleaseSpec{
			Action:  api.ActionUpdate,
			Targets: []api.Target{{TargetRef: w.ref(), Images: map[string]api.Image{harness.Container: harness.V2}}},
		}}
	}
	return &sketch{
		before: deployment(harness.V1, nil), handedBack: deployment(harness.V2, nil),
		held: deployment(harness.V2, map[string]string{api.LabelHold: string(api.HoldHeld), api.LabelRelease: "r"}),
		old:  pod(harness.V1), fresh: pod(harness.V2),
		running: release(api.BatchReleaseStatus{Phase: api.PhaseSmoking, Progress: &api.Progress{}}),
		finished: release(api.BatchReleaseStatus{
			Phase: api.PhaseFinished, Result: api.ResultSucceeded, Ending: &api.Ending{Reason: api.ReasonReleased},
		}),
	}
}

func (s *sketch) events() []record.Event {
	return []record.Event{
		{Object: s.before}, {Object: s.old}, {Object: s.running}, {Object: s.held}, {Object: s.fresh},
		{Object: s.old, Deleted: !s.oldStays}, {Object: s.handedBack}, {Object: s.finished},
	}
}

func TestAuditPassesASoundRelease(t *testing.T) {
	if found := audit(newSketch().events(), newDeeds()); len(found) > 0 {
		t.Error(found)
	}
}

func TestAuditFindsEachBreach(t *testing.T) {
	for _, test := range []struct {
		promise int
		what    string
		spoil   func(*sketch)
	}{
		{3, "free to move pods", func(s *sketch) { s.held.Spec.Paused = false }},
		{3, "on another template", func(s *sketch) { s.oldStays = true }},
		{4, "has got an owner", func(s *sketch) { s.held.OwnerReferences = make([]metav1.OwnerReference, 1) }},
		{4, "strategy", func(s *sketch) { s.held.Spec.Strategy.Type = "Recreate" }},
		{4, "nobody asked for", func(s *sketch) { s.held.Spec.Replicas = new(int32(2)) }},
		{5, "no message", func(s *sketch) { s.running.Status.Message = "" }},
		{5, "no deadline", func(s *sketch) { s.running.Status.Progress = nil }},
		{5, "after it was canceled", func(s *sketch) { s.finished.Spec.Cancel, s.finished.Status.BegunBatches = api.CancelStop, 1 }},
		{6, "forgotten", func(s *sketch) { s.running.Status.BegunBatches = 1 }},
		{6, "ended for no cause", func(s *sketch) { s.finished.Status.Ending.Reason = api.ReasonTakenOver }},
		{9, "failed for no fault", func(s *sketch) {
			s.finished.Status.Batches = []api.BatchStatus{{Result: api.BatchFailed, Reason: api.ReasonBadPods}}
		}},
		{7, "without handing", func(s *sketch) { s.handedBack = s.held }},
		{7, "never had more than 0", func(s *sketch) { s.fresh.Status.Conditions = nil }},
		{7, "without restarting", func(s *sketch) {
			s.running.Spec.Action, s.finished.Spec.Action = api.ActionRestart, api.ActionRestart
			s.old.Spec, s.oldStays = s.fresh.Spec, true
		}},
	} {
		t.Run(test.what, func(t *testing.T) {
			s := newSketch()
			test.spoil(s)
			found := audit(s.events(), newDeeds())
			if len(found) == 0 || found[0].Promise != test.promise || !strings.Contains(found[0].What, test.what) {
				t.Errorf("found %v, want a breach of promise %d", found, test.promise)
			}
		})
	}
}

func TestATemplateThatIsSeenLateIsStillTheReleases(t *testing.T) {
	s := newSketch()
	s.running.Status.BegunBatches, s.running.Status.Targets[0].Written = 1, true
	s.fresh.OwnerReferences = []metav1.OwnerReference{{UID: s.held.UID, Controller: new(true)}}
	s.before.Kind, s.held.Kind, s.running.Spec.Targets[0].Kind = "StatefulSet", "StatefulSet", "StatefulSet"
	s.before.APIVersion, s.held.APIVersion = "apps/v1", "apps/v1"
	events := []record.Event{{Object: s.before}, {Object: s.running, Unsure: true}, {Object: s.held, Unsure: true}, {Object: s.fresh}}
	if found := promise.Judge(events, promise.Excuses{}); len(found) > 0 {
		t.Error(found)
	}
}
