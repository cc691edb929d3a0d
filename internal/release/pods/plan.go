package pods

import (
	"fmt"
	"slices"

	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/target"
)

// Measure brings the target's size in the status up to date, and what else the plan rests on. It reports whether the
// size has changed in a way that earns the batch a new deadline.
func (t *Target) Measure() (resized bool) {
	if !t.Visible() {
		return false
	}
	size := t.mover.size()
	resized = size != t.Status.Size && !t.mayBeBroken()
	t.Status.Size = size
	if t.group.changesTemplate && !t.Status.Written && t.status.Ending == nil {
		t.Status.Written = t.HasTemplate(t.Status.NewRevision) && t.Locked()
		if started := t.status.StartTime != nil; !started || t.group.rollback {
			t.Status.LeftAlone = count(t.Pods, func(pod target.Pod) bool {
				return (!started || t.leftAlone(pod)) && t.mover.isNew(pod) && inSize(pod) && !pod.Gated
			})
		}
	}
	return resized
}

// mayBeBroken reports whether the batch has pods and not one of them has started, or one's node has gone down. A change
// of size then earns no new deadline, or an autoscaler could keep a broken version from ever failing.
func (t *Target) mayBeBroken() bool {
	pods := filter(t.Pods, t.mover.isNew)
	ofBatch := filter(pods, func(pod target.Pod) bool { return !t.labelled(pod) || pod.Batch == t.status.BegunBatches })
	return len(ofBatch) > 0 && !slices.ContainsFunc(ofBatch, func(pod target.Pod) bool { return pod.Started }) ||
		slices.ContainsFunc(pods, func(pod target.Pod) bool { return pod.NodeDown && t.labelled(pod) })
}

// Count works out the batches at the sizes in the status, and counts every target's pods against those begun.
func (g *Group) Count() error {
	status := &g.release.Status
	made, err := plan.FromStatus(g.release.Spec, status, g.Nodes())
	if err != nil {
		return err
	}
	g.Plan = made
	g.keepGate()
	status.TotalBatches = max(g.Plan.Total(), status.CurrentBatch)

	var grown, largest, atStart plan.Batch
	if g.changesTemplate {
		grown = made.Resized(func(i int) int32 { return status.Targets[i].Size + 1 }).Batch(status.BegunBatches)
		// One pod, and then batches of 50%: two batches are all of 2 pods and all of 3, but only 5 of 7.
		largest = made.Resized(func(int) int32 { return plan.AnySize }).Batch(status.BegunBatches)
	}
	if status.GateAhead {
		atStart = made.Resized(func(i int) int32 { return status.Targets[i].BatchStartSize }).Batch(status.BegunBatches)
	}
	for i, t := range g.Targets {
		t.count(min(t.dueBeforeGate(atStart), t.dueBesideOld()))
		t.capped = g.changesTemplate && (grown.Steps[i].Due <= t.Status.Size || largest.Steps[i].Due < plan.AnySize)
	}
	return nil
}

// keepGate adds a batch to the plan if a change of size has done away with a gate.
// Ten pods, a first batch of two, and a Start gate before the rest: at size 2 there is no rest, but the release
// still waits at that gate. One batch stands for all that were lost.
func (g *Group) keepGate() {
	strategy, status := g.release.Spec.Strategy, &g.release.Status
	last := max(length(strategy.Batches), status.BegunBatches)
	switch {
	case strategy.Rest == nil || len(strategy.Rest.Gates) == 0 || g.CountsSize:
		status.GateAhead = false
	case g.Plan.Total() > last:
		status.GateAhead = true
	case status.GateAhead && g.Plan.Resized(func(int) int32 { return plan.AnySize }).Total() != length(strategy.Batches):
		// The second condition fails if an edit has listed a batch of 100%, which leaves no rest at any size.
		g.Plan = g.Plan.WithAtLeast(last + 1)
	}
}

// dueBeforeGate is the most pods that can be due before a gate of the rest: the same part of the size as when the batch
// began. A percentage is rounded up for each batch, so six batches of 10% are 6 of 10 pods, but would be all of 11.
func (t *Target) dueBeforeGate(atStart plan.Batch) int32 {
	from, size := int64(t.Status.BatchStartSize), int64(t.Status.Size)
	if !atStart.Implicit || from == 0 || size <= from {
		return plan.AnySize
	}
	return int32((int64(atStart.Steps[t.index].Due)*size + from - 1) / from)
}

// Nodes has, for each target, the labels of the nodes that the batches divide.
func (g *Group) Nodes() [][]map[string]string {
	nodes := make([][]map[string]string, len(g.Targets))
	for i, t := range g.Targets {
		nodes[i] = t.mover.nodes()
	}
	return nodes
}

// Unsupported finds what an edit of the strategy asks of a target that cannot do it. Before the start, vetting does so.
func (g *Group) Unsupported() error {
	// The batches after the listed ones are all alike, so the first of them stands for all.
	last := length(g.release.Spec.Strategy.Batches) + 1
	for n := min(g.release.Status.CurrentBatch, last); n <= min(last, g.Plan.Total()); n++ {
		batch := g.Plan.Batch(n)
		for i, t := range g.Targets {
			if t.Presence != target.Present || !batch.Steps[i].Moves {
				continue
			}
			if len(batch.Nodes) > 0 && !t.PerNode {
				return fmt.Errorf("strategy.batches[%d].nodeSelector is for DaemonSets, and the batch moves %s", n-1, t.Ref)
			}
			if err := t.mover.unsupported(batch.Steps[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// MatchesNoNode reports whether a batch has a node selector that matches nothing. The batch would pass empty, and the
// next would take the nodes that were meant to go first.
func (g *Group) MatchesNoNode(number int32) bool {
	batch := g.Plan.Batch(number)
	var nodes []map[string]string
	for i, step := range batch.Steps {
		if step.Moves {
			nodes = append(nodes, g.Targets[i].Nodes...)
		}
	}
	return len(nodes) > 0 && !slices.ContainsFunc(nodes, batch.Nodes.Matches)
}
