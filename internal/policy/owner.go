package policy

import (
	"cmp"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Wants reports whether a policy names or matches a workload.
func Wants(policy *api.ReleasePolicy, ref api.TargetRef, labels map[string]string) bool {
	if policy.DeletionTimestamp != nil {
		return false
	}
	if policy.Spec.Selector != nil {
		return policy.Spec.Selector.Matches(labels)
	}
	return slices.ContainsFunc(policy.Spec.Targets, ref.Same)
}

// LeavesOut reports whether a policy's selector must pass over a workload, as its author has no rights on that kind.
func LeavesOut(policy *api.ReleasePolicy, ref api.TargetRef) bool {
	_, limited := policy.Annotations[api.AnnotationWithoutKruise]
	return limited && policy.Spec.Selector != nil && ref.GroupKind().Group == api.GroupKruise
}

// rank is lowest for the policy with the best claim: that of a required cluster policy, then a namespace's own, and then
// that of any other cluster policy.
func rank(policy *api.ReleasePolicy) int {
	switch {
	case policy.Required():
		return 0
	case policy.ManagedBy() == "":
		return 1
	}
	return 2
}

// claimants are the policies that want the workload, the owner first. A cluster policy gives way to a better claim in
// silence, and so is not among them. A namespace's own stays, to report that it has no effect.
func (w Workload) claimants() []*api.ReleasePolicy {
	all := slices.DeleteFunc(slices.Clone(w.Policies), func(p *api.ReleasePolicy) bool { return LeavesOut(p, w.Ref) })
	lacks := func(p *api.ReleasePolicy) int {
		if p.Name == w.Labels[api.LabelPolicy] {
			return 0
		}
		return 1
	}
	slices.SortFunc(all, func(a, b *api.ReleasePolicy) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(lacks(a), lacks(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	if len(all) == 0 {
		return nil
	}
	best := rank(all[0])
	return slices.DeleteFunc(all, func(p *api.ReleasePolicy) bool { return p.ManagedBy() != "" && rank(p) > best })
}

// OwningPolicy names the policy that the workload belongs to. Of those with the best claim, it is the one that has it
// already, or else the oldest.
func (w Workload) OwningPolicy() string {
	if claimants := w.claimants(); len(claimants) > 0 {
		return claimants[0].Name
	}
	return ""
}

// WantedBy reports whether a policy has the workload, or would but for a conflict.
func (w Workload) WantedBy(policy string) bool {
	return slices.ContainsFunc(w.claimants(), func(p *api.ReleasePolicy) bool { return p.Name == policy })
}

// OwnerAmong returns the policy of a namespace that has a workload with these labels or is going to, or nil.
func OwnerAmong(policies []*api.ReleasePolicy, ref api.TargetRef, labels map[string]string) *api.ReleasePolicy {
	wanting := slices.DeleteFunc(slices.Clone(policies), func(p *api.ReleasePolicy) bool { return !Wants(p, ref, labels) })
	if claimants := (Workload{Ref: ref, Labels: labels, Policies: wanting}).claimants(); len(claimants) > 0 {
		return claimants[0]
	}
	return nil
}
