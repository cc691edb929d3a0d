package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Selector is a Kubernetes label selector with limits on its size. An empty one matches everything.
//
// +structType=atomic
type Selector struct {
	// matchLabels lists labels that an object must have, for example `{tier: web}`. No key may start with
	// kiln.dev/.
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.size() <= 317 && !key.startsWith('kiln.dev/'))",message="a key has 317 characters at most, and is not one of Kiln's own"
	// +optional
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// matchExpressions lists requirements that an object's labels must all meet.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	MatchExpressions []Requirement `json:"matchExpressions,omitempty"`
}

// Requirement is a condition on one label, such as `{key: tier, operator: In, values: [web, api]}`.
//
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)",message="In and NotIn need values, and Exists and DoesNotExist take none",fieldPath=".values"
type Requirement struct {
	// key is the key of the label. It may not start with kiln.dev/.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('kiln.dev/')",message="cannot be one of Kiln's own labels"
	Key string `json:"key"`

	// operator is In, NotIn, Exists or DoesNotExist.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// values lists the label values for the operators In and NotIn.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Values []LabelValue `json:"values,omitempty"`
}

// Matches reports whether labels meet the selector.
func (s *Selector) Matches(labels map[string]string) bool {
	return NodeSelector(s.MatchLabels).Matches(labels) && !slices.ContainsFunc(s.MatchExpressions, func(r Requirement) bool {
		value, found := labels[r.Key]
		if len(r.Values) > 0 {
			found = found && slices.Contains(r.Values, LabelValue(value))
		}
		return found != (r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists)
	})
}

func (s *Selector) matchesOrNil(labels map[string]string) bool { return s == nil || s.Matches(labels) }

// LabelSelector is the selector in Kubernetes' own type.
func (s *Selector) LabelSelector() *metav1.LabelSelector {
	converted := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for key, value := range s.MatchLabels {
		converted.MatchLabels[key] = string(value)
	}
	for _, r := range s.MatchExpressions {
		requirement := metav1.LabelSelectorRequirement{Key: r.Key, Operator: r.Operator}
		for _, value := range r.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		converted.MatchExpressions = append(converted.MatchExpressions, requirement)
	}
	return converted
}
