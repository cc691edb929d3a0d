// Package rule has the mutating admission rules as pure functions. They edit an object in place and
// as unstructured content, so that fields newer than our types survive.
//
// config/admission/policies has the same rules in CEL. Change both together.
package rule

import (
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kiln-operator/kiln/api/v1alpha1"
)

// A Write is a request to store an object.
type Write struct {
	// Object is the incoming object, with its apiVersion and kind.
	Object *unstructured.Unstructured
	// Old is the stored object in the same version, or nil at creation.
	Old *unstructured.Unstructured
	// FieldManager is the one named in the request's options.
	FieldManager string
	// User is who sent the request.
	User string
}

func (w Write) mine() bool { return w.FieldManager == v1alpha1.FieldManager }

func (w Write) kind() schema.GroupKind { return w.Object.GroupVersionKind().GroupKind() }

func (w Write) kruise() bool { return w.kind().Group == v1alpha1.GroupKruise }

func holdOf(object *unstructured.Unstructured) v1alpha1.Hold {
	return v1alpha1.Hold(label(v1alpha1.LabelHold).text(object))
}

// What a value must look like to be carried into a spec. Every count fits 32 bits.
var (
	count          = regexp.MustCompile(`^([0-9]{1,9}|1[0-9]{9})$`)
	countOrPercent = regexp.MustCompile(`^([0-9]{1,9}|1[0-9]{9}|[0-9]{1,9}%)$`)
)
