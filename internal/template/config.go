package template

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/podconfig"
)

// Config returns the ConfigMaps and Secrets that the template names, and the copies that its pods get in their place.
func (t Template) Config() ([]podconfig.Reference, podconfig.Copies) {
	// Only the zero value does not decode, and it has neither.
	fields, _ := t.fields()
	spec, _ := fields["spec"].(map[string]any)
	text, _, _ := unstructured.NestedString(fields, "metadata", "annotations", api.AnnotationConfigCopies)
	return podconfig.References(spec), podconfig.ParseCopies(text)
}

// WithCopies returns the template with other copies, or with none. withVolume is for a kind that can be updated in place.
func (t Template) WithCopies(copies podconfig.Copies, withVolume bool) (Template, error) {
	fields, err := t.fields()
	if err != nil {
		return Template{}, err
	}
	hash := ""
	if len(copies) > 0 {
		hash = copies.Hash()
	}
	SetConfigKeys(fields, hash, copies.String())
	if !withVolume {
		hash = ""
	}
	SetConfigVolume(fields, hash)
	return fromFields(fields)
}

// Metadata is that part of the template alone.
func (t Template) Metadata() (json.RawMessage, error) {
	parts := struct{ Metadata json.RawMessage }{json.RawMessage("{}")}
	err := json.Unmarshal(t.raw, &parts)
	return parts.Metadata, err
}

// Swaps lists the ConfigMaps and Secrets for which the pods of another template get other copies.
func (t Template) Swaps(other Template) []podconfig.Swap {
	before, from := t.Config()
	after, to := other.Config()
	return podconfig.Swaps(before, after, from, to)
}

// SetConfigKeys gives a decoded template its label and annotation. An empty hash removes both.
func SetConfigKeys(fields map[string]any, hash, copies string) {
	if hash == "" {
		unstructured.RemoveNestedField(fields, "metadata", "labels", api.LabelConfig)
		unstructured.RemoveNestedField(fields, "metadata", "annotations", api.AnnotationConfigCopies)
		return
	}
	metadata := child(fields, "metadata")
	child(metadata, "labels")[api.LabelConfig], child(metadata, "annotations")[api.AnnotationConfigCopies] = hash, copies
}

// SetConfigVolume gives a decoded template the empty volume for a hash, and no other of Kiln's.
func SetConfigVolume(fields map[string]any, hash string) {
	spec, wanted, found := child(fields, "spec"), api.ConfigVolumePrefix+hash, false
	before, _ := spec["volumes"].([]any)
	volumes := slices.DeleteFunc(slices.Clone(before), func(item any) bool {
		volume, _ := item.(map[string]any)
		name, _ := volume["name"].(string)
		found = found || name == wanted
		return strings.HasPrefix(name, api.ConfigVolumePrefix) && name != wanted
	})
	if hash != "" && !found {
		// It has the default already, so that Kruise leaves it as it is.
		volumes = append(volumes, map[string]any{"name": wanted, "downwardAPI": map[string]any{"defaultMode": int64(0o644)}})
	}
	if len(volumes) > 0 {
		spec["volumes"] = volumes
	} else if len(before) > 0 {
		delete(spec, "volumes")
	}
}

// child returns an object's field, which it adds if need be.
func child(parent map[string]any, field string) map[string]any {
	found, _ := parent[field].(map[string]any)
	if found == nil {
		found = map[string]any{}
		parent[field] = found
	}
	return found
}
