package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/plan"
	"github.com/kiln-operator/kiln/internal/release"
	"github.com/kiln-operator/kiln/internal/target"
)

// A Rehearsal is how a release of one workload would begin, as the workload is now. Its faults are only suspect, since
// the change that is to be released may correct them.
type Rehearsal struct {
	// Batches is zero if it is not known.
	Batches int32
	// TooFewBatches means that a check's first batch is not among them.
	TooFewBatches bool
	Faults        []Fault
}

// SpecFor is what the policy would ask of a release of one workload.
func SpecFor(policy *api.ReleasePolicy, ref api.TargetRef) api.BatchReleaseSpec {
	refs := []api.TargetRef{ref}
	spec := api.BatchReleaseSpec{Action: api.ActionUpdate, Targets: TargetsFor(policy, refs), Strategy: StrategyFor(policy, refs)}
	spec.Strategy.Style = cmp.Or(spec.Strategy.Style, api.StyleRolling)
	return spec
}

// NeedsRehearsal reports whether a strategy asks for anything that one workload of a kind can do and another cannot.
// inPlace means that the kind can update pods in place.
func NeedsRehearsal(strategy api.Strategy, inPlace bool) bool {
	return strategy.Style != api.StyleRolling || strategy.Routing != nil || inPlace && plan.DefersTraffic(strategy) ||
		slices.ContainsFunc(strategy.Batches, func(b api.Batch) bool { return len(b.NodeSelector) > 0 }) ||
		slices.ContainsFunc(strategy.Checks, func(c api.Check) bool {
			return portName(c) != "" || int(firstBatch(c)) > max(len(strategy.Batches), 1)
		})
}

// Rehearse has the sequencer begin a release of a template that no pod has. refusal is what vetting said, if anything.
func Rehearse(spec api.BatchReleaseSpec, t target.Target, refusal string, now time.Time) (r Rehearsal) {
	ref := spec.Targets[0].TargetRef
	status := release.Decide(&api.BatchRelease{ObjectMeta: metav1.ObjectMeta{Name: "(rehearsal)"}, Spec: spec}, release.Observation{
		Targets: []target.Target{t},
		Vetting: &release.Vetting{Refusal: refusal, Targets: []target.Revisions{{Stable: t.Revision, New: "(next)"}}},
	}, now).Status
	if ending := status.Ending; ending != nil && ending.Reason == api.ReasonRefused {
		r.Faults = append(r.Faults, Fault{Reason: api.ReasonInvalidStrategy, Suspect: true, Message: WouldBeRefused(ref, ending.Message)})
	} else if t.Size > 0 {
		// One that is scaled to zero has no batches to speak of until it is back.
		r.Batches = status.TotalBatches
		r.TooFewBatches = slices.ContainsFunc(spec.Strategy.Checks, func(c api.Check) bool { return firstBatch(c) > r.Batches })
	}
	for _, check := range spec.Strategy.Checks {
		// The pods have the ports of injected sidecars, which the template lacks.
		port := portName(check)
		if port != "" && len(t.Pods) > 0 && !slices.ContainsFunc(t.Pods, func(pod target.Pod) bool { return pod.Ports[port] != 0 }) {
			r.Faults = append(r.Faults, Fault{Reason: api.ReasonIneffectiveCheck, Suspect: true,
				Message: fmt.Sprintf("check %s: no pod of %s has a port named %s", check.Name, ref, port)})
		}
	}
	return r
}

// WouldBeRefused words the refusal of a release that has not been made.
func WouldBeRefused(ref api.TargetRef, cause string) string {
	return fmt.Sprintf("a release of %s would be refused: %s", ref, cause)
}

func firstBatch(check api.Check) int32 {
	if len(check.Batches) == 0 {
		return 1
	}
	return slices.Min(check.Batches)
}

func portName(check api.Check) string {
	if check.PodHTTP == nil || check.PodHTTP.Port.Type != intstr.String {
		return ""
	}
	return check.PodHTTP.Port.StrVal
}

// mostBatches is the most batches that a workload of any size has.
func mostBatches(strategy api.Strategy, ref api.TargetRef) int32 {
	batches, err := plan.New(api.ActionUpdate, strategy, []plan.Target{{Ref: ref, Size: plan.AnySize}}, 0)
	if err != nil {
		return plan.AnySize
	}
	if rest := strategy.Rest; rest != nil && rest.BatchSize != nil && int(batches.Total()) > len(strategy.Batches) {
		// Percentages are rounded, so a smaller workload can have more batches.
		return plan.AnySize
	}
	return batches.Total()
}
