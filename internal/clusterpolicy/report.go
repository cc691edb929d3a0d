package clusterpolicy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release/clock"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// grace is how long a class may be missing, or a write may fail, before that stalls the policy. A tool may apply the
// class a moment after the policy, and Stalled would fail its deployment.
const grace = time.Minute

const (
	reasonWatching    = "Watching"
	reasonArming      = string(api.WorkloadArming)
	reasonUnprotected = string(api.WorkloadUnprotected)
)

// severity orders the namespaces in the status.
type severity int

const (
	misconfigured severity = iota
	releasing
	waiting
	stalled
)

type entry struct {
	api.ManagedPolicyStatus
	severity severity
}

// A gap is something that leaves workloads without the class's protection, and so keeps the policy from being Ready.
type gap struct {
	reason, message string
	stalled         bool
}

// report adds up the namespaces.
type report struct {
	crp     *api.ClusterReleasePolicy
	seen    Observation
	clock   *clock.Clock
	status  api.ClusterReleasePolicyStatus
	entries []entry
	gaps    []gap
	// warnings are those of the ReleasePolicies, and warningReason that of the first.
	warnings      []string
	warningReason string
}

func newReport(crp *api.ClusterReleasePolicy, seen Observation, now time.Time) *report {
	r := &report{crp: crp, seen: seen, clock: &clock.Clock{Now: now}}
	r.status = api.ClusterReleasePolicyStatus{ObservedGeneration: crp.Generation, Conditions: slices.Clone(crp.Status.Conditions)}
	if err := seen.Class.Err(); err != nil {
		g := gap{reason: api.ReasonInvalidStrategy, message: "Changes are held and not released: " + err.Error(), stalled: true}
		if seen.Class.Missing {
			g.reason, g.stalled = api.ReasonMissingDependency, r.overdue(api.ReasonMissingDependency, seen.Since)
		}
		r.gaps = append(r.gaps, g)
	}
	return r
}

// overdue reports whether the grace is over. An operator that has restarted takes the status's word for it.
func (r *report) overdue(reason string, since time.Time) bool {
	was := releasestatus.TrueCondition(r.crp.Status.Conditions, api.ConditionStalled)
	return was != nil && was.Reason == reason && was.ObservedGeneration == r.crp.Generation || r.clock.Reached(since.Add(grace))
}

func (r *report) addGap(namespace string, g gap) {
	g.message = fmt.Sprintf("In namespace %s: %s", namespace, g.message)
	r.gaps = append(r.gaps, g)
}

func (r *report) list(namespace, state, message string, s severity) {
	r.entries = append(r.entries, entry{api.ManagedPolicyStatus{Namespace: namespace, State: state, Message: phrase.Clip(message, api.MaxMessageLength)}, s})
}

// addUnprotected counts and lists a namespace that has no working ReleasePolicy.
func (r *report) addUnprotected(namespace string, g gap) {
	r.status.Namespaces++
	r.addGap(namespace, g)
	r.list(namespace, g.reason, g.message, stalled)
}

// addUnwritten is for a namespace whose ReleasePolicy is not yet as it should be.
func (r *report) addUnwritten(namespace string) {
	failure, failing := r.seen.Failures[namespace]
	if !failing {
		r.status.Namespaces++
		r.addGap(namespace, gap{reason: reasonArming, message: "the ReleasePolicy is being written"})
		return
	}
	r.addUnprotected(namespace, gap{reasonUnprotected, "the ReleasePolicy cannot be written: " + failure.Cause, r.overdue(reasonUnprotected, failure.Since)})
}

// addDeleted is for a policy that must go before it can be created again, and protects nothing meanwhile.
func (r *report) addDeleted(rp *api.ReleasePolicy) {
	message := "the ReleasePolicy is being deleted, and waits for its finalizers: " + strings.Join(rp.Finalizers, ", ")
	r.addUnprotected(rp.Namespace, gap{reasonUnprotected, message, r.overdue(reasonUnprotected, rp.DeletionTimestamp.Time)})
}

func (r *report) addNameTaken(other *api.ReleasePolicy) {
	message := fmt.Sprintf("another ReleasePolicy has the name %s; give that one another name", other.Name)
	r.addUnprotected(other.Namespace, gap{string(api.WorkloadConflict), message, true})
}

