package soak

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/promise"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// judge checks the part of the record that is new.
func (s *story) judge(ctx context.Context) error {
	events, err := s.events(ctx)
	if err != nil || len(events) == 0 {
		return err
	}
	s.countReleases(events)
	excuses := s.excuses(events)
	strictly := s.fresh(promise.Judge(events, excuses))
	for uid, pods := range s.missingInRepair(events) {
		excuses.Excess[uid] += pods
	}
	repaired := s.fresh(promise.Judge(events, excuses))
	s.report.add("known limits: new pods made while a StatefulSet was repaired", len(strictly)-len(repaired))
	for uid, pods := range s.newBeforeMutation(events) {
		excuses.Excess[uid] += pods
	}
	found := s.fresh(promise.Judge(events, excuses))
	s.report.add("known limits: new pods from before a rule changed the template", len(repaired)-len(found))
	s.breaches = slices.Concat(s.breaches, found, s.fresh(audit(events, s.deeds)))
	s.judged = events[len(events)-1].Version
	return nil
}

func (s *story) fresh(breaches []promise.Breach) []promise.Breach {
	return slices.DeleteFunc(breaches, func(b promise.Breach) bool { return b.Version <= s.judged })
}

// missingInRepair is the most other pods that each StatefulSet has lacked while Kiln was replacing a broken
// one below its partition, or while it was OnDelete. For that long, all of its pods are made on the new template.
func (s *story) missingInRepair(events []record.Event) map[types.UID]int {
	most, inRepair, pods := map[types.UID]int{}, map[string]*record.Workload{}, map[string]map[types.UID]bool{}
	// last has each workload's latest state, and inRepair those that are in repair.
	last := map[string]*record.Workload{}
	for _, w := range s.workloads {
		pods[w.name] = map[types.UID]bool{}
	}
	for _, event := range events {
		switch object := event.Object.(type) {
		case *corev1.Pod:
			if own := pods[object.Labels["app"]]; record.Live(object) && !event.Deleted {
				own[object.UID] = true
			} else {
				delete(own, object.UID)
			}
		case *record.Workload:
			before, status := last[object.Name], object.Status
			last[object.Name] = object
			if object.Hold() != api.HoldHeld && event.Version <= s.judged {
				delete(most, object.UID)
			}
			switch {
			case object.Kind != "StatefulSet" || before == nil:
			case object.Hold() == api.HoldHeld && object.Spec.UpdateStrategy.Type == "OnDelete" && s.everAiled:
				inRepair[object.Name] = object
			case object.Hold() != api.HoldHeld || status.CurrentRevision != status.UpdateRevision:
				delete(inRepair, object.Name)
			case inRepair[object.Name] != nil || status.CurrentRevision != before.Status.CurrentRevision:
				inRepair[object.Name] = object
			}
		}
		for name, set := range inRepair {
			most[set.UID] = max(most[set.UID], set.Size()-len(pods[name])-1)
		}
	}
	return most
}

// newBeforeMutation is how many pods each workload had on its new template when the other rule changed that in mid-release.
func (s *story) newBeforeMutation(events []record.Event) map[types.UID]int {
	found, before, pods := map[types.UID]int{}, map[types.UID]*record.Workload{}, map[types.UID]*corev1.Pod{}
	for _, event := range events {
		switch object := event.Object.(type) {
		case *corev1.Pod:
			pods[object.UID] = object
		case *record.Workload:
			was, template := before[object.UID], object.Spec.Template.Spec
			before[object.UID] = object
			switch {
			case object.Hold() != api.HoldHeld && event.Version <= s.judged:
				delete(found, object.UID)
			case was != nil && !mutated(was.Spec.Template.Spec) && mutated(template) && imageOf(was.Spec.Template.Spec) == imageOf(template):
				for _, pod := range pods {
					if pod.Labels["app"] == object.Name && record.Live(pod) && imageOf(pod.Spec) == imageOf(template) && object.Labels[api.LabelRelease] != "" {
						found[object.UID]++
					}
				}
			}
		}
	}
	return found
}

