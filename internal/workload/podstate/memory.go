package podstate

import (
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kiln-operator/kiln/internal/blame"
)

// maxEnded bounds the memory of ended pods. A kubelet that rejects every pod makes many each second.
const maxEnded = 128

// Memory is what a session has learnt of pods, and the pods themselves no longer show. It is lost when the
// operator restarts. It is written by the pods' watch and by Act.
type Memory struct {
	// InPlace reads a pod's last update in place. It is nil for a kind that has none.
	InPlace func(*corev1.Pod) blame.InPlace
	// OnFailure, if set, is called when a pod begins to fail or restarts. It must not block.
	OnFailure func()

	mu sync.Mutex
	// ended has the pods that the kubelet rejected or stopped. Every controller but a ReplicaSet's deletes such
	// a pod at once, often before a pass has seen it.
	ended []Pod
	// unlabelled has the pods whose labels the API server has refused, and refusal its latest reason.
	unlabelled map[types.UID]bool
	refusal    string
	// evicted is the pod that the session removed last.
	evicted types.UID
}

// Trim makes a Pod for a watch. previous is what it made of the pod before, or the zero value.
func (m *Memory) Trim(pod *corev1.Pod, previous Pod) Pod {
	var update blame.InPlace
	if m.InPlace != nil {
		update = m.InPlace(pod)
	}
	p := trim(pod, update, previous)
	if m.OnFailure != nil && (p.Failing() && !previous.Failing() || p.SeenRestarts.Count > previous.SeenRestarts.Count) {
		m.OnFailure()
	}
	if p.Ended && p.Reason != "" && !previous.Ended {
		gone := p
		gone.Deleted, gone.GraceEnd = time.Time{}, time.Time{}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.ended = append(m.ended[max(len(m.ended)-maxEnded+1, 0):], gone)
	}
	return p
}

// LabelsRefused notes that the API server does not let a pod have Kiln's labels.
func (m *Memory) LabelsRefused(pod types.UID, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unlabelled == nil {
		m.unlabelled = map[types.UID]bool{}
	}
	m.unlabelled[pod] = true
	// The other lines are a diff of the pod, which may show its environment.
	m.refusal, _, _ = strings.Cut(err.Error(), "\n")
}

// Evicted notes that the session has removed a pod.
func (m *Memory) Evicted(pod types.UID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.evicted = pod
}

// Recall adds what is remembered to the pods that the watch shows, and says why labels were last refused.
func (m *Memory) Recall(pods []Pod) (all []Pod, labelRefusal string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	shown := map[types.UID]bool{}
	for i, pod := range pods {
		pods[i].LabelsRefused, pods[i].LastEvicted = m.unlabelled[pod.UID], pod.UID == m.evicted
		if pod.Ended {
			shown[pod.UID] = true
		}
	}
	return append(pods, slices.DeleteFunc(slices.Clone(m.ended), func(pod Pod) bool { return shown[pod.UID] })...), m.refusal
}
