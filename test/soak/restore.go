package soak

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// asBackedUp takes from an object what a backup does not restore, apart from its status.
func asBackedUp(object metav1.Object) {
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetGeneration(0)
	object.SetCreationTimestamp(metav1.Time{})
	object.SetOwnerReferences(nil)
}

// restoreRelease deletes a release that has ended, and restores it as it was at some moment after its start.
// It must not run again, nor use its approvals.
func (s *story) restoreRelease(ctx context.Context) error {
	events, err := s.events(ctx)
	if err != nil {
		return err
	}
	var backups []*api.BatchRelease
	for _, event := range events {
		if r, ok := event.Object.(*api.BatchRelease); ok && r.Name == s.releaseName() && r.Annotations[api.AnnotationStartedAs] != "" && r.DeletionTimestamp == nil {
			backups = append(backups, r)
		}
	}
	if len(backups) == 0 {
		return nil
	}
	backup := pick(s.dice, backups...).DeepCopy()
	s.note("restore %s as it was at %s", backup.Name, backup.ResourceVersion)
	s.report.count("restores", "of a release")
	if s.remote {
		setCluster(&backup.Spec, otherCluster)
	}
	asBackedUp(backup)
	if err := s.remove(ctx, &api.BatchRelease{ObjectMeta: s.meta(backup.Name)}); err != nil {
		return err
	}
	if err := s.awaitGone(ctx, record.Releases, backup.Name); err != nil {
		return err
	}
	if err := s.createRelease(ctx, backup); err != nil {
		return err
	}
	return s.await(ctx, 1, func() string {
		if open := s.open(); len(open) > 0 {
			return "the restored release " + open[0].Name + " has not ended: " + open[0].Status.Message
		}
		return ""
	})
}

// restoreWorkload deletes a policy's held workload, leaving its pods, and restores it. That must open no gate.
func (s *story) restoreWorkload(ctx context.Context, w *workload) error {
	// A CloneSet does not adopt pods.
	if w.kind == harness.CloneSet {
		return nil
	}
	var backup *unstructured.Unstructured
	err := s.call(ctx, func() (err error) {
		if backup, err = w.client.Get(ctx, w.name, metav1.GetOptions{}); err != nil || backup.GetLabels()[api.LabelHold] != string(api.HoldHeld) {
			backup = nil
			return err
		}
		s.note("delete %s, leaving its pods", w.name)
		return w.client.Delete(ctx, w.name, metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationOrphan), Preconditions: &metav1.Preconditions{ResourceVersion: new(backup.GetResourceVersion())},
		})
	})
	if apierrors.IsConflict(err) || err == nil && backup == nil {
		return nil
	}
	if err == nil {
		s.deeds.restored[w.name] = true
		err = s.awaitGone(ctx, w.kind.Resource, w.name)
	}
	if err != nil {
		return err
	}
	s.note("restore %s", w.name)
	s.report.count("restores", "of a held workload")
	asBackedUp(backup)
	unstructured.RemoveNestedField(backup.Object, "status")
	if err := s.call(ctx, func() error {
		_, err := w.client.Create(ctx, backup, metav1.CreateOptions{FieldManager: "backup"})
		return client.IgnoreAlreadyExists(err)
	}); err != nil {
		return err
	}
	_, err = s.events(ctx)
	return err
}

func (s *story) awaitGone(ctx context.Context, resource schema.GroupVersionResource, name string) error {
	return s.await(ctx, 5, func() string {
		if slices.ContainsFunc(s.recorder.Cached(resource), func(object metav1.Object) bool { return object.GetName() == name }) {
			return name + " was deleted, and is still there"
		}
		return ""
	})
}
