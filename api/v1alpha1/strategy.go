package v1alpha1

import (
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A field that takes a number or a percentage has two rules. The pattern is exact for strings. The CEL rule checks
// numbers, and explains the usual mistakes in words. It cannot use matches(), or == between types: before Kubernetes
// 1.34 the API server prices those as if the string could be 3 MiB long, and refuses the CRD.

// Style is how new pods take the place of old ones.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Rolling;Surge;Canary
type Style string

// The styles.
const (
	StyleRolling Style = "Rolling"
	StyleSurge   Style = "Surge"
	StyleCanary  Style = "Canary"
)

// Gate is a place in a batch where a release can wait for approval.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Start;Traffic;Finish
type Gate string

// The gates, in the order in which a batch meets them.
const (
	GateStart   Gate = "Start"
	GateTraffic Gate = "Traffic"
	GateFinish  Gate = "Finish"
)

// FailurePolicy is what follows a failed batch.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Pause;Rollback
type FailurePolicy string

// The failure policies.
const (
	OnFailurePause    FailurePolicy = "Pause"
	OnFailureRollback FailurePolicy = "Rollback"
)

// Strategy says how a change goes out.
//
// +kubebuilder:validation:XValidation:rule="!has(self.deferTraffic) || self.deferTraffic || !(has(self.batches) && self.batches.exists(b, has(b.gates) && 'Traffic' in b.gates) || has(self.rest) && has(self.rest.gates) && 'Traffic' in self.rest.gates)",message="a Traffic gate needs deferTraffic",fieldPath=".deferTraffic"
type Strategy struct {
	// batches lists the first batches. Whatever they leave is done as rest says. Batches that have
	// begun or are approved cannot be changed; later ones can.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Batches []Batch `json:"batches,omitempty"`

	// rest says how whatever the listed batches leave is done. The default is one more batch.
	// +optional
	Rest *Rest `json:"rest,omitempty"`

	// interval is the least time from one batch's end to the next one's start.
	// +optional
	Interval Duration `json:"interval,omitempty"`

	// style is Rolling (new pods replace old ones within the workload's own limits), Surge (old pods
	// leave after the batch has baked) or Canary (new pods run in a separate Deployment until the last batch).
	// +kubebuilder:default=Rolling
	// +optional
	Style Style `json:"style,omitempty"`

	// deferTraffic keeps new pods out of Services until they are smoked. It is settled when the
	// release starts; the default is on if there is a Traffic gate or a Smoke check.
	// +optional
	DeferTraffic *bool `json:"deferTraffic,omitempty"`

	// maxInFlight is the most new pods of a target that may be not yet ready: a number, or a
	// percentage of its size. A pod that waits only for traffic counts as ready.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || self != '0%' && self.size() <= 3 && self.endsWith('%')",message="must be a number from 1 to 1000000 or a percentage from 1% to 100%"
	// +optional
	MaxInFlight *intstr.IntOrString `json:"maxInFlight,omitempty"`

	// deadline is the longest a batch may go without progress. Gates, pauses, checks, bake time, a closed
	// schedule, minReadySeconds and the grace period of a terminating pod do not count. The default is 10m.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be more than zero"
	// +optional
	Deadline Duration `json:"deadline,omitempty"`

	// tolerate says when a pod is bad, and lets a batch pass with some bad pods.
	// +optional
	Tolerate *Tolerate `json:"tolerate,omitempty"`

	// onFailure is what follows a failed batch: Pause (the default) waits for a person, Rollback goes back.
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// checks are asked around each batch, and can fail it.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Checks []Check `json:"checks,omitempty"`

	// schedule lists the windows in which pods may be moved. It never delays going back.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Schedule []Window `json:"schedule,omitempty"`
}

// Batch is one step of a release.
//
// +kubebuilder:validation:XValidation:rule="has(self.replicas) || has(self.targets) || has(self.nodeSelector)",message="a batch needs replicas, targets or nodeSelector",fieldPath=".replicas"
type Batch struct {
	// replicas is the pods done once this batch is, in total: a number, or a percentage of the
	// target's size. For Scale, a number is a size and a percentage is a share of the way. With
	// targets or nodeSelector the default is 100%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self == '100%' || self.size() <= 3 && self.endsWith('%')",message="must be a number from 0 to 1000000 or a percentage from 0% to 100%"
	// +optional
	Replicas *intstr.IntOrString `json:"replicas,omitempty"`

	// bake is how long the whole batch must stay available.
	// +optional
	Bake Duration `json:"bake,omitempty"`

	// gates lists where to wait for approval: Start, Traffic or Finish.
	// +kubebuilder:validation:MaxItems=3
	// +listType=set
	// +optional
	Gates []Gate `json:"gates,omitempty"`

	// targets lists the targets that this batch moves. The default is all, together.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Targets []BatchTarget `json:"targets,omitempty"`

	// nodeSelector limits this batch to the nodes with these labels. For DaemonSets.
	// +optional
	NodeSelector NodeSelector `json:"nodeSelector,omitempty"`
}

// NodeSelector chooses nodes by their labels, as a pod's nodeSelector does.
//
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=16
type NodeSelector map[string]LabelValue

// LabelValue is the value of a label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// Matches reports whether a node has every label. An empty selector matches all nodes.
func (s NodeSelector) Matches(labels map[string]string) bool {
	for key, want := range s {
		if got, ok := labels[key]; !ok || got != string(want) {
			return false
		}
	}
	return true
}

// BatchTarget picks one of the release's targets for a batch.
type BatchTarget struct {
	// name is the target's name.
	Name ObjectName `json:"name"`

	// kind is needed if targets of several kinds have this name.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet;CloneSet
	// +optional
	Kind string `json:"kind,omitempty"`

	// cluster is needed if targets in several clusters have this name. Without it, the target in the
	// release's own cluster is meant, if there is one.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// replicas takes the place of the batch's replicas for this target.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self == '100%' || self.size() <= 3 && self.endsWith('%')",message="must be a number from 0 to 1000000 or a percentage from 0% to 100%"
	// +optional
	Replicas *intstr.IntOrString `json:"replicas,omitempty"`

	// maxInFlight takes the place of the strategy's maxInFlight for this target in this batch.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || self != '0%' && self.size() <= 3 && self.endsWith('%')",message="must be a number from 1 to 1000000 or a percentage from 1% to 100%"
	// +optional
	MaxInFlight *intstr.IntOrString `json:"maxInFlight,omitempty"`
}

// Rest describes the batches that follow the listed ones.
type Rest struct {
	// batchSize is how many more pods each batch does: a number, or a percentage of the target's
	// size. The default is 100%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || self != '0%' && self.size() <= 3 && self.endsWith('%')",message="must be a number from 1 to 1000000 or a percentage from 1% to 100%"
	// +optional
	BatchSize *intstr.IntOrString `json:"batchSize,omitempty"`

	// bake is how long each of these batches must stay available.
	// +optional
	Bake Duration `json:"bake,omitempty"`

	// gates lists where each of these batches waits for approval: Start, Traffic or Finish.
	// +kubebuilder:validation:MaxItems=3
	// +listType=set
	// +optional
	Gates []Gate `json:"gates,omitempty"`
}

// Tolerate says when a pod is bad, and how many pods of a target may be.
type Tolerate struct {
	// pods is how many may be bad or not yet available: a number, or a percentage of those due. One
	// good pod is always needed. The default is 0.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self == '100%' || self.size() <= 3 && self.endsWith('%')",message="must be a number from 0 to 1000000 or a percentage from 0% to 100%"
	// +optional
	Pods *intstr.IntOrString `json:"pods,omitempty"`

	// after is how long, from the batch's start, to wait for all pods before settling for fewer.
	// +optional
	After Duration `json:"after,omitempty"`

	// errorsFor is how long a new pod may have an image or configuration error, such as ErrImagePull
	// or a missing Secret, before it is bad. The default is 1m. An invalid image name is bad at once.
	// +optional
	ErrorsFor Duration `json:"errorsFor,omitempty"`

	// restarts is how often each container of a new pod may restart, whether it crashed or was killed
	// for memory. With the default of 2, the pod is bad when a container exits for the third time.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Restarts *int32 `json:"restarts,omitempty"`
}

// Window is a recurring time in which pods may be moved.
type Window struct {
	// cron says when the window opens, in five fields: minute, hour, day of month, month, day of week.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Cron string `json:"cron"`

	// duration is how long the window stays open, in elapsed time.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be more than zero"
	Duration Duration `json:"duration"`

	// timeZone is the IANA name of the zone in which cron is read. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}
