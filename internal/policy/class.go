package policy

import (
	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
)

// WithClass is a policy with the strategy that its releases would get from its own and its class's. With an error, it is
// the policy as it is.
func WithClass(policy *api.ReleasePolicy, c class.Class) (*api.ReleasePolicy, error) {
	if policy.Spec.ClassName == "" {
		return policy, nil
	}
	if err := c.Err(); err != nil {
		return policy, err
	}
	strategy, err := c.Merge(policy.Spec.Strategy)
	if err != nil {
		return policy, c.Conflict(err)
	}
	merged := *policy
	merged.Spec.Strategy = strategy
	return &merged, nil
}

// ClassChanged reports whether a policy's class is not the one that its status describes.
func ClassChanged(policy *api.ReleasePolicy, c class.Class) bool {
	return !equality.Semantic.DeepEqual(policy.Status.Class, statusOfClass(c))
}

func statusOfClass(c class.Class) *api.PolicyClass {
	if c.Name == "" || c.Err() != nil {
		return nil
	}
	return &api.PolicyClass{Name: c.Name, Strategy: *c.Strategy.DeepCopy()}
}

// classFault holds every change. A class that is missing may only be late, as a Secret may.
func (p *pass) classFault() Fault {
	if p.seen.Class.Missing {
		return Fault{Reason: api.ReasonMissingDependency, Message: p.classErr.Error(), Since: p.seen.Since}
	}
	return Fault{Reason: api.ReasonInvalidStrategy, Message: p.classErr.Error()}
}
