package view

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// Policy is a policy as one entry of a list.
type Policy struct {
	Namespace, Name string
	State           State
	Message         string
	// Covers names its workloads, or says how it chooses them.
	Covers string
	// Class is such as "Class standard", or empty.
	Class string
}

// PolicyOf describes a policy.
func PolicyOf(policy *api.ReleasePolicy) Policy {
	conditions := policy.Status.Conditions
	p := Policy{
		Namespace: policy.Namespace, Name: policy.Name, Message: cmp.Or(policy.Status.Message, "Waiting for the operator"),
		State: State{cmp.Or(policy.Status.Summary.State, string(api.StatePending)), MarkRunning},
	}
	switch {
	case meta.IsStatusConditionTrue(conditions, api.ConditionStalled):
		p.State.Mark = MarkFailed
	case meta.IsStatusConditionTrue(conditions, api.ConditionWaiting), meta.IsStatusConditionTrue(conditions, api.ConditionMisconfigured), policy.Spec.Suspend:
		p.State.Mark = MarkWaiting
	case meta.IsStatusConditionTrue(conditions, api.ConditionReady):
		p.State.Mark = MarkPassed
	}
	var names []string
	for _, target := range policy.Spec.Targets {
		names = append(names, target.String())
	}
	p.Covers = phrase.FirstFew(names)
	if len(names) == 0 {
		p.Covers = selected("workloads", policy.Spec.Selector)
	}
	if policy.Spec.ClassName != "" {
		requiredBy := ""
		if policy.Required() {
			requiredBy = policy.ManagedBy()
		}
		p.Class = classOf(policy.Spec.ClassName, requiredBy)
	}
	return p
}

// Freeze is what a freeze's spec says, in words.
type Freeze struct {
	Reason, Covers string
	// Windows has a line for each window of a freeze that recurs.
	Windows []string
}

// FreezeOf describes a freeze.
func FreezeOf(freeze *api.ReleaseFreeze) Freeze {
	f := Freeze{Reason: freeze.Spec.Reason, Covers: selected("workloads", freeze.Spec.Selector) + " in " + selected("namespaces", freeze.Spec.NamespaceSelector)}
	for _, w := range freeze.Spec.Windows {
		f.Windows = append(f.Windows, fmt.Sprintf("Starts on the schedule %q (%s), and lasts %s", w.Cron, cmp.Or(w.TimeZone, "UTC"), w.Duration))
	}
	return f
}

// selected is such as "all workloads", or "workloads with tier=web".
func selected(things string, selector *api.Selector) string {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return "all " + things
	}
	return things + " with " + metav1.FormatLabelSelector(selector.LabelSelector())
}
