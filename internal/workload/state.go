package workload

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/podstate"
	"github.com/kiln-operator/kiln/internal/workload/saved"
)

// Pod is a pod, trimmed.
type Pod = podstate.Pod

// State is a workload at one moment.
type State struct {
	target.Target
	// Object is the workload as it was last seen. Deleted means that it is gone since, or going.
	Object  *Object
	Deleted bool
	// All has the workload's pods, terminating ones too. Target.Pods is derived from it.
	All []Pod
	// History is the workload's own record of its templates, oldest first.
	History []Revision
	// Observed means that the workload's controller has seen its latest spec, or need not, because Kiln moves the pods.
	Observed bool
	// CopyingAuthors means that the controller has not yet seen the authors' annotation go, and would put back a copy
	// of it that Kiln removed.
	CopyingAuthors bool
	// MinReady is how long a pod must be ready to be available.
	MinReady time.Duration
	// Now is when it was observed.
	Now time.Time
	// Wake is when a pod will turn available with no event to say so.
	Wake time.Time

	// WatchErr is why it is Unreachable.
	WatchErr error
	// Saved has Kiln's own record of its templates.
	Saved saved.Store

	driver          Driver
	unsavedMutation string
}

// Revision is an entry in a workload's history.
type Revision struct {
	Number int64
	// Name is the name of the object that holds it.
	Name     string
	Template template.Template
	// ChangeCause is set for a kind whose controller keeps it up to date on the revision.
	ChangeCause *string
	// NotedCause is the change-cause on the object that holds it, which may be that of when it was first made.
	NotedCause string
}

// Live lists the pods that are not on their way out, and match.
func (s *State) Live(match func(Pod) bool) []Pod {
	var found []Pod
	for _, pod := range s.All {
		if !pod.Terminating && match(pod) {
			found = append(found, pod)
		}
	}
	return found
}

// Count is the number of pods that Live would list.
func (s *State) Count(match func(Pod) bool) int32 {
	var n int32
	for _, pod := range s.All {
		if !pod.Terminating && match(pod) {
			n++
		}
	}
	return n
}

// Named lists the live pods with these names.
func (s *State) Named(names []string) []Pod {
	if len(names) == 0 {
		return nil
	}
	wanted := sets.New(names...)
	return s.Live(func(pod Pod) bool { return wanted.Has(pod.Name) })
}

// Outdated lists the live pods that are not on the template, apart from those on nodes that are down.
func (s *State) Outdated() []Pod {
	return s.Live(func(pod Pod) bool { return pod.Revision != s.Revision && !pod.NodeDown })
}

// Updated counts the live pods on the template, apart from those that the goal reverts.
func (s *State) Updated(goal target.Goal) int32 {
	return s.Count(func(pod Pod) bool { return pod.Revision == s.Revision && !slices.Contains(goal.Revert, pod.Name) })
}

// WakeAfter asks for another look just after a time.
func (s *State) WakeAfter(at time.Time) {
	if s.Wake.IsZero() || at.Before(s.Wake) {
		s.Wake = at.Add(time.Millisecond)
	}
}

// listPods works out which pods are available now, and lists them in the Target.
func (s *State) listPods() {
	s.Pods = make([]target.Pod, 0, len(s.All))
	for i := range s.All {
		pod := &s.All[i]
		if pod.Ended && pod.Reason != "" {
			s.Ended = append(s.Ended, pod.Pod)
		}
		if !pod.GraceEnd.IsZero() {
			s.Terminating = append(s.Terminating, pod.Pod)
		}
		if !pod.Terminating {
			pod.Superseded = pod.Revision != s.Revision && pod.Revision != s.Stable && s.Stable != ""
			pod.Age(s.Now, s.MinReady, s.WakeAfter)
			s.Pods = append(s.Pods, pod.Pod)
		}
	}
}
