package source

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Metadata is an object's metadata.
type Metadata struct {
	Name, Namespace Value[string]
	Labels          Value[map[string]string]
	Annotations     Map[Value[string]]
	Finalizers      List[Value[string]]
	OwnerReferences List[Value[metav1.OwnerReference]]

	// These are written by the API server, and never read.
	UID                                                                     Value[struct{}] `json:"uid"`
	ResourceVersion, Generation, CreationTimestamp, ManagedFields, SelfLink Value[struct{}]
}

// records are the annotations in which a client or a controller keeps its own state.
var records = []string{
	corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", "rollout.argoproj.io/revision",
	"rollout.argoproj.io/workload-generation", "rollouts.kruise.io/hash",
}

// toolDomains are those of the annotations and finalizers that only the other tools act on.
var toolDomains = []string{"rollout.argoproj.io", "notifications.argoproj.io", "flagger.app", "rollouts.kruise.io", "triton.io"}

func ofTool(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return slices.ContainsFunc(toolDomains, func(tool string) bool { return domain == tool || strings.HasSuffix(domain, "."+tool) })
}

// Carry returns the metadata for an object that takes this one's place. It leaves out what the API server and the
// controllers wrote. An annotation that steers the other tool is a loss, unless Annotation has been asked for it.
func (m Metadata) Carry() metav1.ObjectMeta {
	for _, written := range []Place{m.UID.Place, m.ResourceVersion.Place, m.Generation.Place, m.CreationTimestamp.Place, m.ManagedFields.Place, m.SelfLink.Place} {
		written.Skip()
	}
	m.Namespace.Get()
	meta := metav1.ObjectMeta{Name: m.Name.Get(), Namespace: m.Name.node.object.Namespace, Labels: m.Labels.Get()}
	if len(validation.IsDNS1123Subdomain(meta.Name)) > 0 {
		m.Name.Refuse("%q is not the name of an object", meta.Name)
	}
	for _, a := range m.Annotations.Entries {
		switch {
		case slices.Contains(records, a.Key):
			a.Value.Skip()
		case strings.HasPrefix(a.Key, "notifications.argoproj.io/"):
			a.Value.Lose("Kiln needs the receiver's URL in a Secret; add it to strategy.notify")
		case !ofTool(a.Key):
			metav1.SetMetaDataAnnotation(&meta, a.Key, a.Value.Get())
		}
	}
	for _, finalizer := range m.Finalizers.Items {
		if !ofTool(finalizer.Get()) {
			finalizer.Lose("is not copied, since its controller may not know the new object")
		}
	}
	for _, owner := range m.OwnerReferences.Items {
		if ref := owner.Get(); !ofTool(ref.APIVersion) {
			owner.Lose("%s %s manages this object, and would create it again; make the change there", ref.Kind, ref.Name)
		}
	}
	return meta
}

// Annotation accounts for an annotation, and returns its value.
func (m Metadata) Annotation(key string) string {
	for _, a := range m.Annotations.Entries {
		if a.Key == key {
			return a.Value.Get()
		}
	}
	return ""
}
