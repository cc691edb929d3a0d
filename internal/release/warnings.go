package release

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// noteWarnings adds the warnings that are new to the status, each with an event. They stay there for good.
func (p *pass) noteWarnings() {
	if p.status.StartTime == nil || p.status.Ending != nil && p.status.Ending.Reason == api.ReasonNoChange {
		return
	}
	for i, t := range p.seen.Targets {
		if t.Recreates && p.changesTemplate() && (t.Size > 1 || p.spec.Strategy.Style != api.StyleRolling) {
			p.noteWarning("MixedVersions", fmt.Sprintf("%s has the strategy Recreate, but old and new pods run together in this release", p.ref(i)), "")
		}
		if n := slices.IndexFunc(t.Pods, func(pod Pod) bool { return pod.LoadBalancerGate != "" }); n >= 0 && *p.status.DeferTraffic {
			p.noteWarning("EarlyTraffic", fmt.Sprintf("a load balancer sends requests to the new pods of %s before they are smoked", p.ref(i)),
				"it goes by its own readiness gate, "+t.Pods[n].LoadBalancerGate)
		}
		if t.LabelRefusal != "" {
			p.noteWarning("PodsNotLabelled", p.unlabelledWarning(i), t.LabelRefusal)
		}
	}
}

func (p *pass) unlabelledWarning(i int) string {
	return fmt.Sprintf("the new pods of %s cannot be given the labels %s and %s", p.ref(i), api.LabelRelease, api.LabelBatch)
}

// warned knows a warning by its subject, since the detail differs from pod to pod.
func (p *pass) warned(subject string) bool {
	return slices.ContainsFunc(p.status.Warnings, func(warning string) bool { return strings.HasPrefix(warning, subject) })
}

func (p *pass) noteWarning(reason, subject, detail string) {
	if p.warned(subject) || len(p.status.Warnings) >= api.MaxNamesListed {
		return
	}
	if detail != "" {
		subject += ": " + clip(detail, detailLength)
	}
	p.status.Warnings = append(p.status.Warnings, subject)
	p.warn(reason, "%s", subject)
}
