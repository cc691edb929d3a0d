package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// A Fault is something in the strategy that would make a release fail, be refused or go unchecked.
//
// Only a fault that is certain to end a release keeps that release from being made. Any other is a warning, and
// leaves the policy Ready: people's pipelines wait for that.
type Fault struct {
	// Reason is that of the condition Misconfigured.
	Reason, Message string
	// Check or Workload limits it to the releases that have this check or this target.
	Check    string
	Workload api.TargetRef
	// Suspect means that a release may succeed all the same.
	Suspect bool
	// Since is when a missing dependency was first missed.
	Since time.Time
}

// faults is what a pass works out about the strategy.
type faults struct {
	all []Fault
	// holding is a fault for which a change gets no release.
	holding *Fault
}

// findFaults adds to the observed faults those that follow from the policy and the rehearsals.
func (p *pass) findFaults() {
	if p.strategyErr != nil {
		p.faults.all = []Fault{{Reason: api.ReasonInvalidStrategy, Message: p.strategyErr.Error()}}
		return
	}
	if p.classErr != nil {
		p.faults.all = []Fault{p.classFault()}
		return
	}
	p.faults.all = slices.Clone(p.seen.Faults)
	own := p.own()
	if p.policy.Spec.Selector != nil && len(own) > 0 {
		// With a change held this is a strategyErr. Until then, the workload may be still to come.
		if err := unmatched(p.policy.Spec.Strategy, refsOf(own)); err != nil {
			p.faults.all = append(p.faults.all, Fault{Reason: api.ReasonInvalidStrategy, Message: err.Error(), Suspect: true})
		}
	}
	for _, e := range own {
		p.faults.all = append(p.faults.all, p.seen.Rehearsals[e.Ref].Faults...)
	}
	for _, check := range p.policy.Spec.Strategy.Checks {
		p.findUnasked(check, own)
	}
	p.faults.all = append(p.faults.all, p.configFaults(own)...)
}

// own lists the workloads that the policy names or matches.
func (p *pass) own() []*entry {
	return slices.DeleteFunc(slices.Clone(p.entries), func(e *entry) bool { return !e.WantedBy(p.policy.Name) })
}

// findUnasked warns of a check whose batches come for none of the workloads that are released together.
func (p *pass) findUnasked(check api.Check, own []*entry) {
	if len(check.Batches) == 0 {
		return
	}
	var short []string
	for _, e := range own {
		switch has, first, _, most := p.batchesOf(check.Name, e); {
		case !has:
		case first > most:
			short = append(short, e.Ref.String())
		case p.policy.Spec.Selector == nil:
			return
		}
	}
	if len(short) > 0 {
		p.faults.all = append(p.faults.all, Fault{Reason: api.ReasonIneffectiveCheck, Suspect: true, Message: fmt.Sprintf(
			"check %s would never be asked, as a release of %s has no batch %d", check.Name, phrase.FirstFew(short), firstBatch(check))})
	}
}

// batchesOf says whether a release of one workload has a check, and in which batch first. The release has between
// least and most batches, which are the same if the workload's size is known.
func (p *pass) batchesOf(check string, e *entry) (has bool, first, least, most int32) {
	strategy := StrategyFor(p.policy, []api.TargetRef{e.Ref})
	i := slices.IndexFunc(strategy.Checks, func(c api.Check) bool { return c.Name == check })
	if i < 0 {
		return false, 0, 0, 0
	}
	first = firstBatch(strategy.Checks[i])
	if known := p.seen.Rehearsals[e.Ref].Batches; known > 0 {
		return true, first, known, known
	}
	return true, first, max(int32(len(strategy.Batches)), 1), mostBatches(strategy, e.Ref)
}

// ends reports whether a fault is certain to end any release of a workload.
func (p *pass) ends(f Fault, e *entry) bool {
	switch {
	case f.Suspect:
		return false
	case f.Workload.Name != "":
		return f.Workload.Same(e.Ref)
	case f.Check == "":
		return true
	}
	// An invalid check is refused whether or not its batch comes.
	has, first, least, _ := p.batchesOf(f.Check, e)
	return has && (f.Reason == api.ReasonInvalidStrategy || first <= least)
}

// heldByFault reports whether a release of some workloads would be lost, and then says so in their entries. Waiting is
// better than trying: a check that stays broken counts against the version, which would be rolled back and rejected.
func (p *pass) heldByFault(members []*entry) bool {
	for i, f := range p.faults.all {
		if !slices.ContainsFunc(members, func(e *entry) bool { return p.ends(f, e) }) {
			continue
		}
		p.faults.holding = cmp.Or(p.faults.holding, &p.faults.all[i])
		for _, e := range members {
			if e.due {
				e.Misconfigured = true
				e.setState(api.WorkloadPending, "has a change that is held until this is corrected: %s", f.Message)
			}
		}
		return true
	}
	return false
}

// faultObstacle keeps the policy from being Ready while a fault holds a change, or would hold the next change of every
// workload. In the second case a release that is under way comes first: it has a strategy of its own.
func (p *pass) faultObstacle() (o obstacle, found bool) {
	f := p.faults.holding
	if f == nil && !slices.ContainsFunc(p.entries, func(e *entry) bool { return e.active != nil }) {
		f = p.faultOfAll()
	}
	if f == nil {
		return o, false
	}
	o = obstacle{reason: f.Reason, message: "Changes are held and not released: " + f.Message, stalled: true}
	if f.Reason == api.ReasonMissingDependency {
		// A Secret often comes from another controller, a moment after the policy. Stalled would fail the installation.
		// So it may be as late as a pod's Secret may.
		was := releasestatus.TrueCondition(p.policy.Status.Conditions, api.ConditionStalled)
		already := was != nil && was.Reason == f.Reason && was.ObservedGeneration == p.policy.Generation
		o.stalled = already || p.clock.Reached(f.Since.Add(pods.ToleranceOf(p.policy.Spec.Strategy).ErrorsFor))
	}
	return o, true
}

// faultOfAll returns a fault if no workload is free of one that would end its release.
func (p *pass) faultOfAll() (first *Fault) {
	for _, e := range p.own() {
		i := slices.IndexFunc(p.faults.all, func(f Fault) bool { return p.ends(f, e) })
		if i < 0 {
			return nil
		}
		first = cmp.Or(first, &p.faults.all[i])
	}
	return first
}

// faultRemark tells of a fault that the policy's message does not name already.
func (p *pass) faultRemark(message string) string {
	if len(p.faults.all) == 0 || slices.ContainsFunc(p.faults.all, func(f Fault) bool { return strings.Contains(message, f.Message) }) {
		return ""
	}
	return "; warning: " + p.faults.all[0].Message
}

// reportFaults sets the condition Misconfigured, which lists them all. A sound policy does not have it.
func (p *pass) reportFaults() {
	if len(p.faults.all) == 0 {
		meta.RemoveStatusCondition(&p.Status.Conditions, api.ConditionMisconfigured)
		return
	}
	var messages []string
	for _, f := range p.faults.all {
		messages = append(messages, f.Message)
	}
	set := releasestatus.ConditionSetter(&p.Status.Conditions, p.policy.Generation, clip(strings.Join(messages, "; ")), p.clock.Now)
	set(api.ConditionMisconfigured, true, p.faults.all[0].Reason)
}
