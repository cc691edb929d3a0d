// Package template handles pod templates as JSON, so that fields newer than our types survive, and
// gives each an identity that does not depend on those types.
package template

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Template is an immutable pod template. The zero value is none.
type Template struct {
	// Revision is equal for equal templates.
	Revision string
	raw      json.RawMessage
}

// fromFields takes a decoded template, which it may change, less some of its labels.
func fromFields(fields map[string]any, withoutLabels ...string) (Template, error) {
	delete(fields, "$patch")
	for _, label := range withoutLabels {
		unstructured.RemoveNestedField(fields, "metadata", "labels", label)
	}
	prune(fields)
	raw, err := json.Marshal(fields)
	if err != nil {
		return Template{}, fmt.Errorf("encoding a pod template: %w", err)
	}
	sum := sha256.Sum256(raw)
	return Template{Revision: hex.EncodeToString(sum[:5]), raw: raw}, nil
}

// Parse reads a template, less some of its labels.
func Parse(raw json.RawMessage, withoutLabels ...string) (Template, error) {
	fields, err := Template{raw: raw}.fields()
	if err != nil {
		return Template{}, err
	}
	return fromFields(fields, withoutLabels...)
}

// FromRevision takes the template in the data of a ControllerRevision.
func FromRevision(data []byte) (Template, error) {
	var object struct {
		Spec struct {
			Template json.RawMessage `json:"template"`
		} `json:"spec"`
	}
	if err := utiljson.Unmarshal(data, &object); err != nil {
		return Template{}, fmt.Errorf("reading a saved pod template: %w", err)
	}
	return Parse(object.Spec.Template)
}

// RevisionData is the inverse of FromRevision.
func (t Template) RevisionData() []byte {
	return fmt.Appendf(nil, `{"spec":{"template":%s}}`, t.raw)
}

// RevisionPatch is RevisionData as a StatefulSet's controller needs it: a patch that replaces the whole template.
func (t Template) RevisionPatch() ([]byte, error) {
	fields, err := t.fields()
	if err != nil {
		return nil, err
	}
	fields["$patch"] = "replace"
	raw, err := json.Marshal(fields)
	return Template{raw: raw}.RevisionData(), err
}

// MarshalJSON writes the template itself.
func (t Template) MarshalJSON() ([]byte, error) { return bytes.Clone(t.raw), nil }

// Typed decodes the fields that our types know.
func (t Template) Typed() (corev1.PodTemplateSpec, error) {
	var typed corev1.PodTemplateSpec
	if err := utiljson.Unmarshal(t.raw, &typed); err != nil {
		return typed, fmt.Errorf("reading a pod template: %w", err)
	}
	return typed, nil
}

// WithLabel returns the template with one more label.
func (t Template) WithLabel(key, value string) (Template, error) {
	fields, err := t.fields()
	if err == nil {
		err = unstructured.SetNestedField(fields, value, "metadata", "labels", key)
	}
	if err != nil {
		return Template{}, err
	}
	return fromFields(fields)
}

func (t Template) fields() (map[string]any, error) {
	var fields map[string]any
	if err := utiljson.Unmarshal(t.raw, &fields); err != nil {
		return nil, fmt.Errorf("reading a pod template: %w", err)
	}
	return fields, nil
}

// prune drops what encoders add or leave out as they please. Other empty objects have a meaning.
func prune(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			prune(item)
		}
	case map[string]any:
		for key, item := range v {
			prune(item)
			object, isObject := item.(map[string]any)
			if item == nil || isObject && len(object) == 0 && (key == "resources" || key == "metadata" || key == "labels" || key == "annotations") {
				delete(v, key)
			}
		}
	}
}