func (r *report) add(rp *api.ReleasePolicy) {
	s := &rp.Status
	r.status.Namespaces, r.status.Watched = r.status.Namespaces+1, r.status.Watched+s.Watched
	if s.ObservedGeneration != rp.Generation {
		r.addGap(rp.Namespace, gap{reason: reasonArming, message: "the operator has not seen the ReleasePolicy yet"})
		return
	}
	if g, found := r.gapIn(rp); found {
		r.addGap(rp.Namespace, g)
	}
	// A class that cannot be used has been reported once, for all namespaces.
	warning := meta.FindStatusCondition(s.Conditions, api.ConditionMisconfigured)
	if warning != nil && s.Class != nil {
		r.warnings = append(r.warnings, fmt.Sprintf("in namespace %s, %s", rp.Namespace, warning.Message))
		r.warningReason = cmp.Or(r.warningReason, warning.Reason)
	}
	switch state := cmp.Or(s.Summary.State, reasonArming); {
	case meta.IsStatusConditionTrue(s.Conditions, api.ConditionStalled):
		r.list(rp.Namespace, state, s.Message, stalled)
	case meta.IsStatusConditionTrue(s.Conditions, api.ConditionWaiting):
		r.list(rp.Namespace, state, s.Message, waiting)
	case slices.ContainsFunc(s.Workloads, func(w api.WorkloadStatus) bool {
		return w.State == api.WorkloadPending || w.State == api.WorkloadReleasing
	}):
		// Its message and state change with every pod, and would have this status written as often.
		r.list(rp.Namespace, string(api.WorkloadReleasing), "", releasing)
	case warning != nil:
		r.list(rp.Namespace, state, s.Message, misconfigured)
	}
}

// gapIn finds a workload whose next change would not be held.
func (r *report) gapIn(rp *api.ReleasePolicy) (g gap, found bool) {
	if ready := meta.FindStatusCondition(rp.Status.Conditions, api.ConditionReady); ready != nil && ready.Reason == reasonUnprotected {
		return gap{reasonUnprotected, ready.Message, true}, true
	}
	for _, w := range rp.Status.Workloads {
		switch {
		case w.State == api.WorkloadUnprotected, w.State == api.WorkloadConflict, w.State == api.WorkloadTakenOver && r.crp.Spec.Required:
			return gap{string(w.State), w.Message, true}, true
		case w.State == api.WorkloadArming:
			g, found = gap{reason: reasonArming, message: w.Message}, true
		}
	}
	return g, found
}

func (r *report) finish() (api.ClusterReleasePolicyStatus, time.Time) {
	s := &r.status
	slices.SortStableFunc(r.entries, func(a, b entry) int { return cmp.Compare(b.severity, a.severity) })
	counts := map[severity]int32{}
	for _, e := range r.entries {
		counts[e.severity]++
		if len(s.Policies) < api.MaxListedNamespaces {
			s.Policies = append(s.Policies, e.ManagedPolicyStatus)
		}
	}
	s.Releasing, s.Waiting, s.Stalled = counts[releasing], counts[waiting], counts[stalled]

	first := gap{reason: reasonWatching, message: r.readyMessage()}
	if len(r.gaps) > 0 {
		first = r.gaps[max(slices.IndexFunc(r.gaps, func(g gap) bool { return g.stalled }), 0)]
		if r.seen.Class.Err() != nil {
			first = r.gaps[0]
		} else if len(r.gaps) > 1 {
			first.message = phrase.Clip(first.message, api.MaxMessageLength/2) + fmt.Sprintf(" (and %d more)", len(r.gaps)-1)
		}
	}
	if len(r.warnings) > 0 {
		first.message += "; warning: " + r.warnings[0]
	}
	s.Message = phrase.Clip(first.message, api.MaxMessageLength)
	set := releasestatus.ConditionSetter(&s.Conditions, r.crp.Generation, s.Message, r.clock.Now)
	set(api.ConditionReady, len(r.gaps) == 0, first.reason)
	set(api.ConditionReconciling, len(r.gaps) > 0 && !first.stalled, first.reason)
	set(api.ConditionStalled, first.stalled, first.reason)
	if len(r.warnings) == 0 {
		meta.RemoveStatusCondition(&s.Conditions, api.ConditionMisconfigured)
	} else {
		all := phrase.Clip(strings.Join(r.warnings, "; "), api.MaxMessageLength)
		releasestatus.ConditionSetter(&s.Conditions, r.crp.Generation, all, r.clock.Now)(api.ConditionMisconfigured, true, r.warningReason)
	}
	return *s, r.clock.Wake
}

func (r *report) readyMessage() string {
	if r.status.Namespaces == 0 {
		return "namespaceSelector matches no namespace that Kiln works in, so no change is held"
	}
	return fmt.Sprintf("Watching %s in %s", phrase.Plural(r.status.Watched, "workload", "workloads"), phrase.Plural(r.status.Namespaces, "namespace", "namespaces"))
}
