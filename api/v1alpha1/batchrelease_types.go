package v1alpha1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Action is what a release does.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Update;Rollback;Restart;Scale;Create
type Action string

// The actions.
const (
	// ActionUpdate rolls out a new pod template, given by the target's images and patch, and can set its replicas.
	// A rollback restores the template, the pods and the replica count.
	ActionUpdate Action = "Update"
	// ActionRollback rolls out an earlier pod template, chosen by the target's revision. Pods that already run it
	// are left alone, and the batches cover the others. It can itself be rolled back, like an Update.
	ActionRollback Action = "Rollback"
	// ActionRestart replaces the target's pods, unready ones first, without changing the template. It cannot be
	// undone, so a rollback only stops it.
	ActionRestart Action = "Restart"
	// ActionScale changes the number of replicas in steps, using the target's replicas and pods. It is refused if
	// a HorizontalPodAutoscaler manages the workload. A rollback restores the replica count.
	ActionScale Action = "Scale"
	// ActionCreate creates the workload from the target's spec with no pods, and scales it up in steps. A rollback
	// only stops it, and deletes nothing.
	ActionCreate Action = "Create"
)

// CancelMode is how a release ends when it is canceled, or deleted before it has finished.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Rollback;Stop
type CancelMode string

// The cancel modes.
const (
	// CancelRollback returns the workloads to their stable templates at once, with no gates.
	CancelRollback CancelMode = "Rollback"
	// CancelStop ends the release where it is. The workloads stay held for a later release.
	CancelStop CancelMode = "Stop"
)

// Revert is how a return to a recently released template is rolled out.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Fast
type Revert string

// The ways to revert.
const (
	// RevertFast leaves out the gates, the bake times with their checks, and the interval.
	RevertFast Revert = "Fast"
)

// RecentTemplates is how many templates before the stable one count as recently released.
const RecentTemplates = 3

// Approval identifies an approval gate of a batch.
type Approval struct {
	// batch is the number of the batch. The first is 1.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	Batch int32 `json:"batch"`

	// gate is Start, Traffic or Finish. Defaults to all gates of the batch.
	// +optional
	Gate Gate `json:"gate,omitempty"`
}

// Opens reports whether the approval covers a gate. A nil approval covers none.
func (a *Approval) Opens(batch int32, gate Gate) bool {
	if a == nil {
		return false
	}
	if a.Batch != batch {
		return a.Batch > batch
	}
	return a.Gate == "" || a.Gate == GateFinish || a.Gate == gate || gate == GateStart
}

