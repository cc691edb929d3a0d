package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/record"
)

func liveCanaries() []appsv1.Deployment {
	GinkgoHelper()
	var list appsv1.DeploymentList
	Expect(Here().Client.List(Here().Ctx, &list, client.InNamespace(Here().Namespace), client.MatchingLabels{api.LabelCanary: "true"})).To(Succeed())
	return list.Items
}

func canariesEverMade() map[types.UID]bool {
	GinkgoHelper()
	made := map[types.UID]bool{}
	for _, event := range Here().History() {
		if w, ok := event.Object.(*record.Workload); ok && w.Labels[api.LabelCanary] == "true" {
			made[w.UID] = true
		}
	}
	return made
}

var _ = Describe("Style Canary", func() {
	const gated = `strategy: {style: Canary, batches: [{replicas: 1, gates: [Finish]}, {replicas: 50%, gates: [Finish]}]}`
	var web *Workload
	var stable []types.UID
	BeforeEach(func() {
		web = Deployment.Create("web", Size(4))
		stable = web.PodUIDs()
	})

	It("grows a canary beside the whole Deployment, and updates that last", Label("main"), func() {
		service := exposeWorkload(web)
		r := web.Release(V2, `strategy: {style: Canary, batches: [{replicas: 1, gates: [Traffic]}, {replicas: 50%, gates: [Finish]}], rest: {gates: [Finish]}}`)
		r.AwaitGate(1, api.GateTraffic)
		service.await(Counts{V1: 4}, Counts{V2: 1})
		Expect(service.everServed(V2)).To(BeEmpty())

		r.Approve(1)
		r.AwaitGate(2, api.GateFinish)
		service.await(Counts{V1: 4, V2: 2}, nil)
		Expect(web.PodUIDs()).To(ContainElements(stable))
		Expect(web.Get().Spec.Template.Spec.Containers[0].Image).To(Equal(V1))
		Expect(web.PodsOn(V2)).To(HaveEach(HaveField("Labels", HaveKeyWithValue(api.LabelCanary, "true"))))
		Expect(liveCanaries()).To(ConsistOf(And(HaveField("Name", "web-kiln-canary"), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2))))))

		r.Approve(2)
		r.AwaitGate(3, api.GateFinish)
		Expect(web.Images()).To(Equal(Counts{V2: 6}), "the canary stays until the last batch is over")
		r.Approve(3)
		Expect(r.AwaitResult(api.ResultSucceeded).Message).To(Equal("Released 4 pods in 3 batches"))
		web.ExpectHandedBack()
		service.await(Counts{V2: 4}, nil)
		Expect(web.Pods()).To(HaveEach(HaveField("Labels", Not(HaveKey(api.LabelCanary)))))
		Expect(canariesEverMade()).To(HaveLen(1))
		Expect(podsEverOn(web, V2)).To(HaveLen(6))
		Expect(Here().Kubectl("rollout", "status", "deployment/web")).To(ContainSubstring("successfully rolled out"))
	})

	It("has a canary for a Deployment of one pod too", func() {
		single := Deployment.Create("single", Size(1))
		r := single.Release(V2, `strategy: {style: Canary, batches: [{replicas: 1, gates: [Finish]}]}`)
		r.AwaitGate(1, api.GateFinish)
		Expect(single.ReadyImages()).To(Equal(Counts{V1: 1, V2: 1}))
		r.Approve(1)
		r.AwaitResult(api.ResultSucceeded)
		single.AwaitReady(Counts{V2: 1})
	})

	It("tries a template that is already written to a held Deployment", func() {
		web.SetHold(api.HoldWatching)
		web.Apply(Image(V2))
		r := Here().Release(gated, web.Target())
		r.AwaitGate(1, api.GateFinish)
		Expect(web.PodUIDs()).To(And(HaveLen(5), ContainElements(stable)))
		Expect(web.PodsOn(V2)).To(ConsistOf(HaveField("Labels", HaveKey(api.LabelCanary))))
		r.Steer(`promote: true`)
		r.AwaitResult(api.ResultSucceeded)
		web.AwaitReady(Counts{V2: 4})
		web.ExpectHandedBack("kiln.dev/hold=watching")
	})

	It("follows the Deployment's size, and undoes a resize of the canary", func() {
		r := web.Release(V2, `strategy: {style: Canary, batches: [{replicas: 50%, gates: [Finish]}]}`)
		r.AwaitGate(1, api.GateFinish)
		web.Resize(6)
		web.AwaitReady(Counts{V1: 6, V2: 3})
		pod := web.PodsOn(V2)[0]
		Here().Excuse(web.PodsOn(V2)...)
		Here().Kubectl("scale", "deployment/web-kiln-canary", "--replicas=1")
		Eventually(liveCanaries, Patience).Should(ConsistOf(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(3)))))
		Here().DeletePod(pod)
		awaitPodReplaced(web, pod, Counts{V1: 6, V2: 3})
		r.Approve(1)
		r.AwaitResult(api.ResultSucceeded)
		web.AwaitReady(Counts{V2: 6})
	})

	It("notices a canary that is deleted by hand, and makes another on a retry", func() {
		r := web.Release(V2, gated)
		r.AwaitGate(1, api.GateFinish)
		Here().Excuse(web.PodsOn(V2)...)
		Here().Kubectl("delete", "deployment/web-kiln-canary")
		status := r.AwaitWaiting(api.ReasonFailure)
		Expect(status.Batch().Reason).To(Equal(api.ReasonCanaryDeleted))
		Expect(status.Message).To(ContainSubstring("the canary of deployment/web was deleted"))
		web.AwaitReady(Counts{V1: 4})
		Expect(liveCanaries()).To(BeEmpty())

		r.Steer(`retries: 1`)
		r.AwaitGate(1, api.GateFinish)
		Expect(web.ReadyImages()).To(Equal(Counts{V1: 4, V2: 1}))
		Expect(canariesEverMade()).To(HaveLen(2))
	})

	DescribeTable("removes the canary",
		func(leave func(*Release)) {
			r := web.Release(V2, gated)
			r.AwaitGate(1, api.GateFinish)
			leave(r)
			Eventually(liveCanaries, Patience, "100ms").Should(BeEmpty())
			Eventually(web.Images, Patience, "100ms").ShouldNot(HaveKey(V2))
		},
		Entry("when its pods crash", func(r *Release) {
			r.Steer(`strategy: {onFailure: Rollback}`)
			Here().SetBehavior(web.PodsOn(V2)[0], "crash")
			r.AwaitResult(api.ResultRolledBack)
			Expect(web.PodUIDs()).To(ContainElements(stable))
			web.ExpectHandedBack()
		}),
		Entry("when the release is deleted", func(r *Release) {
			r.Delete()
			r.AwaitGone()
			web.ExpectHandedBack()
		}),
		Entry("when a release of another style supersedes it", func(r *Release) {
			web.Release(V3, ``).AwaitResult(api.ResultSucceeded)
			r.AwaitResult(api.ResultSuperseded)
			web.ExpectHandedBack()
		}),
		Entry("when the template is edited", func(r *Release) {
			web.Apply(Image(V3))
			r.AwaitResult(api.ResultSuperseded)
		}),
		Entry("when a person takes over", func(r *Release) {
			web.SetHold(api.HoldOff)
			r.AwaitResult(api.ResultCanceled)
		}),
		Entry("when the Deployment is deleted", func(r *Release) {
			web.Delete()
			r.AwaitResult(api.ResultFailed)
		}),
		Entry("when the Deployment is deleted and its dependents are orphaned", func(r *Release) {
			Here().Kubectl("delete", "deployment/web", "--cascade=orphan")
			r.AwaitResult(api.ResultFailed)
		}),
	)

	It("gives a newer release a canary of its own", func() {
		first := web.Release(V2, gated)
		first.AwaitGate(1, api.GateFinish)
		web.Release(V3, gated).AwaitGate(1, api.GateFinish)
		first.AwaitResult(api.ResultSuperseded)
		web.AwaitReady(Counts{V1: 4, V3: 1})
		Expect(web.PodUIDs()).To(ContainElements(stable))
	})

	It("never makes two canaries, with late watches and a restart", OwnOperator, func() {
		operator := Here().Operator()
		operator.Proxy().DelayWatches(500 * time.Millisecond)
		r := web.Release(V2, gated)
		Eventually(liveCanaries, Patience, "20ms").ShouldNot(BeEmpty())
		operator.Restart()
		r.AwaitGate(1, api.GateFinish)
		r.Approve(2)
		r.AwaitResult(api.ResultSucceeded)
		web.ExpectHandedBack()
		Expect(canariesEverMade()).To(HaveLen(1))
	})

	It("is refused for another kind, and where its name is taken", func() {
		clones, squatter := CloneSet.Create("clones", Size(1)), Deployment.Create("web-kiln-canary", Size(1))
		Expect(clones.Release(V2, gated).AwaitResult(api.ResultFailed).Message).To(ContainSubstring("CloneSet cannot do style Canary"))
		Expect(web.Release(V2, gated).AwaitResult(api.ResultFailed).Message).To(ContainSubstring("web-kiln-canary, is taken"))
		Expect(squatter.ReadyImages()).To(Equal(Counts{V1: 1}))
	})
})
