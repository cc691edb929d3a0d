package preview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// surveyed is the policies and workloads of all namespaces. It takes one list of each kind and no dry run, so unlike the
// plan of a release it finds only what follows from a workload's kind and size.
type surveyed struct {
	policies  map[string][]*api.ReleasePolicy
	workloads []listedWorkload
}

type listedWorkload struct {
	*document.Document
	ref api.TargetRef
}

func survey(ctx context.Context, client *kube.Client) (s surveyed, err error) {
	client, s.policies = client.In(metav1.NamespaceAll), map[string][]*api.ReleasePolicy{}
	policies, err := client.Policies().List(ctx, metav1.ListOptions{})
	if err != nil {
		return s, kube.Unserved(err)
	}
	for i := range policies.Items {
		rp := &policies.Items[i]
		s.policies[rp.Namespace] = append(s.policies[rp.Namespace], rp)
	}
	for _, adapter := range kinds.All {
		found, _, err := client.Labelled(ctx, adapter, api.LabelCanary+"!=true")
		if err != nil {
			return s, err
		}
		for i := range found {
			s.workloads = append(s.workloads, listedWorkload{&found[i], kube.RefOf(adapter, found[i].GetName())})
		}
	}
	slices.SortStableFunc(s.workloads, func(a, b listedWorkload) int { return cmp.Compare(a.GetNamespace(), b.GetNamespace()) })
	return s, nil
}

func (s surveyed) ownerOf(w listedWorkload) *api.ReleasePolicy {
	return policy.OwnerAmong(s.policies[w.GetNamespace()], w.ref, w.GetLabels())
}

// under says how the workload's next change would go out under a policy with a class.
func (w listedWorkload) under(rp *api.ReleasePolicy, c class.Class) view.Covered {
	item := view.Covered{Namespace: w.GetNamespace(), Name: w.ref.String()}
	merged, err := policy.WithClass(rp, c)
	size, sizeErr := sizeOf(workload.Trim()(w.Document, nil))
	var batches plan.Plan
	if err = cmp.Or(err, sizeErr); err == nil {
		batches, err = batchesOf(policy.SpecFor(merged, w.ref), size)
	}
	if err != nil {
		item.Effect, item.Refused = "would be refused: "+err.Error(), true
		return item
	}
	var counts []string
	for n := range batches.Total() {
		counts = append(counts, fmt.Sprint(batches.Batch(n + 1).Steps[0].Due))
	}
	item.Effect = fmt.Sprintf("%s; new pods: %s", phrase.Plural(batches.Total(), "batch", "batches"), phrase.List(counts, 8))
	return item
}

// batchesOf plans a release of one workload, unless no workload of its kind could have that strategy.
func batchesOf(spec api.BatchReleaseSpec, size int32) (plan.Plan, error) {
	ref := spec.Targets[0].TargetRef
	op, err := workload.OperationOf(spec, 0, size)
	if err == nil {
		err = kinds.For(ref.GroupKind()).Vet(op)
	}
	if err != nil {
		return plan.Plan{}, err
	}
	return plan.New(spec.Action, spec.Strategy, []plan.Target{{Ref: ref, Size: size}}, 0)
}

// sizeOf goes by the workload alone, without its pods or the nodes.
func sizeOf(object *workload.Object) (int32, error) {
	sizes, err := workload.Decode[struct {
		Spec   struct{ Replicas int32 }
		Status struct{ DesiredNumberScheduled int32 }
	}](object)
	return max(sizes.Spec.Replicas, sizes.Status.DesiredNumberScheduled), err
}
