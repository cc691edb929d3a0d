package freeze

import (
	"fmt"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Status is a freeze's next status, given how many namespaces it selects, and when that changes by itself.
func Status(f *api.ReleaseFreeze, namespaces int, now time.Time) (status api.ReleaseFreezeStatus, changes time.Time) {
	p := PeriodOf(f.Spec, now)
	status = *f.Status.DeepCopy()
	status.ObservedGeneration, status.Namespaces, status.From, status.Until = f.Generation, int32(namespaces), stamp(p.From), stamp(p.Until)
	which := "releases"
	if f.Spec.Selector != nil {
		which = "the releases of matching workloads"
	}
	which += " in " + phrase.Plural(namespaces, "namespace", "namespaces")
	var reason, message string
	switch {
	case p.Invalid != nil:
		reason, message = api.ReasonInvalidWindows, fmt.Sprintf("Stops %s at all times until this is corrected: %s", which, p.Invalid)
	case p.Active:
		reason, message = api.ReasonActive, fmt.Sprintf("Stops %s %s", which, until(status.Until))
	case status.From != nil:
		reason, message = api.ReasonScheduled, fmt.Sprintf("Will stop %s from %s %s", which, date(status.From), until(status.Until))
	default:
		reason, message = api.ReasonEnded, "Ended at "+date(f.Spec.Until)+", and can be deleted"
	}
	if namespaces == 0 && reason != api.ReasonEnded {
		message += "; warning: namespaceSelector matches no namespace"
	}
	status.Message = phrase.Clip(message, api.MaxMessageLength)
	set := releasestatus.ConditionSetter(&status.Conditions, f.Generation, status.Message, now)
	set(api.ConditionReady, p.Invalid == nil, reason)
	set(api.ConditionReconciling, false, reason)
	set(api.ConditionStalled, p.Invalid != nil, reason)
	set(api.ConditionActive, p.Active, reason)
	return status, p.Changes()
}
