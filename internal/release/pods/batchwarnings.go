package pods

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/plan"
)

// batchWarningPrefix begins every warning that the batches do not fit a workload.
const batchWarningPrefix = "batch "

// WithWarning adds a warning to those of a status. The first is repeated in the message, so warnings about the
// batches, which are known from the start, give way to what has happened since.
func WithWarning(warnings []string, text string) []string {
	at := slices.IndexFunc(warnings, func(w string) bool { return strings.HasPrefix(w, batchWarningPrefix) })
	if at < 0 || strings.HasPrefix(text, batchWarningPrefix) {
		return append(warnings, text)
	}
	return slices.Insert(slices.Clone(warnings), at, text)
}

// batchWarnings warns of batches that do less at the targets' sizes than their author will expect. Each kind of warning
// names one target and counts the others, so that a release of many keeps room for other warnings.
func (g *Group) batchWarnings() (warnings []Warning) {
	if g.CountsSize {
		return nil
	}
	add := func(reason string, find func(*Target) string) {
		var found []string
		for _, t := range g.Targets {
			if t.Status.Size <= t.Status.LeftAlone || t.mover.unchanged() {
				continue
			}
			if text := find(t); text != "" {
				found = append(found, batchWarningPrefix+text)
			}
		}
		if len(found) > 1 {
			found[0] += phrase.Because("likewise for " + phrase.Plural(len(found)-1, "more target", "more targets"))
		}
		if len(found) > 0 {
			warnings = append(warnings, Warning{Reason: reason, Subject: found[0]})
		}
	}
	large := g.Plan.Resized(func(int) int32 { return plan.AnySize })
	add("BatchTooLarge", (*Target).oversizedBatch)
	add("GateTooLate", func(t *Target) string { return t.lateGate(large) })
	add("BatchMissesNodes", (*Target).missedNodes)
	return warnings
}

// oversizedBatch finds a count that was probably meant as a percentage: 25, 50 and 100 on 4 pods. A small number in a
// later batch, as in 1, 5 and 50% on 3 pods, is only a strategy that was written for larger workloads too.
func (t *Target) oversizedBatch() string {
	const leastPercentage = 10
	for i := range t.spec.Strategy.Batches {
		n := int32(i + 1)
		asked, before := t.group.Plan.Asked(n, t.index), t.StepIn(n-1).Due
		moved, first := t.StepIn(n).Due-before, before == t.StepIn(0).Due
		if asked == nil || asked.Type != intstr.Int || asked.IntVal <= t.Status.Size || asked.IntVal >= 100 || moved == 0 || t.StepIn(n).Due < t.Status.Size {
			continue
		}
		if asked.IntVal >= leastPercentage && moved > 1 || first && t.Status.Size > 1 {
			which := fmt.Sprint("all ", moved)
			if !first {
				which = fmt.Sprint("the last ", moved)
			}
			return fmt.Sprintf("%d asks for %d pods and %s has %d to replace, so it takes %s; for a percentage, write %[2]d%%",
				n, asked.IntVal, t.Ref, t.Status.Size, which)
		}
	}
	return ""
}

// lateGate looks at the first gate at which a larger workload would have both old and new pods. It finds the case in
// which this one has no old pod left by then: one pod, and then a gate, on a workload of one pod.
func (t *Target) lateGate(large plan.Plan) string {
	// A canary leaves every old pod alone until the last batch. A rollback is not meant to keep any.
	if !t.group.changesTemplate || t.group.rollback || t.spec.Strategy.Style == api.StyleCanary {
		return ""
	}
	// The batches after the listed ones are all alike, so the first of them stands for all.
	for n := int32(1); n <= min(length(t.spec.Strategy.Batches)+1, large.Total()); n++ {
		batch := large.Batch(n)
		for _, gate := range []api.Gate{api.GateStart, api.GateTraffic, api.GateFinish} {
			if !slices.Contains(batch.Gates, gate) {
				continue
			}
			// The old pods of the batches up to this one are gone at the gate.
			done := n - 1
			if gate == api.GateFinish && !t.group.addsPods {
				done = n
			}
			switch gone := large.Batch(done).Steps[t.index].Due; {
			case gone == 0 && (gate == api.GateStart || batch.Steps[t.index].Due == 0):
				continue
			case gone == 0 && gate == api.GateTraffic && t.Status.Size == 1 && t.MaxSurge == 0 && !t.group.addsPods:
				return fmt.Sprintf("%d replaces the only pod of %s, so nothing serves until its Traffic gate is approved", n, t.Ref)
			case gone == 0 || gone >= plan.AnySize || t.StepIn(done).Due < t.Status.Size:
				return ""
			}
			return t.describeLateGate(n, gate)
		}
	}
	return ""
}

func (t *Target) describeLateGate(n int32, gate api.Gate) string {
	last := int32(1)
	for t.StepIn(last).Due < t.Status.Size {
		last++
	}
	pods, outcome := fmt.Sprintf("leaves none of the %d old pods", t.Status.Size), fmt.Sprintf("the %s gate of batch %d comes too late", gate, n)
	if t.Status.Size == 1 {
		pods = "replaces the only pod"
	}
	if n > t.group.Plan.Total() {
		outcome = fmt.Sprintf("the release ends without waiting at the %s gate of the rest", gate)
	}
	advice := "add replicas"
	// A canary takes a workload that can run a revision other than its template's.
	if t.RunsAnyRevision && !t.Recreates {
		advice = "use the style Canary"
	}
	return fmt.Sprintf("%d %s of %s, so %s; to keep an old pod until then, %s", last, pods, t.Ref, outcome, advice)
}

// missedNodes finds a nodeSelector that matches no node of this target. One that matches no node of any is refused.
func (t *Target) missedNodes() string {
	for i, batch := range t.spec.Strategy.Batches {
		if n := int32(i + 1); len(t.Nodes) > 0 && t.StepIn(n).Moves && !slices.ContainsFunc(t.Nodes, batch.NodeSelector.Matches) {
			return fmt.Sprintf("%d moves no pod of %s, as its nodeSelector matches 0 of %s; they go in other batches", n, t.Ref, phrase.Plural(len(t.Nodes), "node", "nodes"))
		}
	}
	return ""
}
