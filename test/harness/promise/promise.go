// Package promise judges a recording against Kiln's first two promises: no more new pods than the begun
// batches allow, and no more pods out of service than maxUnavailable. It holds routes to both: no more requests for new
// pods than the batches allow, and none for a Service that is gone or has no ready pod. It shares no logic with the operator.
package promise

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// A Breach is an event that broke a promise.
type Breach struct {
	Promise int
	// Version is the event's resourceVersion.
	Version uint64
	What    string
}

func (b Breach) String() string {
	return fmt.Sprintf("promise %d broken at resourceVersion %d: %s", b.Promise, b.Version, b.What)
}

// Excuses is what a test did or expects, and is not held against Kiln.
type Excuses struct {
	// Removed has the pods and Services that the test deleted or evicted.
	Removed map[types.UID]bool
	// LostNodes has the nodes that the test removed, each with the resource version up to which it was there.
	LostNodes map[string]uint64
	// TakenBack has the routes that the test returns to the user's Service itself.
	TakenBack map[types.UID]bool
	// Excess is how many new pods beyond those due a workload's own controller may make.
	Excess map[types.UID]int
	// Pass is how long Kiln may take to notice a change that concerns a route.
	Pass time.Duration
	// Until is when the recording ends, if that is after its last event.
	Until time.Time
}

// Judge returns the breaches in a recording, in order.
func Judge(events []record.Event, excuses Excuses) []Breach {
	j := judge{
		excuses: excuses, workloads: map[types.UID]*workload{}, owners: map[types.UID]types.UID{},
		releases: map[types.UID]*release{}, homes: map[types.UID]*workload{},
		routing: routing{removed: map[string]bool{}, faults: map[string]*fault{}},
	}
	for _, j.event = range events {
		switch object := j.event.Object.(type) {
		case *corev1.Pod:
			j.pod(object)
		case *appsv1.ReplicaSet:
			j.owners[object.UID] = controller(object)
		case *record.Workload:
			j.workload(object)
		case *api.BatchRelease:
			j.release(object)
		}
		j.checkRoutes()
	}
	if excuses.Until.After(j.event.Time) {
		j.event = record.Event{Version: j.event.Version, Time: excuses.Until}
		j.checkRoutes()
	}
	return j.breaches
}

type judge struct {
	excuses   Excuses
	event     record.Event
	workloads map[types.UID]*workload
	deleted   []*workload
	releases  map[types.UID]*release
	// owners maps a ReplicaSet to its Deployment, and homes a pod to its workload.
	owners   map[types.UID]types.UID
	homes    map[types.UID]*workload
	breaches []Breach
	routing
}

type workload struct {
	*record.Workload
	pods map[types.UID]*pod
	templates
	service
	// remote is true while the release lives in another cluster, whose events cannot be ordered with these.
	remote bool
	// canaryGranted is the most pods that releases have allowed in its canary.
	canaryGranted int
}

type pod struct {
	*corev1.Pod
	traits traits
	// servedAs is its revision label when it was last in service.
	servedAs string
}

func (j *judge) breach(promise int, format string, args ...any) {
	if !j.event.Unsure {
		j.breaches = append(j.breaches, Breach{promise, j.event.Version, fmt.Sprintf(format, args...)})
	}
}

func (j *judge) workload(now *record.Workload) {
	if j.event.Deleted || now.DeletionTimestamp != nil {
		if w := j.workloads[now.UID]; w != nil {
			j.deleted = append(j.deleted, w)
		}
		delete(j.workloads, now.UID)
		return
	}
	w := j.workloads[now.UID]
	if w == nil {
		w = j.born(now)
		j.workloads[now.UID] = w
	}
	before := w.Workload
	w.Workload = now
	w.remote = now.Labels[api.LabelRemote] == "true" || w.remote && now.Hold() == api.HoldHeld
	w.observe(traitsOf(now.Spec.Template.ObjectMeta, now.Spec.Template.Spec), now.Hold())
	w.resized(now.Size() - before.Size())
	j.growWhole(w, before.Size())
	for _, run := range j.running(w) {
		// A smaller size may have taken the pods that were restarted.
		run.restarted = max(0, run.restarted-max(0, before.Size()-now.Size()))
	}
	j.settle(w)
	j.checkSize(w, before)
	j.grant(w)
}

// born starts a workload. One that is held from the start has been restored or created again, and is judged as its
// earlier self was.
func (j *judge) born(now *record.Workload) *workload {
	for _, w := range slices.Backward(j.deleted) {
		if w.Ref().Same(now.Ref()) && now.Hold() == api.HoldHeld {
			return w
		}
	}
	return &workload{Workload: now, pods: map[types.UID]*pod{}}
}

func (j *judge) pod(now *corev1.Pod) {
	w := j.homes[now.UID]
	if w == nil {
		owner := controller(now)
		if deployment, ok := j.owners[owner]; ok {
			owner = deployment
		}
		if w = j.workloads[owner]; owner == "" {
			w = j.awaiting(now)
		}
	}
	if w == nil {
		return
	}
	j.homes[now.UID] = w
	before := w.pods[now.UID]
	var after *pod
	if record.Live(now) && !j.event.Deleted {
		after = &pod{Pod: now, traits: traitsOf(now.ObjectMeta, now.Spec)}
		if record.Serving(now) {
			after.servedAs = now.Labels[appsv1.ControllerRevisionHashLabelKey]
		} else if before != nil {
			after.servedAs = before.servedAs
		}
		w.pods[now.UID] = after
	} else {
		delete(w.pods, now.UID)
	}
	if j.workloads[w.UID] == nil {
		// It is deleted, and may be restored. Kiln answers for nothing that happens meanwhile.
		w.recount()
		return
	}
	if after != nil && (before == nil || !w.same(before.traits, after.traits)) {
		j.checkNewPod(w, after)
	}
	j.checkService(w, before, after)
}

// awaiting returns the deleted Deployment that a pod is for, if its ReplicaSet has been restored first.
func (j *judge) awaiting(p *corev1.Pod) *workload {
	for _, w := range slices.Backward(j.deleted) {
		if w.Kind == "Deployment" && p.GenerateName == w.Name+"-"+p.Labels[appsv1.DefaultDeploymentUniqueLabelKey]+"-" {
			return w
		}
	}
	return nil
}

// governed reports whether Kiln answers for what happens to a workload's pods.
func (j *judge) governed(w *workload) bool {
	return w.Hold() == api.HoldHeld || w.Hold() != api.HoldOff && len(j.running(w)) > 0
}

// original returns the Deployment that w is the canary of, or nil.
func (j *judge) original(w *workload) *workload {
	name, ok := strings.CutSuffix(w.Name, "-kiln-canary")
	if !ok || w.Labels[api.LabelCanary] != "true" {
		return nil
	}
	for _, other := range j.workloads {
		if other.Kind == "Deployment" && other.Name == name {
			return other
		}
	}
	return nil
}

func controller(object metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return owner.UID
	}
	return ""
}
