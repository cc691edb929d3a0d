package workload

import (
	"fmt"
	"maps"
	"slices"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/saved"
)

// Previous is the revision that was released before the stable one, if that is known.
func (s *State) Previous(stable string) string {
	previous, _ := s.before(stable)
	return previous.Revision
}

// Recent reports whether a revision was stable shortly before another, and has not been reverted since. After releases of
// v1, v2 and v3 and a return to v2, only v1 is: v3 would be a step forward again.
func (s *State) Recent(revision, stable string) bool {
	released := s.releasedUpTo(stable)
	if s.Stable != stable && !slices.Contains(s.Notes().Released(), stable) {
		// The stable one went out without Kiln, so only the workload's own history tells what came before it.
		released = append(released, s.Previous(stable))
	}
	return revision != stable && slices.Contains(released, revision)
}

// releasedUpTo lists the recent revisions, oldest first, and then the stable one.
func (s *State) releasedUpTo(stable string) []string {
	released := s.Notes().Released()
	if len(released) == 0 {
		// An earlier Kiln kept no list.
		for _, r := range slices.Backward(s.Saved.Templates()) {
			if !s.Notes().Rejected(r.Template.Revision) {
				released = append(released, r.Template.Revision)
			}
		}
	}
	if i := slices.Index(released, stable); i >= 0 {
		return released[:i+1]
	}
	return append(released[max(len(released)-api.RecentTemplates, 0):], stable)
}

// FindStable returns the revision that was last fully released. The saved template is the answer while the
// workload is held, unless its pods show that it was rolled out without Kiln since. Otherwise it is the
// oldest revision that still has pods.
func (s *State) FindStable() string {
	running := s.Revision
	for _, r := range slices.Backward(s.History) {
		if s.Count(func(pod Pod) bool { return pod.Revision == r.Template.Revision && !pod.NodeDown && !pod.Canary }) > 0 {
			running = r.Template.Revision
		}
	}
	if s.Hold != api.HoldHeld || s.Stable == "" {
		return running
	}
	known := func(pod Pod) bool { return pod.Revision == s.Stable || pod.Revision == running && pod.Release != "" }
	if running != s.Revision && s.Count(known) == 0 {
		return running
	}
	return s.Stable
}

// AtRest reports whether the template and every pod are on one revision.
func (s *State) AtRest(revision string) bool {
	return s.Synced && s.Revision == revision && len(s.Outdated()) == 0
}

// Idle reports whether there is nothing to hold the workload for.
func (s *State) Idle(stable string) bool { return s.AtRest(stable) && !s.Notes().Bypassed(stable) }

// OnlyMutated reports whether the workload would be at rest, but for what an admission rule has made of its stable template.
func (s *State) OnlyMutated() bool {
	unreleased := func(pod Pod) bool { return pod.Revision != s.Stable && !pod.NodeDown && !pod.Canary }
	return s.Synced && s.Stable != "" && s.MutatedFrom == s.Stable && !slices.ContainsFunc(s.Outdated(), unreleased)
}

// before returns the template that was released before the stable one.
func (s *State) before(stable string) (template.Template, bool) {
	templates := s.Saved.Templates()
	if s.Stable == stable {
		if len(templates) > 1 {
			return templates[1].Template, true
		}
		return template.Template{}, false
	}
	at := slices.IndexFunc(s.History, func(r Revision) bool { return r.Template.Revision == stable })
	for _, r := range slices.Backward(s.History[:max(at, 0)]) {
		if revision := r.Template.Revision; revision != stable && !s.Notes().Rejected(revision) {
			return r.Template, true
		}
	}
	if len(templates) > 0 {
		return templates[0].Template, true
	}
	return template.Template{}, false
}

// Template returns the template with a revision, from wherever it is still to be had.
func (s *Session) Template(state *State, revision string) (template.Template, error) {
	if known, ok := s.templates[revision]; ok {
		return known, nil
	}
	for _, r := range state.Saved.All {
		if r.Template.Revision == revision {
			return r.Template, nil
		}
	}
	for _, r := range state.History {
		if r.Template.Revision == revision {
			return r.Template, nil
		}
	}
	if revision == s.Change.To && state.HasTemplate(s.Change.From) {
		return state.Object.Template.Change(s.Change.Target)
	}
	return template.Template{}, fmt.Errorf("the template of revision %s is no longer to be found", revision)
}

// Notes returns what Kiln remembers of the workload.
func (s *State) Notes() saved.Notes {
	if s.unsavedMutation == "" {
		return s.Saved.Stable().Notes
	}
	notes := saved.Notes{}
	maps.Copy(notes, s.Saved.Stable().Notes)
	notes[api.AnnotationMutated] = s.unsavedMutation
	return notes
}
