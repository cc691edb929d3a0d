package draft

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// strategySchema returns a look-up of the fields of a policy's strategy, by paths such as checks.name.
func strategySchema(g Gomega) func(path string) apiextensionsv1.JSONSchemaProps {
	text, err := os.ReadFile("../../../config/crd/bases/release.kiln.dev_releasepolicies.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var crd apiextensionsv1.CustomResourceDefinition
	g.Expect(yaml.Unmarshal(text, &crd)).To(Succeed())
	return func(path string) apiextensionsv1.JSONSchemaProps {
		schema := *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		for name := range strings.SplitSeq("spec.strategy."+path, ".") {
			if schema.Items != nil {
				schema = *schema.Items.Schema
			}
			g.Expect(schema.Properties).To(HaveKey(name), path)
			schema = schema.Properties[name]
		}
		return schema
	}
}

func TestLimitsAreThoseOfTheCRD(t *testing.T) {
	g := NewWithT(t)
	field := strategySchema(g)
	for path, limit := range map[string]int{
		"batches": maxBatches, "checks": maxChecks, "routing.routes": api.MaxRoutes,
		"batches.match": maxMatches, "batches.match.headers": maxMatches, "batches.match.queryParams": maxMatches,
		"checks.prometheus.headers": maxHeaders, "checks.json.headers": maxHeaders,
	} {
		g.Expect(field(path).MaxItems).To(HaveValue(BeEquivalentTo(limit)), path)
	}
	for path, limit := range map[string]int{
		"checks.prometheus.query": maxQuery, "checks.json.body": maxQuery, "checks.prometheus.url": maxURL, "checks.json.url": maxURL,
		"checks.prometheus.headers.value": maxHeaderValue, "checks.json.headers.value": maxHeaderValue,
		"batches.match.headers.value": maxHeaderValue, "batches.match.queryParams.value": maxHeaderValue,
	} {
		g.Expect(field(path).MaxLength).To(HaveValue(BeEquivalentTo(limit)), path)
	}
	for _, path := range []string{"checks.failureLimit", "checks.errorLimit"} {
		g.Expect(field(path).Maximum).To(HaveValue(BeEquivalentTo(MaxAttempts)), path)
	}
	g.Expect(field("batches.replicas").XValidations).To(ContainElement(HaveField("Rule", ContainSubstring(fmt.Sprintf("self <= %d ", MaxPods)))))
}

func TestPatternsAreThoseOfTheCRD(t *testing.T) {
	g := NewWithT(t)
	field := strategySchema(g)
	g.Expect(field("batches.replicas").Pattern).To(Equal(percentage.String()))
	g.Expect(field("batches.match.headers.value").Pattern).To(Equal(matchValue.String()))
	g.Expect(field("checks.prometheus.url").Pattern).To(Equal(urlPattern.String()))
	header := field("checks.prometheus.headers.name")
	g.Expect(strings.Replace(header.Pattern, "+$", fmt.Sprintf("{1,%d}$", *header.MaxLength), 1)).To(Equal(headerName.String()))
}

func TestTheLongestValuesFitTheCRD(t *testing.T) {
	g := NewWithT(t)
	field := strategySchema(g)
	name := fmt.Sprintf("%s-%d", Slug(strings.Repeat("a", 100)), maxChecks)
	g.Expect(field("checks.name").MaxLength).To(HaveValue(BeNumerically(">=", len(name))))
	g.Expect(field("routing.service").MaxLength).To(HaveValue(BeEquivalentTo(maxRoutedName + len("-kiln-stable"))))

	pattern := strings.TrimSuffix(strings.TrimPrefix(field("batches.bake").XValidations[0].Rule, "self.matches('"), "')")
	for _, d := range []time.Duration{maxDuration, maxDuration - time.Millisecond} {
		g.Expect(string(Duration(d))).To(MatchRegexp(pattern))
	}
}
