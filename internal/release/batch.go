package release

import (
	"cmp"
	"fmt"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/blame"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release/checks"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/release/routes"
	"github.com/kiln-operator/kiln/internal/schedule"
)

// running is the phases of a batch, from Starting to Baked.
type running struct {
	*pass
	batch *api.BatchStatus
	// mayMove passes if pods may be moved now, and otherwise says why not.
	mayMove outcome
}

// runBatch takes one step in the current batch, and sets the goals if it has to wait.
func runBatch(p *pass) outcome {
	r := running{pass: p, batch: p.status.Batch()}
	windows, err := schedule.Parse(r.spec.Strategy.Schedule)
	if err == nil {
		err = r.count()
	}
	if err == nil {
		err = r.pods.Unsupported()
	}
	if err != nil {
		r.counted = nil
		r.haltAll()
		if r.batch.Result != api.BatchFailed {
			r.fail(failure{reason: api.ReasonInvalidStrategy, message: err.Error(), class: blame.Environment})
		}
		return r.failed()
	}

	r.mayMove = r.permission(windows)
	// Requests go first, so that the batch is judged with a side that has lost its pods already out of use. Pods that
	// are about to fail the batch get no more of them.
	failed := r.batch.Result == api.BatchFailed || r.pods.Any(func(t *pods.Target) bool { return len(t.Bad()) > int(t.Tolerance) })
	for i, t := range r.routes.targets {
		r.routes.take(i, t.Forward(routes.Progress{Stage: r.stage(), Halted: r.halted() || failed, Failed: failed}))
	}
	o := r.step()
	if o.state != waiting {
		return o
	}
	for i, t := range r.counted {
		routed := r.routes.steps[i]
		r.Goals[i] = t.Move(r.stage(), r.halted() || routed.HoldsPods, o.gate != nil)
		if len(routed.Revert) > 0 {
			r.Goals[i] = t.Reverting(routed.Revert)
		}
	}
	if (r.spec.Paused || r.status.Freeze != nil) && r.batch.Result != api.BatchFailed {
		r.mayMove.gate = o.gate
		return r.mayMove
	}
	return o
}

// halted reports whether no further pod may be moved, and no further request.
func (r running) halted() bool {
	return r.mayMove.stops() || r.batch.Result == api.BatchFailed || r.firstObstacle() != "" || r.pods.Any((*pods.Target).NodesDown)
}

// stage is how far the pods may go in the present phase.
func (p *pass) stage() pods.Stage {
	switch phase := p.status.Phase; {
	case phase == api.PhaseSmoking || phase == api.PhaseSmoked:
		return pods.Smoke
	case phase == api.PhaseStarting || p.status.Batch().Accepted:
		// In Starting the current batch has not begun, and the one before it is over.
		return pods.Accept
	}
	return pods.Serve
}

func (r running) step() outcome {
	if r.batch.Result == api.BatchFailed {
		return r.recover()
	}
	r.status.ObservedRetries = r.spec.Retries
	obstacle := r.firstObstacle()
	if obstacle == "" && !r.pods.Any((*pods.Target).Retrying) {
		// The retry has replaced its pods. One of their age that turns bad later is a new failure.
		r.batch.ReplaceUntil = nil
	}
	if f := r.fault(); f.reason != "" {
		return r.fail(f)
	}
	if obstacle != "" {
		return r.standStill(pods.Environment(obstacle))
	}
	if i := slices.IndexFunc(r.counted, (*pods.Target).NodesDown); i >= 0 {
		c := r.counted[i].NodeCause()
		r.disruptBake(c.Text)
		return r.standStill(c, r.counted[i])
	}
	switch r.status.Phase {
	case api.PhaseStarting:
		return r.start()
	case api.PhaseSmoking:
		return r.smoke()
	case api.PhaseSmoked:
		return r.letTrafficIn()
	case api.PhaseBaking:
		return r.bake()
	}
	return r.next()
}

// firstObstacle says why a target cannot be judged just now. No target moves on meanwhile.
func (r running) firstObstacle() (obstacle string) {
	for _, t := range r.pods.Targets {
		obstacle = cmp.Or(obstacle, r.obstacle(t))
	}
	return obstacle
}

// standStill waits for a cause that keeps the batch from being judged, in any phase. A gate that was waiting
// can still be opened. atFault are the targets to blame if the cause turns out to be the version's.
func (r running) standStill(c pods.Cause, atFault ...*pods.Target) outcome {
	gate := r.release.Status.WaitingFor
	atGate := gate != nil && !r.opened(gate.Batch, gate.Gate)
	// While a person is awaited nothing is held up, but a version that may have taken a node down must not stay for good.
	timed := !r.mayMove.stops() && !atGate || c.Class != blame.Environment
	switch {
	case timed && r.deadline.overdueUnscored(c):
		return r.expire(c.Text, c, atFault)
	case atGate:
		return outcome{message: r.inBatch("waits at its %s gate, and %s", gate.Gate, c.Text), person: api.ReasonApproval, gate: gate}
	}
	return outcome{message: r.inBatch("is waiting: %s", c.Text)}
}

func (p *pass) openBatch(number int32) outcome {
	p.status.CurrentBatch = number
	p.status.Batches = append(p.status.Batches, api.BatchStatus{Number: number})
	p.status.Batches = p.status.Batches[max(len(p.status.Batches)-api.MaxBatchRecords, 0):]
	return p.enter(api.PhaseStarting)
}

