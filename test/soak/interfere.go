package soak

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// interfere does something unasked to a release, or to one of its targets.
func (s *story) interfere(ctx context.Context, r *api.BatchRelease) error {
	name := pick(s.dice, r.Spec.Targets...).Name
	w := s.workloads[slices.IndexFunc(s.workloads, func(w *workload) bool { return w.name == name })]
	if s.cached(w) != nil && s.chance(30) {
		return s.disturb(ctx, w)
	}
	switch roll := s.IntN(100); {
	case roll < 8:
		return s.steer(ctx, r, "pause", "paused: true")
	case roll < 12:
		return s.steer(ctx, r, "promote", "promote: true")
	case roll < 14:
		return s.retry(ctx, r)
	case roll < 21:
		return s.cancel(ctx, r)
	case roll < 25:
		return s.delete(ctx, r)
	case roll < 34:
		return s.supersede(ctx)
	case roll < 42 || s.cached(w) == nil:
		return s.trespass(ctx, r)
	case roll < 60:
		return s.resize(ctx, w, s.between(1, s.MostPods))
	case roll < 78:
		return s.deletePod(ctx, w)
	case roll < 92:
		return s.reapply(ctx, w, "")
	case roll < 95:
		return s.reapply(ctx, w, s.newImage("app"))
	}
	return s.withoutOperator(ctx, s, func() error { return s.outage(ctx, w) })
}

// disturb changes something around a workload.
func (s *story) disturb(ctx context.Context, w *workload) error {
	switch {
	case s.otherRule && !s.rule.mutates(s.namespace) && s.chance(50):
		s.note("the other rule begins to change templates")
		s.report.count("interference", "a mutating rule added")
		s.deeds.ruleCameLate = true
		s.rule.mutate(s.namespace)
		return nil
	case s.config && s.chance(30):
		s.report.count("interference", "config changed")
		return s.changeConfig(ctx)
	case s.policy != "" && s.chance(25):
		return s.restoreWorkload(ctx, w)
	case s.routes && w.routable() && s.chance(30):
		s.note("apply the route of %s again", w.name)
		s.report.count("interference", "route written again")
		return s.applyRoute(ctx, w)
	}
	return s.obstruct(ctx, w)
}

// resize does as an autoscaler of pods or of nodes would.
func (s *story) resize(ctx context.Context, w *workload, size int) error {
	s.note("resize %s to %d", w.name, size)
	s.report.count("interference", "resized")
	if w.kind.PerNode() {
		w.excess += max(size-len(w.nodes), 0)
		return s.setNodes(ctx, w, size)
	}
	return s.call(ctx, func() error {
		scale, err := w.scale(ctx, size)
		if err == nil {
			s.deeds.resizes[versionOf(scale)] = true
		}
		return err
	})
}

