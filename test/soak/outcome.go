package soak

import (
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

// tracked is a release, and what has happened to its targets in its time.
type tracked struct {
	*api.BatchRelease
	targets []course
	// resized and edited say what the story has done to its targets. unsure means that the record has a gap.
	resized, edited, unsure bool
}

// A course is one target's. An operator whose watches trail sees some earlier state of the pods, so a success
// is held to the best that they have been, and to the least size that was asked for.
type course struct {
	// originals are the pods that were there when the release was created.
	originals map[types.UID]bool
	image     string
	best      int
	least     int
	// priorImage and priorBest are image and best before the last change of the template.
	priorImage string
	priorBest  int
	// ranBadImage means that it has had a pod that may fail a batch.
	ranBadImage bool
	// claimed means that the release holds the target, and handedBack that it ended that by lifting the hold.
	claimed, handedBack bool
	// endImage and endSize are the workload's as the release let go of it.
	endImage string
	endSize  int
}

func (a *auditor) begin(r *api.BatchRelease) *tracked {
	t := &tracked{BatchRelease: r}
	for _, target := range r.Spec.Targets {
		c := course{originals: map[types.UID]bool{}, least: math.MaxInt}
		for _, pod := range a.podsOf(target.Name, func(pod *corev1.Pod) bool { return len(target.Pods) == 0 || slices.Contains(target.Pods, pod.Name) }) {
			c.originals[pod.UID] = true
		}
		t.targets = append(t.targets, c)
	}
	return t
}

func retemplates(action api.Action) bool {
	return action == api.ActionUpdate || action == api.ActionRollback
}

func (a *auditor) track(r *tracked) {
	if r.Finished() {
		return
	}
	r.unsure = r.unsure || a.event.Unsure
	for i, target := range r.Spec.Targets {
		w, c := a.workloads[target.Name], &r.targets[i]
		if w == nil {
			continue
		}
		if a.event.Object.GetUID() == w.UID {
			r.resized, r.edited = r.resized || a.deeds.resizes[a.event.Version], r.edited || a.deeds.edits[a.event.Version]
		}
		claimed := w.Labels[api.LabelRelease] == r.Name
		if c.claimed && !claimed {
			c.handedBack, c.endImage, c.endSize = w.Hold() != api.HoldHeld, imageOf(w.Spec.Template.Spec), w.Size()
		}
		if c.claimed = claimed; claimed && c.image != imageOf(w.Spec.Template.Spec) {
			c.priorImage, c.priorBest = c.image, c.best
			c.image, c.best = imageOf(w.Spec.Template.Spec), 0
		}
		c.least = min(c.least, w.Size())
		for _, pod := range a.everyPod {
			c.ranBadImage = c.ranBadImage || pod.Labels["app"] == w.Name && isBad(imageOf(pod.Spec), r.EffectiveStrategy())
		}
		c.best = max(c.best, len(a.podsOf(w.Name, func(pod *corev1.Pod) bool {
			return record.Serving(pod) && imageOf(pod.Spec) == c.image && (retemplates(r.Spec.Action) || !c.originals[pod.UID])
		})))
	}
}

// deserved matches the refusals that a story can earn, as it draws a release with no regard to these things.
var deserved = regexp.MustCompile(`^after ` + shortDeadline + `|no earlier template|not fully released|not one of its pods|matches no node|` +
	`its maxUnavailable is 0|no stable pod would be left|, which is down|an admission rule would change|` + denial)

// clashesWithClass matches the refusals of a strategy that is sound by itself, but not together with a required class.
var clashesWithClass = regexp.MustCompile(`does not go with ReleaseClass|cannot go with`)

func (a *auditor) finished(r *tracked) {
	ending, caused := r.Status.Ending, true
	switch ending.Reason {
	case api.ReasonReleased:
		a.succeeded(r)
	case api.ReasonNoChange:
	case api.ReasonRefused:
		caused = deserved.MatchString(ending.Message) || a.deeds.requiresClass && clashesWithClass.MatchString(ending.Message)
	case api.ReasonCanceled:
		caused = r.Spec.Cancel != ""
	case api.ReasonDeleted:
		caused = r.DeletionTimestamp != nil
	case api.ReasonNewerRelease:
		caused = len(a.releases) > 1
	case api.ReasonTemplateEdited:
		// A policy writes the template for a change of config, and may make its release of a template that has just been edited again.
		caused = r.edited || r.unsure || a.deeds.configChanged || a.deeds.ruleCameLate || r.Labels[api.LabelPolicy] != "" && r.Status.StartTime == nil
	case api.ReasonTargetLost:
		caused = slices.ContainsFunc(r.Spec.Targets, func(t api.Target) bool { return a.deeds.restored[t.Name] })
	case api.ReasonRestored:
		caused = r.Restored()
	default:
		// The failure itself has been judged.
		caused = r.Status.Batch() != nil && r.Status.Batch().Reason == ending.Reason
	}
	if !caused {
		a.breach(6, "release %s ended for no cause of the story's: %s", r.Name, r.Status.Message)
	}
}

// leftHeld reports whether a release's last message owns up to a target that it has not handed back.
func leftHeld(message string, ref api.TargetRef) bool {
	return slices.ContainsFunc([]string{" stays held", " was left held", " is left to policy"}, func(note string) bool {
		return strings.Contains(message, ref.String()+note)
	})
}

func (a *auditor) succeeded(r *tracked) {
	for i, target := range r.Spec.Targets {
		c, status := r.targets[i], r.Status.Targets[i]
		left := a.podsOf(target.Name, func(pod *corev1.Pod) bool { return c.originals[pod.UID] && !a.deeds.wasDown[pod.Spec.NodeName] })
		if !c.handedBack && r.edited && c.priorImage != "" && leftHeld(r.Status.Message, target.TargetRef) {
			// An edit that comes once every pod is done is held. The success is then judged by what came before it.
			c.handedBack, c.endImage, c.best = true, c.priorImage, c.priorBest
		}
		if !c.handedBack && (a.deeds.ruleCameLate || a.deeds.configChanged) && leftHeld(r.Status.Message, target.TargetRef) {
			// So is a change that leaves the image as it is.
			c.handedBack = true
		}
		switch image := string(target.Images[harness.Container]); {
		case r.unsure, !c.handedBack && a.deeds.restored[target.Name]:
		case !c.handedBack:
			a.breach(7, "release %s succeeded without handing %s back", r.Name, target.TargetRef)
		case image != "" && c.endImage != image:
			a.breach(7, "release %s succeeded with %s on %s", r.Name, target.TargetRef, c.endImage)
		case target.Replicas != nil && c.endSize != int(*target.Replicas) && !r.resized:
			a.breach(7, "release %s succeeded with %s at size %d", r.Name, target.TargetRef, c.endSize)
		case r.Spec.Action == api.ActionRestart && len(left) > 0:
			a.breach(7, "release %s succeeded without restarting pod %s", r.Name, left[0].Name)
		case c.best < a.needed(r, target, c, status):
			a.breach(7, "release %s succeeded, but %s never had more than %d of the %d ready pods that it needed",
				r.Name, target.TargetRef, c.best, a.needed(r, target, c, status))
		}
	}
}

// needed is how many new pods must have been ready together.
func (a *auditor) needed(r *tracked, target api.Target, c course, status api.TargetStatus) int {
	due := c.least
	if nodes, ok := a.deeds.fewestNodes[target.Name]; ok {
		due = min(due, nodes)
	}
	switch {
	case len(r.Spec.Skip) > 0:
		return 0
	case r.Spec.Action == api.ActionScale || r.Spec.Action == api.ActionCreate:
		due = int(status.Due - status.StartSize)
	case r.Spec.Action == api.ActionRollback:
		due -= int(status.LeftAlone)
	case len(target.Pods) > 0 && !r.resized:
		due = min(due, len(target.Pods))
	case len(target.Pods) > 0:
		return 0
	}
	if tolerate := r.EffectiveStrategy().Tolerate; tolerate != nil && tolerate.Pods != nil {
		return min(due, max(due-tolerate.Pods.IntValue(), 1))
	}
	return due
}
