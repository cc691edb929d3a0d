package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/attribution"
	"github.com/kiln-operator/kiln/internal/notify"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Message is a notification for one receiver, with its release as that is now. The notification says what happened.
// The release says what is shipping, who is involved and what can be done.
type Message struct {
	api.Notification
	Release  *api.BatchRelease
	Receiver api.Receiver
}

var endings = map[api.Result]string{
	api.ResultSucceeded: "has succeeded", api.ResultRolledBack: "was rolled back", api.ResultCanceled: "was canceled",
	api.ResultSuperseded: "was superseded", api.ResultFailed: "has failed",
}

// title has at most 150 characters, and nothing from the cluster but two names that Kubernetes has validated.
func (m Message) title() string {
	what, reverts := "has failed", releasestatus.Reverts(&m.Release.Spec, &m.Release.Status)
	switch {
	case m.Event == api.NotifyStarted && reverts:
		what = "is reverting"
	case m.Event == api.NotifyFinished && reverts && m.Release.Status.Result == api.ResultSucceeded:
		what = "has reverted"
	case m.Event == api.NotifyStarted:
		what = "has started"
	case m.Event == api.NotifyBatchPassed:
		what = fmt.Sprintf("is past batch %d", m.Batch)
	case m.Event == api.NotifyFinished:
		what = endings[m.Release.Status.Result]
	case m.Reason == api.ReasonApproval:
		what = "waits for approval"
	case m.Reason == api.ReasonPaused:
		what = "is paused"
	case m.Reason == api.ReasonFrozen:
		what = "is frozen"
	case m.Reason == api.ReasonBlocked:
		what = "is blocked"
	case m.Reason == notify.ReasonStuck:
		what = "is stuck"
	case !m.isResult():
		what = fmt.Sprintf("failed batch %d", m.Batch)
	}
	return fmt.Sprintf("%s/%s %s", m.Release.Namespace, m.Release.Name, what)
}

// isResult reports whether the notification tells how the release ended.
func (m Message) isResult() bool {
	s := m.Release.Status
	return m.Event == api.NotifyFinished || m.Event == api.NotifyFailed && s.Result == api.ResultFailed && s.Ending.Reason == m.Reason
}

// next is what a person can do about the event. A failure that is told late has no steps if the release has moved on.
func (m Message) next() []api.NextStep {
	current := m.Event == api.NotifyWaiting || m.isResult()
	if waiting := meta.FindStatusCondition(m.Release.Status.Conditions, api.ConditionWaiting); waiting != nil && waiting.Reason == api.ReasonFailure {
		status, _ := notify.StatusOf(m.Release, m.Receiver.Name)
		current = m.Event == api.NotifyFailed &&
			!slices.ContainsFunc(status.Pending, func(n api.Notification) bool { return n.Event == api.NotifyFailed && n.Time.After(m.Time.Time) })
	}
	if !current {
		return nil
	}
	return m.Release.Status.Next
}

// decisions leaves out those that were made after the event.
func (m Message) decisions() []api.Decision {
	return slices.DeleteFunc(slices.Clone(m.Release.Status.Decisions), func(d api.Decision) bool { return d.Time.After(m.Time.Time) })
}

// shipping has the images first, which are the last to be left out of a message that is too long.
func (m Message) shipping() []string {
	var images, causes, rest []string
	for i, target := range m.Release.Spec.Targets {
		change := cmp.Or(releasestatus.Target(&m.Release.Status, i).Change, &api.Change{})
		for _, image := range change.Images {
			images = append(images, fmt.Sprintf("%s %s: %s → %s", target.TargetRef, image.Container, cmp.Or(image.Old, "(none)"), cmp.Or(image.New, "(none)")))
		}
		if cause := "Cause: " + change.Cause; change.Cause != "" && !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
		shown := change.Paths[:min(len(change.Paths), 3)]
		others := strings.Join(shown, ", ")
		if more := len(change.Paths) - len(shown) + int(change.Omitted); more > 0 {
			others = strings.TrimPrefix(fmt.Sprintf("%s and %d more", others, more), " and ")
		}
		if others != "" {
			rest = append(rest, fmt.Sprintf("%s changes %s", target.TargetRef, others))
		} else if len(change.Images) == 0 {
			rest = append(rest, fmt.Sprintf("%s of %s", m.Release.Spec.Action, target.TargetRef))
		}
	}
	return slices.Concat(images, causes, rest)
}

// people has the authors, and then the decisions from the latest back.
func (m Message) people() (lines []string) {
	s := m.Release.Status
	if authors := slices.DeleteFunc(append([]string{s.Author}, s.Coauthors...), func(name string) bool { return name == "" }); len(authors) > 0 {
		lines = append(lines, "Changed by "+phrase.FirstFew(authors))
	}
	for _, d := range slices.Backward(m.decisions()) {
		// A user's name must not begin the line, where it could pass for a command.
		lines = append(lines, "Decision: "+attribution.Describe(d))
	}
	return lines
}

func (m Message) commands() (lines []string) {
	for _, step := range m.next() {
		lines = append(lines, step.Command)
	}
	return lines
}
