package importer

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/kiln-operator/kiln/internal/cli/manifest"
)

// example is an input and what it should give.
type example struct {
	input string
	// strategy has some fields of the strategy, as YAML. null is a field that must be absent.
	strategy string
	// says is in a remark. Unless it begins with LOST, nothing may be lost.
	says string
	// refused is in the error of an import that allows losses.
	refused string
}

func run(t *testing.T, examples map[string]example) {
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			out, err := convert(strings.ReplaceAll(e.input, "\t", " "), Options{AllowLossy: true})
			if e.refused != "" {
				g.Expect(err).To(MatchError(ContainSubstring(e.refused)))
				return
			}
			g.Expect(out, err).To(MatchRegexp(e.says))
			g.Expect(strings.Contains(out, "# LOST")).To(Equal(strings.HasPrefix(e.says, "LOST")), out)

			objects, err := manifest.Objects(strings.NewReader(out))
			g.Expect(err).NotTo(HaveOccurred())
			var got struct {
				Spec struct{ Strategy map[string]json.RawMessage }
			}
			g.Expect(json.Unmarshal(objects[len(objects)-1].JSON, &got)).To(Succeed())
			var want map[string]json.RawMessage
			g.Expect(yaml.Unmarshal([]byte(strings.ReplaceAll(e.strategy, "\t", " ")), &want)).To(Succeed())
			g.Expect(want).NotTo(BeEmpty())
			for field, value := range want {
				if string(value) == "null" {
					g.Expect(got.Spec.Strategy).NotTo(HaveKey(field), out)
				} else {
					g.Expect(got.Spec.Strategy).To(HaveKeyWithValue(field, MatchJSON(value)), out)
				}
			}
		})
	}
}

// with replaces a part of an input.
func with(input, old, replacement string) string { return strings.Replace(input, old, replacement, 1) }

const routeToWeb = `---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {rules: [{backendRefs: [{name: web, port: 80}]}]}}
`

func TestAnotherNamespaceIsRefused(t *testing.T) {
	_, err := convert(with(argoSteps("[]"), "name: web", "name: web, namespace: a"), Options{Namespace: "b"})
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("Rollout a/web: is not in namespace b")))
}

func TestInputAsAWhole(t *testing.T) {
	plain, template := argoSteps("[]"), argoTemplate("successCondition: result > 1, "+prometheus("up"))
	run(t, map[string]example{
		"nothing":                 {input: "", refused: "it has nothing"},
		"only a template":         {input: template, refused: "add that with -f"},
		"an unused template":      {input: plain + template, says: "LOST: AnalysisTemplate t: is not imported", strategy: "checks: null"},
		"another object":          {input: plain + routeToWeb, says: "NOTE: HTTPRoute web: is left as it is", strategy: "routing: null"},
		"two of one name":         {input: plain + "---\n" + plain, refused: "needs Deployment web, and so does an object before it"},
		"two unlike templates":    {input: plain + template + with(template, "> 1", "> 2"), refused: "twice, with different contents"},
		"an unknown version":      {input: with(plain, "v1alpha1", "v2"), refused: "only v1alpha1 is imported"},
		"a name that is too long": {input: with(plain, "name: web", "name: "+strings.Repeat("a", 64)), refused: "at most 63 characters"},
		"a value of a wrong type": {input: argoSteps("[{setWeight: 20%}]"), refused: "steps[0].setWeight: cannot unmarshal string"},
		"a list that is none":     {input: argoSteps("{}"), refused: "steps: must be a list"},
		"an unquoted placeholder": {input: "a: {{args.b}}", refused: "line 1 has a value that begins with {{"},
		"an owner": {
			input: with(plain, "name: web", "name: web, ownerReferences: [{apiVersion: example.com/v1, kind: App, name: shop}]"),
			says:  "LOST.*App shop manages this object", strategy: "batches: null",
		},
	})
}
