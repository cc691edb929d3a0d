package workload

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kiln-operator/kiln/internal/target"
)

// Act makes the writes that bring a workload from the state last observed towards a goal. The next
// Observe shows them, and shows an error as the target's problem.
func (s *Session) Act(ctx context.Context, state *State, goal target.Goal) error {
	err := s.escalateAlreadyExists(executor{s, state}.act(ctx, goal))
	// A stale write says nothing about whether the problem has cleared.
	if err == nil {
		s.problem, s.budgetRefuses = "", false
	} else if !IsStale(err) {
		s.problem, s.budgetRefuses = err.Error(), errors.As(err, new(budgetError))
	}
	return err
}

// act runs the planner's writes. Saving the stable template changes the state, so what follows that is planned after it.
func (x executor) act(ctx context.Context, goal target.Goal) error {
	plan := planner{x.Session, x.state}
	switch goal.Intent {
	case target.Create:
		return x.run(ctx, createWorkload{})
	case target.Drive:
		if goal.Stable != "" {
			if err := x.Adopt(ctx, x.state, goal.Stable); err != nil {
				return err
			}
		}
		gateErr := x.run(ctx, plan.readinessGate(goal))
		return errors.Join(x.run(ctx, plan.drive(goal)), gateErr, x.run(ctx, plan.updatePods(goal, podsPerPass)))
	case target.Unlock:
		if err := x.run(ctx, plan.finish(goal)); err != nil {
			return err
		}
		return x.run(ctx, plan.unlock(goal))
	case target.HandBack:
		return x.run(ctx, plan.handBack(goal))
	case target.CleanUp:
		return x.run(ctx, plan.cleanUp(goal))
	}
	return nil
}

// watchCatchesUp is how long a watch may take to show an object that a write has found to exist.
const watchCatchesUp = 2 * time.Second

// escalateAlreadyExists turns an AlreadyExists that has lasted for watchCatchesUp into a plain error, which IsStale does
// not match. The name is then taken by an object that is not the workload's.
func (s *Session) escalateAlreadyExists(err error) error {
	if !apierrors.IsAlreadyExists(err) {
		s.existsSince = time.Time{}
		return err
	}
	s.existsSince = cmp.Or(s.existsSince, time.Now())
	if time.Since(s.existsSince) < watchCatchesUp {
		return err
	}
	return errors.New(err.Error())
}
