package policy

import (
	"fmt"
	"slices"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/release/clock"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Decision is what a pass should do. The status is recorded first, and only then acted on.
type Decision struct {
	Status api.ReleasePolicyStatus
	Goals  []Goal
	// Create lists the releases that the status names and that are not yet known to exist.
	Create []*api.BatchRelease
	// Prune lists the finished releases that the history has no room for.
	Prune []*api.BatchRelease
	// Wake is when the decision may change with no event. Zero is never.
	Wake time.Time
	// Done means that a policy which is being deleted may go.
	Done bool
}

// Goal is the policy that a workload should be under.
type Goal struct {
	Ref api.TargetRef
	// Policy is empty for none. Forget then removes the saved templates of an idle workload as well.
	Policy string
	Forget bool
	// Earlier is the stable revision of a workload of the same name that was deleted while it was held.
	Earlier string
	// Stopped, if set, is the whole goal: a revision to remember beside the workload as stopped by a person.
	Stopped string
}

// pass is the working state of one call of Decide.
type pass struct {
	// policy has its class merged into its strategy, and given is as it was written. A release copies the class for itself.
	policy, given *api.ReleasePolicy
	seen          Observation
	clock         *clock.Clock
	Decision
	entries []*entry
	// strategyErr is what is wrong with the strategy, if anything, and classErr what is with the class.
	strategyErr, classErr error
	faults                faults
	// overLimit counts the changes that get no release yet, as the status has no room for them.
	overLimit int
}

// entry is what a pass works out for one workload, and becomes its entry in the status.
// A workload that is watched and has no change has no State.
type entry struct {
	Workload
	api.WorkloadStatus
	// active is the unfinished release whose conditions the policy reports for the workload.
	active *api.BatchRelease
	// due means that it is held with a template to release.
	due bool
	// mayBecomeDue makes the policy's other targets wait, so that all go out in one release.
	mayBecomeDue bool
}

func (e *entry) setState(state api.WorkloadState, format string, args ...any) {
	e.State, e.Message = state, clip(e.Ref.String()+" "+fmt.Sprintf(format, args...))
}

func refsOf(entries []*entry) (refs []api.TargetRef) {
	for _, e := range entries {
		refs = append(refs, e.Ref)
	}
	return refs
}

// Decide does not change its arguments.
func Decide(policy *api.ReleasePolicy, seen Observation, now time.Time) Decision {
	p := &pass{given: policy, seen: seen, clock: &clock.Clock{Now: now}}
	p.policy, p.classErr = WithClass(policy, seen.Class)
	p.Status = *policy.Status.DeepCopy()
	p.Status.Watched, p.Status.Class = 0, statusOfClass(seen.Class)
	p.noteDeletions()
	for _, w := range seen.Workloads {
		e := &entry{Workload: w, WorkloadStatus: api.WorkloadStatus{TargetRef: w.Ref, Release: p.recordOf(w)}}
		p.classify(e)
		p.entries = append(p.entries, e)
	}
	p.strategyErr = p.invalid()
	if policy.DeletionTimestamp != nil {
		p.Done = len(p.Goals) == 0 && seen.WatchError == "" && p.rollingBack() == nil
	} else {
		p.findFaults()
		p.assignReleases()
	}
	p.report()
	if policy.DeletionTimestamp == nil {
		p.prune()
	}
	p.Wake = p.clock.Wake
	return p.Decision
}

func (p *pass) recordOf(w Workload) *api.ReleaseRecord {
	for _, entry := range p.Status.Workloads {
		if entry.Release == nil || entry.Release.WorkloadUID != w.UID {
			continue
		}
		if entry.Release.Outcome == api.WorkloadRefused && ClassChanged(p.given, p.seen.Class) {
			// It is tried again, as after an edit of the policy.
			return nil
		}
		return entry.Release
	}
	return nil
}

// rollingBack returns a release of the policy's whose rollback is under way and waits for nobody.
// Deleting the policy now would delete that release halfway.
func (p *pass) rollingBack() *api.BatchRelease {
	if i := slices.IndexFunc(p.seen.Releases, releasestatus.RollingBack); i >= 0 {
		return p.seen.Releases[i]
	}
	return nil
}

func because(cause string) string {
	if cause == "" {
		return ""
	}
	return ": " + cause
}
