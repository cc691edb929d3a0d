package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NotifyFormat is the kind of service that notifications are sent to.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Slack;Teams;Discord;PagerDuty;CloudEvents
type NotifyFormat string

// The formats.
const (
	// FormatSlack posts a message to a Slack incoming webhook.
	FormatSlack NotifyFormat = "Slack"
	// FormatTeams posts an Adaptive Card to a Microsoft Teams webhook.
	FormatTeams NotifyFormat = "Teams"
	// FormatDiscord posts a message to a Discord webhook.
	FormatDiscord NotifyFormat = "Discord"
	// FormatPagerDuty opens an incident for a failure, which a later success resolves. Any other event is sent as
	// a change event, which pages nobody.
	FormatPagerDuty NotifyFormat = "PagerDuty"
	// FormatCloudEvents posts a CloudEvent in JSON to any HTTP server.
	FormatCloudEvents NotifyFormat = "CloudEvents"
)

// NotifyEvent is something that happens to a release, and that a receiver can be told of.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Started;BatchPassed;Waiting;Failed;Finished
type NotifyEvent string

// The events.
const (
	// NotifyStarted means that the workloads are held, and the first batch is next.
	NotifyStarted NotifyEvent = "Started"
	// NotifyBatchPassed means that a batch has passed, or was skipped.
	NotifyBatchPassed NotifyEvent = "BatchPassed"
	// NotifyWaiting means that the release waits at an approval gate, is paused, or is stopped by a freeze.
	NotifyWaiting NotifyEvent = "Waiting"
	// NotifyFailed means that a batch has failed, that the release is blocked or its rollback is stuck, or that it
	// has ended with the result Failed.
	NotifyFailed NotifyEvent = "Failed"
	// NotifyFinished means that the release has ended, with any result.
	NotifyFinished NotifyEvent = "Finished"
)

// MaxPendingNotifications is how many notifications can wait for one receiver.
const MaxPendingNotifications = 16

// Receiver is a chat channel, a pager or a server that is told what happens to a release.
type Receiver struct {
	// name identifies the receiver in the status. It must be unique in the strategy.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// format is the kind of service: Slack, Teams, Discord, PagerDuty or CloudEvents.
	Format NotifyFormat `json:"format"`

	// secretName names a Secret in this namespace. Its key "url" is the address to post to, which PagerDuty does
	// not need. Its key "token" is PagerDuty's integration key, or an optional bearer token for CloudEvents. Its
	// optional key "ca.crt" holds the PEM certificates to trust in place of the system's. Whoever creates the
	// release or policy must be allowed to read it.
	SecretName ObjectName `json:"secretName"`

	// events lists what to send: Started, BatchPassed, Waiting, Failed and Finished. Defaults to Waiting, Failed and
	// Finished, or for PagerDuty to Failed.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5
	// +listType=set
	// +optional
	Events []NotifyEvent `json:"events,omitempty"`
}

// Wants reports whether the receiver asks for an event, by name or by default.
func (r Receiver) Wants(event NotifyEvent) bool {
	switch {
	case len(r.Events) > 0:
		return slices.Contains(r.Events, event)
	case r.Format == FormatPagerDuty:
		return event == NotifyFailed
	}
	return event == NotifyWaiting || event == NotifyFailed || event == NotifyFinished
}

// ReceiverStatus says what has been sent to one receiver, and what is still to be.
type ReceiverStatus struct {
	// name is the name of the receiver.
	Name Word `json:"name"`

	// delivered is how many notifications the receiver has accepted.
	// +optional
	Delivered int32 `json:"delivered,omitempty"`

	// dropped is how many notifications Kiln has given up on.
	// +optional
	Dropped int32 `json:"dropped,omitempty"`

	// failures is how many attempts have failed since the last one that worked.
	// +optional
	Failures int32 `json:"failures,omitempty"`

	// error says why the latest attempt failed. It never quotes the receiver's URL or token.
	// +optional
	Error Message `json:"error,omitempty"`

	// retryTime is the earliest time for the next attempt, after one that failed.
	// +optional
	RetryTime *metav1.MicroTime `json:"retryTime,omitempty"`

	// pending lists the notifications that are still to be delivered, in order.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Pending []Notification `json:"pending,omitempty"`
}

// Notification is one event that a receiver is to be told of.
type Notification struct {
	// id is the same in every attempt and for every receiver, so that a server can recognize a repeat.
	ID Word `json:"id"`

	// event is what happened: Started, BatchPassed, Waiting, Failed or Finished.
	Event NotifyEvent `json:"event"`

	// reason is the cause in one word, such as Approval, BadPods or Released.
	// +optional
	Reason Word `json:"reason,omitempty"`

	// time is when it happened.
	Time metav1.MicroTime `json:"time"`

	// batch is the number of the batch in which it happened.
	// +optional
	Batch int32 `json:"batch,omitempty"`

	// target is the workload that a failure is put down to, as in deployment/web. If several are at fault, or none,
	// it is the first.
	// +optional
	Target Message `json:"target,omitempty"`

	// message says in a sentence what happened.
	Message Message `json:"message"`
}

// Notifying reports whether a notification is still to be delivered.
func (s *BatchReleaseStatus) Notifying() bool {
	return slices.ContainsFunc(s.Notifications, func(r ReceiverStatus) bool { return len(r.Pending) > 0 })
}
