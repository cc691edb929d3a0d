package cli

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kiln-operator/kiln/internal/cli/manifest"
)

const lossyRollout = "../importer/testdata/argo-lossy.yaml"

func TestImportFailsOnALossUnlessThatIsAllowed(t *testing.T) {
	g := NewWithT(t)
	out, errOut, code := offline(t, "import", "-f", lossyRollout)
	g.Expect(code).To(Equal(ExitError))
	g.Expect(out).To(BeEmpty())
	g.Expect(errOut).To(ContainSubstring("\n  Rollout search: spec.strategy.canary.antiAffinity: "))

	for format, start := range map[string]string{"yaml": "# ", "json": "{"} {
		out, errOut, code = offline(t, "import", "-f", lossyRollout, "--allow-lossy", "-n", "shop", "-o", format)
		g.Expect(code).To(BeZero(), errOut)
		g.Expect(out).To(HavePrefix(start))
		g.Expect(errOut).To(ContainSubstring("Warning: LOST: Rollout shop/search: spec.strategy.canary.antiAffinity: "))
		g.Expect(manifest.Read(strings.NewReader(out))).To(HaveField("Policies", ConsistOf(HaveField("Namespace", "shop"))))
	}
}

func TestImportReadsStandardInputWithoutAKubeconfig(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("KUBECONFIG", t.TempDir())
	streams, in, out, _ := genericiooptions.NewTestIOStreams()
	text, err := os.ReadFile("../importer/testdata/kruise.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	in.Write(text)
	g.Expect(Run(t.Context(), []string{"import", "-f", "-"}, streams)).To(BeZero())
	g.Expect(os.ReadFile("../importer/testdata/kruise.golden")).To(Equal(out.Bytes()))
}

func TestImportNamesAMistake(t *testing.T) {
	for line, want := range map[string]string{
		"import":                 "give each file with -f",
		"import rollout.yaml":    "give each file with -f",
		"import -f missing.yaml": "reading missing.yaml: no such file",
	} {
		_, errOut, code := offline(t, strings.Fields(line)...)
		NewWithT(t).Expect(code).To(Equal(ExitError))
		NewWithT(t).Expect(errOut).To(ContainSubstring(want))
	}
}
