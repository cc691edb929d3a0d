package argo

import (
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
)

const defaultScaleDownDelay = 30 * time.Second

func (t *translation) blueGreen(b blueGreen) {
	t.Strategy.Style = api.StyleSurge
	active := t.manages(b.ActiveService)
	routed := len(draft.RoutesTo(t.in, t.Meta.Namespace, active)) > 0 && t.Route(b.ActiveService.Place, active)
	if routed {
		t.preview(b, active)
		t.Add(b.Place, api.Batch{Weight: new(int32(100))})
	} else {
		t.switchByReadiness(b, active)
	}

	// The old pods stay for the bake.
	keep := defaultScaleDownDelay
	if b.ScaleDownDelaySeconds.Has() {
		keep = draft.Seconds(b.ScaleDownDelaySeconds)
	}
	if b.PostPromotionAnalysis.Has() {
		post := t.analysis(b.PostPromotionAnalysis)
		keep = max(keep, post.takes)
		t.addMetrics(post, []int32{t.Last()}, false)
	}
	t.Batch(t.Last()).Bake = draft.Duration(keep)
}

// preview adds the batches in which the new pods get no requests.
func (t *translation) preview(b blueGreen, active string) {
	if b.PreviewService.Has() {
		b.PreviewService.Lose("Service %s no longer selects only the new pods; during a release, %s-kiln-new does", t.manages(b.PreviewService), active)
	}
	w := walk{translation: t, weighted: true, pods: draft.Percent(100)}
	if b.PreviewReplicaCount.Has() {
		w.pods = new(intstr.FromInt32(draft.Within(b.PreviewReplicaCount, 0, draft.MaxPods)))
	}
	w.begin(b.Place)
	if b.PrePromotionAnalysis.Has() {
		w.analyse(b.PrePromotionAnalysis)
	}
	if wait := draft.Seconds(b.AutoPromotionSeconds); !b.AutoPromotionEnabled.Or(true) {
		w.gate(b.Place, false)
	} else if wait > 0 {
		w.reach(b.Place, moved, baked).Bake = draft.Duration(wait)
	}
}

// switchByReadiness adds the one batch of a blue-green release without a route. Its pods are in no Service while they
// wait, so nothing can be tried on them through one.
func (t *translation) switchByReadiness(b blueGreen, active string) {
	b.ActiveService.Lose("without a route, both versions serve from the switch until the old pods leave; "+
		"to switch at once, add an HTTPRoute for Service %s to the input", active)
	t.Add(b.Place, api.Batch{Replicas: draft.Percent(100)})
	wait := !b.AutoPromotionEnabled.Or(true)
	if b.PreviewService.Has() {
		b.PreviewService.Lose("without a route, new pods that wait for the switch are in no Service, so %s does not reach them", t.manages(b.PreviewService))
	}
	if b.AutoPromotionSeconds.Get() > 0 && !wait {
		b.AutoPromotionSeconds.Lose("without a route, Kiln has no timed wait before the switch" + draft.Gated)
		wait = true
	}
	if b.PrePromotionAnalysis.Has() {
		b.PrePromotionAnalysis.Lose("without a route, no Service reaches the new pods before the switch (a Smoke check can, by their addresses)" + draft.Gated)
		wait, t.Strategy.OnFailure = true, api.OnFailureRollback
	}
	if wait {
		t.Gate(api.GateTraffic, 1)
	}
}
