package importer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/internal/cli/manifest"
)

// eachObjectIn calls visit with every JSON object in a tree, and the start of its fields' paths.
func eachObjectIn(tree any, path string, visit func(fields map[string]any, prefix string)) {
	switch tree := tree.(type) {
	case []any:
		for i, item := range tree {
			eachObjectIn(item, fmt.Sprintf("%s[%d]", path, i), visit)
		}
	case map[string]any:
		visit(tree, strings.TrimPrefix(path+".", "."))
		for key, value := range tree {
			if strings.ContainsAny(key, "./") {
				eachObjectIn(value, fmt.Sprintf("%s[%q]", path, key), visit)
			} else {
				eachObjectIn(value, strings.TrimPrefix(path+"."+key, "."), visit)
			}
		}
	}
}

func TestAFieldAddedAtAnyDepthIsNamedOrKept(t *testing.T) {
	g, tried := NewWithT(t), 0
	for path, text := range fixtures(t) {
		objects, err := manifest.Objects(strings.NewReader(text))
		g.Expect(err).NotTo(HaveOccurred())
		for i, object := range objects {
			var tree any
			g.Expect(json.Unmarshal(object.JSON, &tree)).To(Succeed())
			eachObjectIn(tree, "", func(fields map[string]any, prefix string) {
				changed := slices.Clone(objects)
				fields["surprise"] = "surprise"
				changed[i].JSON, err = json.Marshal(tree)
				delete(fields, "surprise")
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(accountsFor(changed, object.Kind+" "+object.Name, prefix+"surprise")).To(BeTrue(), "%s: %s %ssurprise", path, object.Kind, prefix)
				tried++
			})
		}
	}
	g.Expect(tried).To(BeNumerically(">", 200))
}

// accountsFor reports whether an import says what became of the field "surprise".
func accountsFor(objects []manifest.Object, object, path string) bool {
	result, err := Import(objects, Options{AllowLossy: true})
	if err != nil {
		// In a selector it is a label that the pods lack.
		return strings.Contains(path, "matchLabels") && strings.Contains(err.Error(), "spec.selector")
	}
	for _, remark := range result.Remarks() {
		lost, _, _ := strings.Cut(strings.TrimPrefix(remark, "LOST: "+object+": "), ": ")
		if remark == "NOTE: "+object+": is left as it is, and is not in the output" ||
			lost == path || strings.HasPrefix(path, lost+".") || strings.HasPrefix(path, lost+"[") {
			return true
		}
	}
	written, err := json.Marshal(result.Objects)
	// A variable that no query uses does nothing in Flagger either.
	return err == nil && strings.Contains(string(written), "surprise") || strings.Contains(path, "templateVariables")
}

func TestWhatTheClusterWroteIsNoLoss(t *testing.T) {
	g := NewWithT(t)
	text := fixtures(t)["testdata/argo-gateway.yaml"]
	want, err := convert(text, Options{})
	g.Expect(err).NotTo(HaveOccurred())
	exported := strings.Replace(text, "metadata: {name: web}", `status: {stableRS: abc, currentPodHash: abc, phase: Healthy}
metadata: {name: web, uid: u, resourceVersion: "4", generation: 2, creationTimestamp: "2030-01-01T00:00:00Z", managedFields: [{manager: m}],
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}}`, 1)
	g.Expect(convert(exported, Options{})).To(Equal(want))
}
