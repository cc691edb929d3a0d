package release

import (
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/freeze"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// noteFreeze puts into the status the freeze that applies now. The admission rules go by it too.
func (p *pass) noteFreeze() {
	p.status.Freeze = nil
	if p.status.Overridden || releasestatus.GoesBack(p.spec, p.status) {
		return
	}
	active, changes := freeze.Active(p.seen.Freezes, p.clock.Now)
	if active == nil && slices.ContainsFunc(p.seen.Rivals, p.awaitsSameFreeze) {
		active = p.release.Status.Freeze
	}
	p.status.Freeze = active
	p.clock.WakeAt(changes)
}

// awaitsSameFreeze reports whether a rival is going to supersede the release as soon as it sees that their freeze has ended.
// The release must not go on in between: it may be the bad one, for which the freeze was made.
func (p *pass) awaitsSameFreeze(rival *api.BatchRelease) bool {
	own, its := p.release.Status.Freeze, rival.Status.Freeze
	return own != nil && its != nil && own.Name == its.Name && releasestatus.WaitingReason(rival) == api.ReasonFrozen &&
		rival.Status.StartTime == nil && ahead(p.release, rival) && supersedes(rival, p.release)
}

const frozenAtStart = "Stopped before the start"

// frozen is the wait for the freeze in the status. subject is such as "Batch 2 of 3 is stopped".
func (p *pass) frozen(subject string) outcome {
	return outcome{message: subject + " by " + freeze.Describe(p.status.Freeze), person: api.ReasonFrozen}
}
