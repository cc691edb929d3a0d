package v1alpha1

import (
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A field that takes a number or a percentage has two rules. The pattern is exact for strings. The CEL rule checks
// numbers, and explains the usual mistakes in words. It cannot use matches(), or == between types: before Kubernetes
// 1.34 the API server prices those as if the string could be 3 MiB long, and refuses the CRD.

// BlueGreen is in the enum of Style only so that a rule can refuse it with advice. The API server runs no rule on an
// object that has a value outside an enum.

// Style is how new pods take the place of old ones. BlueGreen is refused: for blue-green, use Surge with one batch
// of 100% and the gates Traffic and Finish.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Rolling;Surge;Canary;BlueGreen
// +kubebuilder:validation:XValidation:rule="self != 'BlueGreen'",message="for blue-green, use style: Surge, with batches: [{replicas: 100%, gates: [Traffic, Finish]}]"
type Style string

// The styles.
const (
	// StyleRolling replaces old pods with new ones, within the workload's own maxUnavailable and maxSurge.
	StyleRolling Style = "Rolling"
	// StyleSurge starts a batch's new pods beside the old ones, which are removed once the batch has passed. One
	// batch of 100% is a blue-green deployment. It is for Deployments and CloneSets.
	StyleSurge Style = "Surge"
	// StyleCanary runs the new pods in a separate Deployment, and updates the real one in the last batch. It is
	// for Deployments.
	StyleCanary Style = "Canary"
)

// Gate is an approval gate: a point in a batch at which the release waits until spec.approved opens it.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Start;Traffic;Finish
type Gate string

// The gates, in the order in which a batch meets them.
const (
	// GateStart waits before the batch changes any pod.
	GateStart Gate = "Start"
	// GateTraffic waits after the Smoke checks, while the new pods run but receive no traffic.
	GateTraffic Gate = "Traffic"
	// GateFinish waits after the bake time and the Finish checks.
	GateFinish Gate = "Finish"
)

// FailurePolicy is what happens after a batch fails.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Pause;Rollback
type FailurePolicy string

// The failure policies.
const (
	// OnFailurePause waits for a person to retry, skip or cancel.
	OnFailurePause FailurePolicy = "Pause"
	// OnFailureRollback starts a rollback.
	OnFailureRollback FailurePolicy = "Rollback"
)

// Strategy says how a change is rolled out: in which batches, with which approval gates and checks, and what
// happens when a batch fails.
//
// +kubebuilder:validation:XValidation:rule="!has(self.deferTraffic) || self.deferTraffic || !(has(self.batches) && self.batches.exists(b, has(b.gates) && 'Traffic' in b.gates) || has(self.rest) && has(self.rest.gates) && 'Traffic' in self.rest.gates)",message="a Traffic gate needs deferTraffic",fieldPath=".deferTraffic"
// +kubebuilder:validation:XValidation:rule="has(self.routing) || !has(self.batches) || self.batches.all(b, !has(b.weight) && !has(b.match) && !has(b.mirror))",message="weight, match and mirror need strategy.routing, such as routing: {service: web}",fieldPath=".batches"
type Strategy struct {
	// batches lists the first batches, in order. Any pods that they leave are released as rest says. For example,
	// `[{replicas: 1}, {replicas: 50%}]` takes 10 pods through 1, 5 and then 10 new pods.
	//
	// A batch that has begun or is approved cannot be edited; later ones can. A batch that waits at its Start gate
	// has not begun.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Batches []Batch `json:"batches,omitempty"`

	// rest describes the batches that follow the listed ones. It cannot be edited once the first of them has begun
	// or is approved. Defaults to one batch of all remaining pods.
	// +optional
	Rest *Rest `json:"rest,omitempty"`

	// interval is the minimum time between the end of one batch and the start of the next.
	// +optional
	Interval Duration `json:"interval,omitempty"`

	// style is how new pods take the place of old ones. Rolling replaces them within the workload's own
	// maxUnavailable and maxSurge. Surge starts a batch's new pods beside the old ones, which are removed once the
	// batch has passed. Canary runs the new pods in a separate Deployment until the last batch. BlueGreen is
	// refused: use Surge with one batch of 100%. It cannot be changed after creation. Defaults to Rolling, so Rolling
	// counts as not set, and gives way to the style of a class.
	// +kubebuilder:default=Rolling
	// +optional
	Style Style `json:"style,omitempty"`

	// deferTraffic gives a batch's new pods the readiness gate kiln.dev/traffic. That keeps them out of Services
	// until the batch's Smoke checks have passed and its Traffic gate, if any, is approved. With the style Rolling
	// only the first pods of each batch wait, as many as the workload's own limits let start at once. It cannot be
	// changed once the release has started. Defaults to true if there is a Traffic gate or a Smoke check.
	// +optional
	DeferTraffic *bool `json:"deferTraffic,omitempty"`

	// routing splits the requests of Gateway API routes between the stable pods and the new ones, as each batch's
	// weight, match and mirror say. It is for the actions Update and Rollback. Only its settle can be changed after
	// creation. Without it, requests follow the pods.
	// +optional
	Routing *Routing `json:"routing,omitempty"`

	// maxInFlight limits how many new pods of a target may be starting (not yet ready) at once: a number, or a
	// percentage of the target's replicas. With 2, a batch of 10 pods starts two, and then one more whenever one
	// turns ready. A pod that only waits for traffic counts as ready. It never raises the workload's own limits,
	// and does not slow a rollback. Defaults to no limit.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || self != '0%' && self.size() <= 3 && self.endsWith('%')",message="must be a number from 1 to 1000000 or a percentage from 1% to 100%"
	// +optional
	MaxInFlight *intstr.IntOrString `json:"maxInFlight,omitempty"`

	// deadline is the longest that a batch may go without progress, like a Deployment's progressDeadlineSeconds.
	// Progress is a new pod that is created, starts or becomes available, or an old pod that goes. At the deadline
	// the batch fails. If the cause is not the new version, such as a PodDisruptionBudget, the release reports
	// Blocked instead, and goes on when that clears.
	//
	// Time at a gate, in a pause, a check or a bake, outside the schedule, in minReadySeconds or in a terminating
	// pod's grace period does not count. Defaults to 10m.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be more than zero"
	// +optional
	Deadline Duration `json:"deadline,omitempty"`

	// tolerate says when a new pod counts as bad, and how many bad pods a batch may have and still pass.
	// +optional
	Tolerate *Tolerate `json:"tolerate,omitempty"`

	// onFailure is what happens after a batch fails. Pause waits for a person to retry, skip or cancel. Rollback
	// starts a rollback, unless the new version is not at fault, as when someone has deleted the canary. Defaults
	// to Pause.
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// checks lists tests that run before, during or after each batch, and can fail it.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Checks []Check `json:"checks,omitempty"`

	// schedule lists the maintenance windows in which the release may change pods. Outside them it waits. A
	// rollback after a cancel or a failed batch never waits for a window. Defaults to any time.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Schedule []Window `json:"schedule,omitempty"`

	// approval says who may approve the release. Defaults to anyone with the RBAC verb approve on batchreleases.
	// +optional
	Approval *ApprovalRules `json:"approval,omitempty"`

	// notify lists the chat channels, pagers and servers to tell when the release waits, fails or finishes. A
	// receiver that is down never delays the release.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Notify []Receiver `json:"notify,omitempty"`
}

// ApprovalRules says who may approve a release, beyond what RBAC says.
type ApprovalRules struct {
	// byOthers keeps the release's authors from approving, skipping or promoting it, and from taking away its gates,
	// its checks or this rule. Someone else must, which is also known as the four-eyes principle. The authors are in
	// status.author and status.coauthors. They can still pause, retry and cancel.
	// +optional
	ByOthers bool `json:"byOthers,omitempty"`
}

// NeedsOthers reports whether the authors of a release are kept from approving it.
func (s *Strategy) NeedsOthers() bool { return s.Approval != nil && s.Approval.ByOthers }

// Batch is one step of a release.
//
// +kubebuilder:validation:XValidation:rule="has(self.replicas) || has(self.targets) || has(self.nodeSelector) || has(self.weight)",message="a batch needs replicas, targets or nodeSelector, or with routing a weight",fieldPath=".replicas"
type Batch struct {
	// replicas is the total number of new pods at the end of this batch, those of earlier batches included: a
	// number, or a percentage of the target's replicas. Percentages round up, so 25% of 10 pods is 3. Below 100%,
	// one old pod stays if there are two or more, so 95% of 10 is 9. The count is never above the target's
	// replicas or below the previous batch's, and is worked out again if the workload is scaled.
	//
	// For the action Scale, a number is the replica count to scale to, and a percentage is part of the way there:
	// from 10 to 20 replicas, 50% is 15. Defaults to the batch's weight as a percentage, or else to 100% if the
	// batch has targets or nodeSelector.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self == '100%' || self.size() <= 3 && self.endsWith('%')",message="must be a number from 0 to 1000000 or a percentage from 0% to 100%"
	// +optional
	Replicas *intstr.IntOrString `json:"replicas,omitempty"`

	// bake is how long all of the batch's pods must stay available before the batch passes, also known as soak
	// time. It starts over if a pod loses readiness.
	// +optional
	Bake Duration `json:"bake,omitempty"`

	// gates lists where to wait for approval in this batch: Start (before it changes any pod), Traffic (before its
	// new pods receive traffic) and Finish (after its bake time and checks).
	// +kubebuilder:validation:MaxItems=3
	// +listType=set
	// +optional
	Gates []Gate `json:"gates,omitempty"`

	// targets limits this batch to some of the release's targets, to release them in order. Defaults to all
	// targets together.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Targets []BatchTarget `json:"targets,omitempty"`

	// nodeSelector limits this batch to the nodes that have all of these labels, for example `{pool: staging}`. It
	// is for DaemonSets only.
	// +optional
	NodeSelector NodeSelector `json:"nodeSelector,omitempty"`

	// weight is the percentage of requests that go to the new pods in this batch. It needs strategy.routing. Below
	// 100, one more batch follows. Defaults to the new pods' share of the pods: 25 for 1 of 4.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	Weight *int32 `json:"weight,omitempty"`

	// match sends the requests that have certain headers or query parameters to the new pods, whatever the weight.
	// A request must fit one of the entries. It applies to this batch only, and needs strategy.routing.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4
	// +listType=atomic
	// +optional
	Match []RequestMatch `json:"match,omitempty"`

	// mirror is the percentage of requests that are also copied to the new pods, whose replies are dropped. It
	// applies to this batch only, and needs strategy.routing and a GatewayClass that lists the feature.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	Mirror int32 `json:"mirror,omitempty"`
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

// BatchTarget selects one of the release's targets for a batch.
type BatchTarget struct {
	// name is the name of the workload, as in spec.targets.
	Name ObjectName `json:"name"`

	// kind is the kind of the workload. It is needed only if targets of several kinds have this name.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet;CloneSet
	// +optional
	Kind string `json:"kind,omitempty"`

	// cluster is the cluster of the workload. It is needed only if targets in several clusters have this name.
	// Without it, the target in the release's own cluster is meant, if there is one.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// replicas overrides the batch's replicas for this target. Defaults to the batch's replicas, or else 100%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self == '100%' || self.size() <= 3 && self.endsWith('%')",message="must be a number from 0 to 1000000 or a percentage from 0% to 100%"
	// +optional
	Replicas *intstr.IntOrString `json:"replicas,omitempty"`

	// maxInFlight overrides strategy.maxInFlight for this target in this batch.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || self != '0%' && self.size() <= 3 && self.endsWith('%')",message="must be a number from 1 to 1000000 or a percentage from 1% to 100%"
	// +optional
	MaxInFlight *intstr.IntOrString `json:"maxInFlight,omitempty"`
}

// Rest describes the batches that follow the listed ones. They repeat until every pod is released.
type Rest struct {
	// batchSize is how many more pods each batch releases: a number, or a percentage of the target's replicas.
	// With 10 pods and one listed batch of 1, 40% gives 5, 9 and then 10 new pods. Defaults to 100%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || self != '0%' && self.size() <= 3 && self.endsWith('%')",message="must be a number from 1 to 1000000 or a percentage from 1% to 100%"
	// +optional
	BatchSize *intstr.IntOrString `json:"batchSize,omitempty"`

	// bake is how long the pods must stay available in each of these batches before it passes.
	// +optional
	Bake Duration `json:"bake,omitempty"`

	// gates lists where to wait for approval in each of these batches: Start, Traffic and Finish.
	// +kubebuilder:validation:MaxItems=3
	// +listType=set
	// +optional
	Gates []Gate `json:"gates,omitempty"`
}

// Tolerate says when a new pod counts as bad, and how many bad pods a batch may have and still pass.
type Tolerate struct {
	// pods is how many new pods of a target may be bad, missing or not yet available when a batch passes: a
	// number, or a percentage of the new pods that there should be so far, rounded up. With 10%, a batch that
	// brings the total to 20 passes with 18. At least one good pod is always needed. Defaults to 0.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self == '100%' || self.size() <= 3 && self.endsWith('%')",message="must be a number from 0 to 1000000 or a percentage from 0% to 100%"
	// +optional
	Pods *intstr.IntOrString `json:"pods,omitempty"`

	// after is how long, from the start of a batch, to wait for all of its pods before passing with fewer. With
	// `{pods: 1, after: 5m}`, a batch with 9 of 10 pods available waits until its fifth minute for the tenth.
	// Defaults to no wait.
	// +optional
	After Duration `json:"after,omitempty"`

	// errorsFor is how long a new pod may have an image or configuration error, such as ErrImagePull or a missing
	// Secret, before it counts as bad. A pod with an invalid image name is bad at once. Defaults to 1m.
	// +optional
	ErrorsFor Duration `json:"errorsFor,omitempty"`

	// restarts is how many times each container of a new pod may restart, after a crash or an out-of-memory kill.
	// With 2, the pod counts as bad when a container exits for the third time. Defaults to 2.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Restarts *int32 `json:"restarts,omitempty"`
}

// Window is a recurring time. In those of a schedule a release may change pods, and in those of a freeze it may not.
// Windows may overlap.
type Window struct {
	// cron says when the window opens, in five fields: minute, hour, day of month, month, and day of week (0 to 6
	// from Sunday, or names). For example, `0 23 * * MON-THU` is 23:00 from Monday to Thursday. If both days are
	// given, either will do. `@daily` and its like, a `TZ=` prefix and a date that never comes are refused.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Cron string `json:"cron"`

	// duration is how long the window stays open. It is elapsed time: 3h lasts three hours even across a change to
	// daylight-saving time.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be more than zero"
	Duration Duration `json:"duration"`

	// timeZone is the IANA time zone of cron, such as Europe/Berlin. Local is refused. Defaults to UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}
