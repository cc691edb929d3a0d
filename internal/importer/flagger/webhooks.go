package flagger

import (
	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/importer/draft"
)

// webhooks puts a gate wherever a webhook could stop the release. None becomes a webhook check: its server expects
// Flagger's request, and may answer any other with a 200 that means nothing.
func (t *translation) webhooks(a analysis) {
	const reason = "its server expects Flagger's request, not that of a webhook check"
	for _, hook := range a.Webhooks.Items {
		switch hook.Type.Get() {
		case "post-rollout", "event":
			hook.Lose(reason + "; use a check at End, or strategy.notify")
			continue
		case "confirm-rollout":
			t.Gate(api.GateStart, 1)
		case "pre-rollout":
			t.Gate(api.GateTraffic, 1)
		case "confirm-promotion":
			t.Gate(api.GateFinish, t.Last())
		case "confirm-traffic-increase":
			t.Gate(api.GateTraffic, 1)
			t.Gate(api.GateFinish, t.From(1)...)
		default:
			t.Gate(api.GateFinish, t.From(1)...)
			hook.Lose(reason + " (if it is a load test, the metrics may now have no data)" + draft.Gated)
			continue
		}
		hook.Lose(reason + draft.Gated)
	}
}
