package release

import (
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

const (
	defaultDeadline = 10 * time.Minute
	// restartGrace is the least time that an operator which has just started gives any wait.
	restartGrace = 30 * time.Second
)

// expiry is the end of a time limit, put off so that an operator which was down gets to try first.
func (p *pass) expiry(start time.Time, limit time.Duration) time.Time {
	return latest(start.Add(limit), p.seen.Since.Add(min(limit, restartGrace)))
}

func (p *pass) deadline() time.Duration { return p.spec.Strategy.Deadline.Or(defaultDeadline) }

// overdue runs the deadline for the present wait. Only a score above the best so far is progress, so pods
// that come and go extend nothing.
//
// A cause that is not the version's stops the version's clock, and has a deadline of its own. With a deadline
// of 10m, pods that have not started for 4m, and then a cluster out of reach for an hour: the wait is overdue
// from the hour's tenth minute to its end, and the pods then have 6m more.
func (p *pass) overdue(score int32, c cause) bool {
	p.timed = true
	if was := p.status.Progress; was == nil || was.Resized && !c.suspends() || !was.Resized && score > was.Best {
		p.status.Progress = &api.Progress{Time: *p.stamp(), Best: score}
	}
	progress := p.status.Progress
	if c.suspends() {
		if progress.SuspendedSince == nil {
			progress.SuspendedSince = p.stamp()
		}
		p.wakeAt(c.until)
		return p.reached(p.expiry(latest(progress.SuspendedSince.Time, c.until), p.deadline()))
	}
	if progress.SuspendedSince != nil {
		progress.Time.Time, progress.SuspendedSince = progress.Time.Add(p.now.Sub(progress.SuspendedSince.Time)), nil
	}
	return p.reached(p.expiry(progress.Time.Time, p.deadline()))
}

// restartDeadline is for a change of size, after which scores cannot be compared. A clock that is stopped starts
// afresh only when it runs again, or an autoscaler could keep a blocked release from ever saying so.
func (p *pass) restartDeadline() {
	if progress := p.status.Progress; progress != nil && progress.SuspendedSince != nil {
		progress.Resized = true
		return
	}
	p.status.Progress = nil
}

// overdueBlind runs the deadline for a wait in which no progress can be seen.
func (p *pass) overdueBlind(c cause) bool {
	if p.status.Progress == nil {
		return p.overdue(0, c)
	}
	return p.overdue(p.status.Progress.Best, c)
}
