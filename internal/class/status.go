package class

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

const reasonValid = "Valid"

// dependencyGrace is how long a Secret may be missing before the class is Stalled. It often comes from another controller,
// a moment after the class, and Stalled would fail the deployment of both.
const dependencyGrace = time.Minute

// Status is a class's next status. missing says which Secret or CronJob is not there, if any.
func Status(rc *api.ReleaseClass, judged Class, missing string, now time.Time) api.ReleaseClassStatus {
	status := *rc.Status.DeepCopy()
	reason, message, stalled := reasonValid, Describe(judged.Strategy), false
	switch {
	case judged.Invalid != "":
		reason, message, stalled = api.ReasonInvalidStrategy, "Changes that use the class are held: "+judged.Invalid, true
	case missing != "":
		reason, message = api.ReasonMissingDependency, missing
		was := meta.FindStatusCondition(rc.Status.Conditions, api.ConditionReady)
		stalled = was != nil && was.Reason == reason && now.Sub(was.LastTransitionTime.Time) >= dependencyGrace
	}
	status.ObservedGeneration, status.Message = rc.Generation, phrase.Clip(message, api.MaxMessageLength)
	set := releasestatus.ConditionSetter(&status.Conditions, rc.Generation, status.Message, now)
	set(api.ConditionReady, reason == reasonValid, reason)
	set(api.ConditionReconciling, reason != reasonValid && !stalled, reason)
	set(api.ConditionStalled, stalled, reason)
	return status
}
