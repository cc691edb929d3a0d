package soak

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// This file is about promise 9: a version is blamed only for what it did.

// namesObstacle matches a message that gives one of the story's obstacles as its cause.
var namesObstacle = regexp.MustCompile(`disruption budget|is unreachable|` + denial).MatchString

// mayFail reports whether the story gave a batch a cause to fail for. Faults, obstacles and errors that pass are none.
func (a *auditor) mayFail(r *tracked, batch *api.BatchStatus) bool {
	strategy := r.EffectiveStrategy()
	switch batch.Reason {
	case api.ReasonBadPods:
		return a.event.Unsure || r.unsure || slices.ContainsFunc(r.targets, func(c course) bool { return c.ranBadImage })
	case api.ReasonDeadlineExceeded:
		return strategy.Deadline == shortDeadline && !namesObstacle(batch.Message)
	case api.ReasonCheckFailed:
		return slices.ContainsFunc(strategy.Checks, func(c api.Check) bool { return strings.HasSuffix(c.Webhook.URL, pathFail) })
	case api.ReasonSizeChanged:
		return r.resized || r.unsure
	case api.ReasonNoNodes:
		return r.resized || r.unsure || len(a.deeds.wasDown) > 0
	}
	return false
}

// failed judges a batch that has just failed.
func (a *auditor) failed(r *tracked, batch *api.BatchStatus) {
	if !a.mayFail(r, batch) {
		a.breach(9, "a batch of release %s failed for no fault of its version: %s", r.Name, batch.Message)
	}
	for i, status := range r.Status.Targets {
		if batch.Reason == api.ReasonBadPods && !status.Blameless && !r.targets[i].ranBadImage && !r.unsure {
			a.breach(9, "release %s blames %s for the bad pods of another target", r.Name, status.TargetRef)
		}
	}
}

// isBad reports whether the pods of an image may fail a batch. With errorsFor at a second, two seconds of failed pulls may.
func isBad(image string, strategy *api.Strategy) bool {
	return !healthy(image) || strings.HasPrefix(image, "pullretry:") && strategy.Tolerate != nil && strategy.Tolerate.ErrorsFor != ""
}

// rejected lists a workload's rejected revisions.
func (s *story) rejected(ctx context.Context, w *workload) ([]string, error) {
	var saved appsv1.ControllerRevisionList
	err := s.call(ctx, func() error {
		return s.client.List(ctx, &saved, client.InNamespace(s.namespace), client.MatchingLabels{api.LabelWorkload: string(s.cached(w).UID)})
	})
	var revisions []string
	for _, revision := range saved.Items {
		revisions = append(revisions, strings.FieldsFunc(revision.Annotations[api.AnnotationRejected], func(r rune) bool { return r == ',' })...)
	}
	return revisions, err
}

// rejects reports whether a release has cause to reject a revision: it went back from it and did not call it blameless,
// or it is a Rollback that has left it.
func rejects(r *api.BatchRelease, revision string) bool {
	return r.Status.Ending != nil && slices.ContainsFunc(r.Status.Targets, func(t api.TargetStatus) bool {
		if r.Status.Ending.Result == api.ResultRolledBack {
			return t.NewRevision == revision && !t.Blameless
		}
		return r.Spec.Action == api.ActionRollback && r.Status.Ending.Reason == api.ReasonReleased && t.StartRevision == revision
	})
}

// checkRejected expects a cause for each rejected template.
func (s *story) checkRejected(ctx context.Context, w *workload, events []record.Event) error {
	revisions, err := s.rejected(ctx, w)
	for _, revision := range revisions {
		if !slices.ContainsFunc(events, func(event record.Event) bool {
			r, ok := event.Object.(*api.BatchRelease)
			// The last words of a deleted release may be lost in a gap of the record.
			return ok && (event.Unsure && event.Deleted || rejects(r, revision))
		}) {
			return s.broke(9, "revision %s of %s is rejected, and no release was rolled back for it", revision, w.ref())
		}
	}
	return err
}

// sound reports whether every workload is handed back, with pods, and as it would be stored now.
func (s *story) sound() bool {
	return !s.ailing && !s.deeds.ruleCameLate && !slices.ContainsFunc(s.workloads, func(w *workload) bool {
		return s.cached(w) == nil || s.midway(w) || len(s.pods(w)) == 0
	})
}

