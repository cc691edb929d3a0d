package toolchain

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
)

func TestBuildsOnceForEachVersion(t *testing.T) {
	g, root := NewWithT(t), t.TempDir()
	goCache, err := goCommand(t.Context(), ".", "env", "GOCACHE")
	g.Expect(err).NotTo(HaveOccurred())
	t.Setenv("GOCACHE", goCache)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	write := func(name, content string) {
		path := filepath.Join(root, "hack", "tools", name)
		g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	}
	write("kubernetes/go.mod", "")
	write("kruise/go.mod", "module example\n")
	write("kruise/go.sum", "")
	t.Chdir(root)

	for _, version := range []string{"one", "two"} {
		write("kruise/main.go", `package main; func main() { print("`+version+`") }`)
		var callers errgroup.Group
		paths := make([]string, 4)
		for i := range paths {
			callers.Go(func() (err error) {
				paths[i], err = Path(t.Context(), Kruise)
				return err
			})
		}
		g.Expect(callers.Wait()).To(Succeed())
		g.Expect(paths).To(HaveEach(paths[0]))
		g.Expect(exec.Command(paths[0]).CombinedOutput()).To(BeEquivalentTo(version))
	}

	write("kruise/main.go", "not Go")
	g.Expect(Path(t.Context(), Kruise)).Error().To(MatchError(ContainSubstring("main.go")))
	g.Expect(Path(t.Context(), "hammer")).Error().To(MatchError(ContainSubstring("kubectl")))
}

// Go's cache holds a package once for each version of it and of what it imports. One stray version of a small library
// makes a cold build compile client-go again, which takes minutes.
func TestModulesThatShareLibrariesAgreeOnVersions(t *testing.T) {
	g, versions := NewWithT(t), map[string]string{}
	for _, dir := range []string{"../..", "../tools/kubernetes", "../tools/helm", "../tools/controller-gen"} {
		pins, err := os.ReadFile(dir + "/go.mod")
		g.Expect(err).NotTo(HaveOccurred())
		for _, pin := range regexp.MustCompile(`(?m)^\t(\S+) (v\S+)`).FindAllStringSubmatch(string(pins), -1) {
			module, version := pin[1], pin[2]
			versions[module] = cmp.Or(versions[module], version)
			g.Expect(version).To(Equal(versions[module]), "%s in %s/go.mod", module, dir)
		}
	}
	g.Expect(versions).To(HaveKey("k8s.io/client-go"))
}

func TestKubernetesIsStampedWithItsVersion(t *testing.T) {
	g := NewWithT(t)
	pins, err := os.ReadFile("../tools/kubernetes/go.mod")
	g.Expect(err).NotTo(HaveOccurred())
	pinned := regexp.MustCompile(`k8s.io/kubernetes (v1\.(\d+)\S+)`).FindStringSubmatch(string(pins))
	g.Expect(strings.Fields(kubernetesVersion)).To(ContainElements(HaveSuffix("gitVersion="+pinned[1]), HaveSuffix("gitMinor="+pinned[2])))
}
