package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

// gatedConfig has a gate for as long as a workload has more than one pod.
const gatedConfig = `config: {}, strategy: {batches: [{replicas: 1, gates: [Finish]}]}`

// applyConfig writes a ConfigMap as a deployment tool would, with the keys by which that prunes.
func applyConfig(name, mode string) {
	GinkgoHelper()
	Here().Apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {mode: %q, same: "1"}, binaryData: {logo: AAEC},
		metadata: {name: %s, labels: {app.kubernetes.io/instance: shop}, annotations: {argocd.argoproj.io/tracking-id: shop}}}`, mode, name))
}

// reading gives the first container a ConfigMap's keys as variables.
func reading(name string) Option {
	return Template(func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}}
	})
}

// modeOf is what a pod reads.
func modeOf(pod *corev1.Pod) string {
	var found corev1.ConfigMap
	if err := Here().Client.Get(Here().Ctx, client.ObjectKey{Namespace: pod.Namespace, Name: pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name}, &found); err != nil {
		return err.Error()
	}
	return found.Data["mode"]
}

func awaitModes(w *Workload, want Counts) {
	GinkgoHelper()
	Eventually(func() Counts {
		modes := Counts{}
		for _, pod := range w.Pods() {
			modes[modeOf(pod)]++
		}
		return modes
	}, Patience, policyPoll).Should(Equal(want))
}

func configCopies() []corev1.ConfigMap {
	GinkgoHelper()
	var list corev1.ConfigMapList
	Expect(Here().Client.List(Here().Ctx, &list, client.InNamespace(Here().Namespace), client.HasLabels{api.LabelCopyFor})).To(Succeed())
	return list.Items
}

// turnConfigOn creates a policy with gatedConfig, and sees its first release through.
func turnConfigOn(w *Workload) testPolicy {
	GinkgoHelper()
	p := createPolicy(w.Name, gatedConfig, w)
	p.release(1).AwaitGate(1, api.GateFinish)
	p.release(1).Approve(1)
	p.release(1).AwaitResult(api.ResultSucceeded)
	p.awaitReady()
	return p
}

func changedPaths(status api.BatchReleaseStatus) []string { return status.Targets[0].Change.Paths }
