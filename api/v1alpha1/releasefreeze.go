package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionActive is true on a freeze while it stops releases.
const ConditionActive = "Active"

// The reasons of a freeze's conditions.
const (
	ReasonActive         = "Active"
	ReasonScheduled      = "Scheduled"
	ReasonEnded          = "Ended"
	ReasonInvalidWindows = "InvalidWindows"
)

// ReleaseFreezeSpec says which releases to stop, when and why.
//
// +kubebuilder:validation:XValidation:rule="!has(self.windows) || !has(self.from) && !has(self.until)",message="give either windows, or from and until"
// +kubebuilder:validation:XValidation:rule="!has(self.from) || !has(self.until) || self.from < self.until",message="must be later than from",fieldPath=".until"
type ReleaseFreezeSpec struct {
	// reason is why releases are stopped. Each of them shows it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason"`

	// namespaceSelector selects namespaces by their labels. Defaults to all.
	// +optional
	NamespaceSelector *Selector `json:"namespaceSelector,omitempty"`

	// selector selects workloads in those namespaces by their labels. A release is stopped if one of its workloads
	// matches. Defaults to all.
	// +optional
	Selector *Selector `json:"selector,omitempty"`

	// from is when the freeze begins, such as 2030-12-23T17:00:00+01:00. Defaults to at once.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[-0-9]{10}T[0-9:]{8}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +optional
	From *metav1.Time `json:"from,omitempty"`

	// until is when the freeze ends. Without it and without windows, the freeze lasts until it is deleted.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[-0-9]{10}T[0-9:]{8}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// windows lists recurring times in which releases are stopped. For example, `{cron: 0 15 * * FRI, duration: 65h}`
	// is every weekend. If one cannot be read, the freeze stops releases at all times until that is corrected.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`
}

// InNamespace reports whether the freeze selects a namespace with some labels.
func (s *ReleaseFreezeSpec) InNamespace(labels map[string]string) bool {
	return s.NamespaceSelector.matchesOrNil(labels)
}

// Covers reports whether the freeze selects a workload, given the labels of its namespace and its own.
func (s *ReleaseFreezeSpec) Covers(namespace, workload map[string]string) bool {
	return s.InNamespace(namespace) && s.Selector.matchesOrNil(workload)
}

// ReleaseFreezeStatus says whether a freeze stops releases now.
type ReleaseFreezeStatus struct {
	// observedGeneration is the metadata.generation that this status describes. It is -1 until the operator has
	// seen the freeze.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// message says in one sentence where and when releases are stopped, or what is wrong.
	// +optional
	Message Message `json:"message,omitempty"`

	// namespaces is how many namespaces match.
	// +optional
	Namespaces int32 `json:"namespaces"`

	// from is when the freeze next begins. It is absent while it is active, and once it has ended.
	// +optional
	From *metav1.Time `json:"from,omitempty"`

	// until is when the present or the next freeze ends. It is absent if that has no end.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// conditions has Ready, Reconciling, Stalled and Active. Ready is true unless the windows cannot be read. Active is
	// true while releases are stopped. The reason of each is Active, Scheduled, Ended or InvalidWindows.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ReleaseFreeze stops releases from moving pods forward, as over a holiday or in an incident. Running releases stop
// where they are. It never delays a rollback, or a return to a recently released template.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=freeze,categories=kiln
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].reason`
// +kubebuilder:printcolumn:name="Namespaces",type=integer,JSONPath=`.status.namespaces`
// +kubebuilder:printcolumn:name="From",type=string,JSONPath=`.status.from`
// +kubebuilder:printcolumn:name="Until",type=string,JSONPath=`.status.until`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.message`,priority=1
type ReleaseFreeze struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says which releases to stop, when and why.
	Spec ReleaseFreezeSpec `json:"spec"`

	// status says whether the freeze stops releases now.
	// +kubebuilder:default={}
	// +optional
	Status ReleaseFreezeStatus `json:"status,omitzero"`
}

// ReleaseFreezeList is a list of ReleaseFreezes.
//
// +kubebuilder:object:root=true
type ReleaseFreezeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ReleaseFreeze `json:"items"`
}

// ActiveFreeze is the freeze that stops a release. Of several, it is the one that ends last.
type ActiveFreeze struct {
	// name is the name of the ReleaseFreeze.
	Name ObjectName `json:"name"`

	// reason is why releases are stopped.
	Reason Message `json:"reason"`

	// until is when it ends. It is absent if it lasts until it is deleted or changed.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}
