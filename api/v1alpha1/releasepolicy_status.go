package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// MaxPolicyWorkloads is the most entries in a policy's status.workloads, and so the most changes that it
// releases at once.
const MaxPolicyWorkloads = 256

// WorkloadState says what is happening to a policy's workload, or what is wrong with it. The most serious
// state among the workloads sets the policy's conditions, and is their reason.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Missing;Arming;Unprotected;TakenOver;Conflict;Pending;Releasing;RolledBack;Rejected;Stopped;Refused;Leaving;Paused;Bypassed;Mutated;Suspended;ConfigBlocked
type WorkloadState string

// The states.
const (
	// WorkloadMissing means that the workload does not exist.
	WorkloadMissing WorkloadState = "Missing"
	// WorkloadArming means that Kiln is labelling the workload, so that its next change is held.
	WorkloadArming WorkloadState = "Arming"
	// WorkloadUnprotected means that a change might not be held: the workload could not be labelled, the watch of
	// its kind is down, or the hold rule does not act on it. Kiln tests the rule when it labels a workload, when
	// the policy changes, and after a write that was not held, at most once in five minutes for each namespace.
	WorkloadUnprotected WorkloadState = "Unprotected"
	// WorkloadTakenOver means that a person has labelled the workload kiln.dev/hold=off, so Kiln leaves it alone.
	// Remove the label to have it watched again.
	WorkloadTakenOver WorkloadState = "TakenOver"
	// WorkloadConflict means that another policy has the workload, because it had it first or is required. That policy
	// reports this too, and stays Ready.
	WorkloadConflict WorkloadState = "Conflict"
	// WorkloadPending means that a change is held, and its release has not been created yet.
	WorkloadPending WorkloadState = "Pending"
	// WorkloadReleasing means that the workload has an unfinished release.
	WorkloadReleasing WorkloadState = "Releasing"
	// WorkloadRolledBack means that the policy's release was rolled back, so the workload runs its stable template
	// and not the one that was applied. The next template, or any edit of the policy, clears this, unless a ConfigMap
	// or Secret of spec.config still has the content that was rolled back.
	WorkloadRolledBack WorkloadState = "RolledBack"
	// WorkloadRejected means that the held template was rolled back before, so the policy does not release it
	// again. Apply another template, or release this one with kubectl kiln start.
	WorkloadRejected WorkloadState = "Rejected"
	// WorkloadStopped means that the release of the held template was canceled with Stop, or deleted. Apply
	// another template, or release this one with kubectl kiln start.
	WorkloadStopped WorkloadState = "Stopped"
	// WorkloadRefused means that the release of the held template was refused, for example for a style that the
	// kind does not support. Fix the cause and edit the policy, if only its syncToken, or apply another template.
	WorkloadRefused WorkloadState = "Refused"
	// WorkloadLeaving means that Kiln is removing its labels, because the workload has left the policy or the
	// policy is being deleted.
	WorkloadLeaving WorkloadState = "Leaving"
	// WorkloadPaused means that a change is held, and waits because the workload's owner has paused it or set a
	// partition.
	WorkloadPaused WorkloadState = "Paused"
	// WorkloadBypassed means that the workload was restored or created again, and its pods got a template that was
	// never released. Apply another template, or accept this one with kubectl kiln start.
	WorkloadBypassed WorkloadState = "Bypassed"
	// WorkloadMutated means that the workload is held only because another admission rule, such as an image
	// rewriter, has changed its stable template. The change goes out with the next release.
	WorkloadMutated WorkloadState = "Mutated"
	// WorkloadSuspended means that a change is held, and gets no release while the policy's spec.suspend is set.
	WorkloadSuspended WorkloadState = "Suspended"
	// WorkloadConfigBlocked means that a ConfigMap or Secret which spec.config covers is missing or cannot be copied. No
	// change of the workload is released until that is corrected.
	WorkloadConfigBlocked WorkloadState = "ConfigBlocked"
)

