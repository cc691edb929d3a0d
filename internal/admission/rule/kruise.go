package rule

import "github.com/kiln-operator/kiln/api/v1alpha1"

// WithoutKruise limits a policy's selector to the built-in kinds. The webhook's match conditions decide which writes it is
// for, since they can ask whether the author may patch OpenKruise's.
func WithoutKruise(w Write) { annotation(v1alpha1.AnnotationWithoutKruise).set(w.Object, "true") }
