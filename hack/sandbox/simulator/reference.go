package simulator

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// A Reference is a Secret or ConfigMap without which a container cannot start.
type Reference struct {
	// Kind is "secret" or "configmap", as a kubelet's messages have it.
	Kind, Name string
	// Container takes variables from it. It is empty for a volume, which every container waits for.
	Container string
}

// References lists what a pod's volumes and variables need, leaving out what is optional.
func References(pod *corev1.Pod) (references []Reference) {
	add := func(kind, name, container string, optional *bool) {
		if !ptr.Deref(optional, false) {
			references = append(references, Reference{kind, name, container})
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			add("secret", volume.Secret.SecretName, "", volume.Secret.Optional)
		}
		if volume.ConfigMap != nil {
			add("configmap", volume.ConfigMap.Name, "", volume.ConfigMap.Optional)
		}
	}
	for _, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, from := range spec.EnvFrom {
			if from.SecretRef != nil {
				add("secret", from.SecretRef.Name, spec.Name, from.SecretRef.Optional)
			}
			if from.ConfigMapRef != nil {
				add("configmap", from.ConfigMapRef.Name, spec.Name, from.ConfigMapRef.Optional)
			}
		}
		for _, variable := range spec.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if from.SecretKeyRef != nil {
				add("secret", from.SecretKeyRef.Name, spec.Name, from.SecretKeyRef.Optional)
			}
			if from.ConfigMapKeyRef != nil {
				add("configmap", from.ConfigMapKeyRef.Name, spec.Name, from.ConfigMapKeyRef.Optional)
			}
		}
	}
	return references
}

// waitsFor is the state of a container that misses something, or nil. A kubelet names a missing volume only in an event.
func waitsFor(missing []Reference, container string) *corev1.ContainerStateWaiting {
	for _, reference := range missing {
		switch reference.Container {
		case "":
			return waiting("ContainerCreating", "")
		case container:
			return waiting("CreateContainerConfigError", fmt.Sprintf("%s %q not found", reference.Kind, reference.Name))
		}
	}
	return nil
}
