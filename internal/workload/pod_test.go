package workload

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestAPortsNameMeansWhatItDoesToAService(t *testing.T) {
	g := NewWithT(t)
	var pod corev1.Pod
	g.Expect(yaml.UnmarshalStrict([]byte(`
spec:
  initContainers:
  - {ports: [{name: setup, containerPort: 1, protocol: TCP}]}
  - {restartPolicy: Always, ports: [{name: http, containerPort: 2, protocol: TCP}, {name: admin, containerPort: 3, protocol: TCP}]}
  containers:
  - {ports: [{name: http, containerPort: 4, protocol: TCP}, {name: dns, containerPort: 5, protocol: UDP}]}
  - {ports: [{name: http, containerPort: 6, protocol: TCP}, {name: dns, containerPort: 7, protocol: TCP}]}`), &pod)).To(Succeed())
	g.Expect(namedPorts(&pod)).To(Equal(map[string]int32{"http": 4, "admin": 3, "dns": 7}))
}

func TestAPodGoesFirstOnlyOnceItsControllerHasHadTimeToSeeItsCost(t *testing.T) {
	g := NewWithT(t)
	settled := func(pod Pod, now time.Time) *State {
		state := &State{All: []Pod{pod}}
		state.settlePods(now)
		return state
	}
	pod := &corev1.Pod{}
	plain := trimPod(pod, Pod{})
	g.Expect(settled(plain, time.Now()).All[0].GoesFirst).To(BeFalse())

	pod.Annotations = map[string]string{corev1.PodDeletionCost: LowestDeletionCost}
	marked := trimPod(pod, plain)
	early := settled(marked, marked.costSeen)
	g.Expect(early.All[0].GoesFirst).To(BeFalse())
	g.Expect(settled(trimPod(pod, marked), early.Wake).All[0].GoesFirst).To(BeTrue(), "at the wake-up, after another event of the pod")
}
