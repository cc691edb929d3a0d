package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/feed"
)

var errAllDone = errors.New("all are done")

// timed runs act, and returns how long it is from its start until a watch has shown every named object done.
func timed[O feed.Object, L runtime.Object](ctx context.Context, source feed.Client[L], names []name, judge func(O) (bool, error), act func() error) (time.Duration, error) {
	watching, end := context.WithCancelCause(ctx)
	defer end(nil)
	var mu sync.Mutex
	pending, changed := sets.New(names...), feed.NewSignal()
	f := feed.Open(ctx, source, feed.Filter{}, func(o O, _ bool) bool {
		mu.Lock()
		defer mu.Unlock()
		n := name{Namespace: o.GetNamespace(), Name: o.GetName()}
		if !pending.Has(n) {
			return false
		}
		done, err := judge(o)
		if err != nil {
			end(fmt.Errorf("%s: %w", n, err))
		} else if done && pending.Delete(n).Len() == 0 {
			end(errAllDone)
		}
		return done
	}, changed.Raise)
	defer f.Close()
	for synced := false; !synced && watching.Err() == nil; synced, _ = f.Status() {
		select {
		case <-changed:
		case <-watching.Done():
		}
	}
	began := time.Now()
	if err := act(); err != nil {
		return 0, err
	}
	<-watching.Done()
	if err := context.Cause(watching); !errors.Is(err, errAllDone) {
		mu.Lock()
		defer mu.Unlock()
		return 0, fmt.Errorf("%d of %d are not done: %w", pending.Len(), len(names), err)
	}
	return time.Since(began), nil
}

// untilStatus is timed for one of Kiln's kinds. S has the fields of its status that judge needs.
func untilStatus[S any](ctx context.Context, b *bench, resource string, names []name, judge func(S) (bool, error), act func() error) (time.Duration, error) {
	return timed(ctx, b.cluster.Documents.In(metav1.NamespaceAll, api.GroupVersion.WithResource(resource)), names, func(d *document.Document) (bool, error) {
		var status S
		if d.Status == nil {
			return false, nil
		}
		if err := json.Unmarshal(d.Status, &status); err != nil {
			return false, err
		}
		return judge(status)
	}, act)
}

func (b *bench) nextImage() string {
	b.serial++
	return fmt.Sprintf("app:%d", b.serial)
}

// rolledOut times act until the Deployments have only available pods of an image.
func (b *bench) rolledOut(ctx context.Context, names []name, image string, act func() error) (time.Duration, error) {
	return timed(ctx, b.cluster.Apps.Deployments(metav1.NamespaceAll), names, func(d *appsv1.Deployment) (bool, error) {
		size, s := *d.Spec.Replicas, d.Status
		return d.Spec.Template.Spec.Containers[0].Image == image && s.ObservedGeneration == d.Generation && !d.Spec.Paused &&
			s.Replicas == size && s.UpdatedReplicas == size && s.AvailableReplicas == size, nil
	}, act)
}

func podOf(n name, image string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": n.Name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}},
	}
}

func (b *bench) deploy(ctx context.Context, names []name, size int32) error {
	image := b.nextImage()
	_, err := b.rolledOut(ctx, names, image, func() error {
		return each(names, func(n name) error {
			pod := podOf(n, image)
			return b.client.Create(ctx, &appsv1.Deployment{
				ObjectMeta: metaOf(n),
				Spec:       appsv1.DeploymentSpec{Replicas: &size, Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod},
			})
		})
	})
	return err
}

func (b *bench) setImage(ctx context.Context, names []name, image string) error {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":%q}]}}}}`, image)
	return each(names, func(n name) error {
		_, err := b.cluster.Apps.Deployments(n.Namespace).Patch(ctx, n.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}

// native times Kubernetes' own rolling update.
func (b *bench) native(ctx context.Context, names []name) (time.Duration, error) {
	image := b.nextImage()
	return b.rolledOut(ctx, names, image, func() error { return b.setImage(ctx, names, image) })
}

var (
	fiveBatches     = api.Strategy{Rest: &api.Rest{BatchSize: new(intstr.FromString("20%"))}}
	gateAfterOnePod = api.Strategy{
		OnFailure: api.OnFailureRollback, Batches: []api.Batch{{Replicas: new(intstr.FromInt(1)), Gates: []api.Gate{api.GateFinish}}},
	}
)

// progress is the part of a release's status that the benchmark reads.
type progress struct {
	Result     api.Result
	Message    string
	WaitingFor *api.Approval
}

// release times a release of each Deployment, until all have succeeded or wait at a gate.
func (b *bench) release(ctx context.Context, deployments []name, strategy api.Strategy) (time.Duration, error) {
	image := b.nextImage()
	targets := map[name]string{}
	for _, n := range deployments {
		targets[name{Namespace: n.Namespace, Name: fmt.Sprintf("%s-v%d", n.Name, b.serial)}] = n.Name
	}
	names := slices.Collect(maps.Keys(targets))
	return untilStatus(ctx, b, "batchreleases", names, func(p progress) (bool, error) {
		if p.Result != "" && p.Result != api.ResultSucceeded {
			return false, errors.New(p.Message)
		}
		return p.Result != "" || p.WaitingFor != nil, nil
	}, func() error {
		return each(names, func(n name) error {
			return b.client.Create(ctx, &api.BatchRelease{ObjectMeta: metaOf(n), Spec: api.BatchReleaseSpec{
				Targets:  []api.Target{{TargetRef: deployment(targets[n]), Images: map[string]api.Image{"app": api.Image(image)}}},
				Strategy: strategy,
			}})
		})
	})
}

func deployment(name string) api.TargetRef { return api.TargetRef{Kind: "Deployment", Name: name} }
