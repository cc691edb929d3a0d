package policy

import (
	"cmp"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/next"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// nextOf lists what a person can do about a workload.
func (p *pass) nextOf(e *entry) []api.NextStep {
	scope := next.In(p.policy.Namespace)
	if e.active != nil {
		return next.OfRelease(e.active, scope)
	}
	if e.State == api.WorkloadRolledBack && e.Config != nil && len(e.Config.Undone) > 0 {
		// No command of Kiln's corrects a ConfigMap.
		return nil
	}
	return next.OfWorkload(p.policy, e.WorkloadStatus, e.Labels, scope)
}

// hint is the command for what the workload's message ends by advising. No message advises a rollback.
func (e *entry) hint() string {
	if len(e.Next) == 0 || e.Next[0].Verb == api.VerbRollback {
		return ""
	}
	return " with: " + e.Next[0].Command
}

// summary is the columns of kubectl get, for the most severe obstacle.
func (p *pass) summary(first obstacle) api.PolicySummary {
	if first.reason == reasonWatching && len(p.faults.all) > 0 {
		// The message, which has the warning, is not among the usual columns.
		return api.PolicySummary{State: api.ConditionMisconfigured}
	}
	if first.reason == reasonWatching && p.policy.Spec.Suspend {
		return api.PolicySummary{State: string(api.WorkloadSuspended)}
	}
	summary, about := api.PolicySummary{State: first.reason}, first.about
	alike := func(e *entry) bool { return e.shownState() == summary.State }
	if about != nil {
		summary.State = about.shownState()
	} else if f := p.faults.holding; f != nil && f.Reason == first.reason {
		alike = func(e *entry) bool { return e.Misconfigured }
	}
	count := 0
	for _, e := range p.entries {
		if alike(e) {
			about, count = cmp.Or(about, e), count+1
		}
	}
	if about != nil {
		summary.Workload = about.Ref.String() + phrase.More(count-1)
	}
	return summary
}

func (e *entry) shownState() string {
	if e.active == nil {
		return string(e.State)
	}
	return cmp.Or(string(e.active.Status.Summary.State), string(e.State))
}
