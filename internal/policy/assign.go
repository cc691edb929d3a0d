package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/release/clock"
)

// A tool applies a set of manifests one by one. A release is made once the policy and its workloads have
// been quiet for a moment, so that it has all the changes and the strategy that came with them.
const (
	quietAlone    = time.Second
	quietTogether = 2 * time.Second
	// longestQuiet keeps a stream of changes from putting the release off for good.
	longestQuiet = 10 * time.Second
)

// QuietPeriod is how long a policy waits for more of a change.
func QuietPeriod(policy *api.ReleasePolicy) time.Duration {
	if len(policy.Spec.Targets) > 1 || policy.Spec.Config != nil {
		return quietTogether
	}
	return quietAlone
}

// assignReleases gives a release to each change that is due, and lists the releases that do not exist yet.
func (p *pass) assignReleases() {
	var forward []*entry
	paused := slices.IndexFunc(p.entries, func(e *entry) bool { return e.State == api.WorkloadPaused })
	for _, e := range p.entries {
		switch {
		case !e.due:
		case e.Template.Revision == e.Template.Stable:
			// A return to the stable template waits for nothing.
			p.assignRelease([]*entry{e}, true)
		case p.rejectedWith(e) != nil:
			e.setState(api.WorkloadPending, "is held: its template was rolled back together with that of %s, and is released with that one's fix", p.rejectedWith(e).Ref)
		case paused >= 0 && p.policy.Spec.Selector == nil:
			e.setState(api.WorkloadPending, "is held, and is released together with %s, which waits for its owner", p.entries[paused].Ref)
		default:
			forward = append(forward, e)
		}
	}
	switch {
	case len(forward) == 0:
	case p.policy.Spec.Selector != nil:
		for _, e := range forward {
			if !p.heldByFault([]*entry{e}) && p.isQuiet(e) {
				p.assignRelease([]*entry{e}, false)
			}
		}
	default:
		members := slices.DeleteFunc(slices.Clone(p.entries), func(e *entry) bool { return !p.joins(e, forward) })
		if !p.heldByFault(members) && p.isQuiet(forward...) && !slices.ContainsFunc(p.entries, func(e *entry) bool { return e.mayBecomeDue }) {
			p.assignRelease(members, false)
		}
	}
	p.listCreations()
}

// rejectedWith returns the target whose rejected template keeps this one's back. One commit changes web and db, db fails,
// and both are rolled back, but only db's template is rejected. If the commit is applied again, web must not go out alone.
func (p *pass) rejectedWith(e *entry) *entry {
	last := e.LastFinished()
	if last == nil || last.Status.Result != api.ResultRolledBack || e.revisionIn(last) != e.Template.Revision {
		return nil
	}
	for _, other := range p.entries {
		if other.State == api.WorkloadRejected && other.revisionIn(last) == other.Template.Revision {
			return other
		}
	}
	return nil
}

// joins reports whether a target goes into a new release: it has a change, or one of the policy's
// releases has not finished with it. One that was stopped or rolled back waits for a person.
func (p *pass) joins(e *entry, forward []*entry) bool {
	switch {
	case slices.Contains(forward, e):
		return true
	case e.Release == nil || e.Release.Immediate || e.Hold() != api.HoldHeld:
		return false
	case e.active == nil:
		return e.State == api.WorkloadRefused
	case e.active.Status.Freeze != nil && !slices.ContainsFunc(forward, func(f *entry) bool { return !f.Template.Previous }):
		// The others go back, which no freeze delays. With this one, their release would be frozen too.
		return false
	}
	// Superseding would end a release that a person has queued, too.
	return e.active.Name == e.Release.Name && e.Release.Revision != "" &&
		!slices.ContainsFunc(e.Releases, func(r *api.BatchRelease) bool { return !r.Finished() && !metav1.IsControlledBy(r, p.policy) })
}

// isQuiet reports whether the quiet period is over for some changes, and otherwise asks for a pass when it will be.
func (p *pass) isQuiet(changed ...*entry) bool {
	first, last := changed[0].Template.Since, p.seen.Since
	for _, e := range changed {
		if e.Template.Since.Before(first) {
			first = e.Template.Since
		}
		last = clock.Latest(last, e.Template.Since)
	}
	at := last.Add(QuietPeriod(p.policy))
	if limit := first.Add(longestQuiet); limit.Before(at) {
		at = limit
	}
	return p.clock.Reached(at)
}

// needsRecord reports whether the status must have room for the workload's release. One that was rolled back or stopped
// can be forgotten, since the workload itself remembers that.
func (e *entry) needsRecord() bool {
	return e.Release != nil && e.Release.Outcome != api.WorkloadRolledBack && (e.Template == nil || !e.Template.Stopped || e.State != api.WorkloadStopped)
}

// assignRelease gives some workloads a release. The number is taken in the same write of the status that
// records it, so neither a stale cache nor a crash can make two releases of one change.
func (p *pass) assignRelease(members []*entry, immediate bool) {
	records := 0
	for _, e := range p.entries {
		if e.needsRecord() || slices.Contains(members, e) {
			records++
		}
	}
	if records > api.MaxPolicyWorkloads {
		p.overLimit++
		members[0].setState(api.WorkloadPending, "is held, and waits its turn: a policy has %d changes in hand at most", api.MaxPolicyWorkloads)
		return
	}
	p.Status.ReleasesMade++
	name := releaseName(p.policy, p.Status.ReleasesMade)
	toPrevious := !slices.ContainsFunc(members, func(e *entry) bool { return !e.due || !e.Template.Previous })
	for _, e := range members {
		record := &api.ReleaseRecord{Name: name, WorkloadUID: e.Workload.UID, Immediate: immediate, IgnoresSchedule: toPrevious, PolicyGeneration: p.policy.Generation}
		if e.due {
			record.Revision = e.Template.Revision
		} else {
			record.Revision = e.Release.Revision
		}
		e.Release, e.active = record, nil
		e.setState(api.WorkloadPending, "is held, and release %s is being created", name)
	}
}

func (p *pass) listCreations() {
	members := map[string][]*entry{}
	var names []string
	for _, e := range p.entries {
		if r := e.Release; r != nil && !r.Created && !p.policy.Spec.Suspend && (r.Immediate || p.strategyErr == nil) {
			members[r.Name] = append(members[r.Name], e)
			if len(members[r.Name]) == 1 {
				names = append(names, r.Name)
			}
		}
	}
	for _, name := range names {
		p.Create = append(p.Create, p.newRelease(members[name]))
	}
}

// releaseName has part of the policy's UID, so that it is not that of an earlier policy's release, or a person's.
func releaseName(policy *api.ReleasePolicy, number int64) string {
	suffix := fmt.Sprintf("-%.5s-%d", policy.UID, number)
	name := policy.Name[:min(len(policy.Name), 63-len(suffix))]
	return strings.TrimRight(name, "-.") + suffix
}
