package promise

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

var everything = intstr.FromString("100%")

// scaled resolves a number, or a percentage of a total. Without a value it is 0.
func scaled(value *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	return n
}

// replicasFor returns a batch's count for a target, or nil if the batch does not move it.
func replicasFor(batch api.Batch, target api.TargetRef) *intstr.IntOrString {
	count := intstr.ValueOrDefault(batch.Replicas, everything)
	if batch.Replicas == nil && batch.Weight != nil {
		count = new(intstr.FromString(fmt.Sprintf("%d%%", *batch.Weight)))
	}
	if len(batch.Targets) == 0 {
		return count
	}
	for _, picked := range batch.Targets {
		if picked.Name == target.Name && picked.Cluster == "" && (picked.Kind == "" || picked.Kind == target.Kind) {
			return intstr.ValueOrDefault(picked.Replicas, *count)
		}
	}
	return nil
}

// begun returns the listed batches that have begun, and how many of the rest have, with their size.
func begun(r *api.BatchRelease) (listed []api.Batch, more int, step *intstr.IntOrString) {
	strategy, count := r.EffectiveStrategy(), int(r.Status.BegunBatches)
	listed, step = strategy.Batches[:min(count, len(strategy.Batches))], &everything
	if strategy.Rest != nil {
		step = intstr.ValueOrDefault(strategy.Rest.BatchSize, everything)
	}
	return listed, count - len(listed), step
}

// allowance is how many of size pods the begun batches may have done.
func allowance(r *api.BatchRelease, target api.TargetRef, size int) int {
	listed, more, step := begun(r)
	done := 0
	for _, batch := range listed {
		count := share(replicasFor(batch, target), size)
		if replicasFor(batch, target) != nil && (batch.Weight != nil && *batch.Weight > 0 || len(batch.Match) > 0 || batch.Mirror > 0) {
			count = max(count, 1) // Requests need a pod.
		}
		if batch.NodeSelector != nil {
			count += done // An upper bound: nodes are not recorded.
		}
		done = max(done, count)
	}
	return min(size, done+more*share(step, size))
}

// share is the pods that a count comes to. Below 100%, one of two or more stays.
func share(count *intstr.IntOrString, size int) int {
	if count != nil && count.Type == intstr.String && *count != everything && size >= 2 {
		return min(scaled(count, size, true), size-1)
	}
	return scaled(count, size, true)
}

// sizeRange is the least and the greatest size that the begun batches of a Scale may ask for.
func sizeRange(r *api.BatchRelease, target api.Target, start int) (least, greatest int) {
	end := max(start-len(target.Pods), 0)
	for _, batch := range r.EffectiveStrategy().Batches {
		if replicas := replicasFor(batch, target.TargetRef); replicas != nil && replicas.Type == intstr.Int {
			end = replicas.IntValue()
		}
	}
	if target.Replicas != nil {
		end = int(*target.Replicas)
	}
	towardsEnd := func(from, by int) int { return max(from-by, min(end, from+by)) }
	way := func(from int) int { return max(end-from, from-end) }

	listed, more, step := begun(r)
	sizes := []int{start}
	for _, batch := range listed {
		if replicas := replicasFor(batch, target.TargetRef); replicas != nil && replicas.Type == intstr.Int {
			sizes = append(sizes, replicas.IntValue())
		} else if replicas != nil {
			sizes = append(sizes, towardsEnd(start, scaled(replicas, way(start), true)))
		}
	}
	last := sizes[len(sizes)-1]
	sizes = append(sizes, towardsEnd(last, more*scaled(step, max(way(start), way(last)), true)))
	return slices.Min(sizes), slices.Max(sizes)
}
