package fakefleet

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/dashboard"
	"github.com/kiln-operator/kiln/internal/view"
)

// Baking is a release by ben, in the first of its two batches.
func Baking(namespace, name string) *api.BatchRelease {
	ref, began := api.TargetRef{Kind: "Deployment", Name: name}, metav1.NewTime(time.Now().Add(-time.Hour))
	return &api.BatchRelease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(namespace + "/" + name), Generation: 1, CreationTimestamp: began},
		Spec: api.BatchReleaseSpec{
			Action: api.ActionUpdate, Targets: []api.Target{{TargetRef: ref}},
			Strategy: api.Strategy{Batches: []api.Batch{{Replicas: new(intstr.FromInt32(1)), Gates: []api.Gate{api.GateFinish}}}},
		},
		Status: api.BatchReleaseStatus{
			ObservedGeneration: 1, Phase: api.PhaseBaking, Message: "Batch 1 of 2 is baking", Author: "ben", StartTime: &began,
			CurrentBatch: 1, BegunBatches: 1, TotalBatches: 2, Batches: []api.BatchStatus{{Number: 1, Due: 1}},
			Summary: api.Summary{State: api.StateBaking, Batch: "1/2"},
			Targets: []api.TargetStatus{{
				TargetRef: ref, UID: "1", Size: 4, Due: 1, Updated: 1, Ready: 1, Old: 3,
				Change: &api.Change{Images: []api.ImageChange{{Container: "app", Old: "registry/" + name + ":1", New: "registry/" + name + ":2"}}},
			}},
		},
	}
}

func waiting(br *api.BatchRelease, reason string, state api.State) *api.BatchRelease {
	br.Status.Conditions = []metav1.Condition{{Type: api.ConditionWaiting, Status: metav1.ConditionTrue, Reason: reason}}
	br.Status.Summary.State, br.Status.Message = state, "Batch 1 of 2 waits: "+reason
	return br
}

// AtGate is Baking, at the Finish gate.
func AtGate(namespace, name string) *api.BatchRelease {
	br := waiting(Baking(namespace, name), api.ReasonApproval, api.StateAwaitingApproval)
	br.Status.WaitingFor = &api.Approval{Batch: 1, Gate: api.GateFinish}
	return br
}

// Failed is Baking, after a check has failed the batch.
func Failed(namespace, name string) *api.BatchRelease {
	br := waiting(Baking(namespace, name), api.ReasonFailure, api.StateBatchFailed)
	br.Status.Batch().Result, br.Status.Batch().Reason = api.BatchFailed, api.ReasonCheckFailed
	return br
}

// Frozen is Baking, stopped by the freeze holiday.
func Frozen(namespace, name string) *api.BatchRelease {
	br := waiting(Baking(namespace, name), api.ReasonFrozen, api.StateFrozen)
	br.Status.Freeze = &api.ActiveFreeze{Name: "holiday", Reason: "Nobody is on call"}
	return br
}

// Succeeded is a release that finished some time ago.
func Succeeded(namespace, name string, ago time.Duration) *api.BatchRelease {
	br := Baking(namespace, name)
	s := &br.Status
	s.Phase, s.Result, s.Summary.State = api.PhaseFinished, api.ResultSucceeded, api.State(api.ResultSucceeded)
	s.Ending, s.CompletionTime = &api.Ending{Result: api.ResultSucceeded, Reason: api.ReasonReleased}, &metav1.Time{Time: time.Now().Add(-ago)}
	return br
}

// Fleet has releases named app-0, app-1 and so on, in 40 namespaces. Of every ten, one is at a gate and one bakes.
func Fleet(size int) *Cluster {
	var releases []*api.BatchRelease
	for i := range size {
		namespace, name := fmt.Sprint("team-", i/10%40), fmt.Sprint("app-", i)
		switch i % 10 {
		case 0:
			releases = append(releases, AtGate(namespace, name))
		case 1:
			releases = append(releases, Baking(namespace, name))
		default:
			releases = append(releases, Succeeded(namespace, name, time.Duration(i)*time.Second))
		}
	}
	return Of(releases...)
}

// Odd has this text in every place where a user can put some.
func Odd(text string) *Cluster {
	br := Failed("shop", "web")
	s := &br.Status
	s.Message, s.Author, s.Coauthors, s.Warnings = text, text, []string{text}, []string{"warning " + text}
	s.Decisions = []api.Decision{{Verb: api.VerbPause, User: text, Reason: text, Time: br.CreationTimestamp}}
	s.Freeze, s.Class = &api.ActiveFreeze{Name: "holiday", Reason: text}, &api.AppliedClass{Name: text}
	s.Targets[0].Change = &api.Change{Images: []api.ImageChange{{Container: "app", Old: text, New: text + "2"}}, Paths: []string{text}, Cause: text}
	s.Batch().BadPods = []api.BadPod{{Name: "web-1", Reason: text, Message: text}}
	s.Batch().Checks = []api.CheckStatus{{Name: "errors", At: api.AtBake, Result: api.CheckFailed, Message: text, Values: []float64{1, 2, 7}}}
	br.Labels, br.Spec.Strategy.Checks = map[string]string{api.LabelPolicy: text}, []api.Check{{Name: "errors", At: api.AtBake, JSON: &api.JSONCheck{Max: new(5.0)}}}
	policy := &api.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "all"}, Status: api.ReleasePolicyStatus{
		Message: text, Workloads: []api.WorkloadStatus{{TargetRef: api.TargetRef{Kind: "Deployment", Name: "cart"}, State: api.WorkloadRejected, Message: text}},
	}}
	freeze := &api.ReleaseFreeze{ObjectMeta: metav1.ObjectMeta{Name: "holiday"}, Spec: api.ReleaseFreezeSpec{Reason: text, Windows: []api.Window{{Cron: text, Duration: "1h"}}}}
	class := &api.ReleaseClass{ObjectMeta: metav1.ObjectMeta{Name: "standard"}, Status: api.ReleaseClassStatus{Message: text}}
	return &Cluster{Reading: dashboard.ReadingOf(view.Fleet{
		Releases: []*api.BatchRelease{br}, Policies: []*api.ReleasePolicy{policy},
		ClusterWide: view.ClusterWide{Freezes: []*api.ReleaseFreeze{freeze}, Classes: []*api.ReleaseClass{class}},
	})}
}
