// Package next works out what a person can do now, from a status alone. It is pure. The operator records the answer in
// status.next, and the plugin asks again with the user's own flags, so it needs no status.next from the operator.
package next

import (
	"fmt"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Scope is the flags of kubectl that choose the cluster and the namespace, such as "-n shop --context prod".
type Scope string

// In is the scope of the operator's commands, which knows nothing of a user's kubeconfig.
func In(namespace string) Scope { return Scope("-n " + namespace) }

// Kubectl is a command line of kubectl.
func (s Scope) Kubectl(words ...string) string {
	return strings.TrimSpace("kubectl " + strings.Join(words, " ") + " " + string(s))
}

// Kiln is a command line of the plugin.
func (s Scope) Kiln(words ...string) string { return s.Kubectl("kiln", strings.Join(words, " ")) }

func (s Scope) step(verb api.Verb, words ...string) api.NextStep {
	return api.NextStep{Verb: verb, Command: s.Kiln(words...)}
}

// Approve opens one gate and no other, however often it is run.
func Approve(release string, gate api.Approval, scope Scope) api.NextStep {
	step := scope.step(api.VerbApprove, "approve", release, fmt.Sprintf("--batch %d --gate %s", gate.Batch, gate.Gate))
	step.Batch, step.Gate = gate.Batch, gate.Gate
	return step
}

// OfRelease lists the steps that a release waits for, of which a person is to choose one.
func OfRelease(br *api.BatchRelease, scope Scope) []api.NextStep {
	s, cancel := &br.Status, scope.step(api.VerbCancel, "cancel", br.Name)
	switch waiting, batch := releasestatus.WaitingReason(br), s.Batch(); {
	case br.Finished():
		return afterRelease(br, scope)
	case waiting == "":
		return nil
	case waiting == api.ReasonPaused:
		return []api.NextStep{scope.step(api.VerbResume, "resume", br.Name)}
	case s.WaitingFor != nil:
		return []api.NextStep{Approve(br.Name, *s.WaitingFor, scope)}
	case waiting == api.ReasonFrozen:
		// It needs no command to go on once the freeze has ended.
		return []api.NextStep{cancel, scope.step(api.VerbOverride, "override", br.Name, "--reason REASON")}
	case s.Ending != nil:
		return []api.NextStep{scope.step(api.VerbStop, "cancel", br.Name, "--stop")}
	case batch != nil && batch.Result == api.BatchFailed && batch.Reason != api.ReasonInvalidStrategy:
		skip := scope.step(api.VerbSkip, "skip", br.Name, fmt.Sprintf("--batch %d", s.CurrentBatch))
		skip.Batch = s.CurrentBatch
		return []api.NextStep{scope.step(api.VerbRetry, "retry", br.Name), skip, cancel}
	}
	// It is blocked, or its strategy is not valid. It needs no command to go on once that is mended.
	return []api.NextStep{cancel}
}

// afterRelease is for the workloads that a release has left held.
func afterRelease(br *api.BatchRelease, scope Scope) []api.NextStep {
	var held []string
	// A release's name stands for all of its workloads, and one that is not held would be rolled back too far.
	byName := br.Status.Result != api.ResultSucceeded && br.Status.Result != api.ResultRolledBack
	room := api.MaxMessageLength - len(In(br.Namespace).Kiln("start", firstBatches))
	for i, t := range br.Status.Targets {
		isHeld, name := releasestatus.LeftHeld(br, i), t.String()
		byName = byName && isHeld && t.NewRevision != t.StableRevision
		if isHeld && len(name) < room {
			held, room = append(held, name), room-len(name)-1
		}
	}
	if len(held) == 0 {
		return nil
	}
	subject := strings.Join(held, " ")
	if byName {
		subject = br.Name
	}
	return []api.NextStep{scope.start(subject, br.Labels), scope.step(api.VerbRollback, "rollback", subject)}
}

// start suggests a release. labels are those of the workload, or of its last release. Under a policy the command needs no
// flag, and takes the policy's batches and gates.
func (s Scope) start(subject string, labels map[string]string) api.NextStep {
	if labels[api.LabelPolicy] != "" {
		return s.step(api.VerbStart, "start", subject)
	}
	return s.step(api.VerbStart, "start", subject, firstBatches)
}

// firstBatches keeps a suggested release from replacing every pod at once.
const firstBatches = "--batches 1,50%"

// Hint is the command that ends a wait, to follow a message where there is no room for a list, as in an event. It is
// empty where a person has a choice to make.
func Hint(steps []api.NextStep) string {
	if len(steps) != 1 || steps[0].Verb != api.VerbApprove && steps[0].Verb != api.VerbResume {
		return ""
	}
	return "; run: " + steps[0].Command
}
