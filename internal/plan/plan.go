// Package plan is the batch arithmetic: from a strategy and the targets' sizes to the pods due in each batch.
package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// AnySize is larger than any workload.
const AnySize = 1 << 20

// Target is what the arithmetic needs to know of a workload.
type Target struct {
	Ref api.TargetRef
	// Size is the pods to divide. For Scale it is the starting size.
	Size int32
	// LeftAlone is the pods that are done from the start, so that the batches divide the others.
	LeftAlone int32
	// Final is the size that a Scale ends at; see FinalSize.
	Final int32
	// Nodes has the labels of each node of a DaemonSet.
	Nodes []map[string]string
}

// Batch is one batch, listed or implied.
type Batch struct {
	Number   int32
	Implicit bool
	Bake     time.Duration
	Gates    []api.Gate
	Nodes    api.NodeSelector
	// Match and Mirror are for the targets that the batch moves, and that have routing.
	Match  []api.RequestMatch
	Mirror int32
	// Steps has an entry for each target.
	Steps []Step
}

// Step is a target's part in a batch.
type Step struct {
	// Moves is false if the batch leaves this target out.
	Moves bool
	// Due is the pods done once the batch is. For Scale it is the size.
	Due int32
	// Limit is the most that Due can come to in a batch with a node selector, where the count
	// depends on which nodes the earlier batches took. Otherwise it equals Due.
	Limit int32
	// MaxInFlight is the window, or zero for none.
	MaxInFlight int32
	// Weight is the percentage of requests for the new pods, if the target has routing.
	Weight int32
}

// Plan is all batches of a release at given sizes. Implied batches are computed on demand, as there
// may be one for each pod.
type Plan struct {
	strategy api.Strategy
	scale    bool
	targets  []Target
	// picks has, for each listed batch, each target's entry in it, or nil.
	picks  [][]*api.BatchTarget
	listed []Batch
	// partial says, for each target, that the last listed batch to move it is not meant to complete it. Size 4: the
	// batches "1, 100%" and "1, 4" are meant to. "1, 5", and "4" alone, only happen to take every pod.
	partial []bool
	// routed says, for each target, that its requests are split.
	routed       []bool
	begun, total int32
}

// New makes the plan. It has at least `begun` batches, since those are never renumbered. It fails
// if a batch names a target that the release does not have.
func New(action api.Action, strategy api.Strategy, targets []Target, begun int32) (Plan, error) {
	p := Plan{strategy: strategy, scale: action == api.ActionScale, targets: targets, begun: begun}
	refs := make([]api.TargetRef, len(targets))
	for i, t := range targets {
		refs[i] = t.Ref
	}
	for _, ref := range refs {
		p.routed = append(p.routed, strategy.ServiceOf(ref, refs) != "")
	}
	for n, listed := range strategy.Batches {
		picks, err := pick(listed, n, refs)
		if err != nil {
			return Plan{}, err
		}
		p.picks = append(p.picks, picks)
	}
	p.divide()
	return p, nil
}

// divide works out the listed batches, and how many follow them.
func (p *Plan) divide() {
	targets := p.targets
	p.listed, p.partial = nil, make([]bool, len(targets))
	reached := make([][]bool, len(targets))
	for n, listed := range p.strategy.Batches {
		before := p.Batch(int32(n))
		batch := Batch{Number: int32(n + 1), Bake: listed.Bake.Or(0), Gates: listed.Gates, Nodes: listed.NodeSelector, Match: listed.Match, Mirror: listed.Mirror}
		for i := range targets {
			step := Step{Due: before.Steps[i].Due, Limit: before.Steps[i].Due, Weight: before.Steps[i].Weight}
			if own := p.picks[n][i]; own != nil {
				replicas := p.Asked(int32(n+1), i)
				exact := replicas.Type == intstr.Int && replicas.IntVal == targets[i].Size && step.Due > 0
				step, p.partial[i] = p.step(i, replicas, own.MaxInFlight, step.Due), *replicas != whole && !exact
				if len(listed.NodeSelector) > 0 {
					onNodes := reach(targets[i], listed.NodeSelector, step.Limit, &reached[i])
					step.Due = max(before.Steps[i].Due, min(step.Due, onNodes))
				}
				if p.routed[i] {
					step = p.withWeight(i, before.Steps[i], step, listed)
					p.partial[i] = p.partial[i] || step.Weight < 100
				}
			}
			batch.Steps = append(batch.Steps, step)
		}
		p.listed = append(p.listed, batch)
	}
	var rest int32
	for i := range targets {
		rest = max(rest, p.restBatches(i))
	}
	p.total = max(int32(len(p.listed))+rest, p.begun, 1)
}

// Resized is the plan that the same strategy gives at other sizes.
func (p Plan) Resized(size func(target int) int32) Plan {
	p.targets = slices.Clone(p.targets)
	for i := range p.targets {
		p.targets[i].Size = size(i)
	}
	p.divide()
	return p
}

// WithAtLeast is the plan with batches added at its end, if it has fewer than total. They move no further pod.
func (p Plan) WithAtLeast(total int32) Plan {
	p.total = max(p.total, total)
	return p
}

