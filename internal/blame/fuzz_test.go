package blame

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// The kubelet's messages quote what a runtime, a registry or the container itself said, so they can be anything.
func FuzzReasonsAndMessages(f *testing.F) {
	f.Add("ImagePullBackOff", `Back-off pulling image "web:2": RegistryUnavailable: no route`, uint8(0))
	f.Add("Evicted", " Pod was rejected: The node had condition: [DiskPressure].", uint8(0))
	f.Add("OutOfcpu", "Pod was rejected", uint8(1))
	f.Add(ReasonCrashLoop, "back-off 10s", uint8(3))
	f.Add("", "", uint8(1))
	f.Fuzz(func(t *testing.T, reason, message string, restarts uint8) {
		g, at := NewWithT(t), time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
		diagnose := func(status corev1.PodStatus) Health {
			pod := &corev1.Pod{Status: status}
			h := Diagnose(pod, InPlace{}, Health{}, at)
			g.Expect(h.Reason).NotTo(BeEmpty(), "a pod that is not Ready has a cause")
			g.Expect(Diagnose(pod, InPlace{}, h, at.Add(time.Hour))).To(Equal(h), "a status that is seen twice counts once")
			return h
		}
		for _, state := range []corev1.ContainerState{
			{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
			{Terminated: &corev1.ContainerStateTerminated{Reason: reason, Message: message}},
		} {
			h := diagnose(corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "app", State: state, RestartCount: int32(restarts)}}})
			g.Expect(h.Restarts.Count).To(BeNumerically("~", restarts, 1))
			failsAtOnce := h.Class == Version
			g.Expect(failsAtOnce).To(Equal(state.Waiting != nil && reason == "InvalidImageName"), "no message fails a batch at once")
			if h.Class == Environment {
				g.Expect(reason).To(BeElementOf("ImagePullBackOff", reasonRegistryUnavailable), "no message excuses a crash")
			}
		}
		if reason != "" && diagnose(corev1.PodStatus{Phase: corev1.PodFailed, Reason: reason, Message: message}).Class == Version {
			g.Expect(reason).To(Equal(reasonEvicted))
			g.Expect(message).NotTo(HavePrefix("Pod was rejected"), "a pod that never ran was not over its limit")
		}
	})
}
