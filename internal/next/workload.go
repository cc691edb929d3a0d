package next

import (
	"fmt"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// tokenPrefix starts the values of syncToken that are suggested here.
const tokenPrefix = "after-"

// OfWorkload lists what a person can do about a policy's workload that has no running release. To apply another template
// is a way out of most states too, but is no command of Kiln's. labels are the workload's, or nil if they are not known.
func OfWorkload(policy *api.ReleasePolicy, w api.WorkloadStatus, labels map[string]string, scope Scope) []api.NextStep {
	name := w.String()
	start, rollback := scope.step(api.VerbStart, "start", name), scope.step(api.VerbRollback, "rollback", name)
	switch w.State {
	case api.WorkloadRejected, api.WorkloadStopped:
		return []api.NextStep{start, rollback}
	case api.WorkloadBypassed, api.WorkloadMutated:
		// Every pod is on the stable template, so a rollback would go to the one before.
		return []api.NextStep{start}
	case api.WorkloadRefused:
		return append(sync(policy, w, scope), rollback)
	case api.WorkloadRolledBack:
		return sync(policy, w, scope)
	case api.WorkloadTakenOver:
		return []api.NextStep{{Verb: api.VerbWatch, Command: scope.Kubectl("label", name, api.LabelHold+"-")}}
	case api.WorkloadSuspended:
		return []api.NextStep{{Verb: api.VerbResume, Command: scope.Kubectl("patch releasepolicy", policy.Name, `--type=merge -p '{"spec":{"suspend":null}}'`)}}
	case api.WorkloadPaused:
		if labels[api.LabelBorrowedPaused] == "true" {
			return []api.NextStep{{Verb: api.VerbResume, Command: scope.Kubectl("rollout resume", name)}}
		}
	}
	return nil
}

// OfHeld is OfWorkload for a held workload that has no policy, or whose policy could not be read.
func OfHeld(ref api.TargetRef, state api.WorkloadState, labels map[string]string, scope Scope) []api.NextStep {
	start := scope.start(ref.String(), labels)
	if state == api.WorkloadBypassed {
		return []api.NextStep{start}
	}
	return []api.NextStep{start, scope.step(api.VerbRollback, "rollback", ref.String())}
}

// sync changes the policy's syncToken, unless someone else sets that. A patch would take the field from Helm, whose
// next upgrade would then fail with a conflict.
func sync(policy *api.ReleasePolicy, w api.WorkloadStatus, scope Scope) []api.NextStep {
	if token := policy.Spec.SyncToken; w.Release == nil || token != "" && !strings.HasPrefix(token, tokenPrefix) {
		return nil
	}
	token := fmt.Sprint(tokenPrefix, policy.Generation)
	if token == policy.Spec.SyncToken {
		// A policy that is restored from a backup keeps its token, and counts its generations from 1 again.
		token += "-again"
	}
	patch := fmt.Sprintf(`'{"spec":{"syncToken":"%s"}}'`, token)
	return []api.NextStep{{Verb: api.VerbSync, Command: scope.Kubectl("patch releasepolicy", policy.Name, "--type=merge -p", patch)}}
}
