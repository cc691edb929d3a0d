package workload

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kiln-operator/kiln/internal/lastapply"
	"github.com/kiln-operator/kiln/internal/template"
)

type ownedRevision struct {
	Revision
	owner types.UID
}

func trimRevision(r *appsv1.ControllerRevision, previous ownedRevision) ownedRevision {
	parsed := previous.Template
	if parsed.Revision == "" {
		// Data that holds no template leaves the revision without one, so that nothing goes back to it.
		parsed, _ = template.FromRevision(r.Data.Raw)
	}
	return ownedRevision{Revision{Number: r.Revision, Name: r.Name, Template: parsed, NotedCause: r.Annotations[lastapply.ChangeCause]}, controllerOf(r.OwnerReferences)}
}

// shortHash is the part that a revision's name and its pods' labels have in common.
func shortHash(name string) string { return name[strings.LastIndexByte(name, '-')+1:] }

// RevisionName is the name of the ControllerRevision that holds a template, if there is one.
func (s *State) RevisionName(revision string) string {
	for _, r := range slices.Backward(s.History) {
		if r.Template.Revision == revision {
			return r.Name
		}
	}
	return ""
}

// podHash is the label that pods get from the named ControllerRevision. Kruise can be set to shorten it.
func (s *State) podHash(revisionName string) string {
	if slices.ContainsFunc(s.All, func(pod Pod) bool { return pod.Hash != "" && pod.Hash == shortHash(pod.Hash) }) {
		return shortHash(revisionName)
	}
	return revisionName
}

// NewPodsByHash is Driver.NewPods for the kinds of ReadHistory. Where every pod that is made is on the
// template, all are meant, so that the readiness gate can be enabled before the template is written.
func (s *State) NewPodsByHash(updateRevision string) (types.UID, string) {
	switch {
	case s.ReplacesWithNewest:
		return s.UID, ""
	case s.Observed:
		return s.UID, s.podHash(updateRevision)
	case s.RevisionName(s.Revision) != "" && s.Synced:
		return s.UID, s.podHash(s.RevisionName(s.Revision))
	}
	return "", ""
}

// ReadHistory is the common part of Adapter.Read for kinds that own their pods directly and keep
// ControllerRevisions. updateRevision is what the status calls the template; a kind whose status
// does not say passes nil.
func (r *Reader) ReadHistory(state *State, updateRevision *string) {
	_, revisions := Watch(r, "controllerrevisions", r.Cluster.Apps.ControllerRevisions, r.Selected(), trimRevision)
	for _, entry := range revisions {
		if entry.owner == state.UID && entry.Template.Revision != "" {
			state.History = append(state.History, entry.Revision)
		}
	}
	slices.SortStableFunc(state.History, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })

	// Kruise saves a template as its own types print it, so only the status can tie the two together.
	if updateRevision != nil && *updateRevision != "" && state.Observed {
		r.hashes[state.Revision] = shortHash(*updateRevision)
	}
	byHash := map[string]string{}
	for _, entry := range state.History {
		byHash[shortHash(entry.Name)] = entry.Template.Revision
		if updateRevision == nil {
			r.hashes[entry.Template.Revision] = shortHash(entry.Name)
		}
	}
	for revision, hash := range r.hashes {
		byHash[hash] = revision
	}
	if hash, ok := r.hashes[state.Revision]; ok {
		byHash[hash], state.Synced = state.Revision, true
	}
	for i, entry := range state.History {
		if known, ok := r.templates[byHash[shortHash(entry.Name)]]; ok {
			state.History[i].Template = known
		}
	}

	state.HashLabel = appsv1.ControllerRevisionHashLabelKey
	state.All = slices.DeleteFunc(state.All, func(pod Pod) bool { return pod.Owner != state.UID })
	for i := range state.All {
		pod := &state.All[i]
		pod.Hash = pod.Labels[state.HashLabel]
		pod.Revision = cmp.Or(byHash[shortHash(pod.Hash)], pod.Hash)
	}
}
