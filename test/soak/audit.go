package soak

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/promise"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// An auditor replays a story's record against promises 3 to 7 and 9, as far as single events can break them.
// It knows workloads by name, a pod's workload by its label, and a template by its image.
type auditor struct {
	deeds     deeds
	event     record.Event
	workloads map[string]*record.Workload
	// pods are the live ones, apart from canaries'. everyPod has all that exist.
	pods, everyPod map[types.UID]*corev1.Pod
	releases       map[string]*tracked
	breaches       []promise.Breach
}

func audit(events []record.Event, did deeds) []promise.Breach {
	a := auditor{
		deeds: did, workloads: map[string]*record.Workload{}, releases: map[string]*tracked{},
		pods: map[types.UID]*corev1.Pod{}, everyPod: map[types.UID]*corev1.Pod{},
	}
	for _, a.event = range events {
		switch object := a.event.Object.(type) {
		case *corev1.Pod:
			if a.everyPod[object.UID] = object; a.event.Deleted {
				delete(a.everyPod, object.UID)
			}
			if a.pods[object.UID] = object; a.event.Deleted || !record.Live(object) || object.Labels[api.LabelCanary] != "" {
				delete(a.pods, object.UID)
			}
		case *record.Workload:
			if object.Labels[api.LabelCanary] == "" {
				a.workload(object)
			}
		case *api.BatchRelease:
			a.release(object)
		}
		for _, r := range a.releases {
			a.track(r)
		}
	}
	return a.breaches
}

func (a *auditor) breach(number int, format string, args ...any) {
	if !a.event.Unsure {
		a.breaches = append(a.breaches, breach(number, a.event.Version, format, args...))
	}
}

func (a *auditor) podsOf(name string, match func(*corev1.Pod) bool) (pods []*corev1.Pod) {
	for _, pod := range a.pods {
		if pod.Labels["app"] == name && a.deeds.lostNodes[pod.Spec.NodeName] == 0 && match(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (a *auditor) workload(now *record.Workload) {
	before := cmp.Or(a.workloads[now.Name], now)
	a.workloads[now.Name] = now
	if len(now.OwnerReferences) > 0 {
		a.breach(4, "%s has got an owner", now.Ref())
	}
	if !reflect.DeepEqual(before.Spec.Strategy, now.Spec.Strategy) {
		a.breach(4, "the strategy of %s was changed", now.Ref())
	}
	if now.Spec.Replicas != nil && now.Size() != before.Size() && !a.deeds.resizes[a.event.Version] && !a.sizeAsked(before, now) {
		a.breach(4, "%s went from %d to %d replicas, which nobody asked for", now.Ref(), before.Size(), now.Size())
	}
	image := imageOf(now.Spec.Template.Spec)
	switch old := a.podsOf(now.Name, func(pod *corev1.Pod) bool { return imageOf(pod.Spec) != image && !a.deeds.wasDown[pod.Spec.NodeName] }); {
	case now.Hold() == api.HoldHeld && !holds(now):
		a.breach(3, "%s is labelled held, but its controller is free to move pods", now.Ref())
	case now.Hold() != api.HoldHeld && before.Hold() == api.HoldHeld && len(old) > 0:
		a.breach(3, "%s was let go with pod %s on another template", now.Ref(), old[0].Name)
	}
}

// sizeAsked reports whether the release that holds a workload may give it this size. The range of a Scale or
// a Create is for the judge of promise 1.
func (a *auditor) sizeAsked(before, now *record.Workload) bool {
	r := a.releases[cmp.Or(now.Labels[api.LabelRelease], before.Labels[api.LabelRelease])]
	if r == nil {
		return false
	}
	i := slices.IndexFunc(r.Spec.Targets, func(t api.Target) bool { return t.Name == now.Name })
	switch asked := r.Spec.Targets[i].Replicas; {
	case r.Spec.Action == api.ActionScale || r.Spec.Action == api.ActionCreate:
		return true
	case asked == nil:
		return false
	default:
		return now.Size() == int(*asked) || r.Status.Ending != nil && now.Size() == int(r.Status.Targets[i].StartSize)
	}
}

// holds reports whether a workload's spec keeps its controller to what Kiln has allowed.
func holds(w *record.Workload) bool {
	strategy := w.Spec.UpdateStrategy
	switch partition := strategy.RollingUpdate.Partition; {
	case w.Kind == "Deployment":
		return w.Spec.Paused
	case strategy.Type == "OnDelete":
		return true
	default:
		return partition != nil && partition.String() == cmp.Or(w.Annotations[api.AnnotationPartition], strconv.Itoa(api.PartitionAll))
	}
}

func (a *auditor) release(now *api.BatchRelease) {
	r := a.releases[now.Name]
	if r == nil || r.UID != now.UID {
		r = a.begin(now)
		a.releases[now.Name] = r
	}
	before := r.BatchRelease
	r.BatchRelease = now
	was, is := before.Status, now.Status
	switch {
	case before.Finished() && (!now.Finished() || was.Result != is.Result):
		a.breach(5, "release %s changed after it had finished", now.Name)
	case is.BegunBatches < was.BegunBatches:
		a.breach(6, "release %s has forgotten batches that it began", now.Name)
	case is.BegunBatches > was.BegunBatches && (now.Spec.Cancel != "" || now.DeletionTimestamp != nil):
		a.breach(5, "release %s began a batch after it was canceled", now.Name)
	case is.BegunBatches > was.BegunBatches && now.Spec.Paused && !slices.Contains(now.Spec.Skip, is.BegunBatches):
		a.breach(1, "release %s began a batch while it was paused", now.Name)
	case is.Phase != "" && is.Message == "":
		a.breach(5, "release %s has no message", now.Name)
	case is.Phase != "" && !now.Finished() && !bounded(now):
		a.breach(5, "release %s waits with no deadline and for nobody: %s", now.Name, is.Message)
	case now.Finished() && !before.Finished():
		a.finished(r)
	}
	if batch, earlier := is.Batch(), was.Batch(); batch != nil && batch.Result == api.BatchFailed && !reflect.DeepEqual(batch, earlier) {
		a.failed(r, batch)
	}
}

// bounded reports whether a status names a person, a time, or an earlier release that its wait ends with.
func bounded(r *api.BatchRelease) bool {
	status, batch := r.Status, r.Status.Batch()
	switch {
	case status.Progress != nil || meta.IsStatusConditionTrue(status.Conditions, api.ConditionWaiting):
		return true
	case status.StartTime == nil:
		return strings.Contains(status.Message, "behind release") || strings.Contains(status.Message, "from release") ||
			strings.Contains(status.Message, "starting again") ||
			// It has just copied its class, and that write brings the next pass.
			status.Message == "Checking the targets" && status.Strategy != nil
	case batch == nil:
		return false
	}
	asking := slices.ContainsFunc(batch.Checks, func(c api.CheckStatus) bool { return c.Result == api.CheckRunning })
	baking := batch.BakeStartTime != nil && batch.BakeEndTime == nil
	starting := status.Phase == api.PhaseStarting && (r.EffectiveStrategy().Interval != "" || strings.Contains(status.Message, "is starting"))
	return asking || baking || starting
}