// excuses works out the excess that the design allows, from what the story did since each workload was last
// handed back: a DaemonSet's new node, a pod deleted where it comes back on the template, and a scale-out of
// a StatefulSet, or of a CloneSet whose partition was open. An edit catches
// the pods that are being replaced, too.
func (s *story) excuses(events []record.Event) promise.Excuses {
	excuses := promise.Excuses{Removed: s.deeds.removed, LostNodes: s.deeds.lostNodes, Excess: map[types.UID]int{}, Pass: s.Patience}
	sizes, lost := map[types.UID]int{}, map[string]types.UID{}
	// A workload that was restored has had several UIDs.
	left, uids := map[types.UID]bool{}, map[string]sets.Set[types.UID]{}
	for _, event := range events {
		switch object := event.Object.(type) {
		case *corev1.Pod:
			// Of the pods that a lost node has had, the last went with it, and so did one that a surge stood beside.
			if since := s.deeds.lostNodes[object.Spec.NodeName]; since > 0 {
				lost[object.Spec.NodeName] = object.UID
				if !left[object.UID] && (event.Deleted || !record.Live(object)) {
					left[object.UID] = true
					excuses.Removed[object.UID] = excuses.Removed[object.UID] || event.Version > since
				}
			}
		case *record.Workload:
			opens := object.Kind == "StatefulSet" || object.Kind == "CloneSet" && object.Annotations[api.AnnotationPartition] != ""
			if object.Hold() != api.HoldHeld && event.Version <= s.judged {
				excuses.Excess[object.UID] = 0
			} else if opens && s.deeds.resizes[event.Version] {
				excuses.Excess[object.UID] += max(object.Size()-sizes[object.UID], 0)
			}
			sizes[object.UID], uids[object.Name] = object.Size(), uids[object.Name].Clone().Insert(object.UID)
		}
	}
	for _, pod := range takenAsTheyReturned(events) {
		excuses.Removed[pod] = true
	}
	for _, pod := range lost {
		excuses.Removed[pod] = true
	}
	for _, w := range s.existing() {
		excess := w.excess
		if w.replacesWithNewest() {
			excess += s.caughtByEdits(w, events)
		}
		for uid := range uids[w.name] {
			excuses.Excess[uid] += excess
		}
	}
	return excuses
}

// takenAsTheyReturned lists the pods that were deleted within a second of being back in service after their node was down.
// A controller picks pods by its cache, in which they were still out of service.
func takenAsTheyReturned(events []record.Event) (taken []types.UID) {
	served, out, back := map[types.UID]bool{}, map[types.UID]bool{}, map[types.UID]time.Time{}
	for _, event := range events {
		switch pod, _ := event.Object.(*corev1.Pod); {
		case pod == nil:
		case !record.Live(pod):
			if event.Time.Sub(back[pod.UID]) < time.Second {
				taken = append(taken, pod.UID)
			}
		case !record.Serving(pod):
			served[pod.UID] = served[pod.UID] && !record.Updating(pod)
			out[pod.UID] = served[pod.UID]
		case out[pod.UID]:
			out[pod.UID], back[pod.UID] = false, event.Time
		default:
			served[pod.UID] = true
		}
	}
	return taken
}

// caughtByEdits counts the pods that a release was replacing when the template was edited, since the workload
// was last handed back: those that were missing then, and those that left before the release had noticed.
func (s *story) caughtByEdits(w *workload, events []record.Event) (caught int) {
	live, unaware, config := map[types.UID]bool{}, "", ""
	for _, event := range events {
		switch object := event.Object.(type) {
		case *corev1.Pod:
			if object.Labels["app"] == w.name && record.Live(object) && !event.Deleted {
				live[object.UID] = true
			} else if live[object.UID] {
				if delete(live, object.UID); unaware != "" {
					caught++
				}
			}
		case *api.BatchRelease:
			if object.Name == unaware && (object.Status.Ending != nil && object.Status.Phase != api.PhaseRollingBack || event.Deleted) {
				unaware = ""
			}
		case *record.Workload:
			if object.Name != w.name {
				continue
			}
			// A policy edits the template for a change of config.
			edited := s.deeds.edits[event.Version] || config != object.Spec.Template.Labels[api.LabelConfig]
			config = object.Spec.Template.Labels[api.LabelConfig]
			switch claim := object.Labels[api.LabelRelease]; {
			case object.Hold() != api.HoldHeld && event.Version <= s.judged:
				caught = 0
			case edited && claim != "":
				caught, unaware = caught+max(object.Size()-len(live), 0), claim
			}
		}
	}
	return caught
}
