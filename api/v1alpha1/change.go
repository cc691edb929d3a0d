package v1alpha1

// The size limits of a Change.
const (
	MaxChangedImages    = 8
	MaxChangedPaths     = 12
	MaxChangeTextLength = 256
)

// ChangeText is an image, a path or a change cause. One that is too long is cut.
//
// +kubebuilder:validation:MaxLength=256
type ChangeText = string

// Change sums up how a new pod template differs from the stable one. It has no values other than images, since
// those of environment variables may be secret. `kubectl kiln diff` shows the change in full.
type Change struct {
	// fromRevision is the hash of the template that the new one is compared with. That is the stable template, unless
	// the release returns to it; then it is the template that is being taken back.
	// +optional
	FromRevision Word `json:"fromRevision,omitempty"`

	// images lists the first eight containers whose image differs.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Images []ImageChange `json:"images,omitempty"`

	// paths lists the first twelve other fields that differ, such as `spec.containers[app].env[MODE]`. The keys of
	// config that is released with the pods come first, such as `configmap/app[timeout]`.
	// +kubebuilder:validation:MaxItems=12
	// +listType=atomic
	// +optional
	Paths []ChangeText `json:"paths,omitempty"`

	// omitted is how many more images and fields differ than are listed.
	// +optional
	Omitted int32 `json:"omitted,omitempty"`

	// cause is the annotation kubernetes.io/change-cause of the release, or else the one that came with the workload's
	// template. One that is left from an earlier change of the workload is not shown.
	// +optional
	Cause ChangeText `json:"cause,omitempty"`
}

// ImageChange is the old and the new image of a container.
type ImageChange struct {
	// container is the name of the container or init container.
	Container Word `json:"container"`

	// old is its image in the template of fromRevision. It is empty if the container is new.
	// +optional
	Old ChangeText `json:"old,omitempty"`

	// new is its image in the new template. It is empty if the container is removed.
	// +optional
	New ChangeText `json:"new,omitempty"`
}
