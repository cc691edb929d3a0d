package promise

import (
	"encoding/json"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"
)

type release struct {
	*api.BatchRelease
	// opened and passed are positions of gates: the furthest that a person opened, and that the release went by.
	opened, passed int
	promoted       bool
	runs           map[types.UID]*run
}

// A run is a release's work on one workload.
type run struct {
	release   *release
	index     int
	startSize int
	// template is the one being released, once the status says that it is written.
	template *template
	// guessed means that it was taken while a watch was broken, when the write may not have been seen yet.
	guessed bool
	// originals are the pods that were there at the start. restarted counts the pods that a Restart took.
	originals map[types.UID]bool
	restarted int
}

func (r *run) target() api.Target { return r.release.Spec.Targets[r.index] }

func (r *run) status() api.TargetStatus {
	if targets := r.release.Status.Targets; r.index < len(targets) {
		return targets[r.index]
	}
	return api.TargetStatus{}
}

func (r *run) allowance(size int) int {
	if replicas := r.target().Replicas; replicas != nil {
		size = max(size, int(*replicas))
	}
	alone := min(size, int(r.status().LeftAlone))
	return alone + allowance(r.release.BatchRelease, r.target().TargetRef, size-alone)
}

func (j *judge) release(now *api.BatchRelease) {
	r := j.releases[now.UID]
	if r == nil {
		r = &release{runs: map[types.UID]*run{}}
		j.releases[now.UID] = r
	}
	succeeded := succeeds(now) && (r.BatchRelease == nil || !succeeds(r.BatchRelease))
	r.BatchRelease = now
	j.checkGates(r)
	for _, w := range j.workloads {
		j.grant(w)
		if run := r.runs[w.UID]; run != nil && run.template != nil && succeeded {
			run.template.released = true
		}
	}
	if j.event.Deleted {
		delete(j.releases, now.UID)
	}
}

func succeeds(r *api.BatchRelease) bool {
	return r.Status.Ending != nil && r.Status.Ending.Result == api.ResultSucceeded
}

// running returns the runs on a workload of the releases that have begun and not finished.
func (j *judge) running(w *workload) (runs []*run) {
	for _, r := range j.releases {
		index := slices.IndexFunc(r.Spec.Targets, func(t api.Target) bool { return t.Same(w.Ref()) })
		if index < 0 || r.Finished() || r.Status.StartTime == nil && r.Status.BegunBatches == 0 {
			continue
		}
		if r.runs[w.UID] == nil {
			originals := map[types.UID]bool{}
			for uid := range w.pods {
				originals[uid] = true
			}
			r.runs[w.UID] = &run{release: r, index: index, startSize: w.Size(), originals: originals}
			if j.event.Unsure && index < len(r.Status.Targets) {
				// After a broken watch, the workload may be shown with a size that the release has given it since.
				r.runs[w.UID].startSize = int(r.Status.Targets[index].StartSize)
			}
		}
		runs = append(runs, r.runs[w.UID])
	}
	return runs
}

func (r *run) movesToTemplate() bool {
	return r.release.Spec.Action == api.ActionUpdate || r.release.Spec.Action == api.ActionRollback
}

// grant keeps the greatest allowance so far, which outlasts a shrinking workload and the release itself.
func (j *judge) grant(w *workload) {
	if !j.governed(w) {
		w.canaryGranted = 0
	}
	for _, run := range j.running(w) {
		j.grantRequests(w, run)
		if run.release.EffectiveStrategy().Style == api.StyleCanary {
			w.canaryGranted = max(w.canaryGranted, run.allowance(w.Size()))
		}
		if run.template == nil && run.status().Written || run.guessed && j.event.Unsure {
			run.template, run.guessed = w.current, j.event.Unsure
		}
		if run.template != nil && run.movesToTemplate() && w.Hold() == api.HoldHeld {
			run.template.granted = max(run.template.granted, run.ownPods(w))
		}
	}
}

