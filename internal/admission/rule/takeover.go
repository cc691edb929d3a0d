package rule

import (
	"strings"

	"github.com/kiln-operator/kiln/api/v1alpha1"
)

// TakeOver notes who takes a workload away from a ClusterReleasePolicy. The note cannot be edited, and goes with the label.
func TakeOver(w Write) {
	note := annotation(v1alpha1.AnnotationTakenOverBy)
	noted := note.value(w.Object) != nil || note.value(w.Old) != nil
	switch off := holdOf(w.Object) == v1alpha1.HoldOff; {
	case !noted && (!off || !strings.HasPrefix(label(v1alpha1.LabelPolicy).text(w.Old), v1alpha1.ManagedPolicyPrefix)):
	case !off:
		note.remove(w.Object)
	case holdOf(w.Old) == v1alpha1.HoldOff:
		note.restore(w.Object, w.Old)
	default:
		note.set(w.Object, w.User)
	}
}
