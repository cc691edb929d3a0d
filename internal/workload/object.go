package workload

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/lastapply"
	"github.com/kiln-operator/kiln/internal/template"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// Object is a workload, or an object shaped like one, trimmed. It is read untyped because no one
// version of any Go type decodes all that clusters serve.
type Object struct {
	APIVersion, Kind, Name string
	UID                    types.UID
	ResourceVersion        string
	Generation             int64
	Created                metav1.Time
	Deleting               bool
	Labels, Annotations    map[string]string
	Owners                 []metav1.OwnerReference
	Template               template.Template

	// spec is without the template.
	spec, status json.RawMessage
	// annotated is whether the object has annotations, kept here or not.
	annotated bool
	// lastApply is kept only for a session's own workload.
	lastApply lastapply.Metadata
	err       error
}

// Common has the fields that all kinds share.
type Common struct {
	Spec struct {
		Replicas             *int32                `json:"replicas"`
		Selector             *metav1.LabelSelector `json:"selector"`
		MinReadySeconds      int32                 `json:"minReadySeconds"`
		RevisionHistoryLimit *int32                `json:"revisionHistoryLimit"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
	} `json:"status"`
}

// Trim returns the function that makes an Object, leaving some labels out of its template.
func Trim(withoutLabels ...string) func(*document.Document, *Object) *Object {
	return func(d *document.Document, previous *Object) *Object {
		o := &Object{
			APIVersion: d.APIVersion, Kind: d.Kind, Name: d.Name, UID: d.UID,
			ResourceVersion: d.ResourceVersion, Generation: d.Generation, Created: d.CreationTimestamp,
			Deleting: d.DeletionTimestamp != nil, Labels: d.Labels, Annotations: maps.Clone(d.Annotations),
			Owners: d.OwnerReferences, annotated: len(d.Annotations) > 0, status: d.Status,
		}
		delete(o.Annotations, corev1.LastAppliedConfigAnnotation)
		if previous != nil && previous.Generation == o.Generation && previous.err == nil {
			o.Template, o.spec = previous.Template, previous.spec
			return o
		}
		o.Template, o.err = template.Parse(d.Spec["template"], withoutLabels...)
		if o.err == nil {
			spec := maps.Clone(d.Spec)
			delete(spec, "template")
			o.spec, o.err = json.Marshal(spec)
		}
		return o
	}
}

func trimWorkload(d *document.Document, previous *Object) *Object {
	o := Trim()(d, previous)
	o.lastApply = lastapply.MetadataOf(d)
	return o
}

// Decode reads an object's spec and status into a type that names the fields wanted.
func Decode[T any](o *Object) (T, error) {
	var fields T
	err := o.err
	if err == nil {
		status := o.status
		if status == nil {
			status = json.RawMessage("null")
		}
		err = json.Unmarshal(slices.Concat([]byte(`{"spec":`), o.spec, []byte(`,"status":`), status, []byte(`}`)), &fields)
	}
	if err != nil {
		return fields, fmt.Errorf("reading %s %s: %w", o.Kind, o.Name, err)
	}
	return fields, nil
}

// Hold is the state of the object's hold.
func (o *Object) Hold() api.Hold { return api.Hold(o.Labels[api.LabelHold]) }

// Controller is the UID of the object's controller, if it has one.
func (o *Object) Controller() types.UID { return controllerOf(o.Owners) }

// Reference makes an owner reference to the object that does not make it the controller.
func (o *Object) Reference() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, UID: o.UID}
}

// Own returns the workload's own value of a field that the hold may have borrowed.
func (o *Object) Own(borrowed string, present *intstr.IntOrString) *intstr.IntOrString {
	switch value, ok := o.Annotations[borrowed]; {
	case !ok:
		return present
	case value == "":
		return nil
	default:
		return new(intstr.Parse(value))
	}
}

func controllerOf(owners []metav1.OwnerReference) types.UID {
	if i := slices.IndexFunc(owners, func(r metav1.OwnerReference) bool { return r.Controller != nil && *r.Controller }); i >= 0 {
		return owners[i].UID
	}
	return ""
}

// SetLabels makes the edits that give an object some labels. An empty value removes one.
func (o *Object) SetLabels(want map[string]string) []patch.Edit {
	return patch.SetKeys("/metadata/labels", len(o.Labels) == 0, o.Labels, want)
}

// SetAnnotations is SetLabels for annotations.
func (o *Object) SetAnnotations(want map[string]string) []patch.Edit {
	return patch.SetKeys("/metadata/annotations", !o.annotated, o.Annotations, want)
}
