package cluster

import (
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/internal/feed"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=list;watch

// Node is a node's name, labels and taints, and whether it is up.
type Node struct {
	*corev1.Node
	Ready bool
	// Leaving means that it is being drained or removed.
	Leaving bool
}

// leavingTaints begin the taints that are put on a node before it is removed or shut down.
var leavingTaints = []string{
	corev1.TaintNodeOutOfService, "node.cloudprovider.kubernetes.io/shutdown", "ToBeDeletedByClusterAutoscaler",
	"karpenter.sh/disrupted", "karpenter.sh/disruption", "cloud.google.com/impending-node-termination", "aws-node-termination-handler/",
}

// nodeWatch is one watch of all nodes, which runs while any release of a DaemonSet needs it.
type nodeWatch struct {
	mu    sync.Mutex
	feed  *feed.Feed[*corev1.Node, Node]
	users subscribers
}

// Nodes is a subscription to a cluster's nodes.
type Nodes struct {
	List  func() (nodes []Node, synced bool, err error)
	close func()
}

// Close ends the subscription.
func (n *Nodes) Close() { n.close() }

// WatchNodes subscribes to the cluster's nodes.
func (c *Cluster) WatchNodes(notify func()) *Nodes {
	w := &c.nodes
	w.mu.Lock()
	defer w.mu.Unlock()
	remove := w.users.add(notify)
	if w.feed == nil {
		w.feed = feed.Open(c.ctx, c.Core.Nodes(), feed.Filter{}, trimNode, w.users.notify)
	}
	return &Nodes{List: w.feed.List, close: func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if remove() && w.feed != nil {
			w.feed.Close()
			w.feed = nil
		}
	}}
}

func trimNode(node *corev1.Node, _ Node) Node {
	return Node{
		Node: &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels},
			Spec:       corev1.NodeSpec{Taints: node.Spec.Taints},
		},
		Leaving: node.DeletionTimestamp != nil || node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			return slices.ContainsFunc(leavingTaints, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
		}),
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
	}
}
