package dashboard

import (
	"fmt"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/steer"
	"github.com/kiln-operator/kiln/internal/next"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// button is something that can be done to a release now.
type button struct {
	// ID stays the same from Pause to Resume, so that the keyboard's focus does.
	ID, Label string
	// Order is what the browser sends.
	Order order
	// Question is set for what cannot be undone, and Effect says more of it.
	Question, Effect string
	// Awaited marks a step that the release waits for, and Risky one that passes over a safeguard or ends the release.
	Awaited, Risky bool
	// Obstacle says why the user cannot do it, if they cannot.
	Obstacle string
}

// buttons offers what the plugin's verbs would accept and act on.
func (r *request) buttons(br *api.BatchRelease) (buttons []button) {
	awaited := next.OfRelease(br, "")
	for _, b := range candidates(br) {
		b.Order.Namespace, b.Order.Name, b.Order.UID = br.Namespace, br.Name, br.UID
		if changes, err := intents[b.Order.Verb](steer.Verbs{}, b.Order, br).Try(br); !changes || err != nil {
			continue
		}
		b.Awaited = slices.ContainsFunc(awaited, func(step api.NextStep) bool { return step.Verb == b.Order.Verb })
		b.Obstacle = r.obstacle(br, b.Order.Verb)
		buttons = append(buttons, b)
	}
	return buttons
}

func candidates(br *api.BatchRelease) (all []button) {
	s := &br.Status
	if at := s.WaitingFor; at != nil {
		all = append(all, button{
			ID: "approve", Label: "Approve", Order: order{Verb: api.VerbApprove, Batch: at.Batch, Gate: at.Gate},
			Question: fmt.Sprintf("Open %s?", steer.GateName(*at)), Effect: approveEffect(br),
		})
	}
	// Neither helps a strategy that must be corrected.
	if batch := s.Batch(); batch != nil && batch.Reason != api.ReasonInvalidStrategy {
		all = append(all,
			button{
				ID: "retry", Label: fmt.Sprintf("Retry batch %d", batch.Number), Order: order{Verb: api.VerbRetry, Batch: batch.Number, Retries: s.ObservedRetries},
				Question: fmt.Sprintf("Try batch %d again?", batch.Number), Effect: "Its bad pods are replaced, and it gets a new deadline and fresh checks.",
			},
			button{
				ID: "skip", Label: fmt.Sprintf("Skip batch %d", batch.Number), Order: order{Verb: api.VerbSkip, Batch: batch.Number, Retries: s.ObservedRetries},
				Question: fmt.Sprintf("Accept batch %d although it failed?", batch.Number), Effect: "Its new pods stay, and the release goes on.", Risky: true,
			})
	}
	all = append(all, button{ID: "pause", Label: "Resume", Order: order{Verb: api.VerbResume}})
	if s.Ending == nil {
		all = append(all,
			button{ID: "pause", Label: "Pause", Order: order{Verb: api.VerbPause}},
			button{
				ID: "promote", Label: "Promote to all pods", Order: order{Verb: api.VerbPromote, Freeze: freezeOf(br)},
				Question: "Finish the release now?", Effect: promoteEffect(br), Risky: true,
			})
	}
	if s.Freeze != nil {
		all = append(all, button{
			ID: "override", Label: "Override freeze", Order: order{Verb: api.VerbOverride, Freeze: s.Freeze.Name}, Risky: true,
			Question: "Go on in spite of freeze " + s.Freeze.Name + "?", Effect: "No freeze will stop this release any more. It keeps its gates and checks.",
		})
	}
	return append(all, endings(br)...)
}

func endings(br *api.BatchRelease) (all []button) {
	cancel := button{ID: "cancel", Label: "Cancel", Order: order{Verb: api.VerbCancel}, Risky: true, Question: "Cancel the release?", Effect: cancelEffect(br)}
	if goesBack(br) {
		cancel.Label, cancel.Question = "Cancel and roll back", "Cancel the release, and roll back?"
	}
	ending := releasestatus.EndsEarly(br)
	if !ending {
		all = append(all, cancel)
	}
	if goesBack(br) || ending {
		all = append(all, button{
			ID: "stop", Label: "Stop here", Order: order{Verb: api.VerbStop}, Risky: true, Question: "Stop the release where it is?", Effect: stopEffect(br),
		})
	}
	return all
}

// obstacle says why the API server would refuse the user a verb, or is empty. It knows the usual causes. For a rarer one, such as
// a missing right on a check's Secret, the refusal itself is shown.
func (r *request) obstacle(br *api.BatchRelease, verb api.Verb) string {
	onRelease := func(verb string) kube.Right { return kilnRight(verb, "batchreleases", br.Namespace, br.Name) }
	needs := []kube.Right{onRelease("patch")}
	opensGate := verb == api.VerbApprove || verb == api.VerbSkip || verb == api.VerbPromote
	if opensGate {
		needs = append(needs, onRelease("approve"))
	}
	required := br.Status.Class != nil && br.Status.Class.RequiredBy != ""
	if verb == api.VerbOverride || verb == api.VerbPromote && (required || br.Status.Freeze != nil) || verb == api.VerbSkip && required {
		needs = append(needs, onRelease("override"))
	}
	for _, target := range br.Spec.Targets {
		if kind := kinds.For(target.GroupKind()); kind != nil && verb != api.VerbApprove && target.Cluster == "" {
			needs = append(needs, kube.Right{Verb: "patch", Group: kind.GroupKind.Group, Resource: kind.Resource, Namespace: br.Namespace, Name: target.Name})
		}
	}
	for _, right := range needs {
		if !r.rights.has(right) {
			return fmt.Sprintf("you may not %s %s in namespace %s", right.Verb, right.Resource, right.Namespace)
		}
	}
	if opensGate && br.EffectiveStrategy().NeedsOthers() && r.User != "" && (br.Status.Author == r.User || slices.Contains(br.Status.Coauthors, r.User)) {
		return "you are an author of this release, and only others may open its gates"
	}
	return ""
}
