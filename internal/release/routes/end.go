package routes

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/split"
	"github.com/kiln-operator/kiln/internal/target"
)

// GoBack is the step that takes the requests from the new pods, as fast as the stable pods can carry them.
//
// While the stable pods come back, new ones leave at the workload's own pace, and the weight follows. Only the last
// has to stay until no proxy sends to it. But where the weight falls at once, as in a blue-green release, all stay:
// a proxy that is behind would otherwise send all requests to the last pod.
//
// Once going back is overdue, the gateways' reports are no longer waited for. A route that cannot be changed still is,
// since its requests would be lost.
func (t *Target) GoBack(overdue bool) Step {
	s := t.status()
	switch {
	case s == nil:
		return Step{}
	case t.unreadable() != "":
		return Step{Wait: pods.Environment(t.unreadable()), HoldsPods: t.mayUseNewPods()}
	case !t.pods.Locked() || !t.pods.Visible():
		step := t.Hold()
		step.InUse = min(t.weight(), 1)
		return step
	}
	t.replaceDeleted()
	stable, fresh, want := t.stableSide(), t.newSide(), t.asked()
	// At weight 100 no old pod may be left, and proxies must know the first that comes back before it gets requests.
	known := t.knownAt(stable, 1)
	awaitsStable := t.weight() == 100 && fresh.ready() > 0 && !t.clock.Reached(known)
	if want != nil && !awaitsStable {
		*want = split.Split{HasNew: want.HasNew, Weight: min(want.Weight, t.leastWeight(stable))}
		if want.Weight > 0 {
			t.failOver(want, stable, fresh)
		}
	}
	step := t.askOfExisting(want, seen)
	surplus := stable.ready()+fresh.ready() > t.pods.Size+t.pods.MaxSurge
	inUse := fresh.ready() > 0 && !s.Settled && t.mayUseNewPods()
	switch {
	case inUse && t.unwritten(step.Goal.Split, seen) != "":
		step.HoldsPods, step.InUse = true, 1
	case awaitsStable:
		step.HoldsPods, step.InUse, step.Wait = true, 1, learning("the stable pods", known)
	default:
		step.HoldsPods, step.InUse = inUse && !overdue && (t.weight() == 0 || surplus), min(t.weight(), 1)
	}
	return step
}

func (t *Target) weight() int32 { return ptr.Deref(t.status().Weight, 0) }

// mayUseNewPods reports whether a proxy may be sending requests to NAME-kiln-new.
func (t *Target) mayUseNewPods() bool {
	s := t.status()
	everUsed := s.NewServiceReady && (s.AllowedWeight > 0 || s.Batch > 0)
	return everUsed && (t.weight() > 0 || s.Matching || s.Mirror > 0 || !s.Settled)
}

// askOfExisting is ask for a step that adds no Service to those in use. If one that is needed is gone, the routes return to the user's.
func (t *Target) askOfExisting(want *split.Split, needs proof) Step {
	if t.seen.Stable == nil || t.seen.New == nil && t.lacksService(t.stableSide(), t.newSide()) {
		want = nil
	}
	return t.ask(want, needs)
}

// Ending says how a release ends.
type Ending struct {
	// Succeeded means that every pod is to be new. Otherwise the pods stay where they are, but for those that Leaving names.
	Succeeded bool
	Leaving   []string
	// Stopping means that someone waits for the end, so gateways' reports are not waited for. If it is Overdue too, nothing is.
	Overdue, Stopping bool
	// RefillUntil is how long pods that are missing are waited for.
	RefillUntil time.Time
}

// End is the last step: the routes return to the user's Service, and once that has settled, Kiln's Services go.
//
// Requests then follow the pods. So a release that stops half-way first gives up the new pods that its weight does not
// pay for: of 10 pods, 5 new ones may stay at weight 50, and none at weight 1.
func (t *Target) End(e Ending) Step {
	s := t.status()
	switch {
	case s == nil || t.pods.OutOfReach():
		return Step{}
	case t.unreadable() != "":
		return Step{Wait: pods.Environment(t.unreadable()), HoldsPods: s.SettledWeight != nil}
	}
	needs := seen
	if e.Stopping {
		needs = written
	}
	// A canary at weight 100 may have no stable pods left to take over from it, so it stays until the routes have returned.
	servesAll := t.usesCanary() && s.AllowedWeight == 100
	if s.Weight != nil && !e.Succeeded && (!e.Overdue || !e.Stopping) && t.pods.Locked() && !servesAll {
		if step, done := t.giveUpPods(e, needs); !done {
			return step
		}
	}
	step := t.ask(nil, needs)
	if unwritten := t.unwritten(nil, needs) != ""; unwritten || s.SettledWeight != nil {
		step.HoldsPods = (unwritten || !e.Overdue) && (e.Succeeded && t.pods.Behind() || len(e.Leaving) > 0 || t.hasCanary())
		return step
	}
	step.Goal.Stable, step.Goal.New, step.Wait = nil, nil, pods.Cause{}
	if t.seen.Stable != nil || t.seen.New != nil {
		step.Wait = t.environment("deleting Kiln's Services for " + s.Service)
	}
	return step
}

func (t *Target) hasCanary() bool {
	return slices.ContainsFunc(t.pods.Pods, func(pod target.Pod) bool { return pod.Canary })
}

// giveUpPods moves the requests from the new pods that are not to stay, and then has those replaced.
func (t *Target) giveUpPods(e Ending, needs proof) (_ Step, done bool) {
	s, size := t.status(), t.pods.Size
	if !t.pods.Visible() {
		step := t.Hold()
		step.Wait, step.HoldsPods = pods.Environment("its pods cannot be told apart yet"), true
		return step, false
	}
	// The pods that stay are the first that are ready. A StatefulSet lists its highest ordinals first, and can keep only those.
	var ready, unready, going []string
	room := size
	for _, pod := range t.pods.Pods {
		switch {
		case t.isStable(pod):
			room--
		case pod.NodeDown:
		case pod.Canary || slices.Contains(e.Leaving, pod.Name):
			going = append(going, pod.Name)
		case isReady(pod):
			ready = append(ready, pod.Name)
		default:
			unready = append(unready, pod.Name)
		}
	}
	candidates := slices.Concat(ready, unready)
	staying := max(min(plan.PodsFor(s.AllowedWeight, size), room, int32(len(candidates))), 0)
	going = append(going, candidates[staying:]...)
	if len(going) == 0 && !t.pods.CanaryLeaving {
		if room <= staying || s.AllowedWeight == 100 || t.clock.Reached(e.RefillUntil) {
			return Step{}, true
		}
		// The pod that was being replaced as the release stopped may come back new.
		step := t.Hold()
		step.Wait = pods.Environment("pods are still being made")
		return step, false
	}

	t.replaceDeleted()
	want := t.asked()
	*want = split.Split{HasNew: want.HasNew, Weight: min(want.Weight, plan.Share(staying, size))}
	t.failOver(want, t.stableSide(), t.newSide())
	step := t.askOfExisting(want, needs)
	step.HoldsPods = !s.Settled && t.mayUseNewPods()
	if !step.HoldsPods {
		step.Revert = going
		step.Wait = pods.Environment(phrase.Plural(max(len(going), 1), "new pod has", "new pods have") + " to go before requests follow the pods again" +
			phrase.Because(t.pods.Problem))
	}
	return step, false
}
