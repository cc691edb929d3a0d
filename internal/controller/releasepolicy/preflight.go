package releasepolicy

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/policy"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// preflight is what is known of the faults in one generation of a policy's strategy. They are found by the code that
// vets and runs releases, in three steps: validation, which makes no request; reading the Secrets and CronJobs that the
// strategy names; and rehearsing a release of each workload.
//
// Most policies are sound and idle. They keep no preflight, and make no request until the policy or a template changes.
type preflight struct {
	// invalid has the checks that no release would accept.
	invalid      []policy.Fault
	dependencies dependencies
	workloads    map[api.TargetRef]*fitness
}

// fitness is what is known of the strategy for one workload.
type fitness struct {
	// refusal says why no workload of its kind could be released.
	refusal string
	// rehearsal is nil if the strategy needs none.
	rehearsal *rehearsal
}

// newPreflight takes the status's word for what only a request could show, so that a restart of the operator costs none.
func (r *reconciler) newPreflight(rp *api.ReleasePolicy, c class.Class, workloads []policy.Workload) *preflight {
	f := &preflight{dependencies: dependencies{all: r.dependenciesOf(rp, c), next: time.Now()}, workloads: map[api.TargetRef]*fitness{}}
	switch fault := meta.FindStatusCondition(rp.Status.Conditions, api.ConditionMisconfigured); {
	case rp.Status.ObservedGeneration != rp.Generation || policy.ClassChanged(rp, c):
	case rp.Status.Summary.State == "":
		// A Kiln that records no state does not look for faults either.
	case fault != nil:
		f.dependencies.reported = fault.LastTransitionTime.Time
	default:
		f.dependencies.next = time.Time{}
		for _, w := range workloads {
			if !idle(rp, w) {
				continue
			}
			f.workloads[w.Ref] = newFitness(rp, w.Ref)
			if f.workloads[w.Ref].rehearsal != nil {
				f.workloads[w.Ref].rehearsal.uid = w.UID
			}
		}
	}
	checks := check.NewRunner(r.destinations, nil, nil)
	// Those of the class come first, and are valid.
	for i, own := range rp.Spec.Strategy.Checks[len(c.Strategy.Checks):] {
		if err := checks.ValidateOne(i, own); err != nil {
			f.invalid = append(f.invalid, policy.Fault{Reason: api.ReasonInvalidStrategy, Message: err.Error(), Check: own.Name})
		}
	}
	return f
}

func newFitness(rp *api.ReleasePolicy, ref api.TargetRef) *fitness {
	adapter, spec := kinds.For(ref.GroupKind()), policy.SpecFor(rp, ref)
	op, err := workload.OperationOf(spec, 0, 0)
	if err == nil {
		err = adapter.Vet(op)
	}
	switch {
	case err != nil:
		return &fitness{refusal: policy.WouldBeRefused(ref, err.Error())}
	case policy.NeedsRehearsal(spec.Strategy, adapter.InPlace != nil):
		return &fitness{rehearsal: &rehearsal{}}
	}
	return &fitness{}
}

// findFaults adds the strategy's faults to an observation, and returns when to look again, or zero. It cannot fail:
// what it is unable to read must not keep a policy from holding changes, or from going back.
func (r *reconciler) findFaults(ctx context.Context, rp *api.ReleasePolicy, m *memory, seen *policy.Observation) (again time.Time) {
	if !equality.Semantic.DeepEqual(m.class, seen.Class) {
		m.class, m.preflight, m.sound = seen.Class, nil, false
	}
	rp, unusable := policy.WithClass(rp, seen.Class)
	if unusable != nil || rp.DeletionTimestamp != nil || m.sound && allIdle(rp, seen.Workloads) {
		r.setPolling(rp, false)
		return again
	}
	if m.preflight == nil {
		m.preflight, m.sound = r.newPreflight(rp, seen.Class, seen.Workloads), false
	}
	f, kept := m.preflight, map[api.TargetRef]*fitness{}
	seen.Faults = append(seen.Faults, f.invalid...)
	for _, w := range seen.Workloads {
		if !w.WantedBy(rp.Name) {
			continue
		}
		kept[w.Ref] = f.workloads[w.Ref]
		if kept[w.Ref] == nil {
			kept[w.Ref] = newFitness(rp, w.Ref)
		}
		if refusal := kept[w.Ref].refusal; refusal != "" {
			seen.Faults = append(seen.Faults, policy.Fault{Reason: api.ReasonInvalidStrategy, Message: refusal, Workload: w.Ref})
		}
	}
	f.workloads = kept
	again = r.findDependencies(ctx, rp, &f.dependencies, seen)
	again = supervisor.Earliest(again, r.rehearse(ctx, rp, kept, seen))
	r.setPolling(rp, !again.IsZero())
	return again
}

// forgetIfSound drops the preflight once the status says that it has found nothing, and it has nothing left to look at.
func (m *memory) forgetIfSound(rp *api.ReleasePolicy, workloads []policy.Workload, again time.Time) {
	if again.IsZero() && meta.FindStatusCondition(rp.Status.Conditions, api.ConditionMisconfigured) == nil && allIdle(rp, workloads) {
		m.preflight, m.sound = nil, true
	}
}

func idle(rp *api.ReleasePolicy, w policy.Workload) bool {
	return w.Armed(rp.Name) && w.Hold() == api.HoldWatching
}

func allIdle(rp *api.ReleasePolicy, workloads []policy.Workload) bool {
	return !slices.ContainsFunc(workloads, func(w policy.Workload) bool { return w.WantedBy(rp.Name) && !idle(rp, w) })
}

func (r *reconciler) setPolling(rp *api.ReleasePolicy, polls bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if name := client.ObjectKeyFromObject(rp); polls {
		r.polling.Insert(name)
	} else {
		r.polling.Delete(name)
	}
}

func (r *reconciler) countPolling() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.polling.Len()
}

// intervalFor is how often to look at a fault that has lasted and holds no change. If one chart gives 2,000 policies
// the same mistake, they come to one look a second in all.
func intervalFor(polling int) time.Duration {
	return max(latestRead, time.Duration(polling)*time.Second)
}
