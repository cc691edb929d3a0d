package sandbox

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
)

// PoolLabel is the label and the taint of a node in a pool.
const PoolLabel = "sandbox.kiln.dev/pool"

// A Node describes a simulated node. It has room for 100,000 pods.
type Node struct {
	Name   string
	Labels map[string]string
	// Pool keeps the node for the pods that ask for that pool: see UsePool.
	Pool string
}

// UsePool makes a pod run on the nodes of a pool and no others.
func UsePool(pod *corev1.PodSpec, pool string) {
	if pod.NodeSelector == nil {
		pod.NodeSelector = map[string]string{}
	}
	pod.NodeSelector[PoolLabel] = pool
	pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: PoolLabel, Operator: corev1.TolerationOpEqual, Value: pool})
}

// AddNodes adds nodes, which are Ready at once.
func (s *Sandbox) AddNodes(ctx context.Context, nodes ...Node) error {
	for _, node := range nodes {
		if _, err := s.Client.CoreV1().Nodes().Create(ctx, node.object(), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// RemoveNode deletes a node and its pods, which the pod garbage collector would do only a minute later.
func (s *Sandbox) RemoveNode(ctx context.Context, name string) error {
	if err := s.Client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return s.eachPodOn(ctx, name, func(pod *corev1.Pod) error {
		return s.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID},
		})
	})
}

// NodeDown cuts a node off, with what the node lifecycle controller does when heartbeats stop: the node is
// tainted and not Ready, and neither are its pods. Pods there no longer start or terminate. None is evicted.
func (s *Sandbox) NodeDown(ctx context.Context, name string) error {
	err := s.updateNode(ctx, name, func(node *corev1.Node) {
		delete(node.Labels, simulator.NodeLabel)
		node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, unreachable),
			corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule},
			corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.Now())})
	})
	if err != nil {
		return err
	}
	if _, err := s.Client.CoreV1().Nodes().PatchStatus(ctx, name, readyPatch(corev1.ConditionUnknown, "NodeStatusUnknown")); err != nil {
		return err
	}
	return s.eachPodOn(ctx, name, func(pod *corev1.Pod) error { return s.markUnready(ctx, pod, simulator.ReasonNodeNotReady) })
}

// NodeUp brings back a node that is down. Its pods catch up.
func (s *Sandbox) NodeUp(ctx context.Context, name string) error {
	err := s.updateNode(ctx, name, func(node *corev1.Node) {
		node.Labels[simulator.NodeLabel] = "true"
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, unreachable)
	})
	if err != nil {
		return err
	}
	if _, err := s.Client.CoreV1().Nodes().PatchStatus(ctx, name, readyPatch(corev1.ConditionTrue, "KubeletReady")); err != nil {
		return err
	}
	return s.eachPodOn(ctx, name, func(pod *corev1.Pod) error {
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == simulator.ReasonNodeNotReady }) {
			return nil
		}
		return s.markUnready(ctx, pod, "NodeReady")
	})
}

func (n Node) object() *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("10k"), corev1.ResourceMemory: resource.MustParse("100Ti"),
		corev1.ResourcePods: resource.MustParse("100k"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: map[string]string{
			corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux", simulator.NodeLabel: "true",
		}},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastTransitionTime: metav1.Now()}},
		},
	}
	maps.Copy(node.Labels, n.Labels)
	if n.Pool != "" {
		node.Labels[PoolLabel] = n.Pool
		node.Spec.Taints = []corev1.Taint{{Key: PoolLabel, Value: n.Pool, Effect: corev1.TaintEffectNoSchedule}}
	}
	return node
}

func unreachable(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnreachable }

func (s *Sandbox) updateNode(ctx context.Context, name string, change func(*corev1.Node)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := s.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(node)
		_, err = s.Client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

// eachPodOn passes over pods that go, or are replaced, meanwhile.
func (s *Sandbox) eachPodOn(ctx context.Context, node string, do func(*corev1.Pod) error) error {
	pods, err := s.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return err
	}
	for i := range pods.Items {
		if err := do(&pods.Items[i]); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

func (s *Sandbox) markUnready(ctx context.Context, pod *corev1.Pod, reason string) error {
	_, err := s.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType,
		readyPatch(corev1.ConditionFalse, reason), metav1.PatchOptions{}, "status")
	return err
}

func readyPatch(status corev1.ConditionStatus, reason string) []byte {
	return fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q,"reason":%q,"lastTransitionTime":%q}]}}`,
		status, reason, metav1.Now().UTC().Format("2006-01-02T15:04:05Z"))
}
