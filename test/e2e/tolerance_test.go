package e2e_test

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
)

var _ = Describe("A batch with bad pods", func() {
	for _, kind := range Kinds {
		It("of a "+kind.Title+" is retried with fresh pods, and skipped when it fails again", func() {
			web := kind.Create("web", MaxUnavailable(2))
			r := web.Release(V2, oneThenGate)
			r.AwaitGate(1, api.GateFinish)
			first := web.PodsOn(V2)[0]
			Here().SetBehavior(first, simulator.Crash)
			awaitFailedBatch(r, 1, api.ReasonBadPods)

			r.Steer(`retries: 1`)
			r.AwaitGate(1, api.GateFinish)
			web.AwaitReady(Counts{V1: 3, V2: 1})
			Expect(web.PodUIDs()).NotTo(ContainElement(first.UID))
			Here().SetBehavior(web.PodsOn(V2)[0], simulator.Crash)
			awaitFailedBatch(r, 1, api.ReasonBadPods)

			r.Steer(`skip: [1]`)
			status := r.AwaitResult(api.ResultSucceeded)
			Expect(status.Message).To(And(ContainSubstring("batch 1 was skipped"), ContainSubstring("1 pod is not available")))
			Expect(web.Images()).To(Equal(Counts{V2: 4}))
			web.ExpectHandedBack()
		})

		It("of a "+kind.Title+" passes with as many as are tolerated, and fails with one more", func() {
			web := kind.Create("web", Size(5), MaxUnavailable(3))
			r := web.Release(V2, `strategy: {batches: [{replicas: 2, gates: [Finish]}, {replicas: 4, gates: [Finish]}], tolerate: {pods: 1}}`)
			r.AwaitGate(1, api.GateFinish)
			pods := web.PodsOn(V2)
			Here().SetBehavior(pods[0], simulator.Crash)
			r.Await("a bad pod", func(s api.BatchReleaseStatus) bool { return len(s.Batch().BadPods) == 1 })
			r.Approve(1)
			r.AwaitGate(2, api.GateFinish)
			Expect(web.Images()).To(Equal(Counts{V1: 1, V2: 4}))
			Here().SetBehavior(pods[1], simulator.Crash)
			Expect(awaitFailedBatch(r, 2, api.ReasonBadPods).Batches[1].BadPods).To(HaveLen(2))
		})

		It("of a "+kind.Title+" does not count evictions as crashes", func() {
			const perBatch = 3
			web := kind.Create("web", Size(20), MaxUnavailable(5))
			r := web.Release(V2, `strategy: {batches: [{replicas: 25%, bake: 1s, gates: [Finish]}, {replicas: 50%, bake: 1s, gates: [Finish]}],
				tolerate: {pods: 10%}}`)
			if kind.PerNode() {
				web.AllowExcess(2)
			}
			for batch := 1; batch <= 2; batch++ {
				web.AwaitPods("the batch's pods", func(pods []*corev1.Pod) bool {
					return len(slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image != V2 })) >= 5*batch
				})
				// That is more new pods than the batch would tolerate bad ones, and an old one.
				for _, pod := range append(web.PodsOn(V2)[:perBatch], web.PodsOn(V1)[0]) {
					Expect(client.IgnoreNotFound(Here().EvictPod(pod))).To(Or(Succeed(), Satisfy(apierrors.IsConflict)))
				}
				r.AwaitGate(batch, api.GateFinish)
				r.Approve(batch)
			}
			Expect(r.AwaitResult(api.ResultSucceeded).Batches).To(HaveEach(And(HaveField("Result", api.BatchPassed), HaveField("BadPods", BeEmpty()))))
			web.AwaitReady(Counts{V2: 20})
			web.ExpectHandedBack()
		})
	}

	It("is skipped although its bad pod is from an earlier batch, or it had ended", func() {
		web := Deployment.Create("web", MaxUnavailable(3))
		r := web.Release(V2, `strategy: {batches: [{replicas: 1, gates: [Finish]}, {replicas: 2, gates: [Finish]}]}`)
		r.AwaitGate(1, api.GateFinish)
		first := web.PodsOn(V2)[0]
		r.Approve(1)
		r.AwaitGate(2, api.GateFinish)
		r.Steer(`{paused: true, approved: {batch: 2}}`)
		r.AwaitPhase(2, api.PhaseBaked)
		Here().SetBehavior(first, simulator.Crash)
		awaitFailedBatch(r, 2, api.ReasonBadPods)
		r.Steer(`{paused: false, skip: [2]}`)
		r.AwaitResult(api.ResultSucceeded)
		Expect(web.Images()).To(Equal(Counts{V2: 4}))
	})

	It("needs one good pod, however many are tolerated", func() {
		web := Deployment.Create("web")
		awaitFailedBatch(web.Release(CrashImage, `strategy: {batches: [{replicas: 2}], tolerate: {pods: 100%}}`), 1, api.ReasonBadPods)
	})

	It("tolerates them only once tolerate.after has passed, which comes before the deadline", func() {
		web := Deployment.Create("web")
		r := web.Release(V2, `strategy: {batches: [{replicas: 2, gates: [Finish]}], tolerate: {pods: 1, after: 1h}}`)
		r.AwaitGate(1, api.GateFinish)
		Here().SetBehavior(web.PodsOn(V2)[0], simulator.Unready)
		r.Await("an unready pod", func(s api.BatchReleaseStatus) bool { return s.Targets[0].Ready == 1 })
		r.Steer(`{approved: {batch: 1}, strategy: {deadline: 1s}}`)
		r.AwaitMessage("1 of 2 new pods available")
		Consistently(r.Status, 2*time.Second, 500*time.Millisecond).Should(HaveField("Batches", ConsistOf(HaveField("Result", BeEmpty()))))
		r.Steer(`strategy: {deadline: 10m, tolerate: {after: 1s}}`)
		Expect(r.AwaitResult(api.ResultSucceeded).Message).To(ContainSubstring("1 pod is not available"))
	})
})