// ReleasePolicyStatus says which of a policy's workloads have a change in progress or need attention.
type ReleasePolicyStatus struct {
	// observedGeneration is the metadata.generation that this status describes. It is -1 until the operator has
	// seen the policy.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// message says in one sentence what is happening, or what is wrong and what to do.
	// +optional
	Message Message `json:"message,omitempty"`

	// watched is how many workloads the policy protects: a change to the pod template of any of them is held and
	// released in batches.
	// +optional
	Watched int32 `json:"watched"`

	// releasesMade counts the releases that the policy has created. The latest has this number at the end of its
	// name.
	// +optional
	ReleasesMade int64 `json:"releasesMade,omitempty"`

	// class is the ReleaseClass of spec.className as it is now, unless that is missing or invalid.
	// +optional
	Class *PolicyClass `json:"class,omitempty"`

	// onlyBuiltInKinds is true if the policy has a selector, and no OpenKruise workload. Editing or deleting it then
	// needs no rights on OpenKruise's kinds.
	// +optional
	OnlyBuiltInKinds bool `json:"onlyBuiltInKinds,omitempty"`

	// summary has the values of the columns that kubectl get shows.
	// +optional
	Summary PolicySummary `json:"summary,omitzero"`

	// workloads lists the workloads that have a change in progress or need attention. Idle ones are left out.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Workloads []WorkloadStatus `json:"workloads,omitempty"`

	// deletedWhileHeld lists the last 32 workloads that were deleted, within the last day, while a change was not
	// fully released. If one is created again with a template other than its stable one, the policy reports it as
	// Bypassed.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	DeletedWhileHeld []DeletedWorkload `json:"deletedWhileHeld,omitempty"`

	// conditions has Ready, Reconciling, Stalled and Waiting, as on a BatchRelease. Ready is true when every
	// workload is watched and no change is waiting or being released. Misconfigured is there as well while the
	// strategy has a mistake.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PolicySummary has the values of the columns that kubectl get shows.
type PolicySummary struct {
	// state is one word for the most serious thing about the policy: the state of one of its releases, such as
	// AwaitingApproval, or else the reason of its Ready condition, such as Watching or Rejected. A policy that is
	// Ready and has a warning about its strategy is Misconfigured.
	// +optional
	State Word `json:"state,omitempty"`

	// workload is the workload that state is about, and how many others have that state, as in `deployment/web +2`.
	// +optional
	Workload Message `json:"workload,omitempty"`
}

// WorkloadStatus is the state of one workload of a policy.
type WorkloadStatus struct {
	TargetRef `json:",inline"`

	// state says what is happening to the workload or what is wrong with it, such as Releasing, Rejected or
	// Missing.
	State WorkloadState `json:"state"`

	// message says what is wrong and what to do. For a running release, see that release's own message.
	// +optional
	Message Message `json:"message,omitempty"`

	// next lists what a person can do now, besides applying another template. They choose one. For a running release,
	// it is that release's.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Next []NextStep `json:"next,omitempty"`

	// misconfigured is true while a Pending change gets no release because of a mistake in the policy's strategy. The
	// policy's condition Misconfigured names the mistake.
	// +optional
	Misconfigured bool `json:"misconfigured,omitempty"`

	// uid is the UID of the workload, while it is held. It tells the workload from a later one with the same name.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Type=string
	// +optional
	UID types.UID `json:"uid,omitempty"`

	// stableRevision is the hash of the last pod template that was released to all pods. It is set while the
	// workload is held.
	// +optional
	StableRevision Word `json:"stableRevision,omitempty"`

	// release describes the workload's latest release. It stays here even if the BatchRelease is deleted.
	// +optional
	Release *ReleaseRecord `json:"release,omitempty"`
}

// DeletedWorkload records a workload that was deleted with an unreleased change. The policy compares it with
// any new workload of the same name.
type DeletedWorkload struct {
	TargetRef `json:",inline"`

	// stableRevision is the hash of the last pod template that was released to all of its pods.
	StableRevision Word `json:"stableRevision"`

	// time is when the policy noticed the deletion.
	Time metav1.Time `json:"time"`
}

// ReleaseRecord is what a policy remembers about a release of one workload.
type ReleaseRecord struct {
	// name is the name of the BatchRelease. The policy records it before creating the release, so that a restart
	// of the operator does not create a second one.
	Name Word `json:"name"`

	// created is true once the policy has seen that the BatchRelease exists.
	// +optional
	Created bool `json:"created,omitempty"`

	// workloadUID is the UID of the workload. It tells the workload from a later one with the same name.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Type=string
	WorkloadUID types.UID `json:"workloadUID"`

	// revision is the hash of the pod template that is being released.
	// +optional
	Revision Word `json:"revision,omitempty"`

	// immediate is true if the stable template was applied again during a release. The new pods are then replaced
	// at once, with no batches, gates, checks or schedule.
	// +optional
	Immediate bool `json:"immediate,omitempty"`

	// ignoresSchedule is true if the template is one that was released shortly before the stable one, as after kubectl
	// rollout undo. It is released in batches, but does not wait for a maintenance window.
	// +optional
	IgnoresSchedule bool `json:"ignoresSchedule,omitempty"`

	// outcome is RolledBack, Stopped or Refused, if the release ended in one of those ways.
	// +optional
	Outcome WorkloadState `json:"outcome,omitempty"`

	// policyGeneration is the metadata.generation of the policy to which outcome applies. A later edit of the
	// policy clears RolledBack, and tries a Refused release again.
	// +optional
	PolicyGeneration int64 `json:"policyGeneration,omitempty"`
}
