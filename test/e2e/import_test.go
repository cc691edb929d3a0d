package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/view"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/gateway"
)

func importFixture(name string) string {
	return RepoPath("internal/importer/testdata/" + name + ".yaml")
}

func imported(name string) string {
	GinkgoHelper()
	return pluginRun(0, "import --allow-lossy -f %s", importFixture(name))
}

// besideTheTool is the objects of a fixture that a cluster without the other tool can hold.
func besideTheTool(name string) (kept string) {
	for document := range strings.SplitSeq(string(Must(os.ReadFile(importFixture(name)))), "---\n") {
		if regexp.MustCompile(`(?m)^kind: (Deployment|Service|HTTPRoute)$`).MatchString(document) {
			kept += "---\n" + document
		}
	}
	return kept
}

// plannedSteps has each batch's new pods, and then its weight, bake, gates and checks.
func plannedSteps(manifest string) (steps []string) {
	GinkgoHelper()
	cmd := pluginCommand(Here(), "plan -f - -o json")
	cmd.Stdin = strings.NewReader(manifest)
	for _, batch := range pluginDecode[view.Plan](pluginExits(0, pluginLaunch(cmd))).Batches {
		step := fmt.Sprint(batch.Steps[0].To)
		if weight := batch.Steps[0].Weight; weight != nil {
			step += fmt.Sprintf(" %d%%", *weight)
		}
		if batch.Bake.Duration > 0 {
			step += " " + batch.Bake.Duration.String()
		}
		for _, gate := range batch.Gates {
			step += " " + string(gate)
		}
		for _, check := range batch.Checks {
			step += " " + check.Name
		}
		steps = append(steps, step)
	}
	return steps
}

