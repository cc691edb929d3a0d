package release_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/target"
)

func routed(style, batches string) string {
	return web("v2") + "strategy: {style: " + style + ", routing: {}, batches: [" + batches + "]}"
}

// harm changes what Kiln cannot keep from changing.
func (s *story) harm(what string, change func()) *story {
	s.networks[0].harmed = true
	return s.then(what, change)
}

// quietly is then without a look at the pods, for a wait in which their number depends on the order of events.
func (s *story) quietly(what string, change func()) *story {
	s.say("> %s", what)
	change()
	s.rest()
	return s
}

var routingStories = map[string]script{
	"step-by-step": {4, routed("Surge", `{weight: 10, bake: 1m}`), func(s *story) {
		for s.settle(); !s.release.Finished(); {
			s.wait(s.wake.Sub(s.now))
		}
	}},
	"header-then-weight": {4, routed("Canary", `{replicas: 1, weight: 0, match: [{headers: [{name: a, value: b}]}], gates: [Finish]}, {weight: 1, gates: [Finish]}`), func(s *story) {
		s.settle().wait(5 * time.Minute).steer(`approved: {batch: 1}`).wait(5 * time.Minute).steer(`approved: {batch: 2}`).wait(5 * time.Minute)
	}},
	"rolling": {10, routed("Rolling", `{weight: 20, gates: [Finish]}, {weight: 60, gates: [Finish]}`), func(s *story) {
		s.settle().wait(5 * time.Minute).steer(`approved: {batch: 1}`).wait(5 * time.Minute).steer(`approved: {batch: 2}`).wait(5 * time.Minute)
	}},
	"blue-green-canceled": {4, routed("Surge", `{replicas: 100%, gates: [Traffic, Finish]}`), func(s *story) {
		s.settle().wait(5 * time.Minute).steer(`approved: {batch: 1, gate: Traffic}`).wait(5 * time.Minute).steer(`cancel: Rollback`).wait(5 * time.Minute)
	}},
	"canceled-at-80": {10, routed("Surge", `{weight: 80}, {weight: 100, gates: [Start]}`), func(s *story) {
		s.settle().wait(5*time.Minute).then("no pod can move", func() { s.web().stalled = true }).steer(`cancel: Rollback`).wait(time.Minute)
		s.quietly("pods can move", func() { s.web().stalled = false }).wait(5 * time.Minute)
	}},
	"stopped-at-1": {4, routed("Surge", `{weight: 1, gates: [Finish]}`), func(s *story) {
		s.settle().wait(5 * time.Minute).steer(`cancel: Stop`).wait(5 * time.Minute)
	}},
	"new-pods-crash": {4, routed("Surge", `{weight: 20, bake: 1h}`), func(s *story) {
		s.settle().wait(5*time.Minute).harm("the new pod crashes", func() { s.web().crash("web-5") }).steer(`cancel: Rollback`).wait(5 * time.Minute)
	}},
	"never-accepted": {4, routed("Surge", `{weight: 20}`), func(s *story) {
		s.networks[0].silent = true
		s.settle().wait(time.Hour).steer(`cancel: Stop`).wait(5 * time.Minute)
	}},
	"size-doubles": {4, routed("Surge", `{weight: 50}, {weight: 100, gates: [Start]}`), func(s *story) {
		s.settle().wait(5*time.Minute).then("the size doubles", func() { s.web().Size = 8 }).wait(5 * time.Minute)
	}},
	"stopped-while-a-pod-is-replaced": {4, routed("Rolling", `{weight: 1, gates: [Finish]}`), func(s *story) {
		s.web().stalled = true
		s.settle().wait(2*time.Minute).then("an old pod has gone", func() { s.web().take("web-4") }).steer(`cancel: Stop`).wait(time.Second)
		s.then("it comes back new", func() { s.web().add("v2", s.now, false); s.web().stalled = false }).wait(5 * time.Minute)
	}},
	"canary-stopped-at-100": {2, routed("Canary", `{replicas: 1, weight: 100}, {weight: 100, gates: [Finish]}`), func(s *story) {
		s.settle().wait(10 * time.Minute).steer(`cancel: Stop`).wait(5 * time.Minute)
	}},
	"scaled-to-the-batch": {10, routed("Rolling", `{replicas: 2, gates: [Finish]}`), func(s *story) {
		s.shrunk = true
		s.settle().wait(5*time.Minute).harm("scaled to 2", func() { s.web().resize(2) }).wait(time.Hour).steer(`approved: {batch: 1}`).wait(5 * time.Minute)
	}},
	"scaled-to-one": {4, routed("Rolling", `{replicas: 1, weight: 0, gates: [Finish]}`), func(s *story) {
		s.shrunk = true
		s.settle().wait(5*time.Minute).harm("scaled to 1", func() { s.web().resize(1) }).wait(time.Hour)
	}},
	"writes-refused-going-back": {10, routed("Surge", `{weight: 80}, {weight: 100, gates: [Start]}`), func(s *story) {
		s.settle().wait(5*time.Minute).then("writes are refused", func() { s.networks[0].refuses = true }).steer(`cancel: Rollback`).wait(time.Hour)
		s.quietly("they work again", func() { s.networks[0].refuses = false }).wait(5 * time.Minute)
	}},
	"back-from-100": {4, routed("Surge", `{weight: 100}, {weight: 100, gates: [Start]}`), func(s *story) {
		s.settle().wait(5*time.Minute).quietly("it is canceled", func() { s.edit(`cancel: Rollback`) }).wait(5 * time.Minute)
	}},
	"services-deleted": {5, routed("Surge", `{weight: 80}, {weight: 100, gates: [Start]}`), func(s *story) {
		n := s.networks[0]
		s.settle().wait(5*time.Minute).then("both Services are deleted", func() { n.Stable, n.New = nil, nil })
		s.harm("the new one is deleted again, and a write fails", func() { n.New, n.Problem = nil, "quota exceeded" }).wait(5 * time.Minute)
	}},
	"route-taken-over-in-a-bake": {4, routed("Surge", `{weight: 50, bake: 10m}`), func(s *story) {
		route := &s.networks[0].Routes[0]
		s.settle().wait(5*time.Minute).then("break glass", func() { route.Off = true }).wait(9 * time.Minute)
		s.then("the label is removed", func() { route.Off = false }).wait(time.Minute)
	}},
	"routes-unreadable": {4, routed("Surge", `{weight: 10, bake: 10m}`), func(s *story) {
		s.settle().wait(5*time.Minute).then("the watch fails", func() { s.networks[0].Trouble = "forbidden" }).wait(5 * time.Second)
		s.then("it works again", func() { s.networks[0].Trouble = "" }).wait(time.Hour)
	}},
}

