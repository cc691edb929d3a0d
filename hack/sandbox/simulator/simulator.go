// Package simulator stands in for the kubelets of a sandbox. It runs no container, but reports the statuses that a
// kubelet would, as a word in each image's name asks: see Behavior.
package simulator

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
)

const (
	// NodeLabel marks the nodes whose pods are simulated.
	NodeLabel = "sandbox.kiln.dev/simulated"
	// ReasonNodeNotReady on a pod's condition keeps the simulator off the pod, even before it hears that the node is down.
	ReasonNodeNotReady = "NodeNotReady"
)

const (
	workers    = 16
	retryAfter = 250 * time.Millisecond
	byNode     = "node"
)

// A Simulator is the kubelet of every node with NodeLabel. It remembers its pods from one Run to the next.
type Simulator struct {
	client kubernetes.Interface
	log    *slog.Logger
	// network is the second byte of pods' addresses. It makes it unlikely that two sandboxes give out the same one.
	network int

	mu        sync.Mutex
	pods      map[types.UID]Pod
	addresses uint16
}

// New returns a simulator that is not running yet.
func New(client kubernetes.Interface, log *slog.Logger) *Simulator {
	return &Simulator{client: client, log: log, network: 1 + rand.IntN(250), pods: map[types.UID]Pod{}}
}

// Run simulates until the context ends.
func (s *Simulator) Run(ctx context.Context) {
	queue := workqueue.NewTypedDelayingQueue[cache.ObjectName]()
	context.AfterFunc(ctx, queue.ShutDown)
	enqueue := func(pod any) { queue.Add(cache.MetaObjectToName(pod.(*corev1.Pod))) }
	api := s.client.CoreV1().RESTClient()
	pods, podInformer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api, "pods", "", fields.OneTermNotEqualSelector("spec.nodeName", "")),
		ObjectType:    &corev1.Pod{},
		Indexers:      cache.Indexers{byNode: func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil }},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, pod any) { enqueue(pod) }, DeleteFunc: s.forget},
	})
	nodes, nodeInformer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(api, "nodes", "", func(o *metav1.ListOptions) { o.LabelSelector = NodeLabel }),
		ObjectType:    &corev1.Node{},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: func(node any) {
			there, _ := pods.(cache.Indexer).ByIndex(byNode, node.(*corev1.Node).Name) // It fails only for an unknown index.
			for _, pod := range there {
				enqueue(pod)
			}
		}},
	})

	work := func(name cache.ObjectName) {
		defer queue.Done(name)
		item, found, _ := pods.GetByKey(name.String()) // A store in memory does not fail.
		if !found {
			return
		}
		pod := item.(*corev1.Pod)
		if _, simulated, _ := nodes.GetByKey(pod.Spec.NodeName); !simulated {
			return
		}
		switch again, err := s.sync(ctx, pod); {
		case apierrors.IsConflict(err) || apierrors.IsNotFound(err): // The event that made the pod stale is on its way.
		case err != nil:
			s.log.Error("Could not simulate a pod", "pod", name, "err", err)
			queue.AddAfter(name, retryAfter)
		case !again.IsZero():
			queue.AddAfter(name, time.Until(again))
		}
	}
	var running sync.WaitGroup
	running.Go(func() { podInformer.RunWithContext(ctx) })
	running.Go(func() { nodeInformer.RunWithContext(ctx) })
	for range workers {
		running.Go(func() {
			for name, stopped := queue.Get(); !stopped; name, stopped = queue.Get() {
				work(name)
			}
		})
	}
	running.Wait()
}

func (s *Simulator) sync(ctx context.Context, pod *corev1.Pod) (again time.Time, err error) {
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == ReasonNodeNotReady }) {
		return time.Time{}, nil
	}
	missing, err := s.missing(ctx, pod)
	if err != nil {
		return time.Time{}, err
	}
	s.mu.Lock()
	d := s.pods[pod.UID].Decide(pod, missing, time.Now())
	if d.Status.PodIP == "" && d.Status.Phase != corev1.PodFailed {
		s.assignAddresses(&d.Status)
	}
	s.mu.Unlock()

	pods := s.client.CoreV1().Pods(pod.Namespace)
	changed := !equality.Semantic.DeepEqual(d.Status, pod.Status)
	if changed {
		updated := pod.DeepCopy()
		// Without managedFields, the API server keeps those that it has.
		updated.Status, updated.ManagedFields = d.Status, nil
		if _, err := pods.UpdateStatus(ctx, updated, metav1.UpdateOptions{}); err != nil {
			return time.Time{}, err
		}
	}
	s.mu.Lock()
	s.pods[pod.UID] = d.Pod
	s.mu.Unlock()
	// A status that was written brings an event, and the pod goes then. With no grace left, only a finalizer keeps it.
	if d.Delete && !changed && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 {
		err = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	}
	return d.Again, err
}

// missing looks only until the pod has started: what goes after that stops no container.
func (s *Simulator) missing(ctx context.Context, pod *corev1.Pod) (missing []Reference, err error) {
	if pod.Status.Phase != corev1.PodPending {
		return nil, nil
	}
	for _, reference := range References(pod) {
		err := s.client.CoreV1().RESTClient().Get().Namespace(pod.Namespace).Resource(reference.Kind + "s").Name(reference.Name).Do(ctx).Error()
		if apierrors.IsNotFound(err) {
			missing = append(missing, reference)
		} else if err != nil {
			return nil, err
		}
	}
	return missing, nil
}

// assignAddresses gives a loopback address, at which a test can answer as the pod, and an IPv6 one for Services.
func (s *Simulator) assignAddresses(status *corev1.PodStatus) {
	s.addresses++
	high, low := s.addresses>>8, s.addresses&0xff
	status.HostIP, status.PodIP = "127.0.0.1", fmt.Sprintf("127.%d.%d.%d", s.network, high, low)
	status.HostIPs = []corev1.HostIP{{IP: status.HostIP}}
	status.PodIPs = []corev1.PodIP{{IP: status.PodIP}, {IP: fmt.Sprintf("2001:db8::127:%d:%d:%d", s.network, high, low)}}
}

func (s *Simulator) forget(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pods, object.(*corev1.Pod).UID)
}
