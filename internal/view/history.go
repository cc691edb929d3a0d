package view

import (
	"strings"

	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Revision is a template in a workload's own history. Its JSON form is an item of history --revisions -o json.
type Revision struct {
	Target string `json:"target"`
	// Number is as in kubectl rollout history, and Hash as in a release's status.
	Number int64  `json:"number"`
	Hash   string `json:"hash"`
	// State is empty for a template that is only history.
	State  RevisionState `json:"state,omitempty"`
	Pods   int32         `json:"pods"`
	Images Images        `json:"images"`
	// Changed lists the fields, other than images, in which it differs from the revision before it.
	Changed []string `json:"changed,omitempty"`
	Cause   string   `json:"cause,omitempty"`
}

// RevisionState is what Kiln knows of a revision.
type RevisionState string

// The states of a revision.
const (
	RevisionStable     RevisionState = "Stable"
	RevisionNew        RevisionState = "New"
	RevisionRolledBack RevisionState = "RolledBack"
	RevisionStopped    RevisionState = "Stopped"
)

// Images has the image of each container and init container.
type Images []Image

// Image is the image of a container.
type Image struct {
	Container string `json:"container"`
	Image     string `json:"image"`
}

// String is as for the flag --image.
func (images Images) String() string {
	pairs := make([]string, len(images))
	for i, image := range images {
		pairs[i] = image.Container + "=" + image.Image
	}
	return strings.Join(pairs, ", ")
}

// Fields sums up some paths in a template.
func Fields(paths []string) string {
	return strings.Replace(phrase.FirstFew(paths), releasestatus.RestartedAtPath, "a rollout restart", 1)
}

// Remark says what else came with a revision.
func (r Revision) Remark() string {
	var parts []string
	if len(r.Changed) > 0 {
		parts = append(parts, "with "+Fields(r.Changed))
	}
	if r.Cause != "" {
		parts = append(parts, "cause: "+phrase.Clip(r.Cause, phrase.DetailLength))
	}
	return strings.Join(parts, "; ")
}