// BatchReleaseSpec says what to change and in which batches. The fields from approved on control a release
// until it has finished, and each is safe to apply twice.
//
// +kubebuilder:validation:XValidation:rule="self.action == 'Update' || self.targets.all(t, !has(t.images) && !has(t.patch))",message="images and patch are for action Update",fieldPath=".targets"
// +kubebuilder:validation:XValidation:rule="self.action in ['Update', 'Scale'] || self.targets.all(t, !has(t.replicas))",message="replicas is for the actions Update and Scale",fieldPath=".targets"
// +kubebuilder:validation:XValidation:rule="self.action == 'Rollback' || self.targets.all(t, !has(t.revision))",message="revision is for action Rollback",fieldPath=".targets"
// +kubebuilder:validation:XValidation:rule="self.action in ['Restart', 'Scale'] || self.targets.all(t, !has(t.pods))",message="pods is for the actions Restart and Scale",fieldPath=".targets"
// +kubebuilder:validation:XValidation:rule="self.targets.all(t, has(t.spec) == (self.action == 'Create'))",message="action Create needs a spec in every target, and no other action takes one",fieldPath=".targets"
// +kubebuilder:validation:XValidation:rule="self.action in ['Update', 'Rollback'] || self.strategy.style == 'Rolling'",message="Surge and Canary are for the actions Update and Rollback",fieldPath=".strategy.style"
// +kubebuilder:validation:XValidation:rule="self.strategy.style == oldSelf.strategy.style",message="is fixed once created",fieldPath=".strategy.style"
// +kubebuilder:validation:XValidation:rule="self.action in ['Update', 'Rollback'] || !has(self.strategy.routing)",message="is for the actions Update and Rollback",fieldPath=".strategy.routing"
// +kubebuilder:validation:XValidation:rule="has(self.strategy.routing) || self.targets.all(t, !has(t.service))",message="service needs strategy.routing, which may be {}",fieldPath=".targets"
// +kubebuilder:validation:XValidation:rule="!has(self.strategy.routing) || !has(self.strategy.routing.service) || self.targets.size() == 1 && !has(self.targets[0].service)",message="is for a single target; otherwise give targets[].service alone",fieldPath=".strategy.routing.service"
// +kubebuilder:validation:XValidation:rule="has(self.strategy.routing) == has(oldSelf.strategy.routing) && (!has(self.strategy.routing) || has(self.strategy.routing.service) == has(oldSelf.strategy.routing.service) && (!has(self.strategy.routing.service) || self.strategy.routing.service == oldSelf.strategy.routing.service) && has(self.strategy.routing.routes) == has(oldSelf.strategy.routing.routes) && (!has(self.strategy.routing.routes) || self.strategy.routing.routes == oldSelf.strategy.routing.routes))",message="is fixed once created, apart from settle",fieldPath=".strategy.routing"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.cancel) || (has(self.cancel) && (self.cancel == oldSelf.cancel || self.cancel == 'Stop'))",message="cannot be withdrawn; Rollback can only become Stop",fieldPath=".cancel"
// +kubebuilder:validation:XValidation:rule="self.?retries.orValue(0) >= oldSelf.?retries.orValue(0)",message="can only be raised",fieldPath=".retries"
// +kubebuilder:validation:XValidation:rule="has(self.className) == has(oldSelf.className) && (!has(self.className) || self.className == oldSelf.className)",message="is fixed once created",fieldPath=".className"
// +kubebuilder:validation:XValidation:rule="self.action != 'Scale' || !has(self.className)",message="is not for action Scale, whose batches are sizes",fieldPath=".className"
// +kubebuilder:validation:XValidation:rule="has(self.revert) == has(oldSelf.revert)",message="is fixed once created",fieldPath=".revert"
// +kubebuilder:validation:XValidation:rule="self.action in ['Update', 'Rollback'] || !has(self.revert)",message="is for the actions Update and Rollback",fieldPath=".revert"
// +kubebuilder:validation:XValidation:rule="self.?override.orValue(false) || !oldSelf.?override.orValue(false)",message="cannot be withdrawn; pause or cancel the release instead",fieldPath=".override"
type BatchReleaseSpec struct {
	// action is what the release does: Update (roll out a new pod template), Rollback (roll out an earlier one),
	// Restart (replace pods without changing the template), Scale (change the number of replicas in steps) or
	// Create (create the workload with no pods, and scale it up in steps). It cannot be changed after creation.
	// Defaults to Update.
	// +kubebuilder:default=Update
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is fixed once created"
	// +optional
	Action Action `json:"action,omitempty"`

	// targets lists the workloads and the change to make to each. The list cannot be changed after creation.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is fixed once created"
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name && a.kind == b.kind && (has(a.cluster) ? has(b.cluster) && a.cluster == b.cluster : !has(b.cluster)) && (a.kind == 'CloneSet' || (has(a.apiVersion) && a.apiVersion != 'apps/v1') == (has(b.apiVersion) && b.apiVersion != 'apps/v1'))))",message="a target is listed twice"
	// +listType=atomic
	Targets []Target `json:"targets"`

	// strategy sets the batches, approval gates and checks, and what happens when a batch fails. Defaults to one
	// batch of all pods.
	// +kubebuilder:default={}
	// +optional
	Strategy Strategy `json:"strategy,omitzero"`

	// className names a ReleaseClass, which the release copies as it starts. The fields of strategy win over the
	// class's, and checks and notify are added to them. status.strategy shows the result, and strategy can then no
	// longer be edited. While the class is missing or invalid, the release waits.
	// +optional
	ClassName ObjectName `json:"className,omitempty"`

	// revert is Fast to leave out the gates, the bake times with their checks, and the interval, if the release turns
	// out to be a return to a recently released template. Any other release is not affected.
	// +optional
	Revert Revert `json:"revert,omitempty"`

	// approved opens every approval gate up to and including the one that it names. For example,
	// `{batch: 2, gate: Traffic}` opens all gates of batch 1, and the Start and Traffic gates of batch 2. To
	// approve the gate that is waiting now, copy status.waitingFor here. Setting it needs the RBAC verb approve on
	// batchreleases.
	// +optional
	Approved *Approval `json:"approved,omitempty"`

	// promote finishes the release without waiting for any more gates, bake times, checks, intervals or schedule.
	// The remaining batches still run in order, within the workload's maxUnavailable, and bad pods still fail
	// them. Setting it needs the RBAC verb approve on batchreleases. Under a required class it needs the verb override
	// too, and so it does while the release is frozen, when it also goes past the freeze.
	// +optional
	Promote bool `json:"promote,omitempty"`

	// override lets the release go on in spite of any freeze, as for a hotfix. Set before the start, it also lets the
	// fields of strategy win over those of a required class. Setting it needs the RBAC verb override on batchreleases,
	// is recorded in status.decisions, and cannot be withdrawn.
	// +optional
	Override bool `json:"override,omitempty"`

	// paused stops the release from replacing, adding or removing any more pods until it is false again. A bake
	// time that has started keeps running. A cancel still takes effect, and so does the rollback after a failed
	// batch.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// cancel ends the release early. Rollback starts a rollback at once, with no gates. Stop ends the release
	// where it is: the workload stays held for a later release, and new pods that never received traffic are
	// replaced by stable ones. A cancel cannot be withdrawn, but Rollback can be changed to Stop.
	// +optional
	Cancel CancelMode `json:"cancel,omitempty"`

	// retries is a counter: raise it, for example from 0 to 1, to try a failed batch again. The batch's bad pods
	// are replaced, and its deadline and checks start over.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	Retries int32 `json:"retries,omitempty"`

	// skip lists batches to accept if they fail or have already failed. With `[2]`, the release goes on after
	// batch 2 fails, and that batch's pods no longer count as bad. If the last batch is skipped, the pods that it
	// did not reach are replaced in the phase Finalizing, which then obeys paused, schedule and maxInFlight.
	// Setting it needs the RBAC verb approve on batchreleases, and under a required class the verb override too.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=1000000
	// +listType=set
	// +optional
	Skip []int32 `json:"skip,omitempty"`

	// preempt makes this release take over from any other that is running or queued on the same workloads. Those
	// end with the result Superseded.
	// +optional
	Preempt bool `json:"preempt,omitempty"`

	// deletionPolicy is what happens if the release is deleted before it has finished: Rollback or Stop, as for
	// cancel. Deleting a finished release changes no pod. Defaults to Rollback, or Stop for the action Scale.
	// +optional
	DeletionPolicy CancelMode `json:"deletionPolicy,omitempty"`

	// ttlSecondsAfterFinished deletes the release this many seconds after it has finished, for example 86400 for a
	// day. If it is not set, the release is not deleted for its age.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
}

