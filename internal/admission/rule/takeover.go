package rule

import (
	"strings"

	"github.com/kiln-operator/kiln/api/v1alpha1"
)

// TakeOver notes who takes a workload away from a ClusterReleasePolicy. The note cannot be edited, and goes with the label.
func TakeOver(w Write) {
	note := annotation(v1alpha1.AnnotationTakenOverBy)
	noted := note.value(w.Object) != nil || note.value(w.Old) != nil
	user := w.User
	if holdOf(w.Old) == v1alpha1.HoldOff {
		user = note.text(w.Old)
	}
	switch off := holdOf(w.Object) == v1alpha1.HoldOff; {
	case !noted && (!off || !strings.HasPrefix(label(v1alpha1.LabelPolicy).text(w.Old), v1alpha1.ManagedPolicyPrefix)):
	case !off || user == "":
		note.remove(w.Object)
	default:
		note.set(w.Object, user)
	}
}
