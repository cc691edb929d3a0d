package policy

import (
	"cmp"
	"fmt"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/next"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// reasonWatching is the reason of a policy's conditions while it is Ready.
const reasonWatching = "Watching"

// obstacle is one thing that keeps a policy from being Ready.
type obstacle struct {
	reason, message string
	stalled         bool
	// waitingReason is the reason of the Waiting condition, if a person is awaited.
	waitingReason string
	// about is the workload that it comes from, if any.
	about *entry
	// hint is a command, to follow the message.
	hint string
}

func (o obstacle) severity() int {
	switch {
	case o.stalled:
		return 2
	case o.waitingReason != "":
		return 1
	}
	return 0
}

// report derives all that people read in the status. The most severe obstacle gives the reason and the message.
func (p *pass) report() {
	p.Status.ObservedGeneration = p.policy.Generation
	for _, e := range p.entries {
		e.Next = p.nextOf(e)
	}
	p.listWorkloads()
	p.Status.OnlyBuiltInKinds = p.policy.Spec.Selector != nil && p.seen.WatchError == "" && !slices.ContainsFunc(p.entries, func(e *entry) bool {
		return e.Ref.GroupKind().Group == api.GroupKruise && (e.WantedBy(p.policy.Name) || e.Labels[api.LabelPolicy] == p.policy.Name)
	})
	obstacles := p.obstacles()
	first := obstacle{reason: reasonWatching, message: p.readyMessage()}
	if len(obstacles) > 0 {
		first = slices.MaxFunc(obstacles, func(a, b obstacle) int { return cmp.Compare(a.severity(), b.severity()) })
	}
	remarks := p.overlap() + p.faultRemark(first.message)
	if p.policy.Spec.Suspend && len(obstacles) == 0 {
		remarks = "; the policy is suspended, so a change would be held and not released" + remarks
	}
	if i := slices.IndexFunc(p.entries, func(e *entry) bool { return e.State == api.WorkloadMutated }); i >= 0 {
		remarks += "; " + p.entries[i].Message + p.entries[i].hint()
	}
	if p.overLimit > 0 {
		remarks = fmt.Sprintf("; changes that wait their turn: %d, as a policy has %d in hand at most%s", p.overLimit, api.MaxPolicyWorkloads, remarks)
	}
	if len(obstacles) > 1 {
		remarks = fmt.Sprintf(" (and %d more in status.workloads)%s", len(obstacles)-1, remarks)
	}
	remarks = phrase.Clip(remarks, api.MaxMessageLength/2)
	p.Status.Message = clip(phrase.Clip(first.message, max(api.MaxMessageLength-len(first.hint)-len(remarks), phrase.DetailLength)) + first.hint + remarks)
	p.Status.Summary = p.summary(first)

	set := releasestatus.ConditionSetter(&p.Status.Conditions, p.policy.Generation, p.Status.Message, p.clock.Now)
	set(api.ConditionReady, len(obstacles) == 0, first.reason)
	set(api.ConditionReconciling, len(obstacles) > 0 && first.severity() == 0, first.reason)
	set(api.ConditionStalled, first.stalled, first.reason)
	set(api.ConditionWaiting, first.waitingReason != "", cmp.Or(first.waitingReason, first.reason))
	p.reportFaults()
}

// listWorkloads puts first those whose release must be recorded, for which there is always room.
func (p *pass) listWorkloads() {
	var needed, ended, others []api.WorkloadStatus
	for _, e := range p.entries {
		switch {
		case e.needsRecord():
			needed = append(needed, e.WorkloadStatus)
		case e.Release != nil:
			ended = append(ended, e.WorkloadStatus)
		case e.State != "":
			others = append(others, e.WorkloadStatus)
		}
	}
	all := slices.Concat(needed, ended, others)
	p.Status.Workloads = all[:min(len(all), api.MaxPolicyWorkloads)]
}

func (p *pass) obstacles() (obstacles []obstacle) {
	if p.seen.WatchError != "" {
		obstacles = append(obstacles, obstacle{reason: string(api.WorkloadUnprotected), message: "Some workloads cannot be seen: " + p.seen.WatchError, stalled: true})
	}
	if p.policy.DeletionTimestamp != nil {
		message := "Letting go of its workloads"
		if r := p.rollingBack(); r != nil {
			message = fmt.Sprintf("Waiting for release %s to finish going back", r.Name)
		} else if i := slices.IndexFunc(p.entries, func(e *entry) bool { return e.State == api.WorkloadLeaving }); i >= 0 {
			message = p.entries[i].Message
		}
		return append(obstacles, obstacle{reason: string(api.WorkloadLeaving), message: message})[:1]
	}
	if err := p.strategyErr; err != nil {
		obstacles = append(obstacles, obstacle{reason: api.ReasonInvalidStrategy, message: "Changes are held and not released: " + err.Error(), stalled: true})
	} else if o, found := p.faultObstacle(); found {
		obstacles = append(obstacles, o)
	}
	if p.seen.Unprotected != "" {
		obstacles = append(obstacles, obstacle{reason: string(api.WorkloadUnprotected), message: "Changes are not held: " + p.seen.Unprotected, stalled: true})
	}
	reported := map[string]bool{}
	for _, e := range p.entries {
		switch {
		case e.State == "" || e.State == api.WorkloadMutated:
		case e.Misconfigured:
			// The fault that holds it is an obstacle already.
		case e.active == nil:
			obstacles = append(obstacles, e.obstacle())
		case !reported[e.active.Name]:
			reported[e.active.Name] = true
			obstacles = append(obstacles, e.releaseObstacle())
		}
	}
	return obstacles
}

func (e *entry) obstacle() obstacle {
	o := obstacle{reason: string(e.State), message: e.Message, about: e, hint: e.hint()}
	switch e.State {
	case api.WorkloadRejected, api.WorkloadStopped, api.WorkloadRefused, api.WorkloadBypassed:
		o.stalled, o.waitingReason = true, api.ReasonFailure
	case api.WorkloadPaused:
		o.waitingReason = api.ReasonPaused
	case api.WorkloadSuspended:
		o.waitingReason = o.reason
	case api.WorkloadRolledBack, api.WorkloadUnprotected, api.WorkloadTakenOver, api.WorkloadConflict, api.WorkloadConfigBlocked:
		o.stalled = true
	}
	return o
}

func (e *entry) releaseObstacle() obstacle {
	r := e.active
	o := obstacle{waitingReason: releasestatus.WaitingReason(r), message: fmt.Sprintf("Release %s: %s", r.Name, cmp.Or(r.Status.Message, "Starting"))}
	o.reason, o.about, o.hint = cmp.Or(o.waitingReason, string(api.WorkloadReleasing)), e, next.Hint(e.Next)
	if stalled := releasestatus.TrueCondition(r.Status.Conditions, api.ConditionStalled); o.waitingReason != "" && stalled != nil {
		o.stalled, o.reason = true, stalled.Reason
	}
	return o
}

func (p *pass) readyMessage() string {
	switch p.Status.Watched {
	case 0:
		if len(p.entries) > 0 {
			return "Every workload that the selector matches has a policy of its own"
		}
		return "The selector matches no workload, so no change is held; it goes by the labels of workloads, not of their pods"
	case 1:
		return "Watching " + p.entries[slices.IndexFunc(p.entries, func(e *entry) bool { return e.WantedBy(p.policy.Name) })].Ref.String()
	}
	return fmt.Sprintf("Watching %d workloads", p.Status.Watched)
}

// overlap tells of the first workload of this policy's that another wants as well.
func (p *pass) overlap() string {
	for _, e := range p.entries {
		claimants := e.claimants()
		if len(claimants) < 2 || e.Workload.UID == "" || claimants[0].Name != p.policy.Name {
			continue
		}
		var names []string
		for _, other := range claimants[1:] {
			names = append(names, other.Name)
		}
		return fmt.Sprintf("; %s is also in policy %s, which has no effect on it", e.Ref, slices.Min(names))
	}
	return ""
}

func clip(text string) string { return phrase.Clip(text, api.MaxMessageLength) }
