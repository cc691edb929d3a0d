package harness

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

// Kubectl runs the real kubectl in the spec's namespace and returns its standard output.
func (c *Cluster) Kubectl(args ...string) string {
	GinkgoHelper()
	return Must(c.TryKubectl("", args...))
}

// TryKubectl is Kubectl with a standard input, and may fail. The error quotes kubectl's standard error.
func (c *Cluster) TryKubectl(input string, args ...string) (string, error) {
	return c.Sandbox.KubectlWithInput(c.Ctx, input, append([]string{"--namespace=" + c.Namespace}, args...)...)
}

// Apply runs kubectl apply on a manifest, with extra flags.
func (c *Cluster) Apply(manifest string, flags ...string) {
	GinkgoHelper()
	Must(c.TryKubectl(manifest, append([]string{"apply", "-f", "-"}, flags...)...))
}

// Connect creates the Secret through which releases here reach another cluster by this name.
func (c *Cluster) Connect(name string, remote *Cluster) {
	GinkgoHelper()
	Expect(c.Client.Create(c.Ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name + "-kubeconfig"},
		Data:       map[string][]byte{"value": Must(os.ReadFile(remote.Sandbox.Kubeconfig()))},
	})).To(Succeed())
}

// RepoPath returns the absolute path of a file of the checkout.
func RepoPath(relative string) string {
	GinkgoHelper()
	return filepath.Join(Must(toolchain.Root()), relative)
}
