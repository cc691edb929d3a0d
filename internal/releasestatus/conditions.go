package releasestatus

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// TrueCondition returns one of some conditions if it is true, and otherwise nil.
func TrueCondition(conditions []metav1.Condition, kind string) *metav1.Condition {
	if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Status == metav1.ConditionTrue {
		return c
	}
	return nil
}

// ConditionSetter returns a function that sets one of the conditions of an object of Kiln's. The message goes on
// those that are true, and on Ready in any case.
func ConditionSetter(conditions *[]metav1.Condition, generation int64, message string, now time.Time) func(kind string, on bool, reason string) {
	return func(kind string, on bool, reason string) {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: reason,
			ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
		}
		if on {
			condition.Status = metav1.ConditionTrue
		}
		if on || kind == api.ConditionReady {
			condition.Message = message
		}
		meta.SetStatusCondition(conditions, condition)
	}
}
