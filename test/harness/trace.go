package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// Snapshot makes the workload's present spec the one that ExpectHandedBack expects. Create takes the first.
func (w *Workload) Snapshot() {
	GinkgoHelper()
	w.baseline = w.Raw()
}

// ExpectHandedBack expects that Kiln has left no trace, right now: see Traces. Labels that should stay, as
// under a policy, are named as "kiln.dev/hold=watching".
func (w *Workload) ExpectHandedBack(labels ...string) {
	GinkgoHelper()
	want := []string{}
	for _, label := range labels {
		want = append(want, w.Name+" has label "+label)
	}
	Expect(w.Traces()).To(ConsistOf(want), "what Kiln left on %s", w.Ref())
}

// Traces lists what is Kiln's on the workload and its ReplicaSets, its gate object and canary, its pods that
// still wait for traffic, and how its spec differs from the snapshot, template and size aside.
func (w *Workload) Traces() []string {
	GinkgoHelper()
	c, now := w.Cluster, w.Raw()
	traces := marks(now)
	for _, entry := range now.GetManagedFields() {
		if entry.Manager == api.FieldManager {
			traces = append(traces, "Kiln manages fields of "+w.Name)
		}
	}
	for _, owner := range now.GetOwnerReferences() {
		if owner.APIVersion == api.GroupVersion.String() {
			traces = append(traces, owner.Kind+" owns "+w.Name)
		}
	}
	if w.baseline != nil {
		if diff := cmp.Diff(settings(w.baseline), settings(now)); diff != "" {
			traces = append(traces, "the spec changed (-before +now):\n"+diff)
		}
	}
	owners := []string{string(now.GetUID())}
	if w.Kind == Deployment {
		for _, set := range c.live()(record.ReplicaSets) {
			if metav1.IsControlledBy(set, now) {
				traces, owners = append(traces, marks(set)...), append(owners, string(set.GetUID()))
			}
		}
		if canary := named[*record.Workload](c.live()(record.Deployments), w.Name+"-kiln-canary"); canary != nil && canary.DeletionTimestamp == nil {
			traces = append(traces, "the canary is still there")
		}
	}
	for _, gate := range Must(c.Sandbox.Client.AppsV1().ControllerRevisions(c.Namespace).List(c.Ctx, metav1.ListOptions{LabelSelector: api.LabelGate})).Items {
		if gate.Labels[api.LabelWorkload] == owners[0] || slices.Contains(owners, gate.Annotations[api.AnnotationGateOwner]) {
			traces = append(traces, "gate object "+gate.Name+" is still there")
		}
	}
	for _, pod := range w.Pods() {
		// A canary's pods are the garbage collector's to remove, some time after the canary itself.
		if WaitsForTraffic(pod) && pod.Labels[api.LabelCanary] == "" {
			traces = append(traces, "pod "+pod.Name+" still waits for traffic")
		}
	}
	return traces
}

// WaitsForTraffic reports whether a pod has Kiln's readiness gate, not yet opened.
func WaitsForTraffic(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: api.ConditionTraffic}) &&
		!slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == api.ConditionTraffic && c.Status == corev1.ConditionTrue
		})
}

// marks lists the labels, annotations and finalizers in Kiln's domain.
func marks(object metav1.Object) (found []string) {
	for what, values := range map[string]map[string]string{"label": object.GetLabels(), "annotation": object.GetAnnotations()} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if strings.HasPrefix(key, "kiln.dev/") {
				found = append(found, fmt.Sprintf("%s has %s %s=%s", object.GetName(), what, key, values[key]))
			}
		}
	}
	if slices.Contains(object.GetFinalizers(), api.Finalizer) {
		found = append(found, object.GetName()+" has Kiln's finalizer")
	}
	return found
}

func settings(workload *unstructured.Unstructured) map[string]any {
	spec, _, _ := unstructured.NestedMap(workload.Object, "spec")
	delete(spec, "template")
	delete(spec, "replicas")
	// Kruise prunes this list by itself, in its own time.
	unstructured.RemoveNestedField(spec, "scaleStrategy", "podsToDelete")
	return spec
}
