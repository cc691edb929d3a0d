package admission_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/admission/rule"
)

const (
	configFile     = "config/admission/policies/config.yaml"
	keepConfigFile = "config/admission/policies/keep-config.yaml"
)

// some makes a list of up to three.
func (g generator) some(item func() any) (items list) {
	for range g.IntN(4) {
		items = append(items, item())
	}
	return items
}

func (g generator) pod() *unstructured.Unstructured {
	source := func(nameField string, fields ...any) any {
		return object{g.oneOf(fields...).(string): object{nameField: g.oneOf("a", "b", "c", "")}}
	}
	volume := func() any {
		projected := object{"projected": object{"sources": g.some(func() any { return source("name", "configMap", "secret") })}}
		return g.oneOf(source("name", "configMap"), source("secretName", "secret"), projected, object{"emptyDir": object{}})
	}
	container := func() any {
		return object{
			"env": g.some(func() any {
				return g.oneOf(object{"value": "a"}, object{"valueFrom": source("name", "configMapKeyRef", "secretKeyRef")})
			}),
			"envFrom": g.some(func() any { return source("name", "configMapRef", "secretRef") }),
		}
	}
	pod := &unstructured.Unstructured{Object: object{"spec": object{"volumes": g.some(volume), "initContainers": g.some(container), "containers": list{container()}}}}
	pod.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
	g.change(pod, []field{annotation(api.AnnotationConfigCopies,
		"", "configmap/a=a1", "configmap/a=a1,configmap/b=b1,secret/a=a2", "secret/c=,secret/c=c1,secret/b=b1,secret/b=b2", "configmap/=x,nonsense,=,pod/a=b")}, 90)
	return pod
}

func TestBothFormsOfTheConfigRuleAgree(t *testing.T) {
	config, g := loadPolicy(t, configFile), generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	for range *writes {
		agree(t, config, rule.Write{Object: asStored(t, g.pod())}, nil, rule.Config)
	}
}

func TestTheConfigRuleCanAffordALargePod(t *testing.T) {
	var entries []string
	for i := range api.MaxConfigCopies {
		entries = append(entries, fmt.Sprintf("configmap/%0200d=%0200[1]d-copy", i))
	}
	var variables list
	for i := range 1000 {
		variables = append(variables, object{"name": fmt.Sprint("v", i), "valueFrom": object{"configMapKeyRef": object{"name": fmt.Sprintf("%0200d", i%len(entries))}}})
	}
	pod := &unstructured.Unstructured{Object: object{"apiVersion": "v1", "kind": "Pod", "spec": object{"containers": list{object{"env": variables}}}}}
	pod.SetAnnotations(map[string]string{api.AnnotationConfigCopies: strings.Join(entries, ",")})
	stored := agree(t, loadPolicy(t, configFile), rule.Write{Object: pod}, nil, rule.Config)
	NewWithT(t).Expect(strings.Count(fmt.Sprint(stored.Object["spec"]), "-copy")).To(Equal(1000))
}

func inTemplate(values list, path ...string) field {
	return field{append([]string{"spec", "template"}, path...), values}
}

func configVolume(hash string) object {
	return object{"name": api.ConfigVolumePrefix + hash, "downwardAPI": object{"defaultMode": int64(0o644)}}
}

func TestBothFormsOfTheKeepConfigRuleAgree(t *testing.T) {
	keep, own := loadPolicy(t, keepConfigFile), object{"name": "own"}
	fields := []field{
		label(api.LabelHold, nil, "watching", "held", "off"), label(api.LabelHasConfigCopies, nil, "true"),
		inTemplate(list{nil, "one", "one", "two"}, "metadata", "labels", api.LabelConfig),
		inTemplate(list{nil, "configmap/a=1", "configmap/a=2"}, "metadata", "annotations", api.AnnotationConfigCopies),
		inTemplate(list{nil, "x"}, "metadata", "annotations", "own"),
		inTemplate(list{nil, list{own}, list{configVolume("one")}, list{own, configVolume("one")}, list{configVolume("two"), own, configVolume("one")}}, "spec", "volumes"),
		inTemplate(list{list{object{"name": "app", "image": "app:1"}}, list{object{"name": "app", "image": "app:2"}}}, "spec", "containers"),
	}
	forEachKind(t, func(t *testing.T, g generator) {
		for range *writes / 4 {
			w := rule.Write{Old: g.plain(), FieldManager: g.oneOf(api.FieldManager, "person", "person").(string)}
			g.change(w.Old, fields, 90)
			w.Object = w.Old.DeepCopy()
			g.change(w.Object, fields, 25)
			w.Old, w.Object = asStored(t, w.Old), asStored(t, w.Object)
			agree(t, keep, w, nil, rule.KeepConfig)
		}
	})
}

// An API server runs policies in any order, and then once more.
func TestAManifestWithoutTheCopiesIsNoChangeInEitherOrder(t *testing.T) {
	hold, keep := loadPolicy(t, holdFile), loadPolicy(t, keepConfigFile)
	forEachKind(t, func(t *testing.T, g generator) {
		manifest := g.plain()
		set(manifest, "RollingUpdate", "spec", "updateStrategy", "type")
		set(manifest, int64(0), "spec", "updateStrategy", "rollingUpdate", "partition")
		if g.kind.Kind == "CloneSet" && g.kind.Version == "v1alpha1" {
			set(manifest, object{"partition": int64(0)}, "spec", "updateStrategy")
		}
		stored := manifest.DeepCopy()
		stored.SetLabels(map[string]string{api.LabelHold: "watching", api.LabelPolicy: "p", api.LabelHasConfigCopies: "true"})
		set(stored, object{"labels": object{api.LabelConfig: "one"}, "annotations": object{api.AnnotationConfigCopies: "configmap/a=1"}}, "spec", "template", "metadata")
		if g.kind.Group == api.GroupKruise {
			set(stored, list{configVolume("one")}, "spec", "template", "spec", "volumes")
		}
		for _, order := range [][]policy{{keep, hold, keep, hold}, {hold, keep, hold, keep}} {
			w := rule.Write{Object: manifest.DeepCopy(), Old: stored, User: "ana"}
			for _, p := range order {
				NewWithT(t).Expect(p.apply(t.Context(), w, nil)).To(Succeed())
			}
			NewWithT(t).Expect(asStored(t, w.Object)).To(BeComparableTo(asStored(t, stored)), order[0].file)
		}
	})
}
