package harness

import (
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// Counts is a number of pods for each image. An image with no pods is absent.
type Counts map[string]int

func countImages(pods []*corev1.Pod, keep func(*corev1.Pod) bool) Counts {
	counts := Counts{}
	for _, pod := range pods {
		if keep(pod) {
			counts[pod.Spec.Containers[0].Image]++
		}
	}
	return counts
}

func (c Counts) is(want Counts) bool {
	want = maps.Clone(want)
	maps.DeleteFunc(want, func(_ string, count int) bool { return count == 0 })
	return maps.Equal(c, want)
}

func (w *Workload) podsIn(v view) []*corev1.Pod {
	return slices.DeleteFunc(v.pods(), func(pod *corev1.Pod) bool { return pod.Labels["app"] != w.Name || !record.Live(pod) })
}

// Pods returns, by name, the pods labelled app=NAME that are not terminating. A canary's are among them.
func (w *Workload) Pods() []*corev1.Pod {
	GinkgoHelper()
	return w.podsIn(w.Cluster.live())
}

// PodsOn returns those of Pods that have an image.
func (w *Workload) PodsOn(image string) []*corev1.Pod {
	GinkgoHelper()
	return slices.DeleteFunc(w.Pods(), func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image != image })
}

// PodUIDs identifies Pods, to show that they were or were not replaced.
func (w *Workload) PodUIDs() (uids []types.UID) {
	GinkgoHelper()
	for _, pod := range w.Pods() {
		uids = append(uids, pod.UID)
	}
	return uids
}

// Images counts Pods.
func (w *Workload) Images() Counts {
	GinkgoHelper()
	return countImages(w.Pods(), record.Live)
}

// ReadyImages counts those of Pods that are Ready.
func (w *Workload) ReadyImages() Counts {
	GinkgoHelper()
	return countImages(w.Pods(), record.Serving)
}

// AwaitImages waits until the workload has exactly these pods, Ready or not.
func (w *Workload) AwaitImages(want Counts) {
	GinkgoHelper()
	w.Cluster.await(fmt.Sprintf("%s to have pods %v", w.Ref(), want), func(v view) bool {
		return countImages(w.podsIn(v), record.Live).is(want)
	})
}

// AwaitReady waits until the workload has exactly these pods, all Ready, and its controller has seen its spec.
func (w *Workload) AwaitReady(want Counts) {
	GinkgoHelper()
	w.Cluster.await(fmt.Sprintf("%s to have Ready pods %v and no others", w.Ref(), want), func(v view) bool {
		pods := w.podsIn(v)
		if !countImages(pods, record.Live).is(want) || !countImages(pods, record.Serving).is(want) {
			return false
		}
		now := named[*record.Workload](v(w.Kind.Resource), w.Name)
		return now != nil && now.Status.ObservedGeneration >= now.Generation
	})
}

// AwaitPods waits until Pods pass a test.
func (w *Workload) AwaitPods(what string, done func([]*corev1.Pod) bool) {
	GinkgoHelper()
	w.Cluster.await(fmt.Sprintf("%s of %s", what, w.Ref()), func(v view) bool { return done(w.podsIn(v)) })
}

// Await waits until the workload exists and passes a test.
func (w *Workload) Await(what string, done func(*record.Workload) bool) {
	GinkgoHelper()
	w.Cluster.await(fmt.Sprintf("%s: %s", w.Ref(), what), func(v view) bool {
		now := named[*record.Workload](v(w.Kind.Resource), w.Name)
		return now != nil && done(now)
	})
}

// DeletePod deletes a pod, unless it has gone. That is not held against Kiln.
func (c *Cluster) DeletePod(pod *corev1.Pod) {
	GinkgoHelper()
	c.Excuse(pod)
	if err := c.Client.Delete(c.Ctx, pod, client.Preconditions{UID: &pod.UID}); !apierrors.IsConflict(err) {
		Expect(client.IgnoreNotFound(err)).To(Succeed())
	}
}

// EvictPod asks for a pod's eviction, which a disruption budget may refuse. It is not held against Kiln.
func (c *Cluster) EvictPod(pod *corev1.Pod) error {
	err := c.Sandbox.Client.PolicyV1().Evictions(pod.Namespace).Evict(c.Ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	})
	if err == nil {
		c.Excuse(pod)
	}
	return err
}

// SetBehavior makes a pod crash, turn unready and so on, or with simulator.AsImage takes that back. It does not wait.
func (c *Cluster) SetBehavior(pod *corev1.Pod, behavior simulator.Behavior) {
	GinkgoHelper()
	Expect(c.Sandbox.SetBehavior(c.Ctx, pod.Namespace, pod.Name, behavior)).To(Succeed())
}
