package workload

import (
	"testing"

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
