package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ManagedPolicyPrefix goes before the name of a ClusterReleasePolicy, to name the ReleasePolicy that it keeps in each namespace.
const ManagedPolicyPrefix = "cluster-"

// MaxListedNamespaces is the most entries in a ClusterReleasePolicy's status.policies.
const MaxListedNamespaces = 50

// ClusterReleasePolicySpec selects workloads in many namespaces, and gives them a class.
type ClusterReleasePolicySpec struct {
	// className names the ReleaseClass that says how changes are rolled out. While it is missing or invalid, changes
	// are held and not released.
	ClassName ObjectName `json:"className"`

	// namespaceSelector selects namespaces by their labels. `{}` selects all, kube-system and Kiln's own too.
	NamespaceSelector Selector `json:"namespaceSelector"`

	// selector selects workloads of every supported kind in those namespaces by their labels. Defaults to all.
	// +optional
	Selector *Selector `json:"selector,omitempty"`

	// required gives the class to every release of these workloads, also to one that a person creates, and takes the
	// workloads from any other policy. Getting around that needs the RBAC verb override on batchreleases. Without it,
	// a namespace's own ReleasePolicy wins.
	// +optional
	Required bool `json:"required,omitempty"`

	// revert is Fast to send a return to a recently released template past gates and bakes, as in a ReleasePolicy.
	// +optional
	Revert Revert `json:"revert,omitempty"`
}

// Covers reports whether the policy selects a workload, given the labels of its namespace and its own.
func (s *ClusterReleasePolicySpec) Covers(namespace, workload map[string]string) bool {
	return s.NamespaceSelector.Matches(namespace) && s.Selector.matchesOrNil(workload)
}

// ClusterReleasePolicyStatus sums up the ReleasePolicies that a ClusterReleasePolicy keeps.
type ClusterReleasePolicyStatus struct {
	// observedGeneration is the metadata.generation that this status describes. It is -1 until the operator has
	// seen the policy.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// message says in one sentence what is covered, or what is wrong and where.
	// +optional
	Message Message `json:"message,omitempty"`

	// namespaces is how many namespaces match, of those that Kiln works in.
	// +optional
	Namespaces int32 `json:"namespaces"`

	// watched is how many workloads are protected in them.
	// +optional
	Watched int32 `json:"watched"`

	// releasing is in how many namespaces a change is on its way, with nothing stalled and nobody awaited.
	// +optional
	Releasing int32 `json:"releasing"`

	// waiting is in how many namespaces a change waits for a person or a freeze, with nothing stalled.
	// +optional
	Waiting int32 `json:"waiting"`

	// stalled is in how many namespaces the ReleasePolicy is Stalled, or could not be created.
	// +optional
	Stalled int32 `json:"stalled"`

	// policies lists up to 50 namespaces whose ReleasePolicy is not Ready or has a warning, the most serious first.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	Policies []ManagedPolicyStatus `json:"policies,omitempty"`

	// conditions has Ready, Reconciling and Stalled. Ready is true while the class can be used and every matching
	// workload is watched. A team's release does not change that, even if it fails. Misconfigured is there as well
	// while the class does not suit some workload.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ManagedPolicyStatus is the state of the ReleasePolicy that a ClusterReleasePolicy keeps in one namespace.
type ManagedPolicyStatus struct {
	// namespace is the name of the namespace.
	Namespace Word `json:"namespace"`

	// state is one word for the most serious thing about the ReleasePolicy, such as AwaitingApproval or Rejected.
	State Word `json:"state"`

	// message is that of the ReleasePolicy, unless it is only releasing.
	// +optional
	Message Message `json:"message,omitempty"`
}

// ClusterReleasePolicy rolls out every change to the workloads of many namespaces in batches, as one class says.
// It keeps a ReleasePolicy named cluster-NAME in each matching namespace, and sums up their state.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=crp,categories=kiln
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Class",type=string,JSONPath=`.spec.className`
// +kubebuilder:printcolumn:name="Required",type=boolean,JSONPath=`.spec.required`
// +kubebuilder:printcolumn:name="Namespaces",type=integer,JSONPath=`.status.namespaces`
// +kubebuilder:printcolumn:name="Watched",type=integer,JSONPath=`.status.watched`
// +kubebuilder:printcolumn:name="Releasing",type=integer,JSONPath=`.status.releasing`
// +kubebuilder:printcolumn:name="Waiting",type=integer,JSONPath=`.status.waiting`
// +kubebuilder:printcolumn:name="Stalled",type=integer,JSONPath=`.status.stalled`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 55",message="metadata.name has 55 characters at most, as cluster-NAME must fit a label value"
type ClusterReleasePolicy struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata. The name has at most 55 characters. The labels are copied to the
	// ReleasePolicies, apart from those by which deployment tools prune.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec selects the workloads and names their class.
	Spec ClusterReleasePolicySpec `json:"spec"`

	// status sums up the ReleasePolicies.
	// +kubebuilder:default={}
	// +optional
	Status ClusterReleasePolicyStatus `json:"status,omitzero"`
}

// ClusterReleasePolicyList is a list of ClusterReleasePolicies.
//
// +kubebuilder:object:root=true
type ClusterReleasePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ClusterReleasePolicy `json:"items"`
}

// ManagedBy names the ClusterReleasePolicy that keeps a policy, or is empty. A copy under another name is its author's.
func (p *ReleasePolicy) ManagedBy() string {
	if name, prefixed := strings.CutPrefix(p.Name, ManagedPolicyPrefix); prefixed && p.Labels[LabelClusterPolicy] == name {
		return name
	}
	return ""
}

// Required reports whether a policy is kept by a ClusterReleasePolicy that is required.
func (p *ReleasePolicy) Required() bool {
	return p.ManagedBy() != "" && p.Labels[LabelRequired] == "true"
}
