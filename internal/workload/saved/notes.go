package saved

import (
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// maxListed bounds the lists of revisions that were rejected or stopped.
const maxListed = 32

// Notes are the annotations of a workload's saved stable template. They outlast its releases and its policy.
type Notes map[string]string

// Rejected reports whether a revision was rolled back, and has not been released since.
func (n Notes) Rejected(revision string) bool { return n.lists(api.AnnotationRejected, revision) }

// Stopped reports whether a person stopped the release of a revision, and it has not been released since.
func (n Notes) Stopped(revision string) bool { return n.lists(api.AnnotationStopped, revision) }

// Bypassed reports whether a revision reached every pod with no release, and no person has accepted that yet.
func (n Notes) Bypassed(revision string) bool { return n.lists(api.AnnotationBypassed, revision) }

// Released lists the last revisions that were stable, oldest first. It is empty on a template that an earlier Kiln saved.
func (n Notes) Released() []string { return n.list(api.AnnotationReleased) }

// MutatedFrom is the revision that an admission rule turned into this one in a write of Kiln's, if one did.
func (n Notes) MutatedFrom(revision string) string {
	if from, to, _ := strings.Cut(n[api.AnnotationMutated], ","); to == revision {
		return from
	}
	return ""
}

func (n Notes) list(key string) []string {
	return strings.FieldsFunc(n[key], func(r rune) bool { return r == ',' })
}

func (n Notes) lists(key, revision string) bool {
	return slices.Contains(n.list(key), revision) || slices.Contains(n.list(key), n.MutatedFrom(revision))
}

// Edited is a list without one revision, and then with another. Either may be empty.
func (n Notes) Edited(key, drop, add string) string {
	list := slices.DeleteFunc(n.list(key), func(revision string) bool { return revision == drop || revision == add })
	if add != "" {
		list = append(list[max(len(list)-maxListed+1, 0):], add)
	}
	return strings.Join(list, ",")
}
