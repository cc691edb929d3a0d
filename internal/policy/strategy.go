package policy

import (
	"fmt"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/schedule"
)

// StrategyFor is the policy's strategy for some of its workloads. Batches that move none of them are
// left out, and checks are renumbered: without batch 2, a check of batches 2 and 3 becomes one of batch 2.
// It has routing only if one of them has a Service.
func StrategyFor(policy *api.ReleasePolicy, refs []api.TargetRef) api.Strategy {
	strategy := *policy.Spec.Strategy.DeepCopy()
	among := policy.Spec.Targets
	if policy.Spec.Selector != nil {
		among = refs
	}
	var batches []api.Batch
	var dropped []int32
	for i, batch := range strategy.Batches {
		named := len(batch.Targets) > 0
		batch.Targets = slices.DeleteFunc(batch.Targets, func(entry api.BatchTarget) bool {
			at, err := plan.Resolve(entry, among)
			return err != nil || !slices.ContainsFunc(refs, among[at].Same)
		})
		if named && len(batch.Targets) == 0 {
			dropped = append(dropped, int32(i+1))
		} else {
			batches = append(batches, batch)
		}
	}
	var checks []api.Check
	for _, check := range strategy.Checks {
		var numbers []int32
		for _, number := range check.Batches {
			if before, gone := slices.BinarySearch(dropped, number); !gone {
				numbers = append(numbers, number-int32(before))
			}
		}
		if len(check.Batches) == 0 || len(numbers) > 0 {
			check.Batches = numbers
			checks = append(checks, check)
		}
	}
	strategy.Batches, strategy.Checks = batches, checks
	if !slices.ContainsFunc(refs, func(ref api.TargetRef) bool { return ServiceOf(policy, ref) != "" }) {
		return plan.WithoutRouting(strategy)
	}
	return strategy
}

// Invalid says what is wrong with a policy's strategy that its schema cannot tell. A misspelt target
// would otherwise look like one that has no change, and its batch would be left out, gates and all.
// matched are the workloads that its selector matches.
func Invalid(policy *api.ReleasePolicy, matched []api.TargetRef) error {
	if _, err := schedule.Parse(policy.Spec.Strategy.Schedule); err != nil {
		return err
	}
	if policy.Spec.Selector != nil {
		return unmatched(policy.Spec.Strategy, matched)
	}
	targets := make([]plan.Target, len(policy.Spec.Targets))
	for i, ref := range policy.Spec.Targets {
		targets[i].Ref = ref
	}
	_, err := plan.New(api.ActionUpdate, policy.Spec.Strategy, targets, 0)
	return err
}

func unmatched(strategy api.Strategy, matched []api.TargetRef) error {
	for n, batch := range strategy.Batches {
		for i, entry := range batch.Targets {
			if !slices.ContainsFunc(matched, func(ref api.TargetRef) bool {
				_, err := plan.Resolve(entry, []api.TargetRef{ref})
				return err == nil
			}) {
				return fmt.Errorf("strategy.batches[%d].targets[%d]: the selector matches no workload %q", n, i, entry.Name)
			}
		}
	}
	return nil
}

// invalid is Invalid, except that under a selector the targets of batches are checked only once a change is held: a chart
// may create the policy before its workloads.
func (p *pass) invalid() error {
	own := p.own()
	changed := slices.ContainsFunc(own, func(e *entry) bool { return e.Template != nil })
	if p.policy.Spec.Selector != nil && !changed {
		_, err := schedule.Parse(p.policy.Spec.Strategy.Schedule)
		return err
	}
	return Invalid(p.policy, refsOf(own))
}
