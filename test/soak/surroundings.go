package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/gateway"
	"github.com/kiln-operator/kiln/test/harness/relay"
)

// An obstacle is something in a release's way that is no fault of the version.
type obstacle struct {
	name       string
	put, clear func() error
}

// blockers are the obstacles that keep every pod of a workload from moving, if a release has some action.
func (s *story) blockers(ctx context.Context, w *workload) map[api.Action][]obstacle {
	found := map[api.Action][]obstacle{}
	// Kruise removes a CloneSet's pods itself, and a DaemonSet that may lose no pod cannot be restarted.
	if w.kind != harness.CloneSet && (!w.kind.PerNode() || !w.has("maxUnavailable: 0")) {
		found[api.ActionRestart] = []obstacle{{
			"a budget that lets no pod go", func() error { return s.shutBudget(ctx, w) }, func() error { return s.resetBudget(ctx, w) },
		}}
	}
	if s.remote {
		found[api.ActionUpdate] = append(found[api.ActionUpdate], obstacle{
			"a cluster out of reach", surely(func() { s.relay.Set(relay.Dropping) }), surely(func() { s.relay.Set(relay.Open) }),
		})
	}
	if s.otherRule {
		found[api.ActionUpdate] = append(found[api.ActionUpdate], obstacle{
			"a rule that denies Kiln's writes", surely(func() { s.rule.deny(s.namespace, true) }), surely(func() { s.rule.deny(s.namespace, false) }),
		})
	}
	return found
}

func surely(do func()) func() error {
	return func() error {
		do()
		return nil
	}
}

// obstruct puts an obstacle in the way for a moment. A gate is opened meanwhile, so that the release runs into it.
func (s *story) obstruct(ctx context.Context, w *workload) error {
	blockers := s.blockers(ctx, w)
	obstacles := slices.Concat(blockers[api.ActionRestart], blockers[api.ActionUpdate], blockers[api.ActionUpdate], []obstacle{s.freeze(ctx)})
	if s.routes {
		silent := obstacle{"a silent gateway", surely(func() { s.gateway.Say(gateway.Silence) }), surely(func() { s.gateway.Say(gateway.Accept) })}
		obstacles = append(obstacles, silent)
	}
	if w.kind.PerNode() || s.ownNodes {
		down := s.nodeDown(ctx, w)
		obstacles = append(obstacles, down, down)
	}
	o := pick(s.dice, obstacles...)
	s.note("put in the way: %s", o.name)
	s.report.count("obstacles", o.name)
	err := errors.Join(o.put(), sleep(ctx, s.duration(time.Second)))
	before := s.open()
	if i := slices.IndexFunc(before, s.awaitsPerson); i >= 0 && err == nil {
		err = s.answer(ctx, before[i])
	}
	err = errors.Join(err, sleep(ctx, s.duration(1500*time.Millisecond)), s.checkFrozen(before))
	s.note("clear the way")
	return errors.Join(err, o.clear())
}

func (s *story) freeze(ctx context.Context) obstacle {
	freeze := &api.ReleaseFreeze{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(s.namespace, "-", len(s.diary))},
		Spec:       api.ReleaseFreezeSpec{Reason: "soak", NamespaceSelector: new(s.ownNamespace())},
	}
	return obstacle{"a freeze", func() error {
		s.frozenBy = freeze.Name
		return s.add(ctx, freeze)
	}, func() error {
		s.frozenBy = ""
		return s.remove(ctx, freeze)
	}}
}

// checkFrozen expects that a release which knew of the freeze has begun no batch since.
func (s *story) checkFrozen(before []*api.BatchRelease) error {
	for _, was := range before {
		for _, is := range s.open() {
			if freeze := was.Status.Freeze; is.UID != was.UID || freeze == nil || freeze.Name != s.frozenBy {
				continue
			}
			s.report.count("releases", "seen frozen")
			if is.Status.BegunBatches > was.Status.BegunBatches && !slices.Contains(is.Spec.Skip, is.Status.BegunBatches) && !is.Status.Overridden {
				return s.broke(1, "release %s began a batch while it was frozen", is.Name)
			}
		}
	}
	return nil
}

func (s *story) nodeDown(ctx context.Context, w *workload) obstacle {
	nodes := s.nodes
	if w.kind.PerNode() {
		nodes = w.nodes
	}
	node := pick(s.dice, nodes...)
	return obstacle{"a node that is down", func() error {
		if w.kind.PerNode() {
			// A release does not wait for that node's pod.
			s.deeds.wasDown[node], s.deeds.fewestNodes[w.name] = true, min(s.deeds.fewestNodes[w.name], len(w.nodes)-1)
		}
		return s.call(ctx, func() error { return s.sandbox.NodeDown(ctx, node) })
	}, func() error {
		return s.call(ctx, func() error { return s.sandbox.NodeUp(ctx, node) })
	}}
}
