//go:build linux

package node_test

import (
	"regexp"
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

// racy matches what depends on the moment at which a kubelet looks: how often a container has restarted by then, how
// long it backs off, and whether an evicted pod's containers were removed before their end was read.
var racy = regexp.MustCompile(`restarts=\d+|back-off \w+|(Evicted .*) \| .*`)

// expectTheSame simulates for some time, and waits until the real pod has had each of the simulated statuses but the
// first few to skip. A status that comes once and briefly must be skipped, because a busy kubelet may not report it.
func expectTheSame(r *simulator.Replay, duration time.Duration, skip int) {
	GinkgoHelper()
	By("comparing the pod " + r.Pod.Name)
	r.Run(duration)
	var simulated []string
	for _, status := range r.Statuses[skip:] {
		simulated = append(simulated, racy.ReplaceAllString(status, "$1"))
	}
	Eventually(func() (lacking []string) {
		lacking = slices.Clone(simulated)
		for _, event := range Here().History() {
			if pod, ok := event.Object.(*corev1.Pod); ok && pod.UID == r.Pod.UID {
				reported := racy.ReplaceAllString(simulator.Describe(pod), "$1")
				lacking = slices.DeleteFunc(lacking, func(status string) bool { return status == reported })
			}
		}
		return lacking
	}).WithPolling(time.Second).Should(BeEmpty(), "simulated statuses that %s never had", r.Pod.Name)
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

	expectTheSame(pulled, time.Second, 0)
	pushApp(lateImage, "pause")

	configured.Missing = simulator.References(configured.Pod)
	expectTheSame(configured, time.Second, 0)
	Here().Kubectl("create", "secret", "generic", "late")
	configured.Missing = nil

	for _, r := range []*simulator.Replay{lingering, prompt} {
		expectTheSame(r, time.Minute, 0)
		Here().DeletePod(r.Pod)
		r.Pod.DeletionTimestamp, r.Pod.DeletionGracePeriodSeconds = new(metav1.Now()), r.Pod.Spec.TerminationGracePeriodSeconds
	}
	for _, r := range []*simulator.Replay{rejected, configured, pulled, lingering, prompt} {
		expectTheSame(r, time.Minute, 0)
	}
	expectTheSame(evicted, time.Minute, 1)
	// From its first restart on, each status comes again and again.
	expectTheSame(killed, time.Minute, 2)
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		var statuses []string
		for _, event := range Here().History() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				statuses = append(statuses, pod.Name+": "+simulator.Describe(pod))
			}
		}
		AddReportEntry("What the kubelet reported", strings.Join(slices.Compact(statuses), "\n"))
	}
})
