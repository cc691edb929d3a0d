package workload

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;patch
// +kubebuilder:rbac:groups="",resources=pods/status,verbs=patch

const (
	// podsPerPass keeps a pass short, so that a cancel is heard. Its own writes bring on the next pass.
	podsPerPass = 256
	podsAtOnce  = 8
)

func eachPod(pods []Pod, do func(Pod) error) error {
	var group errgroup.Group
	group.SetLimit(podsAtOnce)
	for _, pod := range pods {
		group.Go(func() error { return do(pod) })
	}
	return group.Wait()
}

// MarkPods sets labels and annotations on pods. An empty value removes one.
type MarkPods struct {
	Pods                []Pod
	Labels, Annotations map[string]string
}

func (m MarkPods) apply(ctx context.Context, x executor) error {
	return eachPod(m.Pods, func(pod Pod) error {
		body, err := patch.Metadata{UID: pod.UID, Labels: m.Labels, Annotations: m.Annotations}.JSON()
		if err != nil {
			return err
		}
		return x.patchPod(ctx, pod, types.MergePatchType, body)
	})
}

// labelPods says which release and batch the pods are of. A release can do without that, so a pod whose update is
// refused is noted and left alone. A sidecar injector that acts on updates too makes every one of them invalid.
type labelPods struct {
	pods           []Pod
	release, batch string
}

func (l labelPods) apply(ctx context.Context, x executor) error {
	return eachPod(l.pods, func(pod Pod) error {
		if pod.LabelsRefused {
			return nil
		}
		err := x.run(ctx, MarkPods{Pods: []Pod{pod}, Labels: map[string]string{api.LabelRelease: l.release, api.LabelBatch: l.batch}})
		if isRejection(err) {
			x.memory.LabelsRefused(pod.UID, err)
			x.notify()
			return nil
		}
		return err
	})
}

// openReadinessGates lets pods into traffic.
type openReadinessGates []Pod

func (pods openReadinessGates) apply(ctx context.Context, x executor) error {
	return eachPod(pods, func(pod Pod) error {
		body := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"conditions":[{"type":%q,"status":%q,"lastTransitionTime":%q}]}}`,
			pod.UID, api.ConditionTraffic, corev1.ConditionTrue, time.Now().UTC().Format(time.RFC3339))
		return x.patchPod(ctx, pod, types.StrategicMergePatchType, body, "status")
	})
}

func (x executor) patchPod(ctx context.Context, pod Pod, kind types.PatchType, body []byte, subresource ...string) error {
	patched, err := x.Cluster.Core.Pods(x.Namespace).Patch(ctx, pod.Name, kind, body, patch.Options, subresource...)
	if err == nil {
		x.pods.Wrote(patched)
	} else if patch.IgnoreGone(err) != nil {
		return fmt.Errorf("updating pod %s: %w", pod.Name, err)
	}
	return nil
}

func (x executor) observeLivePods(ctx context.Context) (*State, error) {
	if err := x.run(ctx, rereadPods{}); err != nil {
		return nil, err
	}
	return x.Observe(time.Now()), nil
}

// rereadPods has the next Observe show the pods as they are, however far their watch lags.
type rereadPods struct{}

func (rereadPods) apply(ctx context.Context, x executor) error {
	live, err := x.Cluster.Core.Pods(x.Namespace).List(ctx, metav1.ListOptions{LabelSelector: x.selector})
	if err != nil {
		return fmt.Errorf("listing pods: %w", err)
	}
	exist := sets.New[types.UID]()
	for i := range live.Items {
		exist.Insert(live.Items[i].UID)
		x.pods.Wrote(&live.Items[i])
	}
	for _, pod := range x.state.All {
		if !exist.Has(pod.UID) {
			x.pods.Removed(pod.Name, pod.UID)
		}
	}
	return nil
}
