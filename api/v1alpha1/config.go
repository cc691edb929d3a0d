package v1alpha1

import (
	"slices"
	"strings"
)

// The keys by which config goes out with the pods.
const (
	// LabelConfig is on a pod template that uses copies, and so on its pods. It is the hash of AnnotationConfigCopies.
	LabelConfig = "kiln.dev/config"
	// AnnotationConfigCopies is beside it, and names the copies: configmap/app=app-kiln-1f2e3d4c5b,secret/db=db-kiln-0a9b8c7d6e.
	AnnotationConfigCopies = "kiln.dev/config-copies"
	// ConfigVolumePrefix and that hash name an empty volume in the template of an OpenKruise workload. Kruise would carry
	// out a change of metadata alone in place, and the pod would keep the copies that it has.
	ConfigVolumePrefix = "kiln-config-"
	// LabelHasConfigCopies is "true" on a workload for as long as it has copies.
	LabelHasConfigCopies = "kiln.dev/has-config-copies"
	// LabelCopyFor is on a copy, and is a hash of its workload's kind and name.
	LabelCopyFor = "kiln.dev/copy-for"
	// AnnotationCopyOf is on a copy, and is the name of the original.
	AnnotationCopyOf = "kiln.dev/copy-of"
	// AnnotationConfigSeen is on the saved stable template. It has the form of AnnotationConfigCopies, and stands for the
	// content that the template was last given. After going back, only other content is released.
	AnnotationConfigSeen = "kiln.dev/config-seen"
)

// MaxConfigCopies is the most ConfigMaps and Secrets that are copied for one pod template.
const MaxConfigCopies = 64

// NamePattern is a name, or the start of one followed by `*`.
//
// +kubebuilder:validation:MaxLength=254
// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*\*?|\*)$`
type NamePattern string

// Matches reports whether a name fits.
func (p NamePattern) Matches(name string) bool {
	if prefix, open := strings.CutSuffix(string(p), "*"); open {
		return strings.HasPrefix(name, prefix)
	}
	return name == string(p)
}

// Config says which ConfigMaps and Secrets are released with the pods.
type Config struct {
	// exclude names the ConfigMaps that stay live, so that a change of them reaches every pod at once. A name may end in
	// `*`. kube-root-ca.crt and openshift-service-ca.crt always stay live.
	// +kubebuilder:validation:MaxItems=64
	// +listType=set
	// +optional
	Exclude []NamePattern `json:"exclude,omitempty"`

	// secrets names the Secrets to release too. A name may end in `*`. Defaults to none, since a rotated password should
	// not be rolled back. It needs the chart value rbac.copySecrets.
	// +kubebuilder:validation:MaxItems=16
	// +listType=set
	// +optional
	Secrets []NamePattern `json:"secrets,omitempty"`
}

// CoversConfigMap reports whether a ConfigMap is copied. With no Config, none is.
func (c *Config) CoversConfigMap(name string) bool {
	// The cluster rotates these, and gives them to pods whatever their template.
	return c != nil && name != "kube-root-ca.crt" && name != "openshift-service-ca.crt" && !anyMatches(c.Exclude, name)
}

// CoversSecret is CoversConfigMap for a Secret.
func (c *Config) CoversSecret(name string) bool { return c != nil && anyMatches(c.Secrets, name) }

func anyMatches(patterns []NamePattern, name string) bool {
	return slices.ContainsFunc(patterns, func(p NamePattern) bool { return p.Matches(name) })
}
