package admission_test

import (
	"flag"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/admission/rule"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

const (
	holdFile     = "config/admission/policies/hold.yaml"
	recreateFile = "config/admission/policies/recreate.yaml"
	recordFile   = "config/admission/policies/record.yaml"
)

var (
	seed   = flag.Uint64("seed", 1, "Seed of the random writes.")
	writes = flag.Int("writes", 400, "How many random writes the hold rule gets, for each version of each kind.")
)

func forEachKind(t *testing.T, test func(*testing.T, generator)) {
	for i, adapter := range kinds.All {
		for j, version := range adapter.Versions {
			t.Run(adapter.Title+" "+version, func(t *testing.T) {
				test(t, generator{rand.New(rand.NewPCG(*seed, uint64(10*i+j))), adapter.GroupKind.WithVersion(version)})
			})
		}
	}
}

func TestEveryKindIsHeld(t *testing.T) {
	hold, recreate := loadPolicy(t, holdFile), loadPolicy(t, recreateFile)
	forEachKind(t, func(t *testing.T, g generator) {
		for file, apply := range map[string]func(rule.Write) error{
			"internal/admission/rule/kinds.go": func(w rule.Write) error { rule.Hold(w); return nil },
			holdFile:                           func(w rule.Write) error { return hold.apply(t.Context(), w, nil) },
			recreateFile:                       func(w rule.Write) error { return recreate.apply(t.Context(), w, orphanedRevision(g.kind)) },
		} {
			before := g.plain()
			set(before, "RollingUpdate", "spec", "updateStrategy", "type")
			before.SetLabels(map[string]string{api.LabelHold: string(api.HoldHeld)})
			after := before.DeepCopy()
			err := apply(rule.Write{Object: after, FieldManager: api.FieldManager})
			if err != nil || cmp.Equal(before.Object["spec"], after.Object["spec"]) {
				t.Errorf("the kind is not held: give it a part in %s (error: %v)", file, err)
			}
		}
	})
}

// Each write starts from what the one before has stored, or now and then from an arbitrary workload.
func TestBothFormsOfTheHoldRuleAgree(t *testing.T) {
	hold := loadPolicy(t, holdFile)
	forEachKind(t, func(t *testing.T, g generator) {
		var stored *unstructured.Unstructured
		for range *writes {
			if g.chance(30) {
				stored = g.workload(t)
			}
			w := g.write(t, stored)
			stored = agree(t, hold, w, nil, rule.Hold)
			if g.chance(25) {
				// The rule is invoked again if a later one has changed the object, as Kruise's defaults do.
				w.Object = stored
				if w.Old != nil && g.chance(50) {
					set(w.Object, get(w.Old, "spec", "template"), "spec", "template")
				}
				stored = agree(t, hold, w, nil, rule.Hold)
			}
		}
	})
}

func TestBothFormsOfTheRecreateRuleAgree(t *testing.T) {
	recreate := loadPolicy(t, recreateFile)
	forEachKind(t, func(t *testing.T, g generator) {
		for range *writes / 4 {
			w := rule.Write{Object: g.workload(t), User: g.user()}
			// The rule's objectSelector lets no other through.
			set(w.Object, nil, "metadata", "labels", api.LabelPolicy)
			set(w.Object, g.oneOf(nil, string(api.HoldWatching)), "metadata", "labels", api.LabelHold)
			saved := orphanedRevision(g.kind)
			if g.chance(10) {
				saved.OwnerReferences = []metav1.OwnerReference{{Name: "web"}}
			}
			agree(t, recreate, w, saved, func(w rule.Write) { rule.Recreate(w, []metav1.PartialObjectMetadata{*saved}) })
		}
	})
}

func TestBothFormsOfTheRecordRuleAgree(t *testing.T) {
	record, g := loadPolicy(t, recordFile), generator{rand.New(rand.NewPCG(*seed, 0)), api.GroupVersion.WithKind("BatchRelease")}
	var stored *unstructured.Unstructured
	for range *writes * 2 {
		w := rule.Write{Object: g.plain(), FieldManager: g.oneOf(api.FieldManager, api.PluginFieldManager, "person").(string), User: g.user()}
		if stored != nil && g.chance(98) {
			w.Old, w.Object = stored, stored.DeepCopy()
		}
		g.change(w.Object, releaseFields, 25)
		stored = agree(t, record, w, nil, rule.Record)
		stored.SetGeneration(stored.GetGeneration() + 1)
	}
}

func TestBothFormsOfTheTakeOverRuleAgree(t *testing.T) {
	takeOver, g := loadPolicy(t, "config/admission/policies/take-over.yaml"), generator{rand.New(rand.NewPCG(*seed, 0)), kinds.All[0].GroupKind.WithVersion("v1")}
	fields := []field{
		label(api.LabelHold, nil, "watching", "off", "off"), label(api.LabelPolicy, nil, "p", "cluster-p", "cluster-p"),
		annotation(api.AnnotationTakenOverBy, nil, nil, "", "eve"),
	}
	for range *writes {
		w := rule.Write{Object: g.plain(), Old: g.plain(), User: g.user()}
		g.change(w.Object, fields, 90)
		g.change(w.Old, fields, 90)
		agree(t, takeOver, w, nil, rule.TakeOver)
	}
}

// Once a policy's matchConditions have run, those after it compare built-in kinds by meaning, and policies run in any order.
func TestNoPolicyHasConditionsOnWritesThatTheHoldRuleGuards(t *testing.T) {
	g := NewWithT(t)
	files, err := filepath.Glob("../../config/admission/policies/*.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	guarded := labels.Set{api.LabelHold: string(api.HoldWatching), api.LabelPolicy: "p"}
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == "kustomization.yaml" }) {
		spec := readConfig[admissionv1.MutatingAdmissionPolicy](t, strings.TrimPrefix(file, "../../")).Spec
		selector, err := metav1.LabelSelectorAsSelector(spec.MatchConstraints.ObjectSelector)
		g.Expect(err).NotTo(HaveOccurred())
		onWorkloads := slices.ContainsFunc(spec.MatchConstraints.ResourceRules, func(r admissionv1.NamedRuleWithOperations) bool {
			return slices.Contains(r.Resources, "deployments") && slices.Contains(r.Operations, admissionv1.Update)
		})
		if onWorkloads && (spec.MatchConstraints.ObjectSelector == nil || selector.Matches(guarded)) {
			g.Expect(spec.MatchConditions).To(BeEmpty(), file)
		}
	}
}

