package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// BatchResult is how a batch ended.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Passed;Failed;Skipped
type BatchResult string

// The results of a batch.
const (
	BatchPassed  BatchResult = "Passed"
	BatchFailed  BatchResult = "Failed"
	BatchSkipped BatchResult = "Skipped"
)

// BatchStatus is the story of one batch.
type BatchStatus struct {
	// number is the batch's number, from 1.
	Number int32 `json:"number"`

	// result is Passed, Failed (until it is retried) or Skipped. It is absent while the batch runs.
	// +optional
	Result BatchResult `json:"result,omitempty"`

	// reason says in one word why the batch failed.
	// +optional
	Reason Word `json:"reason,omitempty"`

	// message says why the batch failed.
	// +optional
	Message Message `json:"message,omitempty"`

	// due is how many pods are done once this batch is, over all targets.
	// +optional
	Due int32 `json:"due"`

	// ready is how many new pods were available, over all targets.
	// +optional
	Ready int32 `json:"ready"`

	// earlyTraffic is how many of the batch's pods missed the readiness gate, and so could get
	// traffic before they were smoked.
	// +optional
	EarlyTraffic int32 `json:"earlyTraffic,omitempty"`

	// retries is how often the batch was tried again.
	// +optional
	Retries int32 `json:"retries,omitempty"`

	// retryTime is when it was last tried again.
	// +optional
	RetryTime *metav1.MicroTime `json:"retryTime,omitempty"`

	// replaceUntil is the creation time of the newest bad pod that the last retry replaces.
	// +optional
	ReplaceUntil *metav1.Time `json:"replaceUntil,omitempty"`

	// startTime is when the batch was let to move pods.
	// +optional
	StartTime *metav1.MicroTime `json:"startTime,omitempty"`

	// bakeStartTime is when the present bake began. A pod that loses readiness starts the bake again.
	// +optional
	BakeStartTime *metav1.MicroTime `json:"bakeStartTime,omitempty"`

	// bakeEndTime is when the bake and its checks had passed.
	// +optional
	BakeEndTime *metav1.MicroTime `json:"bakeEndTime,omitempty"`

	// unsteadySince is when pods last began to lose readiness in the bake. It is set anew if they do so
	// after they had stayed ready for as long as the deadline.
	// +optional
	UnsteadySince *metav1.MicroTime `json:"unsteadySince,omitempty"`

	// bakeRestarts is how often unsteadySince has been set.
	// +optional
	BakeRestarts int32 `json:"bakeRestarts,omitempty"`

	// accepted is true once the Finish checks and gate are passed, and old pods may go.
	// +optional
	Accepted bool `json:"accepted,omitempty"`

	// endTime is when the batch passed or was skipped.
	// +optional
	EndTime *metav1.MicroTime `json:"endTime,omitempty"`

	// badPods names the first few pods that are bad, or that kept the batch from passing.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	BadPods []BadPod `json:"badPods,omitempty"`

	// checks has the results of the batch's checks.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Checks []CheckStatus `json:"checks,omitempty"`
}

// BadPod is a pod and what is wrong with it.
type BadPod struct {
	// name is the pod's name.
	Name ObjectName `json:"name"`

	// reason is what is wrong in one word, such as CrashLoopBackOff.
	Reason Word `json:"reason"`

	// message has the details that the cluster gave.
	// +optional
	Message Message `json:"message,omitempty"`
}

// CheckResult is where a check stands.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Running;Passed;Failed;Ignored
type CheckResult string

// The results of a check.
const (
	CheckRunning CheckResult = "Running"
	CheckPassed  CheckResult = "Passed"
	CheckFailed  CheckResult = "Failed"
	CheckIgnored CheckResult = "Ignored"
)

// CheckStatus is the state of one check in one batch.
type CheckStatus struct {
	// name is the check's name.
	Name Word `json:"name"`

	// at is when the check is asked.
	At CheckPoint `json:"at"`

	// result is Running, Passed, Failed, or Ignored (broken, with onError: Ignore). For a Bake check
	// it follows the latest answer.
	Result CheckResult `json:"result"`

	// asked is how many answers have come.
	// +optional
	Asked int32 `json:"asked,omitempty"`

	// passes is how many answers passed.
	// +optional
	Passes int32 `json:"passes,omitempty"`

	// failures is how many answers failed.
	// +optional
	Failures int32 `json:"failures,omitempty"`

	// errors is how often the check could not be asked or timed out.
	// +optional
	Errors int32 `json:"errors,omitempty"`

	// consecutiveErrors is how many answers were broken since the last that passed or failed.
	// +optional
	ConsecutiveErrors int32 `json:"consecutiveErrors,omitempty"`

	// unwatchedSeconds is how long a Bake check could not be asked, because the operator was down or a
	// cluster was out of reach. The bake is longer by as much.
	// +optional
	UnwatchedSeconds int32 `json:"unwatchedSeconds,omitempty"`

	// delayStartTime is when the check's delay began, if it has one.
	// +optional
	DelayStartTime *metav1.MicroTime `json:"delayStartTime,omitempty"`

	// message is what the latest answer said.
	// +optional
	Message Message `json:"message,omitempty"`

	// openSince is when the question now open was first asked, put off by any time for which it was
	// suspended. The timeout is measured from it.
	// +optional
	OpenSince *metav1.MicroTime `json:"openSince,omitempty"`

	// suspendedSince is set while the open question is not asked, because the batch waits for its pods or
	// for a cluster. The timeout does not run meanwhile.
	// +optional
	SuspendedSince *metav1.MicroTime `json:"suspendedSince,omitempty"`

	// lastAnswerTime is when the latest answer came.
	// +optional
	LastAnswerTime *metav1.MicroTime `json:"lastAnswerTime,omitempty"`
}
