package batchrelease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/controller/leftover"
	"github.com/kiln-operator/kiln/internal/controller/notice"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/release"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/routing"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/workload"
)

// connection is to one target: the link to its cluster, and a session, which is opened again when the kubeconfig changes.
type connection struct {
	link    cluster.Link
	session *workload.Session
	connect func(*cluster.Cluster) *workload.Session
	notice  notice.Board
	// routes is open beside the session, if the target has routing.
	routes        *routing.Session
	connectRoutes func(*cluster.Cluster, routing.Subject) *routing.Session
	cleanup       leftover.Cleanup
}

func (c *connection) disconnect() {
	if c.routes != nil {
		c.routes.Close()
		c.routes = nil
	}
	if c.session != nil {
		c.session.Close()
		c.session = nil
	}
}

func (c *connection) observe(change workload.Change) *workload.State {
	reached, err := c.link.Cluster()
	if c.session != nil && c.session.Cluster != reached {
		c.disconnect()
	}
	switch {
	case errors.Is(err, cluster.ErrLoading):
		return &workload.State{}
	case errors.Is(err, cluster.ErrKubeconfig):
		return &workload.State{Target: target.Target{Presence: target.Unusable, Trouble: err.Error()}}
	case err != nil:
		return &workload.State{Target: target.Target{Presence: target.Unreachable, Trouble: err.Error()}}
	case c.session == nil:
		c.session = c.connect(reached)
	}
	c.session.Change = change
	return c.session.Observe(time.Now())
}

// observe reads every target from its watches.
func (m *memory) observe(br *api.BatchRelease) []*workload.State {
	states := make([]*workload.State, len(br.Spec.Targets))
	var pods int
	for i, target := range br.Spec.Targets {
		if i == len(m.targets) {
			m.targets = append(m.targets, m.open(target.TargetRef))
		}
		states[i] = m.targets[i].observe(changeOf(br, i))
		pods += len(states[i].All)
	}
	m.pods.Store(int32(pods))
	if slices.ContainsFunc(states, func(s *workload.State) bool { return s.Presence != target.Present && s.Presence != target.Missing }) {
		m.visibleSince = time.Time{}
	} else if m.visibleSince.IsZero() {
		m.visibleSince = time.Now()
	}
	return states
}

func changeOf(br *api.BatchRelease, i int) workload.Change {
	status := releasestatus.Target(&br.Status, i)
	return workload.Change{
		Release: br.Name, Style: br.EffectiveStrategy().Style, Target: br.Spec.Targets[i], Created: br.CreationTimestamp.Time,
		From: status.StartRevision, To: status.NewRevision, Stable: status.StableRevision,
	}
}

// act works on all targets at once, so that one in a slow cluster holds up no other. A target's pods and routes need no
// order either: a goal that depends on the other side is given only once that has been observed.
func (m *memory) act(ctx context.Context, br *api.BatchRelease, states []*workload.State, decision release.Decision) error {
	errs := make([]error, 2*len(decision.Goals))
	var group sync.WaitGroup
	start := func(slot, i int, act func() error) {
		group.Go(func() {
			if err := act(); err != nil {
				errs[slot] = fmt.Errorf("%s: %w", br.Spec.Targets[i].TargetRef, err)
			}
		})
	}
	for i, goal := range decision.Goals {
		c := m.targets[i]
		if c.session != nil {
			c.session.Change = changeOf(br, i)
			start(2*i, i, func() error { return c.session.Act(ctx, states[i], goal) })
		}
		if c.routes != nil {
			start(2*i+1, i, func() error { return c.routes.Act(ctx, decision.Routing[i]) })
		}
	}
	group.Wait()
	return supervisor.WorstError(errs, workload.IsStale)
}