// growWhole lets a Deployment grow on a template that a release, since ended, had brought all of its pods to.
func (j *judge) growWhole(w *workload, from int) {
	for _, t := range w.all {
		running := slices.ContainsFunc(j.running(w), func(r *run) bool { return r.template == t })
		whole := len(w.pods) > 0 && w.countLike(&pod{traits: t.traits}) == len(w.pods)
		if w.Kind == "Deployment" && w.Size() > from && t.granted >= from && whole && !running {
			t.granted = max(t.granted, w.Size())
		}
	}
}

// ownPods is the allowance for the workload itself. Under Canary that is none until the last batch.
func (r *run) ownPods(w *workload) int {
	allowed := r.allowance(w.Size())
	if r.release.EffectiveStrategy().Style == api.StyleCanary && allowed < w.Size() {
		return 0
	}
	return allowed
}

func (j *judge) checkNewPod(w *workload, added *pod) {
	if original := j.original(w); original != nil {
		j.checkCanaryPod(w, original, added)
		return
	}
	on := w.find(added.traits)
	if w.Hold() != api.HoldHeld || w.remote || on == nil || on.released {
		return
	}
	allowed := on.granted
	for _, run := range j.running(w) {
		if run.template == nil && run.movesToTemplate() && on == w.current {
			allowed = max(allowed, run.ownPods(w))
		}
	}
	count := w.countLike(added)
	if count > allowed+j.excuses.Excess[w.UID] {
		j.breach(1, "pod %s (%s) makes %d new pods of %s, where the begun batches allow %d",
			added.Name, added.Spec.Containers[0].Image, count, w.Ref(), allowed)
	}
}

func (w *workload) countLike(like *pod) (count int) {
	for _, p := range w.pods {
		if w.same(p.traits, like.traits) {
			count++
		}
	}
	return count
}

func (j *judge) checkCanaryPod(canary, original *workload, added *pod) {
	count := canary.countLike(added)
	if !original.remote && count > original.canaryGranted {
		j.breach(1, "pod %s makes %d canary pods of %s, where the begun batches allow %d", added.Name, count, original.Ref(), original.canaryGranted)
	}
}

// checkRestart judges the removal of a pod by Kiln. Replacing a fresh pod that is bad costs nothing, and neither
// does withdrawing the extra pod of a restart that is paused.
func (j *judge) checkRestart(w *workload, gone *pod) {
	for _, run := range j.running(w) {
		if run.release.Spec.Action != api.ActionRestart || !run.originals[gone.UID] && (!record.Serving(gone.Pod) || len(w.pods) >= w.Size()) {
			continue
		}
		size := max(run.startSize, w.Size())
		if named := run.target().Pods; len(named) > 0 {
			size = len(named)
		}
		if run.restarted++; run.originals[gone.UID] {
			// A scale-down that took a surge pod leaves the removal of an old one to Kiln.
			run.restarted = min(run.restarted, max(w.Size()-run.originalsLeft(w), 0))
		}
		if run.restarted > run.allowance(size) {
			j.breach(1, "pod %s makes %d restarted pods of %s, where the begun batches allow %d", gone.Name, run.restarted, w.Ref(), run.allowance(size))
		}
	}
}

func (r *run) originalsLeft(w *workload) (left int) {
	for uid := range w.pods {
		if r.originals[uid] {
			left++
		}
	}
	return left
}

// checkSize judges a size that a Scale or a Create has just given. Kiln labels the sizes that it gives.
func (j *judge) checkSize(w *workload, before *record.Workload) {
	size := w.Size()
	if w.Spec.Replicas == nil || w.Labels[api.LabelSize] != strconv.Itoa(size) || w.Workload != before && size == before.Size() {
		return
	}
	for _, run := range j.running(w) {
		least, greatest := size, size
		switch run.release.Spec.Action {
		case api.ActionScale:
			least, greatest = sizeRange(run.release.BatchRelease, run.target(), run.startSize)
		case api.ActionCreate:
			spec := record.WorkloadSpec{Replicas: new(int32(1))}
			_ = json.Unmarshal(run.target().Spec.Raw, &spec) // The workload exists, so its spec was sound.
			least, greatest = 0, run.allowance(int(*spec.Replicas))
		}
		if size < least || size > greatest {
			j.breach(1, "%s was given size %d, where the begun batches allow %d to %d", w.Ref(), size, least, greatest)
		}
	}
}
