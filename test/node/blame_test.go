//go:build linux

package node_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/node"
	. "github.com/kiln-operator/kiln/test/harness"
)

// running is a container that does what the application's argument says.
func running(argument string) Option {
	return Template(func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Args = []string{argument} })
}

// The three releases run side by side, because most of their time is the kubelet's backing off.
var _ = It("waits for a late image and for a slow Recreate pod, and takes back a version that is killed for memory", func() {
	const lateImage, grace = node.RegistryHost + "/app:comes-late", 20 * time.Second
	late := Deployment.Define("late", Size(1), Image(appV1), running("pause"))
	hungry := Deployment.Define("hungry", Size(1), Image(appV1), running("pause"))
	slow := Deployment.Define("slow", Size(1), Image(appV1), running("ignore-sigterm"), Tweak(`spec: {strategy: {type: Recreate}}`),
		Template(func(t *corev1.PodTemplateSpec) { t.Spec.TerminationGracePeriodSeconds = new(int64(grace.Seconds())) }))
	for _, w := range []*Workload{late, hungry, slow} {
		w.Apply()
	}
	for _, w := range []*Workload{late, hungry, slow} {
		w.AwaitReady(Counts{appV1: 1})
	}

	// An emulated node that starts three pods at once may need more than the default minute for a second pull.
	pulling := late.Release(lateImage, `strategy: {tolerate: {errorsFor: 3m}, onFailure: Rollback}`)
	Expect(pulling.AwaitMessage("ErrImagePull").Message).To(ContainSubstring("pod " + late.PodsOn(lateImage)[0].Name))
	pushApp(lateImage, "pause")

	target := hungry.To(appV2)
	target.Patch = `spec: {containers: [{name: app, args: [use-memory], resources: {limits: {memory: 32Mi}}}]}`
	killed := Here().Release(`strategy: {rest: {bake: 1h}, onFailure: Rollback}`, target)

	old := slow.Pods()[0]
	recreating := slow.Release(appV2, `strategy: {rest: {gates: [Finish]}, onFailure: Rollback}`)
	recreating.AwaitMessage("pod " + old.Name + " is terminating")
	recreating.AwaitGate(1, api.GateFinish)
	recreating.Cancel(api.CancelRollback)
	recreating.AwaitResult(api.ResultRolledBack)
	Expect(mostRunningAtOnce(slow)).To(Equal(1))

	pulling.AwaitResult(api.ResultSucceeded)
	Expect(killed.AwaitResult(api.ResultRolledBack).Message).To(ContainSubstring("OOMKilled: container app has exited 3 times"))
	Expect(hungry.ReadyImages()).To(Equal(Counts{appV1: 1}))
})

// mostRunningAtOnce is the most pods that a workload has had whose containers had not all ended, terminating ones too.
func mostRunningAtOnce(w *Workload) (most int) {
	pods := map[string]bool{}
	for _, event := range Here().History() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok || pod.Labels["app"] != w.Name {
			continue
		}
		if delete(pods, pod.Name); !event.Deleted && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded {
			pods[pod.Name] = true
		}
		most = max(most, len(pods))
	}
	return most
}
