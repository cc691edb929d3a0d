package sandbox_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
)

func (c cluster) createPod(name, image string, change func(*corev1.PodSpec)) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}},
	}
	if change != nil {
		change(&pod.Spec)
	}
	c.Expect(c.Client.CoreV1().Pods("default").Create(c.ctx, pod, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
}

func (c cluster) passesThrough(app string, states ...string) {
	c.THelper()
	for _, want := range states {
		c.Eventually(c.pods(app, state)).Should(ConsistOf(want), app)
	}
}

func behaviors(c cluster) {
	for image, states := range map[string][]string{
		"crash":      {"CrashLoopBackOff"},
		"unpullable": {"ErrImagePull", "ImagePullBackOff"},
		"badconfig":  {"CreateContainerConfigError"},
		"unready":    {"Running"},
		"slow":       {"Running", "Ready"},
		"flap":       {"Ready", "Running", "Ready"},
		"pullretry":  {"ImagePullBackOff", "Ready"},
		"evicted":    {"Ready", "Failed"},
		"rejected":   {"Failed"},
	} {
		c.createPod(image, image+":1", nil)
		c.passesThrough(image, states...)
	}
	for image, want := range map[string]string{"good": "Ready", "crash": "CrashLoopBackOff"} {
		c.createPod("init-"+image, "app", func(spec *corev1.PodSpec) {
			spec.InitContainers = []corev1.Container{{Name: "setup", Image: image}}
		})
		c.passesThrough("init-"+image, want)
	}

	c.createPod("moody", "app", nil)
	for _, step := range []struct {
		behavior simulator.Behavior
		want     string
	}{{simulator.AsImage, "Ready"}, {simulator.Crash, "CrashLoopBackOff"}, {simulator.Unready, "Running"}, {simulator.AsImage, "Ready"}} {
		c.Expect(c.SetBehavior(c.ctx, "default", "moody", step.behavior)).To(Succeed())
		c.passesThrough("moody", step.want)
	}

	// Settled pods are not written to again.
	for _, app := range []string{"moody", "crash", "init-good", "unready"} {
		version := c.pods(app, func(pod corev1.Pod) string { return pod.ResourceVersion })
		before, err := version()
		c.Expect(err).NotTo(HaveOccurred())
		c.Consistently(version, 100*time.Millisecond).Should(Equal(before))
	}
	c.Expect(c.pods("unready", state)()).To(ConsistOf("Running"))
}

func lateAndSlow(c cluster) {
	c.createPod("late", "lingering", func(spec *corev1.PodSpec) {
		spec.TerminationGracePeriodSeconds = new(int64(2))
		spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "late"}}}}
	})
	c.passesThrough("late", "CreateContainerConfigError")
	c.apply(`{apiVersion: v1, kind: Secret, metadata: {name: late}}`)
	c.passesThrough("late", "Ready")

	deleted := time.Now()
	c.Expect(c.Client.CoreV1().Pods("default").Delete(c.ctx, "late", metav1.DeleteOptions{})).To(Succeed())
	c.Eventually(c.pods("late", state)).Should(BeEmpty())
	c.Expect(time.Since(deleted)).To(BeNumerically(">=", 2*time.Second))
}

func gates(c cluster) {
	c.createPod("gated", "app", func(spec *corev1.PodSpec) {
		spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "example.com/open"}}
	})
	c.apply(`{apiVersion: v1, kind: Service, metadata: {name: gated}, spec: {selector: {app: gated}, ports: [{port: 80}]}}`)
	endpoints := func() (ready []bool, err error) {
		list, err := c.Client.DiscoveryV1().EndpointSlices("default").List(c.ctx, metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=gated"})
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				ready = append(ready, *endpoint.Conditions.Ready)
			}
		}
		return ready, err
	}
	c.Eventually(endpoints).Should(ConsistOf(false))
	c.Expect(c.pods("gated", func(pod corev1.Pod) string { return pod.Status.PodIP })()).To(ConsistOf(HavePrefix("127.")))

	for _, status := range []string{"True", "False"} {
		patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"example.com/open","status":%q}]}}`, status)
		_, err := c.Client.CoreV1().Pods("default").Patch(c.ctx, "gated", types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		c.Expect(err).NotTo(HaveOccurred())
		c.Eventually(endpoints).Should(ConsistOf(status == "True"))
	}
}

func jobs(c cluster) {
	for name, want := range map[string]string{"good-Never": "Complete", "fail-Never": "Failed", "fail-OnFailure": "Failed"} {
		image, restart, _ := strings.Cut(name, "-")
		name = strings.ToLower(name)
		c.apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {backoffLimit: 0,
  template: {spec: {restartPolicy: %s, containers: [{name: job, image: %s}]}}}}`, name, restart, image)
		c.Expect(c.Kubectl(c.ctx, "wait", "job/"+name, "--for=condition="+want, "--timeout=1m")).Error().NotTo(HaveOccurred())
	}
}

func nodes(c cluster) {
	c.Expect(c.AddNodes(c.ctx, sandbox.Node{Name: "edge", Pool: "edge"})).To(Succeed())
	for _, name := range []string{"stays", "leaves"} {
		c.createPod(name, "app", func(spec *corev1.PodSpec) { sandbox.UsePool(spec, "edge") })
		c.passesThrough(name, "Ready")
	}

	c.Expect(c.NodeDown(c.ctx, "edge")).To(Succeed())
	c.Expect(c.Client.CoreV1().Pods("default").Delete(c.ctx, "leaves", metav1.DeleteOptions{})).To(Succeed())
	c.createPod("comes", "app", func(spec *corev1.PodSpec) { spec.NodeName = "edge" })
	for name, want := range map[string]string{"stays": "Running", "leaves": "Terminating", "comes": "Pending"} {
		c.Consistently(c.pods(name, state), 300*time.Millisecond).Should(ConsistOf(want))
	}

	c.Expect(c.NodeUp(c.ctx, "edge")).To(Succeed())
	c.passesThrough("stays", "Ready")
	c.passesThrough("comes", "Ready")
	c.Eventually(c.pods("leaves", state)).Should(BeEmpty())

	c.Expect(c.RemoveNode(c.ctx, "edge")).To(Succeed())
	c.Expect(c.pods("stays", state)()).To(BeEmpty())
}
