// Package podstate reads pods: it trims each to what Kiln needs, says whether it is available or failing, and remembers
// what a pod no longer shows. It makes no request, and knows no kind of workload.
package podstate

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/blame"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/target"
)

// Pod is what is kept of a pod.
type Pod struct {
	target.Pod
	UID, Owner      types.UID
	ResourceVersion string
	Labels          map[string]string
	// Terminating covers pods that have Ended too, whose containers have all stopped for good.
	Terminating, Ended bool
	Ready              bool
	// Updating means in the midst of an update in place.
	Updating bool
	// AvailableSoon means not available, but about to be for all that is known.
	AvailableSoon bool
	// Superseded means on neither the template nor the stable one.
	Superseded bool
	// LastEvicted means that the session has removed it, and no pod since.
	LastEvicted bool
	// GoesFirst means that it has had the LowestDeletionCost for long enough that its controller should know.
	GoesFirst bool
	// Copies is the annotation that names its copies of config. LiveConfig means that it did not get them.
	Copies     string
	LiveConfig bool

	// costSeen is when it was first seen with the LowestDeletionCost.
	costSeen time.Time
}

// LowestDeletionCost is the value of the deletion cost annotation that has a pod removed before the others.
const LowestDeletionCost = "-2147483647"

// costSettles is how long a controller gets to see a deletion cost. It has one watch for pods and another for its
// own size, and nothing shows how far the first has got.
const costSettles = 500 * time.Millisecond

// startingUp is how long a new pod is expected to turn ready at any moment.
const startingUp = 3 * time.Second

// HasLowestDeletionCost reports whether a pod has that annotation, for however long.
func (p Pod) HasLowestDeletionCost() bool { return !p.costSeen.IsZero() }

func trim(pod *corev1.Pod, update blame.InPlace, previous Pod) Pod {
	p := Pod{
		UID: pod.UID, Labels: pod.Labels, ResourceVersion: pod.ResourceVersion, Updating: update.UnderWay,
		Ended: pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded,
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		p.Owner = owner.UID
	}
	p.Terminating = p.Ended || pod.DeletionTimestamp != nil
	if pod.DeletionTimestamp != nil {
		p.GraceEnd = pod.DeletionTimestamp.Time
		p.Deleted = p.GraceEnd.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
	}
	p.Endpoint = target.Endpoint{Name: pod.Name, IP: pod.Status.PodIP, Node: nodeOf(pod), Ports: namedPorts(pod)}
	p.Created, p.Changed = pod.CreationTimestamp.Time, cmp.Or(update.Time, pod.CreationTimestamp.Time)
	p.Release, p.Canary = pod.Labels[api.LabelRelease], pod.Labels[api.LabelCanary] == "true"
	if batch, err := strconv.ParseInt(pod.Labels[api.LabelBatch], 10, 32); err == nil {
		p.Batch = int32(batch)
	}
	if pod.Annotations[corev1.PodDeletionCost] == LowestDeletionCost {
		p.costSeen = cmp.Or(previous.costSeen, time.Now())
	}
	// A pod's references never change.
	p.Copies, p.LiveConfig = pod.Annotations[api.AnnotationConfigCopies], previous.LiveConfig
	if p.Copies != previous.Copies {
		p.LiveConfig = hasLiveConfig(pod, podconfig.ParseCopies(p.Copies))
	}

	ready := blame.Condition(pod, corev1.PodReady)
	p.Ready, p.ReadySince = ready.Status == corev1.ConditionTrue && !p.Updating, ready.LastTransitionTime.Time
	p.HasGate = slices.Contains(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: api.ConditionTraffic})
	p.Gated = p.HasGate && blame.Condition(pod, api.ConditionTraffic).Status != corev1.ConditionTrue
	p.Started = p.Ready || blame.Condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue && !p.Updating
	p.LoadBalancerGate = loadBalancerGate(pod)
	p.Health = blame.Diagnose(pod, update, previous.Health, time.Now())
	p.LostReady, p.LostToNode, p.Lapses = previous.LostReady, previous.LostToNode, previous.Lapses
	if previous.Ready && !p.Ready && !p.Updating {
		p.LostReady, p.LostToNode = time.Now(), p.Reason == blame.ReasonNodeNotReady
		if !p.LostToNode {
			p.Lapses++
		}
	}
	return p
}

func hasLiveConfig(pod *corev1.Pod, copies podconfig.Copies) bool {
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod.Spec)
	return err == nil && slices.ContainsFunc(podconfig.References(spec), func(r podconfig.Reference) bool { return copies[r.ID] != "" })
}

// Age fills in what changes with time alone. It calls wakeAfter with each time at which the answer will differ.
func (p *Pod) Age(now time.Time, minReady time.Duration, wakeAfter func(time.Time)) {
	at := p.ReadySince.Add(minReady)
	p.Available = p.Ready && (minReady == 0 || at.Before(now))
	if !p.Ready {
		at = p.Created.Add(startingUp)
	} else if !p.Available {
		p.AvailableAt = at
	}
	p.AvailableSoon = !p.Available && !p.Failing() && !p.Gated && !at.Before(now)
	if p.AvailableSoon {
		wakeAfter(at)
	}
	if known := p.costSeen.Add(costSettles); known.After(now) {
		wakeAfter(known)
	} else {
		p.GoesFirst = p.HasLowestDeletionCost()
	}
}

// BrokenFirst orders pods as they should be replaced, keeping the given order among equals. Superseded pods go
// before stable ones. Size 10, 2 pods on v2, then v3 comes with a batch of 2: if it replaced 2 stable pods,
// 4 pods would be on versions that have not been released.
func BrokenFirst(pods []Pod) []Pod {
	rank := func(pod Pod) int {
		switch {
		case pod.Failing():
			return 0
		case !pod.Ready:
			return 1
		case pod.Superseded:
			return 2
		}
		return 3
	}
	pods = slices.Clone(pods)
	slices.SortStableFunc(pods, func(a, b Pod) int { return cmp.Compare(rank(a), rank(b)) })
	return pods
}

// OnNodes lists the pods on the nodes that a selector matches.
func OnNodes(pods []Pod, nodes api.NodeSelector) []Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod Pod) bool { return !nodes.Matches(pod.NodeLabels) })
}
