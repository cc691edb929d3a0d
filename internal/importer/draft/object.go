// Package draft has what the translations share: a policy in the making, the objects beside it, and Kiln's limits on
// values. Where a value does not fit, it says so at the field that the value came from.
package draft

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kiln-operator/kiln/internal/importer/source"
)

// Object is an object of the output. It has no status.
type Object struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            json.Marshaler    `json:"spec"`
}

// NewObject puts a spec into an object.
func NewObject[T any](version schema.GroupVersion, kind string, meta metav1.ObjectMeta, spec T) Object {
	return Object{metav1.TypeMeta{APIVersion: version.String(), Kind: kind}, meta, specOf[T]{spec}}
}

// Take reads an object of the input that is to be written again.
func Take[S any](o *source.Object) (metav1.ObjectMeta, S) {
	bound := source.Bind[struct {
		Metadata source.Metadata
		Spec     source.Value[S]
		Status   struct{ source.Place }
	}](o)
	bound.Status.Skip()
	return bound.Metadata.Carry(), bound.Spec.Get()
}

type specOf[T any] struct{ spec T }

func (s specOf[T]) MarshalJSON() ([]byte, error) { return json.Marshal(s.spec) }
