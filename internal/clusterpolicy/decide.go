// Package clusterpolicy decides for a ClusterReleasePolicy: which ReleasePolicies it should have, and what they add up to.
// It is pure.
package clusterpolicy

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/tracking"
)

// Kind is that of the owner reference on its ReleasePolicies.
const Kind = "ClusterReleasePolicy"

// Observation is the world as one pass sees it.
type Observation struct {
	Class class.Class
	// Namespaces has the labels of each namespace that Kiln works in, and that is not being deleted.
	Namespaces map[string]map[string]string
	// Policies has, by namespace, the ReleasePolicies with the name that this one gives to its own.
	Policies map[string]*api.ReleasePolicy
	// Failures has, by namespace, the writes that have been failing.
	Failures map[string]Failure
	// Shard is what the labels of this manager's policies must meet.
	Shard labels.Requirements
	// Since is when the present generation was first seen.
	Since time.Time
}

// A Failure is why a ReleasePolicy could not be written, and since when.
type Failure struct {
	Cause string
	Since time.Time
}

// Decision is what a pass should record, and then do.
type Decision struct {
	Status api.ClusterReleasePolicyStatus
	// Update has the policies as they should be, with the resource versions that were seen.
	Create, Update, Delete []*api.ReleasePolicy
	// Wake is when the decision may change with no event. Zero is never.
	Wake time.Time
}

// Decide does not change its arguments. It is not for a policy that is being deleted: the garbage collector deletes the
// ReleasePolicies of that.
func Decide(crp *api.ClusterReleasePolicy, seen Observation, now time.Time) (d Decision) {
	r := newReport(crp, seen, now)
	for _, namespace := range slices.Sorted(maps.Keys(seen.Namespaces)) {
		existing := seen.Policies[namespace]
		own := existing != nil && manages(crp, existing)
		switch {
		case !crp.Spec.NamespaceSelector.Matches(seen.Namespaces[namespace]):
			if own && existing.DeletionTimestamp == nil {
				d.Delete = append(d.Delete, existing)
			}
		case existing == nil:
			d.Create = append(d.Create, Managed(crp, &api.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}, seen.Shard))
			r.addUnwritten(namespace)
		case !own:
			r.addNameTaken(existing)
		case existing.DeletionTimestamp != nil:
			r.addDeleted(existing)
		default:
			if wanted := Managed(crp, existing, seen.Shard); !equality.Semantic.DeepEqual(wanted, existing) {
				d.Update = append(d.Update, wanted)
				r.addUnwritten(namespace)
			} else {
				r.add(existing)
			}
		}
	}
	d.Status, d.Wake = r.finish()
	return d
}

// manages accepts a policy that has lost its label, or its owner as in a restore, but not one that has neither.
func manages(crp *api.ClusterReleasePolicy, rp *api.ReleasePolicy) bool {
	return rp.ManagedBy() == crp.Name || metav1.IsControlledBy(rp, crp)
}

// Managed is a ReleasePolicy as a ClusterReleasePolicy wants it. Of its spec, only suspend, syncToken and historyLimit are
// the namespace's to set.
func Managed(crp *api.ClusterReleasePolicy, existing *api.ReleasePolicy, shard labels.Requirements) *api.ReleasePolicy {
	rp := existing.DeepCopy()
	rp.Name = api.ManagedPolicyPrefix + crp.Name
	rp.Labels = map[string]string{api.LabelClusterPolicy: crp.Name}
	for key, value := range crp.Labels {
		if !tracking.IsLabel(key) || slices.ContainsFunc(shard, func(r labels.Requirement) bool { return r.Key() == key }) {
			rp.Labels[key] = value
		}
	}
	if crp.Spec.Required {
		rp.Labels[api.LabelRequired] = "true"
	}
	delete(rp.Annotations, api.AnnotationWithoutKruise)
	if value, found := crp.Annotations[api.AnnotationWithoutKruise]; found {
		metav1.SetMetaDataAnnotation(&rp.ObjectMeta, api.AnnotationWithoutKruise, value)
	}
	rp.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(crp, api.GroupVersion.WithKind(Kind))}
	rp.Spec = api.ReleasePolicySpec{
		ClassName: crp.Spec.ClassName, Revert: crp.Spec.Revert, Selector: &api.Selector{}, Strategy: api.Strategy{Style: api.StyleRolling},
		Suspend: rp.Spec.Suspend, SyncToken: rp.Spec.SyncToken, HistoryLimit: rp.Spec.HistoryLimit,
	}
	if crp.Spec.Selector != nil {
		rp.Spec.Selector = crp.Spec.Selector.DeepCopy()
	}
	return rp
}
