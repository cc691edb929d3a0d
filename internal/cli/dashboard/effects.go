package dashboard

import (
	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/steer"
)

// What a button will do, as the question before it says.

func approveEffect(br *api.BatchRelease) string {
	switch {
	case br.Spec.Paused:
		return "Once it is resumed, the release goes on until its next gate, or to its end."
	case br.Status.Freeze != nil:
		return "Once the freeze has ended, the release goes on until its next gate, or to its end."
	}
	return "The release goes on until its next gate, or to its end."
}

func promoteEffect(br *api.BatchRelease) string {
	effect := "All remaining pods move, with no more gates, bakes, checks or schedule."
	if br.Spec.Paused {
		effect += " They wait until the release is resumed."
	}
	if freeze := br.Status.Freeze; freeze != nil {
		effect += " That overrides freeze " + freeze.Name + ", and every later one."
	}
	return effect
}

// goesBack reports whether a cancel would undo anything.
func goesBack(br *api.BatchRelease) bool {
	return br.Status.StartTime != nil && steer.CanGoBack(br.Spec.Action)
}

func cancelEffect(br *api.BatchRelease) string {
	switch {
	case br.Status.StartTime == nil:
		return "It has changed nothing yet. A workload that is held keeps its template, and stays held. If the release starts meanwhile, it is rolled back."
	case !goesBack(br):
		return "It stops where it is."
	case br.Spec.Action == api.ActionScale:
		return "The workloads go back to the size that they had, at once and without gates."
	}
	return "All pods go to the stable template, at once and without gates."
}

func stopEffect(br *api.BatchRelease) string {
	switch style := br.EffectiveStrategy().Style; {
	case br.Spec.Action == api.ActionScale:
		return "The workloads keep the size that they have now."
	case !steer.CanGoBack(br.Spec.Action):
		return "It ends with its pods as they are."
	case style == api.StyleCanary:
		return "The canary is removed. If the Deployment's own template has changed, it stays held until a later release or rollback."
	case style == api.StyleSurge:
		return "The new pods of the current batch are removed, and those of earlier batches stay. The workloads stay held until a later release or rollback."
	}
	return "New pods that serve stay, and any that wait for traffic go back. The workloads stay held until a later release or rollback."
}
