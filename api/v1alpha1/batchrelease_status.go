package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Phase is the step that a release is at. The phases from Starting to Baked repeat for each batch. Phases that
// pass at once are recorded in one write, so a watch does not see them all.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Pending;Initializing;Starting;Smoking;Smoked;Baking;Baked;RollingBack;Finalizing;Finished
type Phase string

// The phases. Starting to Baked repeat for each batch.
const (
	// PhasePending means that the release waits for its turn, and validates every target with dry runs. Nothing
	// has been changed.
	PhasePending Phase = "Pending"
	// PhaseInitializing means that Kiln saves each target's stable template, and takes the hold and the lock on
	// it.
	PhaseInitializing Phase = "Initializing"
	// PhaseStarting means that the batch waits for the interval, the schedule, its Start gate and its Start
	// checks, in that order.
	PhaseStarting Phase = "Starting"
	// PhaseSmoking means that the batch's new pods are starting. Its Smoke checks then run.
	PhaseSmoking Phase = "Smoking"
	// PhaseSmoked means that the batch waits at its Traffic gate.
	PhaseSmoked Phase = "Smoked"
	// PhaseBaking means that the batch waits, in order, for its new pods to become available, the bake time with
	// its checks, the Finish checks, the Finish gate, and the removal of any old pods that the style has kept.
	PhaseBaking Phase = "Baking"
	// PhaseBaked means that the batch is over. A release stays in this phase only while it is paused.
	PhaseBaked Phase = "Baked"
	// PhaseRollingBack means that the targets are returning to their stable templates, in reverse order of their
	// first batches.
	PhaseRollingBack Phase = "RollingBack"
	// PhaseFinalizing means that each target is being handed back to its own controller, or left held if it is not
	// wholly on a released template. Missing pods get up to 5 seconds to appear first.
	PhaseFinalizing Phase = "Finalizing"
	// PhaseFinished means that the release has ended, and has a result.
	PhaseFinished Phase = "Finished"
)

// Result is how a release ended.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Succeeded;RolledBack;Canceled;Superseded;Failed
type Result string

// The results.
const (
	// ResultSucceeded means that every pod was released, and the workloads are handed back to their own
	// controllers.
	ResultSucceeded Result = "Succeeded"
	// ResultRolledBack means that the workloads are as they were before the release.
	ResultRolledBack Result = "RolledBack"
	// ResultCanceled means that the release was stopped where it was, was canceled before it started, or that a
	// person took a workload over.
	ResultCanceled Result = "Canceled"
	// ResultSuperseded means that a newer release, or an edit of the pod template, ended the release.
	ResultSuperseded Result = "Superseded"
	// ResultFailed means that the release was refused before it changed anything, that a target was deleted, or
	// that it was restored unfinished from a backup. A failed batch does not give this result.
	ResultFailed Result = "Failed"
)

// The condition types of releases and policies. The first three follow kstatus, and every kind has them.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
	ConditionWaiting     = "Waiting"
)

// The reasons of a true Waiting condition.
const (
	ReasonApproval = "Approval"
	ReasonPaused   = "Paused"
	ReasonFailure  = "Failure"
	ReasonFrozen   = "Frozen"
)

// ReasonBlocked is the reason of a true Stalled condition when something other than the new version has
// blocked the release for as long as its deadline. The release goes on by itself when that clears.
const ReasonBlocked = "Blocked"

// The reasons for which a batch fails.
const (
	ReasonBadPods          = "BadPods"
	ReasonDeadlineExceeded = "DeadlineExceeded"
	ReasonCheckFailed      = "CheckFailed"
	ReasonCanaryDeleted    = "CanaryDeleted"
	ReasonSizeChanged      = "SizeChanged"
	ReasonNoNodes          = "NoNodes"
	ReasonInvalidStrategy  = "InvalidStrategy"
)

// The reasons for which a release ends, besides a failed batch.
const (
	ReasonReleased       = "Released"
	ReasonNoChange       = "NoChange"
	ReasonRefused        = "Refused"
	ReasonCanceled       = "Canceled"
	ReasonDeleted        = "Deleted"
	ReasonNewerRelease   = "NewerRelease"
	ReasonTemplateEdited = "TemplateEdited"
	ReasonTargetLost     = "TargetLost"
	ReasonTakenOver      = "TakenOver"
	ReasonRestored       = "Restored"
)

