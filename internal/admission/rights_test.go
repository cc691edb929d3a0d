package admission_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/environment"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/admission/rule"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

const rightsFile = "config/admission/rights/rights.yaml"

// loadRights compiles the rights policy for Kubernetes 1.30. The function lists the rights that it demands of whoever
// creates an object with a spec, each as "VERB RESOURCE.GROUP NAME".
func loadRights(t *testing.T) func(spec object) []string {
	g := NewWithT(t)
	source := readConfig[admissionv1.ValidatingAdmissionPolicy](t, rightsFile)
	declared := cel.OptionalVariableDeclarations{HasAuthorizer: true}
	compiler := newCompiler(t, 30, source.Spec.Variables, declared)
	var expressions []cel.ExpressionAccessor
	for _, validation := range source.Spec.Validations {
		expressions = append(expressions, expression{Expression: validation.Expression})
	}
	validations := compiler.CompileCondition(expressions, declared, environment.NewExpressions)
	g.Expect(validations.CompilationErrors()).To(BeEmpty())

	return func(spec object) (rights []string) {
		record := authorizer.AuthorizerFunc(func(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
			rights = append(rights, fmt.Sprintf("%s %s.%s %s", a.GetVerb(), a.GetResource(), a.GetAPIGroup(), a.GetName()))
			return authorizer.DecisionAllow, "", nil
		})
		attributes := attributesOf(rule.Write{Object: &unstructured.Unstructured{Object: object{"spec": spec}}})
		request := cel.CreateAdmissionRequest(attributes, metav1.GroupVersionResource{}, metav1.GroupVersionKind{})
		request.Namespace = "shop"
		results, _, err := validations.ForInput(t.Context(), attributes, request,
			cel.OptionalVariableBindings{Authorizer: record}, &corev1.Namespace{}, celconfig.RuntimeCELCostBudget)
		g.Expect(err).NotTo(HaveOccurred())
		for _, result := range results {
			g.Expect(result.Error).NotTo(HaveOccurred(), "for the spec %v", spec)
		}
		return rights
	}
}

// A field refers to a Secret if it can hold a name, and its own name or its description says so. The operator would
// read that Secret for someone who may not, unless the policy demands the right.
func TestEverySecretIsGuarded(t *testing.T) {
	g, demanded, mentionsSecret := NewWithT(t), loadRights(t), regexp.MustCompile(`(?i)secret`)
	for name, crd := range schemas(t) {
		if _, has := crd.Properties["spec"].Properties["strategy"]; !has {
			continue
		}
		spec, found := crd.Properties["spec"], 0
		walk(spec, nil, func(path []string, field jsonSchema) {
			names := slices.DeleteFunc(slices.Clone(path), func(step string) bool { return step == anyItem })
			takesName := field.Type == "string" && field.Enum == nil && regexp.MustCompile(field.Pattern).MatchString("probe") &&
				!slices.ContainsFunc(field.XValidations, isDuration)
			// A secretKey is a key of the Secret that its endpoint names.
			if !takesName || slices.Contains(names, "secretKey") || !mentionsSecret.MatchString(strings.Join(names, ".")+field.Description) {
				return
			}
			found++
			g.Expect(demanded(example(spec, path, "probe").(object))).To(ContainElement(HavePrefix("get secrets. probe")),
				"%s: spec.%s refers to a Secret that the rights policy does not guard. For a check, add the right to its kind's Rights "+
					"in internal/check and run make generate. For anything else, edit %s.", name, strings.Join(names, "."), rightsFile)
		})
		g.Expect(found).To(BeNumerically(">=", 3), "%s has a kubeconfig and the Secrets of two kinds of check at least", name)
	}
}

func isDuration(validation apiextensionsv1.ValidationRule) bool {
	return strings.HasPrefix(validation.Message, "must be a duration")
}

func TestEveryKindOfWorkloadIsGuarded(t *testing.T) {
	g, demanded := NewWithT(t), loadRights(t)
	for _, adapter := range kinds.All {
		resource := adapter.Resource + "." + adapter.GroupKind.Group
		targets := list{object{"apiVersion": adapter.GroupKind.Group + "/" + adapter.Versions[0], "kind": adapter.GroupKind.Kind, "name": "web"}}
		g.Expect(demanded(object{})).To(ContainElement("patch "+resource+" "), "a policy with no targets: run make generate")
		g.Expect(demanded(object{"targets": targets})).To(ConsistOf("patch "+resource+" web"), "edit the variable workloads in %s", rightsFile)
		if slices.Contains(adapter.Styles, api.StyleCanary) {
			g.Expect(demanded(object{"targets": targets, "strategy": object{"style": string(api.StyleCanary)}})).To(
				ContainElement("create "+resource+" "), "edit the variable others in %s", rightsFile)
		}
	}
}
