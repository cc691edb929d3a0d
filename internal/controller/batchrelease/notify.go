package batchrelease

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/notify"
	"github.com/kiln-operator/kiln/internal/release"
	"github.com/kiln-operator/kiln/internal/target"
)

// addNotifications puts the notifications that a decision calls for into its status, so that one write records
// both. It returns what to send after that write.
func (r *reconciler) addNotifications(ctx context.Context, br *api.BatchRelease, targets []target.Target, decision *release.Decision) ([]notify.Delivery, error) {
	seen := notify.Observation{
		Outcomes: r.sender.Outcomes(br.UID), ClassNamespace: r.catalog.Namespace,
		Loading: slices.ContainsFunc(targets, func(t target.Target) bool { return t.Presence == target.Loading }),
	}
	if notify.Pages(br) {
		var list api.BatchReleaseList
		if err := r.client.List(ctx, &list, client.InNamespace(br.Namespace), client.MatchingFields{byNotifying: "true"}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		for i, other := range list.Items {
			if other.Name != br.Name {
				seen.Others = append(seen.Others, &list.Items[i])
			}
		}
	}
	d := notify.Decide(br, &decision.Status, seen, time.Now())
	decision.Status.Notifications, decision.Events = d.Status, append(decision.Events, d.Events...)
	decision.Wake = supervisor.Earliest(decision.Wake, d.Wake)
	// The release is where its notifications are kept, so it must outlast them.
	decision.Settled = decision.Settled && !decision.Status.Notifying()
	return d.Deliveries, nil
}

// byNotifying indexes the releases that have notifications to deliver.
const byNotifying = "notifying"

func notifying(object client.Object) []string {
	if br, ok := object.(*api.BatchRelease); ok && br.Status.Notifying() {
		return []string{"true"}
	}
	return nil
}
