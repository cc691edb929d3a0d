package admission_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

type jsonSchema = apiextensionsv1.JSONSchemaProps

// anyItem is the step of a path into a list or a map.
const anyItem = "*"

// schemas has those of all CRDs, by kind. They are generated from the API's types.
func schemas(t *testing.T) map[string]jsonSchema {
	files, _ := filepath.Glob("../../config/crd/bases/*.yaml")
	NewWithT(t).Expect(files).NotTo(BeEmpty())
	found := map[string]jsonSchema{}
	for _, file := range files {
		crd := readConfig[apiextensionsv1.CustomResourceDefinition](t, strings.TrimPrefix(file, "../../"))
		found[crd.Spec.Names.Kind] = *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	return found
}

func children(s jsonSchema) map[string]jsonSchema {
	switch {
	case s.Items != nil:
		return map[string]jsonSchema{anyItem: *s.Items.Schema}
	case s.AdditionalProperties != nil:
		return map[string]jsonSchema{anyItem: *s.AdditionalProperties.Schema}
	}
	return s.Properties
}

// walk visits every field. An item has the description of its list.
func walk(s jsonSchema, path []string, visit func(path []string, field jsonSchema)) {
	visit(path, s)
	for name, child := range children(s) {
		if name == anyItem {
			child.Description += s.Description
		}
		walk(child, append(slices.Clip(path), name), visit)
	}
}

// example has value at a path, and otherwise only the fields that are required.
func example(s jsonSchema, path []string, value string) any {
	fields := object{}
	for _, name := range s.Required {
		fields[name] = example(s.Properties[name], nil, "other")
	}
	if len(path) > 0 {
		fields[path[0]] = example(children(s)[path[0]], path[1:], value)
	}
	switch {
	case s.Type == "object":
		return fields
	case s.Type == "array" && len(path) == 0:
		return list{}
	case s.Type == "array":
		return list{fields[anyItem]}
	}
	return value
}

func rulesOf(s jsonSchema) (rules []string) {
	for _, validation := range s.XValidations {
		rules = append(rules, validation.Rule)
	}
	return rules
}

func TestTheAPIHasTheRegisteredKindsOfCheck(t *testing.T) {
	g := NewWithT(t)
	checks := *schemas(t)["BatchRelease"].Properties["spec"].Properties["strategy"].Properties["checks"].Items.Schema
	var inAPI, registered []string
	for name, field := range checks.Properties {
		if field.Type == "object" {
			inAPI = append(inAPI, name)
		}
	}
	for _, kind := range check.Kinds {
		registered = append(registered, kind.Field)
	}
	g.Expect(registered).To(ConsistOf(inAPI), "each object in api.Check needs an entry in Kinds, in internal/check/kinds.go; then run make generate")

	for _, kind := range check.Kinds {
		g.Expect(checks.XValidations).To(ContainElement(And(
			HaveField("Rule", ContainSubstring("has(self."+kind.Field+")")), HaveField("Message", MatchRegexp(`exactly one of.* `+kind.Field+`\b`)),
		)), "add %s to the rule \"exactly one of\" in api/v1alpha1/check.go", kind.Field)
		for _, right := range kind.Rights {
			field := checks.Properties[kind.Field]
			for name := range strings.SplitSeq(right.NameField, ".") {
				field = field.Properties[name]
			}
			g.Expect(right.NameField == "" || field.Type == "string").To(BeTrue(), "%s has no string at %s", kind.Field, right.NameField)
		}
	}
}

func TestTheAPIHasTheRegisteredKindsOfWorkload(t *testing.T) {
	g := NewWithT(t)
	var names []string
	for _, adapter := range kinds.All {
		if !slices.Contains(names, adapter.GroupKind.Kind) {
			names = append(names, adapter.GroupKind.Kind)
		}
	}
	for kind, crd := range schemas(t) {
		walk(crd, nil, func(path []string, field jsonSchema) {
			var enum []string
			for _, value := range field.Properties["kind"].Enum {
				enum = append(enum, strings.Trim(string(value.Raw), `"`))
			}
			if slices.Contains(enum, "Deployment") {
				g.Expect(enum).To(ConsistOf(names), "%s %v: edit the Enum of kind in api/v1alpha1/target.go and strategy.go", kind, path)
			}
		})
		targets, has := crd.Properties["spec"].Properties["targets"]
		if !has {
			continue
		}
		for _, name := range names {
			native := kinds.For(schema.GroupKind{Group: api.GroupApps, Kind: name}) != nil
			kruise := kinds.For(schema.GroupKind{Group: api.GroupKruise, Kind: name}) != nil
			group := api.GroupKruise
			if native {
				group = api.GroupApps
			}
			g.Expect(api.TargetRef{Kind: name}.GroupKind().Group).To(Equal(group),
				"a %s with no apiVersion: edit GroupKind in api/v1alpha1/target.go", name)
			if native != kruise {
				g.Expect(rulesOf(*targets.Items.Schema)).To(ContainElement(ContainSubstring(fmt.Sprintf("self.kind != '%s'", name))),
					"only one group has %s: edit the rule on TargetRef in api/v1alpha1/target.go", name)
			}
			if !native {
				g.Expect(rulesOf(targets)).To(ContainElement(ContainSubstring(fmt.Sprintf("a.kind == '%s'", name))),
					"%s needs no apiVersion: edit the rule \"a target is listed twice\" in api/v1alpha1/%s_types.go", name, strings.ToLower(kind))
			}
		}
	}
}
