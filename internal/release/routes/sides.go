package routes

import (
	"cmp"
	"slices"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
)

// A side is one of Kiln's two Services, and the pods behind it.
type side struct {
	// service is what the Service selects, if it exists. label is what one should select, if there is a pod to go by.
	service, label *target.PodLabel
	// stale means that the Service selects none of the side's pods, as after an admission rule has changed the new
	// template. A selector is never changed, so it is taken out of the routes and made again.
	stale bool
	// pods counts its pods.
	pods int32
	// readySince has, for each of its ready pods, when that turned ready. The earliest is first.
	readySince []time.Time
}

func (s side) ready() int32 { return int32(len(s.readySince)) }

// listable reports whether a route may name the Service.
func (s side) listable() bool { return s.service != nil && !s.stale }

func (t *Target) isStable(pod target.Pod) bool {
	return pod.Revision == t.pods.Status.StableRevision && !pod.Canary
}

func (t *Target) usesCanary() bool { return t.release.Spec.Strategy.Style == api.StyleCanary }

func (t *Target) stableSide() side { return t.side(t.seen.Stable, t.isStable) }

func (t *Target) newSide() side {
	return t.side(t.seen.New, func(pod target.Pod) bool {
		return pod.Revision == t.pods.Status.NewRevision && pod.Canary == t.usesCanary()
	})
}

func (t *Target) side(service *target.PodLabel, belongs func(target.Pod) bool) side {
	s := side{service: service}
	selected := false
	for _, pod := range t.pods.Pods {
		label := t.labelOf(pod)
		if belongs(pod) {
			s.pods++
		}
		if s.label == nil && belongs(pod) && label.Value != "" {
			s.label = &label
		}
		if service == nil || label != *service {
			continue
		}
		selected = selected || belongs(pod)
		if isReady(pod) {
			s.readySince = append(s.readySince, pod.ReadySince)
		}
	}
	s.stale = service != nil && s.label != nil && !selected && t.pods.Visible()
	slices.SortFunc(s.readySince, time.Time.Compare)
	return s
}

// replaceDeleted treats a Service that someone has deleted while the routes name it as if it were still there. The step's
// goal then has it, so it is made again, which is quicker than any change of the routes. Once a write has failed, the
// Service is treated as missing.
func (t *Target) replaceDeleted() {
	s := t.status()
	if s.Weight == nil || t.seen.Problem != "" || !t.seen.HasService || t.seen.OtherRelease != "" {
		return
	}
	t.seen.Stable = cmp.Or(t.seen.Stable, t.stableSide().label)
	if s.NewServiceReady {
		t.seen.New = cmp.Or(t.seen.New, t.newSide().label)
	}
}

// lacksService reports whether a side that must take requests has no Service for them. The user's Service is then the only
// one that reaches enough pods.
func (t *Target) lacksService(stable, fresh side) bool {
	needsNew := t.status().AllowedWeight > 0 && fresh.label != nil && t.leastWeight(stable) > 0
	return !stable.listable() || needsNew && !fresh.listable()
}

func (t *Target) labelOf(pod target.Pod) target.PodLabel {
	if pod.Canary {
		return target.PodLabel{Key: api.LabelCanary, Value: "true"}
	}
	return target.PodLabel{Key: t.pods.HashLabel, Value: pod.Hash}
}

// isReady reports whether a pod is an endpoint of its Services, which does not wait for minReadySeconds.
func isReady(pod target.Pod) bool {
	return (pod.Available || !pod.AvailableAt.IsZero()) && !pod.NodeDown
}

// knownAt is when proxies can be relied on to know n of a side's ready pods, or all if it has fewer. Endpoints can take
// longer to reach a proxy than weights do. The second is added because a pod's times are rounded down.
func (t *Target) knownAt(s side, n int32) time.Time {
	n = min(n, s.ready())
	if n <= 0 {
		return time.Time{}
	}
	return s.readySince[n-1].Add(t.settle() + time.Second)
}

// leastWeight is the percentage of requests that the ready stable pods cannot carry. Size 10, 2 of them, and
// maxUnavailable 1: they carry 30%, as much each as in the workload's own rolling update, which leaves 70.
func (t *Target) leastWeight(stable side) int32 {
	size := int64(t.pods.Size)
	switch {
	case size == 0:
		return 0
	case stable.ready() == 0:
		return 100
	}
	return int32(max(size-int64(stable.ready()+t.pods.MayLack()), 0) * 100 / size)
}
