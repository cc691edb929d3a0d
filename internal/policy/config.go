package policy

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Config is what a look at a workload's ConfigMaps and Secrets shows.
type Config struct {
	// Changed means that the template is about to get other copies, and Outstanding that anything must be written before it
	// is released.
	Changed, Outstanding bool
	// Live means that the template has no copies.
	Live bool
	// References are all that the template has.
	References []podconfig.Reference
	// Gone and Undone are as in podconfig.Plan.
	Gone, Undone []podconfig.ID
	// Problem says why the template cannot get its copies, and Since since when.
	Problem string
	Since   time.Time
}

// HasConfig reports whether a workload's config is a policy's concern: it asks for copies, or the workload still has some.
func (w Workload) HasConfig(policy *api.ReleasePolicy) bool {
	return (policy.Spec.Config != nil || w.Labels[api.LabelHasConfigCopies] != "") && policy.DeletionTimestamp == nil &&
		w.OwningPolicy() == policy.Name && w.Armed(policy.Name)
}

// KeepsCopies reports whether a change of config must wait for the release that has the workload. Other copies would end that
// release, and nobody has meant to stop a rollback halfway, or a release that a person has made.
func (w Workload) KeepsCopies(policy *api.ReleasePolicy) bool {
	lock := w.Labels[api.LabelRelease]
	r := releasestatus.Named(w.Releases, lock)
	return lock != "" && (r == nil || !metav1.IsControlledBy(r, policy) || r.Status.Ending != nil || releasestatus.Reverts(&r.Spec, &r.Status))
}

// classifyConfig keeps a template from being released before it has the copies of the present config.
func (p *pass) classifyConfig(e *entry) {
	c := e.Config
	switch {
	case c == nil, e.active != nil:
	case e.due && e.Template.Revision == e.Template.Stable && (c.Problem != "" || !c.Outstanding):
		// The way back depends on nothing that could be missing.
	case c.Problem != "" && (e.due || e.Hold() != api.HoldHeld):
		// A ConfigMap may come a moment after the template that refers to it. It may be as late as a pod's may.
		state := api.WorkloadPending
		if p.wasBlocked(e) || p.clock.Reached(c.Since.Add(pods.ToleranceOf(p.policy.Spec.Strategy).ErrorsFor)) {
			state = api.WorkloadConfigBlocked
		}
		e.due, e.mayBecomeDue = false, e.due || c.Changed
		e.setState(state, "gets no release until this is corrected: %s", c.Problem)
	case c.Problem != "":
	case c.Changed, c.Outstanding && e.due:
		e.due, e.mayBecomeDue = false, true
		e.setState(api.WorkloadPending, "has a change of config, which is being copied")
	case len(c.Undone) > 0 && e.Hold() != api.HoldHeld && c.Live:
		e.setState(api.WorkloadRolledBack, "has gone back to the original %s%s; change that or the pod template to have it copied",
			names(c.Undone), rollbackCause(e.LastFinished()))
	case len(c.Undone) > 0 && e.Hold() != api.HoldHeld:
		e.setState(api.WorkloadRolledBack, "is back on its earlier config%s, but %s still has the later content; "+
			"correct that, or change the pod template to release it again", rollbackCause(e.LastFinished()), names(c.Undone))
	case e.State == api.WorkloadRolledBack && e.changedOnlyConfig():
		// The originals have the stable content again, so what was applied is what runs.
		e.Release, e.State, e.Message = nil, "", ""
	}
}

func (p *pass) wasBlocked(e *entry) bool {
	return slices.ContainsFunc(p.policy.Status.Workloads, func(w api.WorkloadStatus) bool { return w.Same(e.Ref) && w.State == api.WorkloadConfigBlocked })
}

func rollbackCause(r *api.BatchRelease) string {
	if r == nil || r.Status.Result != api.ResultRolledBack {
		return ""
	}
	return fmt.Sprintf(", as release %s was rolled back%s", r.Name, endingCause(r))
}

func (e *entry) changedOnlyConfig() bool {
	r := releasestatus.Named(e.Releases, e.Release.Name)
	if r == nil {
		return false
	}
	change := e.statusIn(r).Change
	return change != nil && len(change.Images) == 0 && change.Omitted == 0 &&
		!slices.ContainsFunc(change.Paths, func(path string) bool { return !podconfig.IsPath(path) })
}

func names(ids []podconfig.ID) string {
	var all []string
	for _, id := range ids {
		all = append(all, id.String())
	}
	return phrase.FirstFew(all)
}

// configFaults warns of originals that are gone, and of names in spec.config that have no effect: a misspelt one would leave
// a Secret live, or copy a ConfigMap that must stay so.
func (p *pass) configFaults(own []*entry) (faults []Fault) {
	var references []podconfig.Reference
	known := len(own) > 0
	for _, e := range own {
		known = known && e.Config != nil && e.Config.Problem == ""
		if e.Config == nil {
			continue
		}
		references = append(references, e.Config.References...)
		if len(e.Config.Gone) > 0 {
			faults = append(faults, Fault{Reason: api.ReasonMissingDependency, Suspect: true, Message: fmt.Sprintf(
				"%s refers to %s, which is gone; its pods start from Kiln's copy", e.Ref, names(e.Config.Gone))})
		}
	}
	unused := func(field string, kind podconfig.Kind, patterns []api.NamePattern) {
		for _, pattern := range patterns {
			if !slices.ContainsFunc(references, func(r podconfig.Reference) bool { return r.Kind == kind && pattern.Matches(r.Name) }) {
				faults = append(faults, Fault{Reason: api.ReasonMissingDependency, Suspect: true, Message: fmt.Sprintf(
					"spec.config.%s has %s, but no pod template refers to such a %s", field, pattern, kind)})
			}
		}
	}
	if config := p.policy.Spec.Config; config != nil && known {
		unused("exclude", podconfig.ConfigMap, config.Exclude)
		unused("secrets", podconfig.Secret, config.Secrets)
	}
	return faults
}
