package statefulset

import (
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
)

// slot is one of a StatefulSet's ordinals. A partition counts slots, from the first.
type slot struct {
	// pod is nil if the slot's pod is missing or terminating.
	pod *workload.Pod
	// ordinal is the number in the name of its pod.
	ordinal int32
}

func ordinal(pod workload.Pod) int32 {
	if n := workload.Number(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:]); n != nil {
		return *n
	}
	return -1
}

// afterReserved is the first ordinal from n on that is not reserved. An entry is a number or a range such as 3-5.
func (d *driver) afterReserved(n int32) int32 {
	for moved := true; moved; {
		moved = false
		for _, entry := range d.Spec.ReserveOrdinals {
			first, last, isRange := strings.Cut(entry.String(), "-")
			if !isRange {
				last = first
			}
			if from, to := workload.Number(first), workload.Number(last); from != nil && to != nil && *from <= n && n <= *to && *to < api.PartitionAll {
				n, moved = *to+1, true
			}
		}
	}
	return n
}

func (d *driver) slots() []slot {
	pods := map[int32]*workload.Pod{}
	for i, pod := range d.state.All {
		if !pod.Terminating {
			pods[ordinal(pod)] = &d.state.All[i]
		}
	}
	slots := make([]slot, d.state.Size)
	n := d.Spec.Ordinals.Start
	if d.advanced && d.state.Count(func(pod workload.Pod) bool { return ordinal(pod) < n }) > 0 {
		// Kruise stores the field but, unless a feature gate is on, counts from zero.
		n = 0
	}
	for i := range slots {
		n = d.afterReserved(n)
		slots[i] = slot{pod: pods[n], ordinal: n}
		n++
	}
	return slots
}

// partitionPlan is how a StatefulSet gets to a goal.
//
// The partition opens slots from the top. But a controller that goes in order stops at the first broken
// pod, wherever that is. Above the partition it is enough to evict that pod. Below it Kiln repairs: for as long as it
// takes to replace that one pod, it makes the template the revision that pods below the partition are made on.
// Size 10, a batch of 2, pod 3 broken: a partition of 3 would let 7 pods go, so pod 3 is repaired and then pod 9 updated.
type partitionPlan struct {
	partition int32
	repair    bool
	evict     []workload.Pod
	missing   int32
}

func (d *driver) planPartition(goal target.Goal) partitionPlan {
	slots := d.slots()
	rolling := d.Spec.UpdateStrategy.RollingUpdate
	updated := func(s slot) bool {
		return s.pod != nil && s.pod.Revision == d.state.Revision && !slices.Contains(goal.Revert, s.pod.Name)
	}
	broken := func(s slot) bool {
		return s.pod != nil && !s.pod.Ready && !updated(s) && (!s.pod.Updating || s.pod.Failing())
	}

	var plan partitionPlan
	// inFlight counts the missing pods that are coming back new.
	var done, inFlight int32
	for i, s := range slots {
		switch {
		case updated(s):
			done++
		case s.pod == nil:
			plan.missing++
			// A controller that goes in order never gets to a slot beyond a broken pod.
			if int32(i) >= rolling.Partition && (!d.state.Ordered || !slices.ContainsFunc(slots[:i], broken)) {
				inFlight++
			}
		}
	}
	quota := max(min(goal.New, d.state.Size)-done, 0)
	if goal.Halt {
		quota = 0
	}
	// partitionFor is the partition that lets some more pods be updated.
	partitionFor := func(more int32) int32 {
		p := int32(len(slots))
		if rolling.UnorderedUpdate != nil {
			return p - done - more
		}
		for ; p > 0 && (more > 0 || updated(slots[p-1])); p-- {
			if !updated(slots[p-1]) {
				more--
			}
		}
		return p
	}
	plan.partition = partitionFor(quota)

	if rolling.UnorderedUpdate == nil && quota > 0 {
		firstBroken := slices.IndexFunc(slots[:plan.partition], broken)
		firstMissing := slices.IndexFunc(slots, func(s slot) bool { return s.pod == nil })
		repairing := d.Status.CurrentRevision == d.Status.UpdateRevision && d.state.Revision != d.state.Stable
		refilling := firstMissing >= 0 && (!d.state.Ordered || firstBroken < 0 || firstMissing < firstBroken)
		switch ending := d.endingIn(slots[:plan.partition]); {
		case ending != nil && (repairing || ending.LastEvicted):
			// The pod under repair is terminating. In parallel, every missing pod comes back at once, so the batch must cover all.
			plan.partition, plan.repair = partitionFor(inFlight), d.endsSoon(*ending) && (d.state.Ordered || plan.missing <= quota)
		case repairing && refilling && int32(firstMissing) < plan.partition:
			// It has gone, and has yet to be made again.
			plan.partition, plan.repair = partitionFor(inFlight), true
		case firstBroken >= 0 && quota > inFlight:
			// Any pod that is made during a repair is new, so it starts only once none is being made.
			plan.partition, plan.repair = partitionFor(inFlight), !refilling && !slots[firstBroken].pod.AvailableSoon
			if plan.repair {
				plan.evict = append(plan.evict, *slots[firstBroken].pod)
			}
		}
	}
	// Kruise replaces broken pods itself where it need not go in order, and may do so in place.
	if !plan.repair && quota > 0 && (d.state.Ordered || !d.advanced) {
		for _, s := range slots[plan.partition:] {
			if broken(s) {
				plan.evict = append(plan.evict, *s.pod)
			}
		}
	}
	if d.wouldTakeTooMany(slots[plan.partition:], updated) {
		plan.partition = partitionFor(0)
	}
	atRest := d.state.Revision == d.state.Stable && d.Status.CurrentRevision == d.Status.UpdateRevision && len(d.state.Outdated()) == 0
	// Halted at size 10 with 2 new pods, the partition stays 8, so that a new pod which is lost comes back new. But if
	// one of them fails, it is shut: growing to 12 must not add 2 pods of a version that fails.
	failing := goal.Halt && d.state.Revision != d.state.Stable && slices.ContainsFunc(slots, func(s slot) bool {
		return updated(s) && (s.pod.Failing() || s.pod.Restarts.Count > 0)
	})
	// Scaled from 10 to 4 with 2 new pods, the partition would be 2, and all 6 pods that come back would be new.
	shrunk := goal.Shrunk && quota == 0
	if plan.partition == d.state.Size || atRest || failing || shrunk {
		plan.partition = api.PartitionAll
	}
	return plan
}

// wouldTakeTooMany reports whether opening some slots on the way back would exceed maxUnavailable. In parallel, Kubernetes' controller
// replaces the highest pod without a look at those below. Pod 1 serves and pod 0 waits for traffic: so pod 0 is replaced first,
// which takes no open partition, since every pod is made on the stable template by now.
func (d *driver) wouldTakeTooMany(open []slot, updated func(slot) bool) bool {
	if d.state.Ordered || d.advanced || d.state.Revision != d.state.Stable || d.Status.CurrentRevision != d.Status.UpdateRevision {
		return false
	}
	var out int32
	for _, s := range open {
		switch {
		case s.pod == nil, !s.pod.Ready && (!updated(s) || s.pod.Created.After(d.releaseCreated)):
			out++
		case !updated(s) && out >= d.state.MaxUnavailable:
			return true
		}
	}
	return false
}
