package workload

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kiln-operator/kiln/internal/feed"
)

// +kubebuilder:rbac:groups="",resources=events,verbs=list;watch

// ReasonFailedCreate is the reason of the event by which every kind's controller says that it could not create a pod.
const ReasonFailedCreate = "FailedCreate"

// A Warning is an error that a workload's controller has reported. No controller reports that one is over.
type Warning struct {
	// At is when it was last reported, to the second.
	At              time.Time
	Reason, Message string
}

// Warnings returns a workload's warning events, if the session acts for a release. A release does not wait for
// their watch: without them, it only knows less of why pods do not come.
func (r *Reader) Warnings(state *State) []Warning {
	if r.loading || r.Change.Release == "" {
		return nil
	}
	filter := feed.Filter{Fields: "type=Warning,involvedObject.uid=" + string(state.UID)}
	trim := func(e *corev1.Event, _ Warning) Warning { return Warning{e.LastTimestamp.Time, e.Reason, e.Message} }
	warnings, _, _ := open(r, feed.Unshared("events", r.Cluster.Core.Events(r.Namespace)), filter, trim).List()
	return warnings
}

// LatestWarning is the message of the latest warning with one of some reasons, unless that is from before since.
func LatestWarning(warnings []Warning, since time.Time, reasons ...string) (message string) {
	for _, w := range warnings {
		if !w.At.Before(since) && slices.Contains(reasons, w.Reason) {
			since, message = w.At, w.Message
		}
	}
	return message
}

// LastCreated is when the newest live pod was created. A failure to create one that is older than that is over.
func (s *State) LastCreated() (newest time.Time) {
	for _, pod := range s.Live(func(pod Pod) bool { return !pod.NodeDown }) {
		if pod.Created.After(newest) {
			newest = pod.Created
		}
	}
	return newest
}

// ReadCreateFailure sets the state's CreateFailure if pods are missing and the workload's controller has
// said why, which most kinds do only in events.
func (r *Reader) ReadCreateFailure(state *State) {
	if state.Count(func(pod Pod) bool { return !pod.NodeDown }) < state.Size {
		state.CreateFailure = LatestWarning(r.Warnings(state), state.LastCreated(), ReasonFailedCreate)
	}
}
