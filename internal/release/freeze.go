package release

import (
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
	p.status.Freeze = active
	p.clock.WakeAt(changes)
}

// frozen is the wait for the freeze in the status. subject is such as "Batch 2 of 3 is stopped".
func (p *pass) frozen(subject string) outcome {
	return outcome{message: subject + " by " + freeze.Describe(p.status.Freeze), person: api.ReasonFrozen}
}
