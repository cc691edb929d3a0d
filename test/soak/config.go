package soak

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

const configName = "settings"

func (s *story) changeConfig(ctx context.Context) error {
	s.configs++
	s.note("give the ConfigMap the value %d", s.configs)
	s.deeds.configChanged = true
	original := &corev1.ConfigMap{ObjectMeta: s.meta(configName)}
	return s.put(ctx, original, func() { original.Data = map[string]string{"value": fmt.Sprint(s.configs)} })
}

// withoutConfigMarks is a template as it is in the user's manifest.
func withoutConfigMarks(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	delete(template.Labels, api.LabelConfig)
	delete(template.Annotations, api.AnnotationConfigCopies)
	template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return strings.HasPrefix(v.Name, "kiln-config-") })
	return template
}

// checkConfig expects that every pod could start again with the copy that its template names, and that no copy ever
// has other content. If fresh, the pods of a workload that is not held must have the ConfigMap's present content.
func (s *story) checkConfig(ctx context.Context, fresh bool) error {
	var all corev1.ConfigMapList
	if err := s.call(ctx, func() error { return s.client.List(ctx, &all, client.InNamespace(s.namespace)) }); err != nil {
		return err
	}
	values := map[string]string{}
	for _, c := range all.Items {
		if was, known := s.copies[c.Name]; known && c.Name != configName && was != c.Data["value"] {
			return s.broke(1, "the copy %s went from %s to %s", c.Name, was, c.Data["value"])
		}
		values[c.Name] = c.Data["value"]
	}
	maps.Copy(s.copies, values)
	for _, w := range s.existing() {
		for _, pod := range s.pods(w) {
			name, copies := pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name, pod.Annotations[api.AnnotationConfigCopies]
			switch {
			case copies != "" && copies != "configmap/"+configName+"="+name:
				return s.broke(1, "pod %s reads %s, where its template names %s", pod.Name, name, copies)
			case values[name] == "":
				return s.broke(3, "pod %s reads %s, which is gone", pod.Name, name)
			case fresh && !s.midway(w) && values[name] != values[configName] && !s.deeds.wasDown[pod.Spec.NodeName]:
				return s.broke(7, "pod %s has the value %s, although %s was released", pod.Name, values[name], values[configName])
			}
		}
	}
	return nil
}
