package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReleaseClassSpec is the strategy that a class gives to releases.
//
// +kubebuilder:validation:XValidation:rule="!has(self.strategy.batches) || self.strategy.batches.all(b, !has(b.targets))",message="a class is for any workload, so its batches cannot name targets",fieldPath=".strategy.batches"
// +kubebuilder:validation:XValidation:rule="!has(self.strategy.routing) || !has(self.strategy.routing.service) && !has(self.strategy.routing.routes)",message="a class is for any workload, so it cannot name a Service or routes; routing: {} takes the Service with the workload's name",fieldPath=".strategy.routing"
type ReleaseClassSpec struct {
	// strategy sets the batches, approval gates and checks of the releases that use the class. The Secrets and
	// CronJobs that it names are in Kiln's own namespace. An edit applies to later releases only.
	Strategy Strategy `json:"strategy"`
}

// ReleaseClassStatus says whether a class can be used.
type ReleaseClassStatus struct {
	// observedGeneration is the metadata.generation that this status describes. It is -1 until the operator has
	// seen the class.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// message sums up the strategy, or says what is wrong with it.
	// +optional
	Message Message `json:"message,omitempty"`

	// conditions has Ready, Reconciling and Stalled. Ready is true if the strategy is valid, and the Secrets and
	// CronJobs that it names exist.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ReleaseClass is a strategy that releases and policies in any namespace can use, by giving its name in
// spec.className. They need no rights on what it names: those of its author are checked instead.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=kiln
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Style",type=string,JSONPath=`.spec.strategy.style`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.message`
type ReleaseClass struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec has the strategy.
	Spec ReleaseClassSpec `json:"spec"`

	// status says whether the class can be used.
	// +kubebuilder:default={}
	// +optional
	Status ReleaseClassStatus `json:"status,omitzero"`
}

// ReleaseClassList is a list of ReleaseClasses.
//
// +kubebuilder:object:root=true
type ReleaseClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ReleaseClass `json:"items"`
}

// AppliedClass says which class a release has copied into its status.strategy.
type AppliedClass struct {
	// name is the name of the ReleaseClass.
	Name ObjectName `json:"name"`

	// generation is the metadata.generation that the class had.
	// +optional
	Generation int64 `json:"generation,omitempty"`

	// requiredBy names the ClusterReleasePolicy that requires the class, if one does. To promote the release or to
	// skip a batch then needs the RBAC verb override on batchreleases.
	// +optional
	RequiredBy Word `json:"requiredBy,omitempty"`

	// checks names the checks that come from the class. Their Secrets and CronJobs are in Kiln's namespace.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Checks []Word `json:"checks,omitempty"`

	// receivers names the entries of notify that come from the class. Their Secrets are in Kiln's namespace.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Receivers []Word `json:"receivers,omitempty"`
}

// PolicyClass is a policy's class as it is now. It shows the class to those who may read only their own namespace.
type PolicyClass struct {
	// name is the name of the ReleaseClass.
	Name ObjectName `json:"name"`

	// strategy is the class's spec.strategy.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Strategy Strategy `json:"strategy"`
}
