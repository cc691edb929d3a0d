//go:build linux

package node_test

import (
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/hack/node"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
)

// twin creates a real pod that does what a simulated one pretends to, and returns the simulation of it.
func twin(name string, behavior simulator.Behavior, change func(*corev1.PodSpec, *corev1.Container)) *simulator.Replay {
	GinkgoHelper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: Here().Namespace, Name: name, Annotations: map[string]string{simulator.BehaviorAnnotation: string(behavior)}},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(3)),
			Containers: []corev1.Container{{Name: Container, Image: appV1}},
		},
	}
	change(&pod.Spec, &pod.Spec.Containers[0])
	Expect(Here().Client.Create(Here().Ctx, pod)).To(Succeed())
	DeferCleanup(Here().DeletePod, pod)
	return &simulator.Replay{Pod: pod.DeepCopy()}
}

// expectTheSame simulates for some time, and waits until the real pod has had each of the simulated statuses.
func expectTheSame(r *simulator.Replay, duration time.Duration) {
	GinkgoHelper()
	r.Run(duration)
	Eventually(func() (statuses []string) {
		for _, event := range Here().History() {
			if pod, ok := event.Object.(*corev1.Pod); ok && pod.UID == r.Pod.UID {
				statuses = append(statuses, simulator.Describe(pod))
			}
		}
		return slices.Compact(statuses)
	}).WithPolling(time.Second).Should(ContainElements(r.Statuses), "%s is simulated as:\n%s", r.Pod.Name, strings.Join(r.Statuses, "\n"))
}

var _ = It("reports the statuses that the sandbox's simulated pods have", func() {
	limit := func(name corev1.ResourceName, quantity string) corev1.ResourceRequirements {
		return corev1.ResourceRequirements{Limits: corev1.ResourceList{name: resource.MustParse(quantity)}}
	}
	const lateImage = node.RegistryHost + "/app:late"
	pulled := twin("pulled", simulator.PullRetry, func(_ *corev1.PodSpec, c *corev1.Container) { c.Image = lateImage })
	configured := twin("configured", simulator.Healthy, func(_ *corev1.PodSpec, c *corev1.Container) {
		c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "late"}}}}
	})
	killed := twin("killed", simulator.OOMLoop, func(_ *corev1.PodSpec, c *corev1.Container) {
		c.Args, c.Resources = []string{"use-memory"}, limit(corev1.ResourceMemory, "32Mi")
	})
	evicted := twin("evicted", simulator.Evicted, func(_ *corev1.PodSpec, c *corev1.Container) {
		c.Args, c.Resources = []string{"use-disk"}, limit(corev1.ResourceEphemeralStorage, "1Mi")
	})
	rejected := twin("rejected", simulator.Rejected, func(pod *corev1.PodSpec, _ *corev1.Container) {
		pod.SecurityContext = &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{{Name: "kernel.msgmax", Value: "65536"}}}
	})
	lingering := twin("lingering", simulator.Lingering, func(_ *corev1.PodSpec, c *corev1.Container) { c.Args = []string{"ignore-sigterm"} })
	prompt := twin("prompt", simulator.Healthy, func(_ *corev1.PodSpec, c *corev1.Container) { c.Args = []string{"pause"} })

	expectTheSame(rejected, time.Minute)
	configured.Missing = simulator.References(configured.Pod)
	expectTheSame(configured, time.Second)
	Here().Kubectl("create", "secret", "generic", "late")
	configured.Missing = nil

	expectTheSame(pulled, time.Second)
	pushApp(lateImage, "pause")

	for _, r := range []*simulator.Replay{lingering, prompt} {
		expectTheSame(r, time.Minute)
		Here().DeletePod(r.Pod)
		r.Pod.DeletionTimestamp, r.Pod.DeletionGracePeriodSeconds = new(metav1.Now()), r.Pod.Spec.TerminationGracePeriodSeconds
	}
	for _, r := range []*simulator.Replay{configured, pulled, lingering, prompt, evicted} {
		expectTheSame(r, time.Minute)
	}
	// Up to the first back-off, and the start after it.
	expectTheSame(killed, 6*time.Second)
})
