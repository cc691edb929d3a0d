package pods

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/target"
)

// A Warning is a way in which a release does less than its strategy says. Reason is that of its event.
type Warning struct{ Reason, Subject, Detail string }

// In reports whether a status has the warning. It goes by the subject, since the detail differs from pod to pod.
func (w Warning) In(status *api.BatchReleaseStatus) bool {
	return slices.ContainsFunc(status.Warnings, func(text string) bool { return strings.HasPrefix(text, w.Subject) })
}

// Warnings lists those that hold for the target now. starting means that the release starts in this pass, and has a plan.
func (t *Target) Warnings(starting bool) (warnings []Warning) {
	add := func(reason, subject, detail string) {
		warnings = append(warnings, Warning{reason, fmt.Sprintf(subject, t.Ref), detail})
	}
	s := t.Status
	if t.Recreates && t.group.changesTemplate && (t.Size > 1 || t.group.addsPods) {
		add("MixedVersions", "%s has the strategy Recreate, but old and new pods run together in this release", "")
	}
	if n := slices.IndexFunc(t.Pods, func(pod target.Pod) bool { return pod.LoadBalancerGate != "" }); n >= 0 && *t.status.DeferTraffic {
		add("EarlyTraffic", "a load balancer sends requests to the new pods of %s before they are smoked",
			"it goes by its own readiness gate, "+t.Pods[n].LoadBalancerGate)
	}
	if t.RuleFailure != "" {
		add("RuleDidNotAct", "one of Kiln's admission rules did not act on %s", t.RuleFailure)
	}
	for _, gone := range t.GoneConfig {
		subject := fmt.Sprintf("the stable template of %s refers to %s, which is gone", t.Ref, gone)
		warnings = append(warnings, Warning{Reason: "ConfigGone", Subject: subject, Detail: "no stable pod can start until that is created again"})
	}
	if t.HasConfigCopies && t.Policy == "" {
		add("StaleConfig", "the pods of %s get copies of config that no policy keeps up to date", "any change of the template that is not a release's ends that")
	}

	// The stable template is about to take the place of one that others have written.
	asked := t.returnsTo() == s.StableRevision && t.status.Ending == nil
	if (asked || t.status.Phase == api.PhaseRollingBack) && t.Revision == s.StartRevision && t.Stable == s.StableRevision {
		if len(t.LeftByNextApply) > 0 {
			add("FieldsLeftOver", "the next apply of %s will not remove what going back has restored, so remove it by hand", phrase.FirstFew(t.LeftByNextApply))
		}
		if undone := t.Undone(); undone != "" && asked {
			warnings = append(warnings, Warning{Reason: "ChangesUndone", Subject: undone})
		}
	}

	// A workload that is restored without its pods makes them all from its template, which may not have been released.
	if starting && t.Policy != "" && s.NewRevision != s.StableRevision {
		unreleased := count(t.Pods, func(pod target.Pod) bool { return t.mover.isNew(pod) && pod.Release == "" })
		if unreleased > t.StepIn(t.group.Plan.First(t.index)).Due {
			add("UngatedPods", "pods of %s got the new template with no batch or gate", fmt.Sprintf("%d of %d", unreleased, t.Size))
		}
	}
	if t.LabelRefusal != "" {
		warnings = append(warnings, t.notLabelled())
	}
	if starting && t.index == len(t.group.Targets)-1 {
		warnings = append(warnings, t.group.batchWarnings()...)
	}
	return warnings
}

func (t *Target) notLabelled() Warning {
	subject := fmt.Sprintf("the new pods of %s cannot be given the labels %s and %s", t.Ref, api.LabelRelease, api.LabelBatch)
	return Warning{Reason: "PodsNotLabelled", Subject: subject, Detail: t.LabelRefusal}
}

// Undone names what a return to the stable template takes from a template that others have written, such as a
// reloader's annotation. That the images go back needs no saying.
func (t *Target) Undone() string {
	if t.Stable != t.Status.StableRevision || t.Status.StartRevision == t.Status.StableRevision || len(t.Changes) == 0 {
		return ""
	}
	return fmt.Sprintf("this undoes the change of %s in the template of %s", phrase.FirstFew(t.Changes), t.Ref)
}
