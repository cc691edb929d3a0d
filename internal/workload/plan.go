package workload

import (
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// planner decides which writes come next. It makes no request, and changes neither the session nor the state.
type planner struct {
	session *Session
	state   *State
}

func (p planner) changesTemplate(goal target.Goal) bool {
	return goal.Template != "" && !p.state.HasTemplate(goal.Template)
}

// needsReadinessGate reports whether the readiness gate must be in force before this pass starts a pod. As a rule
// the template goes first, fully held, since it tells which pods are new. But where any lost pod comes back on the
// template, the readiness gate goes first.
func (p planner) needsReadinessGate(goal target.Goal) bool {
	return goal.ReadinessGate && (!p.changesTemplate(goal) || p.state.ReplacesWithNewest)
}

// hasReadinessGate reports whether the goal's new pods are known to get the readiness gate.
func (p planner) hasReadinessGate(goal target.Goal) bool {
	gate, _ := p.state.Saved.ReadinessGate()
	owner, hash := p.state.driver.NewPods(goal)
	return owner != "" && isActive(gate) && isFor(gate, owner, hash)
}

// readinessGate turns the readiness gate on for the goal's new pods, or off.
func (p planner) readinessGate(goal target.Goal) Write {
	if !goal.ReadinessGate {
		return disableReadinessGate{}
	}
	owner, hash := p.state.driver.NewPods(goal)
	if owner == "" || !p.needsReadinessGate(goal) || p.hasReadinessGate(goal) {
		return nil
	}
	if gate, exists := p.state.Saved.ReadinessGate(); exists && !isFor(gate, owner, hash) {
		return InOrder{disableReadinessGate{}, enableReadinessGate{owner, hash}}
	}
	return enableReadinessGate{owner, hash}
}

// drive is one write to the workload itself, if it lacks anything, and otherwise the driver's moves. So pods move
// only in a pass that has seen the workload as written.
func (p planner) drive(goal target.Goal) Write {
	state, o := p.state, p.state.Object
	waiting := p.needsReadinessGate(goal) && !p.hasReadinessGate(goal)
	if waiting {
		goal = p.withoutNewPods(goal)
	}
	beforeResize, resize := p.resize(goal)
	// The goal's counts are for the old size.
	goal.Halt = goal.Halt || len(resize) > 0
	labels := o.SetLabels(p.labels(goal))
	restore := restoreOwners{goal.Restore}
	if p.changesTemplate(goal) && !waiting {
		var reread Write
		if goal.Template == state.Stable && !state.RunsAnyRevision {
			// The workload's controller has been replacing pods until this write. One that it took last is out of service.
			reread = rereadPods{}
		}
		return InOrder{beforeResize, p.setTemplate(goal, resize, labels), reread, restore}
	}

	// A new size goes with a full hold, so that added pods are stable. With the stable template they are anyway.
	var hold map[string]string
	if len(resize) == 0 || state.Revision == state.Stable {
		hold = p.hold(goal)
	}
	edits := slices.Concat(resize, labels, holdEdits(o, hold))
	// Vetting has tried only the new template, so the write that takes the lock on the old one is tried now.
	untried := state.LockedBy != p.session.Change.Release && p.session.Change.From != p.session.Change.To
	if len(edits) > 0 || untried {
		return InOrder{beforeResize, editWorkload{edits: edits, dryRunFirst: untried}, restore}
	}
	moves := Each{state.driver.Move(goal), Evict(state.Named(goal.Replace))}
	if HoldRuleMissed(o.lastApply.ManagedFields) {
		moves = append(moves, retryHoldRule{})
	}
	return InOrder{moves, restore}
}

// withoutNewPods is a goal that starts no pod, for as long as one would miss the readiness gate.
func (p planner) withoutNewPods(goal target.Goal) target.Goal {
	goal.Halt, goal.Size, goal.Restart, goal.Replace = true, nil, nil, nil
	if goal.Canary != nil {
		canary := *goal.Canary
		canary.Size = min(canary.Size, p.state.Count(func(pod Pod) bool { return pod.Canary }))
		goal.Canary = &canary
	}
	return goal
}

func (p planner) labels(goal target.Goal) map[string]string {
	labels := p.session.lockLabels()
	switch {
	case goal.Size != nil:
		labels[api.LabelSize] = Itoa(*goal.Size)
	case p.state.LockedBy != p.session.Change.Release || p.state.Foreign || p.state.Hold != api.HoldHeld:
		// The size that an earlier release asked for is not this one's.
		labels[api.LabelSize] = ""
	}
	if p.state.Hold == api.HoldWatching {
		labels[api.LabelAfterRelease] = string(api.HoldWatching)
	}
	return labels
}

func (p planner) resize(goal target.Goal) (before Write, edits []patch.Edit) {
	if goal.Size == nil || *goal.Size == p.state.Size {
		return nil, nil
	}
	named, leaving := p.state.Named(goal.RemoveFirst), int(p.state.Size-*goal.Size)
	if leaving > 0 && len(named) > 0 {
		before, edits = p.state.driver.Shrink(named[:min(len(named), leaving)])
	}
	return before, append([]patch.Edit{patch.Set("/spec/replicas", *goal.Size)}, edits...)
}

// setTemplate writes the goal's template with a full hold, unless every pod is to roll back to it.
func (p planner) setTemplate(goal target.Goal, resize, labels []patch.Edit) Write {
	wanted, err := p.session.Template(p.state, goal.Template)
	if err != nil {
		return Fail{err}
	}
	edits := slices.Concat(resize, []patch.Edit{patch.Set("/spec/template", wanted)}, labels)
	withHold := func(hold map[string]string) []patch.Edit {
		o := *p.state.Object
		annotations := holdEdits(&o, hold)
		if goal.Restore == goal.Template {
			// If the hold's edits make the map of annotations, these must not make it again.
			o.annotated = o.annotated || len(annotations) > 0
			annotations = append(annotations, p.state.restoreAnnotations(&o, goal.Restore)...)
		}
		return slices.Concat(edits, annotations)
	}
	write := setTemplate{revision: goal.Template, edits: withHold(nil)}
	if goal.Template == p.state.Stable {
		// What admission would make of the stable template has never been released, and stays fully held.
		write.dryRun, write.ifMutated = edits, write.edits
		if goal.New >= p.state.Size && !goal.Halt {
			write.edits = withHold(p.session.Adapter.RollbackHold)
		}
	}
	return write
}

// hold is the annotations for a goal. While pods cannot be told apart, no more may be moved.
func (p planner) hold(goal target.Goal) map[string]string {
	if !p.state.Synced {
		goal.Halt, goal.Surge, goal.New = true, false, 0
	}
	return p.state.driver.Hold(goal)
}

// updatePods sets labels and opens readiness gates, each on no more than limit pods.
func (p planner) updatePods(goal target.Goal, limit int) Write {
	first := func(names []string) []Pod { return p.state.Named(names[:min(len(names), limit)]) }
	return Each{
		labelPods{first(goal.Label), p.session.Change.Release, Itoa(goal.Batch)},
		labelPods{pods: first(goal.Unlabel)},
		openReadinessGates(first(goal.LetServe)),
	}
}
