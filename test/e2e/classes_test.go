package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/operator"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/receiver"
)

const gatedClass = `batches: [{replicas: 1, gates: [Finish]}, {replicas: 50%}]`

// addTeam creates a namespace that the spec's cluster-wide objects select, with a Deployment that has no pods.
func addTeam(number int) {
	GinkgoHelper()
	c, app := Here(), &appsv1.Deployment{}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-%02d", c.Namespace, number), Labels: map[string]string{"spec": c.Namespace}}}
	Expect(c.Client.Create(c.Ctx, namespace)).To(Succeed())
	Expect(yaml.Unmarshal([]byte(Deployment.Define("app", Size(0)).Manifest()), app)).To(Succeed())
	app.Namespace = namespace.Name
	Expect(c.Client.Create(c.Ctx, app)).To(Succeed())
}

var _ = Describe("One standard for many teams", Label("policy", "classes"), func() {
	It("covers forty namespaces with two objects, and gives way only to an override", func() {
		c, web := Here(), Deployment.Create("web")
		for number := range 38 {
			addTeam(number)
		}
		applyClass(gatedClass)
		p := applyClusterPolicy("required: true")
		awaitClusterPolicy(api.ConditionReady, HaveField("Watched", int32(39)))
		addTeam(38)
		awaitClusterPolicy(api.ConditionReady, HaveField("Message", "Watching 40 workloads in 40 namespaces"))
		dev, onCall := pluginUser(c, "edit"), overrider()

		By("releasing a change in one of them in batches")
		web.Apply(Image(V2))
		r := p.release(1)
		Expect(r.AwaitGate(1, api.GateFinish).Class).To(And(HaveField("Name", c.Namespace), HaveField("RequiredBy", c.Namespace)))
		awaitClusterPolicy(api.ConditionReady, HaveField("Policies", ConsistOf(And(HaveField("Namespace", c.Namespace), HaveField("State", "AwaitingApproval")))))
		pluginRun(0, "approve deployment/web %s", dev)
		r.AwaitResult(api.ResultSucceeded)
		Expect(podsByBatch(web, r)).To(Equal(map[int]int{1: 1, 2: 1, 3: 2}))

		By("making a hand-made release take the gates")
		Expect(pluginRun(0, "plan deployment/web --image %s --batches 100%% %s", V3, dev)).To(ContainSubstring("takes the place of this release's batches"))
		pluginRun(0, "start deployment/web --image %s --batches 100%% --name mine %s", V3, dev)
		mine := c.ReleaseNamed("mine")
		Expect(mine.AwaitGate(1, api.GateFinish).Strategy.Batches).To(HaveLen(2))
		Expect(web.Images()).To(Equal(Counts{V2: 3, V3: 1}))
		for _, shortcut := range []string{"promote mine", "unhold deployment/web", "start deployment/web --override --reason now"} {
			Expect(pluginRun(1, "%s %s", shortcut, dev)).To(ContainSubstring("needs the right to override"))
		}

		By("stopping it with a freeze, but not its rollback")
		applyFreeze(`until: "2100-01-02T08:00:00Z"`)
		mine.AwaitWaiting(api.ReasonFrozen)
		mine.Approve(1)
		mine.AwaitMessage("Batch 2 of 3 is stopped by freeze " + c.Namespace + " until 2100-01-02 08:00 UTC: nobody is on call")
		Expect(web.Images()).To(Equal(Counts{V2: 3, V3: 1}))
		pluginRun(0, "cancel mine %s", dev)
		mine.AwaitResult(api.ResultRolledBack)
		Expect(podsEverOn(web, V3)).To(HaveLen(1))

		By("letting a hotfix through, on the record")
		pluginRun(0, "start deployment/web --image app:4 --batches 100%% --override --reason INC-204 --name hotfix --wait %s", onCall)
		Expect(c.ReleaseNamed("hotfix").Status().Decisions).To(ConsistOf(And(HaveField("Verb", api.VerbOverride), HaveField("User", "on-call"), HaveField("Reason", "INC-204"))))
		Expect(web.ReadyImages()).To(Equal(Counts{"app:4": 4}))

		By("leaving no trace on idle workloads, and shipping no held change, when it is deleted")
		web.Apply(Image("app:5"))
		p.release(2).AwaitMessage("Stopped before the start by freeze")
		c.Kubectl("delete", "crp", c.Namespace, "--cascade=foreground")
		Eventually(func() string {
			return c.Kubectl("get", "releasepolicies,deployments,controllerrevisions", "--all-namespaces", "--output=name", "--selector", api.LabelPolicy+"="+p.name)
		}).Should(BeEmpty())
		others := &appsv1.DeploymentList{}
		Expect(c.Client.List(c.Ctx, others, client.InNamespace(c.Namespace+"-07"))).To(Succeed())
		Expect(MarksOn(&others.Items[0])).To(BeEmpty())
		Expect(web.Get().Hold()).To(Equal(api.HoldHeld))
		Expect(podsEverOn(web, "app:5")).To(BeEmpty())
	})

	It("works as the page on many teams says", Label("older"), func() {
		web, shell := Deployment.Create("web"), newReaderShell()
		Here().Kubectl("label", "namespace", Here().Namespace, "env=prod")
		DeferCleanup(func() { Here().Kubectl("delete", "crp/prod", "releaseclass/standard", "--ignore-not-found") })
		for _, block := range codeBlocksOf("docs/tasks/teams.md") {
			block.text = strings.ReplaceAll(block.text, "shop ", Here().Namespace+" ")
			shell.follow(block)
		}
		Expect(web.ReadyImages()).To(Equal(Counts{"shop/web:3": 4}))
	})

	It("holds changes while the class is missing or invalid, and copies it only as a release starts", func() {
		web := Deployment.Create("web")
		p := applyClusterPolicy("")
		awaitHoldState(web, api.HoldWatching)
		web.Apply(Image(V2))
		Expect(p.await(api.ConditionReconciling, api.ReasonMissingDependency).Message).To(ContainSubstring("does not exist"))

		applyClass(gatedClass + `, schedule: [{cron: "at night", duration: 1h}]`)
		p.await(api.ConditionStalled, api.ReasonInvalidStrategy)
		awaitClusterPolicy(api.ConditionStalled, HaveField("Message", ContainSubstring("at night")))
		Eventually(func() string { return pluginRun(0, "list --wide") }).Should(MatchRegexp(`releaseclass/%s +InvalidStrategy`, Here().Namespace))
		Expect(releasesEverMade()).To(BeEmpty())

		applyClass(gatedClass)
		r := p.release(1)
		r.AwaitGate(1, api.GateFinish)
		Here().Kubectl("delete", "releaseclass", Here().Namespace)
		r.Approve(1)
		r.AwaitResult(api.ResultSucceeded)
		Expect(podsByBatch(web, r)).To(Equal(map[int]int{1: 1, 2: 1, 3: 2}))
	})

	It("gives way to a team's own policy unless it is required, and says where its class cannot apply", func() {
		c, web, agent := Here(), Deployment.Create("web", Size(1)), DaemonSet.Create("agent", Size(1))
		strategy := "style: Surge, " + gatedClass
		plan := clusterWideManifest("ReleaseClass", "strategy: {"+strategy+"}") + "\n---\n" + clusterWideManifest("ClusterReleasePolicy", "className: "+c.Namespace+", "+ownNamespaces())
		file := filepath.Join(GinkgoT().TempDir(), "plan.yaml")
		Expect(os.WriteFile(file, []byte(plan), 0o600)).To(Succeed())
		Expect(pluginRun(0, "plan -f %s", file)).To(MatchRegexp(`daemonset/agent +would be refused: the kind DaemonSet cannot do style Surge`))

		applyClass(strategy)
		p := applyClusterPolicy("")
		awaitClusterPolicy(api.ConditionMisconfigured, HaveField("Message", ContainSubstring("a release of daemonset/agent would be refused")))
		own := guardedBy("", agent)
		own.expectWatched(agent)
		p.expectWatched(web)
		awaitClusterPolicy(api.ConditionReady, HaveField("Message", "Watching 1 workload in 1 namespace"))

		applyClusterPolicy("required: true")
		Expect(own.awaitStalled(api.WorkloadConflict)).To(ContainSubstring("which is required"))
		Eventually(agent.Traces).Should(ContainElement(HaveSuffix(p.name)))
		p.expectWatched(agent)

		By("naming whoever breaks the glass")
		pluginRun(0, "unhold deployment/web %s", overrider())
		awaitClusterPolicy(api.ConditionStalled, HaveField("Message", ContainSubstring("deployment/web was taken over by on-call")))
		c.Kubectl("label", "deployment/web", api.LabelHold+"-")
		awaitHoldState(web, api.HoldWatching)

		c.Kubectl("label", "namespace", c.Namespace, "spec-")
		p.awaitGone()
		Eventually(agent.Traces).Should(ContainElement(HaveSuffix("=" + own.name)))
		own.expectWatched(agent)
		web.ExpectHandedBack()
	})

	It("uses the Secrets of Kiln's namespace for the class's own checks and receivers only", func() {
		c, web, server := Here(), Deployment.Create("web", Size(1)), startCheckServer()
		chat := receiver.Start(GinkgoT(), api.FormatSlack)
		token := func(namespace, value string) {
			GinkgoHelper()
			c.Kubectl("create", "secret", "generic", c.Namespace, "--from-literal=token="+value, "--namespace="+namespace)
		}
		var sent sync.Map
		for _, name := range []string{"platform", "team"} {
			server.answer(name, func(_ http.ResponseWriter, r *http.Request) { sent.Store(name, r.Header.Get("Authorization")) })
		}
		check := func(name string) string {
			return fmt.Sprintf(`checks: [{name: %s, at: Finish, webhook: {url: %q, secretName: %s}}]`, name, server.URL, c.Namespace)
		}
		token(c.Namespace, "the-teams")
		Expect(c.Client.Create(c.Ctx, chat.Secret(operator.Namespace, c.Namespace+"-chat"))).To(Succeed())
		className := applyClass(check("platform") + `, notify: [{name: chat, format: Slack, secretName: ` + c.Namespace + `-chat}]`)
		p := createPolicy("web", className+", strategy: {"+check("team")+"}", web)
		Expect(p.await(api.ConditionReconciling, api.ReasonMissingDependency).Message).To(ContainSubstring("in namespace kiln-system"))
		token(operator.Namespace, "the-platforms")
		c.Kubectl("wait", "releaseclass/"+c.Namespace, "--for=condition=Ready", "--timeout="+Patience.String())

		web.Apply(Image(V2))
		p.release(1).AwaitResult(api.ResultSucceeded)
		for name, want := range map[string]string{"platform": "Bearer the-platforms", "team": "Bearer the-teams"} {
			got, _ := sent.Load(name)
			Expect(got).To(Equal(want))
		}
		Expect(web.Release(V3, "{"+className+", strategy: {"+check("platform")+"}}").AwaitResult(api.ResultFailed).Message).To(ContainSubstring("both have platform"))
		Eventually(headlines(chat)).Should(ConsistOf(HaveSuffix("has succeeded")))
	})

	It("holds changes while suspended, and returns fast to a recent template in spite of a freeze", func() {
		web := Deployment.Create("web", Size(2))
		p := guardedBy(`suspend: true, revert: Fast, strategy: {batches: [{replicas: 1, gates: [Finish]}]}`, web)
		web.Apply(Image(V2))
		p.await(api.ConditionWaiting, string(api.WorkloadSuspended))
		pluginRun(4, "wait policy/web")
		Expect(releasesEverMade()).To(BeEmpty())
		p.patch(`spec: {suspend: false}`)
		p.release(1).AwaitGate(1, api.GateFinish)
		p.release(1).Approve(1)
		p.release(1).AwaitResult(api.ResultSucceeded)

		web.Apply(Image(V3))
		p.release(2).AwaitGate(1, api.GateFinish)
		applyFreeze("")
		p.release(2).AwaitWaiting(api.ReasonFrozen)
		p.release(2).Steer(`promote: true`)
		Expect(p.release(2).AwaitResult(api.ResultSucceeded).Decisions).To(HaveExactElements(HaveField("Verb", api.VerbPromote), HaveField("Verb", api.VerbOverride)))

		web.Apply(Image(V1))
		Expect(p.release(3).AwaitResult(api.ResultSucceeded)).To(And(HaveField("ReturnsToRecent", true), HaveField("TotalBatches", int32(2))))

		By("taking what was reverted for a step forward")
		web.Apply(Image(V3))
		p.release(4).AwaitWaiting(api.ReasonFrozen)
		pluginRun(0, "unfreeze %s", Here().Namespace)
		p.release(4).AwaitGate(1, api.GateFinish)
	})
})
