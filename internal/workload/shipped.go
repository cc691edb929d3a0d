package workload

import (
	"context"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/template"
)

// shipment is all that the summary of a release's change depends on.
type shipment struct{ from, to, cause string }

// shipped sums up the change of a release that goes from a stable and a starting revision to a new one. It makes no
// request. It is nil if no template changes, or if one of the two is no longer to be found.
func (s *Session) shipped(state *State, stable, start, to string) *api.Change {
	key := shipment{from: state.replacedBy(to, stable, start), to: to}
	if start == to && state.HasTemplate(to) {
		// Only a template that others wrote can have come with an annotation.
		key.cause = state.Object.lastApply.ChangeCause
	}
	if state.MutatedFrom == to && to != stable {
		key.to = state.Revision
	}
	if key == s.summarized && s.summary != nil {
		return s.summary
	}
	before, errBefore := s.Template(state, key.from)
	after, errAfter := s.Template(state, key.to)
	if key.from == "" || errBefore != nil || errAfter != nil {
		return nil
	}
	// A summary is only for people to read, so a template that cannot be summed up must not hold a release up.
	summary, _ := before.Summary(after, s.changedKeys)
	if summary != nil && !state.inherited(key.cause, key.to) && !mayQuoteValues(key.cause, summary) {
		summary.Cause = phrase.Clip(key.cause, api.MaxChangeTextLength)
	}
	s.summarized, s.summary = key, summary
	return summary
}

// readChangedKeys lets the summary name the keys of config that differ. It does without those that it cannot read.
func (s *Session) readChangedKeys(ctx context.Context, state *State, stable string, to template.Template) {
	from, err := s.Template(state, state.replacedBy(to.Revision, stable, state.Revision))
	if err != nil || s.Cluster.Remote {
		return
	}
	s.changedKeys, s.summary = map[podconfig.Swap][]string{}, nil
	for _, swap := range from.Swaps(to) {
		if swap.From == "" || swap.To == "" {
			continue
		}
		if before, after, err := s.ConfigStore().Compare(ctx, swap); err == nil {
			s.changedKeys[swap] = before.ChangedKeys(after)
		}
	}
}

// replacedBy is the revision that a release takes pods away from. That is the stable one, unless the release returns to
// it. If v1 is applied again while some pods run v2, all three revisions are v1, and only the pods tell of v2.
func (s *State) replacedBy(to, stable, start string) string {
	switch {
	case stable != to:
		return stable
	case start != to:
		return start
	}
	for _, r := range slices.Backward(s.History) {
		revision := r.Template.Revision
		if revision != to && s.Count(func(pod Pod) bool { return pod.Revision == revision && !pod.NodeDown }) > 0 {
			return revision
		}
	}
	return ""
}

// inherited reports whether a change-cause is left from an earlier change than that to a revision. The annotation stays
// on a workload until someone replaces it, so it is known by another revision having had it.
func (s *State) inherited(cause, revision string) bool {
	if slices.ContainsFunc(s.History, func(r Revision) bool { return r.Template.Revision != revision && r.NotedCause == cause }) {
		return true
	}
	record, found := s.record(s.Stable)
	return found && record.ChangeCause == cause
}

// mayQuoteValues reports whether a change-cause is the command line that made a change of more than images. kubectl
// writes that with --record, and that of kubectl patch has the new values in it.
func mayQuoteValues(cause string, change *api.Change) bool {
	return len(change.Paths) > 0 && strings.Contains(cause, "--record")
}
