package releasepolicy

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/inventory"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// The cache's indexes. What is listed through them is the cache's own, and not to be changed.
const (
	byTarget = "target"
	byPolicy = "policy"
	byClass  = "class"
	// anyTarget stands in byTarget for a selector.
	anyTarget = "*"
)

func targetsOf(object client.Object) (keys []string) {
	switch o := object.(type) {
	case *api.BatchRelease:
		return releasestatus.TargetNames(o.Spec)
	case *api.ReleasePolicy:
		if o.Spec.Selector != nil {
			return []string{anyTarget}
		}
		for _, ref := range o.Spec.Targets {
			keys = append(keys, ref.String())
		}
	}
	return keys
}

func classOf(object client.Object) []string {
	if rp, ok := object.(*api.ReleasePolicy); ok && rp.Spec.ClassName != "" {
		return []string{rp.Spec.ClassName}
	}
	return nil
}

func policyOf(object client.Object) []string {
	if name := object.GetLabels()[api.LabelPolicy]; name != "" {
		return []string{name}
	}
	return nil
}

func (r *reconciler) releases(ctx context.Context, namespace, index, key string) ([]*api.BatchRelease, error) {
	var list api.BatchReleaseList
	if err := r.client.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{index: key}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	releases := make([]*api.BatchRelease, len(list.Items))
	for i := range list.Items {
		releases[i] = &list.Items[i]
	}
	return releases, nil
}

// policiesFor lists the policies that name or match a workload.
func (r *reconciler) policiesFor(ctx context.Context, w *inventory.Workload) (policies []*api.ReleasePolicy, err error) {
	for _, key := range []string{w.Ref.String(), anyTarget} {
		var list api.ReleasePolicyList
		if err := r.client.List(ctx, &list, client.InNamespace(w.Namespace), client.MatchingFields{byTarget: key}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		for i := range list.Items {
			if policy.Wants(&list.Items[i], w.Ref, w.Labels) {
				policies = append(policies, &list.Items[i])
			}
		}
	}
	return policies, nil
}
