package soak

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// releaseName is that of the latest release that the story itself has made.
func (s *story) releaseName() string { return fmt.Sprintf("r%02d", s.releases) }

func (s *story) release(ctx context.Context, spec api.BatchReleaseSpec) error {
	s.releases++
	if s.remote {
		setCluster(&spec, otherCluster)
	}
	s.note("release %s: %s", s.releaseName(), asJSON(spec))
	return s.createRelease(ctx, &api.BatchRelease{ObjectMeta: s.meta(s.releaseName()), Spec: spec})
}

// createRelease returns once the record has the release.
func (s *story) createRelease(ctx context.Context, r *api.BatchRelease) error {
	if err := s.call(ctx, func() error { return s.client.Create(ctx, r) }); err != nil {
		return err
	}
	return s.await(ctx, 5, func() string {
		if !slices.ContainsFunc(s.recorder.Cached(record.Releases), func(seen metav1.Object) bool { return seen.GetUID() == r.UID }) {
			return "release " + r.Name + " is not to be seen"
		}
		return ""
	})
}

// seeOut follows the releases until all have ended. It answers each that waits for a person, and interferes
// some number of times. Interference is timed in events, so that it falls alike on fast and slow machines.
func (s *story) seeOut(ctx context.Context, interferences int) error {
	for {
		var open []*api.BatchRelease
		var waiting *api.BatchRelease
		events := s.between(0, 25)
		err := s.await(ctx, 5, func() string {
			open = s.open()
			if i := slices.IndexFunc(open, s.awaitsPerson); i >= 0 {
				waiting = open[i]
			}
			if events--; len(open) == 0 || waiting != nil || interferences > 0 && events < 0 {
				return ""
			}
			return fmt.Sprintf("release %s has not ended and waits for nobody: %s", open[0].Name, open[0].Status.Message)
		})
		switch {
		case err != nil || len(open) == 0:
			return err
		case waiting == nil || interferences > 0 && s.chance(50):
			interferences--
			err = s.interfere(ctx, pick(s.dice, open...))
		default:
			err = s.answer(ctx, waiting)
		}
		if err != nil {
			return err
		}
	}
}

// open lists the releases that are not over.
func (s *story) open() []*api.BatchRelease {
	return slices.DeleteFunc(only[*api.BatchRelease](s.recorder.Cached(record.Releases)), over)
}

// over reports whether a release has finished, and is free to be deleted.
func over(r *api.BatchRelease) bool { return r.Finished() && len(r.Finalizers) == 0 }

func (s *story) awaitsPerson(r *api.BatchRelease) bool {
	waiting := meta.FindStatusCondition(r.Status.Conditions, api.ConditionWaiting)
	return r.Status.ObservedGeneration >= max(r.Generation, s.steered[r.Name]) && r.Spec.Cancel != api.CancelStop &&
		waiting != nil && waiting.Status == metav1.ConditionTrue && waiting.Reason != api.ReasonFrozen
}

// answer does one of the things that a waiting release asks for.
func (s *story) answer(ctx context.Context, r *api.BatchRelease) error {
	reason, batch, gate := meta.FindStatusCondition(r.Status.Conditions, api.ConditionWaiting).Reason, r.Status.CurrentBatch, r.Status.WaitingFor
	switch {
	case reason == api.ReasonPaused:
		return s.steer(ctx, r, "resume", "paused: false")
	case r.Status.Ending != nil:
		return s.steer(ctx, r, "cancel", "cancel: Stop")
	case reason == api.ReasonApproval && s.chance(70):
		return s.steer(ctx, r, "approve", fmt.Sprintf("approved: {batch: %d, gate: %s}", gate.Batch, gate.Gate))
	case reason == api.ReasonApproval:
		return s.steer(ctx, r, "approve", fmt.Sprintf("approved: {batch: %d, gate: null}", gate.Batch))
	case blocked(r):
		// It has no failed batch to retry or skip.
		return s.cancel(ctx, r)
	case r.Spec.Retries < 2 && s.chance(30):
		return s.retry(ctx, r)
	case !slices.Contains(r.Spec.Skip, batch) && s.chance(40):
		return s.steer(ctx, r, "skip", "skip: "+asJSON(append(slices.Clone(r.Spec.Skip), batch)))
	}
	return s.cancel(ctx, r)
}

func (s *story) retry(ctx context.Context, r *api.BatchRelease) error {
	// The generation is always more than any number of retries asked for before.
	return s.steer(ctx, r, "retry", fmt.Sprintf("retries: %d", max(r.Generation, s.steered[r.Name])))
}

func (s *story) cancel(ctx context.Context, r *api.BatchRelease) error {
	if r.Spec.Cancel != "" || r.Generation < s.steered[r.Name] || s.chance(35) {
		return s.steer(ctx, r, "cancel", "cancel: Stop")
	}
	return s.steer(ctx, r, "cancel", "cancel: Rollback")
}

func (s *story) steer(ctx context.Context, r *api.BatchRelease, verb, spec string) error {
	s.note("steer %s: %s", r.Name, spec)
	s.report.count("steering", verb)
	patch, err := specPatch(spec)
	if err != nil {
		return err
	}
	r = r.DeepCopy()
	if err := s.call(ctx, func() error { return s.client.Patch(ctx, r, patch) }); err != nil {
		// One that has gone is steered no more.
		s.steered[r.Name] = r.Generation + 1
		return client.IgnoreNotFound(err)
	}
	s.steered[r.Name] = r.Generation
	return nil
}

func specPatch(spec string) (client.Patch, error) {
	raw, err := yaml.YAMLToJSONStrict([]byte(spec))
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":%s}`, raw)), err
}

func (s *story) supersede(ctx context.Context) error {
	if len(s.existing()) == 0 {
		return nil
	}
	spec := s.drawRelease()
	spec.Preempt = s.chance(50)
	s.report.count("steering", "supersede or queue")
	return s.release(ctx, spec)
}

func (s *story) delete(ctx context.Context, r *api.BatchRelease) error {
	s.note("delete %s", r.Name)
	s.report.count("steering", "delete")
	return client.IgnoreNotFound(s.call(ctx, func() error { return s.client.Delete(ctx, r.DeepCopy()) }))
}

func asJSON[T any](value T) string {
	text, _ := json.Marshal(value) // The API's types always can be.
	return string(text)
}
