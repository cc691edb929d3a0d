// Package v1alpha1 is the release.kiln.dev API: BatchRelease and ReleasePolicy, and the cluster-wide ReleaseClass,
// ClusterReleasePolicy and ReleaseFreeze.
//
// +kubebuilder:object:generate=true
// +groupName=release.kiln.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion names this API.
	GroupVersion = schema.GroupVersion{Group: "release.kiln.dev", Version: "v1alpha1"}

	// SchemeBuilder registers this API's types.
	SchemeBuilder = runtime.NewSchemeBuilder(func(s *runtime.Scheme) error {
		s.AddKnownTypes(GroupVersion, &BatchRelease{}, &BatchReleaseList{}, &ReleasePolicy{}, &ReleasePolicyList{},
			&ReleaseClass{}, &ReleaseClassList{}, &ClusterReleasePolicy{}, &ClusterReleasePolicyList{}, &ReleaseFreeze{}, &ReleaseFreezeList{})
		metav1.AddToGroupVersion(s, GroupVersion)
		return nil
	})

	// AddToScheme adds this API's types to a scheme.
	AddToScheme = SchemeBuilder.AddToScheme
)
