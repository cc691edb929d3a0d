package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Verb is something that a person does to a release or a workload. Each is a verb of kubectl kiln, except that Stop is
// `cancel --stop`, and that Sync and Watch need only kubectl.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Approve;Promote;Skip;Retry;Pause;Resume;Cancel;Stop;Start;Rollback;Sync;Watch;Override
type Verb string

// The verbs.
const (
	// VerbApprove opens approval gates, with spec.approved.
	VerbApprove Verb = "Approve"
	// VerbPromote sets spec.promote.
	VerbPromote Verb = "Promote"
	// VerbSkip adds a batch to spec.skip.
	VerbSkip Verb = "Skip"
	// VerbRetry raises spec.retries.
	VerbRetry Verb = "Retry"
	// VerbPause sets spec.paused.
	VerbPause Verb = "Pause"
	// VerbResume clears spec.paused of a release or of a workload that its owner has paused, or spec.suspend of a policy.
	VerbResume Verb = "Resume"
	// VerbCancel sets spec.cancel to Rollback.
	VerbCancel Verb = "Cancel"
	// VerbStop sets spec.cancel to Stop.
	VerbStop Verb = "Stop"
	// VerbOverride sets spec.override, or promotes a release that is frozen.
	VerbOverride Verb = "Override"
	// VerbStart creates a release of the template that a held workload has. It is only ever a next step.
	VerbStart Verb = "Start"
	// VerbRollback creates a release that returns a held workload to its stable template. It is only ever a next
	// step.
	VerbRollback Verb = "Rollback"
	// VerbSync changes a policy's spec.syncToken, which tries a refused release again, and accepts a rollback. It is
	// only ever a next step.
	VerbSync Verb = "Sync"
	// VerbWatch removes the label kiln.dev/hold=off, so that the workload's policy watches it again. It is only ever a
	// next step.
	VerbWatch Verb = "Watch"
)

// The size limits of what a release keeps about people.
const (
	MaxDecisions      = 50
	MaxCoauthors      = 32
	MaxUserNameLength = 256
	MaxReasonLength   = 256
)

// UserName is the name of a user or service account as the API server knows it, such as `ana@example.com` or
// `system:serviceaccount:ci:deploy`.
//
// +kubebuilder:validation:MaxLength=256
type UserName = string

// Decision records one thing that a person did to a release.
type Decision struct {
	// verb is what they did: Approve, Promote, Skip, Retry, Pause, Resume, Cancel, Stop or Override.
	Verb Verb `json:"verb"`

	// batch is the batch that was approved, skipped or retried.
	// +optional
	Batch int32 `json:"batch,omitempty"`

	// gate is the gate that was approved. It is empty if all gates of the batch were.
	// +optional
	Gate Gate `json:"gate,omitempty"`

	// user is who sent the request, as the API server authenticated them. It is empty if Kiln's admission rule did
	// not see the request, as when it runs as a webhook and the operator was down.
	// +optional
	User UserName `json:"user,omitempty"`

	// time is when they did it.
	Time metav1.Time `json:"time"`

	// reason is why, in their own words: the plugin's --reason, or the annotation kiln.dev/reason in the same write.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Reason string `json:"reason,omitempty"`
}

// NextStep is one thing that a person can do now.
type NextStep struct {
	// verb is what to do, such as Approve.
	Verb Verb `json:"verb"`

	// batch is the batch to approve or skip.
	// +optional
	Batch int32 `json:"batch,omitempty"`

	// gate is the gate to approve.
	// +optional
	Gate Gate `json:"gate,omitempty"`

	// command is the command line that does it, with the namespace.
	Command Message `json:"command"`
}
