package soak

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness"
)

// shortDeadline is for releases that meet bad images. The others keep the default, which outlasts the
// story's patience, so that no deadline can cover up a release that is stuck.
const shortDeadline = "3s"

// nextImage is one that no workload has had, so that an image identifies a template.
func (s *story) nextImage(name string) string {
	s.images++
	return fmt.Sprintf("%s:%d", name, s.images)
}

// newImage is nextImage for a release that may leave it behind.
func (s *story) newImage(name string) string {
	image := s.nextImage(name)
	if !healthy(image) {
		s.ailing, s.everAiled = true, true
	}
	return image
}

func (s *story) drawImage() string {
	if s.badImages && s.chance(20) {
		return s.newImage(pick(s.dice, "crash", "crash", "unpullable", "badconfig", "unready"))
	}
	if s.chance(10) {
		name := pick(s.dice, "slow", "pullretry", "oomonce")
		s.report.count("images that take a moment", name)
		return s.newImage(name)
	}
	return s.newImage("app")
}

// drawRelease makes a release of some of the workloads that exist. It is mostly one that they can do.
func (s *story) drawRelease() api.BatchReleaseSpec {
	targets := s.existing()
	s.Shuffle(len(targets), func(i, j int) { targets[i], targets[j] = targets[j], targets[i] })
	targets = targets[:s.between(1, len(targets))]

	actions := []api.Action{api.ActionUpdate, api.ActionUpdate, api.ActionUpdate}
	if !slices.ContainsFunc(targets, func(w *workload) bool { return !w.updated }) {
		actions = append(actions, api.ActionRollback)
	}
	if !slices.ContainsFunc(targets, s.midway) {
		actions = append(actions, api.ActionRestart)
		if !slices.ContainsFunc(targets, func(w *workload) bool { return w.kind.PerNode() }) {
			actions = append(actions, api.ActionScale)
		}
	}
	spec := api.BatchReleaseSpec{Action: pick(s.dice, actions...)}
	for _, w := range targets {
		spec.Targets = append(spec.Targets, s.drawTarget(spec.Action, w))
		w.updated = w.updated || spec.Action == api.ActionUpdate
	}
	s.ailing = s.ailing || s.everAiled && spec.Action == api.ActionRollback
	spec.Strategy = s.drawStrategy(spec.Action, targets)
	if s.chance(20) {
		spec.DeletionPolicy = pick(s.dice, api.CancelRollback, api.CancelStop)
	}
	return spec
}

func (s *story) drawTarget(action api.Action, w *workload) api.Target {
	target := api.Target{TargetRef: w.ref()}
	switch pods := s.pods(w); {
	case action == api.ActionScale:
		target.Replicas = new(int32(s.between(0, s.MostPods)))
	case action == api.ActionRestart && len(pods) > 0 && s.chance(25):
		target.Pods = []string{pick(s.dice, pods...).Name}
	case action != api.ActionUpdate:
	case s.midway(w) && s.chance(40):
		// This releases the template that is already written.
	case s.chance(15):
		image := s.drawImage()
		target.Patch = fmt.Sprintf(`spec: {containers: [{name: %s, image: %q, env: [{name: BUILD, value: %q}]}]}`, harness.Container, image, image)
	default:
		target.Images = map[string]api.Image{harness.Container: api.Image(s.drawImage())}
	}
	if action == api.ActionUpdate && !w.kind.PerNode() && s.chance(10) {
		target.Replicas = new(int32(s.between(1, s.MostPods)))
	}
	return target
}

func (s *story) drawCreate(w *workload) (api.BatchReleaseSpec, error) {
	spec, err := w.spec(w.template(s.drawImage()), s.between(2, s.MostPods))
	return api.BatchReleaseSpec{
		Action:   api.ActionCreate,
		Targets:  []api.Target{{TargetRef: w.ref(), Spec: &runtime.RawExtension{Raw: spec}}},
		Strategy: s.drawStrategy(api.ActionCreate, []*workload{w}),
	}, err
}

