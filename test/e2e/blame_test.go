package e2e_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/receiver"
)

const (
	oneThenGateOrBack = `strategy: {batches: [{replicas: 1, gates: [Finish]}], onFailure: Rollback}`
	oneBakesOrBack    = `strategy: {batches: [{replicas: 1, bake: 1h}], onFailure: Rollback}`
)

// expectNoDeadline shortens the deadline for a while, and expects that it does not run.
func expectNoDeadline(r *Release) {
	GinkgoHelper()
	r.Steer(`strategy: {deadline: 100ms}`)
	r.Await("the shorter deadline", func(api.BatchReleaseStatus) bool { return true })
	Consistently(func(g Gomega) {
		status := r.Status()
		g.Expect(meta.IsStatusConditionTrue(status.Conditions, api.ConditionReconciling)).To(BeTrue(), status.Message)
	}, time.Second, 250*time.Millisecond).Should(Succeed())
	r.Steer(`strategy: {deadline: 10m}`)
}

// rejectedOn returns the revisions of a workload that are remembered as rolled back.
func rejectedOn(w *Workload) (revisions string) {
	GinkgoHelper()
	for _, saved := range savedTemplatesOf(w) {
		revisions += saved.Annotations[api.AnnotationRejected]
	}
	return revisions
}

var _ = Describe("A version", func() {
	for _, kind := range Kinds {
		It("of a "+kind.Title+" is not blamed for a pull that fails once, or a Secret that comes late", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(1))
			web.Release("pullretry:1", `strategy: {onFailure: Rollback}`).AwaitResult(api.ResultSucceeded)

			target := web.To(V2)
			target.Patch = `spec: {containers: [{name: app, envFrom: [{secretRef: {name: late}}]}]}`
			r := Here().Release(`strategy: {onFailure: Rollback}`, target)
			Expect(r.AwaitMessage(`secret "late" not found`).Message).To(ContainSubstring(web.PodsOn(V2)[0].Name))
			Here().Kubectl("create", "secret", "generic", "late")
			r.AwaitResult(api.ResultSucceeded)
			Expect(web.ReadyImages()).To(Equal(Counts{V2: 1}))
		})

		It("of a "+kind.Title+" is blamed for kills for memory, though it is Ready in between", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(2))
			status := expectBackOnV1(web.Release("oomloop:1", oneBakesOrBack), web, 2)
			Expect(status.Message).To(ContainSubstring("OOMKilled: container app has exited 3 times"))
			Expect(rejectedOn(web)).To(Equal(status.Targets[0].NewRevision))
		})

		It("of a "+kind.Title+" is blamed for pods that the kubelet evicts for their own storage, or always rejects", SlowUnless(kind == Deployment), func() {
			web := kind.Create("web", Size(2))
			Expect(expectBackOnV1(web.Release("evicted:1", oneBakesOrBack), web, 2).Message).To(ContainSubstring("Evicted: Pod ephemeral local storage"))

			Here().ExpectRefusals() // The operator's log quotes the kubelet.
			target := web.To("rejected:1")
			target.Patch = `spec: {securityContext: {sysctls: [{name: kernel.msgmax, value: "65536"}]}}`
			Expect(expectBackOnV1(Here().Release(oneBakesOrBack, target), web, 2).Message).To(ContainSubstring("SysctlForbidden: Pod was rejected"))
		})

		It("of a "+kind.Title+" is not blamed for minReadySeconds that are longer than the deadline", SlowUnless(kind == Deployment), func() {
			minReady := `spec: {minReadySeconds: %d}`
			if kind == AdvancedStatefulSet {
				minReady = `spec: {updateStrategy: {rollingUpdate: {minReadySeconds: %d}}}`
			}
			web := kind.Create("web", Size(1))
			r := web.Release(UnreadyImage, `strategy: {onFailure: Rollback}`)
			r.AwaitMessage("container app runs, and is not ready")
			web.Patch(fmt.Sprintf(minReady, 300))
			Here().SetBehavior(web.PodsOn(UnreadyImage)[0], simulator.Healthy)
			r.AwaitMessage("pod " + web.PodsOn(UnreadyImage)[0].Name + " is ready, and its minReadySeconds end at")
			expectNoDeadline(r)
			web.Patch(fmt.Sprintf(minReady, 0))
			r.AwaitResult(api.ResultSucceeded)
		})

		It("of a "+kind.Title+" that cannot go back says which stable pod is in the way", SlowUnless(kind == Deployment), func() {
			Here().Kubectl("create", "secret", "generic", "old")
			web := kind.Create("web", Size(2), Template(func(t *corev1.PodTemplateSpec) {
				t.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "old"}}}}
			}))
			target := web.To(V2)
			target.Patch = `spec: {containers: [{name: app, envFrom: null}]}`
			r := Here().Release(`strategy: {rest: {gates: [Finish]}}`, target)
			r.AwaitGate(1, api.GateFinish)
			Here().Kubectl("delete", "secret", "old")
			r.Cancel(api.CancelRollback)
			Expect(r.AwaitMessage(`CreateContainerConfigError: secret "old" not found`).Message).
				To(And(HavePrefix("Going back"), ContainSubstring("pod "+web.PodsOn(V1)[0].Name)))
			Here().Kubectl("create", "secret", "generic", "old")
			expectBackOnV1(r, web, 2)
		})
	}

	It("may be killed for memory once, under the manual's limits, and the status says so", func() {
		r := Deployment.Create("web", Size(1)).Release("oomonce:1", yamlExamplesOf("docs/reference/failures.md", "tolerate")[0]+"  rest: {gates: [Finish]}")
		r.AwaitMessage("OOMKilled: container app has exited once")
		r.Approve(1)
		Expect(r.AwaitResult(api.ResultSucceeded).Message).To(ContainSubstring("tolerated: pod web-"))
	})

	It("is rejected only on the target at fault, and the other waits for its fix", func() {
		db, web := StatefulSet.Create("db", Size(2)), Deployment.Create("web", Size(2))
		p := guardedBy(policyReverted, db, web)
		apply := func(image string) {
			web.Apply(Image(image))
			db.Apply(Image(V2))
		}
		apply(CrashImage)
		p.release(1).AwaitResult(api.ResultRolledBack)
		Expect(rejectedOn(db)).To(BeEmpty())
		Expect(rejectedOn(web)).NotTo(BeEmpty())

		apply(CrashImage)
		Eventually(func() []api.WorkloadStatus { return p.get().Status.Workloads }, Patience, policyPoll).Should(ConsistOf(
			HaveField("State", api.WorkloadRejected), HaveField("Message", ContainSubstring("rolled back together with that of deployment/web"))))

		apply(V3)
		Expect(p.release(2).AwaitResult(api.ResultSucceeded).Targets).To(HaveLen(2))
	})

	It("is not rejected if a Start check times out before any pod has moved", func() {
		server, web := startCheckServer(), Deployment.Create("web", Size(1))
		server.answer("board", receiver.Hang)
		web.Release(V2, fmt.Sprintf(`strategy: {onFailure: Rollback, checks: [%s]}`, server.check("board", "Start", "timeout: 100ms,"))).AwaitResult(api.ResultRolledBack)
		Expect(rejectedOn(web)).To(BeEmpty())
	})
})
