package draft

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

const maxBatches = 100

// Gated ends the text of a loss for which a gate stands in.
const Gated = "; a gate waits for approval in its place"

// Policy is a ReleasePolicy in the making.
type Policy struct {
	api.ReleasePolicySpec
	Meta metav1.ObjectMeta
	// Beside has the other objects that the policy needs.
	Beside []Object
	// origins has the field that each batch came from.
	origins []source.Place
}

// NewPolicy begins the policy that takes the place of an object.
func NewPolicy(meta source.Metadata) *Policy {
	p := &Policy{Meta: meta.Carry()}
	if len(p.Meta.Name) > validation.LabelValueMaxLength {
		meta.Name.Refuse("a policy's name has at most %d characters", validation.LabelValueMaxLength)
	}
	return p
}

// Add appends a batch, and returns its number.
func (p *Policy) Add(from source.Place, batch api.Batch) int32 {
	if p.Last() == maxBatches {
		from.Refuse("would be batch %d, and a policy lists at most %d", maxBatches+1, maxBatches)
	}
	p.Strategy.Batches, p.origins = append(p.Strategy.Batches, batch), append(p.origins, from)
	return p.Last()
}

// Last is the number of the last batch so far.
func (p *Policy) Last() int32 { return int32(len(p.Strategy.Batches)) }

// Batch returns the batch with a number.
func (p *Policy) Batch(number int32) *api.Batch { return &p.Strategy.Batches[number-1] }

// From lists the numbers of the batches from one on.
func (p *Policy) From(first int32) (numbers []int32) {
	for n := first; n <= p.Last(); n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// Gate gives some batches a gate.
func (p *Policy) Gate(gate api.Gate, numbers ...int32) {
	for _, n := range numbers {
		batch := p.Batch(n)
		batch.Gates = slices.DeleteFunc([]api.Gate{api.GateStart, api.GateTraffic, api.GateFinish}, func(g api.Gate) bool {
			return g != gate && !slices.Contains(batch.Gates, g)
		})
	}
}

// Objects returns the policy after the objects that it needs. Without routing, weights become shares of the pods.
func (p *Policy) Objects() []Object {
	if p.Strategy.Routing == nil {
		p.weightsToPods()
	}
	p.loseStepsBack()
	return append(p.Beside, NewObject(api.GroupVersion, "ReleasePolicy", p.Meta, p.ReleasePolicySpec))
}

// FollowsPods ends the text of a loss of the router.
const FollowsPods = "; requests follow the pods instead, so one new pod can get more than its weight, and new pods that " +
	"should get none wait at a Traffic gate. To keep the weights, add an HTTPRoute for the Service to the input"

// weightsToPods gives no batch a greater percentage of the pods than it had of the requests. Pods that were to get no
// requests, or only chosen ones, would now get their share, so they wait for a person first.
func (p *Policy) weightsToPods() {
	ceiling := int32(100)
	for _, n := range slices.Backward(p.From(1)) {
		batch := p.Batch(n)
		if batch.Weight == nil {
			continue
		}
		if batch.Replicas == nil {
			batch.Replicas = Percent(*batch.Weight)
		}
		if *batch.Weight > 0 {
			ceiling = *batch.Weight
		} else if pods := batch.Replicas.String(); pods != "0" && pods != "0%" {
			p.Gate(api.GateTraffic, n)
		}
		if share, ok := PercentOf(batch.Replicas); ok && share > ceiling {
			batch.Replicas = Percent(ceiling)
		}
		batch.Weight, batch.Match, batch.Mirror = nil, nil, 0
	}
}

// loseStepsBack names the steps that take the new version back, which a release of Kiln's does only by rolling back.
func (p *Policy) loseStepsBack() {
	var highest int32
	for i, batch := range p.Strategy.Batches {
		share, ok := PercentOf(batch.Replicas)
		if batch.Weight != nil {
			share, ok = *batch.Weight, true
		}
		if ok && share < highest {
			p.origins[i].Lose("goes back from %d%% to %d%%, and Kiln starts no old pods again within a release", highest, share)
		}
		highest = max(highest, share)
	}
}