func (s *story) drawStrategy(action api.Action, targets []*workload) api.Strategy {
	all := func(test func(*workload) bool) bool {
		return !slices.ContainsFunc(targets, func(w *workload) bool { return !test(w) })
	}
	retemplates := action == api.ActionUpdate || action == api.ActionRollback
	styles := []api.Style{api.StyleRolling}
	if retemplates && all(func(w *workload) bool { return w.kind == harness.Deployment || w.kind == harness.CloneSet }) {
		styles = append(styles, api.StyleSurge, api.StyleSurge)
	}
	if retemplates && all(func(w *workload) bool { return w.kind == harness.Deployment }) {
		styles = append(styles, api.StyleCanary, api.StyleCanary)
	}
	strategy := api.Strategy{Style: pick(s.dice, styles...), OnFailure: pick(s.dice, api.OnFailurePause, api.OnFailureRollback)}
	surges := strategy.Style == api.StyleSurge
	deferred := s.chance(30) && (surges || !retemplates || all(func(w *workload) bool { return !w.has("InPlace") }))
	strategy.DeferTraffic = &deferred

	percent := 0
	for n := range s.between(0, 3) {
		batch := api.Batch{Bake: s.drawBake(), Gates: s.drawGates(deferred), Replicas: new(intstr.FromInt(n + 1))}
		if percent = min(percent+s.between(10, 50), 100); action == api.ActionScale && s.chance(40) {
			batch.Replicas = new(intstr.FromInt(s.between(0, s.MostPods)))
		} else if action == api.ActionScale || n > 0 || s.chance(50) {
			batch.Replicas = new(intstr.FromString(fmt.Sprintf("%d%%", percent)))
		}
		if len(targets) > 1 && s.chance(40) {
			batch.Targets = []api.BatchTarget{{Name: pick(s.dice, targets...).name}}
		}
		if all(func(w *workload) bool { return w.kind.PerNode() }) && s.chance(20) {
			batch.NodeSelector = api.NodeSelector{zoneLabel: pick[api.LabelValue](s.dice, "0", "1")}
		}
		strategy.Batches = append(strategy.Batches, batch)
	}
	if s.routes && retemplates && all((*workload).routable) && s.chance(80) {
		s.drawRouting(&strategy)
	}
	if s.chance(30) {
		strategy.Rest = &api.Rest{BatchSize: new(intstr.Parse(pick(s.dice, "2", "3", "50%"))), Bake: s.drawBake(), Gates: s.drawGates(deferred)}
	}
	if s.chance(15) && (!surges || all(func(w *workload) bool { return w.kind == harness.Deployment })) {
		strategy.MaxInFlight = new(intstr.FromInt(s.between(1, 2)))
	}
	if s.chance(10) {
		strategy.Tolerate = &api.Tolerate{Pods: new(intstr.FromInt(1))}
	}
	if s.chance(10) {
		strategy.Interval = "200ms"
	}
	s.expectBadImages(&strategy)
	for s.chance(25) && len(strategy.Checks) < 3 {
		strategy.Checks = append(strategy.Checks, api.Check{
			Name: fmt.Sprint("check-", len(strategy.Checks)), Interval: "100ms",
			At:      pick(s.dice, api.AtStart, api.AtSmoke, api.AtBake, api.AtFinish, api.AtEnd),
			Webhook: &api.WebhookCheck{Endpoint: api.Endpoint{URL: s.webhook.URL + pick(s.dice, pathPass, pathPass, pathSlow, pathBroken, pathFail)}},
		})
	}
	return strategy
}

// expectBadImages shortens the waits of a strategy that may meet one. A policy may release one that another release has left behind.
func (s *story) expectBadImages(strategy *api.Strategy) {
	if s.ailing || s.policy != "" && s.badImages {
		strategy.Deadline = shortDeadline
		strategy.Tolerate = cmp.Or(strategy.Tolerate, &api.Tolerate{})
		strategy.Tolerate.ErrorsFor = "1s"
	}
}

func (s *story) drawBake() api.Duration {
	return pick[api.Duration](s.dice, "", "", "", "100ms", "400ms")
}

func (s *story) drawGates(deferred bool) (gates []api.Gate) {
	for _, gate := range []api.Gate{api.GateStart, api.GateTraffic, api.GateFinish} {
		if s.chance(25) && (deferred || gate != api.GateTraffic) {
			gates = append(gates, gate)
		}
	}
	return gates
}

func plainStrategy() api.Strategy {
	return api.Strategy{Style: api.StyleRolling, Batches: []api.Batch{{Replicas: new(intstr.FromString("50%"))}}}
}

// plainUpdate gives a workload a good image, with nothing to wait for.
func (s *story) plainUpdate(w *workload) api.BatchReleaseSpec {
	return api.BatchReleaseSpec{
		Action:   api.ActionUpdate,
		Targets:  []api.Target{{TargetRef: w.ref(), Images: map[string]api.Image{harness.Container: api.Image(s.newImage("app"))}}},
		Strategy: plainStrategy(),
	}
}
