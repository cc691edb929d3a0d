package importer

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/internal/cli/manifest"
)

var update = flag.Bool("update", false, "write the golden files again")

// fixtures returns the text of each file in testdata, by its path.
func fixtures(t testing.TB) map[string]string {
	g, texts := NewWithT(t), map[string]string{}
	paths, err := filepath.Glob("testdata/*.yaml")
	g.Expect(paths, err).NotTo(BeEmpty())
	for _, path := range paths {
		text, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		texts[path] = string(text)
	}
	return texts
}

func convert(text string, options Options) (string, error) {
	objects, err := manifest.Objects(strings.NewReader(text))
	if err != nil {
		return "", err
	}
	result, err := Import(objects, options)
	if err != nil {
		return "", err
	}
	out, err := result.YAML()
	return string(out), err
}

func TestFixturesGiveTheirGoldenFiles(t *testing.T) {
	for path, text := range fixtures(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			g := NewWithT(t)
			out, err := convert(text, Options{AllowLossy: true})
			g.Expect(err).NotTo(HaveOccurred())
			golden := strings.TrimSuffix(path, ".yaml") + ".golden"
			if *update {
				g.Expect(os.WriteFile(golden, []byte(out), 0o600)).To(Succeed())
			}
			g.Expect(os.ReadFile(golden)).To(BeEquivalentTo(out))

			strict, err := convert(text, Options{})
			if !strings.Contains(path, "lossy") {
				g.Expect(strict, err).To(Equal(out))
				return
			}
			g.Expect(err).To(MatchError(ContainSubstring("--allow-lossy")))
			for comment := range strings.Lines(out) {
				if loss, ok := strings.CutPrefix(comment, "# LOST: "); ok {
					g.Expect(err.Error() + "\n").To(ContainSubstring(loss))
				}
			}
		})
	}
}