// The size limits of a status.
const (
	MaxMessageLength = 1024
	MaxBatchRecords  = 20
	MaxNamesListed   = 10
)

// Message is a sentence for people to read.
//
// +kubebuilder:validation:MaxLength=1024
type Message = string

// Word is a short value for programs to read, such as a reason or a revision.
//
// +kubebuilder:validation:MaxLength=64
type Word = string

// BatchReleaseStatus says how far a release has got. It also stores all that the operator needs to continue
// after a restart. Pod counts can lag by a second, or by up to 15 when dozens of releases run at once.
type BatchReleaseStatus struct {
	// observedGeneration is the metadata.generation that this status describes. It is -1 until the operator has
	// seen the release.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is the step that the release is at: Pending, Initializing, then Starting, Smoking, Smoked, Baking and
	// Baked for each batch, then Finalizing and Finished. It is RollingBack during a rollback.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// result is how the release ended: Succeeded, RolledBack, Canceled, Superseded or Failed. It is set when the
	// phase becomes Finished.
	// +optional
	Result Result `json:"result,omitempty"`

	// message says in one sentence what is happening, or what is wrong and what to do.
	// +optional
	Message Message `json:"message,omitempty"`

	// warnings lists the first ten ways in which the release does less than its strategy says, such as new pods
	// receiving traffic early. Each is also an event, and the first is repeated in message.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Warnings []Message `json:"warnings,omitempty"`

	// next lists what a person can do now, if the release waits for one or has left a workload held. They choose
	// one.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Next []NextStep `json:"next,omitempty"`

	// author is who created the release. If a policy created it, it is who last changed the pod template. It is
	// empty if Kiln's admission rules did not see that write.
	// +optional
	Author UserName `json:"author,omitempty"`

	// coauthors lists the others who have a change in a policy's release: they changed another of its workloads, or
	// made an earlier change that has not been released yet.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Coauthors []UserName `json:"coauthors,omitempty"`

	// decisions lists who approved, promoted, skipped, retried, paused, resumed, canceled or overrode the release,
	// oldest first. It keeps 50. Each is also an event, and a line in the operator's log.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	Decisions []Decision `json:"decisions,omitempty"`

	// class says which ReleaseClass the release has copied, if any.
	// +optional
	Class *AppliedClass `json:"class,omitempty"`

	// strategy is the strategy that the release runs with, if that is not spec.strategy: with its class, or without the
	// gates and bakes that spec.revert leaves out. It is fixed once the release has started.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Strategy *Strategy `json:"strategy,omitempty"`

	// freeze is the ReleaseFreeze that keeps the release from moving pods forward, while there is one.
	// +optional
	Freeze *ActiveFreeze `json:"freeze,omitempty"`

	// overridden is true if no freeze applies to the release, because spec.override is set or it was promoted while
	// frozen.
	// +optional
	Overridden bool `json:"overridden,omitempty"`

	// returnsToRecent is true if the release takes its workloads back to recently released templates, which no freeze
	// and no class's schedule delays. Those are the three before the stable one, and not one that was itself reverted.
	// +optional
	ReturnsToRecent bool `json:"returnsToRecent,omitempty"`

	// currentBatch is the number of the batch that is running. The first is 1.
	// +optional
	CurrentBatch int32 `json:"currentBatch,omitempty"`

	// totalBatches is how many batches the release has. It can change if a workload is scaled or the strategy is
	// edited.
	// +optional
	TotalBatches int32 `json:"totalBatches,omitempty"`

	// begunBatches is how many batches have begun to change pods. Those can no longer be edited.
	// +optional
	BegunBatches int32 `json:"begunBatches,omitempty"`

	// gateAhead is true while a batch with the gates of strategy.rest is still to come. It keeps scaling from
	// removing an approval gate. For example, with a first batch of 2 and a workload that is scaled from 10 to 2,
	// no pods remain for a second batch, but the release still waits at that batch's gates.
	// +optional
	GateAhead bool `json:"gateAhead,omitempty"`

	// waitingFor is the approval gate at which the release is waiting. Copy it to spec.approved to approve it.
	// +optional
	WaitingFor *Approval `json:"waitingFor,omitempty"`

	// deferTraffic is the value of strategy.deferTraffic that applies, decided when the release started.
	// +optional
	DeferTraffic *bool `json:"deferTraffic,omitempty"`

	// observedRetries is the last value of spec.retries that the operator has acted on.
	// +optional
	ObservedRetries int32 `json:"observedRetries,omitempty"`

	// startTime is when the release passed validation and began to hold its workloads.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// completionTime is when the release finished.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// progress records the last progress, from which strategy.deadline is measured. It is absent while no deadline
	// applies, as at an approval gate.
	// +optional
	Progress *Progress `json:"progress,omitempty"`

	// ending is the result that the release will have, and its cause. It is set as soon as that is decided, for
	// example at the start of a rollback, and stays after the release has finished.
	// +optional
	Ending *Ending `json:"ending,omitempty"`

	// summary has the values of the columns that kubectl get shows.
	// +optional
	Summary Summary `json:"summary,omitzero"`

	// targets has the revisions and pod counts of each workload, in the order of spec.targets.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Targets []TargetStatus `json:"targets,omitempty"`

	// batches has the details of the last 20 batches, with the current one last.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Batches []BatchStatus `json:"batches,omitempty"`

	// endChecks has the results of the End checks, which run after the release has finished.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	EndChecks []CheckStatus `json:"endChecks,omitempty"`

	// notifications says, for each receiver in strategy.notify, what has been delivered and what is pending.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Notifications []ReceiverStatus `json:"notifications,omitempty"`

	// conditions has four conditions. Ready is true once the release has succeeded. Reconciling is true while Kiln
	// is working on it. Stalled is true if a batch has failed, the release is blocked, a rollback is stuck, or the
	// release has ended without success. Waiting is true while it waits for a person or a freeze, with the reason
	// Approval, Paused, Failure or Frozen.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Progress records when a release last made progress, for strategy.deadline.
type Progress struct {
	// time is when the release last made progress.
	Time metav1.MicroTime `json:"time"`

	// best is the highest progress score so far. The score rises when a new pod is created, starts or becomes
	// available, and when an old pod goes. Only a new best restarts the deadline, so a pod that keeps coming and
	// going does not.
	// +optional
	Best int32 `json:"best,omitempty"`

	// suspendedSince is when the release began to wait for something other than the new version, such as a
	// PodDisruptionBudget or a terminating pod. That wait does not count against the new version: if it lasts 3
	// minutes, time is moved 3 minutes later.
	// +optional
	SuspendedSince *metav1.MicroTime `json:"suspendedSince,omitempty"`

	// resized is true if a workload was scaled since suspendedSince. The deadline then starts over when that wait
	// ends.
	// +optional
	Resized bool `json:"resized,omitempty"`
}

// Ending is the result that a release has or will have, and its cause.
type Ending struct {
	// result becomes status.result when the release finishes.
	Result Result `json:"result"`

	// reason is the cause in one word, such as Released, BadPods or Canceled.
	Reason Word `json:"reason"`

	// message is the cause in a sentence.
	// +optional
	Message Message `json:"message,omitempty"`
}

// Summary has the values of the columns that kubectl get shows.
type Summary struct {
	// target is the first workload and how many others there are, as in `deployment/web +2`.
	// +optional
	Target Message `json:"target,omitempty"`

	// state is one word for how the release stands, such as AwaitingApproval, BatchFailed or RolledBack.
	// +optional
	State State `json:"state,omitempty"`

	// change is the first thing that the release changes and how many others there are, as in `web:1.4 → 1.5 +2`.
	// +optional
	Change Word `json:"change,omitempty"`

	// batch is the current batch and the number of batches, as in 2/5.
	// +optional
	Batch Word `json:"batch,omitempty"`

	// updated is the number of new pods and of replicas, summed over all targets, as in 3/10.
	// +optional
	Updated Word `json:"updated,omitempty"`

	// ready is the number of available new pods and of all new pods, summed over all targets, as in 2/3.
	// +optional
	Ready Word `json:"ready,omitempty"`
}

// Batch returns the record of the current batch, or nil before the first.
func (s *BatchReleaseStatus) Batch() *BatchStatus {
	if len(s.Batches) == 0 {
		return nil
	}
	return &s.Batches[len(s.Batches)-1]
}
