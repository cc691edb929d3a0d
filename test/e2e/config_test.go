package e2e_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("Config", Label("policy", "config"), func() {
	for _, kind := range Kinds {
		It("goes out with the pods of a "+kind.String()+", and back with them", kind.Labels(), mainFor(kind == Deployment), Label("older"), func() {
			applyConfig("app", "old")
			web := kind.Create("web", Size(2), reading("app"))
			p := turnConfigOn(web)

			By("starting nothing when the manifests come again")
			applyConfig("app", "old")
			web.Apply()
			Must(Here().TryKubectl(web.Manifest(), "diff", "--server-side", "--force-conflicts", "--filename=-"))
			Must(Here().TryKubectl(web.Manifest(), "replace", "--filename=-"))
			p.sync()
			Expect(p.awaitReady().ReleasesMade).To(BeEquivalentTo(1))

			before := web.PodUIDs()
			applyConfig("app", "new")
			r := p.release(2)
			Expect(changedPaths(r.AwaitGate(1, api.GateFinish))).To(Equal([]string{"configmap/app[mode]"}))
			awaitModes(web, Counts{"old": 1, "new": 1})
			Expect(web.PodUIDs()).NotTo(ConsistOf(before), "it needs a new pod")

			r.Steer(`cancel: Rollback`)
			r.AwaitResult(api.ResultRolledBack)
			awaitModes(web, Counts{"old": 2})
			Expect(p.awaitStalled(api.WorkloadRolledBack)).To(ContainSubstring("configmap/app still has the later content"))
			Expect(web.Get().Hold()).To(Equal(api.HoldWatching))

			applyConfig("app", "old")
			Expect(p.awaitReady().ReleasesMade).To(BeEquivalentTo(2))
		})
	}

	It("is one release with the image, outlasts pruning, and lets pods start after the policy is gone", func() {
		c := Here()
		applyConfig("app-h1", "old")
		web := Deployment.Create("web", Size(2), reading("app-h1"))
		p := turnConfigOn(web)

		web.Apply(Image(V2), reading("app-h2"))
		Eventually(p.get).Should(HaveField("Status.Message", HaveSuffix("configmap/app-h2 does not exist")))
		applyConfig("app-h2", "new")
		c.Kubectl("delete", "configmap/app-h1")
		r := p.release(2)
		Expect(r.AwaitGate(1, api.GateFinish)).To(And(HaveField("Warnings", BeEmpty()), WithTransform(changedPaths, ContainElement("configmap/app-h2[mode]"))))
		Expect(pluginRun(0, "diff deployment/web")).To(And(ContainSubstring("-mode: old\n+mode: new"), ContainSubstring("image: "+V2), Not(ContainSubstring("kiln.dev/"))))
		Expect(configCopies()).To(And(HaveLen(2), HaveEach(And(
			HaveField("Immutable", HaveValue(BeTrue())), HaveField("BinaryData", HaveLen(1)), HaveField("Labels", HaveLen(1)), HaveField("Annotations", HaveLen(2))))))

		r.Steer(`cancel: Rollback`)
		r.AwaitResult(api.ResultRolledBack)
		Eventually(p.get).Should(HaveField("Status.Message", ContainSubstring("refers to configmap/app-h1, which is gone; its pods start from Kiln's copy")))
		p.remove()
		web.Resize(3)
		web.AwaitReady(Counts{V1: 3})
		awaitModes(web, Counts{"old": 3})

		By("returning to the originals with the next template, and removing the copies with the revisions")
		web.Apply(Image(V3), Tweak(`spec: {revisionHistoryLimit: 0}`))
		web.AwaitReady(Counts{V3: 3})
		awaitModes(web, Counts{"new": 3})
		Eventually(configCopies, Patience, policyPoll).Should(HaveLen(1), "that of the saved stable template, which knows of a rejected one")
	})

	It("is released for each workload on its own, and leaves no trace when it is turned off", func() {
		applyConfig("shared", "old")
		history := Tweak(`spec: {revisionHistoryLimit: 0}`)
		web, jobs := Deployment.Create("web", Size(1), reading("shared"), history), Deployment.Create("jobs", Size(1), reading("shared"), history)
		p := createPolicy("all", `selector: {}, config: {}`)
		Eventually(p.awaitReady).Should(HaveField("ReleasesMade", int64(2)))
		Here().Kubectl("rollout", "pause", "deployment/jobs")
		applyConfig("shared", "new")
		awaitModes(web, Counts{"new": 1})
		p.await(api.ConditionWaiting, api.ReasonPaused)
		awaitModes(jobs, Counts{"old": 1})
		Here().Kubectl("rollout", "resume", "deployment/jobs")
		Expect(p.awaitReady().ReleasesMade).To(BeEquivalentTo(4))

		p.patch(`spec: {config: null}`)
		Expect(p.awaitReady().ReleasesMade).To(BeEquivalentTo(6))
		p.remove()
		Eventually(configCopies, Patience, policyPoll).Should(BeEmpty())
		Eventually(web.Traces).Should(BeEmpty())
		Expect(web.Pods()[0].Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name).To(Equal("shared"))
	})

	It("finds a change that was made while the operator was down, and copies Secrets only when it may", OwnOperator, func() {
		c, operator := Here(), Here().Operator()
		password := func(value string) {
			c.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: shop, password: ` + value + `}}`)
		}
		password("first-word")
		web := Deployment.Create("web", Size(1), Template(func(t *corev1.PodTemplateSpec) {
			t.Spec.Volumes = []corev1.Volume{{Name: "db", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "db"}}}}
		}))
		p := createPolicy("web", `config: {secrets: [db]}, strategy: {tolerate: {errorsFor: 0s}}`, web)
		Expect(p.awaitStalled(api.WorkloadConfigBlocked)).To(ContainSubstring("set the chart value rbac.copySecrets"))

		c.Kubectl("apply", "--kustomize", RepoPath("config/rbac/copy-secrets"))
		operator.Restart("--copy-secrets")
		p.release(1).AwaitResult(api.ResultSucceeded)
		p.awaitReady()
		operator.Kill()
		password("second-word")
		operator.Start("--copy-secrets")
		Expect(changedPaths(p.release(2).AwaitResult(api.ResultSucceeded))).To(Equal([]string{"secret/db[password]"}))
		mounted := web.Pods()[0].Spec.Volumes[0].Secret.SecretName
		Expect(c.Kubectl("get", "secret", mounted, "--output=go-template={{base64decode .data.password}}")).To(Equal("second-word"))
		shown := pluginRun(0, "diff deployment/web") + c.Kubectl("get", "br,rp,events,deployments,controllerrevisions", "--output=yaml") + strings.Join(c.OperatorLog(), "")
		Expect(shown).To(And(ContainSubstring("deployment/web changes secret/db[password]"), Not(ContainSubstring("d-word")), Not(ContainSubstring("c2Vjb25kLXdvcm"))))
	})

	It("is restored from a backup with no release, and still knows what was rolled back", Slow, func() {
		applyConfig("app", "old")
		web := Deployment.Create("web", Size(2), reading("app"))
		p := turnConfigOn(web)
		applyConfig("app", "new")
		p.release(2).AwaitGate(1, api.GateFinish)
		p.release(2).Steer(`cancel: Rollback`)
		p.awaitStalled(api.WorkloadRolledBack)

		saved := backUp("configmaps,controllerrevisions,deployments")
		saved = slices.DeleteFunc(saved, func(o unstructured.Unstructured) bool {
			return o.GetName() == "app" || o.GetName() == "kube-root-ca.crt"
		})
		lose(web)
		Eventually(configCopies).Should(BeEmpty())
		saved.restore()
		web.AwaitReady(Counts{V1: 2})
		awaitModes(web, Counts{"old": 2})
		Eventually(configCopies).Should(HaveEach(HaveField("OwnerReferences", HaveLen(1))))
		p.sync()
		Expect(p.await(api.ConditionStalled, string(api.WorkloadRolledBack)).ReleasesMade).To(BeEquivalentTo(2))
	})

	It("waits while a quota refuses a copy, and goes back with kubectl rollout undo", Slow, func() {
		c := Here()
		applyConfig("app", "old")
		web := Deployment.Create("web", Size(1), reading("app"))
		p := createPolicy("web", `config: {}, strategy: {tolerate: {errorsFor: 0s}}`, web)
		p.release(1).AwaitResult(api.ResultSucceeded)
		c.ExpectRefusals()
		c.Kubectl("create", "quota", "few", "--hard=configmaps=1")
		Eventually(c.Kubectl).WithArguments("get", "quota/few", "--output=jsonpath={.status.used}").ShouldNot(BeEmpty())
		applyConfig("app", "new")
		Expect(p.awaitStalled(api.WorkloadConfigBlocked)).To(ContainSubstring("exceeded quota"))
		for _, subject := range []string{"deployment/web", "policy/web"} {
			Expect(pluginRun(3, "wait %s", subject)).To(ContainSubstring("exceeded quota"))
		}
		c.Kubectl("delete", "quota/few")
		p.release(2).AwaitResult(api.ResultSucceeded)

		c.Kubectl("rollout", "undo", "deployment/web")
		p.release(3).AwaitResult(api.ResultSucceeded)
		awaitModes(web, Counts{"old": 1})
		Expect(p.await(api.ConditionStalled, string(api.WorkloadRolledBack)).ReleasesMade).To(BeEquivalentTo(3))
	})

	It("is copied again after a takeover, and waits for a release that a person has made", Slow, func() {
		c := Here()
		applyConfig("app", "old")
		web := Deployment.Create("web", Size(2), reading("app"))
		p := turnConfigOn(web)
		web.SetHold(api.HoldOff)
		c.Kubectl("set", "image", "deployment/web", "*="+V2)
		web.AwaitReady(Counts{V2: 2})
		c.Kubectl("label", "deployment/web", api.LabelHold+"-")
		p.release(2).AwaitGate(1, api.GateFinish)
		p.release(2).Approve(1)
		Expect(changedPaths(p.release(2).AwaitResult(api.ResultSucceeded))).To(Equal([]string{"configmap/app (now copied)"}))

		mine := web.Release(V3, oneThenGate)
		mine.AwaitGate(1, api.GateFinish)
		applyConfig("app", "new")
		p.sync()
		p.await(api.ConditionWaiting, api.ReasonApproval)
		mine.Approve(1)
		mine.AwaitResult(api.ResultSucceeded)
		p.release(3).AwaitGate(1, api.GateFinish)
		awaitModes(web, Counts{"old": 1, "new": 1})
	})

	It("refuses a workload that may be updated in place only", func() {
		applyConfig("app", "old")
		web := CloneSet.Create("web", Size(1), reading("app"), Tweak(`spec: {updateStrategy: {rollingUpdate: {podUpdatePolicy: InPlaceOnly}}}`))
		p := createPolicy("web", `config: {}, strategy: {tolerate: {errorsFor: 0s}}`, web)
		Expect(p.awaitStalled(api.WorkloadConfigBlocked)).To(ContainSubstring("in place only"))
		p.patch(`spec: {config: {exclude: [app]}}`)
		Expect(p.awaitReady().ReleasesMade).To(BeZero())
	})

	It("is missed by the plan and the status, without spec.config, when the stable template refers to what is gone", func() {
		const gone = "the stable template of deployment/web refers to configmap/app-h1, which is gone"
		applyConfig("app-h1", "old")
		applyConfig("app-h2", "new")
		web := Deployment.Create("web", Size(2), reading("app-h1"))
		p := guardedBy(`strategy: {batches: [{replicas: 1, gates: [Finish]}]}`, web)
		web.Apply(reading("app-h2"))
		Expect(p.release(1).AwaitGate(1, api.GateFinish).Warnings).To(BeEmpty())
		Here().Kubectl("delete", "configmap/app-h1")
		p.release(1).AwaitMessage(gone)
		Expect(strings.Join(strings.Fields(pluginRun(0, "plan deployment/web --image %s", V3)), " ")).To(ContainSubstring(gone))
		Expect(configCopies()).To(BeEmpty())
	})

	It("works as its page says", func() {
		applyConfig("web", "old")
		web, shell := Deployment.Create("web", reading("web")), newReaderShell()
		for _, block := range codeBlocksOf("docs/tasks/config.md") {
			shell.follow(block)
		}
		awaitModes(web, Counts{"old": 4})
	})
})
