package release

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/attribution"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/release/pods"
)

// people copies into the status who created the release and who has steered it, from the annotations that the
// admission rule writes.
type people struct{ *pass }

// record must be called in each pass that moves status.observedGeneration on, and in no other: that is how each write
// is copied exactly once.
func (p people) record() {
	if !claimsRestored(p.release) && p.status.Author == "" {
		p.recordAuthors()
	}
	if p.spec.Strategy.NeedsOthers() && p.status.Author == "" && !hidesAuthor(p.release) {
		report(p).addWarning(pods.Warning{Reason: "AuthorUnknown", Subject: "the author is not known, so approval.byOthers keeps nobody from approving"})
	}

	seen, named := max(p.status.ObservedGeneration, 0), int64(0)
	for _, w := range attribution.Writes(p.release.Annotations[api.AnnotationDecisions]) {
		if w.Generation > seen && w.Generation <= p.release.Generation && !claimsRestored(p.release) {
			named++
			p.add(w)
		}
	}
	// What the spec has and the list lacks is added with no user, in three cases:
	//   - The list is empty, as that of an earlier Kiln is.
	//   - A write has no line: the generation has gone from 3 to 5, and only 5 is in the annotation.
	//   - It opens a gate. Whoever made a write can rewrite its line, so a line for every write is not enough.
	// A full list is left alone: what it lacks may only have made way for later decisions.
	unrecorded, recorded := attribution.Decisions(p.decided(), p.spec), len(p.status.Decisions)
	if recorded == 0 || recorded < api.MaxDecisions && (named < p.release.Generation-seen || slices.ContainsFunc(unrecorded, opensGates)) {
		p.add(attribution.Write{Decisions: unrecorded})
	}
	p.recordOverride()
}

func opensGates(d api.Decision) bool {
	return d.Verb == api.VerbApprove || d.Verb == api.VerbPromote || d.Verb == api.VerbSkip
}

// recordOverride notes that no freeze applies any more. A promotion counts as an override if the stored status showed a
// freeze, since the admission rules have then asked for that verb. One from before the freeze does not.
func (p people) recordOverride() {
	was, promotes := &p.release.Status, func(d api.Decision) bool { return d.Verb == api.VerbPromote }
	i := slices.IndexFunc(p.status.Decisions, promotes)
	// A full list may have lost an earlier promotion.
	isNew := i >= 0 && !slices.ContainsFunc(was.Decisions, promotes) && len(was.Decisions) < api.MaxDecisions
	if isNew && p.spec.Promote && was.Freeze != nil && !p.spec.Override {
		promotion := p.status.Decisions[i]
		p.add(attribution.Write{Time: promotion.Time.Time, User: promotion.User, Reason: promotion.Reason, Decisions: []api.Decision{{Verb: api.VerbOverride}}})
		p.status.Overridden = true
	}
	p.status.Overridden = p.status.Overridden || p.spec.Override
}

func (p people) recordAuthors() {
	authors := attribution.Authors(p.release.Annotations[api.AnnotationAuthor])
	for i, author := range authors {
		authors[i] = phrase.Clip(author, api.MaxUserNameLength)
	}
	if last := len(authors) - 1; last >= 0 {
		p.status.Author = authors[last]
		p.status.Coauthors = append(p.status.Coauthors, authors[max(last-api.MaxCoauthors, 0):last]...)
	}
}

// decided is the spec that the recorded decisions add up to. Whatever else the real one has was written while the
// admission rule did not run.
func (p people) decided() *api.BatchReleaseSpec {
	spec := &api.BatchReleaseSpec{}
	for _, d := range p.status.Decisions {
		switch d.Verb {
		case api.VerbApprove:
			spec.Approved = &api.Approval{Batch: d.Batch, Gate: d.Gate}
		case api.VerbPromote:
			spec.Promote = true
		case api.VerbOverride:
			spec.Override = true
		case api.VerbSkip:
			spec.Skip = append(spec.Skip, d.Batch)
		case api.VerbRetry:
			spec.Retries++
		case api.VerbPause, api.VerbResume:
			spec.Paused = d.Verb == api.VerbPause
		case api.VerbCancel:
			spec.Cancel = api.CancelRollback
		case api.VerbStop:
			spec.Cancel = api.CancelStop
		}
	}
	// One write can raise the counter by more than one.
	spec.Retries = max(spec.Retries, p.status.ObservedRetries)
	return spec
}

func (p people) add(w attribution.Write) {
	at := *p.clock.StampSecond()
	if !w.Time.Before(p.release.CreationTimestamp.Time) && !w.Time.IsZero() && w.Time.Before(at.Time) {
		at = metav1.NewTime(w.Time)
	}
	for _, d := range w.Decisions {
		d.Time, d.User, d.Reason = at, phrase.Clip(w.User, api.MaxUserNameLength), phrase.Clip(w.Reason, api.MaxReasonLength)
		if d.Verb == api.VerbRetry {
			d.Batch = p.status.CurrentBatch
		}
		p.status.Decisions = append(p.status.Decisions, d)
		p.event("Decision", attribution.Describe(d))
	}
	p.status.Decisions = slices.Delete(p.status.Decisions, 0, max(len(p.status.Decisions)-api.MaxDecisions, 0))
}
