package install_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/kiln-operator/kiln/hack/operator"
	"github.com/kiln-operator/kiln/hack/toolchain"
	"github.com/kiln-operator/kiln/internal/uninstall"
	. "github.com/kiln-operator/kiln/test/harness"
)

// The managers' pods are simulated here, so no operator runs.
var _ = It("is applied with kubectl, gives the built-in roles their rights, and is removed as the manual says", Slow, func() {
	c := NewCluster(Options{Kiln: KilnAbsent, NoKruise: true})
	Must(c.Sandbox.Kubectl(c.Ctx, "apply", "-k", RepoPath("config/default")))
	// The namespace enforces the restricted level, so a pod that broke it would not be created.
	c.Kubectl("rollout", "status", "deployment/kiln-manager", "--namespace=kiln-system", "--timeout=90s")
	Expect(c.TryKubectl("", "run", "plain", "--image="+V1, "--namespace=kiln-system")).Error().To(MatchError(ContainSubstring("restricted")))

	const releases = "batchreleases.release.kiln.dev"
	for _, role := range []string{"view", "edit", "admin"} {
		c.Kubectl("create", "rolebinding", role, "--clusterrole="+role, "--user="+role)
		Eventually(func() bool { return may(c, role, "list", releases) }).Should(BeTrue())
		Eventually(func() []bool {
			return []bool{may(c, role, "create", releases), may(c, role, "patch", "releasepolicies"), may(c, role, "approve", releases)}
		}).Should(HaveEach(role != "view"), role)
		Expect([]bool{
			may(c, role, "patch", releases, "--subresource=status"), may(c, role, "update", "releasepolicies", "--subresource=status"),
		}).To(HaveEach(false), role)
	}

	By("naming the release that no manager ends")
	// This manager's pod is simulated, so it was ready without waiting for the record rule as a real one does.
	Eventually(func() error { return operator.RecordRuleActs(c.Ctx, c.Sandbox) }).Should(Succeed())
	release := Deployment.Create("web", Size(1), In(c)).Release(V2, "")
	ctx, interrupt := context.WithCancel(c.Ctx)
	defer interrupt()
	out, code := gbytes.NewBuffer(), make(chan int, 1)
	go func() {
		code <- uninstall.Main(ctx, []string{"--kubeconfig=" + c.Sandbox.Kubeconfig(), "--unfinished=Rollback"}, out, out)
	}()
	Eventually(out).Should(gbytes.Say("Canceled release"))
	interrupt()
	Eventually(code).Should(Receive(Equal(1)))
	Expect(out).To(gbytes.Say("have not ended: " + c.Namespace + "/" + release.Name))
	release.Delete()

	By("running the last example of the manual's page on uninstalling")
	examples := strings.Split(string(Must(os.ReadFile(RepoPath("docs/tasks/uninstall.md")))), "```sh\n")
	script, _, _ := strings.Cut(examples[len(examples)-1], "```")
	shell := c.Sandbox.Command(c.Ctx, "sh", "-ec", script)
	shell.Env = append(shell.Env, "PATH="+unpackedImage().Root+":"+filepath.Dir(Must(toolchain.Path(c.Ctx, toolchain.Kubectl))))
	Expect(shell.CombinedOutput()).To(ContainSubstring("Kiln holds nothing now"))
	left := c.Kubectl("get", "-o=jsonpath={.items[*].metadata.name}",
		"namespaces,clusterroles,clusterrolebindings,mutatingadmissionpolicies,validatingadmissionpolicies,mutatingwebhookconfigurations")
	Expect(regexp.MustCompile(`kiln\S*`).FindAllString(left, -1)).To(ConsistOf("kiln-traffic", "kiln-free-pin", "kiln-keep-config"))
})
