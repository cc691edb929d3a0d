package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AnnotationRevisions is on a release that a policy created. It lists, separated by commas, the revision that
// each target had then. If a target has another revision when the release would start, the release is
// superseded.
const AnnotationRevisions = "kiln.dev/revisions"

// ReleasePolicySpec selects workloads and says how changes to them are rolled out.
//
// +kubebuilder:validation:XValidation:rule="has(self.targets) != has(self.selector)",message="give either targets or selector"
// +kubebuilder:validation:XValidation:rule="has(self.strategy.routing) || !has(self.targets) || self.targets.all(t, !has(t.service))",message="service needs strategy.routing, which may be {}",fieldPath=".targets"
// +kubebuilder:validation:XValidation:rule="!has(self.strategy.routing) || !has(self.strategy.routing.service) || !has(self.targets) || self.targets.size() == 1 && !has(self.targets[0].service)",message="is for a single target; otherwise give targets[].service alone",fieldPath=".strategy.routing.service"
type ReleasePolicySpec struct {
	// targets lists workloads in this namespace by name. Changes to several of them that arrive together go into
	// one release. A target cannot have cluster: create a policy in that cluster instead. Set either targets or
	// selector.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name && a.kind == b.kind && (has(a.cluster) ? has(b.cluster) && a.cluster == b.cluster : !has(b.cluster)) && (a.kind == 'CloneSet' || (has(a.apiVersion) && a.apiVersion != 'apps/v1') == (has(b.apiVersion) && b.apiVersion != 'apps/v1'))))",message="a target is listed twice"
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.cluster))",message="a policy watches its own cluster only; create one in the other cluster, or use a BatchRelease"
	// +listType=atomic
	// +optional
	Targets []TargetRef `json:"targets,omitempty"`

	// selector selects workloads of every supported kind in this namespace by their labels. Each gets releases of
	// its own. `{}` selects all of them. Kiln's canary Deployments are never selected. Set either targets or
	// selector.
	// +optional
	Selector *Selector `json:"selector,omitempty"`

	// strategy sets the batches, approval gates and checks of the releases that the policy creates. An edit
	// applies to later releases only; to change a running release, edit that release. Defaults to one batch of all
	// pods.
	// +kubebuilder:default={}
	// +optional
	Strategy Strategy `json:"strategy,omitzero"`

	// className names a ReleaseClass for those releases. The fields of strategy win over the class's, and checks and
	// notify are added to them. While the class is missing or invalid, changes are held and not released.
	// +optional
	ClassName ObjectName `json:"className,omitempty"`

	// config has a change of a ConfigMap go out in batches too, and go back with the pods. `{}` covers every ConfigMap that
	// the pod templates refer to. Kiln gives each pod immutable copies, and never changes the originals. Adding or removing
	// this field costs one release of each workload that refers to any.
	// +optional
	Config *Config `json:"config,omitempty"`

	// suspend holds changes and creates no release, until it is false again. Releases that exist go on.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// revert is Fast to send a return to a recently released template past gates, bake times with their checks, and
	// the interval. Recent are the three templates before the stable one, and not one that was itself reverted. With or
	// without it, no schedule or freeze delays such a return.
	// +optional
	Revert Revert `json:"revert,omitempty"`

	// historyLimit is how many finished releases to keep. Older ones are deleted, except any that the policy's
	// status still refers to. Defaults to 10.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	HistoryLimit *int32 `json:"historyLimit,omitempty"`

	// syncToken is any text. When it changes, the policy reads its workloads again before it reports a status. In
	// a Helm chart, set it to `{{ .Release.Revision }}`, so that `helm upgrade --wait` waits for this upgrade's
	// release and does not see the Ready condition of the previous one.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	SyncToken string `json:"syncToken,omitempty"`
}

// ReleasePolicy rolls out every change to the pod templates of some workloads in batches. You keep changing
// the workloads with kubectl, Helm, Argo CD or Flux. Kiln holds each change, so that the workload's own
// controller does not roll it out, and the policy creates a BatchRelease for it, as a CronJob creates Jobs.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=rp,categories=kiln
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Watched",type=integer,JSONPath=`.status.watched`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.summary.state`
// +kubebuilder:printcolumn:name="Workload",type=string,JSONPath=`.status.summary.workload`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name must fit a label value: 63 characters at most"
type ReleasePolicy struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata. The name is used as a label value, so it has at most 63
	// characters.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec selects the workloads and says how changes to them are rolled out.
	Spec ReleasePolicySpec `json:"spec"`

	// status says which workloads have a change in progress or need attention.
	// +kubebuilder:default={}
	// +optional
	Status ReleasePolicyStatus `json:"status,omitzero"`
}

// ReleasePolicyList is a list of ReleasePolicies.
//
// +kubebuilder:object:root=true
type ReleasePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ReleasePolicy `json:"items"`
}