// awaitRelease waits until the story's latest release passes a test, or has finished.
func (s *story) awaitRelease(ctx context.Context, wanted string, test func(*api.BatchRelease) bool) (r *api.BatchRelease, err error) {
	err = s.await(ctx, 5, func() string {
		all := only[*api.BatchRelease](s.recorder.Cached(record.Releases))
		if r = all[slices.IndexFunc(all, func(r *api.BatchRelease) bool { return r.Name == s.releaseName() })]; over(r) || test(r) {
			return ""
		}
		return fmt.Sprintf("release %s is not %s: %s", r.Name, wanted, r.Status.Message)
	})
	if err == nil && !test(r) {
		err = s.broke(9, "release %s is not %s, but has ended: %s", r.Name, wanted, r.Status.Message)
	}
	return r, err
}

func endedAs(result api.Result) func(*api.BatchRelease) bool {
	return func(r *api.BatchRelease) bool { return over(r) && r.Status.Result == result }
}

// releaseOneBadImage gives one workload a bad image and the others good ones. Nobody steers, and the deadline outlasts
// the story's patience. So the release must go back by itself, and reject that one template.
func (s *story) releaseOneBadImage(ctx context.Context) error {
	bad := s.IntN(len(s.workloads))
	spec := api.BatchReleaseSpec{Action: api.ActionUpdate, Strategy: api.Strategy{
		Style: api.StyleRolling, OnFailure: api.OnFailureRollback, Tolerate: &api.Tolerate{ErrorsFor: "1s"},
		Batches: []api.Batch{{Replicas: new(intstr.FromString("50%")), Gates: []api.Gate{api.GateFinish}}},
	}}
	for i, w := range s.workloads {
		name := "app"
		if i == bad {
			name = pick(s.dice, "crash", "unpullable", "badconfig", "oomloop", "evicted")
		}
		spec.Targets = append(spec.Targets, api.Target{TargetRef: w.ref(), Images: map[string]api.Image{harness.Container: api.Image(s.nextImage(name))}})
	}
	if err := s.release(ctx, spec); err != nil {
		return err
	}
	r, err := s.awaitRelease(ctx, "rolled back", endedAs(api.ResultRolledBack))
	if err != nil {
		return err
	}
	for i, w := range s.workloads {
		rejected, err := s.rejected(ctx, w)
		if err != nil {
			return err
		}
		if is := slices.Contains(rejected, r.Status.Targets[i].NewRevision); is != (i == bad) {
			return s.broke(9, "release %s had a bad image for %s, and rejected=%t for %s", r.Name, s.workloads[bad].ref(), is, w.ref())
		}
	}
	s.report.count("blame", "a bad image was rolled back and rejected")
	return nil
}

// releaseIntoObstacle keeps a good release from moving for longer than its deadline. It must be blocked, not fail,
// and go on by itself.
func (s *story) releaseIntoObstacle(ctx context.Context) error {
	w := pick(s.dice, s.workloads...)
	blockers := s.blockers(ctx, w)
	if len(blockers) == 0 {
		return s.releaseOneBadImage(ctx)
	}
	spec := s.plainUpdate(w)
	if spec.Action = pick(s.dice, slices.Sorted(maps.Keys(blockers))...); spec.Action == api.ActionRestart {
		spec.Targets[0].Images = nil
	}
	spec.Strategy.OnFailure, spec.Strategy.Batches[0].Gates = api.OnFailureRollback, []api.Gate{api.GateStart}
	if err := s.release(ctx, spec); err != nil {
		return err
	}
	r, err := s.awaitRelease(ctx, "at its gate", func(r *api.BatchRelease) bool { return r.Status.WaitingFor != nil })
	if err != nil {
		return err
	}
	o := pick(s.dice, blockers[spec.Action]...)
	s.note("put in the way: %s", o.name)
	if err = o.put(); err == nil {
		err = s.steer(ctx, r, "approve", "{approved: {batch: 1}, strategy: {deadline: 2s}}")
	}
	if err == nil {
		_, err = s.awaitRelease(ctx, "blocked", blocked)
	}
	if err == nil {
		// Once the way is clear, a busy machine must not make the pods miss the deadline.
		err = s.steer(ctx, r, "deadline", "strategy: {deadline: 10m}")
	}
	s.note("clear the way")
	if err = errors.Join(err, o.clear()); err == nil {
		_, err = s.awaitRelease(ctx, "a success", endedAs(api.ResultSucceeded))
		s.report.count("blame", "blocked by "+o.name+", and went on")
	}
	return err
}

func blocked(r *api.BatchRelease) bool {
	stalled := meta.FindStatusCondition(r.Status.Conditions, api.ConditionStalled)
	return stalled != nil && stalled.Reason == api.ReasonBlocked
}