func TestRoutingTranscripts(t *testing.T) { compareTranscripts(t, "testdata/routing", routingStories) }

func randomRoutedSpec(r *rand.Rand) string {
	maybe := func(text string) string { return oneOf(r, text, "", "") }
	var batches []string
	weights := []int{0, 1, 10, 50, 80, 100}
	for range 1 + r.IntN(3) {
		weights = weights[r.IntN(len(weights)):]
		replicas := maybe("replicas: " + oneOf(r, "1", "50%", "100%") + ", ")
		if weights[0] == 0 && replicas == "" {
			replicas = "replicas: 1, "
		}
		batches = append(batches, fmt.Sprintf("{%sweight: %d}", replicas+maybe("gates: ["+oneOf(r, "Start", "Traffic", "Finish")+"], ")+
			maybe("bake: 1m, ")+maybe("match: [{headers: [{name: a, value: b}]}], "), weights[0]))
	}
	return routed(oneOf(r, "Rolling", "Surge", "Canary"), strings.Join(batches, ", "))
}

// Every pass is judged against proxies that lag, so this also shows that no request is lost on the way.
func TestARandomReleaseWithRoutingAlwaysGivesTheRouteBack(t *testing.T) {
	steering := []func(*story){
		func(s *story) { s.release.Spec.Approved = s.release.Status.WaitingFor },
		func(s *story) { s.release.Spec.Paused = !s.release.Spec.Paused && s.random.IntN(4) == 0 },
		func(s *story) { s.now = s.now.Add(oneOf(s.random, time.Second, 15*time.Second, 31*time.Second)) },
		func(s *story) { s.rest(); s.now = s.now.Add(31 * time.Second) },
	}
	harms := []func(*story){
		func(s *story) { s.web().take(oneOf(s.random, s.web().Pods...).Name) },
		func(s *story) { s.web().Size += 4 },
		func(s *story) { s.web().resize(oneOf[int32](s.random, 1, 2)); s.shrunk = true },
		func(s *story) { s.networks[0].Stable = nil },
		func(s *story) { s.networks[0].New = nil },
		func(s *story) { s.release.Spec.Retries++ },
	}
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 2))
		spec := randomRoutedSpec(r)
		s := newStory(t, seed, oneOf[int32](r, 2, 4, 10), spec)
		m, n := s.web(), s.networks[0]
		m.RunsAnyRevision = r.IntN(2) == 0
		s.say("seed %d, size %d, %+v: %s", seed, m.Size, m.Traits, spec)
		for range r.IntN(60) {
			s.turn()
			oneOf(r, steering...)(s)
			if seed%3 == 0 && r.IntN(10) == 0 && len(m.Pods) > 0 {
				n.harmed = true
				oneOf(r, harms...)(s)
			}
		}
		ending := oneOf(r, `cancel: Rollback`, `cancel: Stop`, `{paused: false, promote: true}`)
		s.steer(ending).wait(9 * time.Minute)
		g, told := NewWithT(t), strings.Join(s.lines, "\n")
		g.Expect(s.release.Finished()).To(BeTrue(), "%s", told)
		g.Expect(n.String()).To(Equal("route to the user's Service"), "%s", told)
		g.Expect(m.LockedBy).To(BeEmpty(), "%s", told)
		if s.release.Status.Result == api.ResultRolledBack {
			g.Expect(m.count(func(pod target.Pod) bool { return pod.Revision != "v1" })).To(BeZero(), "%s", told)
		}
	}
}

// allowedWeight is the most that the batches which have begun allow, where each listed batch has a weight.
func (s *story) allowedWeight() int32 {
	batches, begun := s.release.Spec.Strategy.Batches, int(s.release.Status.BegunBatches)
	switch {
	case s.release.Status.Ending != nil || begun > len(batches) || begun > 0 && batches[begun-1].Weight == nil:
		return 100
	case begun == 0:
		return 0
	}
	return *batches[begun-1].Weight
}