// leave runs the commands in a section of the page on migrating. Those for the other tool's kind go to standIn. A reader
// is slower than a gateway, so the policy gets a short settle.
func leave(section, fixture string, standIn func(verb string)) {
	GinkgoHelper()
	_, text, _ := strings.Cut(string(Must(os.ReadFile(RepoPath("docs/tasks/migrate.md")))), "\n## "+section+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	commands := regexp.MustCompile(`(?m)^ +(kubectl (\w+) .*)$`).FindAllStringSubmatch(text, -1)
	Expect(commands).NotTo(BeEmpty())
	shell := newReaderShell()
	for _, command := range commands {
		switch line := command[1]; {
		case strings.Contains(line, "rollouts.argoproj.io/"), strings.Contains(line, "canaries.flagger.app/"):
			standIn(command[2])
		case strings.HasPrefix(line, "kubectl kiln import"):
			Expect(os.Symlink(importFixture(fixture), filepath.Join(shell.dir, strings.Fields(line)[4]))).To(Succeed())
			shell.run(line)
			output := filepath.Join(shell.dir, "kiln.yaml")
			quick := strings.Replace(string(Must(os.ReadFile(output))), "    routing:\n", "    routing:\n      settle: 1s\n", 1)
			Expect(os.WriteFile(output, []byte(quick), 0o600)).To(Succeed())
		default:
			shell.run(line)
		}
	}
}

// otherPods is a workload of the other tool's, with four pods of shop/web:1.
func otherPods(kind, metadata, labels string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: %s, spec: {replicas: 4, selector: {matchLabels: %[3]s},
  template: {metadata: {labels: %[3]s}, spec: {containers: [{name: app, image: "shop/web:1", ports: [{name: http, containerPort: 8080}]}]}}}}`, kind, metadata, labels)
}

var _ = Describe("Importing another tool's manifests", Label("plugin"), func() {
	const old, released = "shop/web:1", "shop/web:2"

	DescribeTable("gives objects that the API server accepts, and a plan with the same steps", func(name, workload string, steps ...string) {
		if beside := besideTheTool(name); beside != "" {
			Here().Apply(beside)
		}
		output := imported(name)
		Here().Apply(output)
		Here().Kubectl("rollout", "status", "deployment/"+workload)
		Expect(plannedSteps(output)).To(Equal(steps))
	},
		Entry("Argo without a router", "argo-pods", "cart", "1 1m30s Start checkout trial-verdict", "2 Finish error-share", "2 5m0s error-share-2", "4 error-share-2"),
		Entry("Argo with a route", "argo-gateway", "web", "1 0% Finish", "2 50% 1s", "4 100%"),
		Entry("Argo's blue-green", "argo-blue-green", "pay", "1 0% Finish", "2 100% 1m30s declines"),
		Entry("Argo with losses", "argo-lossy", "search", "0 1m0s", "1 Finish", "2 Finish", "4"),
		Entry("Flagger with a route", "flagger-gateway", "web", "1 20% 30s errors restarts", "2 40% 30s errors restarts", "3 60% 30s errors restarts", "4 100%"),
		Entry("Flagger with losses", "flagger-lossy", "mail",
			"1 1m0s Start Finish request-success-rate request-duration", "2 1m0s Finish request-success-rate request-duration", "4"),
		Entry("Kruise", "kruise", "feed", "1 0% Finish", "2 30% 2m0s", "4 100%"),
	)

	It("leaves Argo Rollouts as the manual says, and then releases", func() {
		c := Here()
		g := c.StartGateway(gateway.Lag{})
		// Like a Rollout, an owner keeps the Deployment from adopting the ReplicaSet.
		owner := c.Kubectl("create", "configmap", "rollout", "--output", "jsonpath={.metadata.uid}")
		c.Apply(otherPods("ReplicaSet", fmt.Sprintf("{name: web-argo, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: rollout, uid: %s, controller: true}]}", owner),
			"{app: web, rollouts-pod-template-hash: argo}"))
		c.Kubectl("wait", "replicaset/web-argo", "--for", "jsonpath={.status.readyReplicas}=4", "--timeout", Patience.String())
		c.Apply(strings.ReplaceAll(besideTheTool("argo-gateway"), "selector: {app: web}", "selector: {app: web, rollouts-pod-template-hash: argo}"))
		Eventually(func() gateway.Shares { return g.Send("/") }, Patience).Should(HaveKey(old))
		g.Forgive()

		leave("Argo Rollouts", "argo-gateway", func(verb string) {
			if verb == "scale" {
				Eventually(func() []string {
					return strings.Fields(c.Kubectl("get", "endpointslices", "-l", "kubernetes.io/service-name=web", "-o", "jsonpath={..targetRef.name}"))
				}, Patience).Should(HaveLen(8))
				c.Kubectl("delete", "replicaset/web-argo", "--cascade=foreground")
			}
		})
		web := Deployment.Define("web")
		web.AwaitReady(Counts{old: 4})
		c.Kubectl("wait", "releasepolicy/web", "--for", "condition=Ready", "--timeout", Patience.String())
		c.Kubectl("set", "image", "deployment/web", "app="+released)
		pluginRun(4, "wait deployment/web")
		Expect(g.Send("/")).To(HaveKeyWithValue(old, BeNumerically("==", 100)))
		Eventually(g.Send).WithArguments("/", "x-preview: yes").Should(HaveKeyWithValue(released, BeNumerically("==", 100)))
		pluginRun(0, "approve deployment/web")
		pluginRun(0, "wait deployment/web --to-end")
		web.AwaitReady(Counts{released: 4})
	})

	It("leaves Flagger as the manual says", func() {
		c := Here()
		g := c.StartGateway(gateway.Lag{})
		c.Apply(strings.Replace(besideTheTool("flagger-gateway"), "replicas: 4", "replicas: 0", 1))
		c.Apply(otherPods("Deployment", "{name: web-primary}", "{app: web-primary}"))
		c.Kubectl("rollout", "status", "deployment/web-primary")
		for _, s := range [][2]string{{"web", "web-primary"}, {"web-primary", "web-primary"}, {"web-canary", "web"}} {
			c.Apply(fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: %s}, ports: [{name: http, port: 80, targetPort: http}]}}", s[0], s[1]))
		}
		c.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: gateway}],
  rules: [{backendRefs: [{name: web-primary, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}]}]}}`)
		Eventually(func() gateway.Shares { return g.Send("/") }, Patience).Should(HaveKey(old))
		g.Forgive()

		leave("Flagger", "flagger-gateway", func(verb string) {
			if verb == "delete" {
				Eventually(func() string {
					return c.Kubectl("get", "endpointslices", "-l", "kubernetes.io/service-name=web", "-o", "jsonpath={..targetRef.name}")
				}, Patience).Should(And(ContainSubstring("web-"), Not(ContainSubstring("primary"))))
			}
		})
		c.Kubectl("wait", "releasepolicy/web", "--for", "condition=Ready", "--timeout", Patience.String())
		Eventually(g.Send).WithArguments("/").Should(HaveKeyWithValue(old, BeNumerically("==", 100)))
	})

	It("carries out Triton's flows, and takes its readiness gate away", func() {
		c := Here()
		create := imported("triton-create")
		Expect(plannedSteps(create)).To(Equal([]string{"2", "4 Start", "5 Start"}))
		c.Apply(create)
		first := c.ReleaseNamed("stock-1")
		first.AwaitGate(2, api.GateStart)
		first.Approve(3)
		first.AwaitResult(api.ResultSucceeded)

		// The hold keeps the pods, which stand for those that Triton has made Ready.
		c.Kubectl("patch", "clonesets.v1alpha1.apps.kruise.io/stock", "--type", "merge", "--patch",
			`{"metadata": {"labels": {"kiln.dev/hold": "watching"}}, "spec": {"template": {"spec": {"readinessGates": [{"conditionType": "apps.triton.io/ready"}]}}}}`)
		update := imported("triton-update")
		Expect(plannedSteps(update)).To(Equal([]string{"1 Traffic Finish", "3 Start", "5"}))
		c.Apply(update)
		second := c.ReleaseNamed("stock-2")
		second.AwaitGate(1, api.GateTraffic)
		second.Approve(2)
		second.AwaitResult(api.ResultSucceeded)
		Expect(c.Kubectl("get", "cloneset/stock", "-o", "jsonpath={.spec.template.spec}")).To(
			And(ContainSubstring("shop/stock:2"), Not(ContainSubstring("triton")), Not(ContainSubstring("MODE"))))
	})
})
