package plan

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Routed reports whether a target's requests are split, so that its steps have weights.
func (p Plan) Routed(target int) bool { return p.routed[target] }

// podsForWeight is the replicas of a batch that gives only a weight, or nil if it has no weight.
func podsForWeight(listed api.Batch) *intstr.IntOrString {
	if listed.Weight == nil {
		return nil
	}
	return new(intstr.FromString(fmt.Sprintf("%d%%", *listed.Weight)))
}

// withWeight gives a step of a listed batch its weight, and sees to it that each side that gets requests has a pod.
func (p Plan) withWeight(i int, before, step Step, listed api.Batch) Step {
	size := p.targets[i].Size
	if p.noOldPod(i, before) {
		step.Weight = 100
		return step
	}
	if listed.Weight != nil && *listed.Weight > 0 || len(listed.Match) > 0 || listed.Mirror > 0 {
		step.Due = max(step.Due, min(size, 1))
	}
	if listed.Weight == nil {
		step.Weight = p.share(i, step.Due, p.partial[i] || step.Due < size)
	} else {
		step.Weight = *listed.Weight
	}
	if p.replaces() && step.Weight < 100 {
		step.Due = min(step.Due, max(size-1, 0))
	}
	step.Limit = step.Due
	return step
}

// replaces reports whether each new pod takes the place of an old one. Surge and Canary keep the old pods that requests need.
func (p Plan) replaces() bool {
	return p.strategy.Style != api.StyleSurge && p.strategy.Style != api.StyleCanary
}

// noOldPod reports whether a step leaves a target with new pods alone, so that no later batch can have a lower weight.
func (p Plan) noOldPod(i int, step Step) bool {
	size := p.targets[i].Size
	return size > 0 && step.Due == size && (p.replaces() || p.strategy.Style == api.StyleSurge && step.Weight == 100)
}

// share is the default weight. Pods of a canary come on top of the size, so 1 beside 4 is 20%.
func (p Plan) share(i int, due int32, beforeLast bool) int32 {
	all := p.targets[i].Size
	if p.strategy.Style == api.StyleCanary && beforeLast {
		all += due
	}
	return Share(due, all)
}

// Share is some pods as a percentage of all. It is 0 only for none, and 100 only for all.
func Share(some, all int32) int32 {
	switch {
	case some >= all:
		return 100
	case some == 0:
		return 0
	}
	return int32(max(int64(some)*100/int64(all), 1))
}

// endsSplit reports whether the listed batches leave the old pods some requests, so that one more must follow.
func (p Plan) endsSplit(i int) bool {
	return p.routed[i] && len(p.listed) > 0 && p.listed[len(p.listed)-1].Steps[i].Weight < 100
}

// Load is how many times its usual requests each stable pod and each new pod of a target gets in a batch. Size 10, with
// 1 new pod at weight 50: the new pod gets 5 times as many. Mirrored requests count; those of a match cannot be told.
// countsSurge is the target's trait: with the style Surge, it keeps its old pods only beside a whole set of new ones.
func (p Plan) Load(number int32, target int, countsSurge bool) (onStable, onNew float64) {
	step, size := p.Batch(number).Steps[target], p.targets[target].Size
	weight := float64(step.Weight) / 100
	if step.Due > 0 {
		onNew = (weight + float64(p.Batch(number).Mirror)/100) * float64(size) / float64(step.Due)
	}
	onStable = 1 - weight
	if (p.replaces() || countsSurge && p.strategy.Style == api.StyleSurge) && size > step.Due {
		onStable *= float64(size) / float64(size-step.Due)
	}
	return onStable, onNew
}

// PodsFor is the most pods out of size whose Share is no more than a weight: 1 of 3 for 33, and none of 4 for 1.
func PodsFor(weight, size int32) int32 {
	if weight == 0 || size == 0 {
		return 0
	}
	return int32(min(((int64(weight)+1)*int64(size)-1)/100, int64(size)))
}

// WithoutRouting is a strategy for a release that splits no requests. It has the same batches, and one that gave only a
// weight has that percentage of the pods.
func WithoutRouting(strategy api.Strategy) api.Strategy {
	strategy.Routing, strategy.Batches = nil, slices.Clone(strategy.Batches)
	for i := range strategy.Batches {
		batch := &strategy.Batches[i]
		batch.Replicas = cmp.Or(batch.Replicas, podsForWeight(*batch))
		batch.Weight, batch.Match, batch.Mirror = nil, nil, 0
	}
	return strategy
}
