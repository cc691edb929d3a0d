package promise

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// service accounts for the pods that a workload is short of. Those that are not excused are Kiln's doing,
// and a pod that turns Ready pays off Kiln's share first.
type service struct {
	serving int
	// excused counts the pods that broke, were removed by the test, or are still to come after a scale-up.
	excused int
	// shrinking counts the pods that a scale-down has still to remove.
	shrinking int
}

func (s *service) resized(by int) {
	s.excused += max(0, by)
	s.shrinking += max(0, -by)
}

// recount excuses all that is missing.
func (w *workload) recount() {
	w.serving = 0
	for _, p := range w.pods {
		if record.Serving(p.Pod) {
			w.serving++
		}
	}
	w.excused = max(0, w.Size()-w.serving)
}

// checkService judges a change to a pod, which is nil before it is made and once it is no longer live.
func (j *judge) checkService(w *workload, before, after *pod) {
	served, serves := before != nil && record.Serving(before.Pod), after != nil && record.Serving(after.Pod)
	removed := before != nil && after == nil
	taken := removed || served && record.Updating(after.Pod)
	switch {
	case before != nil && j.excuses.Removed[before.UID]:
		taken = false
	case removed && !j.event.Deleted && j.event.Object.GetDeletionTimestamp() == nil:
		// Its kubelet has ended it.
		taken = false
	case removed && w.shrinking > 0 && len(w.pods) >= w.Size():
		w.shrinking--
		taken = false
	}
	if len(w.pods) <= w.Size() {
		w.shrinking = 0
	}
	if taken && removed {
		j.checkRestart(w, before)
	}

	switch {
	case serves && !served:
		w.serving++
		w.excused = min(w.excused, max(0, w.Size()-w.serving))
	case served && !serves && !taken:
		w.serving--
		w.excused++
	case served && !serves:
		w.serving--
		if limit := maxUnavailable(w.Workload); j.governed(w) && !w.servesNode(before.Spec.NodeName) && w.serving+w.excused+w.leftHalfway(before)+j.strandedOf(w) < w.Size()-limit {
			j.breach(2, "taking pod %s leaves %d of %d pods of %s in service (%d more excused), where maxUnavailable is %d",
				before.Name, w.serving, w.Size(), w.Ref(), w.excused, limit)
		}
	}
	j.settle(w)
}

// leftHalfway counts the pods, besides the one being taken, that Kruise made unready and then did not update in place.
// It does both for one pod before it turns to the next, unless its cache lags and the second write is a conflict.
// It may then take another pod, which no partition can prevent.
func (w *workload) leftHalfway(taken *pod) (n int) {
	for _, p := range w.pods {
		if p.UID != taken.UID && record.Updating(p.Pod) && p.servedAs != "" && p.servedAs == p.Labels[appsv1.ControllerRevisionHashLabelKey] {
			n++
		}
	}
	return n
}

// strandedOf counts the pods that are out of service on a node that is gone. Their controller knows that before they are deleted.
func (j *judge) strandedOf(w *workload) (n int) {
	for _, p := range w.pods {
		if since := j.excuses.LostNodes[p.Spec.NodeName]; since > 0 && j.event.Version > since && !record.Serving(p.Pod) {
			n++
		}
	}
	return n
}

// servesNode reports whether a DaemonSet has a pod in service on a node. Removing another one there costs nothing.
func (w *workload) servesNode(node string) bool {
	for _, p := range w.pods {
		if w.Kind == "DaemonSet" && p.Spec.NodeName == node && record.Serving(p.Pod) {
			return true
		}
	}
	return false
}

// settle excuses whatever is missing while Kiln does not answer for the workload.
func (j *judge) settle(w *workload) {
	if !j.governed(w) || j.event.Unsure {
		w.excused = max(0, w.Size()-w.serving)
	}
}

// maxUnavailable resolves the workload's own value as its controller does.
func maxUnavailable(w *record.Workload) int {
	strategy := w.Spec.UpdateStrategy
	if w.Kind == "Deployment" {
		strategy = w.Spec.Strategy
	}
	own := func(value *intstr.IntOrString, borrowed string) *intstr.IntOrString {
		if text, ok := w.Annotations[borrowed]; ok && text != "" {
			return new(intstr.Parse(text))
		} else if ok {
			return nil
		}
		return value
	}
	unavailable := own(strategy.RollingUpdate.MaxUnavailable, api.AnnotationBorrowedMaxUnavailable)
	surge := scaled(own(strategy.RollingUpdate.MaxSurge, api.AnnotationBorrowedMaxSurge), w.Size(), true)
	if w.Kind == "CloneSet" {
		unavailable = intstr.ValueOrDefault(unavailable, intstr.FromString("20%"))
	}
	limit := scaled(unavailable, w.Size(), w.Kind == "DaemonSet" || w.Kind == "CloneSet" && surge == 0)
	if surge == 0 || strategy.Type == "OnDelete" {
		return max(1, limit)
	}
	return limit
}
