package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/toolchain"
	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = It("is tried on an existing cluster with the make targets of kubebuilder", Slow, func() {
	i := prepare("kiln-system", Options{NoKruise: true})
	target := func(args ...string) *exec.Cmd {
		cmd := i.Sandbox.Command(i.Ctx, "make", append([]string{"-C", RepoPath(".")}, args...)...)
		cmd.Env = append(cmd.Env, "PATH="+strings.Join([]string{
			filepath.Dir(Must(toolchain.Path(i.Ctx, toolchain.Kubectl))), filepath.Dir(Must(toolchain.Path(i.Ctx, toolchain.Helm))), os.Getenv("PATH"),
		}, ":"))
		return cmd
	}
	succeeds := func(args ...string) {
		GinkgoHelper()
		out, err := target(args...).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", out)
	}
	refuses := func(name, cause string) {
		GinkgoHelper()
		out, err := target(name).CombinedOutput()
		Expect(err).To(HaveOccurred())
		Expect(string(out)).To(ContainSubstring(cause))
	}

	By("running the operator outside the cluster")
	succeeds("install")
	run := target("run")
	run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	running := Must(gexec.Start(run, GinkgoWriter, GinkgoWriter))
	interrupt := func() {
		if running.ExitCode() < 0 {
			Expect(syscall.Kill(-run.Process.Pid, syscall.SIGINT)).To(Succeed())
			running.Wait(Patience)
		}
	}
	DeferCleanup(interrupt)
	// It is compiled first, beside the other specs.
	Eventually(running.Err, 10*time.Minute).Should(gbytes.Say("Starting workers"))
	web := Deployment.Create("web", In(i.Cluster))
	i.watch("web", web)
	web.Apply(Image(V2))
	r := i.AwaitRelease("the policy's release", func(*api.BatchRelease) bool { return true })
	r.AwaitGate(1, api.GateFinish)
	interrupt()
	refuses("uninstall", r.Name)

	By("deploying it over that")
	succeeds("deploy", "IMG="+repository+":"+version, "HELM_FLAGS='"+strings.Join(set(onTheKubelet...), "' '")+"'")
	r.Approve(1)
	r.AwaitResult(api.ResultSucceeded)
	refuses("uninstall", "make undeploy")
	refuses("run", "make undeploy")

	By("deploying it again, with the values of before")
	before := i.Kubectl("get", "deployments", "--namespace=kiln-system", "-o=jsonpath={.items[*].spec}")
	succeeds("deploy", "IMG="+repository+":"+version)
	Expect(i.Kubectl("get", "deployments", "--namespace=kiln-system", "-o=jsonpath={.items[*].spec}")).To(And(Equal(before), ContainSubstring(repository)))

	By("removing it all")
	succeeds("undeploy")
	succeeds("uninstall")
	web.ExpectHandedBack()
	Eventually(func() []string {
		return regexp.MustCompile(`\S*kiln\S*`).FindAllString(i.Kubectl("get", "-o=jsonpath={.items[*].metadata.name}",
			"crds,clusterroles,clusterrolebindings,mutatingadmissionpolicies,validatingadmissionpolicies"), -1)
	}).Should(ConsistOf("kiln-traffic", "kiln-free-pin", "kiln-keep-config"))
	Expect(i.Kubectl("get", "namespace/kiln-system", "-o=jsonpath={.status.phase}")).To(Equal("Active"))

	By("leaving alone the rules of a remote cluster, which has no manager")
	out, err := i.Sandbox.Command(i.Ctx, Must(toolchain.Path(i.Ctx, toolchain.Helm)), "install", "edge", RepoPath("config/chart"),
		"--namespace=default", "--take-ownership", "--set=remote.rulesOnly=true").CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", out)
	for _, name := range []string{"install", "uninstall", "deploy"} {
		refuses(name, "the Helm release default/edge")
	}
})
