package attribution

import (
	"cmp"
	"fmt"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

var pastTense = map[api.Verb]string{
	api.VerbApprove: "approved", api.VerbPromote: "promoted", api.VerbSkip: "skipped", api.VerbRetry: "retried",
	api.VerbPause: "paused", api.VerbResume: "resumed", api.VerbCancel: "canceled", api.VerbStop: "stopped",
	api.VerbOverride: "set an override on",
}

// Describe gives "ana approved the Finish gate of batch 2: error rate is flat".
func Describe(d api.Decision) string {
	what := "the release"
	switch {
	case d.Gate != "":
		what = fmt.Sprintf("the %s gate of batch %d", d.Gate, d.Batch)
	case d.Batch > 0:
		what = fmt.Sprintf("batch %d", d.Batch)
	}
	if d.Reason != "" {
		what += ": " + d.Reason
	}
	// A newer operator may know more verbs than the plugin.
	return fmt.Sprintf("%s %s %s", cmp.Or(d.User, "An unknown user"), cmp.Or(pastTense[d.Verb], string(d.Verb)), what)
}
