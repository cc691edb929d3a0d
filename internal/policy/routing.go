package policy

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// TargetsFor is the targets of a release of some of the policy's workloads, each with the Service that the policy gives it.
// They go with StrategyFor. Everywhere else a reference has no Service, so that it can be compared.
func TargetsFor(policy *api.ReleasePolicy, refs []api.TargetRef) []api.Target {
	targets := make([]api.Target, len(refs))
	for i, ref := range refs {
		ref.Service = listedService(policy, ref)
		targets[i].TargetRef = ref
	}
	return targets
}

func listedService(policy *api.ReleasePolicy, ref api.TargetRef) string {
	if i := slices.IndexFunc(policy.Spec.Targets, ref.Same); i >= 0 {
		return policy.Spec.Targets[i].Service
	}
	return ""
}

// ServiceOf is the Service whose requests the policy splits for a workload, or empty if there is none.
func ServiceOf(policy *api.ReleasePolicy, ref api.TargetRef) string {
	ref.Service = listedService(policy, ref)
	return policy.Spec.Strategy.ServiceOf(ref, policy.Spec.Targets)
}

// NoteRouting keeps a class from giving routing to a release whose workloads have no Service, while others of the policy do.
// Each would be taken to have a Service of its own name.
func NoteRouting(policy *api.ReleasePolicy, release *api.BatchRelease) {
	hasService := func(ref api.TargetRef) bool { return listedService(policy, ref) != "" }
	if release.Spec.ClassName != "" && release.Spec.Strategy.Routing == nil &&
		slices.ContainsFunc(policy.Spec.Targets, hasService) && !slices.ContainsFunc(releasestatus.Refs(release.Spec), hasService) {
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, api.AnnotationWithoutRouting, "true")
	}
}