// Total is the number of batches.
func (p Plan) Total() int32 { return p.total }

// Batch returns the batch with a number. Batch 0 is the state before the first.
func (p Plan) Batch(number int32) Batch {
	if number >= 1 && int(number) <= len(p.listed) {
		return p.listed[number-1]
	}
	batch := Batch{Number: number, Implicit: true}
	if rest := p.strategy.Rest; rest != nil && number > 0 {
		batch.Bake, batch.Gates = rest.Bake.Or(0), rest.Gates
	}
	for i := range p.targets {
		step := Step{Due: p.start(i)}
		if number > 0 {
			further := int64(int(number)-len(p.listed)) * int64(p.restStep(i))
			step = Step{Moves: true, Due: towards(p.afterListed(i), p.end(i), further), MaxInFlight: p.window(i, nil)}
			if p.routed[i] {
				step.Weight = p.share(i, step.Due, number < p.Last(i))
			}
		}
		step.Limit = step.Due
		batch.Steps = append(batch.Steps, step)
	}
	return batch
}

// Asked is the replicas that a listed batch gives for a target, or nil if it leaves the target out.
func (p Plan) Asked(number int32, target int) *intstr.IntOrString {
	own := p.picks[number-1][target]
	if own == nil {
		return nil
	}
	listed := p.strategy.Batches[number-1]
	return cmp.Or(own.Replicas, listed.Replicas, podsForWeight(listed), &whole)
}

// First is the number of the first batch that moves a target, or one past the end if none does.
func (p Plan) First(target int) int32 {
	if n := slices.IndexFunc(p.listed, func(b Batch) bool { return b.Steps[target].Moves }); n >= 0 {
		return int32(n + 1)
	}
	return int32(len(p.listed) + 1)
}

// Last is the number of the batch that completes a target.
func (p Plan) Last(target int) int32 {
	if rest := p.restBatches(target); rest > 0 {
		return int32(len(p.listed)) + rest
	}
	for _, batch := range slices.Backward(p.listed) {
		if batch.Steps[target].Moves {
			return batch.Number
		}
	}
	return p.total
}

func (p Plan) step(i int, replicas, maxInFlight *intstr.IntOrString, before int32) Step {
	t := p.targets[i]
	var due int32
	switch {
	case !p.scale:
		due = max(before, p.start(i)+done(replicas, t.Size-p.start(i)))
	case replicas.Type == intstr.Int:
		due = replicas.IntVal
	default:
		due = towards(t.Size, t.Final, int64(Count(replicas, distance(t.Size, t.Final))))
	}
	return Step{Moves: true, Due: due, Limit: due, MaxInFlight: p.window(i, maxInFlight)}
}

func (p Plan) window(i int, own *intstr.IntOrString) int32 {
	value := cmp.Or(own, p.strategy.MaxInFlight)
	if value == nil {
		return 0
	}
	return max(Count(value, max(p.targets[i].Size, p.end(i))), 1)
}

func (p Plan) start(i int) int32 {
	if p.scale {
		return p.targets[i].Size
	}
	return min(p.targets[i].LeftAlone, p.targets[i].Size)
}

func (p Plan) end(i int) int32 {
	if p.scale {
		return p.targets[i].Final
	}
	return p.targets[i].Size
}

func (p Plan) afterListed(i int) int32 { return p.Batch(int32(len(p.listed))).Steps[i].Due }

func (p Plan) restStep(i int) int32 {
	if p.strategy.Rest == nil || p.strategy.Rest.BatchSize == nil {
		return max(distance(p.afterListed(i), p.end(i)), 1)
	}
	size := p.strategy.Rest.BatchSize
	if size.Type == intstr.String && percent(size) == 100 {
		return max(distance(p.afterListed(i), p.end(i)), 1)
	}
	if p.scale {
		return max(Count(size, distance(p.start(i), p.end(i))), 1)
	}
	return max(done(size, distance(p.start(i), p.end(i))), 1)
}

func (p Plan) restBatches(i int) int32 {
	step := p.restStep(i)
	n := (distance(p.afterListed(i), p.end(i)) + step - 1) / step
	if n == 0 && (p.endsInCanary(i) || p.endsSplit(i)) {
		return 1
	}
	return n
}

// endsInCanary reports whether the listed batches are all for the canary, because the last is partial.
// On a small Deployment they may come to all its pods, and one more batch must then update the real one.
func (p Plan) endsInCanary(i int) bool {
	return p.strategy.Style == api.StyleCanary && p.targets[i].Size > 0 && p.partial[i]
}

// reach counts the nodes that are surely done once a batch with a selector has taken all that it
// can. reached remembers the nodes of earlier batches that no count limited.
func reach(t Target, selector api.NodeSelector, limit int32, reached *[]bool) int32 {
	if *reached == nil {
		*reached = make([]bool, len(t.Nodes))
	}
	var n int32
	for i, labels := range t.Nodes {
		matches := selector.Matches(labels)
		if matches || (*reached)[i] {
			n++
		}
		if matches && limit == t.Size {
			(*reached)[i] = true
		}
	}
	return n
}
