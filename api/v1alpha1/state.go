package v1alpha1

// State is one word for how a release stands, as kubectl get shows it. That of a finished release is its Result, unless
// it is Refused or Reverted. Later versions of Kiln may add states.
//
// +kubebuilder:validation:MaxLength=64
type State string

// The states, besides the results.
const (
	// StatePending means that the release is checking its targets, or waits for one to be fit to start.
	StatePending State = "Pending"
	// StateQueued means that it waits for another release of one of its targets.
	StateQueued State = "Queued"
	// StateProgressing means that it is moving pods, or waits for pods, a check or the interval.
	StateProgressing State = "Progressing"
	// StateBaking means that the batch's pods are available, and its bake time is running.
	StateBaking State = "Baking"
	// StateOutsideSchedule means that it waits for a window of its schedule.
	StateOutsideSchedule State = "OutsideSchedule"
	// StateAwaitingApproval means that it waits at an approval gate.
	StateAwaitingApproval State = "AwaitingApproval"
	// StatePaused means that spec.paused is set.
	StatePaused State = "Paused"
	// StateFrozen means that a ReleaseFreeze keeps it from moving pods forward.
	StateFrozen State = "Frozen"
	// StateBatchFailed means that a batch has failed, and the release waits for a person.
	StateBatchFailed State = "BatchFailed"
	// StateBlocked means that something other than the new version has held it up for as long as its deadline.
	StateBlocked State = "Blocked"
	// StateRollingBack means that it has failed or was canceled, and its targets are going back.
	StateRollingBack State = "RollingBack"
	// StateFinalizing means that it is handing its targets back.
	StateFinalizing State = "Finalizing"
	// StateStuck means that going back or finishing has made no progress for as long as the deadline.
	StateStuck State = "Stuck"
	// StateReverting means that the stable template was applied again, and the release is taking pods back to it.
	StateReverting State = "Reverting"
	// StateReverted means that such a release has succeeded.
	StateReverted State = "Reverted"
	// StateRefused means that the release could not run. Its result is Failed.
	StateRefused State = "Refused"
)
