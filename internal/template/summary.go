package template

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/podconfig"
)

// Summary sums up how another template differs from this one, within the limits of a status. It has no values but
// images. It is nil if they are the same. keys has those that differ in each swap of config, where that is known.
func (t Template) Summary(other Template, keys map[podconfig.Swap][]string) (*api.Change, error) {
	var paths []api.ChangeText
	for _, swap := range t.Swaps(other) {
		for _, path := range swap.Paths(keys[swap]) {
			paths = append(paths, clip(path))
		}
	}
	differences, err := t.Diff(other)
	if err != nil || len(differences)+len(paths) == 0 {
		return nil, err
	}
	from, err := t.Typed()
	if err != nil {
		return nil, err
	}
	to, err := other.Typed()
	if err != nil {
		return nil, err
	}
	images := imageChanges(slices.Concat(from.Spec.Containers, from.Spec.InitContainers), slices.Concat(to.Spec.Containers, to.Spec.InitContainers))
	for _, d := range differences {
		if !slices.ContainsFunc(images, func(image api.ImageChange) bool { return isImageOf(image.Container, d.Path) }) {
			paths = append(paths, clip(d.Path))
		}
	}
	change := &api.Change{
		FromRevision: t.Revision,
		Images:       images[:min(len(images), api.MaxChangedImages)],
		Paths:        paths[:min(len(paths), api.MaxChangedPaths)],
	}
	change.Omitted = int32(len(images) + len(paths) - len(change.Images) - len(change.Paths))
	return change, nil
}

// imageChanges is in the order of the new containers, with those that are removed last.
func imageChanges(from, to []corev1.Container) (changes []api.ImageChange) {
	imageIn := func(containers []corev1.Container, name string) string {
		if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
			return containers[i].Image
		}
		return ""
	}
	seen := map[string]bool{}
	for _, c := range slices.Concat(to, from) {
		if before, after := imageIn(from, c.Name), imageIn(to, c.Name); before != after && !seen[c.Name] {
			seen[c.Name] = true
			changes = append(changes, api.ImageChange{Container: phrase.Clip(c.Name, 64), Old: clip(before), New: clip(after)})
		}
	}
	return changes
}

func isImageOf(container, path string) bool {
	return path == fmt.Sprintf("spec.containers[%s].image", container) || path == fmt.Sprintf("spec.initContainers[%s].image", container)
}

func clip(text string) api.ChangeText { return phrase.Clip(text, api.MaxChangeTextLength) }