// The rules below must compile on Kubernetes 1.30. Its CEL cannot compare two optional values, and gives a loop no
// index, so one rule counts to the most batches that there can be. It counts only if the batches have changed: every
// write of the status runs these rules too.

// BatchRelease makes one change, such as a new image, to one or more workloads, a batch of pods at a time.
// Like a Job, it runs once and then keeps its result.
//
// While it runs, Kiln holds each workload: the workload's own controller replaces only the pods that Kiln
// allows. A workload's stable template is the last pod template that was released to all of its pods. A
// rollback returns to it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=br,categories=kiln
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.status.summary.target`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.summary.state`
// +kubebuilder:printcolumn:name="Batch",type=string,JSONPath=`.status.summary.batch`
// +kubebuilder:printcolumn:name="Updated",type=string,JSONPath=`.status.summary.updated`
// +kubebuilder:printcolumn:name="Change",type=string,JSONPath=`.status.summary.change`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Action",type=string,JSONPath=`.spec.action`,priority=1
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`,priority=1
// +kubebuilder:printcolumn:name="Result",type=string,JSONPath=`.status.result`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.next[0].command`,priority=1
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:selectablefield:JSONPath=`.status.result`
// +kubebuilder:selectablefield:JSONPath=`.status.summary.state`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name must fit a label value: 63 characters at most"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.spec.strategy.batches) || has(self.spec.strategy.batches) && self.spec.strategy.batches == oldSelf.spec.strategy.batches || [0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99].all(i, i >= oldSelf.spec.strategy.batches.size() || (i >= oldSelf.?status.?begunBatches.orValue(0) && i >= oldSelf.spec.?approved.?batch.orValue(0)) || (has(self.spec.strategy.batches) && i < self.spec.strategy.batches.size() && self.spec.strategy.batches[i] == oldSelf.spec.strategy.batches[i]))",message="a batch that has begun or is approved cannot be changed",fieldPath=".spec.strategy.batches"
// +kubebuilder:validation:XValidation:rule="[oldSelf.?status.?begunBatches.orValue(0), oldSelf.spec.?approved.?batch.orValue(0)].max() <= oldSelf.spec.strategy.?batches.orValue([]).size() || (self.spec.strategy.?batches.orValue([]).size() == oldSelf.spec.strategy.?batches.orValue([]).size() && (has(oldSelf.spec.strategy.rest) ? has(self.spec.strategy.rest) && self.spec.strategy.rest == oldSelf.spec.strategy.rest : !has(self.spec.strategy.rest)))",message="the batches after the listed ones have begun or are approved, so rest cannot be changed and no batch can be added",fieldPath=".spec.strategy"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.?deferTraffic.hasValue() || (has(self.spec.strategy.deferTraffic) ? self.spec.strategy.deferTraffic in [oldSelf.status.deferTraffic, oldSelf.spec.strategy.?deferTraffic.orValue(oldSelf.status.deferTraffic)] : !has(oldSelf.spec.strategy.deferTraffic))",message="was settled when the release started",fieldPath=".spec.strategy.deferTraffic"
// +kubebuilder:validation:XValidation:rule="oldSelf.?status.?deferTraffic.orValue(true) || oldSelf.status.phase == 'Finished' || self.spec.strategy == oldSelf.spec.strategy || !(has(self.spec.strategy.batches) && self.spec.strategy.batches.exists(b, has(b.gates) && 'Traffic' in b.gates) || has(self.spec.strategy.rest) && has(self.spec.strategy.rest.gates) && 'Traffic' in self.spec.strategy.rest.gates)",message="a Traffic gate cannot be added to a release that started without deferTraffic",fieldPath=".spec.strategy"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.?strategy.hasValue() || oldSelf.status.phase == 'Finished' || self.spec.strategy == oldSelf.spec.strategy",message="is fixed, as the release runs with status.strategy; to change it, create another release",fieldPath=".spec.strategy"
type BatchRelease struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata. The name is used as a label value, so it has at most 63
	// characters.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what to change and in which batches. It also has the fields that approve, pause and cancel the
	// release while it runs.
	Spec BatchReleaseSpec `json:"spec"`

	// status says how far the release has got, and what it is waiting for.
	// +kubebuilder:default={}
	// +optional
	Status BatchReleaseStatus `json:"status,omitzero"`
}

// Finished reports whether the release has ended, which is final.
func (r *BatchRelease) Finished() bool { return r.Status.Phase == PhaseFinished }

// EffectiveStrategy is the strategy that the release runs with: status.strategy if there is one, and otherwise its own.
func (r *BatchRelease) EffectiveStrategy() *Strategy {
	return cmp.Or(r.Status.Strategy, &r.Spec.Strategy)
}

// EffectiveSpec is the spec with that strategy.
func (r *BatchRelease) EffectiveSpec() BatchReleaseSpec {
	spec := r.Spec
	spec.Strategy = *r.EffectiveStrategy()
	return spec
}

// Restored reports whether the release was ended because it came from a backup. It then tells nothing of its targets.
func (r *BatchRelease) Restored() bool {
	return r.Status.Ending != nil && r.Status.Ending.Reason == ReasonRestored
}

// BatchReleaseList is a list of BatchReleases.
//
// +kubebuilder:object:root=true
type BatchReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []BatchRelease `json:"items"`
}