func (r running) start() outcome {
	if r.status.CurrentBatch > r.pods.Plan.Total() {
		// An edit or a smaller size has done away with this batch before it began.
		r.status.Batches = r.status.Batches[:len(r.status.Batches)-1]
		r.status.CurrentBatch--
		return r.enter(api.PhaseBaked)
	}
	if n := len(r.status.Batches); n > 1 && !r.spec.Promote {
		if o := r.checkAtGate(api.GateStart, &r.status.Batches[n-2]); o.stops() {
			return o
		}
		if at := r.status.Batches[n-2].EndTime.Add(r.spec.Strategy.Interval.Or(0)); !r.clock.Reached(at) {
			return outcome{message: r.inBatch("starts after the interval, at %s", phrase.Time(at))}
		}
	}
	if r.mayMove.stops() {
		// Start checks are not asked meanwhile, so their timeouts begin again.
		for i := range r.batch.Checks {
			r.batch.Checks[i].OpenSince = nil
		}
		return r.mayMove
	}
	if o := r.gate(api.GateStart); o.stops() {
		return o
	}
	if o := r.ask(api.AtStart, checks.Bake{}); o.stops() {
		return o
	}
	for _, status := range r.status.Targets {
		// Creation times are to the second, so a pod made too soon would pass for an old one.
		if status.FreshFrom != nil && !r.clock.Reached(status.FreshFrom.Time) {
			return outcome{message: r.inBatch("is starting")}
		}
	}
	if r.pods.MatchesNoNode(r.batch.Number) && !r.spec.Promote {
		return r.fail(failure{reason: api.ReasonNoNodes, message: noNodeMessage(r.spec, r.batch.Number), class: blame.Environment})
	}
	r.begin()
	return r.enter(api.PhaseSmoking)
}

// begin lets the batch move pods.
func (r running) begin() {
	r.status.BegunBatches, r.batch.StartTime = r.batch.Number, r.clock.Stamp()
	r.status.GateAhead = r.status.GateAhead && !r.pods.Plan.Batch(r.batch.Number).Implicit
	for _, t := range r.pods.Targets {
		t.Status.BatchStartSize = t.Status.Size
	}
}

func (r running) smoke() outcome {
	if o := r.awaitPods(); o.stops() {
		return o
	}
	if o := r.ask(api.AtSmoke, checks.Bake{}); o.stops() {
		return o
	}
	return r.enter(api.PhaseSmoked)
}

func (r running) letTrafficIn() outcome {
	if o := r.gate(api.GateTraffic); o.stops() {
		return o
	}
	if r.mayMove.stops() && *r.status.DeferTraffic {
		return r.mayMove
	}
	return r.enter(api.PhaseBaking)
}

// next leaves a batch that is over.
func (r running) next() outcome {
	switch {
	case r.spec.Paused:
		return r.mayMove
	case r.batch.Number < r.pods.Plan.Total():
		return r.openBatch(r.batch.Number + 1)
	}
	return r.end(api.ResultSucceeded, api.ReasonReleased, report{r.pass}.caveats())
}

func (r running) opened(batch int32, gate api.Gate) bool {
	return r.spec.Promote || r.spec.Approved.Opens(batch, gate)
}

// gate passes unless the batch has the gate, and nobody has opened it.
func (r running) gate(gate api.Gate) outcome {
	n := r.batch.Number
	if !slices.Contains(r.pods.Plan.Batch(n).Gates, gate) || r.opened(n, gate) {
		return goOn
	}
	return outcome{
		message: r.inBatch("waits for approval at its %s gate%s", gate, report{r.pass}.untested()),
		person:  api.ReasonApproval,
		gate:    &api.Approval{Batch: n, Gate: gate},
	}
}

// awaitPods passes once every target is done with the present stage. It waits against the deadline.
func (r running) awaitPods() outcome {
	// Until tolerate.after is over, the pods that will be tolerated are waited for too.
	tolerate := r.spec.Strategy.Tolerate
	waitsForAll := tolerate != nil && !r.spec.Promote && !r.clock.Reached(r.batch.StartTime.Add(tolerate.After.Or(0)))
	var (
		score   int32
		lack    string
		worst   pods.Cause
		atFault []*pods.Target
	)
	tolerable := true
	for i, t := range r.counted {
		if !t.Begun {
			continue
		}
		score += t.Score()
		missing := t.Lacks(r.stage(), t.Tolerance)
		required := missing != "" || r.routes.steps[i].Wait.Text != ""
		if waitsForAll {
			missing = t.Lacks(r.stage(), 0)
		}
		missing, c := r.routes.lack(i, missing, func() pods.Cause { return t.CauseIn(r.stage()) })
		if missing == "" {
			continue
		}
		// The target that decides what follows at the deadline is the one that the message is about.
		if lack == "" || required && (tolerable || worst.Suspends() && !c.Suspends()) {
			lack, worst = missing, c
			if len(r.counted) > 1 {
				lack = fmt.Sprintf("%s: %s", t.Ref, lack)
			}
		}
		if required && !c.Suspends() {
			atFault = append(atFault, t)
		}
		tolerable = tolerable && !required
	}
	switch {
	case lack == "":
		return goOn
	case r.mayMove.stops():
		return r.mayMove
	case !tolerable && r.deadline.overdue(score, worst):
		return r.expire(lack, worst, atFault)
	}
	return outcome{message: r.inBatch("is under way: %s", lack)}
}
