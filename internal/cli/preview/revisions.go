package preview

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/target"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload"
)

// Revisions lists the templates that a Rollback of a workload can go to, oldest first.
func Revisions(ctx context.Context, client *kube.Client, ref api.TargetRef) ([]view.Revision, error) {
	ctx, stop := context.WithTimeout(ctx, 30*time.Second)
	defer stop()
	session, state, err := client.Load(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	defer session.Close()
	switch state.Presence {
	case target.Present:
		return revisionsOf(ref, state), nil
	case target.Missing:
		return nil, client.Missing(ref)
	}
	return nil, fmt.Errorf("%s: %s", ref, state.Trouble)
}

func revisionsOf(ref api.TargetRef, state *workload.State) []view.Revision {
	stable, notes := state.FindStable(), state.Notes()
	revisions := make([]view.Revision, len(state.History))
	for i, entry := range state.History {
		hash := entry.Template.Revision
		r := view.Revision{
			Target: ref.String(), Number: entry.Number, Hash: hash, Images: imagesOf(entry.Template), Cause: ptr.Deref(entry.ChangeCause, ""),
			Pods: state.Count(func(pod workload.Pod) bool { return pod.Revision == hash && !pod.Ended }),
		}
		switch {
		case hash == stable:
			r.State = view.RevisionStable
		case notes.Rejected(hash):
			r.State = view.RevisionRolledBack
		case notes.Stopped(hash):
			r.State = view.RevisionStopped
		case hash == state.Revision:
			r.State = view.RevisionNew
		}
		if i > 0 {
			r.Changed = otherChanges(state.History[i-1].Template, entry.Template)
		}
		revisions[i] = r
	}
	return revisions
}

func imagesOf(t template.Template) (images view.Images) {
	for _, container := range Containers(t) {
		images = append(images, view.Image{Container: container.Name, Image: container.Image})
	}
	return images
}

// otherChanges lists the fields, other than images, in which two templates differ. One that does not decode has none.
func otherChanges(from, to template.Template) (paths []string) {
	for _, swap := range from.Swaps(to) {
		paths = append(paths, swap.Paths(nil)...)
	}
	differences, _ := from.Diff(to)
	for _, d := range differences {
		if !strings.HasSuffix(d.Path, "].image") {
			paths = append(paths, d.Path)
		}
	}
	return paths
}

// warnOfSameImages is for a rollback after which every pod has the images that it has now. After a bad release and a
// rollout restart, the template before is just as bad.
func (p *previewer) warnOfSameImages(ref api.TargetRef, session *workload.Session, state *workload.State, to string) {
	if state.Presence != target.Present || to == unknown || state.AtRest(to) {
		return
	}
	wanted, err := session.Template(state, to)
	images := imagesOf(wanted)
	if err != nil || !slices.Equal(images, imagesOf(state.Object.Template)) || len(state.Object.Template.Swaps(wanted)) > 0 {
		return
	}
	revisions := revisionsOf(ref, state)
	same := func(hash string) bool {
		return slices.ContainsFunc(revisions, func(r view.Revision) bool { return r.Hash == hash && slices.Equal(r.Images, images) })
	}
	if state.Count(func(pod workload.Pod) bool { return !same(pod.Revision) }) > 0 {
		return
	}
	text := fmt.Sprintf("No image of %s would change: it stays on %s", ref, images)
	if undone := otherChanges(state.Object.Template, wanted); len(undone) > 0 {
		text += ", and this undoes only " + view.Fields(undone)
	}
	for _, r := range slices.Backward(revisions) {
		if r.State == "" && !same(r.Hash) {
			p.warn("%s. Revision %d has %s; to go there, add --to-revision %[2]d", text, r.Number, r.Images)
			return
		}
	}
	p.warn("%s. Its history has no other image to go back to", text)
}