func (s *story) setNodes(ctx context.Context, w *workload, size int) error {
	var added []sandbox.Node
	for ; len(w.nodes) < size; w.nodesMade++ {
		name := fmt.Sprintf("%s-%d", w.pool, w.nodesMade)
		added = append(added, sandbox.Node{Name: name, Pool: w.pool, Labels: map[string]string{zoneLabel: strconv.Itoa(w.nodesMade % 2)}})
		w.nodes = append(w.nodes, name)
	}
	s.deeds.fewestNodes[w.name] = min(s.deeds.fewestNodes[w.name], size)
	removed := slices.Clone(w.nodes[size:])
	w.nodes = w.nodes[:size]
	return s.call(ctx, func() error {
		for _, node := range removed {
			s.deeds.lostNodes[node] = cmp.Or(s.deeds.lostNodes[node], s.now())
			if err := client.IgnoreNotFound(s.sandbox.RemoveNode(ctx, node)); err != nil {
				return err
			}
		}
		for _, node := range added {
			if err := client.IgnoreAlreadyExists(s.sandbox.AddNodes(ctx, node)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *story) deletePod(ctx context.Context, w *workload) error {
	pods := s.pods(w)
	if len(pods) == 0 {
		return nil
	}
	pod := pick(s.dice, pods...).DeepCopy()
	s.note("delete pod %s", pod.Name)
	s.report.count("interference", "pod deleted")
	s.deeds.removed[pod.UID] = true
	if w.replacesWithNewest() {
		w.excess++
	}
	err := s.call(ctx, func() error { return s.client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}) })
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// reapply writes the manifest over a workload, by apply or by replace, with its present size and its present
// template or else a new image. The write is conditional, so a workload that was held must come back held.
func (s *story) reapply(ctx context.Context, w *workload, image string) error {
	replace := s.chance(50)
	s.note("write the manifest of %s again: replace=%t image=%q", w.name, replace, image)
	var before *record.Workload
	var after *unstructured.Unstructured
	var edits bool
	write := func() error {
		raw, err := w.client.Get(ctx, w.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if before, err = typed(raw); err != nil {
			return err
		}
		// A new template on a workload that is neither held nor watched would be no business of Kiln's.
		edits = image != "" || s.rule.mutates(s.namespace) && !mutated(before.Spec.Template.Spec)
		if edits && before.Hold() == api.HoldNone {
			return nil
		}
		if image != "" {
			before.Spec.Template.Spec.Containers[0].Image = image
		}
		manifest, err := w.manifest(withoutConfigMarks(before.Spec.Template), before.Size(), before.ResourceVersion)
		if err != nil {
			return err
		}
		if replace {
			after, err = w.client.Update(ctx, manifest, metav1.UpdateOptions{FieldManager: "kubectl"})
		} else {
			after, err = w.apply(ctx, manifest)
		}
		return err
	}
	err := s.call(ctx, write)
	for apierrors.IsConflict(err) {
		err = s.call(ctx, write)
	}
	if err != nil || after == nil {
		return err
	}
	if !edits {
		s.report.count("interference", "manifest written again")
	} else {
		s.report.count("interference", "template edited")
		s.deeds.edits[versionOf(after)] = true
	}
	if (before.Hold() == api.HoldHeld || edits) && after.GetLabels()[api.LabelHold] != string(api.HoldHeld) {
		return broken(breach(3, versionOf(after), "%s is not held after its manifest was written", w.ref()))
	}
	return nil
}

// outage shows that with the operator down a hold stands, and a scale-up gets its pods.
func (s *story) outage(ctx context.Context, w *workload) error {
	s.note("keep the operator down")
	if err := s.reapply(ctx, w, ""); err != nil {
		return err
	}
	if _, err := s.events(ctx); err != nil {
		return err
	}
	known := map[types.UID]bool{}
	for _, pod := range s.pods(w) {
		known[pod.UID] = true
	}
	more := s.between(1, 2)
	size := more + len(w.nodes)
	if !w.kind.PerNode() {
		size += s.cached(w).Size()
	}
	if err := s.resize(ctx, w, size); err != nil {
		return err
	}
	return s.await(ctx, 3, func() string {
		pods := slices.DeleteFunc(s.pods(w), func(pod *corev1.Pod) bool { return pod.Labels[api.LabelCanary] != "" })
		// Such a StatefulSet adds no pod behind one that is not ready, with Kiln or without.
		blocked := w.ordered() && slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
			return harness.WaitsForTraffic(pod) || !healthy(imageOf(pod.Spec))
		})
		// The native controller does not resize a Deployment of this strategy while two of its sets have pods.
		waits := w.has("Recreate") && s.activeSets(w) > 1
		// The operator may have died between removing old pods and adding new ones.
		added := len(slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return known[pod.UID] }))
		if waits {
			s.report.count("known limits", "scale-ups of a Recreate Deployment that waited for the operator")
		}
		if blocked || waits || len(pods) >= size || added >= more {
			return ""
		}
		return fmt.Sprintf("%s has got %d of the %d pods that it was scaled up by with the operator down", w.ref(), added, more)
	})
}

func (s *story) activeSets(w *workload) (active int) {
	for _, set := range only[*appsv1.ReplicaSet](s.recorder.Cached(record.ReplicaSets)) {
		if metav1.IsControlledBy(set, s.cached(w)) && *set.Spec.Replicas > 0 {
			active++
		}
	}
	return active
}

func versionOf(object metav1.Object) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // Always a number with etcd.
	return version
}
