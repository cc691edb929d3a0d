package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TargetStatus has the revisions and pod counts of one workload. A revision is a hash of a pod template.
type TargetStatus struct {
	TargetRef `json:",inline"`

	// uid is the UID of the workload. It tells the workload from a later one with the same name.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Type=string
	// +optional
	UID types.UID `json:"uid,omitempty"`

	// stableRevision is the hash of the stable template: the last pod template that was released to all pods. A
	// rollback returns to it.
	// +optional
	StableRevision Word `json:"stableRevision,omitempty"`

	// startRevision is the hash of the pod template that the workload had when the release started.
	// +optional
	StartRevision Word `json:"startRevision,omitempty"`

	// newRevision is the hash of the pod template that is being released.
	// +optional
	NewRevision Word `json:"newRevision,omitempty"`

	// change says how the new pod template differs from the stable one. It is set when the release starts, unless
	// no pod gets another template, and stays after the release has ended.
	// +optional
	Change *Change `json:"change,omitempty"`

	// leftHeld is true if the release has finished, and has left the workload held until a person releases it or rolls
	// it back. It is cleared when that hold ends or passes to another release. For a workload in another cluster, only the
	// latter is noticed.
	// +optional
	LeftHeld bool `json:"leftHeld,omitempty"`

	// written is true once Kiln has seen the new template in the workload's spec. Any other template there is from
	// then on someone else's edit, which supersedes the release. It is reset when a rollback starts.
	// +optional
	Written bool `json:"written,omitempty"`

	// blameless is true if the batch failed through no fault of this workload's new template, for example because
	// another target's pods crashed. A rollback then does not mark this template as rejected, so a policy can
	// release it again.
	// +optional
	Blameless bool `json:"blameless,omitempty"`

	// size is the number of pods that the batches' counts and percentages refer to. It is normally the workload's
	// replicas, or a DaemonSet's number of nodes. For a Restart of named pods it is the number of those.
	// +optional
	Size int32 `json:"size"`

	// startSize is the workload's number of replicas when the release started.
	// +optional
	StartSize int32 `json:"startSize,omitempty"`

	// batchStartSize is the value of size when the latest batch began.
	// +optional
	BatchStartSize int32 `json:"batchStartSize,omitempty"`

	// foreignSize is a replica count that someone else set during a Scale or Create, in place of the one that Kiln
	// had set. It is recorded so that the same change fails the batch only once.
	// +optional
	ForeignSize *int32 `json:"foreignSize,omitempty"`

	// startUnavailable is how many pods were already unavailable when the release started. A rollback does not
	// wait for that many: if 2 of 10 were unavailable, it is complete with 8 available.
	// +optional
	StartUnavailable int32 `json:"startUnavailable,omitempty"`

	// freshFrom is the time that separates the pods that existed when the release started from those created
	// since. It is one second after the newest of them was created or updated in place. For example, a Restart
	// replaces the pods created before this time, and counts later ones as restarted. It is not set for the action
	// Update.
	// +optional
	FreshFrom *metav1.Time `json:"freshFrom,omitempty"`

	// leftAlone is how many pods already ran the new template when the release started. The batches of the action
	// Rollback cover only the others: if 4 of 10 pods are already back, a batch of 50% replaces 3.
	// +optional
	LeftAlone int32 `json:"leftAlone,omitempty"`

	// due is how many new pods there should be after the batches that have begun. For the action Scale it is the
	// replica count that the current batch asks for.
	// +optional
	Due int32 `json:"due"`

	// updated is how many new pods exist.
	// +optional
	Updated int32 `json:"updated"`

	// ready is how many of the new pods are available.
	// +optional
	Ready int32 `json:"ready"`

	// old is how many old pods remain.
	// +optional
	Old int32 `json:"old"`

	// excess is how many more new pods exist than are due. The workload's own controller creates those, as when a
	// node joins during the release of a DaemonSet.
	// +optional
	Excess int32 `json:"excess,omitempty"`

	// canaryUID is the UID of the canary Deployment, while there is one.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Type=string
	// +optional
	CanaryUID types.UID `json:"canaryUID,omitempty"`

	// routing says how the workload's requests are split, if the strategy has routing for it.
	// +optional
	Routing *RoutingStatus `json:"routing,omitempty"`

	// downNodes names up to ten nodes that are down. The release does not wait to update their pods.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	DownNodes []ObjectName `json:"downNodes,omitempty"`
}