func orphanedRevision(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Labels:      map[string]string{api.LabelPolicy: "p"},
		Annotations: map[string]string{api.AnnotationWorkloadName: kind.GroupKind().String() + "/web"},
	}}
}

// agree returns what a write stores, and ends the test unless a policy and its twin store the same.
func agree(t *testing.T, p policy, w rule.Write, params runtime.Object, twin func(rule.Write)) *unstructured.Unstructured {
	t.Helper()
	inCEL, inGo := w, w
	inCEL.Object, inGo.Object = w.Object.DeepCopy(), w.Object.DeepCopy()
	twin(inGo)
	err := p.apply(t.Context(), inCEL, params)
	if diff := cmp.Diff(asStored(t, inCEL.Object), asStored(t, inGo.Object)); err != nil || diff != "" {
		write, _ := yaml.Marshal(w)
		t.Fatalf("with -seed=%d, %s (-) and internal/admission/rule (+) differ (error: %v):\n%s\nThe write:\n%s", *seed, p.file, err, diff, write)
	}
	return asStored(t, inGo.Object)
}

// asStored drops what the API server does not keep: empty metadata, and a built-in kind's zero values and unknown fields.
func asStored(t *testing.T, object *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	stored := object.DeepCopy()
	if typed, err := scheme.Scheme.New(object.GroupVersionKind()); err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed)
		if err == nil {
			stored.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(stored.GetLabels()) == 0 {
		stored.SetLabels(nil)
	}
	if len(stored.GetAnnotations()) == 0 {
		stored.SetAnnotations(nil)
	}
	if len(stored.GetManagedFields()) == 0 {
		stored.SetManagedFields(nil)
	}
	return stored
}
