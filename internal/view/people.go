package view

import (
	"strings"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/attribution"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// Decision is something that a person did to a release.
type Decision struct {
	Time time.Time
	// Text says who did what, and why.
	Text string
}

// Authors names a release's author, and counts the others.
func Authors(br *api.BatchRelease) string {
	return br.Status.Author + phrase.More(len(br.Status.Coauthors))
}

// authorsOf is empty if no author is known.
func authorsOf(br *api.BatchRelease) string {
	var parts []string
	if author := br.Status.Author; author != "" {
		parts = append(parts, "by "+author)
	}
	if others := br.Status.Coauthors; len(others) > 0 {
		parts = append(parts, "with changes by "+strings.Join(others, ", "))
	}
	text := strings.Join(parts, ", ")
	if text == "" {
		return ""
	}
	if br.EffectiveStrategy().NeedsOthers() && !br.Finished() {
		text += "; only others may approve"
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func decisionsOf(br *api.BatchRelease) (decisions []Decision) {
	for _, d := range br.Status.Decisions {
		decisions = append(decisions, Decision{Time: d.Time.Time, Text: attribution.Describe(d)})
	}
	return decisions
}
