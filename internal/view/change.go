package view

import (
	"fmt"
	"path"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/podconfig"
)

// changeLines says all that a release records of a change of template: a line for each image, one for the other
// fields, and one for the change cause.
func changeLines(c *api.Change) (lines []string) {
	if c == nil {
		return nil
	}
	for _, image := range c.Images {
		switch {
		case image.Old == "":
			lines = append(lines, fmt.Sprintf("%s: added, with %s", image.Container, image.New))
		case image.New == "":
			lines = append(lines, fmt.Sprintf("%s: removed, was %s", image.Container, image.Old))
		default:
			lines = append(lines, fmt.Sprintf("%s: %s → %s", image.Container, image.Old, image.New))
		}
	}
	switch fields := strings.Join(c.Paths, ", "); {
	case fields != "" && c.Omitted > 0:
		lines = append(lines, fmt.Sprintf("Changed: %s and %d more", fields, c.Omitted))
	case fields != "":
		lines = append(lines, "Changed: "+fields)
	case c.Omitted > 0:
		lines = append(lines, fmt.Sprintf("Changed: %d more", c.Omitted))
	}
	if c.Cause != "" {
		lines = append(lines, "Change cause: "+c.Cause)
	}
	return lines
}

// changeInBrief is a change in a few words, for a list: "web:1.2 → 1.3, 2 other fields".
func changeInBrief(c *api.Change) string {
	var parts []string
	for _, image := range c.Images {
		parts = append(parts, imageInBrief(image))
	}
	switch others := len(c.Paths) + int(c.Omitted); {
	case others == 0:
	case len(parts) > 0:
		parts = append(parts, phrase.Plural(others, "other field", "other fields"))
	case len(c.Paths) == 1 && others == 1:
		parts = append(parts, Fields(c.Paths))
	case len(c.Paths) > 0 && podconfig.IsPath(c.Paths[0]):
		parts = append(parts, fmt.Sprintf("%s +%d", c.Paths[0], others-1))
	default:
		parts = append(parts, phrase.Plural(others, "field", "fields"))
	}
	return strings.Join(parts, ", ")
}

// imageInBrief leaves out the registry and the path, unless they change.
func imageInBrief(image api.ImageChange) string {
	oldName, oldVersion := splitImage(image.Old)
	newName, newVersion := splitImage(image.New)
	switch {
	case image.Old == "":
		return "+" + path.Base(newName) + newVersion
	case image.New == "":
		return "-" + path.Base(oldName) + oldVersion
	case oldName != newName || oldVersion == "" || newVersion == "":
		return oldName + oldVersion + " → " + newName + newVersion
	}
	return path.Base(oldName) + oldVersion + " → " + strings.TrimPrefix(newVersion, ":")
}

// splitImage parts an image into its repository and the rest, as in ":1.2@3f9a1c0b77de". A digest is cut as Docker cuts it.
func splitImage(image string) (repository, version string) {
	repository, digest, pinned := strings.Cut(image, "@")
	if i := strings.LastIndexAny(repository, ":/"); i >= 0 && repository[i] == ':' {
		repository, version = repository[:i], repository[i:]
	}
	if pinned {
		version += fmt.Sprintf("@%.12s", strings.TrimPrefix(digest, "sha256:"))
	}
	return repository, version
}
