package release

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/class"
	"github.com/kiln-operator/kiln/internal/release/pods"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/target"
)

// settleStrategy passes once the release has been vetted with the strategy that it is to run with.
//
// That strategy depends on where the release leads, which only vetting tells. So a release with a class is vetted twice:
// with its own strategy, and in a later pass with the one that this has put into the status. The admission rules thereby
// also see the class before any pod moves.
func (s starting) settleStrategy() outcome {
	direction := directionOf(s.spec.Action, s.seen.Vetting.Targets)
	s.status.ReturnsToRecent = direction == class.ToRecent
	onlyResizes := releasestatus.Resizes(s.spec)
	for i, t := range s.pods.Targets {
		onlyResizes = onlyResizes && t.Revision == s.seen.Vetting.Targets[i].New
	}
	if direction != class.Forward && !onlyResizes {
		s.status.Freeze = nil
	}
	return s.copyClass(direction)
}

// copyClass passes if the status already has the strategy for a direction. Otherwise it puts that there, to be vetted.
func (s starting) copyClass(direction class.Direction) outcome {
	result, err := s.resolve(direction)
	if result.Strategy == nil && s.status.Strategy != nil {
		// Once set it stays set, so that a release cannot go to and fro between two vettings.
		result.Strategy = s.release.Spec.Strategy.DeepCopy()
	}
	switch {
	case errors.As(err, new(class.Unusable)):
		return s.waitToStart(err.Error(), false)
	case err != nil:
		return s.refuse(err.Error())
	case !equality.Semantic.DeepEqual(result.Strategy, s.status.Strategy) || !equality.Semantic.DeepEqual(result.Class, s.status.Class):
		unchecked := s.uncheckedDecision(result)
		s.status.Strategy, s.status.Class = result.Strategy, result.Class
		if unchecked != "" {
			return s.refuse(unchecked)
		}
		return working("Checking the targets")
	}
	if result.Warning != "" {
		report(s).addWarning(pods.Warning{Reason: "ClassApplied", Subject: result.Warning})
	}
	return goOn
}

func (s starting) resolve(direction class.Direction) (class.Result, error) {
	return class.Resolve(class.RequestOf(s.release, direction, s.status.Overridden), s.seen.Classes)
}

// copyClassIfAble lets the receivers of a class hear of a release that is refused before it has copied the class.
func (s starting) copyClassIfAble() {
	if result, err := s.resolve(class.Forward); err == nil && s.status.Strategy == nil && s.status.StartTime == nil {
		s.status.Strategy, s.status.Class = result.Strategy, result.Class
	}
}

func directionOf(action api.Action, targets []target.Revisions) class.Direction {
	switch {
	case action != api.ActionUpdate && action != api.ActionRollback,
		slices.ContainsFunc(targets, func(t target.Revisions) bool { return t.New != t.Stable && !t.Recent }):
		return class.Forward
	case slices.ContainsFunc(targets, func(t target.Revisions) bool { return t.Recent }):
		return class.ToRecent
	}
	return class.ToStable
}

// uncheckedDecision finds one that the admission rules would have refused if the status had shown the class already.
func (s starting) uncheckedDecision(result class.Result) string {
	if result.Class == nil || s.status.Overridden {
		return ""
	}
	wasRequired := s.status.Class != nil && s.status.Class.RequiredBy != ""
	if result.Class.RequiredBy != "" && !wasRequired && (s.spec.Promote || len(s.spec.Skip) > 0) {
		return fmt.Sprintf("ClusterReleasePolicy %s requires class %s, so spec.promote and spec.skip need spec.override", result.Class.RequiredBy, result.Class.Name)
	}
	byAuthor := func(d api.Decision) bool {
		return opensGates(d) && (d.User == "" || d.User == s.status.Author || slices.Contains(s.status.Coauthors, d.User))
	}
	// A full list may have lost such a decision.
	suspect := slices.ContainsFunc(s.status.Decisions, byAuthor) || len(s.status.Decisions) >= api.MaxDecisions
	switch {
	case !result.Strategy.NeedsOthers() || s.spec.Strategy.NeedsOthers():
	case suspect:
		return fmt.Sprintf("class %s has approval.byOthers, so its author cannot set spec.approved, spec.promote or spec.skip", result.Class.Name)
	case s.status.Author == "" && !releasestatus.MadeByPolicy(s.release):
		return fmt.Sprintf("class %s has approval.byOthers, and the author is not known, as when the webhook was down; create the release again", result.Class.Name)
	}
	return ""
}

// sourceOf is the namespace of the Secret or CronJob that a check names.
func (a asking) sourceOf(check api.Check) string {
	if a.status.Class != nil && slices.Contains(a.status.Class.Checks, check.Name) {
		return a.seen.ClassNamespace
	}
	return a.release.Namespace
}
